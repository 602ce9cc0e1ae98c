import json
import os
import shutil
import sys
from pathlib import Path

import filelock
import pytest
from support import PROGRAM, ROOT, edit_json, snapshot

from claude_memory import __version__
from claude_memory.store import fault_log

OURS = "tell-once@claude-memory"
CLIENT = os.environ.get("TEST_CLAUDE_CLIENT")


def complaints(user):
    return user.run("doctor", code=1).stdout


def record(user, name, root):
    """As `claude plugin install` does."""
    (user.config / "plugins").mkdir(parents=True, exist_ok=True)
    installs = {"version": 2, "plugins": {name: [{"scope": "user", "installPath": str(root)}]}}
    (user.config / "plugins/installed_plugins.json").write_text(json.dumps(installs))
    (user.config / "settings.json").write_text(json.dumps({"enabledPlugins": {name: True}}))


@pytest.fixture
def environment(user):
    """That of a marketplace install, once built."""
    if sys.platform == "win32":
        pytest.skip("links a POSIX environment")
    root = user.config / "plugins/cache/ours"
    for name in (".claude-plugin", "hooks", "bin"):
        shutil.copytree(ROOT / name, root / name)
    record(user, OURS, root)
    built = user.config / "plugins/data/tell-once-claude-memory" / __version__
    built.mkdir(parents=True)
    (built / "bin").symlink_to(Path(PROGRAM).parent)
    (built / "ready").touch()
    return built


def test_doctor_says_when_capture_is_dead(user):
    user.session().record(type="turn", words="Hello").hook()
    assert "Capture is dead" in user.run("doctor", code=1).stdout


def test_firing_the_hooks_leaves_the_store_alone(user):
    user.run("init")
    before = snapshot(user.config)
    assert "All is well" in user.run("doctor").stdout
    assert snapshot(user.config) == before
    assert not user.faults()


def test_a_marketplace_install_is_well(user, environment):
    user.run("doctor")


def test_a_launcher_with_no_program_behind_it(user, environment):
    (environment / "bin").unlink()
    assert "does not start" in complaints(user)


def test_an_environment_that_was_never_built(user, environment):
    (environment / "ready").unlink()
    assert "not set up" in complaints(user)


def test_a_hook_that_is_not_registered(user, environment):
    edit_json(user.config / "plugins/cache/ours/hooks/hooks.json", lambda file: file["hooks"].pop("PreToolUse"))
    assert "lacks our hooks for PreToolUse" in complaints(user)


def test_a_plugin_disabled_in_local_settings(user, environment):
    (user.repository() / ".claude").mkdir()
    (user.cwd / ".claude/settings.local.json").write_text(json.dumps({"enabledPlugins": {OURS: False}}))
    assert "settings.local.json" in complaints(user)


def test_a_namesake_displaces_us(user):
    user.run("init")
    record(user, "tell-once@other", user.home)
    assert "claude plugin uninstall tell-once@other" in complaints(user)


def test_a_plugin_named_memory_does_not(user):
    user.run("init")
    record(user, "memory@other", user.home)
    user.run("doctor")


@pytest.mark.skipif(not CLIENT, reason="needs TEST_CLAUDE_CLIENT")
def test_the_folder_disabled_by_the_real_client(user):
    user.run("init")
    quiet = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
    user.shell(CLIENT, "plugin", "disable", "tell-once@skills-dir", env=quiet)
    assert "is disabled" in complaints(user)


def test_a_workflows_journal_is_no_transcript(user):
    folder = user.session("Always use uv").path.parent / "workflows/wf_1"
    folder.mkdir(parents=True)
    (folder / "journal.jsonl").write_text('{"type": "started", "key": "a"}\n')
    assert "Capture is dead" not in complaints(user)


def test_doctor_reads_nothing_while_the_lock_is_held(user):
    user.run("init")
    fault_log.log_fault(str(user.store), "A hook failed")
    with filelock.FileLock(user.store / "lock"):
        (finding,) = user.json("doctor", "--clear", code=1)["findings"]
    assert "is holding" in finding["message"]
    assert user.faults()


def test_doctor_prints_no_private_text(user):
    user.run("init")
    user.seed({"pattern": "Bill Acme by the hour", "private": True})
    user.seed({"pattern": "Acme pays late", "private": True, "confidence": "Acme"})
    fault_log.log_fault(str(user.store), "ValueError: Bill Acme by the hour")
    findings = user.json("doctor", code=1)["findings"]
    assert [one["kind"] for one in findings] == ["store", "hook"]
    assert "Acme" not in json.dumps(findings)


def test_doctor_keeps_a_sound_cache(user):
    user.run("init")
    user.session("Always use uv").hook()
    (path,) = (user.store / "cache").glob("*.sqlite")
    os.link(path, user.home / "same")
    user.run("doctor")
    assert path.samefile(user.home / "same")
