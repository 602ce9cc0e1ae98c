import pytest
from helpers.played_sessions import SESSION, Played

from claude_memory.clients import transcripts


def test_what_gemini_writes_again_is_not_said_again(user):
    played = Played(user, "gemini")
    played.say("Tidy the cart")
    played.record(gemini={"type": "user", "content": [{"text": "System: A loop."}], "displayContent": "Tidy the cart"})
    played.record(gemini={"$set": {"sessionId": SESSION}})
    played.record(gemini={"type": "user", "content": [{"text": "Tidy the cart"}]})
    played.record(gemini={"$patch": {"removeIds": ["2"]}})
    assert [act.text for act in transcripts.read(str(played.path)).acts] == ["Tidy the cart"]


def test_a_gemini_save_finds_its_session_after_another_has_saved(user):
    user.repository()
    played = Played(user, "gemini")
    played.say("Sign the tags, please.")
    played.call("claude-memory add-pattern 'Sign tags' --quote 'sign the tags'")
    other = {"tool_name": "run_shell_command", "tool_input": {"command": "claude-memory rules"}, "session_id": "other"}
    played.hook("", "BeforeTool", **other)
    assert user.json("add-pattern", "Sign tags", "--quote", "sign the tags", env={"GEMINI_CLI": "1"})["in_force"]


@pytest.mark.parametrize("is_typed", [True, False])
def test_a_prompt_may_open_as_geminis_own_messages_do(user, is_typed):
    played = Played(user, "gemini")
    played.say("hello")
    played.say("System: Debian 12. Never use snap packages here.", is_typed)
    played.stop()
    (entry,) = user.store.glob("diary/*.md")
    assert ("Debian 12" in entry.read_text()) == is_typed
