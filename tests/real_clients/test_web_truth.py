"""What the page says that a session gets is what the client sends to the model."""

import html
import re

import pytest
from web_client import fetch, serving

pytest.importorskip("flask")


def shown_lines(page, attribute):
    parts = re.findall(rf"(?s)<(\w+)[^>]*{attribute}[^>]*>(.*?)</\1>", page)
    text = "\n".join(html.unescape(re.sub(r"<[^>]+>", "", inside)) for _, inside in parts)
    return [line.strip() for line in text.splitlines() if line.strip().startswith("- ")]


@pytest.mark.parametrize("has_claude_md", [True, False])
def test_the_overview_is_what_the_first_request_holds(user, claude, has_claude_md):
    user.rule("Sign release tags")
    user.rule("Keep the ledger balanced", "--project")
    user.add("Prefer small commits")
    if not has_claude_md:
        (user.home / ".claude/CLAUDE.md").unlink()
    with serving(user) as url:
        page = fetch(url, "/")
    block, brief = shown_lines(page, 'class="block"'), shown_lines(page, 'id="brief"')
    assert ("- Sign release tags" in block) == has_claude_md != ("- Sign release tags" in brief)
    assert {"- Keep the ledger balanced", "- Prefer small commits"} <= set(brief)
    first = claude("hello")[0]
    assert [line for line in block + brief if line not in first] == []


def test_a_past_session_shows_what_was_sent_then(user, claude):
    user.rule("Never touch the ledger", "--guard-mode", "pause", "--guard-path", "ledger/")
    reworded = user.add("Prefer small commits")
    first = claude("tidy the readme up a little")[0]
    user.run("edit", reworded, "--text", "Prefer tiny commits")
    with serving(user) as url:
        given = shown_lines(fetch(url, f"/sessions/{claude.result['session_id']}"), 'class="given"')
    assert sorted(given) == ["- Never touch the ledger", "- Prefer small commits"]
    assert all(line in first for line in given)
