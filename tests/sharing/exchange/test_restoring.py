import json
import tracemalloc

from helpers.exchange import export
from support import AGENT, IS_WINDOWS, block_of, edit_json, snapshot

from claude_memory import clients
from claude_memory.core import actor, formats
from claude_memory.sharing.exchange import exporting, importing
from claude_memory.store.store import Store


def peak_bytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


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


def test_an_agent_restores_a_backup_only_with_consent(user, teammate):
    user.add("Sign tags")
    backup = export(user)
    assert "--yes" in teammate.run("import", backup, env=AGENT, code=2).stderr
    teammate.run("import", backup, "--yes", env=AGENT)
    assert teammate.stored() == user.stored()


def test_a_backups_purges_are_merged_in(user, teammate):
    keys = {person: person.add(text) for person, text in ((user, "Feed the walrus"), (teammate, "Sign tags"))}
    for person, key in keys.items():
        person.run("forget", key, "--purge", "--yes")
    teammate.run("import", export(user))
    assert json.loads((teammate.store / "purged.json").read_text())["ids"].keys() == set(keys.values())


def test_rules_lost_with_their_file_come_back(user):
    user.rule("Sign tags")
    backup = export(user)
    (user.store / "rules/rules.json").unlink()
    assert user.json("import", backup)["rules"] == 1


def test_a_demoted_rule_stays_demoted(user):
    key = user.rule("Sign tags")
    backup = export(user)
    user.run("demote", key)
    (user.store / "rules/rules.json").unlink()
    result = user.json("import", backup)
    assert result["rules"] == 0
    assert any("demoted" in reason for reason in result["skipped"])


def test_a_backup_that_is_newer_than_this_release_says_to_upgrade(user):
    user.add("Sign tags")
    backup = user.home / "backup.json"
    user.run("export", "-o", backup)
    edit_json(backup, lambda document: document.update(format=formats.LATEST_FORMAT + 1))
    assert "Upgrade claude-memory" in user.run("import", backup, code=2).stderr


def test_restoring_a_backup_takes_about_the_memory_that_making_it_took(user, teammate, monkeypatch):
    user.seed(*(f"Keep part {number} tidy" for number in range(200)))
    (user.store / "diary").mkdir()
    for number in range(300):
        text = f"# Session {number} 🙂\n\n" + "- The totals of the basket were rounded once more.\n" * 150
        (user.store / f"diary/2030-03-01-session-{number}.md").write_text(text, encoding="utf-8")
    backup, small = str(user.home / "backup.json"), str(user.home / "small.json")
    user.run("doctor", code=None)
    teammate.add("Sign tags")
    teammate.run("export", "-o", small)
    importing.import_source(
        Store(actor.current_person(), clients.current_client()), small, dry_run=True
    )  # This loads the modules.
    exported = peak_bytes(
        lambda: exporting.export_store(Store(actor.current_person(), clients.current_client()), "json", backup)
    )
    monkeypatch.setenv("CLAUDE_MEMORY_HOME", str(user.home / "restored"))
    assert (
        peak_bytes(lambda: importing.import_source(Store(actor.current_person(), clients.current_client()), backup))
        < 1.1 * exported
    )
