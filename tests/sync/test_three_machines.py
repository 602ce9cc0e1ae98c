"""Random work on three homes, with different paths and clocks, ends the same on each."""

import json
import os
import random
from collections import Counter

import pytest
from support import User, day, snapshot

TOPICS = "walrus quartz meadow lantern harbor falcon".split()


class World:
    def __init__(self, folder, remote, seed):
        self.random = random.Random(seed)
        self.users = [User(folder / name) for name in ("desk", "laptop", "container")]
        self.added, self.read, self.said, self.purged, self.edited = Counter(), Counter(), [], set(), set()
        for number, user in enumerate(self.users):
            user.repository(f"clone-{number}")
            user.git("remote", "add", "origin", "https://example.invalid/team/shop")
            user.run("sync-store", remote)

    def step(self, number):
        machine = self.random.randrange(3)
        user, topic = self.users[machine], self.random.choice([one for one in TOPICS if one not in self.purged])
        user.env["CLAUDE_MEMORY_NOW"] = day(number / 1000 + machine / 100)
        key = next((key for key, one in user.stored().items() if topic in one["pattern"]), None)
        action = self.random.choice("add query capture sync sync sync edit edit promote purge".split())
        if action == "sync":
            user.run("sync-store")
        elif action == "capture":
            self.said.append(f"What broke in build {number}?")
            user.session(self.said[-1]).hook()
        elif action == "add" or not key:
            user.add(f"Prefer the {topic} library", "--project")
            self.added[topic] += 1
        elif action == "query":
            self.read.update(one["pattern"].split()[2] for one in user.json("query", topic)["results"])
        elif action == "edit":
            user.run("edit", key, "--why", f"Reason {number}")
            self.edited.add(topic)
        elif action == "promote":
            user.run("promote", key, code=None)
        elif len(self.purged) < 2:
            user.on_day(number / 1000 + 0.1)  # after it was learned, by any of the clocks
            user.run("forget", key, "--purge", "--yes")
            self.purged.add(topic)


def rules(user):
    stored = json.loads(user.rules_file.read_text())["rules"] if user.rules_file.exists() else []
    return [{name: one for name, one in rule.items() if name not in ("tier", "left_out")} for rule in stored]


@pytest.mark.parametrize("seed", range(int(os.environ.get("SYNC_SEEDS", 2))))
def test_all_end_the_same(tmp_path, remote, seed):
    world = World(tmp_path.resolve(), remote, seed)
    for number in range(40):
        world.step(number)
    for user in (*world.users, *world.users[:2]):
        user.run("sync-store")

    first, *others = [(one.stored(), rules(one), snapshot(one.store / "diary")) for one in world.users]
    assert others == [first, first]
    patterns, _, diary = first
    counts = sorted((one["pattern"].split()[2], one["occurrences"], one["accessCount"]) for one in patterns.values())
    assert counts == sorted((one, world.added[one], world.read[one]) for one in world.added.keys() - world.purged)
    assert {one["pattern"].split()[2] for one in patterns.values() if "why" in one} == world.edited - world.purged
    assert [sum(said.encode() in text for text in diary.values()) for said in world.said] == [1] * len(world.said)
    history = world.users[0].git("-C", remote, "log", "--all", "-p")
    for topic in world.purged:
        assert topic not in history
        assert [path for user in world.users for path in user.files_holding(topic)] == []
