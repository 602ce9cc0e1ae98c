"""Rules with exceptions, successors and reviews, and checks of what is in force."""

import random

import pytest
from support import edit_json

USE_PNPM, USE_NPM = "Use pnpm, not npm", "Use npm, not pnpm"
BANS_NPM = ("--guard-command", "npm", "--guard-mode", "pause")
RULES = ".claude/memory/rules/rules.json"
DENIES_NPM = ("--guard-command", "npm", "--guard-mode", "deny")
PAUSE_COMMAND = ("--guard-mode", "pause", "--guard-command")
DENY_COMMAND = ("--guard-mode", "deny", "--guard-command")


def old_rule(user, kind):
    if kind == "shared":
        return user.rule(USE_PNPM)
    return user.add(
        USE_PNPM, *{"note": ["--project"], "global": ["--global"], "firm": ["--project", *DENIES_NPM]}[kind]
    )


def said(user, text, *options):
    """The user says it in a new session, and Claude saves it. Returns the answer that Claude gets."""
    return user.session(text).save(text, text, *options)


def runs(user, command, folder=""):
    return user.bash(command, cwd=str(user.cwd / folder), session=user.session().id) == {}


def shared_with_an_exception(user):
    (user.repository(opt_in=True) / "legacy").mkdir()
    wide = user.add(USE_PNPM, *DENIES_NPM)
    exception = user.add(USE_NPM, "--supersedes", wide, "--path", "legacy/")
    user.run("promote", wide, exception)
    return wide, exception


@pytest.fixture
def shared(user):
    user.repository(opt_in=True)
    identifier = user.rule(USE_PNPM, "--guard-command", "npm", "--guard-mode", "pause", "--tag", "temporary")
    user.commit()
    return identifier


def review(user, change):
    edit_json(user.cwd / RULES, lambda document: change(document["rules"]))
    user.commit("review")


def is_answered(user, command):
    return user.bash(command, session=user.session().id) != {}


def notice_at_start(user):
    return user.hook("SessionStart", source="startup", session=user.session().id).get("systemMessage", "")


def is_stopped_in_new_session(user, command, folder=""):
    """Each in a session of its own, so that none overrides a pause."""
    answer = user.bash(command, cwd=str(user.cwd / folder), session=str(random.random()))
    assert not user.faults()
    return answer.get("permissionDecision") in ("deny", "ask")


def listed_rules(user):
    return [one["pattern"] for one in user.json("rules")["rules"]]


@pytest.fixture
def teams_rule(user, shop_with_folders):
    user.run("init", "--project")
    rule = {"id": "team-pnpm", "rule": "Use pnpm", "guard": {"mode": "pause", "command": "npm"}}
    edit_json(shop_with_folders / ".claude/memory/rules/rules.json", lambda file: file["rules"].append(rule))
    user.run("resolve")
    user.commit()
    return "team-pnpm"


def rule_texts(moves):
    return [move["rule"] for move in moves]
