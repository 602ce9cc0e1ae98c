"""Times the main job on 10,000 public rules: import, query, promote and render; and `check` on 200.

usage: python benchmarks/whole_job.py DATA
"""

import json
import os
import subprocess
import sys

from common import FLOOR, ours, public_rules, ratio, scratch, timed
from worlds import QUERIES


def in_floors(commands, stdin=""):
    pairs = [(timed(command, stdin), timed(FLOOR)) for command in commands]
    return f"{ratio(*zip(*pairs, strict=True)):.2f} floors"


def load(home, rules):
    lines = (json.dumps({"pattern": text, "confidence": 0.8, "occurrences": 3}) for text in rules)
    (home / "in.jsonl").write_text("\n".join(lines))
    return timed(ours("import", str(home / "in.jsonl"), "--project"))


def main(data):
    rules = public_rules(data)
    for size in (10_000, 200):
        with scratch() as home:
            subprocess.run(["git", "init", "-q", "shop"], check=True)
            os.chdir("shop")
            timed(ours("init", "--project"))
            print(
                f"{size} rules: import {load(home, rules[:size]):.0f} ms, "
                f"first sync-rules {timed(ours('sync-rules')):.0f} ms, next {timed(ours('sync-rules')):.0f} ms"
            )
            print("  promoted:", json.loads(subprocess.check_output(ours("stats", "--json")))["rules"])
            print("  query --no-track:", in_floors([ours("query", text, "--no-track") for text in QUERIES * 5]))
            print("  query:", in_floors([ours("query", text) for text in QUERIES * 5]))
            print(
                "  SessionStart:",
                in_floors([ours("hook")] * 25, json.dumps({"hook_event_name": "SessionStart", "cwd": os.getcwd()})),
            )
            print("  check:", in_floors([ours("check")] * 5), "and config:", in_floors([ours("config")] * 5))


if __name__ == "__main__":
    main(sys.argv[1])
