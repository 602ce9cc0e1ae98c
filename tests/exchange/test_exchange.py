"""The other tools' stores are rebuilt here in their shapes, with invented content."""

import csv
import io
import json
import sqlite3
from contextlib import closing

import pytest
from support import IS_WINDOWS, TOKEN, block_of, snapshot

WHEN = "2029-05-06 07:08:09"
AMPLIFIER = {
    "lessons": [
        {
            "id": 1,
            "project": "shop",
            "title": "Warm the cache",
            "description": "Cold starts time out",
            "severity": "high",
            "tags": '["ops"]',
            "created_at": WHEN,
            "frequency": 4,
            "verification_status": "evidence",
            "evidence_links": '[{"evidence_type": "test_run", "evidence_link": "ci/7"}]',
        }
    ],
    "decisions": [
        {
            "id": 1,
            "project": "shop",
            "title": "Host on Heroku",
            "status": "superseded",
            "supersedes_id": None,
            "verification_status": "confirmed",
            "created_at": WHEN,
            "outcome_check_in": None,
        },
        {
            "id": 2,
            "project": "shop",
            "title": "Host on Fly",
            "status": "active",
            "supersedes_id": 1,
            "verification_status": "confirmed",
            "created_at": WHEN,
            "outcome_check_in": "+30d",
        },
    ],
}
SESSION_MEMORY = {
    "decisions": [
        {
            "id": 1,
            "title": "Warm the cache",
            "decision": "Warm the cache.",
            "rationale": "speed",
            "alternatives": '["wait"]',
            "files": "a.ts;b.ts",
            "status": "active",
            "created_at": WHEN,
        }
    ]
}
AMP = {
    "observations": [
        {"topic": "Warm the cache", "summary": "Slow", "type": "workflow", "tags": "a,b", "private": 0, "ts": WHEN},
        {"topic": "Salary host", "summary": TOKEN, "type": "observation", "tags": None, "private": 1, "ts": WHEN},
    ]
}


def database(path, tables):
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("PRAGMA journal_mode = WAL")
        for name, rows in tables.items():
            db.execute(f"CREATE TABLE {name}({', '.join(rows[0])})")
            db.executemany(f"INSERT INTO {name} VALUES ({', '.join(':' + key for key in rows[0])})", rows)


DECISION = {
    "kind": "decision",
    "why": "speed",
    "alternatives": ["wait"],
    "paths": ["a.ts", "b.ts"],
    "created_at": "2029-05-06T07:08:09Z",
}
SOURCES = {
    "amplifier.db": (
        AMPLIFIER,
        {
            "kind": "lesson",
            "occurrences": 4,
            "severity": "high",
            "status": "evidence",
            "evidence": [{"kind": "test_run", "link": "ci/7"}],
        },
    ),
    "amplifier.json": (
        json.dumps({"format": "claude-amplifier-export-v1", **AMPLIFIER}),
        {"why": "Cold starts time out"},
    ),
    "project-memory.db": (SESSION_MEMORY, DECISION),
    "session.json": (json.dumps(SESSION_MEMORY), DECISION),
    "session.csv": (
        'id,title,decision,rationale,alternatives,files,created_at\n"1","Warm '
        f'the cache","","speed","[""""wait""""]","a.ts;b.ts","{WHEN}"\n',
        DECISION,
    ),
    "session.md": (
        "# Project Memory Export\n\n## Active Decisions\n\n### Warm the cache\n**Rationale**: "
        f'speed\n**Alternatives**: ["wait"]\n**Files**: a.ts;b.ts\n**Date**: {WHEN}\n',
        DECISION,
    ),
    "amp-mem.db": (AMP, {"kind": "workflow", "tags": ["a", "b"]}),
    "amp.json": (json.dumps(AMP["observations"]), {"why": "Slow"}),
    "amp.md": (
        "# Amp Memory Export\n\n## [2029-05-06] Warm the cache\n\n**Type:** decision | **Tags:** a\n\nSlow\n\n---\n",
        {"kind": "decision", "why": "Slow", "private": True},
    ),
    "memory.jsonl": (
        '{"type":"entity","name":"shop","entityType":"project","observations":["Warm '
        'the cache"]}\n{"type":"relation","from":"ops","to":"shop","relationType":"runs"}',
        {"tags": ["project:shop"]},
    ),
    "wiki/decisions/warm.md": (
        "---\ntitle: Warm the cache\nstatus: active\nreview_by: 2031-01-01\n---\n# Warm the cache\n\nSlow\n",
        {"kind": "decision", "review_by": "2031-01-01", "why": "Slow"},
    ),
    "notes/warm.md": (
        "---\ntitle: Cache\npermalink: x\n---\n- [lesson] Warm the cache #ops\n",
        {"kind": "lesson", "tags": ["ops", "lesson"]},
    ),
    "memory/warm.md": (
        "---\nname: warm\ndescription: cache: warming\nmetadata:\n  type: "
        "feedback\n---\nWarm the cache\n\n**Why:** Slow\n",
        {"status": "claim", "why": "Slow"},
    ),
    "CLAUDE.md": ("# Rules\n\n- Style:\n  * Warm the\n    cache\n\n```\n- code\n```\n", {"occurrences": 1}),
    "cache.mdc": (
        "---\nglobs: *.ts,src/**/*.{js,jsx}\n---\n1. Warm the cache\n",
        {"paths": ["*.ts", "src/**/*.{js,jsx}"]},
    ),
    "patterns.jsonl": (
        '{"id": "k", "pattern": "Old"}\n{"id": "k", "pattern": "Warm the cache", "x": 1}\n{broken\n',
        {"id": "k", "x": 1},
    ),
}


@pytest.mark.parametrize("name", SOURCES)
def test_each_source_imports_once_and_is_left_alone(user, name):
    content, expected = SOURCES[name]
    folder = user.home / "source"
    path = folder / name
    path.parent.mkdir(parents=True)
    if isinstance(content, dict):
        database(path, content)
    else:
        path.write_bytes(b"\xef\xbb\xbf" + content.replace("\n", "\r\n").encode())
    given, before = folder if "/" in name else path, snapshot(folder)
    assert user.json("import", given, "--dry-run")["added"]
    assert not user.stored()
    user.run("import", given)
    (record,) = [one for one in user.stored().values() if one["pattern"] == "Warm the cache"]
    assert record.items() >= expected.items()
    assert snapshot(folder) == before
    assert TOKEN not in user.patterns_file.read_text()
    assert user.json("import", given)["files"] == []


def import_database(user, tables):
    database(user.home / "tool.db", tables)
    user.run("import", "tool.db")
    return {one["pattern"]: one for one in user.stored().values()}


def test_undo_takes_an_import_back(user):
    import_database(user, AMPLIFIER)
    user.run("undo")
    assert not user.stored()


def test_a_decision_keeps_its_successor_and_review_date(user):
    stored = import_database(user, AMPLIFIER)
    assert stored["Host on Heroku"]["superseded_by"] == stored["Host on Fly"]["id"]
    assert stored["Host on Fly"]["review_by"] == "2029-06-05"


def test_confirmed_without_evidence_is_dropped(user):
    assert "status" not in import_database(user, AMPLIFIER)["Host on Fly"]


def test_a_private_record_stays_private(user):
    assert import_database(user, AMP)["Salary host"]["private"]
    assert "Salary" not in user.run("export", "--format", "csv").stdout


def test_a_named_project_is_served_only_in_a_repository_of_that_name(user):
    import_database(user, AMPLIFIER)
    user.repository("blog")
    assert not user.context("UserPromptSubmit", prompt="is the host Fly down?")
    user.repository("shop")
    assert user.context("UserPromptSubmit", prompt="is the host Fly down?")


def test_dated_notes_become_entries(user):
    (user.home / "notes").mkdir()
    (user.home / "notes/2029-05-06.md").write_text("## Decisions\n- Host on Fly\n")
    (user.home / "notes/log.md").write_text("## [2029-05-07] Moved\n- done\n\n## [2029-05-08] Again\n- done\n")
    assert [user.json("import", "notes")["entries"] for _ in range(2)] == [3, 0]
    user.run("reflect")
    assert [(one["pattern"], one["last_seen"][:10]) for one in user.stored().values()] == [
        ("Host on Fly", "2029-05-06")
    ]


def test_a_note_that_grows_is_one_source(user):
    for extra in ("", "- Sign tags\n", "- Sign tags\n- Pin versions\n"):
        (user.home / "2029-05-06.md").write_text("## Preferences\n- Use bun\n" + extra)
        user.run("import", "2029-05-06.md")
        user.run("reflect")
    assert [one["occurrences"] for one in user.stored().values()] == [1, 1, 1]


def test_a_repository_gives_its_instructions_with_their_sense(user):
    shop = user.repository()
    (shop / "CLAUDE.md").write_text(
        "# Rules\n- Use tabs\n## Never do these\n- Push to main\n## 2029-05-06 incident\n- Back up first\n"
    )
    (shop / "features.md").write_text("- Fast and light\n")
    user.run("import", ".")
    assert user.texts() == ["Use tabs", "Never do these: Push to main", "Back up first"]


def test_records_with_one_title_stay_apart_and_a_known_one_gains_privacy(user):
    known = user.add("Salary host")
    rows = [{"topic": "auth notes", "summary": summary} for summary in ("Tokens expire", "Send the CSRF header")]
    (user.home / "amp.json").write_text(json.dumps(rows + AMP["observations"][1:]))
    assert user.json("import", "amp.json")["added"] == 2
    assert user.stored()[known]["private"]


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


def test_a_backup_restores_whole(user, teammate):
    user.seed(
        {"pattern": "Sign tags", "mine": [1]},
        {"pattern": "Hidden", "private": True},
        {"pattern": "Gone", "active": False},
    )
    user.session("Always use uv.")
    user.learn()
    user.run("config", "max_rules_in_claude_md", "5")
    user.run("config", "hooks_off", "recall")
    user.run("sync-rules")
    backup = user.home / "backup.json"
    for _ in range(2):
        user.run("export", "--output", backup)
    assert IS_WINDOWS or backup.stat().st_mode & 0o077 == 0
    teammate.run("import", backup)
    ours, theirs = snapshot(user.config / "memory"), snapshot(teammate.config / "memory")
    assert theirs.pop("history.jsonl").count(b"\n") == ours.pop("history.jsonl").count(b"\n") + 1
    # Only the first store was upgraded from an earlier release's.
    totals = [json.loads(side.pop("patterns/index.json")) | {"links": {}} for side in (ours, theirs)]
    assert totals[0] == totals[1]
    assert ours == theirs
    assert block_of(teammate.claude_md) == ["Sign tags"]
    assert teammate.json("import", backup)["files"] == user.json("import", backup)["files"] == []
    teammate.run("undo")
    assert not teammate.stored()
    assert not teammate.claude_md.exists()


def test_a_backup_overwrites_no_entry_and_writes_nowhere_else(user, teammate):
    for person, text in ((user, "Host on Fly"), (teammate, "Sign tags")):
        person.run("diary", "add", stdin=f"## Decisions\n- {text}\n")
        person.run("reflect")
    document = json.loads(user.run("export").stdout)
    document["files"]["../CLAUDE.md"] = "planted"
    (teammate.home / "backup.json").write_text(json.dumps(document))
    assert [teammate.json("import", "backup.json")["entries"] for _ in range(2)] == [1, 0]
    assert not teammate.claude_md.exists()
    for one in teammate.stored().values():
        assert one["pattern"] in (teammate.store / one["source_diaries"][0]).read_text()


def test_exports_keep_text_as_text(user):
    texts = ["=cmd()", "+1", "-x", "@a", " =b", 'a;=b,"c"', "<img src=x>"]
    user.seed(*texts)
    cells = [row["pattern"] for row in csv.DictReader(io.StringIO(user.run("export", "--format", "csv").stdout))]
    assert cells == [f"'{text}" for text in texts[:5]] + texts[5:]
    assert r"\<img" in user.run("export", "--format", "markdown").stdout
    (user.home / "essay.md").write_text("mine")
    user.run("export", "--output", "essay.md", code=2)
