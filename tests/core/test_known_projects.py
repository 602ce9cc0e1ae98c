import json

import pytest
from helpers.projects import SHOP_REMOTE, clone_shop, forbid_npm, git, is_npm_stopped

from claude_memory.core.files import remove_tree


def test_memory_stays_as_a_remote_comes_changes_and_goes(user):
    shop = clone_shop(user, "shop", None)
    forbid_npm(user)
    for step in (("add", "origin", "git@git.example:me/shop"), ("set-url", "origin", "https://git.example/acme/shop")):
        git(shop, "remote", *step)
        assert is_npm_stopped(user)
    git(shop, "remote", "remove", "origin")
    assert is_npm_stopped(user)
    clone_shop(user, "fresh")
    assert is_npm_stopped(user)


@pytest.mark.parametrize("url", ["git@git.example:acme/other.git", None])
def test_two_repositories_that_take_turns_at_one_path_are_two_projects(user, url):
    first = clone_shop(user, "work")
    forbid_npm(user)
    remove_tree(first)
    clone_shop(user, "work", url)
    assert not is_npm_stopped(user)
    remove_tree(first)
    clone_shop(user, "work")
    assert is_npm_stopped(user)


def test_records_that_name_a_path_reach_another_clone_at_once_and_undo_still_works(user):
    first = clone_shop(user, "one", None)
    identifier = forbid_npm(user)
    git(first, "remote", "add", "origin", "git@git.example:acme/shop.git")
    clone_shop(user, "two")
    assert is_npm_stopped(user)
    user.run("add-pattern", "Use pnpm, not npm", "--project")
    stored = [json.loads(line) for line in (user.store / "patterns/patterns.jsonl").read_text().splitlines()]
    assert [(one["id"], one["project"]) for one in stored] == [(identifier, SHOP_REMOTE)]
    for _ in range(4):
        user.run("undo")
    assert not (user.store / "patterns/patterns.jsonl").read_text().strip()
