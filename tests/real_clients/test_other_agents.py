"""Codex, Gemini and Copilot, as they really run."""

import json
import os
import shutil

import agents
import pytest
from scripted_api import bash, reply, tool
from support import PROGRAM, ROOT

pytestmark = pytest.mark.skipif(not agents.FOLDER, reason="set TEST_AGENTS to a folder with the three programs")
PNPM = "Use pnpm instead of npm"
SAVE = f"claude-memory add-pattern '{PNPM}' --quote 'use pnpm, not npm' --guard-mode pause --guard-command npm"


@pytest.fixture
def start(user):
    """Gives an agent with nothing of ours installed. `npm` and `pnpm` note that they ran."""
    user.env.pop("CLAUDE_MEMORY_NOW", None)
    (user.home / "bin").mkdir(exist_ok=True)
    for name in ("npm", "pnpm"):
        (user.home / "bin" / name).write_text(f'#!/bin/sh\necho {name} "$@" >> "$HOME/ran"\n')
        (user.home / "bin" / name).chmod(0o755)
    node = os.path.dirname(shutil.which("node"))
    user.env["PATH"] = os.pathsep.join([str(user.home / "bin"), os.path.dirname(PROGRAM), node, "/usr/bin", "/bin"])
    if user.cwd == user.home:
        user.repository()
    # Scripted runs stand in for a person.
    user.run("config", "attended", "sdk-cli", *(one.scripted_by for one in agents.ALL.values()))
    made = []
    yield lambda name: made.append(agents.ALL[name](user)) or made[-1]
    for one in made:
        one.close()


@pytest.fixture(params=agents.ALL)
def agent(request, user, start):
    made = start(request.param)
    user.run("init", "--client", made.name, "--yes")
    return made


def ran(user):
    return (user.home / "ran").read_text().splitlines() if (user.home / "ran").exists() else []


def test_a_correction_is_saved_told_guarded_and_captured(user, agent):
    first = agent.run("no, use pnpm, not npm", agent.shell(SAVE), permitted=False)[0]
    assert "claude-memory add-pattern" in first
    assert [(one["pattern"], "status" in one) for one in user.stored().values()] == [(PNPM, False)]

    user.add("Leave gen/ alone", "--project", "--guard-mode", "deny", "--guard-path", "gen/**")
    user.add("Ask before tagging", "--project", "--guard-mode", "ask", "--guard-command", "pnpm tag")
    user.add("Mind the notes", "--project", "--guard-path", "notes.md")
    user.add("Use npm in legacy/", "--path", "legacy/", "--supersedes", PNPM)
    user.add(
        "Run the check before publishing",
        "--project",
        "--guard-mode=deny",
        "--guard-command=pnpm publish",
        "--guard-requires=sh check",
    )
    user.rule("Sign release tags")
    (user.cwd / agent.instructions).write_text("- Sign release tags\n")
    for folder in ("gen", "legacy"):
        (user.cwd / folder).mkdir()
    steps = [agent.shell("npm install"), agent.write("a.txt", "gen/b.txt"), agent.write("notes.md")]
    steps += [agent.shell("npm ci", user.cwd / "legacy"), agent.shell("sh check"), agent.shell("pnpm publish early")]
    steps += [agent.shell("echo true > check"), agent.shell("sh check"), agent.shell("pnpm publish late")]
    steps += [agent.shell("pnpm tag")] if agent.name != "copilot" else []
    requests = agent.run("get the shop ready", *steps, reply("The shop is ready."))
    assert f"- {PNPM} (not in legacy/) [guarded]" in requests[0]
    assert (requests[0] + agent.api.system).count("- Sign release tags") == 1
    assert f"Paused by the user's rule: {PNPM}" in requests[-1]
    assert "Remembered for this call" in requests[-1]
    assert ran(user) == ["npm ci", "pnpm publish late"]
    assert sorted(path.name for path in user.cwd.rglob("*.*") if ".git" not in path.parts) == [
        agent.instructions,
        "notes.md",
    ]

    (entry,) = [text for path in (user.store / "diary").iterdir() if "shop ready" in (text := path.read_text())]
    assert f"**Agent**: {agent.name.title()}" in entry
    assert entry.count("<!-- said") == 1
    assert "- notes.md <!-- edited" in entry
    assert "`sh check` failed" in entry
    assert "gen/b.txt <!-- edited" not in entry
    shutil.rmtree(user.store / "diary")
    assert len(user.json("diary", "capture")["entries"]) == 2
    assert "use pnpm, not npm" in user.run("reflect", "--for-claude").stdout + str(user.stored())
    assert user.json("backtest", PNPM, "--command", "sh check")["fired"] == 2

    user.run("uninstall", "--client", agent.name)
    assert "claude-memory" not in agent.run("once more", agent.shell("npm again"))[0].replace(str(ROOT), "")
    assert ran(user)[-1] == "npm again"


def test_a_scripts_prompt_puts_nothing_in_force(user, agent):
    user.run("config", "attended", "[]")
    agent.run("From now on, use pnpm, not npm.", agent.shell(SAVE), permitted=False)
    assert user.json("rules")["rules"] == []


def test_a_rule_goes_round(user, bare_claude, start):
    codex, gemini, copilot = map(start, agents.ALL)
    user.run("init")
    user.run("init", "--yes", *(f"--client={name}" for name in agents.ALL))

    def try_both(word):
        bare_claude("build it", bash(f"npm {word}"), bash(f"pnpm {word}"), options=["--allowedTools", "Bash"])
        for one in (codex, gemini):
            one.run("build it", one.shell(f"npm {word}"), one.shell(f"pnpm {word}"))

    codex.run("no, use pnpm, not npm", codex.shell(SAVE), permitted=False)
    try_both("before")
    reversal = "claude-memory add-pattern 'Use npm instead of pnpm' --quote 'npm instead of pnpm' --supersedes pnpm"
    copilot.run(
        "We went back to npm instead of pnpm.",
        copilot.shell(f"{reversal} --guard-mode pause --guard-command pnpm"),
        permitted=False,
    )
    try_both("after")
    assert ran(user) == ["pnpm before"] * 3 + ["npm after"] * 3


def test_a_missing_program_blocks_nothing(user, start, agent):
    program = user.home / "gone/claude-memory"
    program.parent.mkdir()
    shutil.copy(PROGRAM, program)
    user.shell(program, "init", "--client", agent.name)
    program.unlink()
    agent.run("build it", agent.shell("npm install"))
    assert ran(user) == ["npm install"]
    assert "does not start" in user.run("doctor", code=1).stdout


def test_codex_models_that_call_tools_from_javascript(user, start):
    codex = start("codex")
    user.run("init", "--client", "codex")
    config = codex.home / "config.toml"
    config.write_text(config.read_text().replace("gpt-5.5", "gpt-6-sol"))
    user.add(PNPM, "--project", "--path", "!legacy/", "--guard-mode", "pause", "--guard-command", "npm")
    (user.cwd / "legacy").mkdir()
    calls = [{"cmd": "npm a"}, {"cmd": "npm b", "workdir": str(user.cwd / "legacy")}]
    codex.run("build it", *(tool("exec", text=f"text(await tools.exec_command({json.dumps(one)}))") for one in calls))
    assert ran(user) == ["npm b"]


@pytest.mark.skipif("TEST_PACKAGING" not in os.environ, reason="downloads packages; set TEST_PACKAGING=1")
@pytest.mark.parametrize(("name", "verb"), [("codex", "add"), ("copilot", "install")])
def test_this_repository_works_as_its_plugin(user, start, source, name, verb):
    agent = start(name)
    agent.env = {key: value for key, value in agent.env.items() if "PROXY" not in key}  # for the packages
    agent.command("plugin", "marketplace", "add", source)
    agent.command("plugin", verb, "tell-once@claude-memory")
    user.add(PNPM, "--project", "--guard-mode", "pause", "--guard-command", "npm")
    for word in ("plugin", "both"):
        requests = agent.run("build it", agent.shell(f"npm {word}"), agent.shell(f"pnpm {word}"))
        assert requests[0].count(f"- {PNPM}") == 1
        assert "In force:" not in requests[-1]
        user.run("init", "--client", name)
    assert ran(user) == ["pnpm plugin", "pnpm both"]


def test_the_edit_of_an_inline_script_is_raised(user, agent):
    user.add("Leave gen/ alone", "--project", "--guard-mode", "deny", "--guard-path", "gen/**")
    (user.cwd / "gen").mkdir()
    script = agent.shell("""node -e "require('fs').writeFileSync('gen/api.js', 'let a')" """.strip())
    requests = agent.run("write the client", script, reply("Done."))
    assert "Your script has broken the user's rule: Leave gen/ alone" in requests[-1]
