"""Claude Code's Bash sandbox, which makes the store read-only."""

import json

import pytest
from support import AGENT

from claude_memory.clients.claude_code import sandbox

ON = {"enabled": True}


def configure(path, settings, **others):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps({"sandbox": settings, **others}))
    return path


@pytest.mark.parametrize("name", ["../.claude/settings.json", ".claude/settings.json", ".claude/settings.local.json"])
def test_doctor_sees_it_in_any_settings_file(user, name):
    configure(user.repository() / name, ON)
    assert "init --sandbox" in user.run("doctor", code=1).stdout


@pytest.mark.parametrize(
    ("settings", "blocks"),
    [
        ({"enabled": False}, False),
        ({"excludedCommands": ["claude-memory *"]}, False),
        ({"filesystem": {"allowWrite": ["~/.claude/memory"]}}, False),
        ({"filesystem": {"allowWrite": ["~/.claude/mem"]}}, True),
        ({"filesystem": {"allowWrite": ["~/.claude/memory"], "denyWrite": ["~/.claude"]}}, True),
    ],
)
def test_what_lifts_it(user, settings, blocks):
    configure(user.config / "settings.json", ON)
    configure(user.config / "settings.local.json", settings)
    assert bool(sandbox.find_obstacle()) == blocks


def test_init_offers_the_setting_and_edits_nothing(user):
    path = configure(user.config / "settings.json", ON)
    assert "init --sandbox" in user.run("init").stdout
    assert json.loads(path.read_text()) == {"sandbox": ON}


def test_init_adds_it_when_asked_and_keeps_the_rest(user):
    path = configure(user.config / "settings.json", ON | {"filesystem": {"allowWrite": ["/data"]}}, model="opus")
    user.run("init", "--sandbox")
    allowed = {"filesystem": {"allowWrite": ["/data", "~/.claude/memory"]}}
    assert json.loads(path.read_text()) == {"sandbox": ON | allowed, "model": "opus"}


def test_an_agent_may_not_widen_its_own_sandbox(user):
    path = configure(user.config / "settings.json", ON)
    assert "own terminal" in user.run("init", "--sandbox", env=AGENT, code=None).stderr
    assert json.loads(path.read_text()) == {"sandbox": ON}
