"""Times the work that grows with use, on a store that has had a year of heavy use and on one ten times that.

usage: python benchmarks/years.py DATA [--peer PATH_TO_MEMORY_BOOST] [--years 1,10] [--runs 9] [--only TEXT]
A year is 3,000 entries, 30 projects and 2,000 patterns, with their history and inbox. `--only ""` times everything.
"""

import argparse
import json
import os
import random
import shutil
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path

import speed
from common import public_rules, scratch
from speed import ours, timed

from claude_memory.store import entry, inbox

ENTRIES, PROJECTS, PATTERNS, CHANGES_PER_PATTERN = 3000, 30, 2000, 3


class Aged(speed.World):
    def __init__(self, home, rules, years, peer):
        super().__init__(home, rules, PATTERNS * years, peer)
        self.rules, self.chance, self.store = rules, random.Random(years), home / ".claude/memory"
        self.sessions = ENTRIES * years
        self.projects = [self.shop, *(home / f"project-{number}" for number in range(1, PROJECTS))]
        for project in self.projects[1:]:
            shutil.copytree(self.shop / ".git", project / ".git")
        self.spread_patterns()
        names = [self.write_entry(days=number * 365 * years / self.sessions) for number in range(self.sessions)]
        (self.store / "reflections/processed.log").write_text("".join(f"{name} | 2026-01-01 | -\n" for name in names))
        self.write_history()
        self.fill_inbox()
        self.first_index = timed(ours("doctor", "--clear"), may_fail=True)
        timed(ours("reflect"))
        timed(ours("query", "--diary", "tests"))

    def spread_patterns(self):
        """Past the rules, a third are global, and the rest are shared out among the projects."""
        records = [json.loads(line) for line in self.patterns.read_text().splitlines()]
        for number, record in enumerate(records):
            if "project" not in record and number % 3:
                record["project"] = str(self.chance.choice(self.projects))
        self.patterns.write_text("".join(json.dumps(record) + "\n" for record in records))

    def write_entry(self, days, project=None):
        at = (datetime.now(UTC) - timedelta(days=days)).strftime("%Y-%m-%dT%H:%M:%SZ")
        kinds = ["said"] * 6 + ["concluded"] * 4
        lines = [entry.Line(kind, self.chance.choice(self.rules), at, uuid.uuid4().hex[:8]) for kind in kinds]
        lines += [entry.Line("edited", f"src/part{self.chance.randrange(500)}.ts") for _ in range(5)]
        heading = entry.heading(at, str(uuid.uuid4()), str(project or self.chance.choice(self.projects)), "main")
        name = f"{at[:10]}-session-{self.next()}.md"
        (self.store / "diary" / name).write_text(entry.extended(heading, lines, 1000, at, is_open=False))
        return name

    def write_history(self):
        with (self.store / "history.jsonl").open("a") as file:
            for line in self.patterns.read_text().splitlines() * CHANGES_PER_PATTERN:
                record = json.loads(line)
                step = {"id": record["id"], "before": record | {"occurrences": 0}, "after": record}
                header = {"change": uuid.uuid4().hex[:12], "at": record["created_at"], "action": "add", "by": "user"}
                file.write(json.dumps(header | {"patterns": [step], "rules": [], "appended": []}) + "\n")

    def fill_inbox(self):
        (self.store / "inbox/sessions").mkdir(parents=True, exist_ok=True)
        for _ in range(self.sessions):
            (self.store / "inbox/sessions" / str(uuid.uuid4())).write_text("told  x\n")

    def with_full_inbox(self, event):
        at = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        with (self.store / "inbox" / inbox.EVENTS).open("a") as file:
            while file.tell() <= inbox.FOLD_AT_BYTES:
                ids = self.chance.sample(self.ids[:500], 5)
                file.write(json.dumps({"at": at, "accessed": ids, "delivered": ids, "tokens": 200}) + "\n")
        return self.capture(event)

    def after_checkpoint(self):
        timed(*self.capture("Stop"))
        timed(ours("checkpoint", "--session", "s", "--next", f"step {self.next()}"))
        return self.capture("Stop")

    def with_new_entries(self):
        for _ in range(20):
            self.write_entry(0, self.shop)
        return ours("reflect"), ""

    def cases(self):
        return super().cases() | {
            "hook Stop after a checkpoint": self.after_checkpoint,
            "hook SessionEnd with a full inbox": lambda: self.with_full_inbox("SessionEnd"),
            "query --diary": lambda: (ours("query", "--diary", self.query()), ""),
            "reflect with 20 new entries": self.with_new_entries,
            "purge": lambda: (ours("forget", self.fresh(), "--purge", "--yes"), ""),
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--peer", type=os.path.abspath)
    parser.add_argument("--years", default="1,10")
    parser.add_argument("--runs", type=int, default=9)
    parser.add_argument("--only", default="hook,query,add-pattern,new entries,purge,MCP")
    options = parser.parse_args()
    rules, only = public_rules(options.data), options.only.split(",")
    print(speed.HEADER)
    for years in map(int, options.years.split(",")):
        with scratch() as home:
            world = Aged(home, rules, years, options.peer if years == 1 else None)
            speed.measure(world, options.runs, only)


if __name__ == "__main__":
    main()
