"""The pairs are model-labelled."""

import pytest

from claude_memory.text import sameness

SAME = [
    ("Use tabs.", "use  tabs"),
    ("Please run the tests!", "always run tests"),
    ("Don’t push to main", "do not push to main"),
    ("提交前运行测试。", "提交前运行测试"),
    ("café menus go first", "cafe\u0301 menus go first"),
]


@pytest.mark.parametrize("one, other", SAME)
def test_trivial_differences_merge(one, other):
    assert sameness.duplicate_key(one) == sameness.duplicate_key(other)
