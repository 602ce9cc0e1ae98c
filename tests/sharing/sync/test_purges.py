import shutil

from helpers.sync import SECRET, entries, in_remote, sync, sync_as_json


def test_an_old_copy_does_not_bring_back_what_was_purged(user, laptop, remote):
    identifier = user.add("Prefer the walrus library")
    old = user.patterns_file.read_bytes()
    user.run("forget", identifier, "--purge", "--yes")
    sync(user)
    user.patterns_file.write_bytes(old)
    sync(user)
    assert "walrus" not in in_remote(user, remote)
    assert user.texts() == []


def test_the_users_own_files_are_left_alone_and_a_purge_names_copies(user, laptop):
    identifier = user.add("Prefer the walrus library")
    copies = [user.store / "patterns" / name for name in ("patterns (conflicted copy).jsonl", "patterns-BACKUP.jsonl")]
    for copy in copies:
        shutil.copy(user.patterns_file, copy)
    (user.store / "diary").mkdir(exist_ok=True)
    (user.store / "diary/plan-Q3.md").write_text("# Plan\n")
    sync(user, laptop, user)
    assert user.json("forget", identifier, "--purge", "--yes")["still_in_files"] == list(map(str, copies))
    assert (user.store / "diary/plan-Q3.md").read_text() == "# Plan\n"


def test_any_edit_in_the_second_of_a_sync_outlasts_a_purge(user, laptop):
    kept, other = user.add("Use tabs", "--guard-command", "expand"), user.add("Sign tags")
    sync(user, laptop)
    user.run("guard", kept, "--remove")
    user.run("forget", other, "--purge", "--yes")
    sync(user, laptop, user)
    assert ["guard" in machine.stored()[kept] for machine in (user, laptop)] == [False, False]


def test_a_purge_leaves_nothing_anywhere(user, laptop, remote):
    user.session(SECRET).hook()
    user.run("reflect")
    (key,) = user.stored()
    user.run("promote", key)
    sync_as_json(user, laptop)
    laptop.session(SECRET, "The build is slow").hook()
    user.run("forget", key, "--purge", "--yes")
    assert not (user.store / "sync/git").exists()
    assert user.files_holding("zanzibar") == []
    sync_as_json(user, laptop)
    assert not (laptop.store / "sync/git").exists()
    sync_as_json(user)
    assert user.files_holding("zanzibar") + laptop.files_holding("zanzibar") == []
    assert "zanzibar" not in user.git("-C", remote, "log", "--all", "-p")
    assert entries(user) == entries(laptop)
