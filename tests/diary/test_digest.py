from helpers.diary import captured, texts
from support import TOKEN

from claude_memory.diary.entry import Entry

DECISION = "We chose the Redis queue, because the jobs must survive a restart."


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


def test_a_piped_command_is_never_said_to_have_worked(user):
    session = user.session().bash("make lint", error="Error: bad").bash("make lint | tail")
    assert "worked" not in captured(session).text


def test_an_instruction_in_the_middle_of_a_long_prompt_is_kept(user):
    log = "ERROR 12:00:01 retry 4\n" * 200
    assert "Please keep the old API." in captured(user.session(f"{log}Please keep the old API.\n{log}")).text
