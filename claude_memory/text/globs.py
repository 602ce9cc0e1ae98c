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


def before_wildcards(glob: str) -> str:
    """The folder in which its wildcards start, or all of it if it has none."""
    return re.sub(r"[^/]*[*?].*", "", glob)
