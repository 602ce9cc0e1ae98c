"""The install from inside Claude Code, in a home that has only Python and git."""

import os
import shutil
import time

import pytest
from scripted_api import bash
from support import edit_json

from claude_memory import __version__

PLUGIN = "tell-once@claude-memory"
PNPM = "Use pnpm instead of npm"
SAVE = f"claude-memory add-pattern '{PNPM}' --quote 'no, pnpm' --guard-mode pause --guard-command npm"


@pytest.mark.parametrize("name", ["plugin.json", "marketplace.json"])
def test_the_repository_is_valid(user, bare_claude, source, name):
    assert "passed" in user.shell("claude", "plugin", "validate", "--strict", source / ".claude-plugin" / name).stdout


@pytest.mark.skipif("TEST_PACKAGING" not in os.environ, reason="downloads packages; set TEST_PACKAGING=1")
def test_install_correct_upgrade_and_uninstall(user, bare_claude, source):
    claude, ran = bare_claude, user.home / "npm-ran"
    (user.home / "bin/npm").write_text('#!/bin/sh\ntouch "$HOME/npm-ran"\n')
    (user.home / "bin/npm").chmod(0o755)

    def assert_in_force():
        requests = claude("go on", bash("npm install"), options=["--allowedTools", "Bash(npm *)"])
        assert requests[0].count(f"- {PNPM}") == 1
        assert PNPM in requests[-1].partition('"tool_result"')[2]
        assert not ran.exists()

    user.shell("claude", "plugin", "marketplace", "add", "owner/repo")
    user.shell("claude", "plugin", "install", PLUGIN)
    user.run("config", "attended", "sdk-cli")  # `-p` stands in for a person.
    claude("no, pnpm", bash(SAVE))
    assert claude.result["permission_denials"] == []
    assert user.texts() == [PNPM]
    assert_in_force()
    assert "what takes judgement" in claude("/diary")[0]
    assert "no, pnpm" in claude("/reflect")[0]

    claude("set up", bash("claude-memory init --link --project"), options=["--allowedTools", "Bash"])
    on_path = user.home / ".local/bin/claude-memory"
    assert __version__ in user.shell(on_path, "--version").stdout
    assert not (user.config / "skills/claude-memory").exists()

    for name in (".claude-plugin/plugin.json", "claude_memory/__init__.py"):
        (source / name).write_text((source / name).read_text().replace(__version__, "99.0.0"))
    user.git("commit", "-qam", "Release again", cwd=source)
    user.shell("claude", "plugin", "marketplace", "update", "claude-memory")
    user.shell("claude", "plugin", "update", PLUGIN)
    assert_in_force()
    assert "99.0.0" in user.shell(on_path, "--version").stdout

    user.run("init")
    assert_in_force()  # Once, with both routes installed.
    assert "/plugin uninstall" in user.shell(on_path, "uninstall").stdout
    user.shell("claude", "plugin", "uninstall", PLUGIN)
    assert not on_path.exists()
    assert not list(user.config.glob("plugins/data/tell-once-claude-memory/*"))
    assert user.texts() == [PNPM]
    assert PNPM not in claude("hello")[0]
    assert_git_still_merges(user)


def assert_git_still_merges(user):
    path = user.cwd / "CLAUDE.md"
    path.write_text("a\nb\nc\nd\ne\n")
    user.commit()
    assert "claude-memory" in user.git("check-attr", "merge", "CLAUDE.md")
    user.git("switch", "-qc", "other")
    path.write_text("A\nb\nc\nd\ne\n")
    user.commit()
    user.git("switch", "-q", "main")
    path.write_text("a\nb\nc\nd\nE\n")
    user.commit()
    user.git("merge", "other")
    assert path.read_text() == "A\nb\nc\nd\nE\n"


@pytest.mark.skipif("TEST_PACKAGING" not in os.environ, reason="downloads packages; set TEST_PACKAGING=1")
def test_a_teams_own_marketplace_works_beside_the_projects_python(user, bare_claude, source):
    edit_json(source / ".claude-plugin/marketplace.json", lambda listing: listing.update(name="acme-tools"))
    user.git("commit", "-qam", "Rename", cwd=source)
    (user.cwd / "libs").mkdir()
    (user.cwd / "libs/json.py").write_text("raise ImportError\n")
    user.shell("claude", "plugin", "marketplace", "add", "owner/repo")
    user.shell("claude", "plugin", "install", "tell-once@acme-tools")
    user.run("config", "attended", "sdk-cli")
    user.env |= {"PIP_USER": "yes", "PYTHONPATH": str(user.cwd / "libs")}
    bare_claude("no, pnpm", bash(SAVE))
    assert user.texts() == [PNPM]


@pytest.mark.skipif("TEST_PACKAGING" not in os.environ, reason="downloads packages; set TEST_PACKAGING=1")
@pytest.mark.parametrize("is_in_repository", [True, False])
def test_a_teammate_gets_the_guards_by_cloning(user, terminal, source, is_in_repository):
    if is_in_repository:
        shutil.copytree(source, user.cwd / "tools/memory", ignore=shutil.ignore_patterns(".git"))
    said = user.run("init", "--project", "--team-plugin", "tools/memory" if is_in_repository else "owner/repo").stdout
    assert (f"/plugin install {PLUGIN}" in said) != is_in_repository
    user.rule(PNPM, "--guard-mode", "deny", "--guard-command", "npm")
    shutil.rmtree(user.config)
    terminal.start()
    deadline = time.monotonic() + 120
    while not (user.config / "plugins/known_marketplaces.json").exists():
        assert time.monotonic() < deadline, terminal.tmux("capture-pane", "-p")
        time.sleep(0.5)
    terminal.tmux("kill-server")
    if not is_in_repository:
        user.shell("claude", "plugin", "install", PLUGIN)
    terminal.api.script[:] = [bash("npm install")]
    user.shell("claude", "-p", "go on", "--allowedTools", "Bash")
    assert f"Blocked by this repository's rule: {PNPM}" in terminal.api.requests[-1]
