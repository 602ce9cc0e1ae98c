"""The real Claude Code client, in a scratch home, against a scripted API."""

import json
import os
import shutil
import tempfile
import time
from pathlib import Path

import pytest
from scripted_api import ScriptedApi
from support import ROOT

CLIENT = os.environ.get("TEST_CLAUDE_CLIENT")
MANUAL = ("--permission-mode", "manual")


@pytest.fixture
def bare_claude(user):
    """Runs one prompt with nothing of ours installed, and returns the requests that the model got."""
    if not CLIENT:
        pytest.skip("set TEST_CLAUDE_CLIENT to a copy of the client")
    api = ScriptedApi()
    (user.home / "bin").mkdir()
    (user.home / "bin/claude").symlink_to(Path(CLIENT).resolve())
    switches = (
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
        "DISABLE_TELEMETRY",
        "DISABLE_ERROR_REPORTING",
        "DISABLE_AUTOUPDATER",
    )
    # Our program is not on this PATH: the plugin must bring it.
    user.env |= dict.fromkeys(switches, "1") | {
        "PATH": f"{user.home / 'bin'}:/usr/bin:/bin",
        "SHELL": "/bin/bash",
        "TMPDIR": str(user.home.parent),
        "ANTHROPIC_API_KEY": "made-up",
        "ANTHROPIC_BASE_URL": api.url,
    }
    del user.env["CLAUDE_MEMORY_NOW"]
    user.repository()

    def run(prompt, *script, options=()):
        api.script[:], api.requests[:] = script, []
        run.result = json.loads(
            user.shell(user.home / "bin/claude", "-p", prompt, "--output-format", "json", *MANUAL, *options).stdout
        )
        assert not user.faults()
        return list(api.requests)

    run.api = api
    yield run
    api.shutdown()
    api.server_close()


@pytest.fixture
def claude(user, bare_claude):
    """The same after `init`, in a repository that has not opted in."""
    user.run("init")
    return bare_claude


@pytest.fixture
def attended(user, claude):
    """`-p` stands in for a person."""
    user.run("config", "attended", "sdk-cli")


class Terminal:
    """The interactive UI, under a tmux server of its own."""

    def __init__(self, user, api, socket):
        self.user, self.api, self.socket = user, api, socket

    def tmux(self, *arguments, **options):
        return self.user.shell("tmux", "-f", os.devnull, "-S", self.socket, *arguments, **options).stdout

    def start(self, *options):
        client = self.user.home / "bin/claude"
        self.tmux("new-session", "-d", "-x", 200, "-y", 60, client, *MANUAL, *options)
        self.wait_for("❯")

    def say(self, prompt, *script):
        self.api.script[:] = script
        self.tmux("send-keys", "-l", prompt)
        self.wait_for(prompt)
        self.tmux("send-keys", "Enter")

    def wait_for(self, text):
        """Returns the line of the screen that holds the text."""
        deadline = time.monotonic() + 30
        while text not in (screen := self.tmux("capture-pane", "-p", "-J")):
            assert time.monotonic() < deadline, f"{text!r} is not on the screen:\n{screen.rstrip()}"
            time.sleep(0.1)
        return next(line for line in screen.splitlines() if text in line)


@pytest.fixture
def terminal(user, claude):
    onboarded = {
        "hasCompletedOnboarding": True,
        "customApiKeyResponses": {"approved": [user.env["ANTHROPIC_API_KEY"]]},
        "projects": {str(user.cwd): {"hasTrustDialogAccepted": True}},
    }
    (user.home / ".claude.json").write_text(json.dumps(onboarded))
    # The path of a test's own folder can be too long for a socket.
    with tempfile.TemporaryDirectory() as folder:
        made = Terminal(user, claude.api, f"{folder}/tmux")
        yield made
        made.tmux("kill-server", code=None)
    assert not user.faults()


SHIPPED = (".claude-plugin", ".codex-plugin", ".github", "bin", "claude_memory", "commands", "hooks", "templates")


@pytest.fixture
def source(user):
    """A git repository of the working tree, which the client knows as owner/repo."""
    folder = user.home.parent / "source"
    for name in SHIPPED:
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__", ".mypy_cache"))
    for name in ("SKILL.md", "README.md", "LICENSE", "pyproject.toml"):
        shutil.copy(ROOT / name, folder)
    for command in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Release"]):
        user.git(*command, cwd=folder)
    for url in ("https://github.com/owner/repo.git", "git@github.com:owner/repo.git"):
        user.git("config", "--global", "--add", f"url.{folder.as_uri()}.insteadOf", url)
    # The client would otherwise try GitHub's ssh server.
    (user.home / "bin/ssh").symlink_to(shutil.which("false"))
    index = ("PIP_", "SSL_", "REQUESTS_CA")
    user.env |= {name: value for name, value in os.environ.items() if name.startswith(index)}
    return folder
