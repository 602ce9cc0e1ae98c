import os

import pytest
from helpers.rules import RULES
from support import BEGIN, END, block_of, edit_json, snapshot

from claude_memory.rules import render

AWKWARD = "Keep *all* __names__ like a_b * 2 at https://example.invalid/x, " + "and wrap this long line " * 4 + "too"


def tool(name):
    return os.environ.get(f"TEST_{name}") or pytest.skip(f"TEST_{name} is not set")


@pytest.fixture(params=["CLAUDE.md", "AGENTS.md"])
def furnished(user, team_shop, request):
    (team_shop / request.param).write_text("# Shop\n\n- Be kind\n")
    rules = [
        {"rule": AWKWARD, "confidence": 1.0, "tags": ["a", "b"]},
        {"rule": "Validate input", "paths": ["./src/api/**"]},
        {"rule": "Name things well", "paths": [f"packages/number-{number}/**" for number in range(5)]},
    ]
    edit_json(team_shop / RULES, lambda document: document.update(rules=rules))
    user.run("config", "targets", "GEMINI.md", ".claude/rules/", ".cursor/rules/", "--project")
    return team_shop


def test_prettier_accepts_what_we_write(user, furnished):
    user.shell(tool("PRETTIER"), "--check", ".")


def test_markdownlint_accepts_what_we_write(user, furnished):
    user.shell(tool("MARKDOWNLINT"), "**/*.md", ".claude/**/*.md", ".cursor/**/*.mdc")


def test_we_accept_what_prettier_writes(user, furnished):
    user.run("sync-rules")
    user.shell(tool("PRETTIER"), "--write", "--single-quote", "--prose-wrap=always", "--no-config", ".")
    before = snapshot(furnished)
    for command in ("check", "resolve", "sync-rules"):
        user.run(command)
    assert snapshot(furnished) == before


def test_an_older_block_that_prettier_rewrote_makes_no_pattern(user, team_shop):
    user.rule(AWKWARD)
    (team_shop / "CLAUDE.md").write_text(f"{BEGIN}\n{render.format_block_body([{'rule': AWKWARD}])}{END}\n")
    user.shell(tool("PRETTIER"), "--write", "--prose-wrap=always", "CLAUDE.md")
    user.run("check")
    user.run("resolve")
    assert user.texts() == [AWKWARD]


def test_a_hand_written_sentence_is_not_repeated(user, team_shop):
    (team_shop / "CLAUDE.md").write_text("We ship daily. Sign **all**\ntags. Be kind.\n")
    user.rule("Sign all tags")
    assert "Sign all tags" not in (team_shop / "CLAUDE.md").read_text() + user.brief()


def test_part_of_a_sentence_is_not_the_rule(user, team_shop):
    (team_shop / "CLAUDE.md").write_text("Sign tags\nonly on Fridays.\n")
    user.rule("Sign tags")
    assert block_of(team_shop / "CLAUDE.md") == ["Sign tags"]
