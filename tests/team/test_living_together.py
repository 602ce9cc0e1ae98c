"""The block among formatters, teammates who type into it, and hand-written instructions."""

import json
import os

import pytest
from support import BEGIN, END, block_of, edit_json, snapshot

from claude_memory.rules import render, target_headers

RULES = ".claude/memory/rules/rules.json"
AWKWARD = "Keep *all* __names__ like a_b * 2 at https://example.invalid/x, " + "and wrap this long line " * 4 + "too"


@pytest.fixture
def shop(user):
    return user.repository(opt_in=True)


def tool(name):
    return os.environ.get(f"TEST_{name}") or pytest.skip(f"TEST_{name} is not set")


def texts(shop):
    return sorted(rule["rule"] for rule in json.loads((shop / RULES).read_text())["rules"])


def type_line(path, line):
    path.write_text(path.read_text().replace(END, f"{line}\n{END}"))


@pytest.fixture(params=["CLAUDE.md", "AGENTS.md"])
def furnished(user, shop, request):
    (shop / request.param).write_text("# Shop\n\n- Be kind\n")
    rules = [
        {"rule": AWKWARD, "confidence": 1.0, "tags": ["a", "b"]},
        {"rule": "Validate input", "paths": ["./src/api/**"]},
        {"rule": "Name things well", "paths": [f"packages/number-{number}/**" for number in range(5)]},
    ]
    edit_json(shop / RULES, lambda document: document.update(rules=rules))
    user.run("config", "targets", "GEMINI.md", ".claude/rules/", ".cursor/rules/", "--project")
    return shop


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


def test_an_older_block_that_prettier_rewrote_makes_no_pattern(user, shop):
    user.rule(AWKWARD)
    (shop / "CLAUDE.md").write_text(f"{BEGIN}\n{render.format_block_body([{'rule': AWKWARD}])}{END}\n")
    user.shell(tool("PRETTIER"), "--write", "--prose-wrap=always", "CLAUDE.md")
    user.run("check")
    user.run("resolve")
    assert user.texts() == [AWKWARD]


@pytest.mark.parametrize("command", ["resolve", "sync-rules"])
def test_a_typed_line_becomes_a_team_rule(user, shop, command):
    user.rule("Sign tags")
    type_line(shop / "CLAUDE.md", "- Mind the\n  gap")
    user.run(command)
    user.run("check")
    assert texts(shop) == ["Mind the gap", "Sign tags"]


def test_check_names_a_typed_line(user, shop):
    user.rule("Sign tags")
    type_line(shop / "CLAUDE.md", "- Mind the gap")
    (finding,) = user.json("check", code=1)["findings"]
    assert "becomes a team rule" in finding["message"]


def test_a_rule_deleted_in_review_is_not_taken_for_typed(user, teammate, shop):
    user.rule("Sign tags")
    user.commit()
    edit_json(shop / RULES, lambda document: document.update(rules=[]))
    teammate.run("resolve", cwd=shop)
    assert texts(shop) == []


def test_a_rule_reworded_before_any_commit_is_not_taken_for_typed(user, shop):
    for text in ("Sign tgas", "Sign tags"):
        (shop / RULES).write_text(json.dumps({"rules": [{"rule": text}]}))
        user.run("resolve")
    assert texts(shop) == ["Sign tags"]


def test_a_hand_written_sentence_is_not_repeated(user, shop):
    (shop / "CLAUDE.md").write_text("We ship daily. Sign **all**\ntags. Be kind.\n")
    user.rule("Sign all tags")
    assert "Sign all tags" not in (shop / "CLAUDE.md").read_text() + user.brief()


def test_part_of_a_sentence_is_not_the_rule(user, shop):
    (shop / "CLAUDE.md").write_text("Sign tags\nonly on Fridays.\n")
    user.rule("Sign tags")
    assert block_of(shop / "CLAUDE.md") == ["Sign tags"]


def test_an_imported_target_alone_holds_the_block(user, shop):
    user.run("config", "targets", "AGENTS.md", "--project")
    user.rule("Sign tags")
    user.run("check")
    assert block_of(shop / "CLAUDE.md") == []
    assert block_of(shop / "AGENTS.md") == ["Sign tags"]


@pytest.mark.parametrize(
    "name, header, is_briefed",
    [("notes.md", "", False), (".claude/rules/a.md", "", False), (".claude/rules/a.md", "---\npaths: a\n---\n", True)],
)
def test_the_brief_leaves_out_what_the_client_loads(user, shop, name, header, is_briefed):
    (shop / ".claude/rules").mkdir()
    (shop / "CLAUDE.md").write_text("See @notes.md\n")
    (shop / name).write_text(f"{header}- Sign tags\n")
    user.add("Sign tags")
    assert ("Sign tags" in user.brief()) == is_briefed


@pytest.mark.parametrize(
    "path, globs",
    [
        ("./src/api/**", ["src/api/**"]),
        ("src\\api\\**", ["src/api/**"]),
        ("src/api/", ["src/api/**"]),
        ("src/api", ["src/api", "src/api/**"]),
        ("*.ts", ["**/*.ts"]),
    ],
)
def test_globs_are_spelt_out(path, globs):
    assert f"paths: {json.dumps(globs)}\n" in target_headers.claude_header([path])


def test_cursor_gets_no_braces():
    assert "globs: **/*.ts,**/*.tsx\n" in target_headers.cursor_header(["*.{ts,tsx}"])
