import pytest

from claude_memory.rules.block import BEGIN, END
from claude_memory.sharing.exchange import markdown_notes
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
