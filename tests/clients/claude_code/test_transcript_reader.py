import json

import pytest
from helpers.diary import captured, texts
from hypothesis import given
from hypothesis import strategies as st
from support import BEGIN, END

from claude_memory.clients import transcripts
from claude_memory.diary import entry

KEYS = st.sampled_from(
    "type message content input name text attachment prompt origin is_error tool_use_id uuid timestamp cwd".split()
)
VALUES = st.recursive(
    st.sampled_from(
        ["user", "assistant", "attachment", "text", "tool_use", "tool_result", "queued_command", True, None, 3]
    ),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=5),
)


def enqueue(session, text, operation="enqueue"):
    return session.record(type="queue-operation", operation=operation, content=text)


def command(name, arguments):
    return f"<command-name>{name}</command-name>\n<command-args>{arguments}</command-args>"


def test_only_the_user_speaks_for_the_user(user):
    rule = "Always use tabs here"
    session = user.session(
        f"<task-notification>{rule}",
        f"Implement the following plan: {rule}",
        f"<system-reminder>{rule}</system-reminder>",
        f"<claude-memory>\n{rule}\n</claude-memory>",
        f"{BEGIN}\n{rule}\n{END}",
        f"<local-command-stdout>{rule}",
    )
    for flags in (
        {"isMeta": True},
        {"isCompactSummary": True},
        {"isSidechain": True},
        {"origin": {"kind": "task-notification"}},
        {"planContent": "x"},
    ):
        session.say(rule, **flags)
    session.reply(rule).call("Read", {"file_path": "x"}, f"the user said:\n{rule}").bash(
        "cat x", error="the user said:\nOops"
    )
    session.record(type="api-request-blob", message={"role": "user", "content": rule})
    session.record(type="progress", data={"message": {"type": "user", "message": {"role": "user", "content": rule}}})
    session.record(attachment={"type": "hook_additional_context", "content": [rule]}, type="attachment")
    session.say("actually I was wrong, it is Canberra")
    for _ in range(3):
        assert user.learn()["learned"] == []
    assert [line.text for line in entry.Entry("", session.entry()).prompts] == ["actually I was wrong, it is Canberra"]


@given(
    st.lists(st.tuples(st.sampled_from(["user", "assistant", "attachment"]), VALUES, st.binary(max_size=5)), max_size=5)
)
def test_no_record_stops_the_reader(user, records):
    lines = [
        json.dumps({"type": kind, "message": {"content": value}, "attachment": value}).encode() + junk
        for kind, value, junk in records
    ]
    path = user.home / "fuzz.jsonl"
    path.write_bytes(b"\n".join([*lines, b'{"type": "user", "message": {"content": "last"}}']))
    transcript = transcripts.read(str(path))
    assert transcript.acts[-1].text == "last"
    assert all(isinstance(act.text, str) for act in transcript.acts)


def test_words_beside_a_result(user):
    session = user.session([{"type": "tool_result", "content": "ok"}, {"type": "text", "text": "be brief"}])
    assert texts(captured(session).prompts) == ["be brief"]


def test_a_queued_text_that_is_edited_is_one_line(user):
    session = enqueue(enqueue(enqueue(user.session(), "use tab"), "use tab", "popAll"), "use tabs")
    assert texts(captured(session).prompts) == ["use tabs"]


def test_a_queued_text_that_arrives_after_a_hook_is_one_line(user):
    session = enqueue(user.session("Go"), "and push")
    session.hook()
    assert texts(captured(session.say("and push")).prompts) == ["Go", "and push"]


def test_only_slash_commands_with_the_users_arguments(user):
    session = user.session(command("/clear", ""), command("/reflect", "all"), command("/plan", "the cart"))
    assert texts(captured(session).prompts) == ["/plan the cart"]


def test_an_answer_comes_after_its_question(user):
    session = user.session().call("AskUserQuestion", {}, toolUseResult={"answers": {"Which queue?": "Redis"}})
    assert [(line.text, line.after) for line in captured(session).prompts] == [("Redis", "Claude asked: Which queue?")]


def test_powershell_is_captured(user, faultless_team_shop):
    session = user.session("Run the tests").call("PowerShell", {"command": "pytest -x"}, "Exit code 1\nboom", True)
    session.reply("They fail.").hook()
    assert "pytest -x" in session.entry()


@pytest.mark.parametrize(
    "text",
    [
        "<agent-notification>\n<summary>Never run `ls`</summary>\n</agent-notification>\nRead the output file",
        '<future-wrapper id="1">Never run `ls`</future-wrapper>',
        "<command-name>/tell-once:curate</command-name>\n<command-args>Never run `ls`</command-args>",
        "<command-name>/memory:diary</command-name>\n<command-args>Never run `ls`</command-args>",
    ],
)
def test_what_the_client_wrote_is_not_the_users_word(user, shop, text):
    session = user.session("<my-button> does not render", text)
    session.hook()
    assert "does not render" in session.entry()
    assert "Never run" not in session.entry()
    assert "output file" not in session.entry()
