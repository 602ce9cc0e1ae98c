"""Times a sync of one day's work on each of two machines, with 10,000 patterns and 3,000 entries. Target: 60 floors."""

import json
import statistics
import subprocess
import sys
import time
import uuid
from datetime import date, timedelta

from common import PROGRAM, environment, scratch, seed

DAYS, SESSIONS_A_DAY, NEW_A_DAY, READ_A_DAY = 3, 10, 20, 50


def timed(home, *command):
    start = time.perf_counter()
    subprocess.run(command, env=environment(home), cwd=home, check=True, capture_output=True)
    return time.perf_counter() - start


def write_entries(home, day):
    folder = home / ".claude/memory/diary"
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(1, SESSIONS_A_DAY + 1):
        said = (f"- Look at {uuid.uuid4()} in the build <!-- said {day}T12:00:00Z m{n} -->\n" for n in range(40))
        heading = f"# Session\n\n**Date**: {day}\n**Session ID**: {uuid.uuid4()}\n\n"
        (folder / f"{day}-session-{number}.md").write_text(heading + "".join(said))


def work(home, day):
    write_entries(home, day)
    path = home / ".claude/memory/patterns/patterns.jsonl"
    lines = path.read_text().splitlines()
    read = [
        json.dumps(one | {"accessCount": one.get("accessCount", 0) + 1}) for one in map(json.loads, lines[:READ_A_DAY])
    ]
    new = [json.dumps({"id": str(uuid.uuid4()), "pattern": f"Check {uuid.uuid4().hex}"}) for _ in range(NEW_A_DAY)]
    path.write_text("\n".join([*read, *lines[READ_A_DAY:], *new]) + "\n")
    timed(home, PROGRAM, "stats")  # The commands that did this work would have kept the index current.


def main():
    with scratch() as folder:
        homes = [folder / "desk", folder / "laptop"]
        homes[1].mkdir()
        seed(homes[0], {uuid.uuid4(): f"Prefer helper{n} over tool{n % 97} in module{n % 389}" for n in range(10_000)})
        for number in range(3000 // SESSIONS_A_DAY):
            write_entries(homes[0], date(2025, 1, 1) + timedelta(number))
        timed(folder, "git", "init", "--bare", "remote.git")
        first = [timed(home, PROGRAM, "sync-store", folder / "remote.git") for home in homes]
        seconds, floors = [], []
        for number in range(DAYS):
            for home in homes:
                work(home, date(2026, 1, 1) + timedelta(number))
            for home in homes:
                floors += [timed(home, sys.executable, "-c", "import json, sqlite3") for _ in range(5)]
                seconds.append(timed(home, PROGRAM, "sync-store"))
        floor, usual = statistics.median(floors), statistics.median(seconds)
        print(f"first push {first[0]:.1f} s, first pull {first[1]:.1f} s; floor {floor * 1000:.0f} ms")
        print(
            f"a day's work: median {usual:.2f} s, {usual / floor:.0f} floors; worst {max(seconds) / floor:.0f} floors"
        )


if __name__ == "__main__":
    main()
