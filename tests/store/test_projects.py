import json
import subprocess

import pytest

from claude_memory.core import remotes
from claude_memory.core.files import remove_tree

SHOP = "git.example/acme/shop"


def git(folder, *arguments):
    subprocess.run(["git", "-C", folder, *arguments], check=True, capture_output=True)


def clone(user, name, url="git@git.example:acme/shop.git"):
    folder = user.repository(name)
    if url:
        git(folder, "remote", "add", "origin", url)
    return folder


def forbid_npm(user):
    identifier = user.json("add-pattern", "Use pnpm, not npm", "--project")["pattern"]["id"]
    user.run("promote", identifier)
    user.run("guard", identifier, "--mode", "deny", "--command", "npm install")
    return identifier


def is_stopped(user):
    return user.bash("npm install").get("permissionDecision") == "deny"


@pytest.mark.parametrize(
    "url",
    [
        "git@git.example:acme/shop.git",
        "ssh://git@ssh.git.example:443/Acme/Shop",
        "https://me:s3cret@GIT.example/acme/shop.git/",
        "https://me:pa/ss@word@git.example/acme/shop",
        "https://git.example/acme/shop?token=abc",
        "git://git.example/acme/shop.git",
    ],
)
def test_every_spelling_of_a_remote_has_one_name(url):
    assert remotes.name_from_url(url) == SHOP


def test_a_second_clone_is_the_same_project_and_no_credential_is_stored(user):
    clone(user, "one")
    identifier = forbid_npm(user)
    clone(user, "two", "https://me:s3cret@git.example/acme/shop")
    assert is_stopped(user)
    assert user.json("show", identifier)["pattern"]["project"] == SHOP
    assert not any(b"s3cret" in path.read_bytes() for path in user.store.rglob("*") if path.is_file())
    clone(user, "other", "git@git.example:acme/other.git")
    assert not is_stopped(user)


def test_memory_stays_as_a_remote_comes_changes_and_goes(user):
    shop = clone(user, "shop", None)
    forbid_npm(user)
    for step in (("add", "origin", "git@git.example:me/shop"), ("set-url", "origin", "https://git.example/acme/shop")):
        git(shop, "remote", *step)
        assert is_stopped(user)
    git(shop, "remote", "remove", "origin")
    assert is_stopped(user)
    clone(user, "fresh")
    assert is_stopped(user)


@pytest.mark.parametrize("url", ["git@git.example:acme/other.git", None])
def test_two_repositories_that_take_turns_at_one_path_are_two_projects(user, url):
    first = clone(user, "work")
    forbid_npm(user)
    remove_tree(first)
    clone(user, "work", url)
    assert not is_stopped(user)
    remove_tree(first)
    clone(user, "work")
    assert is_stopped(user)


def test_records_that_name_a_path_reach_another_clone_at_once_and_undo_still_works(user):
    first = clone(user, "one", None)
    identifier = forbid_npm(user)
    git(first, "remote", "add", "origin", "git@git.example:acme/shop.git")
    clone(user, "two")
    assert is_stopped(user)
    user.run("add-pattern", "Use pnpm, not npm", "--project")
    stored = [json.loads(line) for line in (user.store / "patterns/patterns.jsonl").read_text().splitlines()]
    assert [(one["id"], one["project"]) for one in stored] == [(identifier, SHOP)]
    for _ in range(4):
        user.run("undo")
    assert not (user.store / "patterns/patterns.jsonl").read_text().strip()


def test_excluding_a_clone_excludes_the_project_but_a_folder_of_scratch_clones_does_not(user):
    main = clone(user, "shop")
    forbid_npm(user)
    scratch = clone(user, "scratch/shop")
    user.run("query", "pnpm")
    user.cwd = main
    user.run("config", "exclude_projects", str(scratch.parent))
    assert "pnpm" in user.brief()
    user.run("config", "exclude_projects", str(scratch))
    assert "pnpm" not in user.brief()
