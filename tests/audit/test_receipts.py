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


@pytest.mark.parametrize("command, way_back", [("forget", "--restore"), ("mute", "--off")])
def test_an_agent_is_not_told_how_to_bring_back_a_rule_that_was_turned_off(user, shop, command, way_back):
    user.run(command, user.add(PNPM, "--project"))
    output = user.run("remember", PNPM, env=AGENT).stdout
    assert output.startswith("Not in force (")
    assert way_back not in output
    assert "unless the user asks" in output


def test_a_deliberate_claim_is_not_put_to_the_user(user, shop):
    output = user.run("add-pattern", "Start Redis before the tests", "--claim", env=AGENT).stdout
    assert output.startswith("Not in force (it is saved as unconfirmed):")
    assert "--yes" not in output


def test_a_mute_in_a_folder_says_that_the_rule_is_muted_there(user, shop):
    user.add(PNPM, "--project")
    user.run("mute", "pnpm", "--path", "docs/")
    output = user.run("mute", "pnpm", "--path", "legacy/", "--until", "2999-01-01").stdout
    assert [line.strip() for line in output.splitlines() if "Muted in" in line] == [
        "Muted in docs/.",
        "Muted in legacy/; until 2999-01-01.",
    ]


@pytest.mark.parametrize("command", [("mute", "pnpm", "--off"), ("edit", "pnpm", "--clear", "muted"), ("undo",)])
def test_the_end_of_a_mute_does_not_read_as_sharing(user, team, command):
    user.run("share", user.add(PNPM, "--project"))
    user.run("mute", "pnpm")
    assert "Shared" not in user.run(*command).stdout


def test_undo_says_when_the_change_was_made(user):
    user.run("forget", user.add(PNPM))
    assert re.match(r"Undid `forget` of \d{4}-\d\d-\d\d \d\d:\d\d UTC:", user.run("undo").stdout)


def test_supersede_says_that_a_wider_rule_stays(user, shop):
    wider = user.add(PNPM, "--project")
    narrower = user.add("Install with yarn", "--project", "--path", "legacy/")
    for _ in range(2):
        assert f"{wider[:8]}, which stays" in user.run("supersede", wider, narrower).stdout


def test_a_file_that_git_ignores_is_not_among_the_files_to_commit(user, team):
    (team / ".gitignore").write_text("CLAUDE.md\n")
    output = user.run("share", user.add("Sign tags", "--project")).stdout
    assert output.splitlines()[-1].replace("\\", "/") == "Files to commit: .claude/memory/rules/rules.json"


def test_a_contradiction_gives_both_ways_to_settle_it(user, shop):
    older = user.add("Always use pnpm", "--project")[:8]
    newer = user.add("Never use pnpm", "--project")[:8]
    for command in ("drift", "status"):
        output = user.run(command).stdout
        assert re.search(f"If the second should win: claude-memory supersede ({older} {newer}|{newer} {older})", output)
        assert "If both are right: claude-memory edit" in output


def test_a_guards_condition_alone_is_refused_with_what_to_give(user, shop):
    rule = user.add(PNPM, "--guard-command", "npm")
    assert "Give the whole guard again" in user.run("guard", rule, "--branch", "main", code=2).stderr


def test_a_person_who_saves_a_claim_is_told_how_to_confirm_it(user, shop):
    output = user.run("add-pattern", "Start Redis before the tests", "--claim").stdout
    _, _, arguments = output.partition("To confirm it: claude-memory ")
    user.run(*arguments.splitlines()[0].split())
    assert user.in_force() == ["Start Redis before the tests"]


def test_the_effect_of_ending_a_mute_says_that_the_rule_is_the_teams(user, team):
    user.run("share", user.add(PNPM, "--project"))
    user.run("mute", "pnpm")
    (difference,) = user.json("mute", "pnpm", "--off")["effect"]
    assert "shared with the team" in difference["detail"]
