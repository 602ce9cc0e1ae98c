import json

import pytest
from helpers.projects import ONE, STARTER, TWO, clone_starter, in_force_in

from claude_memory.core.files import remove_tree


def point(user, folder, name):
    user.git("remote", "set-url", "origin", f"git@{name.replace('/', ':', 1)}.git", cwd=folder)


def say(user, folder, text):
    user.cwd = folder
    user.session(f"From now on, {text}.").hook()
    user.run("reflect")


@pytest.mark.parametrize("overlap", [False, True])
def test_two_clones_of_a_starter_become_two_projects(user, overlap):
    one = clone_starter(user, "one")
    say(user, one, "use pnpm instead of npm")
    user.rule("Bill monthly", "--project")
    if not overlap:
        point(user, one, ONE)
    two = clone_starter(user, "two")
    assert bool(in_force_in(user, two)) == overlap
    say(user, two, "use npm instead of pnpm")
    point(user, two, TWO)
    point(user, one, ONE)
    assert user.bash("pnpm i")
    assert not user.bash("npm i")
    assert in_force_in(user, one) == ["Bill monthly", "Use pnpm instead of npm"]
    assert in_force_in(user, two) == ["Use npm instead of pnpm"]
    assert [len(user.json("diary", "list", cwd=folder)["entries"]) for folder in (one, two)] == [1, 1]
    assert in_force_in(user, clone_starter(user, "three")) == []
    assert in_force_in(user, clone_starter(user, "one again", f"https://{ONE}")) == in_force_in(user, one)


def test_a_clone_that_is_left_behind_is_told_and_can_follow(user):
    one, two = clone_starter(user, "one"), clone_starter(user, "two")
    say(user, one, "sign tags")
    say(user, two, "squash merges")
    point(user, one, ONE)
    assert in_force_in(user, one) == ["Sign tags"]
    assert f"1 rule left with another clone, whose remote is now {ONE}" in json.dumps(user.hook("SessionStart"))
    point(user, two, ONE)
    assert in_force_in(user, two) == ["Sign tags", "Squash merges"]


def test_projects_that_an_earlier_release_made_one_are_parted(user):
    one, two, three = (
        clone_starter(user, "one", f"https://{ONE}"),
        clone_starter(user, "two", f"https://{ONE}"),
        clone_starter(user, "three"),
    )
    say(user, one, "use pnpm instead of npm")
    say(user, two, "use npm instead of pnpm")
    (unplaced,) = user.seed({"pattern": "Bill monthly", "project": ONE})
    point(user, two, TWO)
    births = {str(folder): str((folder / ".git/description").stat().st_mtime_ns) for folder in (one, two, three)}
    checkouts = {path: [name, births[path]] for path, name in zip(births, (ONE, TWO, STARTER), strict=True)}
    renamed = dict.fromkeys(births, STARTER) | {STARTER: ONE}
    (user.store / "projects.json").write_text(json.dumps({"checkouts": checkouts, "renamed": renamed}))
    assert in_force_in(user, one) == ["Bill monthly", "Use pnpm instead of npm"]
    assert in_force_in(user, two) == ["Use npm instead of pnpm"]
    said = user.run("doctor", cwd=three, code=1).stdout
    assert unplaced[:8] in said
    assert f"shares the memory of {ONE}" in said
    assert in_force_in(user, clone_starter(user, "four")) == []


def test_a_starter_that_is_renamed_and_repointed_at_once_keeps_its_rules(user):
    say(user, clone_starter(user, "starter"), "sign tags")
    app = user.cwd.rename(user.home / "app")
    point(user, app, ONE)
    assert in_force_in(user, app) == ["Sign tags"]
    assert in_force_in(user, clone_starter(user, "next")) == []


def test_a_starter_that_is_begun_afresh_is_offered_its_rules(user):
    say(user, clone_starter(user, "app"), "sign tags")
    remove_tree(user.cwd)
    folder = clone_starter(user, "app", f"https://{ONE}")
    user.run(*user.hook("SessionStart")["systemMessage"].partition("!claude-memory ")[2].split())
    assert in_force_in(user, folder) == ["Sign tags"]


def test_a_clone_that_changes_its_remote_keeps_its_mutes(user):
    other, leaving = clone_starter(user, "other"), clone_starter(user, "leaving")
    user.run("mute", user.add("Sign tags", "--global"))
    user.run("add-pattern", "Squash merges", "--project", cwd=other)
    point(user, leaving, "example.org/me/fork")
    assert in_force_in(user, leaving) == []
    assert in_force_in(user, other) == ["Squash merges"]
