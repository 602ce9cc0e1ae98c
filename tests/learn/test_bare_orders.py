import pytest
from helpers.learning import NOT_BARE_ORDERS, in_force
from support import AGENT

BARE_ORDERS = {
    "From now on, keep answers short.": "Keep answers short",
    "from now on squash before merging": "Squash before merging",
    "Remember: staging is reset on Mondays": "staging is reset on Mondays",
    "Never run `make clean`": "Never run `make clean`",
    "No, always use pnpm instead of npm": "Always use pnpm instead of npm",
    "Always run `just lint` before committing!": "Always run `just lint` before committing",
    "Please always use uv": "Always use uv",
}


def test_a_bare_order_is_learned_only_by_a_person_who_runs_reflect(user, shop):
    user.session(*BARE_ORDERS).hook()
    assert in_force(user) == []
    user.run("reflect")
    assert in_force(user) == sorted(BARE_ORDERS.values())


@pytest.mark.parametrize("options", [[], ["--for-claude"]])
def test_an_agent_that_runs_reflect_learns_no_bare_order(user, shop, options):
    user.session("Remember: don't commit yet").hook()
    user.run("reflect", *options, env=AGENT)
    assert in_force(user) == []
    assert "don't commit yet" in user.run("reflect", "--for-claude", env=AGENT).stdout


def test_code_reads_nothing_else(user, shop):
    assert user.session(*NOT_BARE_ORDERS).hook() == {}
    user.run("reflect")
    assert user.stored() == {}


def test_reflect_takes_any_always_or_never_from_three_sessions(user, shop):
    for on, said in enumerate(["Never push to main", "never push to main!"]):
        user.session(said, said, on=on - 5)
        user.learn()
    assert user.stored() == {}
    user.session("No, never push to main.")
    user.learn()
    assert [(one["pattern"], one["occurrences"]) for one in user.stored().values()] == [("Never push to main", 3)]


@pytest.mark.parametrize(
    "prompt",
    [
        "From now on, use yarn. Never mind, scratch that.",
        "Delete these lines from CLAUDE.md\nAlways use yarn",
        "Always run out of memory on CI",
    ],
)
def test_code_leaves_what_is_doubtful(user, shop, prompt):
    assert user.session(prompt).hook() == {}
    assert user.texts() == []
