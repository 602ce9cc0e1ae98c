import sys

import pytest
from helpers.platforms import fits_a_screen
from support import PROGRAM


def test_help_fits_a_screen_and_leads_to_the_rest(user):
    for command in ((), ("add-pattern",), ("remember",), ("edit",)):
        short, whole = user.run(*command, "--help").stdout, user.run(*command, "--help-all").stdout
        assert fits_a_screen(short)
        assert "--help-all" in short
        assert len(whole) > len(short)
    assert "decay-report" in user.run("--help-all").stdout
    assert "--restore-step" in user.run("add-pattern", "--help-all").stdout


def test_the_words_that_people_try(user):
    said = user.run("remember", "Use pnpm, not npm", "--guard-mode", "pause", "--guard-command", "npm install").stdout
    assert ".jsonl" not in said
    for command in (("list",), ("search", "pnpm"), ("rules",)):
        shown = user.run(*command).stdout
        assert "Use pnpm, not npm" in shown
        assert "confidence" not in shown
    assert "npm install" in shown


@pytest.mark.parametrize("command, module", [("serve", "mcp"), ("web", "flask")])
def test_a_missing_extra_gets_one_line(user, command, module):
    script = f"import sys; sys.modules[{module!r}] = None; from claude_memory.__main__ import main; main()"
    (line,) = user.shell(sys.executable, "-c", script, command, code=2).stderr.splitlines()
    assert "pip install '.[" in line


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pty")
def test_colour_pipes_and_completion(user):
    user.seed(*(f"Lesson {number}" for number in range(2000)))
    in_terminal = [sys.executable, "-c", "import pty, sys; pty.spawn(sys.argv[1:])", PROGRAM, "query", "lesson"]
    assert "\x1b[" in user.shell(*in_terminal).stdout
    assert "\x1b" not in user.shell(*in_terminal, env={"NO_COLOR": "1"}).stdout
    assert user.shell("sh", "-c", "claude-memory list-patterns | head -1").stderr == ""
    completing = {"_CLAUDE_MEMORY_COMPLETE": "complete_bash", "COMP_WORDS": "claude-memory syn", "COMP_CWORD": "1"}
    assert user.run(env=completing).stdout.split() == ["sync-rules", "sync-store"]
