import shlex

import pytest
from helpers.guards import add_guarded_rule, is_stopped, share_guarded_rule


def stops(session, command):
    return is_stopped(session.hook("PreToolUse", tool_name="Bash", tool_input={"command": command}))


def prompt(session, text, **fields):
    session.say(text, **fields).hook("UserPromptSubmit", prompt=text)
    return session


def test_only_the_latest_prompt_asks(user, faultless_team_shop):
    share_guarded_rule(user, "--command 'git commit' --unless-asked commit --unless-asked ship")
    for prompt, asks in [("Commit this", True), ("Don't commit yet", False), ("ok, ship it", True), ("Go on", False)]:
        user.hook("UserPromptSubmit", prompt=prompt)
        assert is_stopped(user.bash("git commit")) != asks, prompt


def test_a_new_file_that_the_user_names_is_not_paused(user, shop):
    add_guarded_rule(user, "--path", "*.md", "--new-files")
    session = prompt(user.session(), "write it up as docs/setup.md")
    for name, is_paused in (("docs/setup.md", False), ("SUMMARY.md", True)):
        given = {"file_path": str(user.cwd / name), "content": ""}
        assert is_stopped(session.hook("PreToolUse", tool_name="Write", tool_input=given)) == is_paused


@pytest.mark.parametrize(
    ("offer", "text", "asks"),
    [
        ("Done. Shall I commit?", "yes", True),
        ("Want me to commit this?", "OK, go ahead", True),
        ("Shall I commit?", "yes, but don't commit yet", False),
        ("Shall I commit?", "fix the typo first", False),
        ("I did not commit. Shall I add a test?", "yes", False),
        ("Let me know if you want me to commit.", "yes please", True),
        ("Shall I commit?", "Ok wait, not yet", False),
        ("Shall I commit?", "ok, first fix the failing test", False),
        ("Should I revert the last commit?", "yes", False),
        ("Shall I leave this without a commit?", "yes", False),
        ("", "Make the commit", True),
        ("", "split this into two commits", True),
        ("", "Fix the crash in auto-commit mode", False),
        ("", "look at the last commits", False),
    ],
)
@pytest.mark.parametrize("has_lagged", [False, True])
def test_what_asks_for_a_commit(user, shop, offer, text, asks, has_lagged):
    add_guarded_rule(user, "--command", "git commit", "--unless-asked", "commit", mode="deny")
    session = user.session("Go").reply(offer or "Done.")
    (session if has_lagged else session.say(text)).hook("UserPromptSubmit", prompt=text)
    assert stops(session, "git commit") != asks


def test_a_plan_and_a_command_ask_for_one_turn_and_a_wakeup_never(user, shop):
    add_guarded_rule(user, "--command", "git commit", "--unless-asked", "commit", mode="deny")
    session = prompt(user.session(), "plan it").call("ExitPlanMode", {"plan": "1. Fix it\n2. Commit"})
    assert not stops(session, "git commit")
    assert stops(prompt(session, "now the docs"), "git commit")
    session.say("<command-name>/ship</command-name>").say("Run the tests, then commit.", isMeta=True)
    session.hook("UserPromptSubmit", prompt="/ship")
    assert not stops(session, "git commit")
    assert stops(prompt(session, "check CI and commit", isMeta=True, promptSource="system"), "git commit")


@pytest.mark.parametrize(
    ("banned", "text", "line", "runs"),
    [
        ("git push", "Can you push the branch this once", "git push", True),
        ("git push", "don't push yet", "git push", False),
        ("git push --force", "force-push it", "git push -f", True),
        ("git push --force", "push it", "git push -f", False),
        ("git push --force", "push it without force", "git push -f", False),
        ("pip", "Run pip list for me", "pip list", True),
        ("npm", "use npm this once to add zod", "npm i zod", True),
        ("npm", "add zod with npm for now", "npm i zod", True),
        ("npm", "you used npm again!", "npm i", False),
        ("npm", "Add the zod npm package", "npm i zod", False),
        ("npm", "Migrate this from npm to pnpm", "npm i", False),
        ("git push", "Add push notifications", "git push", False),
        ("git push", "commit and push", "git push", True),
        ("npm install", "install zod", "npm install zod", False),
        ("npm", "use pnpm instead of npm", "npm i", False),
    ],
)
def test_a_pause_stands_aside_for_what_was_asked(user, shop, banned, text, line, runs):
    add_guarded_rule(user, "--command", banned)
    assert stops(prompt(user.session(), text), line) != runs
    user.hook("UserPromptSubmit", prompt=text)
    assert is_stopped(user.bash(line)) != runs


@pytest.mark.parametrize("text", ["run npm audit", "npm is broken"])
def test_a_pause_stands_aside_only_for_that_use(user, shop, text):
    add_guarded_rule(user, "--command", "npm")
    assert stops(prompt(user.session(), text), "npm install")


def test_a_deny_does_not_stand_aside(user, shop):
    add_guarded_rule(user, "--command", "git push", mode="deny")
    assert stops(prompt(user.session(), "push it"), "git push")


def test_nor_does_a_pause_in_the_turn_that_banned_it(user, shop):
    session = prompt(user.session(), "npm broke the lock file, use pnpm here")
    session.save("Use pnpm here", "use pnpm here", "--guard-mode", "pause", "--guard-command", "npm")
    assert stops(session, "npm i")


@pytest.mark.parametrize("has_lagged", [False, True])
@pytest.mark.parametrize(
    ("guard", "text", "path_or_command", "asks"),
    [
        ("--path **/*.md --new-files", "Save that as a markdown file", "PLAN.md", True),
        ("--path **/*.md --new-files", "write it up in a new .md file", "PLAN.md", True),
        ("--path **/*.md --new-files", "don't make a markdown file", "PLAN.md", False),
        ("--path **/*.md --new-files", "fix the markdown parser", "PLAN.md", False),
        ("--path *.snap --unless-asked snapshot", "update the snapshots", "a.snap", True),
        ("--command 'jest -u' --unless-asked snapshot", "Please regenerate all the snapshots", "jest -u", True),
        ("--command 'jest -u' --unless-asked snapshot", "the snapshots are failing", "jest -u", False),
        ("--command 'jest -u' --unless-asked snapshot", "don't touch the snapshots", "jest -u", False),
        ("--command 'jest -u' --unless-asked snapshot", "now update the snapshots", "jest -u", True),
        ("--path *.snap --unless-asked snapshot", "Fix it, and leave the snapshots alone", "a.snap", False),
        ("--path **/*.md --new-files", "You made a markdown file again", "PLAN.md", False),
        ("--path **/*.md --new-files", "write a function that reads a markdown file", "PLAN.md", False),
        ("--path **/*.md --new-files", "reply as markdown", "PLAN.md", False),
        ("--path **/*.md --new-files", "save this as markdown", "PLAN.md", True),
        ("--path **/*.md --new-files", "Can you create a markdown file for that?", "PLAN.md", True),
        ("--command 'npm install'", "You ran npm install.", "npm install", False),
        ("--command 'git push'", "undo git push", "git push", False),
        ("--command 'git push'", "try git push again", "git push", True),
        ("--command 'git commit' --unless-asked commit", "explain the commit", "git commit", False),
        ("--command 'pip install'", "try pip install . and tell me what you see", "pip install .", True),
        ("--command pip", "try pip install . and tell me what you see", "pip install .", True),
        ("--command pip", "never pip install anything", "pip install a", False),
        ("--command pip", "Document pip install in the README", "pip install a", False),
    ],
)
def test_ways_to_ask(user, shop, has_lagged, guard, text, path_or_command, asks):
    add_guarded_rule(user, *shlex.split(guard))
    session = user.session()
    (session if has_lagged else session.say(text)).hook("UserPromptSubmit", prompt=text)
    if "--command" in guard:
        assert stops(session, path_or_command) != asks
    else:
        given = {"file_path": str(shop / path_or_command), "content": ""}
        assert is_stopped(session.hook("PreToolUse", tool_name="Write", tool_input=given)) != asks


@pytest.mark.parametrize(("text", "asks"), [("fix the cart, then /ship it", True), ("fix the cart", False)])
def test_a_skill_asks_if_the_prompt_names_it(user, shop, text, asks):
    add_guarded_rule(user, "--command", "git commit", "--unless-asked", "commit", mode="deny")
    session = prompt(user.session(), text).bash("ls").call("Skill", {"skill": "ship"})
    session.say("Base directory for this skill: /skills/ship\n\nRun the tests, then commit.", isMeta=True)
    assert stops(session, "git commit") != asks


def test_naming_a_thing_does_not_lift_a_deny(user, shop):
    add_guarded_rule(user, "--command", "alembic upgrade", "--unless-asked", "migration", mode="deny")
    assert stops(prompt(user.session(), "explain the migration"), "alembic upgrade head")
