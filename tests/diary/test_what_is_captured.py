import pytest
from support import TOKEN

from claude_memory.diary.entry import Entry
from claude_memory.text.gist import shorten_prompt

DECISION = "We chose the Redis queue, because the jobs must survive a restart."


def captured(session):
    session.user.run("diary", "capture")
    return Entry("", session.entry())


def texts(lines):
    return [line.text for line in lines]


def enqueue(session, text, operation="enqueue"):
    return session.record(type="queue-operation", operation=operation, content=text)


def command(name, arguments):
    return f"<command-name>{name}</command-name>\n<command-args>{arguments}</command-args>"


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


def test_what_claude_did_last_survives_between_hooks(user):
    session = user.session("Go").reply(f"I used {TOKEN} with npm.")
    session.hook()
    session.say("pnpm!!").hook()
    assert Entry("", session.entry()).prompts[-1].after == "Claude said: I used [redacted] with npm."


def test_only_a_turns_last_reply_is_its_conclusion(user):
    session = user.session("Go").reply("Let me first have a look at the two queues.").bash("ls").reply(DECISION)
    assert texts(captured(session.say("ok").reply("Done.")).lines_of_kind("concluded")) == [DECISION]


def test_a_subagents_edits(user):
    session, agent = user.session("Go"), user.session()
    agent.call("Write", {"file_path": str(user.cwd / "new.py")})
    folder = session.path.with_suffix("") / "subagents/workflows/one"
    folder.mkdir(parents=True)
    agent.path.rename(folder / "agent-a.jsonl")
    edit = {"type": "tool_use", "id": "t", "name": "Edit", "input": {"file_path": str(user.cwd / "old.py")}}
    session.record(type="progress", data={"message": {"message": {"content": [edit]}}, "agentId": "b"})
    assert texts(captured(session).lines_of_kind("edited")) == ["new.py", "old.py"]


@pytest.mark.parametrize(
    ("output", "signature"),
    [
        ("a.ts(1,2): error TS2304: Cannot find name 'x'.\nELIFECYCLE Command failed", "TS2304"),
        (f"  3:1  error  {'long ' * 50} no-unused-vars\ntask failed", "no-unused-vars"),
        ("Error: cannot open /tmp/a1.db on port 80", "error cannot open on port"),
        ("task failed", ""),
    ],
)
def test_a_failures_signature(user, output, signature):
    assert captured(user.session().bash("make", error=output)).lines_of_kind("failed")[0].signature == signature


def test_a_piped_command_is_never_said_to_have_worked(user):
    session = user.session().bash("make lint", error="Error: bad").bash("make lint | tail")
    assert "worked" not in captured(session).text


def test_an_instruction_in_the_middle_of_a_long_prompt_is_kept(user):
    log = "ERROR 12:00:01 retry 4\n" * 200
    assert "Please keep the old API." in captured(user.session(f"{log}Please keep the old API.\n{log}")).text


def test_a_gist_skips_what_was_pasted():
    assert shorten_prompt("Fix this. ↵ " + "at f (a.js:1) ↵ " * 30 + "Why now?", 160) == "Fix this. […] Why now?"


def test_a_paste_has_no_gist():
    assert shorten_prompt("at f (a.js:1) ↵ " * 30, 160) == ""
