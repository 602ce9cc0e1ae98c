import shutil

import pytest
from helpers.sync import sync, sync_as_json
from support import AGENT, snapshot


def with_git(user, script):
    """An environment in which `script` runs in place of `git push`."""
    path = user.home / "bin/git"
    path.parent.mkdir(exist_ok=True)
    real = shutil.which("git")
    path.write_text(f'#!/bin/sh\nGIT={real}\nif [ "$2" = push ]; then {script}; fi\nexec $GIT "$@"\n')
    path.chmod(0o755)
    return {"PATH": f"{path.parent}:{user.env['PATH']}"}


def test_the_receipt_of_a_sync_says_what_starts_and_stops_holding(user, laptop):
    old = user.add("Use tabs")
    sync(user, laptop)
    laptop.add("Use spaces", "--supersedes", old, "--global")
    sync(laptop)
    effect = {entry["rule"]: entry["change"] for entry in user.json("sync-store")["effect"]}
    assert effect == {"Use spaces": "starts", "Use tabs": "stops"}


@pytest.mark.parametrize("script", ['$GIT "$@"; kill -9 $PPID; exit', "kill -9 $PPID; exit", "exit 1"])
def test_a_push_that_is_cut_short_counts_once(user, laptop, script):
    key = user.add("Sign tags")
    sync_as_json(user, laptop)
    for one in (user, laptop):
        one.add("Sign tags")
    sync_as_json(laptop)
    assert user.run("sync-store", env=with_git(user, script), code=None).returncode
    laptop.add("Sign tags")
    sync_as_json(laptop, user, laptop)
    assert [one.stored()[key]["occurrences"] for one in (user, laptop)] == [4, 4]


def test_a_rejected_push_is_retried(user, laptop):
    user.add("Sign tags")
    laptop.add("Keep commits small")
    rival = f"env -i HOME='{laptop.home}' PATH='{laptop.env['PATH']}' claude-memory sync-store"
    user.run("sync-store", env=with_git(user, rival))
    sync_as_json(laptop)
    assert sorted(laptop.texts()) == ["Keep commits small", "Sign tags"]


def test_another_repository_is_refused(user, remote):
    user.repository()
    user.git("push", "-q", remote, "main")
    before = snapshot(remote)
    assert "not a store" in user.run("sync-store", remote, code=3).stderr
    assert snapshot(remote) == before


def test_an_agent_needs_consent_for_a_new_remote(user, remote):
    user.add("Sign tags")
    user.run("sync-store", remote, env=AGENT, code=2)
    assert "Would send 1 pattern" in user.run("sync-store", remote, "--dry-run", env=AGENT).stdout
    assert "This sends 1 pattern" in user.run("sync-store", remote, "--yes", env=AGENT).stderr


def test_credentials_are_not_printed(user):
    # git refuses the protocol before it connects to anything.
    done = user.run("sync-store", "https://me:hunter2@example.invalid/a", env={"GIT_ALLOW_PROTOCOL": "file"}, code=3)
    assert "hunter2" not in done.stdout + done.stderr


def test_an_agent_is_not_shown_a_private_pattern_that_both_machines_saved(user, laptop):
    for machine in (user, laptop):
        machine.run("edit", machine.add("Knit during long builds"), "--private")
    sync(user)
    assert "Knit" not in laptop.run("sync-store", "--json", env=AGENT).stdout


def test_a_dry_run_counts_a_new_entry_while_another_is_lost(user, laptop):
    user.run("diary", "add", stdin="## Decisions\n- Host on Fly\n")
    sync(user)
    (entry,) = (user.store / "diary").glob("*.md")
    entry.unlink()
    user.on_day(1)
    user.run("diary", "add", stdin="## Decisions\n- Queue with Redis\n")
    assert user.json("sync-store", "--dry-run")["sent"]["entries"] == 1
