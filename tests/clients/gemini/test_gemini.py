from helpers.played_sessions import Played


def test_gemini_gets_a_reminder_after_a_call_that_fails(user):
    user.add("Mind the listing", "--guard-command", "ls")
    played = Played(user, "gemini")
    assert "Mind" not in played.call("ls gone")
    failed = {"tool_input": {"command": "ls gone"}, "tool_response": {"llmContent": "Output: no\nExit Code: 2"}}
    assert "Mind the listing" in played.hook("", "AfterTool", tool_name="run_shell_command", **failed)
