import random
import re

import pytest
from helpers.markdown import TEXT
from helpers.rules import USE_NPM, USE_PNPM
from hypothesis import given
from markdown_it import MarkdownIt
from support import block_of

from claude_memory.rules import render
from claude_memory.text import plain


def test_the_block_names_the_folder_in_which_a_rule_gives_way(user):
    shop = user.repository(opt_in=True)
    (shop / "web").mkdir()
    old = user.rule(USE_PNPM)
    user.run("promote", user.add(USE_NPM, "--supersedes", old, "--path", "web/"))
    (line,) = [line for line in block_of(shop / "CLAUDE.md") if USE_PNPM in line]
    assert "web/" in line
    user.run("check")


@pytest.mark.parametrize("seed", range(30))
def test_a_blocks_line_gives_its_limits_back(shop_with_folders, seed):
    chance = random.Random(seed)
    paths = chance.sample(["web/", "*.js", "a b/**", "x_y/{a,b}"], chance.randint(0, 3))
    paths += chance.sample(["!old/", "!*.min.js"], chance.randint(0, 2))
    until = chance.choice(["", "2030-03-04"])
    line = render.format_rule_line({"rule": "Mind (this)", "paths": paths, "until": until})
    assert render.parse_rule_text(line) == "Mind (this)"
    assert render.parse_rule_limits(line) == (paths, until)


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
