"""The lines of the user's hand-written instruction files. Those files are only ever read."""

import glob
import hashlib
import os
from collections.abc import Iterator
from typing import NamedTuple

from claude_memory.core import files, known_projects, limits, places, projects
from claude_memory.core.errors import BadInput, Unusable
from claude_memory.core.memory import Memory
from claude_memory.guards.watchlist import Watchlist
from claude_memory.patterns.adding import clean_text
from claude_memory.rules import block
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.store import Store
from claude_memory.text import instruction_file, sameness

_PROJECT_FILES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md", "AGENTS.md")
_RULES_FILES = ".claude/rules/**/*.md"


class File(NamedTuple):
    path: str
    name: str  # from the project's root, or from ~
    project: str | None = None
    root: str | None = None


class HandwrittenLine(NamedTuple):
    id: str
    text: str
    file: str
    number: int
    paths: list[str]
    project: str | None


class Written(NamedTuple):
    lines: list[HandwrittenLine]
    unread: list[str]  # why, for each file that could not be read


def here(store: Store) -> Written:
    """The project's lines, then those of the user's own file."""
    return _read([*_project_files(store, store.project_key), _users_file()])


def beside(store: Store, memory: Memory) -> Written | None:
    """The lines among which this one was written. None if its project is out of reach."""
    name = memory.fields["written_in"]
    if name.startswith("~") or os.path.isabs(name):
        return _read([_users_file()])
    found = _project_files(store, memory.project)
    return _read(found) if found else None


def guarded(catalog: Catalog) -> list[Memory]:
    """All that has a guard in force here."""
    with catalog.store:
        return catalog.memories([memory.id for memory in Watchlist(catalog.store).memories()])


def unguarded(store: Store) -> Written:
    covered = {(project_of(memory), sameness.key(memory.text)) for memory in guarded(Catalog(store))}
    lines, unread = here(store)
    return Written([line for line in lines if (line.project, sameness.key(line.text)) not in covered], unread)


def project_of(memory: Memory) -> str | None:
    """By its present name, as a line's is."""
    return known_projects.load().current(memory.project) if memory.project else None


def _users_file() -> File:
    path, home = os.path.join(places.config_folder(), "CLAUDE.md"), os.path.expanduser("~")
    name = "~/" + os.path.relpath(path, home).replace(os.sep, "/") if projects.is_within(path, home) else path
    return File(path, name)


def _project_files(store: Store, project: str | None) -> list[File]:
    if not project or store.excludes(project):
        return []
    checkout = store.checkout_of(project)
    root = checkout.root if checkout else project
    if not os.path.isabs(root) or not os.path.isdir(root):
        return []
    names = [*_PROJECT_FILES, *sorted(glob.glob(_RULES_FILES, root_dir=root, recursive=True))]
    found = [File(os.path.join(root, name), name.replace(os.sep, "/"), project, root) for name in names]
    # In a repository of dotfiles, one of these is the user's own.
    users = os.path.realpath(_users_file().path)
    return [file for file in found if os.path.realpath(file.path) != users]


def _read(sources: list[File]) -> Written:
    by_id: dict[str, HandwrittenLine] = {}
    unread = []
    for file in sources:
        try:
            for line in _lines(file):
                by_id[line.id] = _merged(by_id[line.id], line) if line.id in by_id else line
        except (Unusable, OSError) as error:
            unread.append(str(error))
    return Written(list(by_id.values()), unread)


def _merged(first: HandwrittenLine, repeat: HandwrittenLine) -> HandwrittenLine:
    """A line that is written twice holds wherever either copy does."""
    return first._replace(paths=sorted({*first.paths, *repeat.paths}) if first.paths and repeat.paths else [])


def _lines(file: File) -> Iterator[HandwrittenLine]:
    for statement in instruction_file.read(_hand_written(file)).rules:
        try:
            text = clean_text(statement.text)
        except BadInput:
            continue  # It is private, or too long to be one rule.
        yield HandwrittenLine(
            _identifier(file, text), text, file.name, statement.line, list(statement.paths), file.project
        )


def _hand_written(file: File) -> str:
    """With our block left blank, so that the lines after it keep their numbers."""
    path = projects.confine(file.path, file.root) if file.root else file.path
    data = files.read(path, limits.TARGET_BYTES) or b""
    if parts := block.split(data, path):
        data = parts.head + b"\n" * len(parts.body.splitlines()) + parts.tail
    return files.decode(data, path)


def _identifier(file: File, text: str) -> str:
    """It lasts while the wording does, wherever the line is moved."""
    scope = "project" if file.project else "user"
    return hashlib.sha256(f"{scope} {sameness.key(text)}".encode(errors="replace")).hexdigest()[:7]
