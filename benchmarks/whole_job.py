"""Times the main job on 10,000 public rules: import, query, promote and render; and `check` on 200.

usage: python benchmarks/whole_job.py DATA
"""

import json
import os
import subprocess
import sys
from pathlib import Path

from common import FLOOR_COMMAND, cli_command, load_public_rules, median_ratio, scratch_home, time_command_ms
from worlds import QUERIES

STORE_SIZES = (10_000, 200)


def measure_in_floors(commands: list[list[str]], stdin: str = "") -> str:
    """Time each command in turn with starting bare Python, and return the median ratio as text: "2.50 floors"."""
    command_times = []
    floor_times = []
    for command in commands:
        command_times.append(time_command_ms(command, stdin))
        floor_times.append(time_command_ms(FLOOR_COMMAND))
    return f"{median_ratio(command_times, floor_times):.2f} floors"


def time_import_ms(home: Path, rules: list[str]) -> float:
    """Import the rules into the project, as patterns that are ready for promotion, and return how long that took."""
    lines = [json.dumps({"pattern": text, "confidence": 0.8, "occurrences": 3}) for text in rules]
    import_file = home / "in.jsonl"
    import_file.write_text("\n".join(lines))
    return time_command_ms(cli_command("import", str(import_file), "--project"))


def time_whole_job(home: Path, rules: list[str], size: int) -> None:
    """Import `size` rules into a new repository and promote them. Print the time of that and of everyday commands."""
    subprocess.run(["git", "init", "-q", "shop"], check=True)
    os.chdir("shop")
    time_command_ms(cli_command("init", "--project"))

    import_ms = time_import_ms(home, rules[:size])
    first_sync_ms = time_command_ms(cli_command("sync-rules"))
    next_sync_ms = time_command_ms(cli_command("sync-rules"))
    print(
        f"{size} rules: import {import_ms:.0f} ms, first sync-rules {first_sync_ms:.0f} ms, next {next_sync_ms:.0f} ms"
    )
    stats = json.loads(subprocess.check_output(cli_command("stats", "--json")))
    print("  promoted:", stats["rules"])

    untracked_queries = [cli_command("query", text, "--no-track") for text in QUERIES * 5]
    print("  query --no-track:", measure_in_floors(untracked_queries))
    tracked_queries = [cli_command("query", text) for text in QUERIES * 5]
    print("  query:", measure_in_floors(tracked_queries))

    session_start = json.dumps({"hook_event_name": "SessionStart", "cwd": os.getcwd()})
    print("  SessionStart:", measure_in_floors([cli_command("hook")] * 25, session_start))
    check_floors = measure_in_floors([cli_command("check")] * 5)
    config_floors = measure_in_floors([cli_command("config")] * 5)
    print("  check:", check_floors, "and config:", config_floors)


def main(data_folder: str) -> None:
    """Time importing, promoting and querying the public rules, for each store size in a scratch home."""
    rules = load_public_rules(data_folder)
    for size in STORE_SIZES:
        with scratch_home() as home:
            time_whole_job(home, rules, size)


if __name__ == "__main__":
    main(sys.argv[1])
