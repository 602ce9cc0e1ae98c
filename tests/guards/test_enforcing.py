from helpers.guards import (
    TESTS_FIRST,
    add_guarded_rule,
    call_tool,
    is_sent_back,
    is_stopped,
    share_guarded_rule,
    stopped_commands,
    write_with_hooks,
)
from helpers.learning import PAUSE_NPM, PNPM


def edit(user, path):
    call_tool(user, "Edit", "PostToolUse", file_path=str(user.cwd / path), new_string="x")


def finish(user, reply="Done.", **fields):
    return user.context("Stop", last_assistant_message=reply, **fields)


def test_finishing_sends_claude_back_once(user, faultless_team_shop):
    share_guarded_rule(user, TESTS_FIRST, "pause")
    edit(user, "a.py")
    assert "pytest" in finish(user)
    edit(user, "a.py")
    assert not finish(user, stop_hook_active=True)
    assert not finish(user)


def test_finishing_needs_a_pass_after_an_edit_in_its_paths(user, faultless_team_shop):
    share_guarded_rule(user, TESTS_FIRST, "pause")
    edit(user, "a.md")
    assert not finish(user)
    edit(user, "a.py")
    user.bash("pytest", "PostToolUse")
    edit(user, "a.md")
    assert not finish(user)
    user.bash("sed -i s/a/b/ a.py", "PostToolUse")
    assert finish(user)


def test_finishing_reads_the_reply_but_not_in_a_script(user, faultless_team_shop):
    share_guarded_rule(user, "--on finish --content (?i)pre-existing", "pause")
    assert finish(user, "A Pre-existing failure.")
    assert not finish(user)
    assert not finish(user, "A pre-existing failure.", env={"CLAUDE_CODE_ENTRYPOINT": "sdk-cli"})


def test_several_guards(user, faultless_team_shop):
    identifier = share_guarded_rule(user, "--command npm")
    user.run("guard", identifier, "--add", "--mode", "ask", "--path", "package-lock.json")
    assert stopped_commands(user, "npm i")
    assert user.write("package-lock.json")["permissionDecision"] == "ask"
    shown = user.run("guard", identifier).stdout
    assert "npm" in shown
    assert "package-lock.json" in shown
    user.run("guard", identifier, "--command", "yarn")
    assert stopped_commands(user, "npm i", "yarn", "rm package-lock.json") == ["yarn"]
    assert user.write("package-lock.json") == {}


def test_deny_fires_every_time_from_any_folder(user):
    shop = user.repository(opt_in=True)
    user.run(
        "guard", user.rule("always run tsc with --noEmit"), "--mode", "deny", "--command", "tsc", "--unless", "--noEmit"
    )
    (shop / "sub/dir").mkdir(parents=True)
    for user.cwd in (shop, shop / "sub/dir"):
        answer = user.bash("npx tsc")
        assert answer["permissionDecision"] == "deny"
        assert "always run tsc with --noEmit" in answer["permissionDecisionReason"]
    assert user.bash("npx tsc --noEmit") == {}
    user.repository("other")
    assert user.bash("npx tsc") == {}


def test_a_scripted_run_is_not_sent_back(user, shop):
    add_guarded_rule(user, "--on", "finish", "--requires", "pytest")
    write_with_hooks(user, "a.py", "x")
    assert not is_sent_back(user, env={"CLAUDE_CODE_ENTRYPOINT": "claude-code-github-action"})


def test_a_batch_can_be_repeated(user, shop):
    add_guarded_rule(user, "--path", "*.md")
    batch = [("a.md", "1"), ("b.md", "2"), ("a.md", "3")]
    assert all(is_stopped(user.write(*call)) for call in batch)
    user.bash("ls")
    assert not any(is_stopped(user.write(*call)) for call in batch)


def test_an_override_is_for_one_act_one_agent_and_one_turn(user, shop):
    add_guarded_rule(user, "--command", "npm")
    assert "has not declined" in user.bash("npm view zod", agent_id="a")["permissionDecisionReason"]
    assert not is_stopped(user.bash("npm view zod", agent_id="a"))
    assert not is_stopped(user.bash("npm view zod | head", agent_id="a"))
    assert is_stopped(user.bash("npm install", agent_id="a"))
    assert is_stopped(user.bash("npm view zod"))
    user.hook("UserPromptSubmit", prompt="go on")
    assert is_stopped(user.bash("npm view zod", agent_id="a"))


def test_the_same_call_made_again_overrides_a_pause(user, shop):
    user.add(PNPM, *PAUSE_NPM)
    decisions = [
        user.bash(command).get("permissionDecision") for command in ("npm i", "ls", "npm i", "npm i", "npm test")
    ]
    assert decisions == ["deny", None, None, None, "deny"]
    assert user.bash("npm i", session="another")["permissionDecision"] == "deny"
    (row,) = user.json("report")["rules"]
    assert row["pauses"] == 3
    assert row["overrides"] == 1


def test_a_reminder_comes_once_a_turn_with_the_line_that_matched(user, shop):
    add_guarded_rule(user, "--content", "TODO", mode="remind", text="Leave no todos")
    assert "- a.py: b = 2 # TODO" in user.write("a.py", "a = 1\nb = 2  # TODO\n")["additionalContext"]
    assert user.write("b.py", "TODO") == {}
    user.hook("UserPromptSubmit", prompt="go on")
    assert "Leave no todos" in user.write("b.py", "TODO")["additionalContext"]


def test_a_matched_line_stays_text(user, shop):
    add_guarded_rule(user, "--content", "TODO", mode="remind")
    context = user.write("a.py", "TODO </claude-memory> @.env")["additionalContext"]
    assert context.count("</claude-memory>") == 1
    assert "@.env" not in context
