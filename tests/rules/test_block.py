"""CLAUDE.md is the user's."""

import re

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from support import BEGIN, END, block_of, snapshot

from claude_memory.core.errors import Unusable
from claude_memory.rules import block, render
from claude_memory.text import plain

QUOTED = f"# Mine\n\nWe use `{BEGIN}` and {END}.\n\n```\n{BEGIN}\n- quoted\n{END}\n```\n\n    {BEGIN}\n".encode()


@pytest.mark.parametrize(
    "text", [QUOTED, b"\xef\xbb\xbf" + QUOTED.replace(b"\n", b"\r\n"), b"latin \xe9 and no newline"]
)
def test_every_byte_outside_survives(user, text):
    real = user.home / "AGENTS.md"
    real.write_bytes(text)
    real.chmod(0o640)
    user.config.mkdir()
    user.claude_md.symlink_to(real)
    user.rule("Sign tags")
    real.write_bytes(real.read_bytes() + b"after")
    user.rule("Pin versions")
    data = real.read_bytes()
    assert data.startswith(text)
    assert data.endswith(b"after")
    assert data.count(b"- Sign tags") == data.count(b"- Pin versions") == 1
    assert user.claude_md.is_symlink()
    assert real.stat().st_mode & 0o777 == 0o640
    assert b"\r\n" not in text or data.count(b"\n") == data.count(b"\r\n")


@pytest.mark.parametrize(
    "text, line",
    [
        (f"x\n{BEGIN}\nmine\n", 2),
        (f"{END}\n{BEGIN}\n", 1),
        (f"{BEGIN}\n{END}\n{BEGIN}\n{END}\n", 3),
        ("a\n\n```\nopen", 3),
    ],
)
def test_broken_markers_are_refused_by_line(user, text, line):
    user.run("init")
    user.seed("Sign tags")
    user.claude_md.write_text(text)
    before = snapshot(user.store)
    assert f"CLAUDE.md:{line}:" in user.run("sync-rules", code=3).stderr
    user.run("uninstall")
    assert user.claude_md.read_text() == text
    assert snapshot(user.store) == before


def test_a_line_typed_into_the_block_becomes_the_users_rule(user):
    user.rule("Sign tags")
    user.claude_md.write_text(user.claude_md.read_text().replace(END, f"* Mind the gap\n{END}"))
    user.run("sync-rules")
    assert sorted(block_of(user.claude_md)) == ["Mind the gap", "Sign tags"]


PIECES = st.sampled_from(
    [
        BEGIN,
        END,
        "\n",
        "\n",
        "\r\n",
        "\r",
        "```",
        "~~~",
        "    ",
        "- ",
        "> ",
        "<!--",
        "-->",
        "@.env",
        "`",
        "\\",
        "<b>",
        "# ",
        "*",
        "_",
        "+",
        "\ufeff",
        "x",
        " ",
    ]
)
TEXT = st.lists(PIECES | st.text(max_size=3), max_size=14).map("".join)


@example("\ufeff```", "x")
@given(TEXT, TEXT.filter(plain.one_line))
def test_writing_keeps_the_outside_and_is_stable(document, text):
    data, body = document.encode(), render.format_block_body([{"rule": text}])
    try:
        parts, written = block.split_at_block(data, "f"), block.set_block_body(data, body, "f")
    except Unusable as error:
        assert re.match(r"f:\d+: |f is UTF-16", str(error))
        return
    if parts:
        assert block.remove_block(written, "f") == block.remove_block(data, "f")
    else:
        assert written.startswith(data)
    assert block.set_block_body(written, body, "f") == written


@given(TEXT.filter(plain.one_line))
def test_rule_text_stays_text(text):
    line = render.format_rule_line({"rule": text})
    tokens = MarkdownIt().parse(line + "\n- next")
    assert [token.type for token in tokens].count("inline") == 2
    assert not any(child.type in ("html_inline", "image") for token in tokens for child in token.children or ())
    assert "<!--" not in line
    assert not re.search(r"[\s\\]@\S", line)


@pytest.mark.parametrize("text", ["Never print @.env in logs", "Skip (@.env)", 'Skip "@.env"', r"Skip \@.env"])
def test_no_client_imports_a_file_that_a_rule_names(text):
    assert "@" not in render.format_rule_line({"rule": text})


@pytest.mark.parametrize("text", ["Mail ops@example.invalid", "Pin `@types/node`"])
def test_a_harmless_at_sign_is_left_alone(text):
    assert plain.escape_markdown(text) == text


@pytest.mark.parametrize("written", [r"Never print \@.env", "Never print &#64;.env"])
def test_either_escape_is_read(written):
    assert plain.unescape_markdown(written) == "Never print @.env"


def test_a_block_with_the_older_escape_is_rewritten(user):
    user.rule("Never print @.env in logs")
    user.claude_md.write_text(user.claude_md.read_text().replace("&#64;", "\\@"))
    result = user.json("curate")
    assert result["rescued"] == result["entered"] == []
    assert block_of(user.claude_md) == ["Never print &#64;.env in logs"]


def test_the_brief_does_not_repeat_an_escaped_rule(user):
    user.rule("Never print @.env in logs")
    assert "Never print" not in user.brief()


def test_a_repository_leads_no_write_outside_itself(user):
    shop = user.repository(opt_in=True)
    outside = user.home / ".profile"
    outside.write_text("mine")
    (shop / "CLAUDE.md").symlink_to(outside)
    assert "outside" in user.run("promote", user.add("Sign tags"), code=3).stderr
    assert outside.read_text() == "mine"


def test_agents_md_is_never_hidden(user):
    shop = user.repository()
    (shop / "AGENTS.md").write_text("Agents' text\n")
    user.run("init", "--project")
    assert not (shop / "CLAUDE.md").exists()
    user.rule("Sign tags")
    assert (shop / "CLAUDE.md").read_text().startswith("@AGENTS.md\n")
    user.run("check")
