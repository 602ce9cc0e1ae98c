"""Path globs, translated ahead of time so that hooks need no glob library."""

import re
import sys

MAX_WILDCARDS = 5
_IGNORES_CASE = sys.platform == "win32"
_prepared: dict[str, list[tuple[str, str]]] = {}


def check(glob: str) -> None:
    """Raises ValueError for a glob that can't be used. Only braces need the library to tell."""
    # Each further wildcard multiplies the time that a failing match can take.
    if len(re.findall(r"\*+", glob)) > MAX_WILDCARDS:
        raise ValueError(f"has more than {MAX_WILDCARDS} wildcards; split it into simpler globs")
    if "{" in glob or "[" in glob:
        translate(glob)


def translate(glob: str) -> list[str]:
    """Regular expressions for a glob from the repository's root.

    As in .gitignore, a glob with no slash matches at any depth, and a folder stands for what is in it.
    """
    from wcmatch import glob as wcmatch

    plain = glob.strip().replace("\\", "/").removeprefix("./").rstrip("/")
    rooted = plain.lstrip("/") if "/" in plain or glob.startswith("./") else f"**/{plain}"
    flags = wcmatch.GLOBSTAR | wcmatch.BRACE | wcmatch.DOTGLOB | wcmatch.FORCEUNIX
    if _IGNORES_CASE:
        flags |= wcmatch.IGNORECASE
    try:
        return wcmatch.translate([rooted, f"{rooted}/**"], flags=flags)[0]
    except Exception as error:  # The library's limit error is not public.
        raise ValueError(f"is not a usable glob: {error}") from None


def literal(glob: str) -> str:
    """Text that a matching path must hold, which spares most compiling."""
    return max(re.split(r"[{\[].*[}\]]|[*?/\\]", glob.strip().removeprefix("./")), key=len)


def prepare(globs: list[str]) -> list[tuple[str, str]]:
    """Each expression, with text that a matching path must hold exactly. Where case is ignored, there is none."""
    for glob in globs:
        if glob not in _prepared:
            needed = "" if _IGNORES_CASE else literal(glob)
            _prepared[glob] = [(needed, expression) for expression in translate(glob)]
    return [pair for glob in globs for pair in _prepared[glob]]


def preload(prepared: dict[str, list[tuple[str, str]]]) -> None:
    """Takes what `prepare` gave in another process, so that this one needs no glob library."""
    _prepared.update(prepared)


def matches(globs: list[str], path: str) -> bool:
    """A glob that opens with ! excludes. If all of them do, every other path matches."""

    def is_in(some: list[str]) -> bool:
        return any(needed in path and re.match(expression, path) for needed, expression in prepare(some))

    wanted, excluded = including(globs), [glob[1:] for glob in excluding(globs)]
    return (is_in(wanted) if wanted else bool(excluded)) and not is_in(excluded)


def including(globs: list[str]) -> list[str]:
    return [glob for glob in globs if not glob.startswith("!")]


def excluding(globs: list[str]) -> list[str]:
    return [glob for glob in globs if glob.startswith("!")]


def is_lone_name(glob: str) -> bool:
    """With no slash inside it, a glob matches at any depth."""
    return "/" not in glob.rstrip("/")


def left_out(globs: list[str]) -> list[str]:
    """What the globs that exclude match, with no ! and with a lone name spelled as being at any depth."""
    plain = [glob[1:] for glob in excluding(globs)]
    return [f"**/{glob}" if is_lone_name(glob) else glob for glob in plain]


def before_wildcards(glob: str) -> str:
    """The folder in which its wildcards start, or all of it if it has none."""
    return re.sub(r"[^/]*[*?].*", "", glob)


def include_all_of(outer: list[str], inner: list[str]) -> bool:
    """Whether `outer` surely matches every path that `inner` does. No globs at all match every path."""
    inner_parts, inner_excluded = including(inner) or ["**"], [glob[1:] for glob in excluding(inner)]
    for part in inner_parts:
        if not any(_contains(glob, part) for glob in including(outer) or ["**"]):
            return False
    for excluded in left_out(outer):
        is_excluded_in_both = any(_contains(glob, excluded) for glob in inner_excluded)
        if not is_excluded_in_both and not all(_are_apart(excluded, part) for part in inner_parts):
            return False
    return True


def may_overlap(first: list[str], second: list[str]) -> bool:
    """False only if no path can match both."""
    excluded = [glob[1:] for glob in excluding(first + second)]
    for part in including(first) or ["**"]:
        for other in including(second) or ["**"]:
            is_excluded = any(_contains(glob, part) or _contains(glob, other) for glob in excluded)
            if not is_excluded and not _are_apart(part, other):
                return True
    return False


def _segments(glob: str) -> list[str]:
    """A lone name such as `legacy/` matches at any depth, but in comparing two globs it means the one at the root."""
    plain = glob.strip().replace("\\", "/")
    segments = [segment for segment in plain.split("/") if segment not in ("", ".")]
    if is_lone_name(plain) and _has_wildcard(plain):
        segments.insert(0, "**")
    while segments[-1:] == ["**"]:
        segments.pop()
    return segments


def _has_wildcard(text: str) -> bool:
    return any(character in text for character in "*?[{")


def _contains(outer: str, inner: str) -> bool:
    outer_segments = _segments(outer)
    if outer_segments and is_lone_name(outer) and not _has_wildcard(outer):
        outer_segments.insert(0, "**")
    return _starts_with(_segments(inner), outer_segments)


def _starts_with(segments: list[str], wanted: list[str]) -> bool:
    from fnmatch import fnmatchcase

    if not wanted:
        return True
    if wanted[0] == "**":
        return any(_starts_with(segments[start:], wanted[1:]) for start in range(len(segments) + 1))
    if not segments or segments[0] == "**":
        return False
    is_match = segments[0] == wanted[0] or fnmatchcase(segments[0], wanted[0])
    return is_match and _starts_with(segments[1:], wanted[1:])


def _are_apart(first: str, second: str) -> bool:
    """Whether they start in different folders, or are for files with different endings."""
    first_segments, second_segments = _segments(first), _segments(second)
    if _contains(first, second) or _contains(second, first):
        return False
    for own, other in zip(first_segments, second_segments, strict=False):
        if _has_wildcard(own) or _has_wildcard(other):
            break
        if own != other:
            return True
    endings = [re.findall(r"[^/]\.(\w+)$", glob) for glob in (first, second)]
    return all(endings) and endings[0] != endings[1]
