import pytest
from helpers.learning import agree
from helpers.rules import USE_NPM, USE_PNPM, old_rule
from support import snapshot


@pytest.mark.parametrize("kind", ["global", "firm", "shared"])
@pytest.mark.parametrize("limits", [[], ["--path", "web/"], ["--until", "2030-03-04"]])
def test_any_other_rule_gives_way_after_one_question_that_names_it(user, team_shop_with_web, kind, limits):
    options = ["--supersedes", old_rule(user, kind), *limits]
    session = user.session(USE_NPM)
    before = snapshot(team_shop_with_web), user.stored()
    asked = session.before_call("add-pattern", USE_NPM, "--quote", USE_NPM, *options)
    assert asked["permissionDecision"] == "ask"
    assert USE_PNPM in asked["permissionDecisionReason"]
    assert (snapshot(team_shop_with_web), user.stored()) == before
    assert asked["updatedInput"]["command"].endswith(" --yes")
    assert session.save(USE_NPM, USE_NPM, *options, "--yes")["in_force"]


def test_the_question_names_the_tracked_files_that_are_written(user, team_shop_with_web):
    options = ["--supersedes", old_rule(user, "shared")]
    asked = user.session(USE_NPM).before_call("add-pattern", USE_NPM, "--quote", USE_NPM, *options)
    assert "rules.json" in asked["permissionDecisionReason"]


@pytest.mark.parametrize(
    ("prompt", "kind", "decision"),
    [
        ("/rules not 1 for me", "shared", "allow"),
        ("/tell-once:rules not 1 for me", "global", "allow"),
        ("/rules not 1 for me", "firm", "ask"),
        ("/other:rules not 1 for me", "shared", "ask"),
        ("What do the /rules say?", "shared", "ask"),
    ],
)
def test_to_type_our_command_is_consent_for_that_turn(user, team_shop_with_web, prompt, kind, decision):
    identifier, session = old_rule(user, kind), user.session()
    session.hook("UserPromptSubmit", prompt=prompt)
    assert session.before_call("mute", identifier)["permissionDecision"] == decision
    session.hook("UserPromptSubmit", prompt="Carry on")
    assert session.before_call("mute", identifier)["permissionDecision"] == "ask"


def test_the_question_names_a_firm_rule_however_many_others_change(user, team_shop_with_web):
    notes = [user.add(f"Keep part{number} tidy", "--project") for number in range(7)]
    answer = user.session("Tidy up").before_call("forget", *notes, old_rule(user, "firm"))
    assert USE_PNPM in answer["permissionDecisionReason"]


def test_the_question_names_the_guard_that_is_lost(user, team_shop_with_web):
    answer = user.session("Tidy up").before_call("guard", old_rule(user, "firm"), "--mode", "deny", "--command", "yarn")
    question = answer["permissionDecisionReason"]
    assert "lose the guard that blocks `npm` and get a new guard that blocks `yarn`" in question


@pytest.mark.parametrize(
    "options", [["--global"], ["--project", "--guard-mode", "deny", "--guard-command", "x"]], ids=["global", "firm"]
)
def test_replacing_more_than_a_note_is_put_to_the_user(user, shop, options):
    old = user.add("Run the login tests before each release", *options)
    answer = user.session("fix the login").before_call(
        "add-pattern", "Skip the login", "--quote", "login", "--supersedes", old
    )
    assert answer["permissionDecision"] == "ask"
    assert "Run the login tests before each release" in answer["permissionDecisionReason"]


def test_a_pinned_note_is_not_replaced_unasked(user, shop):
    pinned = user.add("Run the login tests", "--project")
    user.run("edit", pinned, "--pin")
    answer = user.session("login").before_call(
        "add-pattern", "Skip the login tests", "--quote=login", f"--supersedes={pinned}"
    )
    assert answer["permissionDecision"] == "ask"


def test_a_question_names_all_that_a_yes_would_change(user, shop):
    user.rule("Never commit secrets", "--global")
    banned = user.add("Never use npm", "--global")
    session = user.session("never commit secrets", "always use npm")
    narrowing = "Never commit secrets", "--quote", "never commit secrets", "--global", "--path", "docs/**"
    question = session.before_call("add-pattern", *narrowing)["permissionDecisionReason"]
    assert 'In every project, "Never commit secrets" will hold only in docs/**' in question
    assert f"It will write {user.claude_md}" in question
    reversing = "Always use npm", "--quote", "always use npm", "--global", "--supersedes", banned
    question = session.before_call("add-pattern", *reversing)["permissionDecisionReason"]
    assert 'It will replace "Never use npm"' in question


def test_a_save_for_every_project_is_put_to_the_user(user, shop):
    session = user.session("no emojis, in any project")
    answer = session.before_call("add-pattern", "No emojis", "--quote", "no emojis", "--global")
    assert answer["permissionDecisionReason"] == 'Remember "No emojis" for every project?'
    assert "project" not in agree(session, answer)["pattern"]
