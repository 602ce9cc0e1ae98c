"""A deny guard is lifted only by the user, and never fails open because of us."""

import json
import shutil
import sys

import faulty
import filelock
import pytest
from invariants import every_door
from support import AGENT, edit_json

DENY = ("--guard-mode", "deny", "--guard-command", "deploy")


def is_denied(user, **fields):
    return user.bash("deploy now", **fields).get("permissionDecision") == "deny"


@pytest.fixture
def guarded(user):
    user.repository()
    return user.rule("Ask before deploying to production", *DENY)


@every_door.needs_fork
def test_no_command_of_an_agent_lifts_it(user, guarded):
    call = {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "deploy"}}
    results = every_door.run_commands(user, [guarded], AGENT, then=call)
    denied = [arguments[1] for arguments, text in results if arguments[0] == "hook" and '"deny"' in text]
    assert denied == every_door.NAMES
    assert "forget" in {arguments[0] for arguments, text in results if "--yes" in text}


@pytest.mark.parametrize(
    "command",
    [
        ["edit", "ID", "--kind", "todo"],
        ["edit", "ID", "--tag", "rust"],
        ["edit", "ID", "--tag", "project:other"],
        ["edit", "ID", "--private"],
        ["edit", "ID", "--clear", "guard"],
        ["guard", "ID", "--mode", "remind"],
        ["guard", "ID", "--command", "other"],
        ["config", "hooks_off", "guards"],
        ["config", "max_rules_in_claude_md", "0"],
    ],
    ids=" ".join,
)
@pytest.mark.parametrize("is_rule", [True, False])
def test_no_side_effect_lifts_it(user, command, is_rule):
    user.repository()
    identifier = (user.rule if is_rule else user.add)("Ask before deploying", *DENY)
    done = user.run(*(identifier if word == "ID" else word for word in command), env=AGENT, code=None)
    assert done.returncode == 0 or done.stderr.startswith("Error: ")
    assert is_denied(user)


@pytest.mark.parametrize("other", ["Ask before deploying to staging", "Never ask before deploying to production"])
def test_another_rule_does_not_lift_it(user, guarded, other):
    user.rule(other)
    assert is_denied(user)
    assert "Ask before deploying to production" in user.claude_md.read_text()


def test_with_consent_an_agent_lifts_it(user, guarded):
    user.run("forget", guarded, "--yes", env=AGENT)
    assert not is_denied(user)


def test_it_answers_with_the_lock_held_and_no_cache(user, guarded):
    shutil.rmtree(user.store / "cache")
    with filelock.FileLock(user.store / "lock"):
        assert is_denied(user)


def test_it_answers_when_every_cached_file_is_garbage(user, guarded):
    for path in (user.store / "cache").rglob("*"):
        if path.is_file():
            path.write_bytes(b"x" * 9000)
    assert is_denied(user)


@pytest.mark.parametrize("slip", [{"confidence": "high"}, {"guard": {"mode": "denny", "command": "deploy"}}])
def test_a_damaged_rule_holds_and_the_user_is_told_once(user, guarded, slip):
    edit_json(user.rules_file, lambda document: document["rules"][0].update(slip))
    first, second = user.bash("deploy"), user.bash("deploy")
    assert first["permissionDecision"] == second["permissionDecision"] == "deny"
    assert "rules.json" in first["systemMessage"]
    assert "systemMessage" not in second


def test_a_damaged_line_holds(user):
    user.add("Ask before deploying", *DENY)
    user.patterns_file.write_text(user.patterns_file.read_text()[:-3] + "\n")
    assert is_denied(user)


def test_a_later_line_with_its_id_lifts_it(user):
    user.seed({"id": user.add("Ask before deploying", *DENY), "pattern": "Deploy freely"})
    assert not is_denied(user)


def test_a_new_rules_file_with_a_trailing_comma_holds(user):
    path = user.repository() / ".claude/memory/rules/rules.json"
    path.parent.mkdir(parents=True)
    rule = {"rule": "Ask first", "guard": {"mode": "deny", "command": "deploy"}}
    path.write_text(f'{{"rules": [{json.dumps(rule)},]}}')
    answer = user.bash("deploy")
    assert answer["permissionDecision"] == "deny"
    assert "rules.json:1" in answer["systemMessage"]


@pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals")
@pytest.mark.parametrize("step", ["journal.committed", "rules.json", "patterns.jsonl"])
def test_it_answers_after_a_promotion_crashed(user, step):
    identifier = user.add("Ask before deploying", *DENY)
    faulty.run(user, ["promote", identifier], "kill", after=step)
    assert (user.store / "journal.committed").exists()
    assert is_denied(user)


def test_a_capture_that_met_the_lock_is_caught_up_by_the_next_session(user):
    user.repository()
    user.run("init")
    session = user.session("From now on, always use pnpm instead of npm.")
    with filelock.FileLock(user.store / "lock"):
        assert session.hook() == session.hook("SessionEnd") == {}
    user.brief()
    assert "always use pnpm instead of npm" in session.entry()
    assert "ended" in session.entry()
