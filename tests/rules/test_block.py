import re

import pytest
from helpers.markdown import TEXT
from hypothesis import example, given
from support import BEGIN, END, snapshot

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
