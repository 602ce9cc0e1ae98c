"""Opts a repository in to checked-in rules."""

import os
import shlex
from typing import Any, NamedTuple

from claude_memory.core import files
from claude_memory.core.models import RulesDocument, adapter
from claude_memory.core.projects import Checkout, confine
from claude_memory.rules import targets
from claude_memory.rules.publish import publish
from claude_memory.rules.rules_file import DEFAULT_SETTINGS, RulesFile
from claude_memory.sharing.team import repository
from claude_memory.sharing.team.repository import RULES_PATH
from claude_memory.store import journal
from claude_memory.store.change import Change
from claude_memory.store.store import Store

SCHEMA_NAME = "rules.schema.json"
DRIVER = "claude-memory"
# Prettier obeys the nearest settings. With these it lays out JSON as we do, whatever the team's own are.
_PRETTIER_SETTINGS = {"printWidth": 1, "tabWidth": 2, "useTabs": False, "endOfLine": "auto"}


class OptedIn(NamedTuple):
    project: str
    rules_file: str
    merge_driver: bool
    ignored_by: str | None  # the line that makes git ignore the rules file
    private_rules: list[str]  # this project's, in the user's own file
    files: list[str]


def schema() -> dict[str, Any]:
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **adapter(RulesDocument).json_schema()}


def opt_in(store: Store, project: Checkout, launcher: list[str]) -> OptedIn:
    repository.refuse_own_rules(project)
    path = confine(project.rules_file, project.root)
    schema_path = confine(os.path.join(os.path.dirname(path), SCHEMA_NAME), project.root)
    prettier_path = confine(os.path.join(os.path.dirname(path), ".prettierrc"), project.root)
    with Change(store, None) as change:
        if change.read(path) is None:
            empty = {"$schema": f"./{SCHEMA_NAME}", "format": 1, "rules": [], "sync_settings": DEFAULT_SETTINGS}
            change.write(path, files.json_file(empty))
        file = change.rules(project)
        if file.document.get("$schema") == f"./{SCHEMA_NAME}" and change.read(schema_path) is None:
            change.write(schema_path, files.json_file(schema()))
        if change.read(prettier_path) is None:
            change.write(prettier_path, files.json_file(_PRETTIER_SETTINGS))
        publish(change, file, reselect=False)
        own = [key for key, rule in change.rules().rules.items() if rule.get("project") == project.key]
        shown = [memory.id for memory in change.catalog.memories(own)]
    has_driver = _set_up_merging(project, file, launcher)
    return OptedIn(project.root, path, has_driver, ignored_by(project), shown, change.written)


def ignored_by(project: Checkout) -> str | None:
    # --verbose also prints a line that un-ignores the file.
    if not project.git("check-ignore", "--", RULES_PATH):
        return None
    return (project.git("check-ignore", "--verbose", "--", RULES_PATH) or "").partition("\t")[0]


def _set_up_merging(project: Checkout, file: RulesFile, launcher: list[str]) -> bool:
    """Sets up the merge driver in this clone alone: a repository's files never name a program to run."""
    program = shlex.join(launcher).replace("%", "%%")
    # If the program is gone, git merges as it would without us.
    command = (
        f"if {program} --version >/dev/null 2>&1; then {program} merge-driver %O %A %B %P; "
        "else git merge-file %A %O %B; fi"
    )
    attributes = project.git("rev-parse", "--git-path", "info/attributes")
    if not attributes or project.git("config", f"merge.{DRIVER}.driver", command) is None:
        return False
    path = os.path.join(project.root, attributes.strip())
    names = [RULES_PATH, *targets.WELL_KNOWN, *(project.relative(target.path) or "" for target in targets.of(file))]
    plain_names = [name for name in names if name.isprintable() and not set(name) & set(' "*?[')]
    globs = [f"{folder}/claude-memory*" for folder in targets.FOLDERS]
    _add_missing(path, [f"/{name} merge={DRIVER}".encode() for name in (*plain_names, *globs)])
    return True


def _add_missing(path: str, lines: list[bytes]) -> None:
    data = files.read(path) or b""
    missing = [line + b"\n" for line in dict.fromkeys(lines) if line not in data.splitlines()]
    if missing:
        ending = b"\n" if data and not data.endswith(b"\n") else b""
        journal.replace(path, data + ending + b"".join(missing))
