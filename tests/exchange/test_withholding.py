"""What an export must not show, and what an import must not bring in."""

import gzip
import json

import pytest
from support import AGENT


def export(user, name="backup.json"):
    user.run("export", "--output", user.home / name)
    return user.home / name


def everything_in(user):
    paths = [path for path in user.store.rglob("*") if path.is_file() and "cache" not in path.parts]
    contents = [gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes() for path in paths]
    return b"\n".join(contents).decode().lower()


def work_in_a_client_project(user):
    client = user.repository("client")
    user.rule("Bill the walrus monthly", "--project")
    user.run("diary", "add", stdin="## Decisions\n- Host the walrus on Fly\n")
    user.run("reflect")
    user.cwd = user.home
    user.add("Sign tags")
    return client


def teach_of_the_walrus(user):
    session = user.session("Always feed the walrus first. It is hungry by nine.")
    session.save("Feed the walrus first", "Always feed the walrus first")
    user.run("diary", "add", stdin="## Preferences\n- Feed the walrus first\n")
    user.learn()
    (key,) = user.stored()
    return key


@pytest.mark.parametrize("form", ["json", "markdown", "csv"])
def test_an_agents_export_holds_nothing_hidden(user, form):
    client = work_in_a_client_project(user)
    sentence = "Keep the zebra salary sheet offline"
    user.run("diary", "add", stdin=f"## Notes\n- {sentence}\n")
    user.seed(
        {"pattern": "Hide the zebra sheet", "private": True, "sightings": [{"at": "2030-01-01", "quote": sentence}]},
        {"pattern": "Work offline", "why": sentence},
    )
    user.run("config", "exclude_projects", client)
    done = user.run("export", "--format", form, env=AGENT)
    assert "Work offline" in done.stdout
    assert [word for word in ("zebra", "walrus", str(client)) if word in done.stdout] == []
    assert "partial" in done.stderr


def test_an_agents_backup_says_that_it_is_partial(user):
    assert user.json("export", env=AGENT)["partial"]


def test_an_agents_backup_does_not_replace_a_whole_one(user):
    assert "whole backup" in user.run("export", "--output", export(user), env=AGENT, code=2).stderr


def test_a_persons_backup_holds_an_excluded_project(user):
    user.run("config", "exclude_projects", work_in_a_client_project(user))
    assert "Bill the walrus monthly" in [one["pattern"] for one in user.json("export")["patterns"]]


def test_an_agent_restores_a_backup_only_with_consent(user, teammate):
    user.add("Sign tags")
    backup = export(user)
    assert "--yes" in teammate.run("import", backup, env=AGENT, code=2).stderr
    teammate.run("import", backup, "--yes", env=AGENT)
    assert teammate.stored() == user.stored()


@pytest.mark.parametrize(("options", "status"), [((), "claim"), (("--yes",), None)])
def test_what_an_agent_imports_unasked_is_a_claim(user, options, status):
    (user.home / "rules.md").write_text("- Sign tags\n")
    user.run("import", "rules.md", *options, env=AGENT)
    assert [one.get("status") for one in user.stored().values()] == [status]


@pytest.mark.parametrize("options", [(), ("--global",)])
def test_a_backup_brings_nothing_of_an_excluded_project(user, teammate, options):
    teammate.run("config", "exclude_projects", work_in_a_client_project(user))
    done = teammate.run("import", export(user), *options)
    assert teammate.texts() == ["Sign tags"]
    assert "walrus" not in everything_in(teammate) + done.stdout + done.stderr


def test_a_file_of_an_excluded_project_is_refused(user):
    client = user.repository("client")
    (client / "CLAUDE.md").write_text("- Bill the walrus monthly\n")
    user.run("config", "exclude_projects", client)
    assert "exclude_projects" in user.run("import", "CLAUDE.md", "--global", code=2).stderr


@pytest.mark.parametrize("is_compacted", [False, True])
def test_purged_text_does_not_return_with_an_older_backup(user, is_compacted):
    key = teach_of_the_walrus(user)
    user.run("promote", key)
    backup = export(user)
    user.run("edit", key, "--text", "Feed the big seal first")
    user.add("Sign tags")
    if is_compacted:
        user.on_day(400)
        user.run("compact")
    later = export(user, "later.json")
    user.run("forget", key, "--purge", "--yes")
    for path in [*user.store.glob("diary/*"), *user.store.glob("reflections/*"), *user.store.glob("archive/*")]:
        path.unlink()
    (user.store / "history.jsonl").unlink()
    said = "".join(user.run("import", path, "--json").stdout for path in (later, backup))
    lines = (everything_in(user) + said).splitlines()
    assert [line for line in lines if "walrus" in line or "big seal" in line] == []


def test_a_reflection_returns_without_the_purged_pattern(user):
    user.run("diary", "add", stdin="## Preferences\n- Feed the walrus\n")
    user.run("reflect")
    backup = export(user)
    user.run("forget", *user.stored(), "--purge", "--yes")
    for path in user.store.glob("reflections/*"):
        path.unlink()
    user.run("import", backup)
    assert "walrus" not in everything_in(user)


def test_a_purged_entry_is_not_restored_beside_itself(user):
    key = teach_of_the_walrus(user)
    backup = export(user)
    user.run("forget", key, "--purge", "--yes")
    assert user.json("import", backup)["entries"] == 0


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
