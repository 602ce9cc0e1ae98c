"""Matches paths against globs, and compares lists of globs. A glob that starts with ! excludes paths.

Globs are translated to regular expressions ahead of time, so that hooks need not load the glob library.
"""

import re
import sys

# Text that a matching path must contain, and the regular expression that the path must match. The text is checked
# first, which avoids compiling most expressions.
PathMatcher = tuple[str, str]

_MAX_WILDCARDS = 5
_IGNORES_CASE = sys.platform == "win32"
_matchers_by_glob: dict[str, list[PathMatcher]] = {}


def validate_glob(glob: str) -> None:
    """Raise ValueError if a glob is invalid or has too many wildcards."""
    # Each further wildcard multiplies the time that a failing match can take.
    if len(re.findall(r"\*+", glob)) > _MAX_WILDCARDS:
        raise ValueError(f"has more than {_MAX_WILDCARDS} wildcards; split it into simpler globs")
    # Only braces and brackets can be invalid, so other globs need not load the library.
    if "{" in glob or "[" in glob:
        _translate_to_regexes(glob)


def _translate_to_regexes(glob: str) -> list[str]:
    """Return regular expressions that match the same paths as a glob, relative to the repository's root.

    As in .gitignore, a glob with no slash matches at any depth, and a folder stands for everything in it.
    """
    from wcmatch import glob as wcmatch

    normalized = glob.strip().replace("\\", "/").removeprefix("./").rstrip("/")
    if "/" in normalized or glob.startswith("./"):
        rooted = normalized.lstrip("/")
    else:
        rooted = f"**/{normalized}"

    flags = wcmatch.GLOBSTAR | wcmatch.BRACE | wcmatch.DOTGLOB | wcmatch.FORCEUNIX
    if _IGNORES_CASE:
        flags |= wcmatch.IGNORECASE
    try:
        return wcmatch.translate([rooted, f"{rooted}/**"], flags=flags)[0]
    except Exception as error:  # The library's limit error is not public.
        raise ValueError(f"is not a usable glob: {error}") from None


def longest_literal(glob: str) -> str:
    """Return the longest piece of a glob that has no wildcard or slash. Every matching path contains that text."""
    pieces = re.split(r"[{\[].*[}\]]|[*?/\\]", glob.strip().removeprefix("./"))
    return max(pieces, key=len)


def build_matchers(globs: list[str]) -> list[PathMatcher]:
    """Translate globs into pairs of required text and regular expression, and cache the result for each glob."""
    matchers = []
    for glob in globs:
        if glob not in _matchers_by_glob:
            if _IGNORES_CASE:
                required_text = ""  # The test for this text is case-sensitive.
            else:
                required_text = longest_literal(glob)
            _matchers_by_glob[glob] = [(required_text, regex) for regex in _translate_to_regexes(glob)]
        matchers += _matchers_by_glob[glob]
    return matchers


def preload_matchers(matchers_by_glob: dict[str, list[PathMatcher]]) -> None:
    """Fill the cache with globs that another process translated, so that this process needs no glob library."""
    _matchers_by_glob.update(matchers_by_glob)


def matches_path(globs: list[str], path: str) -> bool:
    """True if a path matches one of the globs and none of those that start with !.

    If there are only ! globs, every other path matches. An empty list matches nothing.
    """
    if not globs:
        return False
    included = positive_globs(globs)
    if included and not _matches_any(included, path):
        return False
    return not _matches_any(_exclusions_without_prefix(globs), path)


def _matches_any(globs: list[str], path: str) -> bool:
    return any(required_text in path and re.match(regex, path) for required_text, regex in build_matchers(globs))


def positive_globs(globs: list[str]) -> list[str]:
    """Return the globs that do not start with !."""
    return [glob for glob in globs if not glob.startswith("!")]


def negated_globs(globs: list[str]) -> list[str]:
    """Return the globs that start with !, with the ! still on them."""
    return [glob for glob in globs if glob.startswith("!")]


def _exclusions_without_prefix(globs: list[str]) -> list[str]:
    """Return the globs that start with !, with the ! removed."""
    return [glob[1:] for glob in globs if glob.startswith("!")]


def is_lone_name(glob: str) -> bool:
    """True if a glob has no slash, except perhaps at its end. Such a glob matches at any depth."""
    return "/" not in glob.rstrip("/")


def globs_for_excluded_paths(globs: list[str]) -> list[str]:
    """Return the ! globs as positive globs for the paths that they exclude: `!dist` becomes `**/dist`."""
    excluded = []
    for glob in _exclusions_without_prefix(globs):
        if is_lone_name(glob):
            excluded.append(f"**/{glob}")
        else:
            excluded.append(glob)
    return excluded


def prefix_before_wildcards(glob: str) -> str:
    """Return the folders before a glob's first * or ?: `src/` for `src/*.py`. A glob with neither is returned whole."""
    return re.sub(r"[^/]*[*?].*", "", glob)


def covers_all_paths_of(outer: list[str], inner: list[str]) -> bool:
    """True if the `outer` globs surely match every path that the `inner` globs do. An empty list means every path."""
    outer_included = positive_globs(outer) or ["**"]
    inner_included = positive_globs(inner) or ["**"]
    for inner_glob in inner_included:
        if not any(_glob_covers(outer_glob, inner_glob) for outer_glob in outer_included):
            return False

    inner_excluded = _exclusions_without_prefix(inner)
    for outer_exclusion in globs_for_excluded_paths(outer):
        if any(_glob_covers(glob, outer_exclusion) for glob in inner_excluded):
            continue
        if not all(_are_disjoint(outer_exclusion, inner_glob) for inner_glob in inner_included):
            return False
    return True


def may_overlap(first: list[str], second: list[str]) -> bool:
    """True unless it is certain that no path matches both lists of globs. An empty list means every path."""
    exclusions = _exclusions_without_prefix(first + second)
    first_included = positive_globs(first) or ["**"]
    second_included = positive_globs(second) or ["**"]
    for first_glob in first_included:
        for second_glob in second_included:
            is_excluded = any(_glob_covers(glob, first_glob) or _glob_covers(glob, second_glob) for glob in exclusions)
            if not is_excluded and not _are_disjoint(first_glob, second_glob):
                return True
    return False


def _split_into_segments(glob: str) -> list[str]:
    """Split a glob at its slashes, for comparison with another glob. `*.py` gains a leading `**`.

    A lone name with no wildcard, such as `legacy/`, is taken here to mean the one at the root.
    """
    normalized = glob.strip().replace("\\", "/")
    segments = [segment for segment in normalized.split("/") if segment not in ("", ".")]
    if is_lone_name(normalized) and _has_wildcard(normalized):
        segments.insert(0, "**")
    # A folder already stands for everything in it.
    while segments and segments[-1] == "**":
        segments.pop()
    return segments


def _has_wildcard(text: str) -> bool:
    return any(character in text for character in "*?[{")


def _glob_covers(outer: str, inner: str) -> bool:
    """True if the glob `outer` surely matches every path that the glob `inner` does."""
    outer_segments = _split_into_segments(outer)
    if outer_segments and is_lone_name(outer) and not _has_wildcard(outer):
        outer_segments.insert(0, "**")  # A name with no slash, such as `dist`, matches at any depth.
    # A glob that matches a folder also matches everything in it, so `outer` need only match the start of `inner`.
    return _segments_start_with(_split_into_segments(inner), outer_segments)


def _segments_start_with(segments: list[str], prefix: list[str]) -> bool:
    """True if path segments begin with `prefix`, which may have wildcards. Its `**` matches any number of segments."""
    from fnmatch import fnmatchcase

    if not prefix:
        return True
    if prefix[0] == "**":
        return any(_segments_start_with(segments[start:], prefix[1:]) for start in range(len(segments) + 1))
    if not segments or segments[0] == "**":
        return False
    first_segment_matches = segments[0] == prefix[0] or fnmatchcase(segments[0], prefix[0])
    return first_segment_matches and _segments_start_with(segments[1:], prefix[1:])


def _are_disjoint(first_glob: str, second_glob: str) -> bool:
    """True if two globs share no path, because they start in different folders or need different file extensions."""
    if _glob_covers(first_glob, second_glob) or _glob_covers(second_glob, first_glob):
        return False

    segment_pairs = zip(_split_into_segments(first_glob), _split_into_segments(second_glob), strict=False)
    for first_segment, second_segment in segment_pairs:
        if _has_wildcard(first_segment) or _has_wildcard(second_segment):
            break
        if first_segment != second_segment:
            return True

    extensions = [re.findall(r"[^/]\.(\w+)$", glob) for glob in (first_glob, second_glob)]
    return all(extensions) and extensions[0] != extensions[1]
