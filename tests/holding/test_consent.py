"""An agent may add to this project, and replace a note of it. Any other effect is put to the user."""

import shlex

import pytest
from support import AGENT, day, snapshot

PNPM, NPM = "Use pnpm, not npm", "Use npm, not pnpm"
DENY = ("--guard-command", "npm", "--guard-mode", "deny")


@pytest.fixture
def shop(user):
    root = user.repository(opt_in=True)
    (root / "web").mkdir()
    return root


def old_rule(user, kind):
    if kind == "shared":
        return user.rule(PNPM)
    return user.add(PNPM, *{"note": ["--project"], "global": ["--global"], "firm": ["--project", *DENY]}[kind])


@pytest.mark.parametrize("limits", [[], ["--path", "web/"]])
def test_a_note_of_this_project_gives_way_with_no_question(user, shop, limits):
    options = ["--supersedes", old_rule(user, "note"), *limits]
    session = user.session(NPM)
    assert session.before_call("add-pattern", NPM, "--quote", NPM, *options)["permissionDecision"] == "allow"
    assert session.save(NPM, NPM, *options)["in_force"]


@pytest.mark.parametrize("kind", ["global", "firm", "shared"])
@pytest.mark.parametrize("limits", [[], ["--path", "web/"], ["--until", "2030-03-04"]])
def test_any_other_rule_gives_way_after_one_question_that_names_it(user, shop, kind, limits):
    options = ["--supersedes", old_rule(user, kind), *limits]
    session = user.session(NPM)
    before = snapshot(shop), user.stored()
    asked = session.before_call("add-pattern", NPM, "--quote", NPM, *options)
    assert asked["permissionDecision"] == "ask"
    assert PNPM in asked["permissionDecisionReason"]
    assert (snapshot(shop), user.stored()) == before
    assert asked["updatedInput"]["command"].endswith(" --yes")
    assert session.save(NPM, NPM, *options, "--yes")["in_force"]


@pytest.mark.parametrize("kind", ["global", "firm", "shared"])
def test_with_no_question_the_save_waits_and_the_user_can_confirm_it(user, shop, kind):
    options = ["--supersedes", old_rule(user, kind)]
    saved = user.session(NPM).save(NPM, NPM, *options)
    assert saved["effect"] == []
    assert user.in_force() == [PNPM]
    user.run("verify", saved["pattern"]["id"], "--evidence", "user_confirmation")
    assert user.in_force() == [NPM]


@pytest.mark.parametrize("kind", ["global", "firm", "shared"])
@pytest.mark.parametrize("command", [["mute"], ["forget"], ["edit", "--path", "web/"], ["edit", "--text", "Use yarn"]])
def test_every_other_route_needs_the_same_consent(user, shop, kind, command):
    arguments = [command[0], old_rule(user, kind), *command[1:]]
    session = user.session("Relax the pnpm rule")
    assert "--yes" in user.run(*arguments, env=session.env, code=2).stderr
    assert PNPM in session.before_call(*arguments, "--yes")["permissionDecisionReason"]
    assert user.json(*arguments, "--yes", env=session.env)["effect"]


def test_the_question_names_the_tracked_files_that_are_written(user, shop):
    options = ["--supersedes", old_rule(user, "shared")]
    asked = user.session(NPM).before_call("add-pattern", NPM, "--quote", NPM, *options)
    assert "rules.json" in asked["permissionDecisionReason"]


@pytest.mark.parametrize(("limits", "words"), [([], "in place of"), (["--path", "web/"], "as an exception to")])
def test_the_learned_line_says_the_effect(user, shop, limits, words):
    assert f'{words} "{PNPM}"' in user.tell(NPM, "--supersedes", old_rule(user, "note"), *limits)


def test_a_temporary_order_in_another_sentence_raises_no_question(user, shop):
    session = user.session("Skip the docs for now. Also, we use British spelling")
    arguments = "Use British spelling", "--quote", "we use British spelling"
    assert session.before_call("add-pattern", *arguments)["permissionDecision"] == "allow"
    assert session.save(*arguments[::2])["in_force"]


@pytest.mark.parametrize("prompt", ["Remember: don't commit yet", "From now on, no `git push` until Friday"])
def test_a_hook_learns_nothing_and_reminds_the_agent(user, shop, prompt):
    session = user.session(prompt)
    assert "add-pattern" in session.hook("UserPromptSubmit", prompt=prompt)["additionalContext"]
    session.reply("Understood.")
    for event in ("Stop", "SessionEnd"):
        session.hook(event)
    user.brief()
    assert user.stored() == {}


@pytest.mark.parametrize("arguments", [["search", "x"], ["list"], ["query", "x"], ["rules"], ["status"]])
def test_commands_that_only_read_are_approved(user, shop, arguments):
    assert user.session().before_call(*arguments)["permissionDecision"] == "allow"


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
def test_to_type_our_command_is_consent_for_that_turn(user, shop, prompt, kind, decision):
    identifier, session = old_rule(user, kind), user.session()
    session.hook("UserPromptSubmit", prompt=prompt)
    assert session.before_call("mute", identifier)["permissionDecision"] == decision
    session.hook("UserPromptSubmit", prompt="Carry on")
    assert session.before_call("mute", identifier)["permissionDecision"] == "ask"


@pytest.mark.parametrize("kind", ["global", "firm", "shared"])
def test_a_hole_that_opens_when_a_mute_ends_needs_consent(user, shop, kind):
    wide, note = old_rule(user, kind), user.add("Install what you like", "--project", "--path", "web/")
    user.run("mute", note, "--until", day(0)[:10], env=AGENT)
    assert "is no longer muted" in user.run("supersede", wide, note, env=AGENT, code=2).stderr


def test_a_muted_exception_is_not_widened_without_consent(user, shop):
    exception = user.add(NPM, "--supersedes", old_rule(user, "global"), "--path", "web/")
    user.run("mute", exception, "--until", day(0)[:10], env=AGENT)
    assert "consent" in user.run("edit", exception, "--clear", "paths", env=AGENT, code=2).stderr


@pytest.mark.parametrize("change", [["forget"], ["edit", "--until", "2030-03-04"], ["edit", "--path", "web/"]])
def test_outside_any_project_an_agent_does_not_change_a_global_rule(user, change):
    identifier = old_rule(user, "global")
    assert "consent" in user.run(*change, identifier, env=AGENT, code=2).stderr


@pytest.mark.parametrize("change", [["--confidence", "0"], ["--category", "tools"], ["--alongside", "Sign tags"]])
def test_no_field_of_a_shared_rule_is_written_without_consent(user, shop, change):
    user.rule("Sign tags")
    assert "consent" in user.run("edit", old_rule(user, "shared"), *change, env=AGENT, code=2).stderr


def test_the_effect_says_that_a_tag_takes_a_rule_out_of_this_project(user, shop):
    (shop / "package.json").write_text("{}")
    effect = user.json("edit", old_rule(user, "global"), "--tag", "rust")["effect"]
    assert ("stops", "this project") in [(entry["change"], entry["where"]) for entry in effect]


def test_the_question_names_a_firm_rule_however_many_others_change(user, shop):
    notes = [user.add(f"Keep part{number} tidy", "--project") for number in range(7)]
    answer = user.session("Tidy up").before_call("forget", *notes, old_rule(user, "firm"))
    assert PNPM in answer["permissionDecisionReason"]


def test_the_question_names_the_guard_that_is_lost(user, shop):
    answer = user.session("Tidy up").before_call("guard", old_rule(user, "firm"), "--mode", "deny", "--command", "yarn")
    assert "loses its deny guard on `npm`; it gains a new deny guard on `yarn`" in answer["permissionDecisionReason"]


@pytest.mark.parametrize(("is_linked", "said"), [(True, "would give way to it, and so"), (False, "would still hold")])
def test_a_save_that_waits_says_what_confirming_it_does(user, shop, is_linked, said):
    old = old_rule(user, "firm")
    user.session(NPM).save(NPM, NPM, *(["--supersedes", old] if is_linked else []))
    (waiting,) = user.json("rules")["not_in_force"]
    assert f'"{PNPM}" {said}' in waiting["why"]


def test_the_offer_to_relocate_works_in_the_agents_shell(user):
    old = user.repository("site")
    user.add("Sign tags", "--project")
    (user.home / "work").mkdir()
    user.cwd = old.rename(user.home / "work/site")
    offer = user.hook("SessionStart", source="startup")["systemMessage"].partition("!claude-memory ")[2]
    user.run(*shlex.split(offer), env=AGENT)
    assert user.in_force() == ["Sign tags"]
