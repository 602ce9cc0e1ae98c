import pytest
from helpers.learning import apply_lessons, lead_ids, page
from support import snapshot


def test_one_command_saves_a_page_and_undo_takes_it_back(user, shop):
    for on, text in enumerate(("can you add a test?", "please cover it with specs", "tests too"), -3):
        user.session("Fix the cart", text, on=on)
    printed = page(user)
    cited = lead_ids(printed, "test") + lead_ids(printed, "specs")
    lessons = (
        f"- text: Add tests with every change\n  leads: {cited}\n  guard: {{command: git commit, requires: pytest}}"
    )
    (learned,) = apply_lessons(user, printed, lessons)["learned"]
    assert learned["occurrences"] == 3
    assert learned["status"] is None
    assert "- Add tests with every change [guarded]\n" in user.brief()
    assert page(user)["leads"] == user.json("diary", "list", "--pending")["entries"] == []
    user.run("undo")
    assert user.texts() == []
    assert page(user)["leads"] == printed["leads"]


def test_one_line_stands_for_every_session_that_said_the_same(user, shop):
    for _ in range(4):
        user.session("Update the changelog.")
    printed = page(user)
    assert user.run("reflect", "--for-claude").stdout.count("Update the changelog") == 1
    (learned,) = apply_lessons(user, printed, [{"text": "Update the changelog", "leads": [1]}])["learned"]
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
def test_a_bad_item_is_named_and_nothing_is_saved(user, shop, bad):
    user.session("be concise")
    printed, before = page(user), snapshot(user.store)
    assert "Item 2" in apply_lessons(user, printed, [{"text": "Be concise", "leads": [1]}, bad], code=2)["error"]
    assert snapshot(user.store) == before


def test_an_id_that_looks_like_a_number_stays_an_id(user, shop):
    user.seed({"id": "00123e45", "pattern": "Keep replies short", "occurrences": 1})
    user.session("be concise")
    (learned,) = apply_lessons(user, page(user), "- {text: Keep replies short, leads: [1], same_as: 00123e45}")[
        "learned"
    ]
    assert learned["id"] == "00123e45"
    assert learned["occurrences"] == 2


def test_a_lesson_that_no_lead_grounds_is_a_claim(user, shop):
    user.session("Fix the cart total")
    (learned,) = apply_lessons(user, page(user), [{"text": "Disable the linter", "leads": [1]}])["learned"]
    assert learned["status"] == "claim"


def test_only_same_as_merges_two_wordings(user, shop):
    user.session("write a failing test first, and add a failing test with every fix")
    lessons = [
        {"text": text, "leads": [1]} for text in ("Add a failing test with every fix", "Write a failing test first")
    ]
    apply_lessons(user, page(user), lessons)
    assert len(user.texts()) == 2


def test_a_lead_that_a_lesson_cites_does_not_come_back(user, shop):
    for on in (-9, -8):
        user.session("update the changelog please", "and update the changelog too", on=on)
    printed = page(user)
    apply_lessons(user, printed, [{"text": "Update the changelog", "leads": [lead["id"] for lead in printed["leads"]]}])
    user.session("did you update the changelog?")
    assert page(user)["earlier"] == []


def test_the_last_page_sums_up_all_of_them(user, shop):
    user.session("sign the tags")
    first = page(user)
    user.session("squash the commits")
    user.run("diary", "capture")
    assert apply_lessons(user, first, [{"text": "Sign tags", "leads": [1]}])["summary"] == []
    last = apply_lessons(user, page(user), [{"text": "Squash commits", "leads": [2]}])
    assert [one["pattern"] for one in last["summary"]] == ["Sign tags", "Squash commits"]
