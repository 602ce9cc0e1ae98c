import json
import os
import sys

import filelock
import pytest
import yaml
from support import AGENT, PROGRAM, ROOT, snapshot

from claude_memory.store import fault_log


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


def test_the_hook_command_works_in_a_path_with_spaces(user):
    user.run("init", "--starter")
    assert "Ask before" in fire(user, "UserPromptSubmit", prompt="start rewriting the git history")


def test_a_working_launcher_gives_no_warning(user):
    user.run("init")
    assert "does not start" not in fire(user, "SessionStart", source="startup")


@pytest.fixture
def broken_launcher(user):
    user.run("init")
    launcher = user.config / "skills/claude-memory/bin/claude-memory"
    launcher.unlink()
    launcher.symlink_to(user.home / "gone")


def test_a_missing_program_is_announced_at_session_start(user, broken_launcher):
    assert "claude-memory init" in json.loads(fire(user, "SessionStart"))["systemMessage"]


def test_init_mends_the_launcher_that_doctor_names(user, broken_launcher):
    assert "does not start" in user.run("doctor", code=1).stdout
    user.run("init")
    user.run("doctor")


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


def test_the_demo_tells_the_story_in_a_home_of_its_own(user):
    story = user.json("demo")
    assert story["learned"].startswith('Learned: "Always use pnpm instead of npm"')
    assert story["brief"] == ["- Store money as integer cents", "- Always use pnpm instead of npm [guarded]"]
    assert story["claudes_part"]["learned"].startswith('Learned: "Store money as integer cents"')
    assert story["stopped"] == "Paused by the user's rule: Always use pnpm instead of npm"
    assert "- Store money as integer cents" in story["claude_md"]
    assert not user.config.exists()


@pytest.mark.parametrize("command, module", [("serve", "mcp"), ("web", "flask")])
def test_a_missing_extra_gets_one_line(user, command, module):
    script = f"import sys; sys.modules[{module!r}] = None; from claude_memory.__main__ import main; main()"
    (line,) = user.shell(sys.executable, "-c", script, command, code=2).stderr.splitlines()
    assert "pip install '.[" in line


def test_front_matter():
    for path in (ROOT / "SKILL.md", *(ROOT / "commands").iterdir()):
        header = yaml.safe_load(path.read_text().split("---\n")[1])
        assert header["name"] == path.stem.replace("SKILL", "claude-memory")
        assert 20 < len(header["description"]) < 1024


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pty")
def test_colour_pipes_and_completion(user):
    user.seed(*(f"Lesson {number}" for number in range(2000)))
    in_terminal = [sys.executable, "-c", "import pty, sys; pty.spawn(sys.argv[1:])", PROGRAM, "query", "lesson"]
    assert "\x1b[" in user.shell(*in_terminal).stdout
    assert "\x1b" not in user.shell(*in_terminal, env={"NO_COLOR": "1"}).stdout
    assert user.shell("sh", "-c", "claude-memory list-patterns | head -1").stderr == ""
    completing = {"_CLAUDE_MEMORY_COMPLETE": "complete_bash", "COMP_WORDS": "claude-memory syn", "COMP_CWORD": "1"}
    assert user.run(env=completing).stdout.split() == ["sync-rules", "sync-store"]


@pytest.mark.skipif("TEST_PACKAGING" not in os.environ, reason="downloads packages; set TEST_PACKAGING=1")
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_works_outside_the_checkout(user, source):
    index = {
        name: value
        for name, value in os.environ.items()
        if name.upper().startswith(("PIP_", "SSL_", "REQUESTS_CA", "HTTPS_PROXY"))
    }
    user.git("config", "--global", "safe.directory", "*")
    wanted = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        user.shell(sys.executable, "-m", "build", "--outdir", "dist", ROOT, env=index)
        (wanted,) = (user.home / "dist").glob("*.whl")
    user.shell(sys.executable, "-m", "venv", "an env")
    user.shell("an env/bin/python", "-m", "pip", "install", "-q", wanted, env=index)
    for command in ("init", "doctor", "demo"):
        done = user.shell("an env/bin/claude-memory", command)
    assert "Learned rules" in done.stdout
