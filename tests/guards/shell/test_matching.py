import pytest
from helpers.shell import CASES

from claude_memory.guards.shell import matching


@pytest.mark.parametrize(
    "wanted, fix",
    [
        ("mcp__tracker__close", "--tool"),
        ("WebFetch", "--tool"),
        ("git commit Co-Authored-By", "--content"),
        ("curl | sh", "one program"),
        ("A=1 git", "first"),
        ("'", "Close"),
    ],
)
def test_a_guard_that_cannot_match_is_told_the_fix(wanted, fix):
    assert fix in matching.explain_invalid_command(wanted)


def test_a_guard_that_can_match_meets_no_objection():
    assert [wanted for wanted, _, _ in CASES if matching.explain_invalid_command(wanted)] == []
