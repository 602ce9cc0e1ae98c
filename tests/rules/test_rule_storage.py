import random

import pytest
from helpers.learning import PNPM
from helpers.rules import RULES
from support import AGENT, block_of, edit_json

DENY_NPM = ("--guard-mode", "deny", "--guard-command", "npm")


def holds(user):
    """Whether a session here is told it exactly once, and whether its guard fires."""
    files = [path for path in (user.cwd / "CLAUDE.md", user.claude_md) if path.exists()]
    told = user.brief().count(PNPM) + sum(block_of(path).count(PNPM) for path in files)
    return told == 1, user.bash("npm i").get("permissionDecision") == "deny"


def shared_on_a_branch(user):
    identifier = user.add(PNPM, *DENY_NPM)
    user.git("switch", "-qc", "share")
    user.run("promote", identifier)
    user.commit()
    return identifier


def test_it_holds_on_another_branch_and_in_another_worktree(user, team_shop):
    shared_on_a_branch(user)
    user.git("worktree", "add", "-q", user.home / "second", "main")
    user.cwd = user.home / "second"
    assert holds(user) == (True, True)
    assert user.json("status")["dropped"] == []


@pytest.mark.parametrize("how", ["removed from the file", "never merged"])
def test_it_holds_when_the_team_drops_it_and_status_says_so(user, team_shop, how):
    shared_on_a_branch(user)
    if how == "never merged":
        user.git("switch", "-q", "main")
        user.git("branch", "-qD", "share")
    else:
        edit_json(team_shop / RULES, lambda document: document.update(rules=[]))
        user.run("resolve")
        user.commit()
    assert holds(user) == (True, True)
    assert PNPM in user.run("status").stdout.partition("Dropped by the team")[2]


@pytest.mark.parametrize("guard", [None, {"mode": "remind", "command": "npm"}, {"mode": "deny", "command": "yarn"}])
def test_a_review_that_drops_its_guard_holds_for_its_author_too(user, teammate, team_shop, guard):
    shared_on_a_branch(user)
    edit_json(team_shop / RULES, lambda document: document["rules"][0].update(guard=guard))
    user.session("no, pnpm").save(PNPM, "no, pnpm")
    teammate.cwd = team_shop
    assert holds(user) == (True, False)
    assert holds(teammate) == (True, False)
    user.run("demote", PNPM)
    assert holds(user) == (True, False)


def test_a_teammates_rule_ends_when_the_team_drops_it(user, teammate, team_shop):
    shared_on_a_branch(user)
    teammate.cwd = team_shop
    teammate.run("edit", PNPM, "--cue", "install")
    teammate.git("checkout", "-qf", "main")
    assert holds(teammate) == (False, False)


@pytest.mark.parametrize("scope", ["--global", "--project"])
def test_it_holds_once_demoted_or_restored(user, team_shop, scope):
    identifier = user.rule(PNPM, scope, *DENY_NPM)
    user.run("demote", identifier)
    assert holds(user) == (True, True)
    assert user.json("status")["dropped"] == []
    user.run("promote", identifier)
    user.run("forget", identifier)
    assert holds(user) == (False, False)
    user.run("edit", identifier, "--restore")
    assert holds(user) == (True, True)


def test_an_agent_takes_no_firm_guard_from_the_team(user, team_shop):
    user.run("demote", user.rule(PNPM, *DENY_NPM), env=AGENT, code=2)
    assert block_of(team_shop / "CLAUDE.md") == [PNPM]


@pytest.mark.parametrize("seed", range(4))
def test_no_sequence_of_sharing_takes_it_out_of_force(user, team_shop, seed):
    chance, identifier = random.Random(seed), user.add(PNPM, "--project" if seed else "--global", *DENY_NPM)
    user.git("branch", "other")
    undoable = 0

    def change(*arguments):
        nonlocal undoable
        before = (user.store / "history.jsonl").stat().st_size
        user.run(*arguments, code=None)
        undoable += (user.store / "history.jsonl").stat().st_size > before

    def undo():
        nonlocal undoable
        if undoable:  # To undo the save itself would be to take it back.
            undoable -= not user.run("undo", code=None).returncode

    def forget_and_restore():
        nonlocal undoable
        user.run("forget", identifier)
        user.run("edit", identifier, "--restore")
        undoable = 0

    def switch():
        user.commit()
        user.git("switch", "-q", "other" if "main" in user.git("branch", "--show-current") else "main")

    steps = [lambda: change("promote", identifier), lambda: change("demote", identifier), undo, switch]
    for step in chance.choices([*steps, forget_and_restore], weights=[3, 2, 2, 3, 1], k=12):
        step()
        assert holds(user) == (True, True)
