import pytest
from helpers.rules import USE_NPM, USE_PNPM, is_stopped_in_new_session, old_rule
from support import AGENT, day


@pytest.mark.parametrize("limits", [[], ["--path", "web/"]])
def test_a_note_of_this_project_gives_way_with_no_question(user, team_shop_with_web, limits):
    options = ["--supersedes", old_rule(user, "note"), *limits]
    session = user.session(USE_NPM)
    assert session.before_call("add-pattern", USE_NPM, "--quote", USE_NPM, *options)["permissionDecision"] == "allow"
    assert session.save(USE_NPM, USE_NPM, *options)["in_force"]


@pytest.mark.parametrize("kind", ["global", "firm", "shared"])
@pytest.mark.parametrize("command", [["mute"], ["forget"], ["edit", "--path", "web/"], ["edit", "--text", "Use yarn"]])
def test_every_other_route_needs_the_same_consent(user, team_shop_with_web, kind, command):
    arguments = [command[0], old_rule(user, kind), *command[1:]]
    session = user.session("Relax the pnpm rule")
    assert "--yes" in user.run(*arguments, env=session.env, code=2).stderr
    assert USE_PNPM in session.before_call(*arguments, "--yes")["permissionDecisionReason"]
    assert user.json(*arguments, "--yes", env=session.env)["effect"]


@pytest.mark.parametrize("kind", ["global", "firm", "shared"])
def test_a_hole_that_opens_when_a_mute_ends_needs_consent(user, team_shop_with_web, kind):
    wide, note = old_rule(user, kind), user.add("Install what you like", "--project", "--path", "web/")
    user.run("mute", note, "--until", day(0)[:10], env=AGENT)
    assert "is no longer muted" in user.run("supersede", wide, note, env=AGENT, code=2).stderr


def test_a_muted_exception_is_not_widened_without_consent(user, team_shop_with_web):
    exception = user.add(USE_NPM, "--supersedes", old_rule(user, "global"), "--path", "web/")
    user.run("mute", exception, "--until", day(0)[:10], env=AGENT)
    assert "consent" in user.run("edit", exception, "--clear", "paths", env=AGENT, code=2).stderr


@pytest.mark.parametrize("change", [["forget"], ["edit", "--until", "2030-03-04"], ["edit", "--path", "web/"]])
def test_outside_any_project_an_agent_does_not_change_a_global_rule(user, change):
    identifier = old_rule(user, "global")
    assert "consent" in user.run(*change, identifier, env=AGENT, code=2).stderr


@pytest.mark.parametrize("change", [["--confidence", "0"], ["--category", "tools"], ["--alongside", "Sign tags"]])
def test_no_field_of_a_shared_rule_is_written_without_consent(user, team_shop_with_web, change):
    user.rule("Sign tags")
    assert "consent" in user.run("edit", old_rule(user, "shared"), *change, env=AGENT, code=2).stderr


def test_the_effect_says_that_a_tag_takes_a_rule_out_of_this_project(user, team_shop_with_web):
    (team_shop_with_web / "package.json").write_text("{}")
    effect = user.json("edit", old_rule(user, "global"), "--tag", "rust")["effect"]
    assert ("stops", "this project") in [(entry["change"], entry["where"]) for entry in effect]


@pytest.mark.parametrize(
    "change",
    ["mute", "mute --path web/", "edit --path web/", "edit --until +1d", "edit --tag temporary", "edit --project"],
)
def test_an_agent_needs_consent_to_narrow_a_firm_guard(user, shop_with_folders, change):
    identifier = user.add("No deploys", "--global", "--guard-mode", "deny", "--guard-command", "deploy")
    name, *options = change.split()
    assert "consent" in user.run(name, identifier, *options, env=AGENT, code=2).stderr
    user.run(name, identifier, *options, "--yes", env=AGENT)


def test_no_exception_lifts_a_firm_guard_without_consent(user, shop_with_folders):
    user.add("Use pnpm", "--project", "--guard-mode", "deny", "--guard-command", "npm")
    user.session("In legacy/ we use npm.").save(
        "Use npm", "we use npm", "--path", "legacy/", "--supersedes", "Use pnpm"
    )
    assert is_stopped_in_new_session(user, "npm ci", "legacy")


def test_an_exception_to_the_teams_rule_is_put_to_the_user(user, shop_with_folders, teams_rule):
    session = user.session("In legacy/ we use npm.")
    save = "claude-memory add-pattern 'Use npm in legacy/' --quote 'we use npm' --path legacy/"
    answer = session.hook("PreToolUse", tool_name="Bash", tool_input={"command": f"{save} --supersedes pnpm"})
    assert 'It will be an exception to "Use pnpm", a rule of this repository' in answer["permissionDecisionReason"]
    session.save("Use npm in legacy/", "we use npm", "--path", "legacy/", "--supersedes", "pnpm", "--yes")
    assert user.git("status", "--porcelain") == ""
    assert not is_stopped_in_new_session(user, "npm ci", "legacy")
