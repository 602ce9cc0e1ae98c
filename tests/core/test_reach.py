import pytest

from claude_memory.core.reach import Reach


@pytest.mark.parametrize("change", [["mute"], ["add-pattern", "Run what you like", "--supersedes"]])
def test_a_lone_name_that_a_hole_leaves_out_is_left_out_at_any_depth(user, monorepo, change):
    (user.cwd / "packages/web/tests").mkdir(parents=True, exist_ok=True)
    guard = ("--guard-command", "deploy", "--guard-mode", "deny")
    identifier = user.add("No deploys", "--project", "--path", "packages/web/", *guard)
    user.run(*change, identifier, "--path", "packages/web/", "--path", "!tests/")
    folders = (user.cwd / "packages/web", user.cwd / "packages/web/tests")
    assert [user.bash("deploy", cwd=str(folder)) == {} for folder in folders] == [True, False]


@pytest.mark.parametrize(
    ("holes", "words"),
    [
        ([["!src/"]], "only in src/"),
        ([["web/", "!web/old/"]], "not in web/; but in web/old/"),
        ([["web/", "!web/old/"], ["web/"]], "not in web/"),
    ],
)
def test_holes_in_words(monorepo, holes, words):
    assert Reach([], holes=list(map(Reach, holes))).describe() == words
