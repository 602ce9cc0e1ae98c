import shutil

import pytest
from helpers.sync import DENY_DEPLOY, clone, diary_text, sync, sync_as_json
from support import block_of


def remove(path):
    shutil.rmtree(path) if path.is_dir() else path.unlink()


@pytest.mark.parametrize("accident", ["lost", "emptied", "put back"])
@pytest.mark.parametrize(
    "names", ["patterns/patterns.jsonl", "rules/rules.json", "diary", "patterns rules history.jsonl"]
)
def test_only_a_recorded_deletion_travels(user, laptop, tmp_path, names, accident):
    clone(user)
    identifier = user.rule("No deploys by hand", "--global")
    early = user.session("What broke in the first build?")
    early.hook()
    shutil.copytree(user.store, tmp_path / "old")
    user.run("guard", identifier, *(word.replace("guard-", "") for word in DENY_DEPLOY))
    user.rule("Sign tags", "--global")
    user.run("config", "max_rules_in_claude_md", "7")
    early.say("And what broke in the second?").hook()
    user.run("diary", "add", "--session", early.id, stdin="## Decisions\n- Keep the walrus\n")
    sync(user, laptop)
    for path, old in ((user.store / name, tmp_path / "old" / name) for name in names.split()):
        if accident == "emptied":
            for file in path.iterdir() if path.is_dir() else [path]:
                file.write_text("")
        else:
            remove(path)
        if accident == "put back":
            shutil.copytree(old, path) if old.is_dir() else shutil.copy(old, path)
    user.tell("Squash merges")
    assert "Restored" in sync(user)
    sync(laptop)
    for one in (user, laptop):
        assert sorted(one.texts()) == ["No deploys by hand", "Sign tags", "Squash merges"]
        assert sorted(block_of(one.claude_md)) == ["No deploys by hand", "Sign tags"]
        assert one.bash("deploy")["permissionDecision"] == "deny"
        assert one.json("config")["settings"]["max_rules_in_claude_md"] == 7
        assert all(diary_text(one).count(said) == 1 for said in ("in the second?", "Keep the walrus", "Squash merges"))
    assert "Sent nothing. Received nothing." in sync(laptop, user, laptop, user)


def test_a_guard_set_on_an_old_copy_adds_to_the_one_that_was_lost(user, laptop):
    identifier = user.add("No deploys")
    old = user.patterns_file.read_bytes()
    user.run("guard", identifier, "--mode", "deny", "--command", "deploy")
    sync(user)
    user.patterns_file.write_bytes(old)
    user.run("guard", identifier, "--mode", "pause", "--command", "ship")
    sync(user, laptop)
    assert [guard["command"] for guard in laptop.stored()[identifier]["guard"]] == ["deploy", "ship"]


def test_edits_by_hand_travel_and_deletions_by_hand_only_when_meant(user, laptop):
    ids = user.seed(*(f"Keep area {number} tidy" for number in range(14)))
    user.session("What broke in the first build?", "My landlord is Rosalind").hook()
    sync(user, laptop)
    lines = user.patterns_file.read_text().replace("area 0 tidy", "area 0 neat").splitlines(keepends=True)
    (entry,) = (user.store / "diary").iterdir()
    entry.write_text("".join(line for line in entry.read_text().splitlines(True) if "landlord" not in line))
    for arguments, left in (([], 14), (["--as-is"], 13)):
        user.patterns_file.write_text("".join(lines[:-1]))
        user.run("sync-store", *arguments)
        sync(laptop)
        assert len(laptop.stored()) == left
        assert laptop.stored()[ids[0]]["pattern"] == "Keep area 0 neat"
    assert "landlord" not in diary_text(laptop)
    user.patterns_file.write_text("")
    assert "13 patterns" in user.run("sync-store", "--as-is", code=2).stderr


def test_a_sync_names_what_it_removed_and_that_can_be_taken_back(user, laptop):
    retired = user.rule("Sign tags")
    user.add("Squash merges")
    sync(user, laptop)
    user.run("undo")
    user.run("forget", retired)
    user.add("Keep it short")
    said = sync(user, laptop)
    assert "Sign tags" in said
    assert "Squash merges" in said
    assert laptop.texts() == ["Keep it short"]
    laptop.run("undo", code=1)
    laptop.run(*said.partition("`claude-memory ")[2].partition("`")[0].split())
    sync(laptop, user)
    assert sorted(user.texts()) == ["Keep it short", "Sign tags", "Squash merges"]
    assert block_of(user.claude_md) == ["Sign tags"]


def test_a_loss_that_an_earlier_release_sent_is_made_good(user, laptop, remote, tmp_path):
    user.rule("Sign tags")
    user.session("What broke in the first build?").hook()
    sync(user)
    user.git("clone", "-q", "-b", "claude-memory", remote, tmp_path / "copy")
    for command in (["rm", "-rq", "patterns", "diary", "rules.jsonl"], ["commit", "-qm", "Sync"], ["push", "-q"]):
        user.git(*command, cwd=tmp_path / "copy")
    sync(user, laptop)
    assert block_of(laptop.claude_md) == laptop.texts() == ["Sign tags"]
    assert "first build" in diary_text(laptop)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_an_entry_that_was_cut_short_comes_back(user, laptop, newline):
    user.session(*(f"What broke in build {number}?" for number in range(30))).hook()
    sync(user)
    (entry,) = (user.store / "diary").iterdir()
    entry.write_text("".join(entry.read_text("utf-8").splitlines(keepends=True)[:20]), "utf-8", newline=newline)
    sync(user, laptop)
    assert diary_text(laptop).count("What broke") == 30


def test_an_emptied_remote_or_a_lost_file_deletes_nothing(user, laptop, remote):
    user.add("Sign tags")
    sync_as_json(user, laptop)
    user.git("-C", remote, "update-ref", "-d", "refs/heads/claude-memory")
    sync_as_json(laptop, user)
    user.patterns_file.unlink()
    sync_as_json(user, laptop)
    assert [one["occurrences"] for one in user.stored().values()] == [1]
