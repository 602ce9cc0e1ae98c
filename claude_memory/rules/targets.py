"""The files that a rules file is rendered into, and their headers."""

import contextlib
import json
import os
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from typing import NamedTuple, cast

from claude_memory.core import decay, files, holding, limits, places, projects
from claude_memory.core.errors import Unusable
from claude_memory.core.holding import Place, StoredRecords
from claude_memory.core.memory import listed
from claude_memory.core.models import Pattern, Rule
from claude_memory.core.places import Held
from claude_memory.rules import block, render
from claude_memory.rules.rules_file import RulesFile
from claude_memory.text import front_matter, statements
from claude_memory.text.globs import including

FOLDERS = CLAUDE_RULES, CURSOR_RULES = ".claude/rules", ".cursor/rules"
WELL_KNOWN = ("AGENTS.md", "GEMINI.md", ".github/copilot-instructions.md")
_PREFIX = "claude-memory"
_AGENTS_IMPORT = "@AGENTS.md\n\n<!-- markdownlint-disable-file MD041 -->\n"
_PRETTIER_WIDTH = 80


class Target(NamedTuple):
    path: str
    rules: list[Rule]
    opening: str = ""  # what a new file starts with
    ours: bool = False  # we named the file, so it goes when it has nothing to say
    imports_rules: bool = False  # its rules are in a file that it imports, so it needs its opening all the same


def eligible(file: RulesFile) -> dict[str, Rule]:
    """The rules that a block may hold. A project's private rules go by hooks, never through the user's CLAUDE.md."""
    return {key: rule for key, rule in file.rules.items() if file.root or "project" not in rule}


def in_block(file: RulesFile) -> list[str]:
    return render.fitting(as_shown(file, eligible(file)), file.settings)


def as_shown(file: RulesFile, rules: dict[str, Rule]) -> dict[str, Rule]:
    """The rules with the folders excluded in which another of them is a lasting exception.

    A block must not depend on the day, so exceptions with an end only stand beside the rule.
    """
    lasting = [key for key, rule in rules.items() if "exception_to" in rule and not _can_end(rule)]
    if not lasting:
        return rules
    named = [name for key in lasting for name in listed(rules[key]["exception_to"]) if name in rules]
    heirs = [key for key, rule in rules.items() if "supersedes" in rule]
    records = StoredRecords({}, [(Held.HERE, file.as_patterns([*lasting, *named, *heirs]))])
    shown = dict(rules)
    for key, memory in holding.what_holds(records, Place(), date.min).items():
        folders = [f"!{glob}" for hole in memory.holes if hole.paths == including(hole.paths) for glob in hole.paths]
        if folders and memory.is_told:
            shown[key] = rules[key] | {"paths": list(dict.fromkeys([*memory.reach.paths, *folders]))}
    return shown


def _can_end(rule: Rule) -> bool:
    return "until" in rule or decay.fades(cast(Pattern, rule))


def of(file: RulesFile, chosen: list[str] | None = None) -> list[Target]:
    """The targets of a rules file. `chosen` is the ids in the block, from a caller that already knows them."""
    shown = as_shown(file, eligible(file))
    if chosen is None:
        chosen = render.fitting(shown, file.settings)
    rules = [shown[key] | {"id": key} for key in chosen]
    root = file.root
    if root is None:
        path = os.path.join(places.config_folder(), "CLAUDE.md")
        return [Target(path, _unsaid(rules, path))]
    names = [name.replace("\\", "/").removeprefix("./").rstrip("/") for name in file.settings.get("targets", ())]
    general = [rule for rule in rules if not _wanted(rule)] if CLAUDE_RULES in names else rules
    found = [_claude_md(root, names, general)]
    for name in names:
        if name in FOLDERS:
            found += _folder(root, name, rules)
        elif (name.isprintable() and name.lower().endswith((".md", ".mdc"))) or name in (
            ".cursorrules",
            ".windsurfrules",
            ".clinerules",
        ):
            path = _linked(root, name)
            found.append(Target(path, _unsaid(rules, projects.confine(path, root))))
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


def _linked(root: str, name: str) -> str:
    """Its path. In a clone without symlinks, a link is a file that holds its target's name, which is then meant."""
    path = os.path.join(root, *name.split("/"))
    data = b"" if os.path.islink(path) else _bytes(projects.confine(path, root))
    target = data.partition(b"\n")[0].strip().decode(errors="replace")
    may_be_link = bool(re.fullmatch(r"[^#@<\0]{1,200}\.\w+", target))
    checkout = projects.find(root) if may_be_link else None
    if checkout and (checkout.git("ls-files", "--stage", "--", name) or "").startswith("120000"):
        return projects.confine(os.path.normpath(os.path.join(os.path.dirname(path), target)), root)
    return path


def _former(root: str, names: list[str]) -> Iterator[Target]:
    """An empty target for each file that is no longer one, so that it stops stating its old rules."""
    for name in (name for name in (*WELL_KNOWN, *FOLDERS) if name not in names):
        path = os.path.join(root, *name.split("/"))
        with contextlib.suppress(Unusable):
            if name in FOLDERS:
                yield from _folder(root, name, [])
            elif block.split(files.read(projects.confine(path, root), limits.TARGET_BYTES) or b"", path):
                yield Target(path, [])


def _claude_md(root: str, names: list[str], rules: list[Rule]) -> Target:
    """The target for CLAUDE.md. A new one imports AGENTS.md, which Claude Code skips once a CLAUDE.md has content."""
    path, agents = (_linked(root, name) for name in ("CLAUDE.md", "AGENTS.md"))
    real = os.path.realpath(projects.confine(path, root))
    has_agents = (os.path.isfile(agents) or "AGENTS.md" in names) and os.path.realpath(agents) != real
    opening = _AGENTS_IMPORT if has_agents else ""
    data = _bytes(path)
    text = opening if says_nothing(data) else data.decode("utf-8-sig", errors="replace")
    imported = {os.path.normpath(name) for name in statements.imports(text)}
    if any(os.path.realpath(os.path.join(root, name)) != real for name in imported.intersection(names)):
        return Target(path, [], opening, imports_rules=bool(rules))
    if has_agents and "AGENTS.md" in imported:
        with contextlib.suppress(Unusable):
            rules = _unsaid(rules, projects.confine(agents, root))
    return Target(path, _unsaid(rules, path), opening)


def says_nothing(data: bytes) -> bool:
    return not re.sub(r"(?s)<!--.*?(?:-->|\Z)", "", data.decode("utf-8-sig", errors="replace")).strip()


def _unsaid(rules: list[Rule], path: str) -> list[Rule]:
    """The rules that the file's hand-written part does not already state."""
    if not rules:
        return []
    try:
        by_hand = block.without(_bytes(path), path)
    except Unusable:
        return rules  # Writing the file reports the fault, and `resolve` may yet mend it.
    said = statements.of(by_hand.decode("utf-8-sig", errors="replace"))
    return [rule for rule in rules if "until" in rule or not statements.include(said, rule["rule"])]


def _bytes(path: str) -> bytes:
    return files.read(path, limits.TARGET_BYTES) or b""


def scope_of(file: RulesFile, target: Target) -> list[str]:
    """The paths that a file in a rule folder is for."""
    stem = os.path.splitext(os.path.basename(target.path))[0]
    scopes = filter(None, map(_wanted, file.before.values()))
    return next((paths for paths in scopes if _stem(paths) == stem), []) if target.ours else []


def _wanted(rule: Rule) -> list[str]:
    """The paths for a header, which can't exclude. The rule's own line does that."""
    return including(rule.get("paths", []))


def _stem(paths: Sequence[str]) -> str:
    return f"{_PREFIX}-{zlib.crc32(json.dumps(paths).encode()):08x}" if paths else _PREFIX


def _folder(root: str, name: str, rules: list[Rule]) -> list[Target]:
    """One file for each set of paths, and an empty target for each file of ours that is left over."""
    folder, cursor = projects.confine(os.path.join(root, *name.split("/")), root), name == CURSOR_RULES
    groups: dict[tuple[str, ...], list[Rule]] = {}
    for rule in rules:
        if cursor or _wanted(rule):
            groups.setdefault(tuple(_wanted(rule)), []).append(rule)
    targets = {}
    for paths, group in groups.items():
        header = cursor_header(paths) if cursor else claude_header(paths)
        path = os.path.join(folder, f"{_stem(paths)}.{'mdc' if cursor else 'md'}")
        targets[path] = Target(path, group, header, ours=True)
    for entry in sorted(os.listdir(folder)) if os.path.isdir(folder) else ():
        if entry.startswith(_PREFIX) and entry.endswith((".md", ".mdc")):
            targets.setdefault(path := os.path.join(folder, entry), Target(path, [], ours=True))
    return list(targets.values())


def claude_header(paths: Iterable[str]) -> str:
    globs = [json.dumps(glob, ensure_ascii=False) for glob in _spelt_out(paths)]
    header = f"paths: [{', '.join(globs)}]"
    if len(header) > _PRETTIER_WIDTH:
        header = "\n  - ".join(["paths:", *globs])
    return f"---\n{header}\n---\n"


def cursor_header(paths: Iterable[str]) -> str:
    """The header of a Cursor rule file. Braces are spelt out, since Cursor splits at every comma, even inside them."""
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


def header_agrees(data: bytes, header: str) -> bool:
    """Whether the file starts with this header, however it is quoted or wrapped."""
    found = data.decode("utf-8-sig", errors="replace")
    return front_matter.loose(found)[0] == front_matter.loose(header)[0]


def without_header(data: bytes) -> bytes:
    return front_matter.split(data.decode("utf-8-sig", errors="surrogateescape"))[1].encode(errors="surrogateescape")
