"""The header of a file in a rule folder, with globs as each client needs them."""

import json
import re
from collections.abc import Iterable

from claude_memory.text import front_matter

_PRETTIER_WIDTH = 80


def for_claude(paths: Iterable[str]) -> str:
    globs = [json.dumps(glob, ensure_ascii=False) for glob in _spelt_out(paths)]
    header = f"paths: [{', '.join(globs)}]"
    if len(header) > _PRETTIER_WIDTH:
        header = "\n  - ".join(["paths:", *globs])
    return f"---\n{header}\n---\n"


def for_cursor(paths: Iterable[str]) -> str:
    """Cursor splits at every comma, even between braces."""
    globs = _spelt_out(one for path in paths for one in _without_braces(path))
    if not globs:
        return "---\nalwaysApply: true\n---\n"
    return f"---\nglobs: {json.dumps(','.join(globs), ensure_ascii=False)[1:-1]}\nalwaysApply: false\n---\n"


def _spelt_out(paths: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(glob for path in paths for glob in _from_root(path)))


def _from_root(path: str) -> list[str]:
    """Says outright what `text.globs` takes for granted: any depth without a slash, and a folder's contents."""
    slashed = path.strip().replace("\\", "/")
    glob = slashed.removeprefix("./").strip("/")
    if glob in ("", ".", "**"):
        return ["**"]
    if "/" not in slashed.rstrip("/"):
        glob = f"**/{glob}"
    name = glob.rpartition("/")[2]
    if slashed.endswith("/") and name != "**":
        return [f"{glob}/**"]
    # `src/api` and `Makefile` look alike, and asking the disk would give each clone its own answer.
    may_be_folder = name != "**" and "." not in name[1:]
    return [glob, f"{glob}/**"] if may_be_folder else [glob]


def _without_braces(glob: str) -> list[str]:
    group = re.search(r"\{([^{}]*,[^{}]*)\}", glob)
    if not group:
        return [glob]
    choices = (glob[: group.start()] + choice + glob[group.end() :] for choice in group[1].split(","))
    return [one for choice in choices for one in _without_braces(choice)]


def agrees(data: bytes, header: str) -> bool:
    """Whether the file starts with this header, however it is quoted or wrapped."""
    found = data.decode("utf-8-sig", errors="replace")
    return front_matter.loose(found)[0] == front_matter.loose(header)[0]


def removed(data: bytes) -> bytes:
    return front_matter.split(data.decode("utf-8-sig", errors="surrogateescape"))[1].encode(errors="surrogateescape")
