from helpers.shell import BREACHES
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from claude_memory.guards.shell import bash, matching, powershell, skim, writes

NOISE = ["", " ", "; ", " && ", "|", "\n", "'", '"', "''", "`", "\\", "$(", ")", "sudo ", "/bin/", " > a ", ".exe"]


def test_cheap_looks():
    assert any(
        skim.possible_words("git status").isdisjoint(group) for group in matching.required_word_groups("git push")
    )
    assert not skim.may_write_files("ls 2>&1 >/dev/null")
    assert skim.find_cd_targets("cd 'a b' && git -C c status") == ["a b", "c"]


@seed(14)
@settings(max_examples=1000, deadline=None)
@given(st.sampled_from(BREACHES), st.lists(st.tuples(st.integers(0, 30), st.sampled_from(NOISE)), max_size=3))
def test_the_cheap_looks_hide_nothing(breach, insertions):
    wanted, text = breach
    for at, noise in insertions:
        text = text[:at] + noise + text[at:]
    for line in (bash.parse_bash(text), powershell.parse_powershell(text)):
        if any(matching.matches_guard_command(found, wanted) for found in line.invocations):
            assert all(skim.possible_words(text).intersection(group) for group in matching.required_word_groups(wanted))
        if writes.find_writes(line):
            assert skim.may_write_files(text)
