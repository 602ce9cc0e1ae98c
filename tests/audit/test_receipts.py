"""What everyday commands print about a change."""

import re

import pytest
from support import AGENT

PNPM = "Use pnpm, not npm"
WORDS_OF_THE_STORE = r"(?i)\b(hot|warm|cold|tier|confidence|preferences|patterns?|claims?|promoted?|retired|block)\b"
EVERYDAY_COMMANDS = [
    ("remember", PNPM, "--project"),
    ("remember", PNPM, "--project"),
    ("guard", "pnpm", "--command", "npm", "--mode", "pause"),
    ("share", "pnpm"),
    ("edit", "pnpm", "--why", "The lock file is its own"),
    ("edit", "pnpm", "--until", "+2w"),
    ("mute", "pnpm"),
    ("mute", "pnpm", "--off"),
    ("rules",),
    ("status",),
    ("demote", "pnpm"),
    ("forget", "pnpm"),
    ("undo",),
]


@pytest.fixture
def team(user):
    return user.repository("shop", opt_in=True)


def test_everyday_commands_name_the_rule_once_in_a_users_words(user, team):
    for arguments in EVERYDAY_COMMANDS:
        output = user.run(*arguments).stdout
        assert output.count(PNPM) == 1, output
        assert not re.search(WORDS_OF_THE_STORE, output), output


def test_show_and_list_still_give_the_tier_and_the_category(user):
    user.add(PNPM)
    for arguments in (("show", "pnpm"), ("list",)):
        output = user.run(*arguments).stdout
        assert "Hot" in output
        assert "preferences" in output


@pytest.mark.parametrize(
    "option, heading", [("--project", "Saved for this project:"), ("--global", "Saved for every project:")]
)
def test_a_save_says_where_the_rule_holds(user, shop, option, heading):
    lines = user.run("remember", "Sign tags", option).stdout.splitlines()
    assert lines == [heading, f"{next(iter(user.stored()))[:8]}  Sign tags"]


def test_a_repeat_is_not_given_the_same_advice_again(user):
    assert "To stop it" in user.run("remember", PNPM).stdout
    repeated = user.run("remember", PNPM).stdout
    assert repeated.startswith("Already saved for every project:")
    assert "To stop it" not in repeated


def test_a_save_that_is_not_in_force_does_not_say_saved(user, shop):
    env = AGENT | {"CLAUDE_CODE_SESSION_ID": user.session("add lodash").id}
    output = user.run("remember", PNPM, "--quote", "never npm", env=env).stdout
    assert output.startswith("Not in force (")
    assert "Saved" not in output


def test_sharing_names_the_files_to_commit(user, team):
    user.add("Sign tags", "--project")
    output = user.run("share", "tags").stdout
    assert output.startswith("Shared with the team:")
    assert "Added to CLAUDE.md." in output
    names = output.partition("Files to commit: ")[2].strip().split(", ")
    assert sorted((team / name).resolve() for name in names) == sorted(
        [(team / "CLAUDE.md").resolve(), (team / ".claude/memory/rules/rules.json").resolve()]
    )


def test_a_save_names_the_other_rule_that_it_changes(user, shop):
    (shop / "legacy").mkdir()
    user.add(PNPM, "--global")
    output = user.run("remember", "Use yarn", "--path", "legacy/", "--supersedes", "pnpm").stdout
    effect = output.partition("Has a new exception in this project:")[2]
    assert PNPM in effect
    assert "except in legacy/" in effect


def test_an_undone_rewording_shows_the_wording_that_holds_again(user):
    identifier = user.add("Sign tags")
    user.run("edit", identifier, "--text", "Sign release tags")
    lines = user.run("undo").stdout.splitlines()
    assert lines[1] == f"{identifier[:8]}  Sign tags"
    assert lines[2].strip() == 'Was "Sign release tags".'
