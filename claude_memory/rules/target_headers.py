"""The front matter of generated files in .claude/rules and .cursor/rules, which names the paths that they apply to."""

import json
import re
from collections.abc import Iterable

from claude_memory.text import front_matter

_PRETTIER_LINE_WIDTH = 80


def claude_header(paths: Iterable[str]) -> str:
    """Return the front matter of a Claude Code rule file for these paths, laid out as Prettier would lay it out."""
    quoted_globs = [json.dumps(glob, ensure_ascii=False) for glob in _to_explicit_globs(paths)]
    paths_field = f"paths: [{', '.join(quoted_globs)}]"
    if len(paths_field) > _PRETTIER_LINE_WIDTH:
        paths_field = "\n  - ".join(["paths:", *quoted_globs])
    return f"---\n{paths_field}\n---\n"


def cursor_header(paths: Iterable[str]) -> str:
    """Return the front matter of a Cursor rule file for these paths. With no paths, the file always applies."""
    # Cursor splits at every comma, even inside braces.
    expanded_paths = []
    for path in paths:
        expanded_paths += _expand_braces(path)

    globs = _to_explicit_globs(expanded_paths)
    if not globs:
        return "---\nalwaysApply: true\n---\n"
    escaped_globs = json.dumps(",".join(globs), ensure_ascii=False)[1:-1]
    return f"---\nglobs: {escaped_globs}\nalwaysApply: false\n---\n"


def _to_explicit_globs(paths: Iterable[str]) -> list[str]:
    """Convert a rule's paths to distinct globs that other tools read the same way, with every `**` written out."""
    globs = []
    for path in paths:
        globs += _explicit_globs_for_path(path)
    return list(dict.fromkeys(globs))


def _explicit_globs_for_path(path: str) -> list[str]:
    """Return globs that spell out what a path implies: any depth if it has no slash, and a folder's contents."""
    forward_slashed = path.strip().replace("\\", "/")
    glob = forward_slashed.removeprefix("./").strip("/")
    if glob in ("", ".", "**"):
        return ["**"]
    if "/" not in forward_slashed.rstrip("/"):
        glob = f"**/{glob}"

    last_part = glob.rpartition("/")[2]
    if last_part == "**":
        return [glob]
    if forward_slashed.endswith("/"):
        return [f"{glob}/**"]
    has_extension = "." in last_part[1:]
    if has_extension:
        return [glob]
    # `src/api` and `Makefile` look alike, and asking the disk would give each clone its own answer.
    return [glob, f"{glob}/**"]


def _expand_braces(glob: str) -> list[str]:
    """Expand a glob's alternatives: `*.{js,ts}` becomes `*.js` and `*.ts`."""
    innermost_braces = re.search(r"\{([^{}]*,[^{}]*)\}", glob)
    if not innermost_braces:
        return [glob]

    before = glob[: innermost_braces.start()]
    after = glob[innermost_braces.end() :]
    expanded_globs = []
    for alternative in innermost_braces[1].split(","):
        expanded_globs += _expand_braces(before + alternative + after)
    return expanded_globs


def has_header(data: bytes, header: str) -> bool:
    """True if a file's front matter has the same values as `header`, however it is quoted or wrapped."""
    text = data.decode("utf-8-sig", errors="replace")
    return front_matter.parse_leniently(text)[0] == front_matter.parse_leniently(header)[0]


def strip_header(data: bytes) -> bytes:
    """Return a file's bytes without its BOM and its front matter."""
    _, content = front_matter.split_header_and_body(data.decode("utf-8-sig", errors="surrogateescape"))
    return content.encode(errors="surrogateescape")
