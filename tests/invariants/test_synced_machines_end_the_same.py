"""Random work on three homes, with different paths and clocks, ends the same on each."""

import json
import os
import random
import shutil
from collections import Counter

import pytest
from support import User, day, snapshot

from claude_memory.core.files import remove_tree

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


class UnluckyWorld:
    """Files are lost, emptied and put back between ordinary turns."""

    FILES = ("patterns/patterns.jsonl", "rules/rules.json", "history.jsonl", "diary")

    def __init__(self, folder, remote, seed):
        self.random, self.folder = random.Random(seed), folder
        self.users = [User(folder / name) for name in ("desk", "laptop", "container")]
        self.sent, self.unsent, self.forgotten = set(), [set(), set(), set()], set()
        for user in self.users:
            for name in ("zebra", "shop"):
                user.repository(name)
                user.git("remote", "add", "origin", f"https://example.invalid/team/{name}")
            user.run("sync-store", remote)

    def step(self, number):
        machine = self.random.randrange(3)
        user = self.users[machine]
        now = number / 1000 + (machine - 1) / 100
        user.on_day(now)
        known = sorted(user.texts())
        action = self.random.choice("add add rule turn visit mute forget sync sync sync sync copy harm harm".split())
        if action == "sync":
            self.sync(machine)
        elif action in ("add", "rule"):
            text = f"Leave tool{number} alone"
            getattr(user, action)(text, "--project", "--guard-mode", "deny", "--guard-command", f"tool{number}")
            self.unsent[machine].add(text)
        elif action in ("turn", "visit"):
            session = user.session(f"What broke in build {number}?", on=now)
            if action == "visit":
                user.run("config", "exclude_projects", "[]")
                session.cwd = str(user.home / "zebra")
                session.say("The merger closes on Monday")
            session.hook()
            user.run("config", "exclude_projects", user.home / "zebra")
            self.unsent[machine].add(f"What broke in build {number}?")
        elif action in ("mute", "forget") and known:
            text = self.random.choice(known)
            user.run(action, text)
            self.forgotten.add(text)
        elif action == "copy":
            remove_tree(self.folder / f"old-{machine}")
            shutil.copytree(user.store, self.folder / f"old-{machine}")
        elif action == "harm":
            self.harm(machine)

    def sync(self, machine):
        self.users[machine].run("sync-store")
        self.sent |= self.unsent[machine]

    def harm(self, machine):
        self.unsent[machine].clear()  # It was on no other machine, so an accident may take it.
        for name in self.random.sample(self.FILES, self.random.randint(1, 3)):
            path, old = self.users[machine].store / name, self.folder / f"old-{machine}" / name
            shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
            if self.random.random() < 0.6 and old.exists():
                shutil.copytree(old, path) if old.is_dir() else shutil.copy(old, path)
            elif self.random.random() < 0.5 and name != "diary" and path.parent.exists():
                path.touch()


@pytest.mark.parametrize("seed", range(int(os.environ.get("SYNC_SEEDS", 2))))
def test_accidents_lose_nothing_and_leak_nothing(tmp_path, remote, seed):
    world = UnluckyWorld(tmp_path.resolve(), remote, seed)
    for number in range(45):
        world.step(number)
    for machine in (0, 1, 2, 0, 1):
        world.sync(machine)
    in_force = [{one["pattern"]: one.get("guard") for one in user.json("rules")["rules"]} for user in world.users]
    assert in_force[1:] == [in_force[0]] * 2
    for user in world.users:
        said = b"".join(snapshot(user.store / "diary").values()).decode()
        assert [one for one in world.sent - world.forgotten if not in_force[0].get(one) and one not in said] == []
    history = world.users[0].git("-C", remote, "log", "--all", "-p")
    assert "merger" not in history
    assert "zebra" not in history
