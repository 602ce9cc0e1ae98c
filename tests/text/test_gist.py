from claude_memory.text.gist import shorten_prompt


def test_a_gist_skips_what_was_pasted():
    assert shorten_prompt("Fix this. ↵ " + "at f (a.js:1) ↵ " * 30 + "Why now?", 160) == "Fix this. […] Why now?"


def test_a_paste_has_no_gist():
    assert shorten_prompt("at f (a.js:1) ↵ " * 30, 160) == ""
