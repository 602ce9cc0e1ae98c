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
