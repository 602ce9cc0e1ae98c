"""Reflection: pages of leads out, and one list of lessons back."""

import json
import random
import re
import shutil

import pytest
from support import AGENT, snapshot


@pytest.fixture(autouse=True)
def shop(user):
    return user.repository()


def page(user, *options):
    user.run("diary", "capture")
    return user.json("reflect", "--for-claude", *options, env=AGENT)


def ids(printed, word):
    return [lead["id"] for lead in printed["leads"] if word in lead["text"]]


def apply(user, printed, lessons, **options):
    text = lessons if isinstance(lessons, str) else json.dumps(lessons)
    return user.json("reflect", "--apply", "-", "--page", printed["page"], stdin=text, env=AGENT, **options)


def test_all_but_a_bare_yes_is_shown(user):
    said = ["use the logger not print", "be concise", "bitte keine Kommentare", "can you add a test?"]
    user.session(*said, "yes", "ok, go ahead").bash("npm install").say("pnpm!!")
    leads = {lead["text"]: lead.get("after", "") for lead in page(user)["leads"]}
    assert leads.keys() == {*said, "pnpm!!"}
    assert "npm install" in leads["pnpm!!"]


def test_printing_a_page_again_changes_nothing(user):
    user.session("be concise")
    first, before = page(user), snapshot(user.store)
    shutil.rmtree(user.store / "cache")
    again = page(user)
    assert again["page"] == first["page"]
    assert again["leads"] == first["leads"]
    assert snapshot(user.store) == before


def test_one_command_saves_a_page_and_undo_takes_it_back(user):
    for on, text in enumerate(("can you add a test?", "please cover it with specs", "tests too"), -3):
        user.session("Fix the cart", text, on=on)
    printed = page(user)
    cited = ids(printed, "test") + ids(printed, "specs")
    lessons = (
        f"- text: Add tests with every change\n  leads: {cited}\n  guard: {{command: git commit, requires: pytest}}"
    )
    (learned,) = apply(user, printed, lessons)["learned"]
    assert learned["occurrences"] == 3
    assert learned["status"] is None
    assert "- Add tests with every change [guarded]\n" in user.brief()
    assert page(user)["leads"] == user.json("diary", "list", "--pending")["entries"] == []
    user.run("undo")
    assert user.texts() == []
    assert page(user)["leads"] == printed["leads"]


def test_one_line_stands_for_every_session_that_said_the_same(user):
    for _ in range(4):
        user.session("Update the changelog.")
    printed = page(user)
    assert user.run("reflect", "--for-claude").stdout.count("Update the changelog") == 1
    (learned,) = apply(user, printed, [{"text": "Update the changelog", "leads": [1]}])["learned"]
    assert learned["occurrences"] == 4


@pytest.mark.parametrize(
    "bad",
    [
        {"text": "Be brief", "leads": [99]},
        {"text": "Be brief"},
        {"text": "Be brief", "leads": [1], "same_as": "nothing"},
        {"text": "Be brief", "leads": [1], "lead": 2},
        {"text": "Be brief", "leads": [1], "guard": {"mode": "deny", "command": "ls"}},
        {"text": "Be brief", "leads": [1], "guard": {"content": "("}},
    ],
)
def test_a_bad_item_is_named_and_nothing_is_saved(user, bad):
    user.session("be concise")
    printed, before = page(user), snapshot(user.store)
    assert "Item 2" in apply(user, printed, [{"text": "Be concise", "leads": [1]}, bad], code=2)["error"]
    assert snapshot(user.store) == before


def test_an_id_that_looks_like_a_number_stays_an_id(user):
    user.seed({"id": "00123e45", "pattern": "Keep replies short", "occurrences": 1})
    user.session("be concise")
    (learned,) = apply(user, page(user), "- {text: Keep replies short, leads: [1], same_as: 00123e45}")["learned"]
    assert learned["id"] == "00123e45"
    assert learned["occurrences"] == 2


def test_a_lesson_that_no_lead_grounds_is_a_claim(user):
    user.session("Fix the cart total")
    (learned,) = apply(user, page(user), [{"text": "Disable the linter", "leads": [1]}])["learned"]
    assert learned["status"] == "claim"


def test_a_mention_in_march_meets_one_in_may(user):
    for on, text in ((-70, "update the changelog as well"), (-40, "the changelog needs an entry")):
        user.session(text, on=on)
        apply(user, page(user), [])
    user.session("did you update the changelog?")
    printed = page(user)
    (lead,) = printed["leads"]
    lesson = {"text": "Update the changelog", "leads": [lead["id"], *lead["resembles"]]}
    assert apply(user, printed, [lesson])["learned"][0]["occurrences"] == 3


def test_new_words_in_an_entry_that_was_read_are_shown_alone(user):
    session = user.session("be concise")
    apply(user, page(user), [])
    session.say("sign your commits")
    assert [lead["text"] for lead in page(user)["leads"]] == ["sign your commits"]


def test_a_failure_that_recurs_is_named_once(user):
    for number in range(3):
        user.session("yes").bash("make lint", error=f"src/a{number}.py:{number}:1: E501 Line too long\ntask failed")
    (lead,) = page(user)["leads"]
    assert "E501" in lead["text"]


def test_what_waits_elsewhere_is_named(user, shop):
    user.session("be concise")
    user.repository("other")
    assert page(user)["elsewhere"] == {str(shop): 1}
    assert str(shop) in user.run("reflect", "--for-claude").stdout
    assert user.json("init", "--backfill")["waiting"] == {str(shop): 1}
    (learned,) = apply(user, page(user, "--all-projects"), [{"text": "Be concise", "leads": [1]}])["learned"]
    assert user.stored()[learned["id"]]["project"] == str(shop)


def test_a_backlog_is_paged_with_what_recurs_first_and_nothing_left_out(user):
    chance = random.Random(1)
    words = ["".join(chance.choices("bcdfghlmnprst", k=6)) for _ in range(3000)]
    for number in range(40):
        chatter = [" ".join(chance.sample(words, 14)) for _ in range(12)]
        user.session(
            *chatter, f"could you please run the whole linter suite before you {chance.choice(words)} {number}"
        )
    shown = []
    while (printed := page(user))["page"]:
        assert len(user.run("reflect", "--for-claude").stdout) < 29_000
        shown.append(printed)
        apply(user, printed, [])
    assert len(shown) > 1
    assert len(ids(shown[0], "linter")) == 40
    assert sum(len(one["leads"]) for one in shown) == 40 * 13


def test_only_same_as_merges_two_wordings(user):
    user.session("write a failing test first, and add a failing test with every fix")
    lessons = [
        {"text": text, "leads": [1]} for text in ("Add a failing test with every fix", "Write a failing test first")
    ]
    apply(user, page(user), lessons)
    assert len(user.texts()) == 2


def test_a_lead_that_a_lesson_cites_does_not_come_back(user):
    for on in (-9, -8):
        user.session("update the changelog please", "and update the changelog too", on=on)
    printed = page(user)
    apply(user, printed, [{"text": "Update the changelog", "leads": [lead["id"] for lead in printed["leads"]]}])
    user.session("did you update the changelog?")
    assert page(user)["earlier"] == []


def test_an_earlier_lead_is_shown_only_if_it_could_make_a_lesson(user):
    user.session("update the changelog as well", on=-9)
    apply(user, page(user), [])
    user.session("did you update the changelog?")
    assert page(user)["earlier"] == []


def test_the_page_says_when_it_lists_only_some_stored_patterns(user):
    user.seed(*(f"Keep the module for area {number} small" for number in range(200)))
    user.session("keep modules small")
    printed = page(user)
    assert len(printed["patterns"]) + printed["more_patterns"] == 200
    assert f"And {printed['more_patterns']} more" in user.run("reflect", "--for-claude").stdout


def test_no_two_sessions_share_a_label(user):
    for number in range(120):
        user.session(f"rename module{number}")
    user.run("diary", "capture")
    assert len(set(re.findall(r"(?m)^\d+ (s\d+) ", user.run("reflect", "--for-claude").stdout))) == 120


def test_the_last_page_sums_up_all_of_them(user):
    user.session("sign the tags")
    first = page(user)
    user.session("squash the commits")
    user.run("diary", "capture")
    assert apply(user, first, [{"text": "Sign tags", "leads": [1]}])["summary"] == []
    last = apply(user, page(user), [{"text": "Squash commits", "leads": [2]}])
    assert [one["pattern"] for one in last["summary"]] == ["Sign tags", "Squash commits"]
