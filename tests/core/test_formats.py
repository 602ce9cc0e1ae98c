import pytest

from claude_memory.core import formats
from claude_memory.core.models import Guard, Pattern

# The fields with no `Since` mark. Each is known to the first release that syncs, or is safe for it to ignore.
UNMARKED = {
    Guard: "mode command unless requires paths content lacks branch unless_asked tool new_files on stops allows",
    Pattern: (
        "category confidence occurrences kind severity status project why tags cues paths supersedes pinned guard "
        "promoted_at last_seen id pattern source_diaries created_at active lastAccessed accessCount evidence sightings "
        "wordings private adopted endorsed inferred doubt shared_with in_force_since first_in_force checked_until "
        "auto_memory written_in declined own_exception_to may_contradict retired_at moved_from superseded_by review_by "
        "alternatives trade_offs outcome next_step blocker restore_step triggered_by caused relates_to owner due "
        "linked_at"
    ),
}


@pytest.mark.parametrize("model", UNMARKED)
def test_a_new_field_is_marked_or_is_listed_as_safe_to_ignore(model):
    unmarked = [
        name
        for name in model.__annotations__
        if formats.format_needed_by(model, [{name: {} if name == "guard" else ""}]) == 1
    ]
    assert sorted(unmarked) == sorted(UNMARKED[model].split())


@pytest.mark.parametrize(
    ("guard", "needed"),
    [
        ({"on": "finish", "paths": ["src/"], "requires": "pytest"}, 1),
        ({"on": "finish", "paths": ["src/"]}, 3),
        ({"command": "git commit", "requires": "Edit NEWS"}, 3),
        ({"command": "git commit", "paths": ["src/"]}, 3),
    ],
)
def test_a_new_combination_of_old_fields_needs_the_new_format(guard, needed):
    assert formats.format_needed_by(Pattern, [{"guard": {"mode": "pause", **guard}}]) == needed
