import pytest
from helpers.shell import BREACHES, CASES

from claude_memory.guards.shell.command import Command


@pytest.mark.parametrize("wanted, line", BREACHES)
def test_every_spelling_is_found(wanted, line):
    assert Command(line).find_invocations(wanted)


@pytest.mark.parametrize("wanted, line", [(wanted, line) for wanted, _, lines in CASES for line in lines])
def test_a_near_miss_passes(wanted, line):
    assert not Command(line).find_invocations(wanted)
