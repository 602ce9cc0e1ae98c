"""Two machines that share a store through a remote."""

import pytest
from support import User, snapshot

DENY_DEPLOY = ("--guard-mode", "deny", "--guard-command", "deploy")
SECRET = "From now on, deploy from the zanzibar bastion"


def sync(*users):
    return [user.run("sync-store").stdout for user in users][-1]


def in_remote(user, remote):
    return user.git("-C", remote, "log", "--all", "-p")


def clone(user, name="shop"):
    folder = user.repository(name)
    user.git("remote", "add", "origin", f"https://git.example/acme/{name}")
    return folder


def diary_text(user):
    return "".join(path.read_text() for path in sorted((user.store / "diary").glob("*.md")))


def say(user, on, text):
    user.on_day(on)
    lesson = text.capitalize()
    opposite = [identifier for identifier, one in user.stored().items() if one["active"] and "npm" in one["pattern"]]
    replaces = [
        f"--supersedes={identifier}" for identifier in opposite if user.stored()[identifier]["pattern"] != lesson
    ]
    guard = ["--guard-mode=pause", f"--guard-command={text.split()[-1]}"] if "npm" in text else []
    user.tell(lesson, *replaces, *guard, on=on)


def sync_as_json(*users):
    return [one.json("sync-store") for one in users][-1]


def entries(user):
    return snapshot(user.store / "diary")


@pytest.fixture
def remote(user, tmp_path):
    user.git("init", "-q", "--bare", tmp_path / "remote.git")
    return tmp_path / "remote.git"


@pytest.fixture
def laptop(user, remote, tmp_path):
    """A second machine. Both know the remote."""
    made = User(tmp_path.resolve() / "laptop")
    for one in (user, made):
        one.run("sync-store", remote)
    return made
