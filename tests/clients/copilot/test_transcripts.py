import threading

import pytest
from helpers.played_sessions import Played


@pytest.mark.parametrize("is_edited", [False, True])
def test_a_check_that_copilot_ran_in_the_background_counts_unless_a_file_was_edited_since(user, is_edited):
    user.add("Test first", "--guard-mode=deny", "--guard-command=publish", "--guard-requires=slow")
    played, started = Played(user, "copilot"), "<command started in background with shellId: s1>"
    call = {"toolCallId": "c", "toolName": "bash", "arguments": {"command": "slow"}}
    played.record(copilot={"type": "tool.execution_start", "data": call})
    played.record(
        copilot={"type": "tool.execution_complete", "data": {"toolCallId": "c", "result": {"content": started}}}
    )
    result = {"resultType": "success", "textResultForLlm": started}
    played.hook("", "", toolName="bash", toolArgs={"command": "slow"}, toolResult=result)
    assert "deny" in played.call("publish")
    if is_edited:
        played.call("echo 1 > a.py", is_over=True)
    result = {"resultType": "success", "textResultForLlm": "passed\n<shellId: s1 completed with exit code 0>"}
    played.hook("", "", toolName="read_bash", toolArgs={"shellId": "s1"}, toolResult=result)
    assert ("deny" in played.call("publish")) == is_edited


def test_the_end_of_a_session_waits_for_what_copilot_has_not_yet_written(user):
    played = Played(user, "copilot")
    played.say("Tidy the cart module")
    played.stop()

    def write_the_rest():
        played.record(copilot={"type": "user.message", "data": {"content": "What broke in the last build?"}})
        played.record(copilot={"type": "hook.start", "data": {"hookType": "sessionEnd"}})

    threading.Timer(0.5, write_the_rest).start()
    played.hook("", "", reason="complete")
    (entry,) = user.store.glob("diary/*.md")
    assert "What broke in the last build?" in entry.read_text()


def test_the_end_of_a_short_session_waits_for_copilot_to_create_its_transcript(user):
    played = Played(user, "copilot")
    played.record(copilot={"type": "user.message", "data": {"content": "What broke in the last build?"}})
    played.record(copilot={"type": "hook.start", "data": {"hookType": "sessionEnd"}})
    unwritten = played.path.rename(user.home / "unwritten")
    threading.Timer(0.5, unwritten.rename, [played.path]).start()
    played.hook("", "", reason="complete")
    (entry,) = user.store.glob("diary/*.md")
    assert "What broke in the last build?" in entry.read_text()


def diary_text(user):
    (entry,) = user.store.glob("diary/*.md")
    return entry.read_text()


def capture_in_the_middle_of_a_call(user, tool, arguments, completion):
    """Return the diary entry of a session whose turn ended before Copilot had written how its last call ended."""
    played = Played(user, "copilot")
    played.say("Tidy the cart module")
    start = {"toolCallId": "call-1", "toolName": tool, "arguments": arguments}
    played.record(copilot={"type": "tool.execution_start", "data": start})
    played.stop()
    played.record(copilot={"type": "tool.execution_complete", "data": {"toolCallId": "call-1"} | completion})
    played.stop()
    return diary_text(user)


def test_a_failure_that_is_written_after_the_turn_ends_is_captured(user):
    result = {"content": "sh: 0: cannot open check: No such file\n<shellId: 1 completed with exit code 2>"}
    entry = capture_in_the_middle_of_a_call(user, "bash", {"command": "sh check"}, {"success": True, "result": result})
    assert "`sh check` failed" in entry


@pytest.mark.parametrize("succeeds", [False, True])
def test_a_write_whose_end_is_written_late_is_an_edit_only_if_it_succeeded(user, succeeds):
    arguments = {"path": str(user.cwd / "notes.md"), "file_text": "text"}
    entry = capture_in_the_middle_of_a_call(user, "create", arguments, {"success": succeeds})
    assert entry.count("notes.md <!-- edited") == int(succeeds)


def start_call(played, command, call_id="call-1"):
    start = {"toolCallId": call_id, "toolName": "bash", "arguments": {"command": command}}
    played.record(copilot={"type": "tool.execution_start", "data": start})


def end_call(played, exit_code=2, call_id="call-1"):
    result = {"content": f"No such file\n<shellId: 1 completed with exit code {exit_code}>"}
    completion = {"toolCallId": call_id, "success": True, "result": result}
    played.record(copilot={"type": "tool.execution_complete", "data": completion})


def move_to(played, folder):
    played.record(copilot={"type": "session.context_changed", "data": {"cwd": str(folder)}})


@pytest.fixture
def session_in_excluded_folder(user):
    """A session that began in a folder that is captured, and has moved to one that is excluded."""
    excluded = user.home / "client-work"
    excluded.mkdir()
    user.run("config", "exclude_projects", excluded)
    played = Played(user, "copilot")
    played.say("Tidy the cart module")
    move_to(played, excluded)
    return played


def test_a_later_turn_in_an_excluded_folder_is_not_captured(user, session_in_excluded_folder):
    played = session_in_excluded_folder
    played.stop()
    played.say("Rename the quokka ledger")
    move_to(played, user.cwd)
    played.say("Back to the checkout page")
    played.stop()
    assert "quokka" not in diary_text(user)
    assert "Back to the checkout page" in diary_text(user)


def test_a_call_that_began_in_an_excluded_folder_is_not_captured_when_it_ends(user, session_in_excluded_folder):
    played = session_in_excluded_folder
    start_call(played, "sh quokka")
    move_to(played, user.cwd)
    played.stop()
    end_call(played)
    played.stop()
    assert "quokka" not in diary_text(user)


def test_a_call_that_ends_after_the_last_reply_does_not_lose_the_conclusion(user):
    played = Played(user, "copilot")
    played.say("Tidy the cart module")
    start_call(played, "sh check")
    played.stop()
    assert "Claude started" in diary_text(user)

    conclusion = "The cart total was wrong because the tax was added before the discount."
    played.record(copilot={"type": "assistant.message", "data": {"content": conclusion}})
    end_call(played)
    played.stop()
    assert "`sh check` failed" in diary_text(user)
    assert any(conclusion in line for line in diary_text(user).splitlines() if line.startswith("- "))


def test_a_late_end_belongs_to_the_latest_call_with_its_id(user):
    played = Played(user, "copilot")
    played.say("Tidy the cart module")
    start_call(played, "sh first")
    end_call(played)
    start_call(played, "sh second")
    played.stop()
    end_call(played)
    played.stop()
    assert "`sh second` failed" in diary_text(user)


def test_calls_that_end_late_keep_their_order(user):
    played = Played(user, "copilot")
    played.say("Tidy the cart module")
    start_call(played, "python check.py", "a")
    start_call(played, "python3 check.py", "b")
    played.stop()
    end_call(played, 2, "a")
    end_call(played, 0, "b")
    played.stop()
    assert "then `python3 check.py` worked" in diary_text(user)


@pytest.mark.parametrize("ends_before_the_answer", [False, True])
def test_a_call_that_ends_late_is_not_what_the_user_answered(user, ends_before_the_answer):
    played = Played(user, "copilot")
    played.say("Tidy the cart module")
    start_call(played, "sh check")
    played.record(copilot={"type": "assistant.message", "data": {"content": "Shall I delete the table?"}})
    played.stop()
    if ends_before_the_answer:
        end_call(played, 0)
    played.say("No, never do that")
    if not ends_before_the_answer:
        end_call(played, 0)
    played.stop()
    assert "After: Claude said: Shall I delete the table?" in diary_text(user)


def test_the_later_of_a_move_and_a_resume_gives_the_folder(user, session_in_excluded_folder):
    played = session_in_excluded_folder
    played.record(copilot={"type": "session.resume", "data": {"context": {"cwd": str(user.cwd)}}})
    played.stop()
    played.say("Back to the checkout page")
    played.stop()
    assert "Back to the checkout page" in diary_text(user)


def test_a_late_rejection_is_what_the_user_answered_if_no_reply_came_between(user):
    played = Played(user, "copilot")
    played.say("Tidy the cart module")
    start_call(played, "rm -rf build")
    played.stop()
    rejection = {"toolCallId": "call-1", "success": False, "error": {"code": "rejected"}}
    played.record(copilot={"type": "tool.execution_complete", "data": rejection})
    played.say("No, never do that")
    played.stop()
    assert "After: Rejected: Bash rm -rf build" in diary_text(user)
