import json
import os

import pytest
from helpers.projects import SHOP_REMOTE, clone_shop, forbid_npm, in_force_in, is_npm_stopped

CURRENT_GIT = os.environ.get("TEST_GIT")


def test_the_home_folder_is_never_a_project(user):
    user.git("init", "-q")
    user.run("init", "--project", code=2)


@pytest.mark.skipif(not CURRENT_GIT, reason="set TEST_GIT to a current git")
@pytest.mark.parametrize("options", [[], ["--ref-format=reftable"], ["--object-format=sha256"]])
def test_a_current_git_keeps_what_we_read_where_we_read_it(user, options, tmp_path):
    user.env["PATH"] = f"{os.path.dirname(CURRENT_GIT)}{os.pathsep}{user.env['PATH']}"
    user.git("init", "-q", *options, "shop")
    user.cwd = user.home / "shop"
    user.commit()
    (user.cwd / ".git/remotes.inc").write_text('[remote "origin"]\n\turl = https://git.example/acme/shop\n')
    user.git("config", "include.path", "remotes.inc")
    user.run("init", "--project")
    guard = ("--guard-mode", "deny", "--guard-command", "git commit", "--guard-branch", "main")
    identifier = user.rule("No commits on main", *guard)
    assert user.stored()[identifier]["project"] == "git.example/acme/shop"
    user.commit()
    assert user.bash("git commit")["permissionDecision"] == "deny"
    assert user.json("check", "--against", "HEAD~")
    user.git("worktree", "add", "-q", "--relative-paths", "-b", "side", "../side")
    user.cwd = user.home / "side"
    assert in_force_in(user, user.cwd) == ["No commits on main"]
    assert not user.bash("git commit")
    user.git("init", "-q", "--bare", *options, tmp_path / "store.git")
    done = user.run("sync-store", tmp_path / "store.git", code=None)
    assert ("SHA-256" in done.stderr) if "--object-format=sha256" in options else done.returncode == 0


def test_a_second_clone_is_the_same_project_and_no_credential_is_stored(user):
    clone_shop(user, "one")
    identifier = forbid_npm(user)
    clone_shop(user, "two", "https://me:s3cret@git.example/acme/shop")
    assert is_npm_stopped(user)
    assert user.json("show", identifier)["pattern"]["project"] == SHOP_REMOTE
    assert not any(b"s3cret" in path.read_bytes() for path in user.store.rglob("*") if path.is_file())
    clone_shop(user, "other", "git@git.example:acme/other.git")
    assert not is_npm_stopped(user)


def test_excluding_a_clone_excludes_the_project_but_a_folder_of_scratch_clones_does_not(user):
    main = clone_shop(user, "shop")
    forbid_npm(user)
    scratch = clone_shop(user, "scratch/shop")
    user.run("query", "pnpm")
    user.cwd = main
    user.run("config", "exclude_projects", str(scratch.parent))
    assert "pnpm" in user.brief()
    user.run("config", "exclude_projects", str(scratch))
    assert "pnpm" not in user.brief()


def test_a_workspace_shares_memory(user, team_shop):
    user.rule("Version the API")
    web = user.repository("web")
    assert not user.found("api")
    user.run("config", "workspaces", json.dumps({"shop": [str(team_shop), str(web)]}))
    assert user.found("api")
    assert "Version the API" in user.context("SessionStart", source="startup")
