"""The pairs are model-labelled."""

import itertools
import random

import pytest

from claude_memory.text import conflicts, sameness

SAME = [
    ("Use tabs.", "use  tabs"),
    ("Please run the tests!", "always run tests"),
    ("Don’t push to main", "do not push to main"),
    ("提交前运行测试。", "提交前运行测试"),
    ("café menus go first", "cafe\u0301 menus go first"),
]
OPPOSITE = [
    ("always squash commits", "never squash commits"),
    ("use tabs, not spaces", "use spaces, not tabs"),
    ("use tabs", "use spaces"),
    ("sign every tag", "don't sign tags"),
    ("wrap errors with context", "avoid wrapping errors with context"),
    ("release with a changelog", "release without a changelog"),
    ("prefer hooks over classes", "prefer classes over hooks"),
    ("prefer records to tuples", "prefer tuples to records"),
    ("use httpx rather than urllib", "use urllib rather than httpx"),
    ("use yarn instead of npm", "use npm"),
    ("build images before pushing tags", "push tags before building images"),
    ("seed data before the migration", "seed data after the migration"),
    ("merge feature into develop", "merge develop into feature"),
    ("enable source maps", "disable source maps"),
    ("turn telemetry on", "turn telemetry off"),
    ("keep fields private", "keep fields public"),
    ("retry three times", "retry 5 times"),
    ("target Python 3.11", "target Python 3.12"),
    ("name files in camelCase", "name files in snake_case"),
    ("Use Zod for validation", "Use Valibot for validation"),
    ("必须使用分号", "不要使用分号"),
]
COMPATIBLE = [
    ("document service 1 fully", "document service 2 fully"),
    ("just run unit tests", "always run unit tests"),
    ("call it getUserID", "call it getUserId"),
    ("name it MAX_SIZE", "name it max_size"),
    ("write C++ headers first", "write C# headers first"),
    ("delete branches with git branch -d", "delete branches with git branch -D"),
    ("run git add .", "run git add"),
    ("write tests", "don't write flaky tests"),
    ("never commit secrets", "always commit lockfiles"),
    ("never disable strict mode", "enable strict mode"),
    ("never merge without review", "merge after review"),
    ("run lint before tests", "run tests after lint"),
    ("use fixtures for setup", "use factories for setup"),
    ("indent Go with tabs", "indent Python with spaces"),
    ("don't always retry", "don't retry"),
    ("use plan A first", "use plan first"),
    ("prefer rebase over merge", "use rebase, not merge"),
    ("timeout is 1.5 seconds for reads", "timeout is 15 seconds for writes"),
]


def opposed(one, other):
    return conflicts.opposed(conflicts.stance(one), conflicts.stance(other))


@pytest.mark.parametrize("one, other", SAME)
def test_trivial_differences_merge(one, other):
    assert sameness.key(one) == sameness.key(other)


@pytest.mark.parametrize("one, other", OPPOSITE)
def test_reversals_conflict_and_never_merge(one, other):
    assert sameness.key(one) != sameness.key(other)
    assert opposed(one, other) and opposed(other, one)


@pytest.mark.parametrize("one, other", COMPATIBLE)
def test_different_rules_neither_merge_nor_conflict(one, other):
    assert sameness.key(one) != sameness.key(other)
    assert not opposed(one, other) and not opposed(other, one)


def test_the_index_finds_what_comparing_all_pairs_does():
    chance = random.Random(1)
    words = (
        "never not before after enable disable tabs spaces cache queue deploy log lint tag build merge 2 4 sign".split()
    )
    stances = {str(number): conflicts.stance(" ".join(chance.sample(words, 5))) for number in range(200)}
    expected = {
        (one, other)
        for one, other in itertools.combinations(stances, 2)
        if conflicts.opposed(stances[one], stances[other])
    }
    assert expected and set(conflicts.pairs({key: held.pack() for key, held in stances.items()})) == expected
