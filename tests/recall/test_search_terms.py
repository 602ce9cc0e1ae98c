import pytest

NEVER, DONT, NOT = "Never push to main", "Don\u2019t mock the database", "Use pnpm, not npm"


@pytest.mark.parametrize(("text", "pattern"), [("never", NEVER), ("don't", DONT), ("not", NOT), ("NOT", NOT)])
def test_stop_words_alone_find_the_patterns_that_hold_them(user, text, pattern):
    user.seed(NEVER, DONT, NOT, "Annotate what is done")
    assert user.found(text) == [pattern]


def test_stop_words_beside_others_match_nothing(user):
    user.seed(NEVER, NOT)
    assert user.found("not main") == [NEVER]
