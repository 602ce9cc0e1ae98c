def test_the_brief_is_sent_again_as_the_conversation_grows(user, shop_with_folders):
    user.rule("Sign tags", "--global")
    session = user.session()
    session.hook("SessionStart", source="startup")

    def grown_to(tokens, event="UserPromptSubmit"):
        usage = {
            "input_tokens": 5,
            "cache_read_input_tokens": tokens,
            "cache_creation": {"ephemeral_1h_input_tokens": 9},
        }
        session.record(type="assistant", message={"content": [{"type": "text", "text": "x " * 50_000}], "usage": usage})
        context = session.hook(event, prompt="go on", tool_name="Bash", tool_input={"command": "ls"})
        return all(text in context.get("additionalContext", "") for text in ("add-pattern", "- Sign tags"))

    assert [grown_to(size) for size in (20_000, 90_000, 101_000, 102_000)] == [False, False, True, False]
    assert grown_to(190_000, "PreToolUse")
    user.run("config", "brief_again_tokens", "0")
    assert not any(map(grown_to, (200_000, 900_000)))
