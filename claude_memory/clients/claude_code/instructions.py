"""Which instruction files Claude Code loads. Where that is not known, the brief says all."""

import os
from collections.abc import Callable, Iterator

from claude_memory.clients.claude_code import environment
from claude_memory.core import files, limits, places
from claude_memory.core.errors import Unusable
from claude_memory.text import front_matter, globs, statements

_PROJECT_FILES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
_IMPORT_DEPTH = 4
_MAX_FILES = 200


def are_loaded(agent_type: str | None, root: str) -> bool:
    """By the main agent, or by a subagent of this type."""
    if os.environ.get("CLAUDE_CODE_DISABLE_CLAUDE_MDS", "").lower() not in ("", "0", "false"):
        return False
    if not agent_type:
        return True
    header = _definition(agent_type, root)
    if header is None:
        return agent_type == "general-purpose"
    return not header.get("omitClaudeMd", "").lower().lstrip("'\"").startswith("true")


def _exclusion(root: str) -> Callable[[str], bool]:
    """Tells the files that `claudeMdExcludes` names."""
    layers = (layer.get("claudeMdExcludes") for layer in environment.settings(root))
    excluded = [str(glob) for layer in layers if isinstance(layer, list) for glob in layer]

    def is_excluded(path: str) -> bool:
        spellings = {one.replace(os.sep, "/").lstrip("/") for one in (path, os.path.realpath(path))}
        try:
            return any(globs.matches(excluded, spelling) for spelling in spellings)
        except ValueError:
            return True

    return is_excluded


def _definition(name: str, root: str) -> dict[str, str] | None:
    """The front matter of a subagent of the project's or the user's."""
    for config in (os.path.join(root, ".claude"), places.config_folder()):
        for folder, _, names in os.walk(os.path.join(config, "agents")):
            for path in (os.path.join(folder, one) for one in names if one.endswith(".md")):
                header = front_matter.lines(front_matter.split(_text(path))[0])
                if header.get("name", "").strip("'\"") == name:
                    return header
    return None


def at_start(root: str) -> dict[str, str]:
    """By path, the text that a session here loads at its start."""
    config, is_excluded = places.config_folder(), _exclusion(root)
    own = [os.path.join(root, name) for name in _PROJECT_FILES]
    if not any(statements.of(_text(path)[:2000]) for path in own):
        own.append(os.path.join(root, "AGENTS.md"))  # only a fallback, unless it is imported
    users = _loaded([os.path.join(config, "CLAUDE.md"), *_rule_files(config)], is_excluded)
    # A project's imports from outside it need the user's approval, so they may not have loaded.
    return users | _loaded([*own, *_rule_files(os.path.join(root, ".claude"))], is_excluded, within=root)


def _rule_files(config: str) -> Iterator[str]:
    for folder, _, names in os.walk(os.path.join(config, "rules")):
        yield from (os.path.join(folder, name) for name in sorted(names) if name.endswith(".md"))


def _loaded(paths: list[str], is_excluded: Callable[[str], bool], within: str | None = None) -> dict[str, str]:
    """The text of each file that loads at the start, and of those that it imports."""
    texts: dict[str, str] = {}
    for _ in range(_IMPORT_DEPTH + 1):
        unread = [path for path in paths if path not in texts and not is_excluded(path)][: _MAX_FILES - len(texts)]
        texts |= {path: _unless_scoped(_text(path)) for path in unread}
        paths = [found for path in unread for found in _imported(path, texts[path], within)]
    return texts


def _imported(path: str, text: str, within: str | None) -> Iterator[str]:
    for name in statements.imports(text.replace("\0", "")):
        found = os.path.realpath(os.path.join(os.path.dirname(path), os.path.expanduser(name)))
        if os.path.isfile(found) and (not within or found.startswith(os.path.join(os.path.realpath(within), ""))):
            yield found


def _unless_scoped(text: str) -> str:
    """A file with `paths` loads only once Claude touches one of them."""
    header, body = front_matter.split(text)
    return "" if "paths" in front_matter.lines(header) else body


def _text(path: str) -> str:
    try:
        return (files.read(path, limits.TARGET_BYTES) or b"").removeprefix(files.BOM).decode(errors="replace")
    except (OSError, Unusable):
        return ""
