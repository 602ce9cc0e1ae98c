"""The lessons were written and labelled by a model."""

import pytest

from claude_memory.learn import categories


@pytest.mark.parametrize(("text", "category"), [("Squash commits", "git"), ("Be brief", "preferences")])
def test_a_lesson_has_a_category(text, category):
    assert categories.guess_category(text) == category
