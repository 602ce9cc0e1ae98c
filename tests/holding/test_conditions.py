"""The index spares the brief from reading patterns that `what_holds` would only find in force."""

from datetime import date

import pytest

from claude_memory.core import holding
from claude_memory.core.models import Pattern

ORDINARY = {"id": "a", "pattern": "Sign tags", "active": True, "confidence": 0.5}
# Values that turn a pattern off, for the fields that can. Every other field is tried with a word.
ADVERSE = {"until": "2020-01-01", "muted": {"shop": [{}]}, "kind": "todo", "status": "claim", "active": False}


@pytest.mark.parametrize("field", sorted(Pattern.__annotations__.keys() - {"id", "project"}))
def test_an_unconditional_pattern_is_in_force(field):
    pattern = ORDINARY | {field: ADVERSE.get(field, ["other"])}
    place = holding.Place(["shop"], fits_tags=lambda record: False)
    (memory,) = holding.evaluate_rules(holding.StoredRecords({"a": pattern}), place, date(2030, 3, 1)).values()
    assert memory.is_in_force or not holding.is_unconditional(pattern)


def test_the_brief_counts_only_what_holds_among_what_it_leaves_out(user):
    shop = user.repository()
    user.seed(*(f"Keep part {number} of the shop tidy" for number in range(400)))
    excepted = user.seed({"pattern": "Never deploy", "occurrences": 1})
    user.seed(
        {"pattern": "Deploy at will", "exception_to": excepted[0], "project": str(shop)},
        {"pattern": "Ended", "until": "2020-01-01", "occurrences": 1},
        {"pattern": "Secret", "private": True, "occurrences": 1},
        {"pattern": "Elsewhere", "project": "/elsewhere", "occurrences": 1},
    )
    brief = user.brief()
    told = brief.count("- Keep part") + brief.count("- Deploy at will")
    assert f"Left out for size: {401 - told} notes." in brief
