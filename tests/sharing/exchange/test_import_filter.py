import gzip

import pytest
from helpers.exchange import export, work_in_a_client_project


def everything_in(user):
    paths = [path for path in user.store.rglob("*") if path.is_file() and "cache" not in path.parts]
    contents = [gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes() for path in paths]
    return b"\n".join(contents).decode().lower()


def teach_of_the_walrus(user):
    session = user.session("Always feed the walrus first. It is hungry by nine.")
    session.save("Feed the walrus first", "Always feed the walrus first")
    user.run("diary", "add", stdin="## Preferences\n- Feed the walrus first\n")
    user.learn()
    (key,) = user.stored()
    return key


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
