import json
import os
import shutil
import sys
import time

import pytest
from helpers.sync import DENY_DEPLOY, clone, in_remote, sync, sync_as_json
from support import User


def wait_until(is_so):
    deadline = time.monotonic() + 60
    while not is_so():
        assert time.monotonic() < deadline
        time.sleep(0.2)


@pytest.fixture
def container(user, remote, tmp_path):
    clone(user)
    user.add("No deploys by hand", "--project", *DENY_DEPLOY)
    user.run("config", "sync_diary", "false")
    user.run("sync-store", remote)
    made = User(tmp_path.resolve() / "container")
    clone(made)
    made.env["CLAUDE_MEMORY_SYNC"] = str(remote)
    return made


def test_a_fresh_container_starts_with_the_rules_and_sends_what_it_learns(user, container, remote):
    assert "No deploys by hand" in container.brief()
    assert container.bash("deploy")["permissionDecision"] == "deny"
    session = container.session("From now on, squash merges like in Lisbon.", "What broke in the first build?")
    session.save("Squash merges like in Lisbon", "squash merges like in Lisbon")
    session.hook()
    wait_until(lambda: "Squash merges" in in_remote(user, remote))
    assert "first build" not in in_remote(user, remote)


@pytest.mark.skipif(sys.platform == "win32", reason="needs sh")
def test_a_container_is_told_when_its_rules_are_late_and_gets_them_after(container):
    slow, gate = container.home / "slow", container.home / "gate"
    slow.mkdir()
    (slow / "git").write_text(f'#!/bin/sh\nuntil [ -e {gate} ]; do sleep .1; done\nexec {shutil.which("git")} "$@"\n')
    (slow / "git").chmod(0o755)
    answer = container.hook(
        "SessionStart", source="startup", env={"PATH": f"{slow}{os.pathsep}{container.env['PATH']}"}
    )
    gate.touch()
    assert "still on their way" in answer["systemMessage"]
    wait_until(lambda: "No deploys by hand" in json.dumps(container.hook("UserPromptSubmit", prompt="hello")))


def test_the_variable_never_sends_away_a_store_that_was_there(user, remote):
    user.add("Sign tags")
    answer = user.hook("SessionStart", source="startup", env={"CLAUDE_MEMORY_SYNC": str(remote)})
    assert "is ignored" in answer["systemMessage"]
    assert not (user.store / "sync").exists()


def test_a_slip_in_the_variable_can_be_mended(container, remote):
    mistyped = container.hook("SessionStart", source="startup", env={"CLAUDE_MEMORY_SYNC": f"{remote}x"})
    assert "could not be fetched" in mistyped["systemMessage"]
    assert "No deploys by hand" in container.hook("SessionStart", source="startup")["additionalContext"]


def test_what_a_background_sync_removed_is_told_once(user, laptop):
    identifier = user.add("No deploys by hand", *DENY_DEPLOY)
    sync(user, laptop)
    user.run("guard", identifier, "--remove")
    sync(user)
    laptop.run("sync-store", "--background")
    first, second = (laptop.hook("SessionStart").get("systemMessage", "") for _ in range(2))
    laptop.run(*first.partition("!claude-memory ")[2].split())
    assert laptop.bash("deploy")["permissionDecision"] == "deny"
    assert not second


def test_the_variable_is_not_followed_elsewhere_once_the_store_has_memory(user, remote):
    user.hook("SessionStart", source="startup", env={"CLAUDE_MEMORY_SYNC": f"{remote}x"})
    user.add("Sign tags")
    answer = user.hook("SessionStart", source="startup", env={"CLAUDE_MEMORY_SYNC": str(remote)})
    assert "is ignored" in answer["systemMessage"]
    assert not user.git("for-each-ref", cwd=remote).strip()


def test_auto_sync(user, laptop):
    laptop.add("Sign tags")
    sync_as_json(laptop)
    user.run("config", "auto_sync", "true")
    user.brief()
    deadline = time.monotonic() + 30
    while not user.texts() and time.monotonic() < deadline:
        time.sleep(0.1)
    assert user.texts() == ["Sign tags"]
