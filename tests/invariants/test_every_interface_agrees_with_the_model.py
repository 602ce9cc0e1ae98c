"""Random sequences of changes. After each, every door agrees with the model, and the receipt names each difference.

For a long run: MODEL_SEEDS=200 MODEL_STEPS=60 pytest -n auto THIS_FILE
"""

import copy
import html
import importlib.util
import os
import random
import re
import uuid
from dataclasses import replace

import pytest
from holding_model import FOLDERS, FOR_GOOD, Rule, World
from support import AGENT, User, block_of, day, edit_json

SEEDS, STEPS = int(os.environ.get("MODEL_SEEDS", 3)), int(os.environ.get("MODEL_STEPS", 22))
RULES_FILE = ".claude/memory/rules/rules.json"
PATHS = {
    FOLDERS: [],
    frozenset({"web", "web/old"}): ["web/"],
    frozenset({"web/old"}): ["web/old/"],
    frozenset({"web"}): ["web/", "!web/old/"],
    frozenset({"api"}): ["api/"],
    frozenset({"", "api"}): ["!./web/"],
}
# The second and third look opposed to the first, which must never matter.
WORDINGS = (
    "Indent with tabs, not spaces {}",
    "Indent with spaces, not tabs {}",
    "Never indent with tabs {}",
    "Sign {}",
)


class Player:
    """Does each step to the product and to the model."""

    def __init__(self, user, laptop, seed, monkeypatch):
        self.user, self.laptop, self.monkeypatch = user, laptop, monkeypatch
        self.chance, self.world, self.project = random.Random(seed), World(), "shop"
        self.commands, self.texts, self.before_last_change = {}, set(), None
        user.git("init", "-q", "--bare", "remote.git")
        for machine in (user, laptop):
            for name in ("blog", "shop"):
                root = machine.repository(name)
                machine.git("remote", "add", "origin", f"https://git.example/acme/{name}")
                for folder in ("web/old", "api"):
                    (root / folder).mkdir(parents=True)
            machine.run("sync-store", user.home / "remote.git")
        user.run("init", "--project")
        user.commit()
        user.git("branch", "side")

    def go_to(self, project):
        self.project = project
        self.user.cwd, self.laptop.cwd = self.user.home / project, self.laptop.home / project

    def text(self):
        text = self.chance.choice(WORDINGS).format(f"v{len(self.texts)}x")
        self.texts.add(text)
        return text

    def limits(self):
        folders = self.chance.choice([FOLDERS, FOLDERS, *PATHS])
        last_day = self.chance.choice([FOR_GOOD, FOR_GOOD, self.world.day + self.chance.randint(0, 4)])
        options = [f"--path={path}" for path in PATHS[folders]]
        return folders, last_day, options + ([f"--until={day(last_day)[:10]}"] if last_day < FOR_GOOD else [])

    def pick(self, among=None):
        rules = self.world.rules(self.project)
        keys = [key for key in rules if among is None or among(key)]
        return self.chance.choice(keys) if keys else None

    def is_in_file(self, key):
        return self.project == "shop" and key in self.world.file

    def saved(self, machine, *link):
        """A new rule, from a person or from an agent with their words and their consent."""
        folders, last_day, options = self.limits()
        rule = Rule(self.text(), self.chance.choice([self.project, self.project, None]), folders, last_day)
        rule = replace(rule, guard=self.chance.choice(["pause", "deny", ""]))
        command = f"tool{len(self.texts)}"
        options += [f"--guard-mode={rule.guard}", f"--guard-command={command}"] if rule.guard else []
        options += [*link, "--project" if rule.project else "--global"]
        if self.chance.random() < 0.5:
            result = machine.json("add-pattern", rule.text, *options)
        else:
            session = machine.session(rule.text, on=self.world.day)
            result = session.save(rule.text, rule.text, *options, "--yes")
            if result["conflicts"]:
                assert not result["in_force"]
                assert result["effect"] == []
                answers = [f"--alongside={other['id']}" for other in result["conflicts"]]
                machine.run("undo", env=AGENT | {"CLAUDE_CODE_SESSION_ID": session.id})
                result = session.save(rule.text, rule.text, *options, *answers, "--yes")
        self.commands[result["pattern"]["id"]] = command
        return result["pattern"]["id"], rule, result

    def save(self):
        key, rule, receipt = self.saved(self.user)
        self.world.add(key, rule)
        return receipt

    def supersede(self):
        if old := self.pick():
            key, rule, receipt = self.saved(self.user, f"--supersedes={old}")
            self.world.supersede(old, key, rule, self.project)
            return receipt
        return None

    def edit(self):
        # A global rule that took a shared one's place is in the shop's file, which the model knows only from there.
        if not (key := self.pick(lambda key: self.project == "shop" or key not in self.world.file)):
            return None
        folders, last_day, _ = self.limits()
        if self.chance.random() < 0.3:
            changes = {"text": self.text()}
            options = ["--text", changes["text"]]
        elif PATHS[folders] == ["!./web/"]:
            return None  # That would be added to its paths.
        elif self.chance.random() < 0.5:
            changes, options = {"folders": folders}, [f"--path={path}" for path in PATHS[folders]] or ["--clear=paths"]
        else:
            changes = {"last_day": last_day}
            options = [f"--until={day(last_day)[:10]}" if last_day < FOR_GOOD else "--clear=until"]
        current = self.world.rules(self.project)[key]
        self.world.edit(
            key, self.project, **{name: new for name, new in changes.items() if getattr(current, name) != new}
        )
        return self.user.json("edit", key, *options)

    def mute(self):
        if not (key := self.pick()):
            return None
        if self.chance.random() < 0.3:
            self.world.mutes = {
                mute: last for mute, last in self.world.mutes.items() if mute[:2] != (key, self.project)
            }
            return self.user.json("mute", key, "--off")
        folders, last_day, options = self.limits()
        self.world.mutes[key, self.project, folders] = last_day
        return self.user.json("mute", key, *options)

    def forget(self):
        if key := self.pick():
            self.world.forget(key, self.project)
            return self.user.json("forget", key)
        return None

    def share(self):
        def may_be_shared(key):
            rule = self.world.rules("shop")[key]
            return rule.project and not self.is_in_file(key) and rule.last_day >= self.world.day

        if self.project == "shop" and (key := self.pick(may_be_shared)):
            self.world.share(key)
            return self.user.json("promote", key)
        return None

    def demote(self):
        if key := self.pick(self.is_in_file):
            self.world.demote(key)
            return self.user.json("demote", key)
        return None

    def undo(self):
        if not self.before_last_change:
            return None
        self.world = self.before_last_change
        return self.user.json("undo")

    def sync(self):
        """The laptop adds a rule, or drops one that was never shared."""
        self.user.run("sync-store")
        self.laptop.run("sync-store")
        key = self.pick(lambda key: not any(key in file for file in self.world.files.values()))
        if key and self.chance.random() < 0.4:
            self.laptop.run("forget", key)
            self.world.forget(key, self.project)
        else:
            self.world.add(*self.saved(self.laptop)[:2])
        self.laptop.run("sync-store")
        return self.user.json("sync-store")

    def review(self):
        """A teammate rewords, narrows, drops or replaces a checked-in rule."""
        if not (key := self.pick(self.is_in_file)):
            return
        file, kind = self.world.file, self.chance.choice(["reword", "narrow", "unguard", "drop", "replace"])
        folders = self.chance.choice([folders for folders in PATHS if PATHS[folders]])
        written = {}

        def change(document):
            (rule,) = [rule for rule in document["rules"] if rule["id"] == key]
            rule.update(written)
            if kind in ("drop", "replace"):
                document["rules"].remove(rule)
            if kind == "replace":
                document["rules"].append(written)

        if kind == "reword":
            file[key] = replace(file[key], text=self.text())
            written["rule"] = file[key].text
        elif kind == "narrow":
            file[key], written["paths"] = replace(file[key], folders=folders), PATHS[folders]
        elif kind == "unguard":
            file[key], written["guard"] = replace(file[key], guard=""), None
        elif kind == "drop":
            del file[key]
        else:
            heir, names = str(uuid.uuid4()), file.pop(key).supersedes | {key}
            file[heir] = Rule(self.text(), "shop", supersedes=names, was_shared=True)
            written.update(id=heir, rule=file[heir].text, supersedes=sorted(names))
        edit_json(self.user.cwd / RULES_FILE, change)
        self.user.run("curate")

    def branch(self):
        self.world.branch = "side" if self.world.branch == "main" else "main"
        self.user.git("switch", "-q", self.world.branch, cwd=self.user.home / "shop")

    def wait(self):
        self.world.day += self.chance.randint(1, 3)
        self.user.on_day(self.world.day)
        self.laptop.on_day(self.world.day)

    def step(self):
        self.go_to(self.chance.choice(["shop", "shop", "shop", "blog"]))
        often = [self.save, self.supersede, self.supersede, self.share, self.share, self.mute, self.edit, self.review]
        act = self.chance.choice(
            [*often, *often, self.forget, self.demote, self.undo, self.undo, self.sync, self.branch, self.wait]
        )
        before = copy.deepcopy(self.world)
        print("step:", act.__name__, "in", self.project)
        receipt = act()
        is_undoable = receipt and self.world != before and act not in (self.undo, self.sync)
        self.before_last_change = before if is_undoable else None
        self.user.git("commit", "-qam", "step", "--allow-empty", cwd=self.user.home / "shop")
        if (self.user.home / "shop/CLAUDE.md").exists():
            self.user.git("add", "CLAUDE.md", cwd=self.user.home / "shop")
            self.user.git("commit", "-qm", "block", "--allow-empty", cwd=self.user.home / "shop")
        if receipt:
            self.check_receipt(before, receipt["effect"])
        self.check_doors(before)

    def check_receipt(self, before, effect):
        # From the blog, the shop's rules file is out of reach.
        for project in {self.project, "blog", "another"}:
            places = {"every project", "every other project", f"git.example/acme/{project}"}
            places |= {"this project"} if project == self.project else set()
            named = {(entry["id"], entry["change"]) for entry in effect if entry["where"] in places}
            old, new = (seen(world.holds(project)) for world in (before, self.world))
            expected = {(key, "starts") for key in new.keys() - old.keys()}
            expected |= {(key, "stops") for key in old.keys() - new.keys()}
            expected |= {(key, "changes") for key in old.keys() & new.keys() if old[key] != new[key]}
            assert expected <= named
            if project == self.project:
                here = {entry["id"]: entry["change"] for entry in effect if entry["where"] == "this project"}
                assert [
                    key for key, change in here.items() if change == "starts" and (key in old or key not in new)
                ] == []
                assert [key for key, change in here.items() if change == "stops" and key in new] == []

    def check_doors(self, before):
        holding = self.world.holds(self.project)
        texts = {rule.text for rule in holding.values()}
        assert {rule["id"]: rule["pattern"] for rule in self.user.json("rules")["rules"]} == {
            key: rule.text for key, rule in holding.items()
        }
        assert self.told(self.user.brief()) == texts
        self.check_guards(holding, before.holds(self.project))
        self.monkeypatch.chdir(self.user.cwd)
        self.monkeypatch.setenv("CLAUDE_MEMORY_NOW", day(self.world.day))
        if importlib.util.find_spec("mcp"):
            from claude_memory.mcp import tools

            assert self.listed(tools.brief().partition("Sessions:")[0], without_set_aside=True) == texts
        if importlib.util.find_spec("flask"):
            assert (
                self.among(rules_page().partition('id="not-in-force"')[0].split("<section", 1)[-1], r">{}</a>") == texts
            )

    def among(self, output, form):
        return {text for text in self.texts if re.search(form.format(re.escape(text)), output)}

    def listed(self, brief, without_set_aside):
        sections = re.split(r"(?m)^(?=[A-Z].*:$)", brief)
        wanted = [part for part in sections if part.startswith("These rules do not apply") != without_set_aside]
        lines = [line for part in wanted for line in part.splitlines()]
        return self.among("\n".join(line for line in lines if without_set_aside or "(it holds, " not in line), "- {}")

    def told(self, brief):
        """What a session takes to hold, from the block and the brief."""
        brief, path = brief.partition("Sessions:")[0], self.user.cwd / "CLAUDE.md"
        block = self.among("\n".join(block_of(path)), "{}") if path.exists() else set()
        return (block - self.listed(brief, without_set_aside=False)) | self.listed(brief, without_set_aside=True)

    def check_guards(self, holding, held_before):
        changed = [key for key in self.commands if holding.get(key) != held_before.get(key)]
        for key in {*changed, *self.chance.sample(list(self.commands), min(len(self.commands), 1))}:
            stopped = set()
            for folder in FOLDERS:
                answer = self.user.bash(self.commands[key], cwd=str(self.user.cwd / folder), session=str(uuid.uuid4()))
                stopped |= {folder} if answer.get("permissionDecision") == "deny" else set()
            assert stopped == (holding[key].folders if key in holding and holding[key].guard else set())


def seen(holding):
    return {key: (rule.text, rule.folders, rule.last_day, rule.guard) for key, rule in holding.items()}


def rules_page():
    from claude_memory.web import server

    client = server.build_flask_app("token", 80).test_client()
    client.set_cookie("claude-memory-80", "token")
    response = client.get("/rules", headers={"Host": "localhost:80"})
    assert response.status_code == 200
    return html.unescape(response.text)


@pytest.mark.parametrize("seed", range(SEEDS))
def test_every_door_agrees_with_the_model(user, tmp_path, monkeypatch, seed):
    player = Player(user, User(tmp_path.resolve() / "laptop"), seed, monkeypatch)
    for _ in range(STEPS):
        player.step()
    assert not user.faults()
