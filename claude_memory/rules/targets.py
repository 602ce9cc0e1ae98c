"""The files that a rules file is rendered into."""

import contextlib
import json
import os
import zlib
from collections.abc import Iterator
from typing import NamedTuple

from claude_memory.core import files, limits, places, projects
from claude_memory.core.errors import Unusable
from claude_memory.core.models import Rule
from claude_memory.rules import block, render
from claude_memory.store.rules_file import RulesFile

FOLDERS = CLAUDE_RULES, CURSOR_RULES = ".claude/rules", ".cursor/rules"
WELL_KNOWN = ("AGENTS.md", "GEMINI.md", ".github/copilot-instructions.md")
_PREFIX = "claude-memory"


class Target(NamedTuple):
    path: str
    rules: list[Rule]
    opening: str = ""  # what a new file starts with
    ours: bool = False  # we named the file, so it goes when it has nothing to say


def eligible(file: RulesFile) -> dict[str, Rule]:
    """A project's private rules are delivered by hooks, never through the user's CLAUDE.md."""
    return {key: rule for key, rule in file.rules.items() if file.root or "project" not in rule}


def in_block(file: RulesFile) -> list[str]:
    return render.fitting(eligible(file), file.settings)


def of(file: RulesFile) -> list[Target]:
    rules = [file.rules[key] for key in in_block(file)]
    root = file.root
    if root is None:
        return [Target(os.path.join(places.config_folder(), "CLAUDE.md"), rules)]
    names = [name.replace("\\", "/").removeprefix("./").rstrip("/") for name in file.settings.get("targets", ())]
    general = [rule for rule in rules if not rule.get("paths")] if CLAUDE_RULES in names else rules
    found = [Target(os.path.join(root, "CLAUDE.md"), general, _agents_import(root))]
    for name in names:
        if name in FOLDERS:
            found += _folder(root, name, rules)
        elif (name.isprintable() and name.lower().endswith((".md", ".mdc"))) or name in (
            ".cursorrules",
            ".windsurfrules",
            ".clinerules",
        ):
            found.append(Target(os.path.join(root, *name.split("/")), rules))
        else:
            raise Unusable(
                f"{file.path}: the target {name!r} must be a Markdown file, {CLAUDE_RULES}/ or {CURSOR_RULES}/."
            )
    found += _former(root, names)
    distinct: dict[str, Target] = {}
    for target in found:
        real = os.path.realpath(projects.confine(target.path, root))
        if real == os.path.realpath(file.path):
            raise Unusable(f"{target.path} is a link to the rules file. Remove the link.")
        distinct.setdefault(real, target)
    return list(distinct.values())


def _former(root: str, names: list[str]) -> Iterator[Target]:
    """A file that is no longer a target must not go on stating its old rules."""
    for name in (name for name in (*WELL_KNOWN, *FOLDERS) if name not in names):
        path = os.path.join(root, *name.split("/"))
        with contextlib.suppress(Unusable):
            if name in FOLDERS:
                yield from _folder(root, name, [])
            elif block.split(files.read(projects.confine(path, root), limits.TARGET_BYTES) or b"", path):
                yield Target(path, [])


def _agents_import(root: str) -> str:
    """Claude Code reads AGENTS.md only while no CLAUDE.md has content, so a new CLAUDE.md imports it."""
    agents = os.path.join(root, "AGENTS.md")
    is_other_file = os.path.realpath(agents) != os.path.realpath(os.path.join(root, "CLAUDE.md"))
    return "@AGENTS.md\n" if os.path.isfile(agents) and is_other_file else ""


def _folder(root: str, name: str, rules: list[Rule]) -> list[Target]:
    """One file for each set of paths, and an empty target for each file of ours that is left over."""
    folder, cursor = projects.confine(os.path.join(root, *name.split("/")), root), name == CURSOR_RULES
    groups: dict[tuple[str, ...], list[Rule]] = {}
    for rule in rules:
        if cursor or rule.get("paths"):
            groups.setdefault(tuple(rule.get("paths", ())), []).append(rule)
    targets = {}
    for paths, group in groups.items():
        suffix = f"-{zlib.crc32(json.dumps(paths).encode()):08x}" if paths else ""
        if not cursor:
            header = f"paths: {json.dumps(paths)}"
        elif paths:
            header = f"globs: {json.dumps(','.join(paths))[1:-1]}\nalwaysApply: false"
        else:
            header = "alwaysApply: true"
        path = os.path.join(folder, f"{_PREFIX}{suffix}.{'mdc' if cursor else 'md'}")
        targets[path] = Target(path, group, f"---\n{header}\n---\n", ours=True)
    for entry in sorted(os.listdir(folder)) if os.path.isdir(folder) else ():
        if entry.startswith(_PREFIX) and entry.endswith((".md", ".mdc")):
            targets.setdefault(path := os.path.join(folder, entry), Target(path, [], ours=True))
    return list(targets.values())
