"""Times a sync of one day's work on each of two machines, with 10,000 patterns and 3,000 entries. Target: 60 floors."""

import json
import statistics
import subprocess
import time
import uuid
from datetime import date, timedelta
from pathlib import Path

from common import FLOOR_COMMAND, PROGRAM, scratch_home, scrubbed_environment, seed_patterns

PATTERNS = 10_000
ENTRIES = 3000
DAYS = 3
SESSIONS_A_DAY = 10
PROMPTS_A_SESSION = 40
NEW_PATTERNS_A_DAY = 20
READ_PATTERNS_A_DAY = 50


def time_command_seconds(home: Path, *command: str | Path) -> float:
    """Run a command with this home and working folder, and return how many seconds it took."""
    start = time.perf_counter()
    subprocess.run(command, env=scrubbed_environment(home), cwd=home, check=True, capture_output=True)
    return time.perf_counter() - start


def write_diary_entries_for_day(home: Path, day: date) -> None:
    """Write one day's diary entries, with made-up prompts, into the home's store."""
    folder = home / ".claude/memory/diary"
    folder.mkdir(parents=True, exist_ok=True)
    for session_number in range(1, SESSIONS_A_DAY + 1):
        text = f"# Session\n\n**Date**: {day}\n**Session ID**: {uuid.uuid4()}\n\n"
        for prompt_number in range(PROMPTS_A_SESSION):
            text += f"- Look at {uuid.uuid4()} in the build <!-- said {day}T12:00:00Z m{prompt_number} -->\n"
        (folder / f"{day}-session-{session_number}.md").write_text(text)


def simulate_day_of_work(home: Path, day: date) -> None:
    """Change a store as a day's work would: add diary entries and patterns, and count some patterns as read."""
    write_diary_entries_for_day(home, day)

    patterns_path = home / ".claude/memory/patterns/patterns.jsonl"
    lines = patterns_path.read_text().splitlines()
    for index, line in enumerate(lines[:READ_PATTERNS_A_DAY]):
        pattern = json.loads(line)
        pattern["accessCount"] = pattern.get("accessCount", 0) + 1
        lines[index] = json.dumps(pattern)
    for _ in range(NEW_PATTERNS_A_DAY):
        new_pattern = {"id": str(uuid.uuid4()), "pattern": f"Check {uuid.uuid4().hex}"}
        lines.append(json.dumps(new_pattern))
    patterns_path.write_text("\n".join(lines) + "\n")

    time_command_seconds(home, PROGRAM, "stats")  # The commands that did this work would have kept the index current.


def seed_large_store(home: Path) -> None:
    """Fill the home's store with made-up patterns and diary entries."""
    texts = [f"Prefer helper{number} over tool{number % 97} in module{number % 389}" for number in range(PATTERNS)]
    seed_patterns(home, {uuid.uuid4(): text for text in texts})
    for day_number in range(ENTRIES // SESSIONS_A_DAY):
        write_diary_entries_for_day(home, date(2025, 1, 1) + timedelta(day_number))


def main() -> None:
    """Sync a large store between two homes through a local remote, and print the times of first and daily syncs."""
    with scratch_home() as folder:
        desk = folder / "desk"
        laptop = folder / "laptop"
        laptop.mkdir()
        seed_large_store(desk)
        time_command_seconds(folder, "git", "init", "--bare", "remote.git")
        first_push = time_command_seconds(desk, PROGRAM, "sync-store", folder / "remote.git")
        first_pull = time_command_seconds(laptop, PROGRAM, "sync-store", folder / "remote.git")

        sync_times = []
        floor_times = []
        for day_number in range(DAYS):
            for home in (desk, laptop):
                simulate_day_of_work(home, date(2026, 1, 1) + timedelta(day_number))
            for home in (desk, laptop):
                floor_times += [time_command_seconds(home, *FLOOR_COMMAND) for _ in range(5)]
                sync_times.append(time_command_seconds(home, PROGRAM, "sync-store"))

    floor = statistics.median(floor_times)
    median = statistics.median(sync_times)
    worst = max(sync_times)
    print(f"first push {first_push:.1f} s, first pull {first_pull:.1f} s; floor {floor * 1000:.0f} ms")
    print(f"a day's work: median {median:.2f} s, {median / floor:.0f} floors; worst {worst / floor:.0f} floors")


if __name__ == "__main__":
    main()
