import json
import random

import pytest
from helpers.played_sessions import SESSION, Played

from claude_memory.clients import OTHER_CLIENT_NAMES, transcripts


@pytest.fixture(params=OTHER_CLIENT_NAMES)
def played(request, user):
    user.repository()
    return Played(user, request.param)


def test_a_hook_learns_no_order_and_plain_reflect_does(user, played):
    played.say("From now on, use pnpm instead of npm.")
    assert "Learned" not in played.stop()
    assert user.texts() == []
    user.run("reflect")
    assert user.texts() == ["Use pnpm instead of npm"]
    assert '"deny"' in played.call("npm ci")


def test_our_own_stop_text_is_not_the_users_word(user, played):
    guard = ("--guard-mode=pause", "--guard-on=finish", "--guard-requires=make")
    user.add("From now on, always run make", *guard)
    played.say("Tidy the cart module")
    played.call("echo 1 > a.py", is_over=True)
    answer = json.loads(played.stop())
    assert answer["decision"] == "block"
    played.say(answer["reason"], is_typed=False)
    assert "block" not in played.stop(stop_hook_active=True)
    (entry,) = (user.store / "diary").iterdir()
    assert "Tidy the cart" in entry.read_text()
    assert "Before you finish" not in entry.read_text()


@pytest.mark.parametrize("ending", ["--global", '--why "$HOME" --yes', "--source other"])
def test_a_save_that_reaches_further_never_runs_unasked(played, ending):
    played.say("Sign the tags, please.")
    answer = played.call(f"claude-memory add-pattern 'Sign tags' --quote 'sign the tags' {ending}")
    expected = {"codex": '"deny"', "gemini": '"ask"'}.get(played.client)
    assert expected in answer if expected else '"allow"' not in answer


@pytest.mark.parametrize("client", ["gemini", "copilot"])
def test_the_brief_comes_again_after_a_compaction(user, client):
    user.add("Sign tags")
    played = Played(user, client)
    played.hook("", "SessionStart", source="startup")
    assert "Sign tags" not in played.say("hello")
    played.record(gemini={"$patch": {"removeIds": ["1"]}}, copilot={"type": "session.compaction_complete", "data": {}})
    assert ["Sign tags" in played.say("go on") for _ in range(2)] == [True, False]


def test_the_brief_leaves_out_only_what_that_client_loads(user, played):
    user.run("init", "--project")
    user.rule("Sign tags")
    user.rule("Squash merges", "--global")
    brief = played.hook("SessionStart", "SessionStart", source="startup")
    assert "Squash merges" in brief
    assert ("Sign tags" in brief) == (played.client != "copilot")


@pytest.mark.parametrize("client", OTHER_CLIENT_NAMES)
@pytest.mark.parametrize(
    "payload", ["", "[", "[]", '{"toolName": 3, "hook_event_name": "PreToolUse", "tool_input": 1}']
)
def test_any_payload_exits_0(user, client, payload):
    assert "deny" not in user.run("hook", "--client", client, stdin=payload).stdout


@pytest.mark.parametrize("seed", range(10))
def test_a_damaged_transcript_is_read_as_far_as_it_goes(played, seed):
    chance = random.Random(seed)
    for number in range(3):
        played.record(
            codex={
                "type": "event_msg",
                "payload": {"type": "item_completed", "thread_id": SESSION, "item": {"type": "FileChange"}},
            },
            gemini={"type": "gemini", "toolCalls": [{"result": [number]}]},
            copilot={"type": "tool.execution_start", "data": number},
        )
    first, *rest = played.path.read_bytes().splitlines(keepends=True)
    played.path.write_bytes(first + b"".join(line[: chance.randrange(len(line))] + b"\n" + line for line in rest))
    played.say("Tidy the cart")
    assert [act.text for act in transcripts.read(str(played.path), calls=True).acts] == ["Tidy the cart"]


@pytest.mark.parametrize("client", ["codex", "gemini"])
def test_only_a_plain_save_is_left_to_the_clients_own_permission(user, client):
    user.repository()
    user.run("config", "hooks_off", "approval")
    played, save = Played(user, client), "claude-memory add-pattern 'Sign tags' --quote 'sign the tags'"
    played.say("Sign the tags, please.")
    commands = (save, "grep 'claude-memory add-pattern' README.md", f'bash -c "{save} --yes"', f"true && {save}")
    assert ["ecision" in played.call(command) for command in commands] == [False, False, True, True]
