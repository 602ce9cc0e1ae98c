import json
import os
import sys

import pytest
import yaml
from support import PROGRAM, ROOT, snapshot


def test_init_repeats_and_uninstall_reverses_it(user):
    user.config.mkdir()
    (user.config / "settings.json").write_text('{"hooks": {"Stop": []}, broken')
    before = snapshot(user.home)
    assert "your own words" in user.run("init").stdout and user.json("init")["files"] == []
    user.add("Sign tags")
    user.run("uninstall")
    assert {name: data for name, data in snapshot(user.home).items() if "memory/" not in name} == before
    assert user.texts() == ["Sign tags"] and not (user.config / "skills").exists()


def test_the_hook_command_works_with_spaces_and_without_the_package(user):
    user.run("init", "--starter")
    user.run("doctor")
    plugin = user.config / "skills/claude-memory"
    command = json.loads((plugin / "hooks/hooks.json").read_text())["hooks"]["UserPromptSubmit"][0]["hooks"][0][
        "command"
    ]
    call = {
        "stdin": json.dumps({"hook_event_name": "UserPromptSubmit", "prompt": "start rewriting the git history"}),
        "env": {"CLAUDE_PLUGIN_ROOT": str(plugin)},
    }
    assert "Ask before" in user.shell("sh", "-c", command, **call).stdout
    (plugin / "bin/claude-memory").unlink()
    (plugin / "bin/claude-memory").symlink_to("/gone")
    assert user.shell("sh", "-c", command, **call).stderr == ""
    assert "does not start" in user.run("doctor", code=1).stdout
    user.run("init")
    user.run("doctor")


def test_doctor_keeps_a_sound_cache(user):
    user.run("init")
    user.session("Always use uv").hook()
    (path,) = (user.store / "cache").iterdir()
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
    assert [path.read_text() for path in skill.parent.iterdir()] == ["edited"] and os.path.exists(kept)
    user.run("init")


def test_the_demo_tells_the_story_in_a_home_of_its_own(user):
    story = user.json("demo")
    assert story["learned"].startswith('Learned: "Always use pnpm instead of npm"')
    assert story["brief"] == ["- Always use pnpm instead of npm"]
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
        assert header["name"] == path.stem.replace("SKILL", "claude-memory") and 20 < len(header["description"]) < 1024


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pty")
def test_colour_pipes_and_completion(user):
    user.seed(*(f"Lesson {number}" for number in range(2000)))
    in_terminal = [sys.executable, "-c", "import pty, sys; pty.spawn(sys.argv[1:])", PROGRAM, "query", "lesson"]
    assert (
        "\x1b[" in user.shell(*in_terminal).stdout
        and "\x1b" not in user.shell(*in_terminal, env={"NO_COLOR": "1"}).stdout
    )
    assert user.shell("sh", "-c", "claude-memory list-patterns | head -1").stderr == ""
    completing = {"_CLAUDE_MEMORY_COMPLETE": "complete_bash", "COMP_WORDS": "claude-memory syn", "COMP_CWORD": "1"}
    assert user.run(env=completing).stdout.split() == ["sync-rules"]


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
