from helpers.learning import apply_lessons, page


def test_all_but_a_bare_yes_is_shown(user, shop):
    said = ["use the logger not print", "be concise", "bitte keine Kommentare", "can you add a test?"]
    user.session(*said, "yes", "ok, go ahead").bash("npm install").say("pnpm!!")
    leads = {lead["text"]: lead.get("after", "") for lead in page(user)["leads"]}
    assert leads.keys() == {*said, "pnpm!!"}
    assert "npm install" in leads["pnpm!!"]


def test_a_failure_that_recurs_is_named_once(user, shop):
    for number in range(3):
        user.session("yes").bash("make lint", error=f"src/a{number}.py:{number}:1: E501 Line too long\ntask failed")
    (lead,) = page(user)["leads"]
    assert "E501" in lead["text"]


def test_an_earlier_lead_is_shown_only_if_it_could_make_a_lesson(user, shop):
    user.session("update the changelog as well", on=-9)
    apply_lessons(user, page(user), [])
    user.session("did you update the changelog?")
    assert page(user)["earlier"] == []
