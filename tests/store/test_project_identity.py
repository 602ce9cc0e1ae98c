"""Starters, aliases and the forms that a repository can take."""

import json
import os
import shutil
import sys

import pytest
from support import block_of

from claude_memory.core.files import remove_tree

STARTER, ONE, TWO = (f"git.example/{name}" for name in ("acme/starter", "one/app", "two/app"))
CURRENT_GIT = os.environ.get("TEST_GIT")


def clone(user, name, url=f"https://{STARTER}"):
    folder = user.repository(name)
    user.git("remote", "add", "origin", url)
    return folder


def point(user, folder, name):
    user.git("remote", "set-url", "origin", f"git@{name.replace('/', ':', 1)}.git", cwd=folder)


def in_force(user, folder):
    return sorted(one["pattern"] for one in user.json("rules", cwd=folder)["rules"])


def say(user, folder, text):
    user.cwd = folder
    user.session(f"From now on, {text}.").hook()
    user.run("reflect")


@pytest.mark.parametrize("overlap", [False, True])
def test_two_clones_of_a_starter_become_two_projects(user, overlap):
    one = clone(user, "one")
    say(user, one, "use pnpm instead of npm")
    user.rule("Bill monthly", "--project")
    if not overlap:
        point(user, one, ONE)
    two = clone(user, "two")
    assert bool(in_force(user, two)) == overlap
    say(user, two, "use npm instead of pnpm")
    point(user, two, TWO)
    point(user, one, ONE)
    assert user.bash("pnpm i")
    assert not user.bash("npm i")
    assert in_force(user, one) == ["Bill monthly", "Use pnpm instead of npm"]
    assert in_force(user, two) == ["Use npm instead of pnpm"]
    assert [len(user.json("diary", "list", cwd=folder)["entries"]) for folder in (one, two)] == [1, 1]
    assert in_force(user, clone(user, "three")) == []
    assert in_force(user, clone(user, "one again", f"https://{ONE}")) == in_force(user, one)


def test_a_clone_that_is_left_behind_is_told_and_can_follow(user):
    one, two = clone(user, "one"), clone(user, "two")
    say(user, one, "sign tags")
    say(user, two, "squash merges")
    point(user, one, ONE)
    assert in_force(user, one) == ["Sign tags"]
    assert f"1 rule left with another clone, whose remote is now {ONE}" in json.dumps(user.hook("SessionStart"))
    point(user, two, ONE)
    assert in_force(user, two) == ["Sign tags", "Squash merges"]


def test_projects_that_an_earlier_release_made_one_are_parted(user):
    one, two, three = clone(user, "one", f"https://{ONE}"), clone(user, "two", f"https://{ONE}"), clone(user, "three")
    say(user, one, "use pnpm instead of npm")
    say(user, two, "use npm instead of pnpm")
    (unplaced,) = user.seed({"pattern": "Bill monthly", "project": ONE})
    point(user, two, TWO)
    births = {str(folder): str((folder / ".git/description").stat().st_mtime_ns) for folder in (one, two, three)}
    checkouts = {path: [name, births[path]] for path, name in zip(births, (ONE, TWO, STARTER), strict=True)}
    renamed = dict.fromkeys(births, STARTER) | {STARTER: ONE}
    (user.store / "projects.json").write_text(json.dumps({"checkouts": checkouts, "renamed": renamed}))
    assert in_force(user, one) == ["Bill monthly", "Use pnpm instead of npm"]
    assert in_force(user, two) == ["Use npm instead of pnpm"]
    said = user.run("doctor", cwd=three, code=1).stdout
    assert unplaced[:8] in said
    assert f"shares the memory of {ONE}" in said
    assert in_force(user, clone(user, "four")) == []


@pytest.mark.parametrize(
    "url",
    [
        "gh:acme/shop",
        "git@work:acme/shop.git",
        "ssh://git@github.com-home/acme/shop",
        "git@github.com:acme/shop",
        "https://github.com/acme/shop",
        "http://local_proxy@127.0.0.1:41234/git/acme/shop",
    ],
)
def test_an_alias_is_the_same_project(user, url):
    (user.home / ".ssh").mkdir()
    (user.home / ".ssh/config").write_text(f"Include more {'a*/' * 2000}\nHost github.com\n  HostName 192.0.2.7\n")
    (user.home / ".ssh/more").write_text("Host work *-home !other-home # two accounts\n\tHostname=github.com\n")
    user.git("config", "--global", "url.git@work:.insteadOf", "gh:")
    user.git("config", "--global", "url.https://mirror.example/.insteadOf", "https://github.com/")
    clone(user, "shop", url)
    for _ in range(2):  # before the store exists, and once it is noted there
        assert user.json("add-pattern", "Sign tags", "--project")["pattern"]["project"] == "github.com/acme/shop"


def test_what_was_stored_under_an_alias_follows_it(user):
    user.git("config", "--global", "url.https://github.com/.insteadOf", "gh:")
    folder = clone(user, "shop", "gh:acme/shop")
    user.seed({"pattern": "Sign tags", "project": "gh/acme/shop"})
    assert in_force(user, folder) == in_force(user, clone(user, "other", "git@github.com:acme/shop")) == ["Sign tags"]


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
    assert in_force(user, user.cwd) == ["No commits on main"]
    assert not user.bash("git commit")
    user.git("init", "-q", "--bare", *options, tmp_path / "store.git")
    done = user.run("sync-store", tmp_path / "store.git", code=None)
    assert ("SHA-256" in done.stderr) if "--object-format=sha256" in options else done.returncode == 0


@pytest.mark.skipif(sys.platform == "win32", reason="makes a link")
def test_a_link_that_was_checked_out_as_a_file_is_followed(user):
    origin = user.repository("origin", opt_in=True)
    (origin / "AGENTS.md").write_text("# Shop\n")
    (origin / "CLAUDE.md").symlink_to("AGENTS.md")
    user.commit()
    user.git("clone", "-q", "-c", "core.symlinks=false", origin, user.home / "shop")
    user.cwd = user.home / "shop"
    user.rule("Sign tags")
    assert (user.cwd / "CLAUDE.md").read_text() == "AGENTS.md"
    assert block_of(user.cwd / "AGENTS.md") == ["Sign tags"]
    assert user.json("check")["findings"] == []
    assert "- Sign tags" in user.brief()


def test_the_projects_pythonpath_has_no_effect(user):
    (user.home / "libs/pydantic").mkdir(parents=True)
    (user.home / "libs/pydantic/__init__.py").write_text("VERSION = '1.10'\n")
    command = (sys.executable, "-P", "-m", "claude_memory", "add-pattern", "Sign tags")
    assert "Added" in user.shell(*command, env={"PYTHONPATH": str(user.home / "libs")}).stdout


@pytest.mark.skipif(sys.platform == "win32", reason="needs sh")
def test_a_link_to_an_uninstalled_program_says_so(user):
    program = user.home / "gone/claude-memory"
    program.parent.mkdir()
    shutil.copy(shutil.which("claude-memory", path=user.env["PATH"]), program)
    user.shell(program, "init", "--link")
    program.unlink()
    assert "has been uninstalled" in user.shell(user.home / ".local/bin/claude-memory", "rules", code=3).stderr


@pytest.mark.parametrize("prefix", ["gsk_", "xai-", "pplx-", "r8_", "nvapi-", "lin_api_", "hvs.", "GOCSPX-"])
def test_a_bare_key_of_a_common_provider_is_redacted(user, prefix):
    user.add(f"Use {prefix}{'aB3dE6gH9j' * 5} for {prefix}prefixed-names-in-the-settings-file")
    assert "aB3dE6gH9j" not in user.texts()[0]
    assert "prefixed-names" in user.texts()[0]


def test_a_starter_that_is_renamed_and_repointed_at_once_keeps_its_rules(user):
    say(user, clone(user, "starter"), "sign tags")
    app = user.cwd.rename(user.home / "app")
    point(user, app, ONE)
    assert in_force(user, app) == ["Sign tags"]
    assert in_force(user, clone(user, "next")) == []


def test_a_starter_that_is_begun_afresh_is_offered_its_rules(user):
    say(user, clone(user, "app"), "sign tags")
    remove_tree(user.cwd)
    folder = clone(user, "app", f"https://{ONE}")
    user.run(*user.hook("SessionStart")["systemMessage"].partition("!claude-memory ")[2].split())
    assert in_force(user, folder) == ["Sign tags"]


def test_a_clone_that_changes_its_remote_keeps_its_mutes(user):
    other, leaving = clone(user, "other"), clone(user, "leaving")
    user.run("mute", user.add("Sign tags", "--global"))
    user.run("add-pattern", "Squash merges", "--project", cwd=other)
    point(user, leaving, "example.org/me/fork")
    assert in_force(user, leaving) == []
    assert in_force(user, other) == ["Squash merges"]
