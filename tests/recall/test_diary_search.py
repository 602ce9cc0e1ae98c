import pytest
from support import AGENT, day

CHOICE = (
    "There are two candidates. RabbitMQ routes flexibly, but it is one more server for the team to run and watch. "
    "SQS is managed and costs little at our volume. I recommend SQS, because nobody here is on call at night, "
    "and we can still move the worker later if we come to need routing."
)


@pytest.fixture
def decided(user):
    session = user.session("Which queue should the mailer use?", on=-7)
    session.at = day(-6.99)
    session.reply(CHOICE)
    session.at = day(-6.98)
    session.say("ok go with that")
    user.run("diary", "capture")
    return session


def entries(user, *arguments, **options):
    return user.json("query", *arguments, **options)["entries"]


def test_a_question_to_the_diary_gets_its_answer_first(user):
    user.repository()
    (unrelated,) = user.seed("Add tests with every change")
    user.seed("Run compinit once")
    user.session("add compinit to the zshrc, since completion is broken").hook("SessionEnd")
    shown = user.run("query", "--diary", "why did we add compinit").stdout
    assert shown.index("completion is broken") < shown.index("Run compinit once")
    assert "Add tests" not in shown
    assert "lastAccessed" not in user.stored()[unrelated]


def test_searching_and_showing_entries(user):
    for number, words in enumerate(("Before", "The webhooks time out", "After")):
        user.session(words, on=number - 5)
    user.run("diary", "capture")
    (hit,) = user.json("query", "webhook", "--diary")["entries"]
    shown = user.json("show", hit["entry"])
    assert hit["excerpt"] == "The webhooks time out"
    assert [shown[side][0]["title"] for side in ("before", "after")] == ["Before", "After"]


def test_a_question_finds_the_choice_its_reason_and_the_assent(user, decided):
    assert user.run("query", "--diary", "which queue").stdout.splitlines()[1:] == [
        "  User: Which queue should the mailer use?",
        f"  Claude: {CHOICE}",
        "  User: ok go with that",
    ]


def test_a_result_names_its_date_and_session(user, decided):
    heading = user.run("query", "--diary", "queue").stdout.splitlines()[0]
    assert heading.endswith(f".md  {day(-7)[:10]}  session {decided.id}")


def test_a_prompt_and_its_conclusion_are_one_result(user, decided):
    assert len(entries(user, "--diary", "queue SQS")) == 1


def test_the_released_keys_stay(user, decided):
    (hit,) = entries(user, "--diary", "queue")
    assert set(hit) >= {"entry", "session", "project", "updated", "reflected", "title", "score", "excerpt"}


@pytest.mark.parametrize(
    ("dates", "count"),
    [
        (["--since", "7d"], 1),
        (["--since", "6d"], 0),
        (["--since=1w"], 1),
        (["--until", day(-7)[:10]], 1),
        ([f"--until={day(-8)[:10]}"], 0),
        (["--since", "22 February 2030", "--until", "22 February 2030"], 1),
    ],
)
def test_dates_are_inclusive_and_imply_the_diary(user, decided, dates, count):
    assert len(entries(user, "queue", *dates)) == count


@pytest.mark.parametrize("dates", [["--since", "soon"], ["--since", "1d", "--until", "2d"]])
def test_bad_dates_are_refused(user, dates):
    assert "`since`" in user.run("query", "queue", *dates, code=2).stderr


@pytest.mark.parametrize(("env", "author"), [({}, "user"), (AGENT, "claude")])
def test_a_note_is_shown_once_as_its_authors(user, env, author):
    user.run("diary", "add", stdin="## Lessons\n\n- Drain the queue before a deploy\n", env=env)
    assert [hit["by"] for hit in entries(user, "--diary", "drain")] == [author]


def test_a_long_prompt_is_shown_where_it_matches(user):
    user.session("Some background comes first. " * 25 + "The webhook is slow.")
    user.run("diary", "capture")
    assert "webhook" in entries(user, "--diary", "webhook")[0]["excerpt"]


def test_an_agent_does_not_find_a_private_patterns_words(user):
    user.session("Call the client Zanzibar")
    user.run("diary", "capture")
    user.seed({"pattern": "Call the client Zanzibar", "private": True})
    assert entries(user, "--diary", "zanzibar", env=AGENT) == []


@pytest.mark.parametrize("text", ["?", '"', " "])
def test_a_query_with_no_words_finds_nothing(user, decided, text):
    assert entries(user, "--diary", text) == []


def test_the_mcp_tool_searches_the_diary(user, decided):
    pytest.importorskip("mcp")
    from claude_memory.mcp import tools

    assert CHOICE in tools.query("which queue", since="7d")
