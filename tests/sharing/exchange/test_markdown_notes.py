import sys

import pytest

from claude_memory.text import markdown


@pytest.mark.parametrize("size", [1, 20, 70])
def test_markdown_reads_the_same_in_any_window(monkeypatch, size):
    text = (
        "Title\n===\n\nNever:\n\n- push\n- force\n  - it\n\n```\n- code\n\n# x\n```\n## For tests\n1. a\nlazy\n2. b\n"
        * 3
    )
    whole = list(markdown.extract_bullets(text)), markdown.code_block_line_ranges(text)
    monkeypatch.setattr(markdown, "_WINDOW_CHARACTERS", size)
    assert (list(markdown.extract_bullets(text)), markdown.code_block_line_ranges(text)) == whole


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_nine_megabytes_of_markdown_fit_in_400(user):
    import resource

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (400 << 20, 400 << 20))

    section = "## Part\n\n" + "A short paragraph that is about the design.\n\n" * 20 + "- Sign tags\n\n"
    (user.home / "big.md").write_text(section * (9_000_000 // len(section)))
    assert user.json("import", "big.md", preexec_fn=cap)["added"] == 1
