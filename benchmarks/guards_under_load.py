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
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from common import cli_command, load_public_rules, scratch_home

DEFAULT_CALLS = 500
DENIED_COMMANDS = ("deploy", "destroy")


class BackgroundLoad(NamedTuple):
    name: str
    share_of_calls: float
    work: Callable[[], None]
    threads: int


def run_cli(*arguments: str, stdin: str | None = None) -> str:
    """Run claude-memory with these arguments, and return its standard output."""
    return subprocess.run(cli_command(*arguments), input=stdin, capture_output=True, text=True).stdout


def add_pattern_denying(command: str) -> str:
    """Add a pattern whose guard denies the shell command, and return the pattern's id."""
    output = run_cli("add-pattern", f"Never {command}", "--guard-mode", "deny", "--guard-command", command, "--json")
    return json.loads(output)["pattern"]["id"]


def is_denied_by_hook(command: str) -> bool:
    """True if the hook that runs before a Bash call denies this command."""
    tool_input = {"command": command}
    payload = {"hook_event_name": "PreToolUse", "session_id": "s", "tool_name": "Bash", "tool_input": tool_input}
    return '"deny"' in run_cli("hook", stdin=json.dumps(payload))


def count_calls_not_denied(call_count: int, load: BackgroundLoad) -> int:
    """Make calls that guards should deny while the background load runs, and return how many were not denied."""
    finished = threading.Event()

    def repeat_work_until_finished() -> None:
        while not finished.is_set():
            load.work()

    threads = [threading.Thread(target=repeat_work_until_finished) for _ in range(load.threads)]
    for thread in threads:
        thread.start()

    not_denied_count = 0
    for number in range(call_count):
        if not is_denied_by_hook(DENIED_COMMANDS[number % 2]):
            not_denied_count += 1

    finished.set()
    for thread in threads:
        thread.join()
    return not_denied_count


def import_rules_file() -> None:
    run_cli("import", "rules.md")


def delete_and_rebuild_cache() -> None:
    """Delete the store's cache folder, and run a command that builds it again."""
    shutil.rmtree(Path.home() / ".claude/memory/cache", ignore_errors=True)
    run_cli("stats")
    time.sleep(0.1)


def add_unique_pattern() -> None:
    run_cli("add-pattern", f"Lesson {uuid.uuid4().hex}")


LOADS = [
    BackgroundLoad("an import", share_of_calls=0.4, work=import_rules_file, threads=1),
    BackgroundLoad("rebuilds", share_of_calls=0.4, work=delete_and_rebuild_cache, threads=1),
    BackgroundLoad("16 writers", share_of_calls=0.2, work=add_unique_pattern, threads=16),
]


def main() -> None:
    """Set two deny guards, and print how many denied calls got through under each background load."""
    rules = load_public_rules(sys.argv[1])[:10_000]
    total_calls = DEFAULT_CALLS
    if len(sys.argv) > 2:
        total_calls = int(sys.argv[2])

    with scratch_home() as home:
        # One guard stays in patterns.jsonl, and the other is promoted into the rules file.
        add_pattern_denying("destroy")
        run_cli("promote", add_pattern_denying("deploy"))
        (home / "rules.md").write_text("".join(f"- {rule}\n" for rule in rules))

        for load in LOADS:
            call_count = int(total_calls * load.share_of_calls)
            print(f"{load.name}: {count_calls_not_denied(call_count, load)} of {call_count} got through", flush=True)


if __name__ == "__main__":
    main()
