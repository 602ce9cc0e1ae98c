"""Instruction files come in as whole rules, and hookify's rule files as guards."""

import re

import pytest

from claude_memory.rules.block import BEGIN, END
from claude_memory.sharing.exchange import hookify, markdown_notes
from claude_memory.text import instruction_file

LONG_EXAMPLE = "```python\n" + "x = 1\n" * 9 + "```\n"
WHOLE_RULES = {
    "prose": ("Never edit generated\nfiles. They are rebuilt.\n", ["Never edit generated files. They are rebuilt."]),
    "a rule to a line": ("Use tabs here\nKeep commits small\n", ["Use tabs here", "Keep commits small"]),
    "a sentence and its command": (
        "Before a commit, run:\n```\nmake lint\n```\n",
        ["Before a commit, run: `make lint`"],
    ),
    "commented commands": (
        "## Commands\n```bash\n# Unit tests\nmake test\nmake it\n\nmake fmt  # Formatting\n```\n",
        ["Commands: Unit tests: `make test`, `make it`", "Commands: Formatting: `make fmt`"],
    ),
    "a table": ("| Task | Command |\n|--|--|\n| Lint | `make lint` |\n", ["Task: Lint; Command: `make lint`"]),
    "a nested item": ("- Write small components\n  - one per file\n", ["Write small components; one per file"]),
    "a fragment": ("## Components\n- one per file\n", ["Components: one per file"]),
    "a negating lead-in": ("Never do these:\n- Push to main\n", ["Never do these: Push to main"]),
    "a list that ends a sentence": (
        "Each change must come with:\n- tests\n- docs\n",
        ["Each change must come with: tests; docs"],
    ),
    "a heading": ("## Never commit secrets\n", ["Never commit secrets"]),
    "tags": ("<important>\nNever push to main.\n</important>\n", ["Never push to main."]),
}


def rules_of(text):
    return instruction_file.parse_instruction_file(text).rules


@pytest.mark.parametrize("shape", WHOLE_RULES)
def test_a_rule_is_read_whole(shape):
    text, expected = WHOLE_RULES[shape]
    assert [rule.text for rule in rules_of(text)] == expected


@pytest.mark.parametrize(
    ("heading", "paths"),
    [
        ("packages/web only", ["packages/web/**"]),
        ("In `src/api/`", ["src/api/**"]),
        ("Frontend (`web/`)", ["web/**"]),
        ("For `*.py`", ["*.py"]),
        ("CI/CD", []),
        ("Outside `src/api/`", []),
    ],
)
def test_a_headings_scope_becomes_paths(heading, paths):
    assert rules_of(f"## {heading}\n### Style\n- Use named exports\n")[0].paths == paths


def test_a_scope_ends_with_its_section():
    assert rules_of("## In `api/`\n- Use named exports\n## Git\n- Keep commits small\n")[1].paths == []


def test_a_rule_under_two_scopes_holds_in_both():
    found = markdown_notes.parse_markdown(
        "CLAUDE.md", "## In `api/`\n- Use named exports\n## In `web/`\n- Use named exports\n"
    )
    assert [record["paths"] for record in found.records] == [["api/**", "web/**"]]


def test_lines_are_counted_past_the_front_matter_and_the_ignored_block():
    text = f"---\nglobs: *.ts\n---\n{BEGIN}\n- Use our rule\n{END}\n- Keep commits small\n"
    assert rules_of(text) == [("Keep commits small", 7, ["*.ts"])]


def test_lines_are_counted_across_windows():
    assert rules_of(f"- Keep {'it ' * 300}\n" * 200)[-1].line == 200


def test_what_is_no_rule_is_listed():
    reading = instruction_file.parse_instruction_file(f"This is a shop.\n\n- [ ] Paint it\n\n{LONG_EXAMPLE}")
    assert [(skipped.line, skipped.reason) for skipped in reading.skipped] == [
        (1, "prose that gives no instruction"),
        (3, "a label, link or task"),
        (5, "an example or a listing"),
    ]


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


@pytest.fixture
def hookified_shop(user):
    folder = user.repository() / ".claude"
    (folder / "commands").mkdir(parents=True)
    (folder / "commands" / "ship.md").write_text("- Push the tag\n")
    (folder / "hookify.rm.local.md").write_text(rule_file(NO_RM))


@pytest.mark.usefixtures("hookified_shop")
def test_hookify_files_are_listed(user):
    assert [found["format"] for found in user.json("import")["found"]] == ["hookify"]


@pytest.mark.usefixtures("hookified_shop")
@pytest.mark.parametrize("folder", [".claude", "."])
def test_a_folder_gives_its_hookify_guards(user, folder):
    user.run("import", folder)
    assert [pattern["guard"]["mode"] for pattern in user.stored().values()] == ["deny"]
