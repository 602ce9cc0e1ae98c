import pytest
from support import snapshot


@pytest.mark.parametrize(
    "arguments, code, hint",
    [
        (["show", "zz"], 1, "search"),
        (["show", "ab"], 2, "several"),
        (["add-pattern", " "], 2, "empty"),
        (["add-pattern", "x", "--confidence", "2"], 2, "confidence"),
        (["add-pattern", "x", "--kind", "wish"], 2, "lesson"),
        (["add-pattern", "x", "--review-by", "3/4/30"], 2, "YYYY-MM-DD"),
        (["add-pattern", "x", "--project"], 2, "not a project"),
        (["query", "x", "--limt", "3"], 2, "--limt"),
        (["edit", "ab1"], 2, "--text"),
        (["demote", "ab1"], 2, "forget"),
        (["forget", "ab1", "--purge"], 2, "--yes"),
        (["undo"], 1, "Nothing"),
        (["config", "max_rules_in_claude_md", "many"], 2, "integer"),
    ],
)
def test_errors_name_the_fix_and_change_nothing(user, arguments, code, hint):
    user.seed({"id": "ab1", "pattern": "one"}, {"id": "ab2", "pattern": "two"})
    before = snapshot(user.home)
    done = user.run(*arguments, code=code)
    assert hint in done.stderr
    assert not done.stdout
    assert snapshot(user.home) == before


def test_text_cannot_drive_the_terminal(user):
    user.seed("Colour \x1b[31mred\x1b]0;title\x07")
    assert "\x1b" not in user.run("list-patterns").stdout
