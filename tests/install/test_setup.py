import json
import os
import shutil
import sys
import zlib

import pytest
from support import AGENT, snapshot

from claude_memory.clients.claude_code import plugin


def fire(user, event, **fields):
    """Runs the registered command, as the client does."""
    plugin = user.config / "skills/claude-memory"
    (registration,) = json.loads((plugin / "hooks/hooks.json").read_text())["hooks"][event]
    (hook,) = registration["hooks"]
    payload = json.dumps({"hook_event_name": event, **fields})
    program = hook["command"].replace("${CLAUDE_PLUGIN_ROOT}", str(plugin))
    command = [program, *hook["args"]] if "args" in hook else ["sh", "-c", program]
    done = user.shell(*command, stdin=payload, env={"CLAUDE_PLUGIN_ROOT": str(plugin)})
    assert done.stderr == ""
    return done.stdout


@pytest.fixture
def broken_launcher(user):
    user.run("init")
    launcher = user.config / "skills/claude-memory/bin/claude-memory"
    launcher.unlink()
    launcher.symlink_to(user.home / "gone")


def test_init_says_what_is_recorded(user):
    assert "your own words" in user.run("init").stdout


def test_init_again_writes_nothing(user):
    user.run("init")
    assert user.json("init")["files"] == []


def test_uninstall_reverses_init_and_keeps_the_memory(user):
    user.config.mkdir()
    (user.config / "settings.json").write_text('{"hooks": {"Stop": []}, broken')
    before = snapshot(user.home)
    user.run("init")
    user.add("Sign tags")
    user.run("uninstall")
    assert {name: data for name, data in snapshot(user.home).items() if "memory/" not in name} == before
    assert user.texts() == ["Sign tags"]
    assert not (user.config / "skills").exists()


@pytest.mark.parametrize("mode", ["ask", "deny"])
@pytest.mark.parametrize("opt_in", [False, True])
def test_an_agent_needs_consent_to_uninstall_a_firm_guard_of_any_project(user, mode, opt_in):
    user.run("init")
    user.repository(opt_in=opt_in)
    user.run("guard", user.rule("Never force push", "--project"), "--mode", mode, "--command", "git push -f")
    user.cwd = user.home
    assert "--yes" in user.run("uninstall", env=AGENT, code=2).stderr
    assert user.json("uninstall", "--yes", env=AGENT)["removed"]


def test_an_agent_needs_consent_to_uninstall_a_private_guard(user):
    user.run("init")
    user.seed(
        {
            "pattern": "Hush",
            "private": True,
            "project": os.path.abspath("/gone"),
            "guard": {"mode": "deny", "command": "rm"},
        }
    )
    user.run("uninstall", env=AGENT, code=2)


def test_an_agent_may_uninstall_when_no_guard_is_firm(user):
    user.run("init")
    user.run("guard", user.rule("Never force push"), "--mode", "remind", "--command", "git push -f")
    assert user.json("uninstall", env=AGENT)["removed"]


def test_the_hook_command_works_in_a_path_with_spaces(user):
    user.run("init", "--starter")
    assert "Ask before" in fire(user, "UserPromptSubmit", prompt="start rewriting the git history")


def test_a_working_launcher_gives_no_warning(user):
    user.run("init")
    assert "does not start" not in fire(user, "SessionStart", source="startup")


def test_a_missing_program_is_announced_at_session_start(user, broken_launcher):
    assert "claude-memory init" in json.loads(fire(user, "SessionStart"))["systemMessage"]


def test_init_mends_the_launcher_that_doctor_names(user, broken_launcher):
    assert "does not start" in user.run("doctor", code=1).stdout
    user.run("init")
    user.run("doctor")


def test_files_that_are_not_ours_are_kept(user):
    skill = user.config / "skills/claude-memory/SKILL.md"
    skill.parent.mkdir(parents=True)
    skill.write_text("mine")
    user.run("init", code=3)
    user.run("uninstall")
    skill.unlink()
    user.run("init")
    skill.write_text("edited")
    (kept,) = user.json("uninstall")["kept"]
    assert [path.read_text() for path in skill.parent.iterdir()] == ["edited"]
    assert os.path.exists(kept)
    user.run("init")


@pytest.mark.skipif(sys.platform == "win32", reason="needs sh")
def test_a_link_to_an_uninstalled_program_says_so(user):
    program = user.home / "gone/claude-memory"
    program.parent.mkdir()
    shutil.copy(shutil.which("claude-memory", path=user.env["PATH"]), program)
    user.shell(program, "init", "--link")
    program.unlink()
    assert "has been uninstalled" in user.shell(user.home / ".local/bin/claude-memory", "rules", code=3).stderr


def test_init_upgrades_a_plugin_named_memory(user):
    root, old = user.config / "skills/claude-memory", b'{"name": "memory"}'
    (root / ".claude-plugin").mkdir(parents=True)
    (root / ".claude-plugin/plugin.json").write_bytes(old)
    (root / ".installed.json").write_text(json.dumps({".claude-plugin/plugin.json": zlib.crc32(old)}))
    assert user.json("init")["kept"] == []
    assert json.loads((root / ".claude-plugin/plugin.json").read_text())["name"] == plugin.NAME
