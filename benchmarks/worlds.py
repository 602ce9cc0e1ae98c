"""The stores that speed.py times, and the work that it times on them."""

import itertools
import json
import os
import random
import re
import shlex
import shutil
import subprocess
import uuid
from datetime import UTC, datetime, timedelta

from common import seed, timed

from claude_memory.diary import entry
from claude_memory.store import inbox

PROMPTS = 300  # of the session that is captured
ENTRIES, PROJECTS, PATTERNS, CHANGES_PER_PATTERN = 3000, 30, 2000, 3
COMMANDS = [
    "git status", "git diff | head -50", "ls -la src", "npm test", "cat package.json", "grep -rn total src | head",
    "make lint", "git add -A", "git commit -m 'Fix the total'", "git log --oneline -5", "npm run build", "git push",
]  # fmt: skip
GUARDS = [
    {"mode": "deny", "command": "git push --force"},
    {"mode": "deny", "command": "git commit", "requires": "make lint"},
    {"mode": "remind", "paths": ["**/*.ts"], "content": r":\s*any\b"},
]
GUARDS += [
    {"mode": "deny", "command": f"tool{number} --wipe"}
    if number % 2
    else {"mode": "ask", "paths": [f"generated{number}/**"]}
    for number in range(197)
]
QUERIES = [
    "error handling in async functions",
    "database migration rollback",
    "naming conventions for components",
    "docker image size",
    "write unit tests",
]


class World:
    """A home with a repository and a store of one size, for one release and for memory-boost."""

    def __init__(self, home, program, rules, size, peer=None, guards=200):
        self.home, self.program, self.size, self.peer = home, program, size, peer
        self.counter = itertools.count()
        chance = random.Random(size)
        texts = chance.sample(rules, min(size, len(rules)))
        # Past the public rules, halves of two are joined.
        texts += [
            " ".join(chance.choice(rules).split()[:7] + chance.choice(rules).split()[-7:])
            for _ in range(size - len(texts))
        ]
        self.ids = [str(uuid.UUID(int=chance.getrandbits(128))) for _ in texts]
        self.prompt = " ".join(" ".join(chance.sample(rules, 150)).split()[:700])
        self.shop = home / "shop"
        subprocess.run(["git", "init", "-q", "-b", "fix/payment-retries", self.shop], check=True)
        self.enter()
        (self.shop / "checkout_form.ts").touch()
        ready = {"project": str(self.shop), "confidence": 0.8, "occurrences": 3}
        self.patterns = seed(
            home,
            dict(zip(self.ids, texts, strict=True)),
            lambda number: ready | {"guard": GUARDS[number]} if number < guards else {},
        )
        self.first_index = timed(self.command("init", "--project"))
        timed(self.command("sync-rules"))
        self.transcript = home / ".claude/projects/shop/s.jsonl"
        self.transcript.parent.mkdir(parents=True)
        for _ in range(PROMPTS):
            self.say()
        timed(*self.capture("Stop"))
        (home / "note.md").write_text("## Preferences\n- Keep commits small\n")
        if peer:
            timed([peer, "init"])
            for number, text in enumerate(texts):
                page = (
                    f"---\ntitle: {json.dumps(text[:80])}\ncreated: 2027-01-01\napplies_when: [dev]\nlearned_on: "
                    f"shop\n---\n# {text[:80]}\n\n{text}\n"
                )
                (home / f"boost/wiki/concepts/lesson-{number}.md").write_text(page)
            (home / "boost/wiki/projects/shop.md").write_text("---\ntitle: shop\ntags: [dev]\n---\n# shop\n")
            timed([peer, "index"])

    def enter(self):
        boost = {"MEMORY_BOOST_HOME": str(self.home / "boost"), "MEMORY_BOOST_INDEX": str(self.home / "boost.db")}
        os.environ.update(HOME=str(self.home), **boost)
        os.chdir(self.shop)

    def command(self, *arguments):
        return [self.program, *arguments]

    def next(self):
        return next(self.counter)

    def query(self):
        return QUERIES[self.next() % len(QUERIES)]

    def fresh(self):
        """The id of a new pattern."""
        return json.loads(
            subprocess.check_output(self.command("add-pattern", f"Keep {uuid.uuid4().hex} tidy", "--json"))
        )["pattern"]["id"]

    def say(self):
        record = {
            "type": "user",
            "message": {"role": "user", "content": f"Carry on with step {self.next()}"},
            "uuid": str(uuid.uuid4()),
            "cwd": str(self.shop),
            "sessionId": "s",
            "timestamp": "2027-01-01T00:00:00Z",
        }
        with self.transcript.open("a") as file:
            file.write(json.dumps(record) + "\n")

    def hook(self, event, **fields):
        payload = {
            "hook_event_name": event,
            "session_id": f"session-{self.next()}",
            "cwd": str(self.shop),
            "transcript_path": str(self.transcript),
            **fields,
        }
        return self.command("hook"), json.dumps(payload)

    def bash(self, command, event="PreToolUse", **fields):
        return self.hook(event, tool_name="Bash", tool_input={"command": command}, **fields)

    def write(self, name):
        return self.hook(
            "PreToolUse",
            tool_name="Write",
            tool_input={"file_path": str(self.shop / name), "content": "let a: string\n" * 100},
        )

    def capture(self, event):
        self.say()
        return self.hook(event, session_id="s")

    def after_write(self):
        self.fresh()
        return self.hook("UserPromptSubmit", prompt=self.query())

    def start_after_write(self):
        self.fresh()
        return self.hook("SessionStart", source="startup")

    def save(self, *options):
        """The hook before an agent's save, in which it quotes the user."""
        self.say()
        words = ["claude-memory", "add-pattern", "Carry on step by step", "--quote", "Carry on with step", *options]
        return self.bash(shlex.join(words), session_id="s")

    def after_hand_edit(self):
        with self.patterns.open("a") as file:
            file.write(json.dumps({"pattern": f"Typed by hand {self.next()}"}) + "\n")
        return self.hook("UserPromptSubmit", prompt=self.query())

    def after(self, first, *then):
        identifier = self.fresh()
        timed(self.command(*first, identifier))
        return self.command(*then, identifier) if then else self.command("undo"), ""

    def turn(self):
        """The hooks of 13 reads, 6 searches, 12 commands and 9 edits, as the installed hooks.json registers them."""
        source = str(self.shop / "checkout_form.ts")
        calls = [("Read", {"file_path": source})] * 13 + [("Grep", {"pattern": "total"})] * 6
        calls += [("Bash", {"command": command}) for command in COMMANDS]
        edited = [str(self.shop / name) for name in ("a.py", "README.md", "checkout_form.ts") * 3]
        calls += [("Edit", {"file_path": path, "old_string": "a = 1", "new_string": "a = 2"}) for path in edited]
        random.Random(1).shuffle(calls)
        self.say()
        yield from self.registered("UserPromptSubmit", prompt=self.query())
        for tool, given in calls:
            call = {"tool_name": tool, "tool_input": given, "tool_use_id": f"toolu_{self.next()}"}
            yield from self.registered("PreToolUse", **call)
            yield from self.registered("PostToolUse", **call, tool_response={"stdout": self.prompt})
        yield from self.registered("Stop")

    def registered(self, event, **fields):
        root = self.home / ".claude/skills/claude-memory"
        for group in json.loads((root / "hooks/hooks.json").read_text())["hooks"].get(event, ()):
            if re.fullmatch(group.get("matcher") or ".*", fields.get("tool_name", "")):
                (hook,) = group["hooks"]
                command = hook["command"].replace("${CLAUDE_PLUGIN_ROOT}", str(root))
                started = [command, *hook["args"]] if "args" in hook else ["sh", "-c", command]
                yield started, self.hook(event, session_id="s", **fields)[1]

    def cases(self):
        """Each case prepares what it needs, untimed, and returns a command and its stdin."""
        hooks = {
            "SessionStart": lambda: self.hook("SessionStart", source="startup"),
            "SubagentStart": lambda: self.hook("SubagentStart", agent_id="a"),
            "UserPromptSubmit": lambda: self.hook("UserPromptSubmit", prompt=f"please look at the {self.query()}"),
            "UserPromptSubmit, 700 words": lambda: self.hook("UserPromptSubmit", prompt=self.prompt),
            "PreToolUse, no guard": lambda: self.bash("ls -la | head"),
            "PreToolUse, plain command": lambda: self.bash("git push --force"),
            "PreToolUse, parsed command": lambda: self.bash("cd app && git push --force"),
            "PreToolUse, Write": lambda: self.write("a.py"),
            "PreToolUse, content guard": lambda: self.write("a.ts"),
            "PostToolUse": lambda: self.bash("make lint", "PostToolUse"),
            "PostToolUseFailure": lambda: self.bash(
                "npm test", "PostToolUseFailure", error="Exit code 1\nError: Cannot find module 'react'"
            ),
            **{event: lambda event=event: self.capture(event) for event in ("Stop", "PreCompact", "SessionEnd")},
            "PreToolUse, a save": self.save,
            "PreToolUse, a save that supersedes": lambda: self.save("--supersedes", self.fresh()),
            "first after a write": self.after_write,
            "SessionStart after a write": self.start_after_write,
            "first after a hand edit": self.after_hand_edit,
        }
        fixed = (
            "status|rules|stats|sync-rules|curate|drift|list-patterns|decay-report|brief|report|mine|reflect|"
            "diary list|diary capture|todo list|check|diff|resolve|export|config|doctor|init|compact|demo|--help"
        )
        commands = {
            "query --no-track": lambda: ["query", self.query(), "--no-track"],
            "query": lambda: ["query", self.query()],
            "add-pattern": lambda: ["add-pattern", f"Prefer {self.query()} variant {self.next()}"],
            **{name: lambda name=name: [name, self.fresh()] for name in ("promote", "show", "forget")},
            "edit": lambda: ["edit", self.fresh(), "--why", "reason"],
            "verify": lambda: ["verify", self.fresh(), "--evidence", "test_run"],
            "guard": lambda: ["guard", self.fresh(), "--command", f"other{self.next()}"],
            "supersede": lambda: ["supersede", self.fresh(), self.fresh()],
            "backtest": lambda: ["backtest", self.fresh(), "--command", "rm"],
            "preflight": lambda: ["preflight", self.query()],
            "todo add": lambda: ["todo", "add", f"Item {self.next()}"],
            "checkpoint": lambda: ["checkpoint", "--next", f"step {self.next()}"],
            "diary add": lambda: ["diary", "add", str(self.home / "note.md")],
            "import": lambda: ["import", str(self.home / "note.md")],
            **{name: name.split for name in fixed.split("|")},
        }
        return {
            **{f"hook {name}": case for name, case in hooks.items()},
            **{name: lambda case=case: (self.command(*case()), "") for name, case in commands.items()},
            "demote": lambda: self.after(["promote"], "demote"),
            "undo": lambda: self.after(["forget"]),
        }

    def rival(self, name):
        if name == "hook SessionStart":
            return [self.peer, "hook", "session-start"], self.hook("SessionStart", source="startup")[1]
        if name == "add-pattern":
            return [
                self.peer,
                "save",
                "--project",
                "shop",
                "--action",
                f"Prefer {self.query()} variant {self.next()}",
            ], ""
        return ([self.peer, "recall", self.query()], "") if name in ("query", "query --no-track") else None


class Aged(World):
    """A year of heavy use is 3,000 entries, 30 projects and 2,000 patterns, with their history and inbox."""

    def __init__(self, home, program, rules, years, peer=None):
        super().__init__(home, program, rules, PATTERNS * years, peer)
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
        self.first_index = timed(self.command("doctor", "--clear"), may_fail=True)
        timed(self.command("reflect"))
        timed(self.command("query", "--diary", "tests"))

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
        timed(self.command("checkpoint", "--session", "s", "--next", f"step {self.next()}"))
        return self.capture("Stop")

    def with_new_entries(self):
        for _ in range(20):
            self.write_entry(0, self.shop)
        return self.command("reflect"), ""

    def cases(self):
        return super().cases() | {
            "hook Stop after a checkpoint": self.after_checkpoint,
            "hook SessionEnd with a full inbox": lambda: self.with_full_inbox("SessionEnd"),
            "query --diary": lambda: (self.command("query", "--diary", self.query()), ""),
            "reflect with 20 new entries": self.with_new_entries,
            "purge": lambda: (self.command("forget", self.fresh(), "--purge", "--yes"), ""),
        }
