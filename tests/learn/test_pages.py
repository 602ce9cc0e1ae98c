import random
import re
import shutil

from helpers.learning import apply_lessons, lead_ids, page
from support import snapshot


def test_printing_a_page_again_changes_nothing(user, shop):
    user.session("be concise")
    first, before = page(user), snapshot(user.store)
    shutil.rmtree(user.store / "cache")
    again = page(user)
    assert again["page"] == first["page"]
    assert again["leads"] == first["leads"]
    assert snapshot(user.store) == before


def test_a_mention_in_march_meets_one_in_may(user, shop):
    for on, text in ((-70, "update the changelog as well"), (-40, "the changelog needs an entry")):
        user.session(text, on=on)
        apply_lessons(user, page(user), [])
    user.session("did you update the changelog?")
    printed = page(user)
    (lead,) = printed["leads"]
    lesson = {"text": "Update the changelog", "leads": [lead["id"], *lead["resembles"]]}
    assert apply_lessons(user, printed, [lesson])["learned"][0]["occurrences"] == 3


def test_new_words_in_an_entry_that_was_read_are_shown_alone(user, shop):
    session = user.session("be concise")
    apply_lessons(user, page(user), [])
    session.say("sign your commits")
    assert [lead["text"] for lead in page(user)["leads"]] == ["sign your commits"]


def test_what_waits_elsewhere_is_named(user, shop):
    user.session("be concise")
    user.repository("other")
    assert page(user)["elsewhere"] == {str(shop): 1}
    assert str(shop) in user.run("reflect", "--for-claude").stdout
    assert user.json("init", "--backfill")["waiting"] == {str(shop): 1}
    (learned,) = apply_lessons(user, page(user, "--all-projects"), [{"text": "Be concise", "leads": [1]}])["learned"]
    assert user.stored()[learned["id"]]["project"] == str(shop)


def test_a_backlog_is_paged_with_what_recurs_first_and_nothing_left_out(user, shop):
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
        apply_lessons(user, printed, [])
    assert len(shown) > 1
    assert len(lead_ids(shown[0], "linter")) == 40
    assert sum(len(one["leads"]) for one in shown) == 40 * 13


def test_the_page_says_when_it_lists_only_some_stored_patterns(user, shop):
    user.seed(*(f"Keep the module for area {number} small" for number in range(200)))
    user.session("keep modules small")
    printed = page(user)
    assert len(printed["patterns"]) + printed["more_patterns"] == 200
    assert f"And {printed['more_patterns']} more" in user.run("reflect", "--for-claude").stdout


def test_no_two_sessions_share_a_label(user, shop):
    for number in range(120):
        user.session(f"rename module{number}")
    user.run("diary", "capture")
    assert len(set(re.findall(r"(?m)^\d+ (s\d+) ", user.run("reflect", "--for-claude").stdout))) == 120
