import json
import sqlite3
from contextlib import closing

import pytest
from helpers.exchange import AMP, AMPLIFIER, SOURCES
from helpers.rules import DENY_COMMAND, is_stopped_in_new_session, listed_rules
from support import AGENT, TOKEN, snapshot


def database(path, tables):
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("PRAGMA journal_mode = WAL")
        for name, rows in tables.items():
            db.execute(f"CREATE TABLE {name}({', '.join(rows[0])})")
            db.executemany(f"INSERT INTO {name} VALUES ({', '.join(':' + key for key in rows[0])})", rows)


def import_database(user, tables):
    database(user.home / "tool.db", tables)
    user.run("import", "tool.db")
    return {one["pattern"]: one for one in user.stored().values()}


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


@pytest.mark.parametrize(("options", "status"), [((), "claim"), (("--yes",), None)])
def test_what_an_agent_imports_unasked_is_a_claim(user, options, status):
    (user.home / "rules.md").write_text("- Sign tags\n")
    user.run("import", "rules.md", *options, env=AGENT)
    assert [one.get("status") for one in user.stored().values()] == [status]


def test_an_import_keeps_what_has_only_ended_here_and_its_exceptions(user, shop_with_folders, tmp_path):
    user.add("Skip the linter", "--global", "--until", "+1d")
    wide = user.add("Use pnpm", "--global")
    template = user.stored()[wide]
    rows = [
        template | {"id": "a" * 32, "pattern": "Skip the linter"},
        template | {"id": "b" * 32},
        template | {"id": "c" * 32, "pattern": "Keep the old tooling", "paths": ["legacy/"], "exception_to": "b" * 32},
    ]
    (tmp_path / "patterns.jsonl").write_text("".join(json.dumps(one) + "\n" for one in rows))
    user.on_day(5)
    user.run("import", tmp_path / "patterns.jsonl")
    assert "Skip the linter" in listed_rules(user)
    assert user.stored()["c" * 32]["exception_to"] == wide


def test_an_import_brings_the_guard_of_words_that_are_here(user, shop_with_folders, teammate):
    teammate.add("Never run npm", "--global", *DENY_COMMAND, "npm")
    user.add("Never run npm", "--global")
    assert "the guard of" in user.run("import", teammate.patterns_file, env=AGENT).stderr
    teammate.run("edit", "Never run npm", "--private")
    user.run("import", teammate.patterns_file)
    assert not is_stopped_in_new_session(user, "npm i")
    teammate.run("undo")
    assert "gained a guard" in user.run("import", teammate.patterns_file).stdout
    assert is_stopped_in_new_session(user, "npm i")
    assert user.texts() == ["Never run npm"]
