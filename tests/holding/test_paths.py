"""A path holds where it was meant, or is refused, or is said to match nothing."""

import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from claude_memory.core.reach import Reach
from claude_memory.text import globs


@pytest.fixture(autouse=True)
def shop(user):
    root = user.repository()
    for folder in ("packages/web/src/gen", "packages/web/old", "packages/web/new", "src", "docs", "scratch"):
        (root / folder).mkdir(parents=True)
    return root


def paths_of(user, identifier):
    return user.stored()[identifier].get("paths", [])


def test_each_exclusion_narrows_the_rule(user):
    identifier = user.add("Use tabs", "--project", "--path", "packages/web/")
    for name in ("old", "new"):
        user.run("edit", identifier, "--path", f"!packages/web/{name}/")
    assert paths_of(user, identifier) == ["packages/web/", "!packages/web/old/", "!packages/web/new/"]


def test_a_path_that_is_no_exclusion_replaces_the_list(user):
    identifier = user.add("Use tabs", "--project", "--path", "src/")
    user.run("edit", identifier, "--path", "docs/")
    assert paths_of(user, identifier) == ["docs/"]


@pytest.mark.parametrize(
    ("typed", "stored"),
    [
        (".", "packages/web/"),
        ("../web/", "packages/web/"),
        ("old", "packages/web/old/"),
        ("./src/", "packages/web/src/"),
        ("src/gen/**", "packages/web/src/gen/**"),
        ("~/shop/docs", "./docs/"),
        ("docs/", "docs/"),
        ("packages/web/old/", "packages/web/old/"),
        ("*.ts", "*.ts"),
    ],
)
def test_a_path_typed_in_a_subfolder_is_stored_from_the_root(user, shop, typed, stored):
    user.cwd = shop / "packages/web"
    assert paths_of(user, user.add("Use tabs", "--project", "--path", typed)) == [stored]


def test_a_guards_path_typed_in_a_subfolder_fires(user, shop):
    user.cwd = shop / "packages/web"
    user.add("Leave generated code alone", "--project", "--guard-path", "src/gen/**", "--guard-mode", "deny")
    assert user.write("src/gen/api.ts")["permissionDecision"] == "deny"


@pytest.mark.parametrize("option", ["--path", "--guard-path"])
@pytest.mark.parametrize("typed", ["src/, docs/", "src/ docs/", "src/;docs/", "../elsewhere/", "~/Documents"])
def test_a_list_or_a_path_outside_is_refused(user, option, typed):
    assert "Nothing was saved" in user.run("add-pattern", "Use tabs", "--project", option, typed, code=2).stderr
    assert user.stored() == {}


def test_a_folder_with_a_comma_in_its_name_is_no_list(user, shop):
    (shop / "docs/one, two").mkdir()
    assert paths_of(user, user.add("Use tabs", "--project", "--path", "docs/one, two/")) == ["docs/one, two/"]


@pytest.mark.parametrize("command", [["edit", "--path"], ["mute", "--path"], ["guard", "--path"]])
def test_a_path_that_matches_nothing_is_said_to(user, command):
    identifier = user.add("Use tabs", "--project")
    assert "scr/ matches nothing" in user.run(command[0], identifier, command[1], "scr/").stdout


@pytest.mark.parametrize(
    ("command", "runs"),
    [
        ("cd scratch && rm -rf build", True),
        ("rm -rf scratch/build", True),
        ("cd scratch && rm -rf ~/Documents", False),
        ("cd scratch && rm -rf ../src", False),
        ("cd scratch && rm -rf /", False),
        ('cd scratch && rm -rf "$TARGET"', False),
        ("rm -rf scratch/build src", False),
        ("rm -rf src", False),
        ("rm -rf scratch/*", True),
        ("cd scratch && find . -name '*.o' -exec rm -rf {} +", True),
        ("cd scratch && rm -rf {build,dist}", True),
        ("cd scratch && find ~/Documents -type d -exec rm -rf {} +", False),
        ("cd scratch && find .. -name '*.txt' | xargs rm -rf", False),
        ("cd scratch && rm -rf {build,~/Documents}", False),
        ("cd scratch && rm -rf ~-/web", False),
        ("cd scratch/missing; rm -rf web", False),
        ("rm -rf scratch/*/../../src", False),
        ("cd scratch && rm -rf */../../src", False),
    ],
)
def test_a_hole_in_a_folder_excuses_only_what_stays_in_it(user, command, runs):
    identifier = user.add("No recursive deletes", "--global", "--guard-command", "rm -rf", "--guard-mode", "deny")
    user.run("mute", identifier, "--path", "scratch/")
    assert (user.bash(command) == {}) == runs


@pytest.mark.parametrize(
    ("banned", "command", "runs"),
    [
        ("npm publish", "npm --prefix scratch publish", True),
        ("npm publish", "npm publish --tag=scratch", False),
        ("terraform destroy", "terraform destroy -var-file=scratch/x.tfvars", False),
        ("git branch -D", "git branch -D scratch/idea", False),
    ],
)
def test_a_command_outside_a_hole_is_not_excused_by_naming_it(user, banned, command, runs):
    identifier = user.add("Leave that to me", "--global", "--guard-command", banned, "--guard-mode", "deny")
    user.run("mute", identifier, "--path", "scratch/")
    assert (user.bash(command) == {}) == runs


@pytest.mark.parametrize("change", [["mute"], ["add-pattern", "Run what you like", "--supersedes"]])
def test_a_lone_name_that_a_hole_leaves_out_is_left_out_at_any_depth(user, change):
    (user.cwd / "packages/web/tests").mkdir(parents=True, exist_ok=True)
    guard = ("--guard-command", "deploy", "--guard-mode", "deny")
    identifier = user.add("No deploys", "--project", "--path", "packages/web/", *guard)
    user.run(*change, identifier, "--path", "packages/web/", "--path", "!tests/")
    folders = (user.cwd / "packages/web", user.cwd / "packages/web/tests")
    assert [user.bash("deploy", cwd=str(folder)) == {} for folder in folders] == [True, False]


_GLOBS = ["a/b/", "./b/", "a/**", "./a/", "*.py", "a/*.py", "**/b/**", "a/b/c.py", "./{a,b}/", "./c.py", "a/*/"]
_LISTS = st.lists(st.sampled_from([*_GLOBS, *(f"!{glob}" for glob in _GLOBS)]), max_size=3)
_FILES = [
    "/".join([*folders, name])
    for depth in range(4)
    for folders in itertools.product("abx", repeat=depth)
    for name in ("c.py", "d.txt")
]


def matched(paths):
    return {name for name in _FILES if not paths or globs.matches_path(paths, name)}


@given(_LISTS, _LISTS)
def test_paths_that_are_said_to_include_others_match_all_their_files(outer, inner):
    """A wrong yes would retire a rule that should only get an exception."""
    assert not globs.covers_all_paths_of(outer, inner) or matched(inner) <= matched(outer)


def test_in_a_comparison_a_lone_name_means_the_folder_at_the_root_unless_it_excludes():
    assert globs.covers_all_paths_of(["!./legacy/"], ["web/"])
    assert not globs.covers_all_paths_of(["!legacy/"], ["web/"])  # It may exclude web/legacy/.


@given(_LISTS)
def test_paths_include_themselves(paths):
    assert globs.covers_all_paths_of(paths, paths)


@pytest.mark.parametrize(
    ("holes", "words"),
    [
        ([["!src/"]], "only in src/"),
        ([["web/", "!web/old/"]], "not in web/; but in web/old/"),
        ([["web/", "!web/old/"], ["web/"]], "not in web/"),
    ],
)
def test_holes_in_words(holes, words):
    assert Reach([], holes=list(map(Reach, holes))).describe() == words
