import itertools

from hypothesis import given
from hypothesis import strategies as st

from claude_memory.text import globs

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
def test_paths_that_are_said_to_include_others_match_all_their_files(monorepo, outer, inner):
    """A wrong yes would retire a rule that should only get an exception."""
    assert not globs.covers_all_paths_of(outer, inner) or matched(inner) <= matched(outer)


def test_in_a_comparison_a_lone_name_means_the_folder_at_the_root_unless_it_excludes(monorepo):
    assert globs.covers_all_paths_of(["!./legacy/"], ["web/"])
    assert not globs.covers_all_paths_of(["!legacy/"], ["web/"])  # It may exclude web/legacy/.


@given(_LISTS)
def test_paths_include_themselves(monorepo, paths):
    assert globs.covers_all_paths_of(paths, paths)
