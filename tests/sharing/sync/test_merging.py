import pytest
from helpers.sync import DENY_DEPLOY, clone, say, sync, sync_as_json
from support import block_of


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


@pytest.mark.parametrize("limit", [("--until", "+2d"), ("--path", "docs/"), ("--tag", "temporary")])
def test_the_same_words_with_other_limits_do_not_limit_a_rule(user, laptop, limit):
    user.add("No deploys by hand", "--global", *DENY_DEPLOY)
    laptop.add("No deploys by hand", "--global", *limit)
    sync(user, laptop, user)
    (guarded,) = [one for one in user.stored().values() if "guard" in one]
    assert not guarded.keys() & {"until", "paths", "tags"}


def test_a_pattern_made_private_in_the_second_of_a_sync_stays_private(user, laptop):
    """The test's clock stands still, so all of this happens in one second."""
    secret, other = user.add("The payroll host is db7"), user.add("Sign tags")
    sync(user, laptop)
    user.run("edit", secret, "--private")
    user.run("forget", other, "--purge", "--yes")
    sync(user, laptop, user)
    assert [machine.stored()[secret].get("private") for machine in (user, laptop)] == [True, True]


@pytest.mark.parametrize("first_guard", [[], ["--guard-command", "deploy"]])
@pytest.mark.parametrize("is_rule", [False, True])
def test_the_guards_that_two_machines_add_both_hold(user, laptop, first_guard, is_rule):
    identifier = (user.rule if is_rule else user.add)("No releases by hand", *first_guard)
    sync(user, laptop)
    user.run("guard", identifier, "--add", "--mode", "pause", "--command", "publish")
    laptop.run("guard", identifier, "--add", "--mode", "pause", "--command", "upload")
    sync(user, laptop, user)
    for machine in (user, laptop):
        assert [machine.bash(command).get("permissionDecision") for command in ("publish", "upload")] == ["deny"] * 2


def test_the_paths_that_two_machines_add_both_hold(user, laptop):
    identifier = user.add("Use tabs", "--path", "src/")
    sync(user, laptop)
    user.run("edit", identifier, "--path", "src/", "--path", "web/")
    laptop.run("edit", identifier, "--path", "src/", "--path", "docs/")
    sync(user, laptop, user)
    for machine in (user, laptop):
        assert sorted(machine.stored()[identifier]["paths"]) == ["docs/", "src/", "web/"]


def test_two_machines_that_each_narrow_a_rule_do_not_widen_it(user, laptop):
    identifier = user.add("Use tabs", "--path", "src/", "--path", "web/")
    sync(user, laptop)
    user.run("edit", identifier, "--path", "src/")
    laptop.run("edit", identifier, "--path", "web/")
    sync(user, laptop, user)
    assert user.stored()[identifier]["paths"] in (["src/"], ["web/"])
    assert laptop.stored()[identifier]["paths"] == user.stored()[identifier]["paths"]


def test_the_later_edit_wins_and_reading_does_not_count(user, laptop):
    key = user.rule("Sign tags")
    sync_as_json(user, laptop)
    laptop.on_day(2)
    laptop.run("edit", key, "--text", "Sign release tags")
    user.on_day(1)
    user.run("edit", key, "--text", "Sign all tags", "--why", "Audits")
    user.on_day(3)
    user.run("query", "tags")
    assert sync_as_json(laptop, user)["overruled"] == [{"id": key, "field": "pattern", "kept": "theirs"}]
    sync_as_json(laptop)
    assert user.stored() == laptop.stored()
    assert user.stored()[key]["why"] == "Audits"
    assert block_of(user.claude_md) == block_of(laptop.claude_md)
    assert "Sign release tags" in block_of(user.claude_md)[0]


def test_retirement_beats_a_promotion(user, laptop):
    key = user.add("Sign tags")
    sync_as_json(user, laptop)
    user.run("forget", key)
    laptop.run("promote", key)
    sync_as_json(user, laptop)
    assert block_of(laptop.claude_md) == []
