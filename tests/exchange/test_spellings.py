"""Encodings, dates and sizes, as people's files have them."""

import json
import sys

import pytest

from claude_memory.core import clock
from claude_memory.text import markdown


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_a_backup_saved_by_powershell_is_read(user, teammate, encoding):
    user.add("Écris les tests d'abord")
    (teammate.home / "backup.json").write_bytes(("\ufeff" + user.run("export").stdout).encode(encoding))
    teammate.run("import", "backup.json")
    assert teammate.stored() == user.stored()


@pytest.mark.parametrize(
    ("text", "stamp"),
    [
        ("14.12.2026", "2026-12-14T00:00:00Z"),
        ("12/14/2026", "2026-12-14T00:00:00Z"),
        ("14-12-2026 09:30", "2026-12-14T09:30:00Z"),
        ("12/14/2026 3:04:05 PM", "2026-12-14T15:04:05Z"),
        ("1.2.2026", "2026-02-01T00:00:00Z"),
        ("02/02/2026", "2026-02-02T00:00:00Z"),
    ],
)
def test_a_date_with_one_reading_is_read(text, stamp):
    assert clock.iso_timestamp(clock.parse(text)) == stamp


def test_a_date_with_two_readings_is_named(user):
    (user.home / "patterns.jsonl").write_text(json.dumps({"pattern": "Sign tags", "created_at": "01/02/2026"}))
    (reason,) = user.json("import", "patterns.jsonl")["skipped"]
    assert "the day or the month" in reason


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
