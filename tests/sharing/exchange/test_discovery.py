import json

import pytest
from helpers.exchange import SOURCES


def test_auto_memory_is_listed_and_stays_with_its_project(user):
    shop = user.repository()
    folder = user.session("Hello").path.with_name("memory")
    folder.mkdir()
    (folder / "warm.md").write_text(SOURCES["memory/warm.md"][0])
    user.cwd = user.home
    (found,) = user.json("import")["found"]
    user.run("import", found["path"])
    assert [one["project"] for one in user.stored().values()] == [str(shop)]


@pytest.mark.parametrize(
    "data",
    [b"\x00\x01", b'{"a": 1}', b"{broken", b"SQLite format 3\0junk", b'{"lessons": [3]}', "- x".encode("utf-16")],
)
def test_what_is_not_recognised_is_refused(user, data):
    (user.home / "thing").write_bytes(data)
    assert "thing" in user.run("import", "thing", code=2).stderr
    assert not user.stored()


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_a_backup_saved_by_powershell_is_read(user, teammate, encoding):
    user.add("Écris les tests d'abord")
    (teammate.home / "backup.json").write_bytes(("\ufeff" + user.run("export").stdout).encode(encoding))
    teammate.run("import", "backup.json")
    assert teammate.stored() == user.stored()


def test_a_date_with_two_readings_is_named(user):
    (user.home / "patterns.jsonl").write_text(json.dumps({"pattern": "Sign tags", "created_at": "01/02/2026"}))
    (reason,) = user.json("import", "patterns.jsonl")["skipped"]
    assert "the day or the month" in reason
