"""0.3.0 wrote tests/fixtures/0.3.0, and the expected results are what it answered."""

import json
import shutil

import pytest
from support import ROOT, snapshot

FIXTURE = ROOT / "tests/fixtures/0.3.0"
IN_FORCE = {
    "blog": ["Indent with spaces, not tabs", "Never run deploy", "Run deploy in legacy/", "Use pnpm, not npm"],
    "shop": [
        "Always squash merges",
        "Indent with tabs, not spaces",
        "Never run make",
        "Run make in legacy/",
        "Use npm in legacy/",
        "Use pnpm, not npm",
    ],
}
STOPPED = {
    "blog": ["npm", "deploy"],
    "blog/legacy": ["npm", "deploy"],
    "shop": ["npm", "make"],
    "shop/legacy": ["pnpm"],
}


@pytest.fixture(autouse=True)
def clones(user):
    for name in IN_FORCE:
        (user.repository(name) / "legacy").mkdir()
        user.git("remote", "add", "origin", f"https://git.example/acme/{name}")
    (user.cwd / ".claude/memory/rules").mkdir(parents=True)
    shutil.copy(FIXTURE / "shop-rules.json", user.cwd / ".claude/memory/rules/rules.json")
    user.commit()


@pytest.fixture
def old_store(user):
    shutil.copytree(FIXTURE / "store", user.store)


def in_force(user, names=IN_FORCE):
    found = {}
    for name in names:
        user.cwd = user.home / name
        found[name] = user.in_force()
    return found


def stopped_in(user, folder):
    place = {"cwd": str(user.home / folder), "session": user.session().id}
    return [
        command for command in ("npm", "pnpm", "deploy", "make") if "permissionDecision" in user.bash(command, **place)
    ]


@pytest.mark.parametrize("order", [["blog", "shop"], ["shop", "blog"]])
def test_the_same_rules_are_in_force_whichever_project_is_opened_first(user, old_store, order):
    assert in_force(user, order) == IN_FORCE


def test_the_same_calls_are_stopped_when_a_hook_is_the_first_to_run(user, old_store):
    assert {folder: stopped_in(user, folder) for folder in STOPPED} == STOPPED


def test_the_upgrade_writes_no_tracked_file(user, old_store):
    in_force(user)
    assert user.git("status", "--porcelain") == ""


def test_links_are_inferred_once(user, old_store):
    in_force(user)
    user.add("Always run make")
    user.seed("Never indent with tabs")
    before = snapshot(user.store)
    shutil.rmtree(user.store / "cache")
    assert {"Always run make", "Never indent with tabs", *IN_FORCE["shop"]} == set(user.in_force())
    assert snapshot(user.store) == before


def test_a_winner_that_was_guessed_is_still_a_question(user, old_store):
    (question,) = user.json("status")["questions"]
    assert "Never squash merges" in json.dumps(question)


def test_a_backup_that_0_3_0_made_is_restored_with_the_same_rules(user):
    lines = (FIXTURE / "store/patterns/patterns.jsonl").read_text().splitlines()
    backup = {"kind": "claude-memory-export", "format": 1, "patterns": list(map(json.loads, lines))}
    (user.home / "backup.json").write_text(json.dumps(backup))
    user.cwd = user.home / "blog"
    user.add("Sign tags", "--global")
    user.run("forget", "Sign tags")
    user.run("import", user.home / "backup.json")
    assert in_force(user) == IN_FORCE


def test_a_link_that_this_release_made_is_never_taken_back(user):
    wide = user.add("Never run deploy", "--global", "--guard-command", "deploy", "--guard-mode", "deny")
    user.add("Run deploy in legacy/", "--path", "legacy/", "--supersedes", wide)
    (user.store / "patterns/index.json").unlink()
    shutil.rmtree(user.store / "cache")
    assert "deploy" not in stopped_in(user, "shop/legacy")


@pytest.mark.parametrize(("has_used_0_3_0", "stopped"), [(True, []), (False, ["npm"])])
def test_a_teammate_with_no_patterns_keeps_the_exceptions_that_they_had(user, has_used_0_3_0, stopped):
    rules = [
        {"rule": "Use pnpm, not npm", "guard": {"mode": "pause", "command": "npm"}},
        {"rule": "Use npm, not pnpm", "paths": ["legacy/"]},
    ]
    (user.cwd / ".claude/memory/rules/rules.json").write_text(json.dumps({"rules": rules}))
    if has_used_0_3_0:
        (user.store / "cache").mkdir(parents=True)
        (user.store / "cache/index-0.3.0.sqlite").touch()
    assert stopped_in(user, "shop/legacy") == stopped
