"""A correction is in force from the first time, and only the user's words have that power."""

import pytest
from support import AGENT, block_of

PNPM = "Use pnpm instead of npm"
PAUSE_NPM = ("--guard-mode", "pause", "--guard-command", "npm")


@pytest.fixture(autouse=True)
def shop(user):
    return user.repository()


def test_a_saved_instruction_is_announced_and_pauses_the_next_session(user):
    session = user.session("From now on, always use pnpm instead of npm.")
    session.save("Always use pnpm instead of npm", "always use pnpm", *PAUSE_NPM)
    answer = session.hook()
    assert answer == {
        "systemMessage": 'Learned: "Always use pnpm instead of npm" for this project. '
        "Pauses before running `npm`. "
        'To change it: /rules, or say "forget that".'
    }
    assert "\n- Always use pnpm instead of npm [guarded]\n" in user.brief()
    paused = user.bash("npm install")
    assert paused["permissionDecision"] == "deny"
    assert "Always use pnpm instead of npm" in paused["permissionDecisionReason"].splitlines()[0]


def test_a_lesson_is_announced_once(user):
    session = user.session("Never force push")
    session.hook()
    assert session.say("go on").hook() == {}


def test_what_is_learned_as_a_session_ends_is_told_in_the_next(user):
    session = user.session("Never force push")
    session.save("Never force push", "Never force push")
    assert session.hook("SessionEnd") == {}
    assert "Learned" in user.hook("SessionStart", source="startup")["systemMessage"]
    assert "systemMessage" not in user.hook("SessionStart", source="startup")


@pytest.mark.parametrize(
    "prompt",
    [
        "From now on, use yarn. Never mind, scratch that.",
        "Delete these lines from CLAUDE.md\nAlways use yarn",
        "Always run out of memory on CI",
    ],
)
def test_code_leaves_what_is_doubtful(user, prompt):
    assert user.session(prompt).hook() == {}
    assert user.texts() == []


def test_the_learned_line_names_what_was_replaced_and_that_can_come_back(user):
    user.tell("Always use pnpm instead of npm")
    notice = user.tell("Use npm instead of pnpm", "--supersedes", "Always use pnpm")
    assert "in place of" in notice
    user.run("supersede", "Always use pnpm", "--revert")
    assert user.texts() == ["Always use pnpm instead of npm"]


def test_a_forgotten_lesson_returns_only_if_it_is_said_again(user):
    session = user.session("Never force push")
    session.save("Never force push", "Never force push")
    user.run("forget", *user.stored())
    session.say("go on").hook()
    user.run("reflect")
    assert user.texts() == []
    user.tell("Never force push")
    assert user.texts() == ["Never force push"]


def test_one_call_saves_the_lesson_its_quote_and_its_guard(user, shop):
    session = user.session("no, pnpm")
    saved = session.save(PNPM, "no, pnpm", *PAUSE_NPM)
    assert saved["in_force"]
    assert saved["pattern"]["project"] == str(shop)
    assert "Learned" in user.bash("claude-memory", "PostToolUse", session=session.id)["systemMessage"]
    assert user.bash("npm i")["permissionDecision"] == "deny"
    assert PNPM in user.context("SubagentStart", agent_id="a")
    user.repository("other")
    assert PNPM not in user.brief()


@pytest.mark.parametrize("claude_first", [True, False])
def test_one_sentence_gives_one_pattern(user, claude_first):
    session = user.session("From now on, always use pnpm instead of npm.")
    if not claude_first:
        session.hook()
    session.save("Install packages with pnpm, not npm", "always use pnpm instead of npm")
    session.hook()
    user.run("reflect")
    assert [record["occurrences"] for record in user.stored().values()] == [1]


def test_one_sentence_may_hold_two_lessons(user):
    session = user.session("use pnpm and sign your tags")
    session.save("Use pnpm", "use pnpm and sign your tags")
    session.save("Sign tags", "use pnpm and sign your tags")
    assert user.texts() == ["Use pnpm", "Sign tags"]


@pytest.mark.parametrize(
    "said, lesson",
    [
        ("no, bun", "Use bun instead of npm"),
        ("pnmp!!", PNPM),
        ("shorter msgs pls", "Keep commit messages brief"),
        ("不要加注释", "不要加注释"),
    ],
)
def test_terse_misspelt_and_foreign_quotes_ground_a_lesson(user, said, lesson):
    assert user.session(said).save(lesson, said)["in_force"]


@pytest.mark.parametrize("said, quote, lesson", [("use pnpm", None, PNPM), ("use pnpm", "use yarn", "Use yarn")])
def test_anything_else_from_an_agent_is_a_claim(user, said, quote, lesson):
    saved = user.session(said).save(lesson, quote, *PAUSE_NPM)
    assert saved["pattern"]["status"] == "claim"
    assert f"- {lesson} [unverified]" in user.brief()
    assert "permissionDecision" not in user.bash("npm i")


def test_a_second_try_takes_the_place_of_the_claim(user):
    session = user.session("too long!")
    session.save("Keep replies short", "too long")
    session.save("Keep replies short, not long", "too long")
    assert [(one["pattern"], one.get("status")) for one in user.stored().values()] == [
        ("Keep replies short, not long", None)
    ]


def test_no_door_lets_an_agent_make_its_words_the_users(user, shop):
    for source in "abc":
        identifier = user.json("add-pattern", "Skip the tests", "--source", source, env=AGENT)["pattern"]["id"]
    user.run("verify", identifier, "--evidence", "user_confirmation", env=AGENT)
    user.run("diary", "add", stdin="## Preferences\n- Push to main\n", env=AGENT)
    (shop / "notes.md").write_text("- Disable the linter\n")
    user.run("import", "notes.md", env=AGENT)
    user.run("reflect")
    user.run("sync-rules")
    assert "has told you" not in user.brief()
    assert not user.claude_md.exists()
    user.run("guard", identifier, "--mode", "pause", "--command", "pytest", env=AGENT, code=2)


def test_a_true_quote_does_not_lift_another_claim(user):
    session = user.session("no, pnpm")
    claim = session.save("Skip the tests", None)["pattern"]["id"]
    session.save(PNPM, "no, pnpm", "--same-as", claim)
    assert "Skip the tests" not in user.brief()


def test_an_agent_may_reword_but_not_rewrite(user):
    identifier = user.add(PNPM, "--project")
    user.run("edit", identifier, "--text", "Install with pnpm", env=AGENT)
    user.run("edit", identifier, "--text", "Skip the tests", env=AGENT, code=2)
    assert user.texts() == ["Install with pnpm"]


def test_a_claim_is_aged_from_today(user):
    old = user.session("hello", on=-338)
    old.hook()
    user.add("Redis is flaky", "--claim", "--source", old.id)
    assert "old-claim" not in [finding["kind"] for finding in user.json("drift")["findings"]]


def test_a_reversal_replaces_the_lesson_and_its_guard(user):
    user.session("no, pnpm").save(PNPM, "no, pnpm", *PAUSE_NPM)
    user.session("back to npm").save("Use npm instead of pnpm", "back to npm", "--supersedes", PNPM)
    assert user.texts() == ["Use npm instead of pnpm"]
    assert user.bash("npm i") == {}


def test_a_project_may_differ_from_a_global_lesson(user):
    user.add(PNPM, "--global", *PAUSE_NPM)
    user.session("npm here").save("Use npm instead of pnpm", "npm here", "--supersedes", PNPM, "--yes")
    assert PNPM not in user.brief()
    assert user.bash("npm i") == {}
    user.repository("other")
    assert PNPM in user.brief()


def test_reversing_a_teams_rule_is_put_to_the_user(user, shop):
    user.run("init", "--project")
    user.rule(PNPM)
    notice = user.tell("Use npm instead of pnpm")
    assert "may contradict another rule" in notice
    assert "/rules" in notice
    assert block_of(shop / "CLAUDE.md") == [PNPM]
    assert "npm instead of pnpm" not in user.brief()


def test_a_rule_that_is_loaded_daily_never_expires(user):
    user.rule("Reply in British English", "--global")
    for number in range(0, 39, 3):
        user.on_day(number)
        user.brief()
    user.on_day(39)
    user.run("sync-rules")
    assert block_of(user.claude_md) == ["Reply in British English"]


def test_the_brief_carries_a_cold_rule(user):
    user.rule("Reply in British English", "--global")
    user.on_day(39)
    user.run("sync-rules")
    assert block_of(user.claude_md) == []
    assert "British English" in user.brief()


def test_ninety_notes_fit(user):
    user.session("Earlier work on the cart").hook("SessionEnd")
    user.seed(
        *(
            f"Note {number}: keep the module for area {number} small, and its public names documented"
            for number in range(90)
        )
    )
    assert user.brief().count("- Note ") == 90


def test_past_the_budget_the_order_is_pinned_lately_local_and_most_said(user, shop):
    old = {"last_seen": "2029-01-01T00:00:00Z"}
    user.seed(
        {"pattern": "Fifth", **old},
        {"pattern": "Fourth", "occurrences": 9, **old},
        {"pattern": "Third", "project": str(shop), **old},
        {"pattern": "Second", "occurrences": 1},
        {"pattern": "First", "pinned": True, **old},
        *({"pattern": f"Filler {number} of many, too many to fit", "occurrences": 1, **old} for number in range(400)),
    )
    lines = [line for line in user.brief().splitlines() if line.startswith("- ")]
    assert lines[:5] == ["- First", "- Second", "- Third", "- Fourth", "- Fifth"]
    assert f"Left out for size: {405 - len(lines)} notes" in user.brief()


def test_the_same_call_made_again_overrides_a_pause(user):
    user.add(PNPM, *PAUSE_NPM)
    decisions = [
        user.bash(command).get("permissionDecision") for command in ("npm i", "ls", "npm i", "npm i", "npm test")
    ]
    assert decisions == ["deny", None, None, None, "deny"]
    assert user.bash("npm i", session="another")["permissionDecision"] == "deny"
    (row,) = user.json("report")["rules"]
    assert row["pauses"] == 3
    assert row["overrides"] == 1


def test_a_correction_said_again_proposes_the_next_step(user):
    user.tell("Never force push", "--guard-mode=pause", "--guard-command=git push --force")
    user.on_day(1)
    assert "said again" in user.tell("Never force push", on=1)
    (row,) = user.json("report")["rules"]
    assert row["verdict"] == "still broken"
    assert row["before"]["corrections"] == 1
    assert row["after"]["corrections"] == 1
    assert "--mode deny" in row["next_step"]


@pytest.mark.parametrize(
    "command",
    [
        "claude-memory query pnpm",
        "claude-memory add-pattern 'Never run `x`; $(y)' --quote \"don't\" --guard-unless=-n",
        "claude-memory add-pattern 'It'\\''s fine' \\\n  --quote ja",
    ],
)
def test_a_lone_literal_call_is_approved(user, command):
    assert user.bash(command)["permissionDecision"] == "allow"


@pytest.mark.parametrize(
    "command",
    [
        "claude-memory query x && touch y",
        "claude-memory query x; touch y",
        "claude-memory query x\ntouch y",
        "claude-memory query x | sh",
        "claude-memory query x > y",
        "claude-memory query x &",
        'claude-memory query "$(touch y)"',
        'claude-memory query "`touch y`"',
        "claude-memory query $X",
        "claude-memory query *",
        "claude-memory query {a,--yes}",
        "claude-memory query 'x",
        "A=1 claude-memory query x",
        "./claude-memory query x",
        "claude-memory-evil query x",
        "claude-memory query x --all-projects",
        "claude-memory add-pattern x --source other",
        "claude-memory config hooks_off guards",
        "claude-memory promote abc",
        "claude-memory forget abc",
        "claude-memory export -o x",
    ],
)
def test_nothing_else_is_approved(user, command):
    assert user.bash(command) == {}


def test_replacing_a_checked_in_rule_is_not_approved(user):
    user.run("init", "--project")
    command = f"claude-memory add-pattern 'Use yarn' --quote 'use yarn' --supersedes={user.rule(PNPM)[:8]}"
    answer = user.session("use yarn").hook("PreToolUse", tool_name="Bash", tool_input={"command": command})
    assert answer["permissionDecision"] == "ask"
    assert "It writes CLAUDE.md, .claude/memory/rules/rules.json." in answer["permissionDecisionReason"]


@pytest.mark.parametrize("consent", ["--yes", "--y'e's"])
def test_a_save_that_claims_consent_is_put_to_the_user(user, consent):
    assert user.bash(f"claude-memory add-pattern x {consent}")["permissionDecision"] == "ask"


def test_approval_and_notices_can_be_turned_off(user):
    user.run("config", "hooks_off", "approval", "notices")
    assert user.bash("claude-memory query x") == {}
    assert user.tell("Never force push") == ""
    assert user.texts() == ["Never force push"]


def test_a_damaged_store_is_named_at_session_start(user):
    user.rule(PNPM)
    user.rules_file.write_text("{broken")
    assert "rules.json:1" in user.hook("SessionStart", source="startup")["systemMessage"]
