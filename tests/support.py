"""A user with a scratch home, who runs the product as real processes."""

import json
import os
import shlex
import subprocess
import sys
import sysconfig
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path

import forked
import pytest

ROOT = Path(__file__).parent.parent
IS_WINDOWS = sys.platform == "win32"
PROGRAM = str(Path(sysconfig.get_path("scripts"), "claude-memory.exe" if IS_WINDOWS else "claude-memory"))
BEGIN, END = "<!-- claude-memory:begin -->", "<!-- claude-memory:end -->"
START = datetime(2030, 3, 1, 12, tzinfo=UTC)
# Made up, and joined here so that no scanner takes it for a leak.
TOKEN = "sk-ant-" + "api03-Zq81xWv7Lk2Jh9Gf4Ds6Aa0"
AGENT = {"CLAUDECODE": "1", "CLAUDE_CODE_CHILD_SESSION": "1"}


def day(number):
    return (START + timedelta(days=number)).strftime("%Y-%m-%dT%H:%M:%SZ")


def windows_profile(home):
    """Windows ignores HOME, and starts few programs without its own variables."""
    if not IS_WINDOWS:
        return {}
    needed = ("SYSTEMROOT", "SYSTEMDRIVE", "COMSPEC", "PATHEXT", "TEMP", "TMP")
    return {name: os.environ[name] for name in needed if name in os.environ} | {
        "USERPROFILE": str(home),
        "APPDATA": str(Path(home, "AppData/Roaming")),
        "LOCALAPPDATA": str(Path(home, "AppData/Local")),
    }


class User:
    def __init__(self, home):
        home.mkdir(parents=True)
        self.home = self.cwd = home
        self.config = home / ".claude"
        self.store = self.config / "memory"
        self.patterns_file = self.store / "patterns/patterns.jsonl"
        self.rules_file = self.store / "rules/rules.json"
        self.claude_md = self.config / "CLAUDE.md"
        self.env = {
            "HOME": str(home),
            "PATH": f"{Path(PROGRAM).parent}{os.pathsep}{os.environ['PATH']}",
            "LANG": "C.UTF-8",
            "CLAUDE_MEMORY_NOW": day(0),
            "CLAUDE_MEMORY_SEMANTIC": "0",
            "CLAUDE_MEMORY_DEBUG": "1",
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_EDITOR": "true",
            **windows_profile(home),
        }
        (home / ".gitconfig").write_text(
            "[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n"
        )

    def on_day(self, number):
        self.env["CLAUDE_MEMORY_NOW"] = day(number)

    def shell(self, *command, stdin="", code=0, env=None, cwd=None, **options):
        data = stdin.encode() if isinstance(stdin, str) else stdin
        env = env or {}
        # A test that moves HOME moves the profile with it.
        profile = windows_profile((self.env | env).get("HOME", self.home))
        command, place = list(map(str, command)), {"cwd": cwd or self.cwd, "env": self.env | profile | env}
        if command[0] == PROGRAM and not options and forked.can_run(place["env"]):
            done = forked.run(command, data or b"", timeout=600, **place)
        else:
            done = subprocess.run(command, input=data, capture_output=True, timeout=600, **place, **options)
        done.stdout, done.stderr = (
            output.decode(errors="replace").replace(os.linesep, "\n") for output in (done.stdout, done.stderr)
        )
        assert code is None or done.returncode == code, f"{command}\n{done.stdout}\n{done.stderr}"
        return done

    def run(self, *arguments, **options):
        return self.shell(PROGRAM, *arguments, **options)

    def json(self, *arguments, **options):
        result = json.loads(self.run(*arguments, "--json", **options).stdout)
        assert result["version"] == 1
        return result

    def git(self, *arguments, **options):
        return self.shell("git", *arguments, **options).stdout

    def commit(self, message="change"):
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)

    def repository(self, name="shop", opt_in=False):
        self.cwd = self.home / name
        self.cwd.mkdir(parents=True)
        self.git("init", "-q")
        if opt_in:
            self.run("init", "--project")
        self.commit("start")
        return self.cwd

    def add(self, text, *options):
        return self.json("add-pattern", text, *options)["pattern"]["id"]

    def rule(self, text, *options):
        identifier = self.add(text, *options)
        self.run("promote", identifier)
        return identifier

    def seed(self, *records):
        """Appends lines as an older store holds them. A string stands for a pattern with that text."""
        self.patterns_file.parent.mkdir(parents=True, exist_ok=True)
        self.store.chmod(0o700)
        usual = {
            "category": "preferences",
            "source_diaries": [],
            "confidence": 0.8,
            "created_at": day(0),
            "last_seen": day(0),
            "occurrences": 3,
            "active": True,
        }
        whole = [
            {"id": str(uuid.uuid4()), **usual, **({"pattern": one} if isinstance(one, str) else one)} for one in records
        ]
        with self.patterns_file.open("a", encoding="utf-8", newline="\n") as file:
            file.writelines(json.dumps(one, ensure_ascii=False) + "\n" for one in whole)
        return [one["id"] for one in whole]

    def stored(self):
        lines = self.patterns_file.read_bytes().split(b"\n") if self.patterns_file.exists() else []
        return {record["id"]: record for record in map(json.loads, filter(bytes.strip, lines))}

    def texts(self):
        return [record["pattern"] for record in self.stored().values() if record["active"]]

    def in_force(self):
        return sorted(rule["pattern"] for rule in self.json("rules")["rules"])

    def at_terminal(self, *arguments, typed):
        """Runs the program on a terminal of its own, and returns what it showed."""
        pty = pytest.importorskip("pty")
        ours, theirs = pty.openpty()
        try:
            os.write(ours, typed.encode())
            command = [PROGRAM, *arguments]
            subprocess.run(command, stdin=theirs, stdout=theirs, stderr=theirs, cwd=self.cwd, env=self.env, timeout=60)
            return os.read(ours, 65536).decode()
        finally:
            os.close(ours)
            os.close(theirs)

    def found(self, text, *options):
        return [result["pattern"] for result in self.json("query", text, "--no-track", *options)["results"]]

    def hook(self, event, session="s1", env=None, **fields):
        payload = {"hook_event_name": event, "session_id": session, "cwd": str(self.cwd), **fields}
        done = self.run("hook", stdin=json.dumps(payload), env=env, cwd=self.home)
        assert not done.stderr
        output = json.loads(done.stdout or "{}")
        return output.pop("hookSpecificOutput", {}) | output

    def context(self, event, **fields):
        answer = self.hook(event, **fields)
        assert not self.faults()
        return answer.get("additionalContext", "")

    def brief(self):
        """What a new session is told."""
        return self.context("SessionStart", source="startup", session=str(uuid.uuid4()))

    def faults(self):
        log = self.store / "inbox/faults.log"
        return log.read_text() if log.exists() else ""

    def bash(self, command, event="PreToolUse", **fields):
        return self.hook(event, tool_name="Bash", tool_input={"command": command}, **fields)

    def write(self, path, content="", **fields):
        return self.hook(
            "PreToolUse",
            tool_name="Write",
            tool_input={"file_path": str(self.cwd / path), "content": content},
            **fields,
        )

    def session(self, *said, on=0):
        session = Session(self, on)
        for text in said:
            session.say(text)
        return session

    def tell(self, text, *options, on=0):
        """The user says it in a new session, and Claude saves it in those words. Returns the line that they see."""
        session = self.session(text, on=on)
        session.save(text, text, *options)
        return session.hook().get("systemMessage", "")

    def learn(self):
        self.run("diary", "capture")
        return self.json("reflect", "--all-projects")

    def files_holding(self, text):
        """Among all that we write: Claude Code's transcripts are not ours."""
        paths = (
            path for path in self.home.rglob("*") if path.is_file() and self.config / "projects" not in path.parents
        )
        return [path for path in paths if text.lower().encode() in path.read_bytes().lower()]


class Session:
    """Writes a transcript as the client does."""

    def __init__(self, user, on=0):
        self.user, self.id, self.at, self.cwd = user, str(uuid.uuid4()), day(on), str(user.cwd)
        self.path = user.config / "projects/slug" / f"{self.id}.jsonl"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.touch()
        self.env = AGENT | {"CLAUDE_CODE_SESSION_ID": self.id}  # of the commands that Claude runs

    def record(self, **fields):
        shared = {
            "uuid": str(uuid.uuid4()),
            "timestamp": self.at,
            "cwd": self.cwd,
            "sessionId": self.id,
            "gitBranch": "main",
        }
        with self.path.open("a", encoding="utf-8") as file:
            file.write(
                json.dumps({"parentUuid": None, "isSidechain": False} | fields | shared, separators=(",", ":")) + "\n"
            )
        return self

    def say(self, content, **fields):
        return self.record(type="user", message={"role": "user", "content": content}, **fields)

    def assistant(self, block):
        return self.record(message={"type": "message", "role": "assistant", "content": [block]}, type="assistant")

    def reply(self, text):
        return self.assistant({"type": "text", "text": text})

    def call(self, tool, given, output="ok", failed=False, **fields):
        identifier = f"toolu_{uuid.uuid4().hex}"
        self.assistant({"type": "tool_use", "id": identifier, "name": tool, "input": given})
        return self.say(
            [{"tool_use_id": identifier, "type": "tool_result", "content": output, "is_error": failed}], **fields
        )

    def bash(self, command, error=None):
        return self.call("Bash", {"command": command}, f"Exit code 1\n{error}" if error else "ok", bool(error))

    def hook(self, event="Stop", **fields):
        return self.user.hook(event, session=self.id, transcript_path=str(self.path), **fields)

    def save(self, text, quote, *options, **more):
        """Runs `add-pattern` as Claude does in this session."""
        quoting = ["--quote", quote] if quote else []
        return self.user.json("add-pattern", text, *quoting, *options, env=self.env, **more)

    def before_call(self, *arguments, **fields):
        """The hook's answer when Claude is about to run our program."""
        command = shlex.join(["claude-memory", *arguments])
        return self.hook("PreToolUse", tool_name="Bash", tool_input={"command": command}, **fields)

    def entry(self):
        (text,) = [
            text for path in (self.user.store / "diary").glob("*.md") if self.id in (text := path.read_text("utf-8"))
        ]
        return text


def block_of(path):
    body = path.read_text(encoding="utf-8").partition(BEGIN)[2].partition(END)[0]
    return [line[2:] for line in body.splitlines() if line.startswith("- ")]


def edit_json(path, change):
    document = json.loads(path.read_text())
    change(document)
    path.write_text(json.dumps(document, indent=2) + "\n")


def snapshot(folder):
    """The files that are the truth, by name."""
    paths = (path for path in folder.rglob("*") if path.is_file() and path.name != "lock")
    return {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for path in paths
        if not {"cache", ".git", "inbox"} & set(path.relative_to(folder).parts)
    }
