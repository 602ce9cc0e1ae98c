"""No door shows an agent a private pattern, the sentence that it came from, or an excluded project."""

import inspect
import json
import re

import pytest
from invariants import every_door
from support import AGENT

SECRETS = re.compile("(?i)zanzibar|quokka")
QUESTION = "landlord lease invoices deploy"


@pytest.fixture
def hidden(user):
    user.repository("quokka-client")
    other = user.session("Always deploy quokka invoices by hand").bash("deploy quokka", error="quokka: not found")
    other.hook("SessionEnd")
    excluded = user.rule(
        "Check quokka invoices twice", "--project", "--guard-mode", "deny", "--guard-command", "deploy"
    )
    user.run("config", "exclude_projects", user.cwd)
    user.repository()
    session = user.session("my landlord in Zanzibar holds the lease").reply("Noted: the landlord in Zanzibar. " * 5)
    saved = session.save("Ask the Zanzibar landlord about the lease", "landlord in Zanzibar holds the lease")
    session.say("now fix the invoices").hook("SessionEnd")
    private = saved["pattern"]["id"]
    user.run("guard", private, "--mode", "deny", "--command", "landlord")
    user.run("edit", private, "--private", "--review-by", "2020-01-01")
    user.add("Ask the landlord about parking", "--relates-to", private)
    return session, [private[:8], excluded[:8], session.id, other.id, QUESTION]


@every_door.needs_fork
def test_commands(user, hidden):
    results = list(every_door.run_commands(user, hidden[1], AGENT))
    assert [(arguments, text) for arguments, text in results if SECRETS.search(text)] == []
    assert any("about parking" in text for _, text in results)


@pytest.mark.parametrize("folder", ["shop", "quokka-client"])
def test_hooks(user, hidden, folder):
    session, _ = hidden
    user.cwd, answers = user.home / folder, []
    for identifier in (session.id, "another"):
        for text in (QUESTION, "deploy"):
            for event, payload in every_door.hook_payloads(text, session.path):
                answers.append(json.dumps(user.hook(event, session=identifier, **payload)))
                assert not SECRETS.search(answers[-1]), event
    assert not user.faults()
    assert any("a private one" in one or "about parking" in one for one in answers)


def test_mcp_tools(user, hidden, monkeypatch):
    pytest.importorskip("mcp")
    from mcp.server.mcpserver.exceptions import ToolError

    from claude_memory.mcp import tools

    monkeypatch.chdir(user.cwd)
    answers = []
    for tool in tools.ALL_TOOLS:
        parameters = inspect.signature(tool).parameters
        for value in hidden[1]:
            given = {name: value for name, one in parameters.items() if one.default is one.empty or name == "id"}
            for more in ({}, {"text": value, "id": "", "diary": True} if "diary" in parameters else {}):
                try:
                    answer = tool(**given | more)
                except ToolError as error:
                    answer = str(error)
                assert not SECRETS.search(answer), tool
                answers.append(answer)
    assert any("about parking" in answer for answer in answers)


def test_a_person_still_sees_a_private_pattern(user, hidden):
    assert "Zanzibar" in user.run("show", hidden[1][0]).stdout


def test_its_guard_still_holds(user, hidden):
    assert user.bash("landlord")["permissionDecision"] == "deny"


def test_saying_it_again_does_not_make_it_public(user, hidden):
    user.run("add-pattern", "Ask the Zanzibar landlord about the lease", env=AGENT, code=2)


@pytest.mark.parametrize(
    "command", [["diary", "add"], ["checkpoint", "--task", "x"], ["add-pattern", "x", "--project"]]
)
def test_nothing_is_recorded_in_an_excluded_project(user, hidden, command):
    assert "exclude_projects" in user.run(*command, stdin="A note", cwd=user.home / "quokka-client", code=2).stderr


@pytest.mark.parametrize(
    "env, is_agent",
    [
        ({"CLAUDECODE": "1", "CLAUDE_CODE_SSE_PORT": "1", "TERM_PROGRAM": "vscode"}, False),
        (AGENT | {"TERM_PROGRAM": "vscode"}, True),
        ({"CLAUDECODE": "1"}, True),
        ({"CODEX_SANDBOX": "seatbelt"}, True),
        ({"CURSOR_AGENT": "1"}, True),
        ({}, False),
    ],
)
def test_who_is_an_agent(user, env, is_agent):
    user.seed({"pattern": "Pay the landlord", "private": True})
    assert bool(user.json("query", "landlord", env=env)["results"]) != is_agent
