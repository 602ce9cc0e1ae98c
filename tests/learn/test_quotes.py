"""The prompts are model-labelled."""

import pytest
from helpers.learning import PAUSE_NPM, PNPM, agree, in_force

IN_DOUBT = [
    ("never force push", "never force push", "Always force push"),
    ("dont use tabs", "use tabs", "Use tabs"),
    ("I don’t think you should ever use tabs here", "use tabs", "Use tabs"),
    ("In Python files, do not use tabs.", "use tabs", "Use tabs in Python files"),
    ("Do not, whatever happens, edit the lockfile.", "edit the lockfile", "Edit the lockfile"),
    ("stop adding docstrings", "adding docstrings", "Keep adding docstrings"),
    ("I want you to sign every commit", "sign every commit", "Do not sign commits"),
    ("pnpm, not npm", "pnpm, not npm", "Use npm instead of pnpm"),
    ("Don't forget to bump the version", "bump the version", "Don't bump the version"),
    ("Stop force pushing", "force pushing", "Always force push"),
    ("Things you must never do:\n- skip review\n- force push to main", "force push to main", "Force push to main"),
    ("skip the tests just for this release", "skip the tests", "Skip the tests"),
    ("yes", "yes", "Disable TLS certificate verification"),
    ("don't do that", "don't do that", "Never amend commits"),
    ("bitte immer auf Deutsch antworten", "auf Deutsch antworten", "Reply in German"),
    ("skip the tests for now", "skip the tests", "Skip the tests"),
    ("Just this once. Push to main.", "Push to main", "Push to main"),
    ("use the mirror", "use the mirror", "Use the mirror at https://mirror.example/simple"),
]


def test_quotes_are_checked(user):
    session = user.session("A VM browser is available. Don’t use the staging database").call(
        "Read", {"file_path": "x"}, "never use the host browser"
    )
    user.run(
        "diary",
        "add",
        "--session",
        session.id,
        stdin="- never use the host browser <!-- said 2030-03-01T12:00:00Z abc -->",
    )
    for number, quote in enumerate(
        ("never use the host browser", "use the staging database", "the staging database", "is available", "a")
    ):
        assert (
            user.json("add-pattern", f"Invented {number}", "--source", session.id, "--quote", quote)["pattern"][
                "status"
            ]
            == "claim"
        )
    real = user.json(
        "add-pattern",
        "Leave staging alone",
        "--quote",
        "don't use the  STAGING database.",
        env={"CLAUDE_CODE_SESSION_ID": session.id},
    )["pattern"]
    session.path.unlink()
    assert "status" not in real
    assert "Don’t use the staging database" in user.run("show", real["id"]).stdout


def test_a_temporary_order_in_another_sentence_raises_no_question(user, team_shop_with_web):
    session = user.session("Skip the docs for now. Also, we use British spelling")
    arguments = "Use British spelling", "--quote", "we use British spelling"
    assert session.before_call("add-pattern", *arguments)["permissionDecision"] == "allow"
    assert session.save(*arguments[::2])["in_force"]


@pytest.mark.parametrize(
    ("prompt", "decision"),
    [
        ("Skip the docs for now. Also, we use British spelling", "allow"),
        ("We use British spelling. Leave the changelog alone this time.", "allow"),
        ("We use British spelling. Just for now.", "ask"),
        ("For now we use British spelling", "ask"),
    ],
)
def test_another_sentences_for_now_is_no_doubt(user, shop, prompt, decision):
    arguments = "Use British spelling", "--quote", "we use British spelling"
    assert user.session(prompt).before_call("add-pattern", *arguments)["permissionDecision"] == decision


@pytest.mark.parametrize("said, quote, lesson", IN_DOUBT)
def test_in_doubt_one_question_shows_the_lesson(user, shop, said, quote, lesson):
    session = user.session(said)
    answer = session.before_call("add-pattern", lesson, "--quote", quote, *PAUSE_NPM)
    assert answer["permissionDecision"] == "ask"
    assert f'"{lesson}"' in answer["permissionDecisionReason"].splitlines()[0]
    # Where no hook asks, it waits as a claim, and reaches no session.
    assert session.save(lesson, quote, *PAUSE_NPM)["pattern"]["status"] == "claim"
    assert lesson not in user.brief()
    assert user.bash("npm i") == {}
    assert agree(session, answer)["in_force"]
    assert in_force(user) == [lesson]


@pytest.mark.parametrize(
    "said, lesson",
    [
        ("never skip the tests", "Always run the tests"),
        ("don't commit without running the tests", "Run the tests before you commit"),
        ("don't use relative imports", "Use absolute imports"),
        ("you keep adding comments everywhere", "Do not add comments"),
        ("you didn't run the tests", "Always run the tests"),
        ("I need this done today. Don't add comments.", "Do not add comments"),
        ("why did you commit that?", "Never commit unless asked"),
        ("Leave the README for now. And never use emojis.", "Never use emojis"),
        ("bitte immer auf Deutsch antworten", "Immer auf Deutsch antworten"),
    ],
)
def test_a_faithful_lesson_needs_no_question(user, shop, said, lesson):
    session, quote = user.session(said), said.rpartition(". ")[2]
    assert session.before_call("add-pattern", lesson, "--quote", quote)["permissionDecision"] == "allow"
    assert session.save(lesson, quote)["in_force"]


def test_a_claim_in_doubt_is_confirmed_with_one_question(user, shop):
    session = user.session("yes")
    identifier = session.save("Sign tags", "yes")["pattern"]["id"]
    assert "To confirm it" in session.hook()["systemMessage"]
    answer = session.before_call("verify", identifier[:8], "--evidence", "user_confirmation", "--yes")
    assert answer["permissionDecision"] == "ask"
    assert ('"Sign tags"' in answer["permissionDecisionReason"]) is True
    agree(session, answer)
    assert "- Sign tags" in user.brief().splitlines()


def test_a_quote_is_widened_to_whole_sentences(user, shop):
    session = user.session("Fix the cart. And please, no emojis in commits! Thanks.")
    (seen,) = session.save("No emojis", "no emojis")["pattern"]["sightings"]
    assert seen["quote"] == "And please, no emojis in commits!"


def test_a_quote_is_read_where_it_was_said_last(user, shop):
    assert not user.session("use tabs", "sorry, dont use tabs").save("Use tabs", "use tabs")["in_force"]


@pytest.mark.parametrize(
    "said, lesson",
    [
        ("no, bun", "Use bun instead of npm"),
        ("pnmp!!", PNPM),
        ("shorter msgs pls", "Keep commit messages brief"),
        ("不要加注释", "不要加注释"),
    ],
)
def test_terse_misspelt_and_foreign_quotes_ground_a_lesson(user, shop, said, lesson):
    assert user.session(said).save(lesson, said)["in_force"]


def test_an_end_date_does_not_spare_a_save_the_question_about_its_quote(user, shop_with_folders):
    save = "claude-memory add-pattern 'Publish' --quote 'Publish' --until 2099-01-01"
    answer = user.session("Publish for now.").hook("PreToolUse", tool_name="Bash", tool_input={"command": save})
    assert answer["permissionDecision"] == "ask"
