import pytest


@pytest.mark.parametrize("prompt", ["Remember: don't commit yet", "From now on, no `git push` until Friday"])
def test_a_hook_learns_nothing_and_reminds_the_agent(user, team_shop_with_web, prompt):
    session = user.session(prompt)
    assert "add-pattern" in session.hook("UserPromptSubmit", prompt=prompt)["additionalContext"]
    session.reply("Understood.")
    for event in ("Stop", "SessionEnd"):
        session.hook(event)
    user.brief()
    assert user.stored() == {}


@pytest.mark.parametrize(
    ("prompt", "is_reminded"),
    [
        ("Remember: don't commit yet", True),
        ("From now on, no `git push` until Friday", True),
        ("Fix the build. From now on, use yarn.", True),
        ("Why does it always fail?", False),
        ("Fix the cart", False),
    ],
)
def test_a_prompt_that_looks_like_an_order_only_reminds_the_agent(user, shop, prompt, is_reminded):
    session = user.session(prompt)
    context = session.hook("UserPromptSubmit", prompt=prompt).get("additionalContext", "")
    assert ("add-pattern" in context) == is_reminded
    assert session.hook() == {}
    assert user.texts() == []


def test_nothing_reminds_of_an_order_in_a_script_or_with_learning_off(user, shop):
    order = "From now on, use yarn."
    assert user.hook("UserPromptSubmit", prompt=order, env={"CLAUDE_CODE_ENTRYPOINT": "sdk-cli"}) == {}
    user.run("config", "hooks_off", "learn")
    assert user.hook("UserPromptSubmit", prompt=order) == {}
