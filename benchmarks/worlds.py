"""The stores that speed.py times, and the commands and hooks that it times on them.

A world is a scratch home with a repository and a store, set up for one release of the program.
"""

import itertools
import json
import os
import random
import re
import shlex
import shutil
import subprocess
import uuid
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from common import seed_patterns, time_command_ms, timestamp_days_ago

from claude_memory.diary import entry
from claude_memory.store import inbox

CAPTURED_PROMPTS = 300  # in the transcript of the session that is captured
ENTRIES_A_YEAR = 3000
PATTERNS_A_YEAR = 2000
PROJECTS = 30
CHANGES_PER_PATTERN = 3
SHELL_COMMANDS = [
    "git status", "git diff | head -50", "ls -la src", "npm test", "cat package.json", "grep -rn total src | head",
    "make lint", "git add -A", "git commit -m 'Fix the total'", "git log --oneline -5", "npm run build", "git push",
]  # fmt: skip
QUERIES = [
    "error handling in async functions",
    "database migration rollback",
    "naming conventions for components",
    "docker image size",
    "write unit tests",
]
COMMANDS_WITHOUT_SETUP = [
    "status", "rules", "stats", "sync-rules", "curate", "drift", "list-patterns", "decay-report", "brief", "report",
    "mine", "reflect", "diary list", "diary capture", "todo list", "check", "diff", "resolve", "export", "config",
    "doctor", "init", "compact", "demo", "--help",
]  # fmt: skip


def build_guards() -> list[dict]:
    """Return 200 guards: three that the timed calls concern, and then deny and ask guards that no call concerns."""
    guards = [
        {"mode": "deny", "command": "git push --force"},
        {"mode": "deny", "command": "git commit", "requires": "make lint"},
        {"mode": "remind", "paths": ["**/*.ts"], "content": r":\s*any\b"},
    ]
    for number in range(197):
        if number % 2:
            guards.append({"mode": "deny", "command": f"tool{number} --wipe"})
        else:
            guards.append({"mode": "ask", "paths": [f"generated{number}/**"]})
    return guards


GUARDS = build_guards()


class ProcessCall(NamedTuple):
    """A process to time."""

    command: list[str]
    stdin: str = ""


# A case does its setup, which is not timed, and returns the process to time.
Case = Callable[[], ProcessCall]


def make_pattern_texts(rng: random.Random, rules: list[str], count: int) -> list[str]:
    """Return `count` texts: distinct public rules and, once those run out, the start of one joined to another's end."""
    texts = rng.sample(rules, min(count, len(rules)))
    while len(texts) < count:
        first_words = rng.choice(rules).split()[:7]
        last_words = rng.choice(rules).split()[-7:]
        texts.append(" ".join(first_words + last_words))
    return texts


class World:
    """A home with a repository and a store of one size, for one release and for memory-boost."""

    def __init__(
        self, home: Path, program: str, rules: list[str], size: int, memory_boost: str | None, guard_count: int = 200
    ) -> None:
        """Create the repository, a store of `size` patterns, and one captured session."""
        self.home = home
        self.program = program
        self.size = size
        self.memory_boost = memory_boost
        self.counter = itertools.count()

        rng = random.Random(size)
        texts = make_pattern_texts(rng, rules, size)
        self.pattern_ids = [str(uuid.UUID(int=rng.getrandbits(128))) for _ in texts]
        prompt_words = " ".join(rng.sample(rules, 150)).split()
        self.long_prompt = " ".join(prompt_words[:700])

        self.repository = home / "shop"
        subprocess.run(["git", "init", "-q", "-b", "fix/payment-retries", self.repository], check=True)
        self.activate()
        (self.repository / "checkout_form.ts").touch()
        self.patterns_file = self.seed_store(texts, guard_count)
        self.run_cli("init", "--project")
        self.run_cli("sync-rules")

        self.transcript = home / ".claude/projects/shop/s.jsonl"
        self.transcript.parent.mkdir(parents=True)
        for _ in range(CAPTURED_PROMPTS):
            self.append_prompt_to_transcript()
        time_command_ms(*self.capture_hook("Stop"))

        self.note_file = home / "note.md"
        self.note_file.write_text("## Preferences\n- Keep commits small\n")
        if memory_boost:
            self.seed_memory_boost(texts)

    def seed_store(self, texts: list[str], guard_count: int) -> Path:
        """Write the texts as patterns, and return the file. The first few have a guard and are ready for promotion."""

        def guard_and_promotion_fields(position: int) -> dict:
            if position >= guard_count:
                return {}
            return {"project": str(self.repository), "confidence": 0.8, "occurrences": 3, "guard": GUARDS[position]}

        texts_by_id = dict(zip(self.pattern_ids, texts, strict=True))
        return seed_patterns(self.home, texts_by_id, guard_and_promotion_fields)

    def seed_memory_boost(self, texts: list[str]) -> None:
        """Give memory-boost the same texts, as one wiki page each, and have it index them."""
        time_command_ms([self.memory_boost, "init"])
        for number, text in enumerate(texts):
            page = (
                f"---\ntitle: {json.dumps(text[:80])}\ncreated: 2027-01-01\napplies_when: [dev]\nlearned_on: "
                f"shop\n---\n# {text[:80]}\n\n{text}\n"
            )
            (self.home / f"boost/wiki/concepts/lesson-{number}.md").write_text(page)
        (self.home / "boost/wiki/projects/shop.md").write_text("---\ntitle: shop\ntags: [dev]\n---\n# shop\n")
        time_command_ms([self.memory_boost, "index"])

    def activate(self) -> None:
        """Point this process's home, working folder and memory-boost settings at this world."""
        os.environ["HOME"] = str(self.home)
        os.environ["MEMORY_BOOST_HOME"] = str(self.home / "boost")
        os.environ["MEMORY_BOOST_INDEX"] = str(self.home / "boost.db")
        os.chdir(self.repository)

    def cli_call(self, *arguments: str) -> ProcessCall:
        """Return the call of this world's claude-memory with these arguments, without running it."""
        return ProcessCall([self.program, *arguments])

    def run_cli(self, *arguments: str) -> None:
        """Run this world's claude-memory with these arguments, and assert that it succeeds."""
        time_command_ms([self.program, *arguments])

    def next_number(self) -> int:
        """Return a number that this world has not returned before, for making texts and ids unique."""
        return next(self.counter)

    def next_query(self) -> str:
        """Return one of the sample search queries, rotating through them."""
        return QUERIES[self.next_number() % len(QUERIES)]

    def add_pattern(self) -> str:
        """Add a pattern with a unique text, and return its id."""
        output = subprocess.check_output([self.program, "add-pattern", f"Keep {uuid.uuid4().hex} tidy", "--json"])
        return json.loads(output)["pattern"]["id"]

    def append_prompt_to_transcript(self) -> None:
        record = {
            "type": "user",
            "message": {"role": "user", "content": f"Carry on with step {self.next_number()}"},
            "uuid": str(uuid.uuid4()),
            "cwd": str(self.repository),
            "sessionId": "s",
            "timestamp": "2027-01-01T00:00:00Z",
        }
        with self.transcript.open("a") as file:
            file.write(json.dumps(record) + "\n")

    def hook_call(self, event: str, **payload_fields: object) -> ProcessCall:
        """Return the call of the hook for an event. It is of a new session, unless the fields give a `session_id`."""
        payload = {
            "hook_event_name": event,
            "session_id": f"session-{self.next_number()}",
            "cwd": str(self.repository),
            "transcript_path": str(self.transcript),
            **payload_fields,
        }
        return ProcessCall([self.program, "hook"], json.dumps(payload))

    def bash_hook(self, command: str, event: str = "PreToolUse", **payload_fields: object) -> ProcessCall:
        """Return the call of the hook for a Bash tool call with this command."""
        return self.hook_call(event, tool_name="Bash", tool_input={"command": command}, **payload_fields)

    def write_hook(self, file_name: str) -> ProcessCall:
        """Return the call of the hook that runs before the agent writes a file of 100 lines."""
        tool_input = {"file_path": str(self.repository / file_name), "content": "let a: string\n" * 100}
        return self.hook_call("PreToolUse", tool_name="Write", tool_input=tool_input)

    def capture_hook(self, event: str) -> ProcessCall:
        """Add a prompt to the transcript, and return the call of a hook that captures it into the diary."""
        self.append_prompt_to_transcript()
        return self.hook_call(event, session_id="s")

    def prompt_hook_after_write(self) -> ProcessCall:
        """Add a pattern, and return the call of a prompt's hook, which is the first to see the changed store."""
        self.add_pattern()
        return self.hook_call("UserPromptSubmit", prompt=self.next_query())

    def session_start_after_write(self) -> ProcessCall:
        """Add a pattern, and return the call of a session's first hook, which is the first to see the changed store."""
        self.add_pattern()
        return self.hook_call("SessionStart", source="startup")

    def prompt_hook_after_hand_edit(self) -> ProcessCall:
        """Append a line to patterns.jsonl as an editor would, and return the call of a prompt's hook."""
        with self.patterns_file.open("a") as file:
            file.write(json.dumps({"pattern": f"Typed by hand {self.next_number()}"}) + "\n")
        return self.hook_call("UserPromptSubmit", prompt=self.next_query())

    def hook_before_agent_saves(self, *options: str) -> ProcessCall:
        """Return the call of the hook that runs before an agent's `add-pattern`, which quotes a new prompt."""
        self.append_prompt_to_transcript()
        words = ["claude-memory", "add-pattern", "Carry on step by step", "--quote", "Carry on with step", *options]
        return self.bash_hook(shlex.join(words), session_id="s")

    def demote_after_promoting(self) -> ProcessCall:
        """Add and promote a pattern, and return the call that demotes it."""
        pattern_id = self.add_pattern()
        self.run_cli("promote", pattern_id)
        return self.cli_call("demote", pattern_id)

    def undo_after_forgetting(self) -> ProcessCall:
        """Add and forget a pattern, and return the call that undoes the forgetting."""
        self.run_cli("forget", self.add_pattern())
        return self.cli_call("undo")

    def hooks_of_one_turn(self) -> Iterator[ProcessCall]:
        """Yield each hook call of a turn of 13 reads, 6 searches, 12 commands and 9 edits, in order."""
        tool_calls = [("Read", {"file_path": str(self.repository / "checkout_form.ts")})] * 13
        tool_calls += [("Grep", {"pattern": "total"})] * 6
        tool_calls += [("Bash", {"command": command}) for command in SHELL_COMMANDS]
        for file_name in ("a.py", "README.md", "checkout_form.ts") * 3:
            edit = {"file_path": str(self.repository / file_name), "old_string": "a = 1", "new_string": "a = 2"}
            tool_calls.append(("Edit", edit))
        random.Random(1).shuffle(tool_calls)

        self.append_prompt_to_transcript()
        yield from self.installed_hook_calls("UserPromptSubmit", prompt=self.next_query())
        for tool, tool_input in tool_calls:
            fields = {"tool_name": tool, "tool_input": tool_input, "tool_use_id": f"toolu_{self.next_number()}"}
            yield from self.installed_hook_calls("PreToolUse", **fields)
            yield from self.installed_hook_calls("PostToolUse", **fields, tool_response={"stdout": self.long_prompt})
        yield from self.installed_hook_calls("Stop")

    def installed_hook_calls(self, event: str, **payload_fields: object) -> Iterator[ProcessCall]:
        """Yield the processes that Claude Code would start for an event, as the installed hooks.json registers them."""
        plugin_root = self.home / ".claude/skills/claude-memory"
        groups_by_event = json.loads((plugin_root / "hooks/hooks.json").read_text())["hooks"]
        for group in groups_by_event.get(event, ()):
            if not re.fullmatch(group.get("matcher") or ".*", payload_fields.get("tool_name", "")):
                continue

            (hook,) = group["hooks"]
            launcher = hook["command"].replace("${CLAUDE_PLUGIN_ROOT}", str(plugin_root))
            if "args" in hook:
                command = [launcher, *hook["args"]]
            else:
                command = ["sh", "-c", launcher]
            yield ProcessCall(command, self.hook_call(event, session_id="s", **payload_fields).stdin)

    def cases(self) -> dict[str, Case]:
        """Return every hook and command to time, by the name of its row in the table."""
        hook_cases = {f"hook {name}": case for name, case in self.hook_cases().items()}
        return hook_cases | self.command_cases()

    def hook_cases(self) -> dict[str, Case]:
        """Return, by name, a function that sets up each hook to time and returns its call."""
        missing_module = "Exit code 1\nError: Cannot find module 'react'"
        return {
            "SessionStart": lambda: self.hook_call("SessionStart", source="startup"),
            "SubagentStart": lambda: self.hook_call("SubagentStart", agent_id="a"),
            "UserPromptSubmit": lambda: self.hook_call(
                "UserPromptSubmit", prompt=f"please look at the {self.next_query()}"
            ),
            "UserPromptSubmit, 700 words": lambda: self.hook_call("UserPromptSubmit", prompt=self.long_prompt),
            "PreToolUse, no guard": lambda: self.bash_hook("ls -la | head"),
            "PreToolUse, plain command": lambda: self.bash_hook("git push --force"),
            "PreToolUse, parsed command": lambda: self.bash_hook("cd app && git push --force"),
            "PreToolUse, Write": lambda: self.write_hook("a.py"),
            "PreToolUse, content guard": lambda: self.write_hook("a.ts"),
            "PostToolUse": lambda: self.bash_hook("make lint", "PostToolUse"),
            "PostToolUseFailure": lambda: self.bash_hook("npm test", "PostToolUseFailure", error=missing_module),
            "Stop": lambda: self.capture_hook("Stop"),
            "PreCompact": lambda: self.capture_hook("PreCompact"),
            "SessionEnd": lambda: self.capture_hook("SessionEnd"),
            "PreToolUse, a save": self.hook_before_agent_saves,
            "PreToolUse, a save that supersedes": lambda: self.hook_before_agent_saves(
                "--supersedes", self.add_pattern()
            ),
            "first after a write": self.prompt_hook_after_write,
            "SessionStart after a write": self.session_start_after_write,
            "first after a hand edit": self.prompt_hook_after_hand_edit,
        }

    def command_cases(self) -> dict[str, Case]:
        """Return, by name, a function that sets up each command to time and returns its call."""
        cases = {
            "query --no-track": lambda: self.cli_call("query", self.next_query(), "--no-track"),
            "query": lambda: self.cli_call("query", self.next_query()),
            "add-pattern": lambda: self.cli_call("add-pattern", self.next_lesson_text()),
            "promote": lambda: self.cli_call("promote", self.add_pattern()),
            "show": lambda: self.cli_call("show", self.add_pattern()),
            "forget": lambda: self.cli_call("forget", self.add_pattern()),
            "edit": lambda: self.cli_call("edit", self.add_pattern(), "--why", "reason"),
            "verify": lambda: self.cli_call("verify", self.add_pattern(), "--evidence", "test_run"),
            "guard": lambda: self.cli_call("guard", self.add_pattern(), "--command", f"other{self.next_number()}"),
            "supersede": lambda: self.cli_call("supersede", self.add_pattern(), self.add_pattern()),
            "backtest": lambda: self.cli_call("backtest", self.add_pattern(), "--command", "rm"),
            "preflight": lambda: self.cli_call("preflight", self.next_query()),
            "todo add": lambda: self.cli_call("todo", "add", f"Item {self.next_number()}"),
            "checkpoint": lambda: self.cli_call("checkpoint", "--next", f"step {self.next_number()}"),
            "diary add": lambda: self.cli_call("diary", "add", str(self.note_file)),
            "import": lambda: self.cli_call("import", str(self.note_file)),
        }
        for name in COMMANDS_WITHOUT_SETUP:
            cases[name] = partial(self.cli_call, *name.split())
        cases["demote"] = self.demote_after_promoting
        cases["undo"] = self.undo_after_forgetting
        return cases

    def next_lesson_text(self) -> str:
        """Return a unique text for a new pattern, which shares words with the stored patterns."""
        return f"Prefer {self.next_query()} variant {self.next_number()}"

    def memory_boost_call(self, case_name: str) -> ProcessCall | None:
        """Return the call of memory-boost that does the same job as the named case, or None if there is none."""
        if not self.memory_boost:
            return None
        if case_name == "hook SessionStart":
            payload = self.hook_call("SessionStart", source="startup").stdin
            return ProcessCall([self.memory_boost, "hook", "session-start"], payload)
        if case_name == "add-pattern":
            return ProcessCall([self.memory_boost, "save", "--project", "shop", "--action", self.next_lesson_text()])
        if case_name in ("query", "query --no-track"):
            return ProcessCall([self.memory_boost, "recall", self.next_query()])
        return None


class AgedWorld(World):
    """A world after years of heavy use: 30 projects, and each year 3,000 entries and 2,000 patterns with history."""

    def __init__(self, home: Path, program: str, rules: list[str], years: int, memory_boost: str | None) -> None:
        """Create a world, and add the projects, diary, history and inbox that so many years of use would leave."""
        super().__init__(home, program, rules, PATTERNS_A_YEAR * years, memory_boost)
        self.rules = rules
        self.rng = random.Random(years)
        self.store_folder = home / ".claude/memory"
        session_count = ENTRIES_A_YEAR * years

        other_projects = [home / f"project-{number}" for number in range(1, PROJECTS)]
        for project in other_projects:
            shutil.copytree(self.repository / ".git", project / ".git")
        self.projects = [self.repository, *other_projects]
        self.assign_patterns_to_projects()

        log_lines = []
        for number in range(session_count):
            entry_name = self.write_diary_entry(days_ago=number * 365 * years / session_count)
            log_lines.append(f"{entry_name} | 2026-01-01 | -\n")
        (self.store_folder / "reflections/processed.log").write_text("".join(log_lines))
        self.write_history()
        self.write_session_state_files(session_count)

        # These bring the index up to date, so that no timed command pays for that.
        time_command_ms([program, "doctor", "--clear"], may_fail=True)
        self.run_cli("reflect")
        self.run_cli("query", "--diary", "tests")

    def assign_patterns_to_projects(self) -> None:
        """Give two thirds of the global patterns in patterns.jsonl to a random project."""
        patterns = [json.loads(line) for line in self.patterns_file.read_text().splitlines()]
        for number, pattern in enumerate(patterns):
            if "project" not in pattern and number % 3:
                pattern["project"] = str(self.rng.choice(self.projects))
        self.patterns_file.write_text("".join(json.dumps(pattern) + "\n" for pattern in patterns))

    def write_diary_entry(self, days_ago: float, project: Path | None = None) -> str:
        """Write a made-up diary entry for the project, or for a random project, and return the entry's file name."""
        timestamp = timestamp_days_ago(days_ago)
        kinds = ["said"] * 6 + ["concluded"] * 4
        lines = [entry.Line(kind, self.rng.choice(self.rules), timestamp, uuid.uuid4().hex[:8]) for kind in kinds]
        lines += [entry.Line("edited", f"src/part{self.rng.randrange(500)}.ts") for _ in range(5)]

        folder = project or self.rng.choice(self.projects)
        header = entry.format_entry_header(timestamp, str(uuid.uuid4()), str(folder), "main")
        name = f"{timestamp[:10]}-session-{self.next_number()}.md"
        (self.store_folder / "diary" / name).write_text(
            entry.with_captured_lines(header, lines, 1000, timestamp, is_open=False)
        )
        return name

    def write_history(self) -> None:
        """Append a few made-up changes for each pattern to history.jsonl."""
        pattern_lines = self.patterns_file.read_text().splitlines()
        with (self.store_folder / "history.jsonl").open("a") as file:
            for line in pattern_lines * CHANGES_PER_PATTERN:
                pattern = json.loads(line)
                step = {"id": pattern["id"], "before": pattern | {"occurrences": 0}, "after": pattern}
                header = {"change": uuid.uuid4().hex[:12], "at": pattern["created_at"], "action": "add", "by": "user"}
                file.write(json.dumps(header | {"patterns": [step], "rules": [], "appended": []}) + "\n")

    def write_session_state_files(self, session_count: int) -> None:
        """Fill the inbox with the state files that so many past sessions would leave."""
        folder = self.store_folder / "inbox/sessions"
        folder.mkdir(parents=True, exist_ok=True)
        for _ in range(session_count):
            (folder / str(uuid.uuid4())).write_text("told  x\n")

    def session_end_with_full_inbox(self) -> ProcessCall:
        """Fill the inbox until it must be folded into the store, and return the call of a SessionEnd hook."""
        now = timestamp_days_ago(0)
        with (self.store_folder / "inbox" / inbox.EVENTS_FILE).open("a") as file:
            while file.tell() <= inbox.APPLY_AT_BYTES:
                ids = self.rng.sample(self.pattern_ids[:500], 5)
                file.write(json.dumps({"at": now, "accessed": ids, "delivered": ids, "tokens": 200}) + "\n")
        return self.capture_hook("SessionEnd")

    def stop_hook_after_checkpoint(self) -> ProcessCall:
        """Capture the session and set its checkpoint, and return the call of the Stop hook that follows."""
        time_command_ms(*self.capture_hook("Stop"))
        self.run_cli("checkpoint", "--session", "s", "--next", f"step {self.next_number()}")
        return self.capture_hook("Stop")

    def reflect_with_new_entries(self) -> ProcessCall:
        """Write 20 new diary entries, and return the call of `reflect`."""
        for _ in range(20):
            self.write_diary_entry(days_ago=0, project=self.repository)
        return self.cli_call("reflect")

    def cases(self) -> dict[str, Case]:
        """Return the hooks and commands to time, with those added whose cost grows with the age of the store."""
        return super().cases() | {
            "hook Stop after a checkpoint": self.stop_hook_after_checkpoint,
            "hook SessionEnd with a full inbox": self.session_end_with_full_inbox,
            "query --diary": lambda: self.cli_call("query", "--diary", self.next_query()),
            "reflect with 20 new entries": self.reflect_with_new_entries,
            "purge": lambda: self.cli_call("forget", self.add_pattern(), "--purge", "--yes"),
        }
