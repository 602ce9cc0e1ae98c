import json
import shutil
import time

import pytest
from support import AGENT, block_of, snapshot

SECRET = "From now on, deploy from the zanzibar bastion"


def sync(*users):
    return [one.json("sync-store") for one in users][-1]


def entries(user):
    return snapshot(user.store / "diary")


def with_git(user, script):
    """An environment in which `script` runs in place of `git push`."""
    path = user.home / "bin/git"
    path.parent.mkdir(exist_ok=True)
    real = shutil.which("git")
    path.write_text(f'#!/bin/sh\nGIT={real}\nif [ "$2" = push ]; then {script}; fi\nexec $GIT "$@"\n')
    path.chmod(0o755)
    return {"PATH": f"{path.parent}:{user.env['PATH']}"}


def test_the_later_edit_wins_and_reading_does_not_count(user, laptop):
    key = user.rule("Sign tags")
    sync(user, laptop)
    laptop.on_day(2)
    laptop.run("edit", key, "--text", "Sign release tags")
    user.on_day(1)
    user.run("edit", key, "--text", "Sign all tags", "--why", "Audits")
    user.on_day(3)
    user.run("query", "tags")
    assert sync(laptop, user)["overruled"] == [{"id": key, "field": "pattern", "kept": "theirs"}]
    sync(laptop)
    assert user.stored() == laptop.stored()
    assert user.stored()[key]["why"] == "Audits"
    assert block_of(user.claude_md) == block_of(laptop.claude_md)
    assert "Sign release tags" in block_of(user.claude_md)[0]


def test_one_lesson_from_two_sessions_of_one_name(user, laptop):
    for one in (user, laptop):
        one.repository()
        one.git("remote", "add", "origin", "git@example.invalid:team/shop.git")
        one.tell("Run the linter before you commit")
    sync(user, laptop, user)
    assert sorted(entries(user)) == ["2030-03-01-session-1.md", "2030-03-01-session-2.md"]
    assert entries(user) == entries(laptop)
    (pattern,) = user.stored().values()
    assert pattern["occurrences"] == 2
    assert pattern["source_diaries"] == [f"diary/{name}" for name in sorted(entries(user))]


def test_retirement_beats_a_promotion(user, laptop):
    key = user.add("Sign tags")
    sync(user, laptop)
    user.run("forget", key)
    laptop.run("promote", key)
    sync(user, laptop)
    assert block_of(laptop.claude_md) == []


@pytest.mark.parametrize("script", ['$GIT "$@"; kill -9 $PPID; exit', "kill -9 $PPID; exit", "exit 1"])
def test_a_push_that_is_cut_short_counts_once(user, laptop, script):
    key = user.add("Sign tags")
    sync(user, laptop)
    for one in (user, laptop):
        one.add("Sign tags")
    sync(laptop)
    assert user.run("sync-store", env=with_git(user, script), code=None).returncode
    laptop.add("Sign tags")
    sync(laptop, user, laptop)
    assert [one.stored()[key]["occurrences"] for one in (user, laptop)] == [4, 4]


def test_a_rejected_push_is_retried(user, laptop):
    user.add("Sign tags")
    laptop.add("Keep commits small")
    rival = f"env -i HOME='{laptop.home}' PATH='{laptop.env['PATH']}' claude-memory sync-store"
    user.run("sync-store", env=with_git(user, rival))
    sync(laptop)
    assert sorted(laptop.texts()) == ["Keep commits small", "Sign tags"]


def test_a_purge_leaves_nothing_anywhere(user, laptop, remote):
    user.session(SECRET).hook()
    user.run("reflect")
    (key,) = user.stored()
    user.run("promote", key)
    sync(user, laptop)
    laptop.session(SECRET, "The build is slow").hook()
    user.run("forget", key, "--purge", "--yes")
    assert not (user.store / "sync/git").exists()
    assert user.files_holding("zanzibar") == []
    sync(user, laptop)
    assert not (laptop.store / "sync/git").exists()
    sync(user)
    assert user.files_holding("zanzibar") + laptop.files_holding("zanzibar") == []
    assert "zanzibar" not in user.git("-C", remote, "log", "--all", "-p")
    assert entries(user) == entries(laptop)


def test_what_stays_on_the_machine(user, laptop, remote):
    folder = user.repository()
    user.session(SECRET).hook()
    user.add("Ask zanzibar first", "--project")
    user.run("config", "exclude_projects", folder)
    key = user.add("Sign tags", "--global")
    with user.patterns_file.open("a") as file:
        file.write('{"pattern": "zanzibar\n')
    sync(user, laptop)
    laptop.run("edit", key, "--why", "Audits")
    sync(laptop, user)
    assert '{"pattern": "zanzibar\n' in user.patterns_file.read_text()
    assert "Ask zanzibar first" in user.patterns_file.read_text()
    assert "zanzibar" not in user.git("-C", remote, "log", "--all", "-p")


def test_an_emptied_remote_or_a_lost_file_deletes_nothing(user, laptop, remote):
    user.add("Sign tags")
    sync(user, laptop)
    user.git("-C", remote, "update-ref", "-d", "refs/heads/claude-memory")
    sync(laptop, user)
    user.patterns_file.unlink()
    sync(user, laptop)
    assert [one["occurrences"] for one in user.stored().values()] == [1]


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


def test_auto_sync(user, laptop):
    laptop.add("Sign tags")
    sync(laptop)
    user.run("config", "auto_sync", "true")
    user.brief()
    deadline = time.monotonic() + 30
    while not user.texts() and time.monotonic() < deadline:
        time.sleep(0.1)
    assert user.texts() == ["Sign tags"]


@pytest.mark.parametrize(
    "suffix", [" (Ann's conflicted copy 2030-03-01)", ".sync-conflict-20300301-120000-ABCDEFG", " 2", "-LAPTOP-7Q"]
)
def test_conflict_copies(user, suffix):
    user.add("Sign tags")
    session = user.session("The build is slow")
    session.hook()
    copy = user.patterns_file.with_stem("patterns" + suffix)
    copy.write_text(user.patterns_file.read_text() + json.dumps({"pattern": "Keep commits small"}))
    (user.store / f"diary/2030-03-01-session-1{suffix}.md").write_text(session.entry().replace(session.id, "other"))
    rules = user.rules_file.with_stem("rules" + suffix)
    user.rule("Pin versions")
    rules.write_text(json.dumps({"rules": [{"rule": "Squash commits"}]}))
    assert user.run("doctor", code=1).stdout.count("conflict copy") == 3
    before = snapshot(user.store)
    user.git("init", "-q", "--bare", "remote.git")
    user.run("sync-store", user.home / "remote.git")
    assert {name: data for name, data in snapshot(user.store).items() if suffix in name} == {
        name: data for name, data in before.items() if suffix in name
    }
    for path in (copy, rules):
        user.run("import", path)
    assert {rule["pattern"] for rule in user.json("rules")["rules"]} == {
        "Sign tags",
        "Pin versions",
        "Keep commits small",
        "Squash commits",
    }
