"""Lost files, excluded projects, changes of mind and fresh containers."""

import json
import os
import shutil
import sys
import time

import pytest
from support import User, block_of

DENY = ("--guard-mode", "deny", "--guard-command", "deploy")


def sync(*users):
    return [user.run("sync-store").stdout for user in users][-1]


def in_remote(user, remote):
    return user.git("-C", remote, "log", "--all", "-p")


def clone(user, name="shop"):
    folder = user.repository(name)
    user.git("remote", "add", "origin", f"https://git.example/acme/{name}")
    return folder


def diary(user):
    return "".join(path.read_text() for path in sorted((user.store / "diary").glob("*.md")))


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
    user.run("guard", identifier, *(word.replace("guard-", "") for word in DENY))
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
        assert all(diary(one).count(said) == 1 for said in ("in the second?", "Keep the walrus", "Squash merges"))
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
    assert "landlord" not in diary(laptop)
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
    assert "first build" in diary(laptop)


def test_an_old_copy_does_not_bring_back_what_was_purged(user, laptop, remote):
    identifier = user.add("Prefer the walrus library")
    old = user.patterns_file.read_bytes()
    user.run("forget", identifier, "--purge", "--yes")
    sync(user)
    user.patterns_file.write_bytes(old)
    sync(user)
    assert "walrus" not in in_remote(user, remote)
    assert user.texts() == []


def test_a_visit_to_an_excluded_project_stays_here(user, laptop, remote):
    secret, shop = clone(user, "zebra"), clone(user)
    user.run("mute", user.add("Sign tags", "--global"), cwd=secret)
    session = user.session("Fix the cart, please")
    session.cwd = str(secret)
    session.say("The merger closes on Monday").bash("cat plans")
    session.cwd = str(shop)
    session.say("Now back to the cart").hook()
    user.run("config", "exclude_projects", secret)
    sync(user, laptop)
    session.say("And the checkout page").hook()
    sync(user, laptop, user)
    assert not any(word in in_remote(user, remote) for word in ("merger", "zebra", "plans"))
    assert all(diary(one).count(said) == 1 for one in (user, laptop) for said in ("Fix the cart", "checkout page"))
    assert "merger" in diary(user)
    assert all("muted" in one for one in user.stored().values())


def test_without_the_diary_no_prompt_is_sent(user, laptop, remote):
    user.run("config", "sync_diary", "false")
    session = user.session("Ugh, sign the tags like we agreed in Lisbon.")
    session.save("Sign tags", "sign the tags")
    session.hook()
    sync(user, laptop)
    laptop.add("Sign tags")
    laptop.session("What broke in the first build?").hook()
    sync(laptop, user)
    assert "Lisbon" not in in_remote(user, remote)
    assert "first build" not in diary(user)
    (pattern,) = user.stored().values()
    assert pattern["occurrences"] == 2
    assert "Lisbon" in pattern["sightings"][0]["quote"]
    assert "Sent nothing. Received nothing." in sync(user)
    user.run("config", "sync_diary", "true")
    sync(user, laptop)
    assert all(said in diary(one) for one in (user, laptop) for said in ("Lisbon", "first build"))


def say(user, on, text):
    user.on_day(on)
    lesson = text.capitalize()
    opposite = [identifier for identifier, one in user.stored().items() if one["active"] and "npm" in one["pattern"]]
    replaces = [
        f"--supersedes={identifier}" for identifier in opposite if user.stored()[identifier]["pattern"] != lesson
    ]
    guard = ["--guard-mode=pause", f"--guard-command={text.split()[-1]}"] if "npm" in text else []
    user.tell(lesson, *replaces, *guard, on=on)


@pytest.mark.parametrize("is_laptop_first", [False, True])
@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        (["desk forget", "laptop pnpm"], ["Use pnpm instead of npm"]),
        (["laptop pnpm", "desk forget"], []),
        (["desk npm", "laptop npm", "laptop pnpm"], ["Use pnpm instead of npm"]),
        (["laptop npm", "laptop pnpm", "desk npm"], ["Use npm instead of pnpm"]),
        (["desk npm", "laptop pnpm"], ["Use pnpm instead of npm"]),
    ],
)
def test_the_last_word_holds(user, laptop, steps, expected, is_laptop_first):
    words = {"pnpm": "use pnpm instead of npm", "npm": "use npm instead of pnpm"}
    clone(user), clone(laptop)
    say(user, 0, words["pnpm"])
    sync(user, laptop)
    for on, (machine, act) in enumerate(map(str.split, steps), 1):
        one = user if machine == "desk" else laptop
        one.on_day(on)
        one.run("forget", "pnpm") if act == "forget" else say(one, on, words[act])
    sync(*([laptop, user, laptop] if is_laptop_first else [user, laptop, user]))
    for one in (user, laptop):
        assert [rule["pattern"] for rule in one.json("rules")["rules"]] == expected
        assert bool(one.bash("npm ci")) == (expected == ["Use pnpm instead of npm"])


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


def test_a_remote_that_uses_sha256_is_named_as_the_cause(user, tmp_path):
    user.git("init", "-q", "--bare", "--object-format=sha256", tmp_path / "other.git")
    user.add("Sign tags")
    assert "SHA-256" in user.run("sync-store", tmp_path / "other.git", code=3).stderr


def wait_until(is_so):
    deadline = time.monotonic() + 60
    while not is_so():
        assert time.monotonic() < deadline
        time.sleep(0.2)


@pytest.fixture
def container(user, remote, tmp_path):
    clone(user)
    user.add("No deploys by hand", "--project", *DENY)
    user.run("config", "sync_diary", "false")
    user.run("sync-store", remote)
    made = User(tmp_path.resolve() / "container")
    clone(made)
    made.env["CLAUDE_MEMORY_SYNC"] = str(remote)
    return made


def test_a_fresh_container_starts_with_the_rules_and_sends_what_it_learns(user, container, remote):
    assert "No deploys by hand" in container.brief()
    assert container.bash("deploy")["permissionDecision"] == "deny"
    session = container.session("From now on, squash merges like in Lisbon.", "What broke in the first build?")
    session.save("Squash merges like in Lisbon", "squash merges like in Lisbon")
    session.hook()
    wait_until(lambda: "Squash merges" in in_remote(user, remote))
    assert "first build" not in in_remote(user, remote)


@pytest.mark.skipif(sys.platform == "win32", reason="needs sh")
def test_a_container_is_told_when_its_rules_are_late_and_gets_them_after(container):
    slow, gate = container.home / "slow", container.home / "gate"
    slow.mkdir()
    (slow / "git").write_text(f'#!/bin/sh\nuntil [ -e {gate} ]; do sleep .1; done\nexec {shutil.which("git")} "$@"\n')
    (slow / "git").chmod(0o755)
    answer = container.hook(
        "SessionStart", source="startup", env={"PATH": f"{slow}{os.pathsep}{container.env['PATH']}"}
    )
    gate.touch()
    assert "still on their way" in answer["systemMessage"]
    wait_until(lambda: "No deploys by hand" in json.dumps(container.hook("UserPromptSubmit", prompt="hello")))


def test_the_variable_never_sends_away_a_store_that_was_there(user, remote):
    user.add("Sign tags")
    answer = user.hook("SessionStart", source="startup", env={"CLAUDE_MEMORY_SYNC": str(remote)})
    assert "is ignored" in answer["systemMessage"]
    assert not (user.store / "sync").exists()


def test_a_slip_in_the_variable_can_be_mended(container, remote):
    mistyped = container.hook("SessionStart", source="startup", env={"CLAUDE_MEMORY_SYNC": f"{remote}x"})
    assert "could not be fetched" in mistyped["systemMessage"]
    assert "No deploys by hand" in container.hook("SessionStart", source="startup")["additionalContext"]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_an_entry_that_was_cut_short_comes_back(user, laptop, newline):
    user.session(*(f"What broke in build {number}?" for number in range(30))).hook()
    sync(user)
    (entry,) = (user.store / "diary").iterdir()
    entry.write_text("".join(entry.read_text("utf-8").splitlines(keepends=True)[:20]), "utf-8", newline=newline)
    sync(user, laptop)
    assert diary(laptop).count("What broke") == 30


def test_what_a_background_sync_removed_is_told_once(user, laptop):
    identifier = user.add("No deploys by hand", *DENY)
    sync(user, laptop)
    user.run("guard", identifier, "--remove")
    sync(user)
    laptop.run("sync-store", "--background")
    first, second = (laptop.hook("SessionStart").get("systemMessage", "") for _ in range(2))
    laptop.run(*first.partition("!claude-memory ")[2].split())
    assert laptop.bash("deploy")["permissionDecision"] == "deny"
    assert not second


def test_clones_of_a_starter_on_two_machines_part(user, laptop):
    for one, text in ((user, "sign tags"), (laptop, "squash merges")):
        clone(one, "starter")
        say(one, 0, text)
    sync(user, laptop, user)
    for one, name in ((user, "one"), (laptop, "two")):
        one.git("remote", "set-url", "origin", f"https://git.example/{name}/app")
        sync(one)
    sync(user)
    assert [[rule["pattern"] for rule in one.json("rules")["rules"]] for one in (user, laptop)] == [
        ["Sign tags"],
        ["Squash merges"],
    ]


def test_the_remotes_format_says_when_an_earlier_release_would_misread_it(user, laptop, remote):
    identifier, formats = user.add("No deploys"), []
    for options in (["--why", "x"], ["--until", "+2d"], ["--clear", "until"]):
        user.run("edit", identifier, *options)
        sync(user, laptop)
        formats.append(json.loads(user.git("-C", remote, "show", "claude-memory:claude-memory-store.json"))["format"])
    assert formats == [1, 2, 1]


def test_the_variable_is_not_followed_elsewhere_once_the_store_has_memory(user, remote):
    user.hook("SessionStart", source="startup", env={"CLAUDE_MEMORY_SYNC": f"{remote}x"})
    user.add("Sign tags")
    answer = user.hook("SessionStart", source="startup", env={"CLAUDE_MEMORY_SYNC": str(remote)})
    assert "is ignored" in answer["systemMessage"]
    assert not user.git("for-each-ref", cwd=remote).strip()


@pytest.mark.parametrize("limit", [("--until", "+2d"), ("--path", "docs/"), ("--tag", "temporary")])
def test_the_same_words_with_other_limits_do_not_limit_a_rule(user, laptop, limit):
    user.add("No deploys by hand", "--global", *DENY)
    laptop.add("No deploys by hand", "--global", *limit)
    sync(user, laptop, user)
    (guarded,) = [one for one in user.stored().values() if "guard" in one]
    assert not guarded.keys() & {"until", "paths", "tags"}


def test_the_name_of_an_excluded_project_stays_here_after_a_pattern_has_left_it(user, remote):
    secret = user.repository("secret")
    user.run("config", "exclude_projects", secret)
    user.repository("shop")
    user.seed({"pattern": "Sign tags", "moved_from": str(secret)})
    user.run("sync-store", remote)
    assert "Sign tags" in in_remote(user, remote)
    assert str(secret) not in in_remote(user, remote)
    assert [one["moved_from"] for one in user.stored().values()] == [str(secret)]
