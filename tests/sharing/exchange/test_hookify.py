import re

import pytest
from helpers.guards import call_tool

from claude_memory.sharing.exchange import hookify

NO_RM = "event: bash\npattern: rm\\s+-rf\naction: block"


def rule_file(header):
    return f"---\nname: a-rule\n{header}\n---\n\n**Take care!**\n\n- Check the path\n- Keep a backup\n"


def conditions(event, *rows):
    listed = [f"  - field: {field}\n    operator: {operator}\n    pattern: {text}" for field, operator, text in rows]
    return "\n".join([f"event: {event}", "conditions:", *listed])


def hookified(header):
    return hookify.parse_rule_file("hookify.a.local.md", rule_file(header))


def guard_of(header):
    (record,) = hookified(header).records
    return record["guard"]


@pytest.fixture
def hookified_shop(user):
    folder = user.repository() / ".claude"
    (folder / "commands").mkdir(parents=True)
    (folder / "commands" / "ship.md").write_text("- Push the tag\n")
    (folder / "hookify.rm.local.md").write_text(rule_file(NO_RM))


def test_a_hookify_message_is_one_pattern():
    assert [record["pattern"] for record in hookified(NO_RM).records] == ["Take care! Check the path; Keep a backup"]


@pytest.mark.parametrize(("action", "mode"), [("block", "deny"), ("warn", "remind")])
def test_the_action_becomes_the_mode(action, mode):
    assert guard_of(f"event: bash\npattern: sudo\naction: {action}")["mode"] == mode


@pytest.mark.parametrize(("command", "fires"), [("GIT push", True), ("git push -n", False), ("ls\ngit push", False)])
def test_conditions_hold_together_as_in_hookify(command, fires):
    guard = guard_of(conditions("bash", ("command", "regex_match", "^git"), ("command", "not_contains", "-n")))
    assert bool(re.search(guard["content"], command, re.MULTILINE)) == fires


def test_a_paths_expression_becomes_globs():
    guard = guard_of(conditions("file", ("file_path", "regex_match", r"\.tsx?$"), ("new_text", "contains", "eval")))
    assert guard == {"mode": "remind", "paths": ["**/*.tsx", "**/*.ts"], "content": "eval"}


def test_a_backslash_in_double_quotes_is_read():
    assert guard_of('event: bash\npattern: "rm\\s+-rf"')["content"] == r"(?i:rm\s+-rf)"


@pytest.mark.parametrize(
    "header",
    [
        f"{NO_RM}\nenabled: false",
        "event: bash\npattern: (",
        conditions("stop", ("transcript", "not_contains", "pytest")),
        conditions("file", ("old_text", "contains", "TODO"), ("new_text", "contains", "x")),
        conditions("file", ("file_path", "regex_match", r"v\d+\.sql$")),
    ],
)
def test_a_rule_that_no_guard_expresses_is_skipped(header):
    found = hookified(header)
    assert found.records == []
    assert len(found.skipped) == 1


@pytest.mark.usefixtures("hookified_shop")
def test_hookify_files_are_listed(user):
    assert [found["format"] for found in user.json("import")["found"]] == ["hookify"]


@pytest.mark.usefixtures("hookified_shop")
@pytest.mark.parametrize("folder", [".claude", "."])
def test_a_folder_gives_its_hookify_guards(user, folder):
    user.run("import", folder)
    assert [pattern["guard"]["mode"] for pattern in user.stored().values()] == ["deny"]


def test_an_imported_hookify_rule_fires(user, faultless_team_shop):
    path = faultless_team_shop / ".claude/hookify.rm.local.md"
    path.write_text("---\nname: rm\nenabled: true\nevent: bash\npattern: rm\\s+-rf\naction: block\n---\nUse trash.\n")
    user.run("import", path, "--yes")
    assert "Use trash" in user.bash("rm -rf a")["permissionDecisionReason"]
    assert call_tool(user, "Bash", command="trash a", description="Safer than rm -rf") == {}
