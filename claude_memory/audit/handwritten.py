"""Reads the rules that the user wrote by hand in instruction files, such as CLAUDE.md. It never writes those files."""

import glob
import hashlib
import os
from collections.abc import Iterator
from typing import NamedTuple

from claude_memory.core import files, known_projects, places, projects
from claude_memory.core.errors import BadInput, Unusable
from claude_memory.core.memory import Memory, folder_of_instruction_file
from claude_memory.core.projects import Checkout
from claude_memory.guards import project_guards
from claude_memory.patterns.adding import clean_text
from claude_memory.rules import block
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.store import Store
from claude_memory.text import instruction_file, sameness

_PROJECT_FILE_NAMES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md", "AGENTS.md")
_NESTED_FILE_NAMES = ("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md")
_PROJECT_RULES_GLOB = ".claude/rules/**/*.md"


class _HandwrittenFile(NamedTuple):
    path: str
    name: str  # relative to the project's root, or starting with ~
    project: str | None = None  # None for the user's own file
    root: str | None = None


class HandwrittenLine(NamedTuple):
    """One rule in a hand-written instruction file."""

    id: str
    text: str
    file: str
    number: int
    paths: list[str]  # the globs that the rule is limited to; empty if it applies everywhere
    project: str | None


class HandwrittenLines(NamedTuple):
    lines: list[HandwrittenLine]
    read_errors: list[str]  # a message for each file that could not be read


def read_lines(store: Store) -> HandwrittenLines:
    """Return the hand-written rules in the current project's instruction files, then those in the user's CLAUDE.md."""
    return _read_files([*_project_instruction_files(store, store.project_key), _users_instruction_file()])


def read_unguarded_lines(store: Store) -> HandwrittenLines:
    """Return the hand-written rules that apply here and have no guard yet."""
    memories = project_guards.guarded_memories(Catalog(store))
    guarded_wordings = {(current_project_name(memory), sameness.duplicate_key(memory.text)) for memory in memories}

    lines, read_errors = read_lines(store)
    unguarded_lines = [
        line for line in lines if (line.project, sameness.duplicate_key(line.text)) not in guarded_wordings
    ]
    return HandwrittenLines(unguarded_lines, read_errors)


def read_files_of_origin(store: Store, memory: Memory) -> HandwrittenLines | None:
    """Return the current rules in the instruction files that a memory came from: the user's file, or its project's.

    Return None if the project is excluded or is not on this machine.
    """
    file_name = memory.fields["written_in"]
    is_users_file = file_name.startswith("~") or os.path.isabs(file_name)
    if is_users_file:
        return _read_files([_users_instruction_file()])

    project_files = _project_instruction_files(store, memory.project)
    if not project_files:
        return None
    return _read_files(project_files)


def current_project_name(memory: Memory) -> str | None:
    """Return the name that a memory's project has after any renames, or None for a global memory."""
    if not memory.project:
        return None
    return known_projects.load().current_name(memory.project)


def _users_instruction_file() -> _HandwrittenFile:
    """Return the user's own CLAUDE.md. Its name starts with ~ if it is inside the home folder."""
    path = os.path.join(places.config_folder(), "CLAUDE.md")
    home = os.path.expanduser("~")
    if not projects.is_within(path, home):
        return _HandwrittenFile(path, name=path)
    relative_path = os.path.relpath(path, home).replace(os.sep, "/")
    return _HandwrittenFile(path, name=f"~/{relative_path}")


def _project_instruction_files(store: Store, project: str | None) -> list[_HandwrittenFile]:
    """Return the instruction files that a project may have. There are none if it is excluded or not on this machine."""
    if not project or store.is_excluded(project):
        return []
    checkout = store.checkout_of(project)
    if checkout:
        root = checkout.root
    else:
        root = project  # A project that is no repository is named after its folder.
    if not os.path.isabs(root) or not os.path.isdir(root):
        return []

    rules_file_names = sorted(glob.glob(_PROJECT_RULES_GLOB, root_dir=root, recursive=True))
    users_path = os.path.realpath(_users_instruction_file().path)
    project_files = []
    for name in (*_PROJECT_FILE_NAMES, *rules_file_names, *_nested_file_names(checkout)):
        path = os.path.join(root, name)
        # In a repository of dotfiles, one of these files is the user's own.
        if os.path.realpath(path) != users_path:
            project_files.append(_HandwrittenFile(path, name.replace(os.sep, "/"), project, root))
    return project_files


def _nested_file_names(checkout: Checkout | None) -> list[str]:
    """Return the instruction files in a repository's subfolders, other than those that git ignores."""
    if not checkout:
        return []
    pathspecs = [f":(glob)*/**/{name}" for name in _NESTED_FILE_NAMES]
    output = checkout.git("ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", *pathspecs) or ""
    return sorted({name for name in output.split("\0") if name and not name.startswith(".claude/")})


def _read_files(instruction_files: list[_HandwrittenFile]) -> HandwrittenLines:
    """Return the hand-written rules in these files, with repeats merged, and an error for each unreadable file."""
    lines_by_id: dict[str, HandwrittenLine] = {}
    read_errors = []
    for file in instruction_files:
        try:
            for line in _parse_handwritten_lines(file):
                if line.id in lines_by_id:
                    lines_by_id[line.id] = _merge_repeated_line(lines_by_id[line.id], line)
                else:
                    lines_by_id[line.id] = line
        except (Unusable, OSError) as error:
            read_errors.append(str(error))
    return HandwrittenLines(list(lines_by_id.values()), read_errors)


def _merge_repeated_line(first: HandwrittenLine, repeat: HandwrittenLine) -> HandwrittenLine:
    """Return the first copy of a rule that is written twice, widened to apply wherever either copy does."""
    if not first.paths or not repeat.paths:
        return first._replace(paths=[])
    return first._replace(paths=sorted({*first.paths, *repeat.paths}))


def _parse_handwritten_lines(file: _HandwrittenFile) -> Iterator[HandwrittenLine]:
    """Yield each rule in an instruction file that is outside our generated block and could be saved as a pattern."""
    for statement in instruction_file.parse_instruction_file(_read_text_without_block(file)).rules:
        try:
            text = clean_text(statement.text)
        except BadInput:
            continue  # The line is private, or too long to be one rule.
        line_id = _line_id(file, text)
        folder = folder_of_instruction_file(file.name)
        paths = list(statement.paths)
        if folder:
            paths = [f"{glob.escape(folder)}/**"]
        yield HandwrittenLine(line_id, text, file.name, statement.line, paths, file.project)


def _read_text_without_block(file: _HandwrittenFile) -> str:
    """Return an instruction file's text with blank lines in place of our block, so that line numbers stay the same."""
    path = file.path
    if file.root:
        path = projects.require_inside_repository(file.path, file.root)
    data = files.read(path, files.MAX_TARGET_BYTES) or b""

    parts = block.split_at_block(data, path)
    if parts:
        blank_lines = b"\n" * len(parts.body.splitlines())
        data = parts.head + blank_lines + parts.tail
    return files.decode(data, path)


def _line_id(file: _HandwrittenFile, text: str) -> str:
    """Return a short id for a hand-written rule. It is a hash of the wording, so it survives moving the line."""
    scope = "project" if file.project else "user"
    scoped_wording = f"{scope} {sameness.duplicate_key(text)}".encode(errors="replace")
    return hashlib.sha256(scoped_wording).hexdigest()[:7]
