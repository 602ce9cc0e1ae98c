"""Makes denied calls during an import, rebuilds of the cache and parallel writes, and counts those that got through.

usage: python benchmarks/guards_under_load.py DATA [CALLS]
"""

import json
import shutil
import subprocess
import sys
import threading
import time
import uuid

from common import PROGRAM, public_rules, scratch

DENY = ("--guard-mode", "deny", "--guard-command")


def ours(*arguments, stdin=None):
    return subprocess.run([PROGRAM, *arguments], input=stdin, capture_output=True, text=True).stdout


def add(*arguments):
    return json.loads(ours("add-pattern", *arguments, "--json"))["pattern"]["id"]


def got_through(calls, work, workers):
    """While `work` runs over and over in that many threads."""
    done = threading.Event()

    def repeat():
        while not done.is_set():
            work()

    threads = [threading.Thread(target=repeat) for _ in range(workers)]
    for thread in threads:
        thread.start()
    missed = 0
    for number in range(calls):
        command = {"command": ("deploy", "destroy")[number % 2]}
        payload = {"hook_event_name": "PreToolUse", "session_id": "s", "tool_name": "Bash", "tool_input": command}
        missed += '"deny"' not in ours("hook", stdin=json.dumps(payload))
    done.set()
    for thread in threads:
        thread.join()
    return missed


def main():
    rules, calls = public_rules(sys.argv[1])[:10_000], int(sys.argv[2]) if sys.argv[2:] else 500
    with scratch() as home:
        add("Never destroy", *DENY, "destroy")
        ours("promote", add("Never deploy", *DENY, "deploy"))
        (home / "rules.md").write_text("".join(f"- {rule}\n" for rule in rules))

        def rebuild():
            shutil.rmtree(home / ".claude/memory/cache", ignore_errors=True)
            ours("stats")
            time.sleep(0.1)

        def write():
            ours("add-pattern", f"Lesson {uuid.uuid4().hex}")

        trials = {"an import": (0.4, lambda: ours("import", "rules.md"), 1), "rebuilds": (0.4, rebuild, 1)}
        trials["16 writers"] = 0.2, write, 16
        for name, (share, work, workers) in trials.items():
            made = int(calls * share)
            print(f"{name}: {got_through(made, work, workers)} of {made} got through", flush=True)


if __name__ == "__main__":
    main()
