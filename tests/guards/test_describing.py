import pytest

from claude_memory.core.models import Guard
from claude_memory.guards import describing

ON_COMMIT = {"mode": "deny", "command": "git commit"}
# For each field: a guard without it, and a value for it.
FIELD_EXAMPLES = {
    "mode": (ON_COMMIT, "pause"),
    "command": ({"mode": "deny"}, "npm"),
    "unless": (ON_COMMIT, "--dry-run"),
    "requires": (ON_COMMIT, "pytest"),
    "once": (ON_COMMIT | {"requires": "pytest"}, True),
    "paths": ({"mode": "deny"}, ["dist/**"]),
    "content": (ON_COMMIT, "WIP"),
    "lacks": (ON_COMMIT, "ABC-"),
    "branch": (ON_COMMIT, ["main"]),
    "unless_asked": (ON_COMMIT, ["commit"]),
    "tool": ({"mode": "deny"}, "WebFetch"),
    "new_files": ({"mode": "deny"}, True),
    "committed_files": ({"mode": "deny"}, True),
    "code_only": ({"mode": "deny", "content": "print"}, True),
    "on": ({"mode": "deny", "requires": "pytest"}, "finish"),
    "stops": (ON_COMMIT, ["git commit -m WIP"]),
    "allows": (ON_COMMIT, ["git status"]),
}


def in_words(guard):
    return [describing.describe(guard), *describing.describe_examples(guard)]


@pytest.mark.parametrize("field", Guard.__annotations__)
def test_every_field_changes_the_description(field):
    guard, value = FIELD_EXAMPLES[field]
    assert in_words(guard | {field: value}) != in_words(guard)


@pytest.mark.parametrize("field", Guard.__annotations__)
def test_the_suggested_options_set_every_field(user, shop, field):
    guard, value = FIELD_EXAMPLES[field]
    identifier = user.add("Mind the house rule")
    user.run("guard", identifier, *describing.as_cli_options(guard | {field: value}))
    assert field in user.stored()[identifier]["guard"]
