"""`claude-memory init --project`: sets a repository up for checked-in rules."""

import os
import shlex
from typing import NamedTuple

from claude_memory.core import files
from claude_memory.core.json_data import JsonObject
from claude_memory.core.models import RulesDocument, type_adapter
from claude_memory.core.projects import Checkout, require_inside_repository
from claude_memory.rules import targets
from claude_memory.rules.publish import publish
from claude_memory.rules.rules_file import DEFAULT_SETTINGS, RulesFile
from claude_memory.sharing.team import repository
from claude_memory.sharing.team.repository import RULES_PATH
from claude_memory.store import journal
from claude_memory.store.change import Change
from claude_memory.store.store import Store

_SCHEMA_FILE_NAME = "rules.schema.json"
_MERGE_DRIVER_NAME = "claude-memory"
# Prettier obeys the nearest settings. With these it lays out JSON as we do, whatever the team's own settings are.
_PRETTIER_SETTINGS = {"printWidth": 1, "tabWidth": 2, "useTabs": False, "endOfLine": "auto"}


class OptInResult(NamedTuple):
    """The result of setting a repository up for checked-in rules."""

    project: str
    rules_file: str
    merge_driver: bool  # git's merge driver was set up
    ignored_by: str | None  # the line that makes git ignore the rules file
    private_rules: list[str]  # the ids of this project's rules that are in the user's own rules file
    files: list[str]  # that were written


def opt_in(store: Store, project: Checkout, launcher: list[str]) -> OptInResult:
    """Set a repository up for checked-in rules: create its rules file, write its blocks, and set up git's merge driver.

    `launcher` is the command that starts claude-memory. Files that exist already are kept.
    """
    repository.refuse_if_rules_file_is_personal(project)
    rules_path = require_inside_repository(project.rules_file, project.root)
    rules_folder = os.path.dirname(rules_path)
    schema_path = require_inside_repository(os.path.join(rules_folder, _SCHEMA_FILE_NAME), project.root)
    prettier_path = require_inside_repository(os.path.join(rules_folder, ".prettierrc"), project.root)
    schema_reference = f"./{_SCHEMA_FILE_NAME}"

    with Change(store, None) as change:
        if change.read(rules_path) is None:
            empty_document = {"$schema": schema_reference, "format": 1, "rules": [], "sync_settings": DEFAULT_SETTINGS}
            change.write(rules_path, files.encode_json_file(empty_document))

        rules_file = change.load_rules_file(project)
        if rules_file.document.get("$schema") == schema_reference and change.read(schema_path) is None:
            change.write(schema_path, files.encode_json_file(_rules_json_schema()))
        if change.read(prettier_path) is None:
            change.write(prettier_path, files.encode_json_file(_PRETTIER_SETTINGS))
        publish(change, rules_file, reselect=False)

        user_rules = change.load_rules_file().rules
        private_ids = [rule_id for rule_id, rule in user_rules.items() if rule.get("project") == project.key]
        visible_private_ids = [memory.id for memory in change.catalog.get_many(private_ids)]

    has_merge_driver = _set_up_merge_driver(project, rules_file, launcher)
    return OptInResult(
        project=project.root,
        rules_file=rules_path,
        merge_driver=has_merge_driver,
        ignored_by=find_line_ignoring_rules_file(project),
        private_rules=visible_private_ids,
        files=change.written_paths,
    )


def _rules_json_schema() -> JsonObject:
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **type_adapter(RulesDocument).json_schema()}


def find_line_ignoring_rules_file(project: Checkout) -> str | None:
    """Return the line that makes git ignore the rules file, as "FILE:NUMBER:PATTERN", or None if it is not ignored."""
    # Ask without --verbose first, since --verbose also prints a line that un-ignores the file.
    if not project.is_ignored(RULES_PATH):
        return None
    output = project.git("check-ignore", "--verbose", "--", RULES_PATH) or ""
    return output.partition("\t")[0]


def _set_up_merge_driver(project: Checkout, rules_file: RulesFile, launcher: list[str]) -> bool:
    """Make git merge the rules file and the instruction files with our driver. Return True if that succeeded.

    It is set up in this clone alone, so that a repository's files never name a program to run.
    """
    program = shlex.join(launcher).replace("%", "%%")
    # If the program is gone, git merges as it would without us.
    command = (
        f"if {program} --version >/dev/null 2>&1; then {program} merge-driver %O %A %B %P; "
        "else git merge-file %A %O %B; fi"
    )
    attributes_path = project.git("rev-parse", "--git-path", "info/attributes")
    if not attributes_path:
        return False
    if project.git("config", f"merge.{_MERGE_DRIVER_NAME}.driver", command) is None:
        return False

    target_paths = [project.relative_path(target.path) or "" for target in targets.find_targets(rules_file)]
    paths = [
        path for path in (RULES_PATH, *targets.WELL_KNOWN_FILES, *target_paths) if _is_literal_in_git_attributes(path)
    ]
    globs = [f"{folder}/claude-memory*" for folder in targets.RULE_FOLDERS]
    lines = [f"/{path} merge={_MERGE_DRIVER_NAME}".encode() for path in (*paths, *globs)]
    _append_missing_lines(os.path.join(project.root, attributes_path.strip()), lines)
    return True


def _is_literal_in_git_attributes(path: str) -> bool:
    """True if the path can be written in git's attributes file as it is: it has no space, quote or glob character."""
    return path.isprintable() and set(path).isdisjoint(' "*?[')


def _append_missing_lines(path: str, lines: list[bytes]) -> None:
    """Append to the file each of these lines that it does not hold yet."""
    data = files.read(path) or b""
    missing_lines = [line + b"\n" for line in dict.fromkeys(lines) if line not in data.splitlines()]
    if not missing_lines:
        return
    if data and not data.endswith(b"\n"):
        data += b"\n"
    journal.replace_file(path, data + b"".join(missing_lines))
