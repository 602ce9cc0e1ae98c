"""Shows and changes settings: those in the user's settings.json, and the `sync_settings` of a rules file."""

import difflib
import json
import os
from collections.abc import Iterable
from typing import Any, NamedTuple

from claude_memory.core import files
from claude_memory.core.errors import ASK_USER_HINT, BadInput, Unusable
from claude_memory.core.json_data import JsonObject
from claude_memory.core.models import PRUNE_STRATEGIES, InvalidRecord, Settings, SyncSettings, validate_record
from claude_memory.core.projects import Checkout
from claude_memory.rules import publish, targets
from claude_memory.rules.rules_file import RulesFile
from claude_memory.store.change import Change
from claude_memory.store.receipt import Receipt, RuleMove, make_receipt
from claude_memory.store.settings import DEFAULTS, FILE_NAME
from claude_memory.store.store import Store

_USER_SETTINGS = list(Settings.__annotations__)
_RULES_FILE_SETTINGS = list(SyncSettings.__annotations__)
_LIST_SETTINGS = ("attended", "hooks_off", "exclude_projects", "targets", "risk_levels")
# New items are appended to these lists, so that excluding a second project does not start recording the first.
_APPENDED_SETTINGS = ("hooks_off", "exclude_projects")
# These turn guards off, or decide whose words count, what is recorded and who sees it.
_SETTINGS_THAT_NEED_CONSENT = ("attended", "hooks_off", "exclude_projects", "workspaces", "sync_diary")

_HIDDEN_FOLDER = "(hidden)"
_PRUNE_STRATEGY_HINT = f"Use one of: {', '.join(PRUNE_STRATEGIES)}."


class Configured(NamedTuple):
    """The result of `configure`."""

    settings: JsonObject  # each shown setting's value, by name
    problems: list[str]
    receipt: Receipt


def configure(store: Store, name: str | None, values: list[str], for_project: bool) -> Configured:
    """Set the named setting if values are given, and return its value. With no name, return all settings.

    `for_project` selects the settings in the project's checked-in rules file, in place of the user's.
    """
    project = None
    if for_project:
        project = store.checkout
        if not project or not project.has_team_rules_file:
            raise BadInput("This project does not share rules. Run `claude-memory init --project` first.")
    if name:
        _require_known_setting(name)
    if name == "targets" and values and not for_project:
        raise BadInput("`targets` is a setting of a project: add --project.")
    if name in DEFAULTS and for_project:
        raise BadInput(f"`{name}` is a setting of the user: leave out --project.")

    moves: list[RuleMove] = []
    with Change(store, "config") as change:
        rules_file = change.load_rules_file(project)
        settings: JsonObject = {"targets": [], **rules_file.settings}
        if not for_project:
            settings = {**store.settings, **settings}

        if name and values:
            new_value = _parse_setting_value(name, values)
            is_json_list = values[0].startswith("[")  # That replaces the whole list.
            if name in _APPENDED_SETTINGS and not is_json_list:
                new_value = _extended_list_setting(store, name, settings[name], new_value)
            if new_value != settings[name] or store.settings_error:
                moves = change_setting(change, project, name, settings[name], new_value)
            settings[name] = new_value

        problems = find_unknown_user_settings(store) + _find_problems_in_rules_file_settings(rules_file)

    if name is not None:
        settings = {key: value for key, value in settings.items() if key == name}
    if store.actor.is_agent:
        settings = _hide_excluded_folders(store, settings)
    return Configured(settings, problems, make_receipt(change, moves))


def _extended_list_setting(store: Store, name: str, value_in_effect: list[str], new_items: list[str]) -> list[str]:
    """Return a list setting of the user's with the new items appended, and without duplicates."""
    # While settings.json has an invalid value, the value in effect is not the one that the file holds.
    old_items = files.parse_json_object(store.read(FILE_NAME), store.path(FILE_NAME)).get(name)
    if not isinstance(old_items, list):
        old_items = value_in_effect
    return list(dict.fromkeys([*old_items, *new_items]))


def _hide_excluded_folders(store: Store, settings: JsonObject) -> JsonObject:
    """Return the settings with "(hidden)" in place of each excluded folder, which an agent must not learn of."""
    shown_settings = dict(settings)
    if "exclude_projects" in settings:
        shown_settings["exclude_projects"] = [_HIDDEN_FOLDER for _ in settings["exclude_projects"]]
    if "workspaces" in settings:
        shown_settings["workspaces"] = {}
        for workspace, folders in settings["workspaces"].items():
            shown_settings["workspaces"][workspace] = [_hide_if_excluded(store, folder) for folder in folders]
    return shown_settings


def _hide_if_excluded(store: Store, folder: str) -> str:
    """Return "(hidden)" if the user has excluded the folder from memory, and otherwise the folder."""
    if store.is_excluded(folder):
        return _HIDDEN_FOLDER
    return folder


def change_setting(
    change: Change, project: Checkout | None, name: str, old_value: Any, new_value: Any
) -> list[RuleMove]:
    """Write a setting to settings.json or to a rules file, and note its old value in history for undo.

    A rules file's blocks are written again. Return the rules that entered or left a block as a result.
    """
    project_root = None
    if project:
        project_root = project.root
    change.history_notes["setting"] = {"name": name, "before": old_value, "after": new_value, "project": project_root}

    if name in DEFAULTS:
        _write_user_setting(change, name, new_value)
        return []

    rules_file = change.load_rules_file(project)
    old_target_paths = set()
    if name == "targets":
        old_target_paths = {target.path for target in targets.find_targets(rules_file)}
    rules_file.set_setting(name, new_value)
    moves = publish.publish(change, rules_file)

    # A file that is no longer a target has its block emptied.
    new_target_paths = {target.path for target in targets.find_targets(rules_file)}
    for path in sorted(old_target_paths - new_target_paths):
        _, rescued_lines = publish.rewrite_former_target(change, rules_file, targets.Target(path, []))
        moves += rescued_lines
    return moves


def _write_user_setting(change: Change, name: str, value: Any) -> None:
    """Write one setting to the user's settings.json. Refuse a sensitive one unless the user has consented."""
    if name in _SETTINGS_THAT_NEED_CONSENT and not change.store.actor.has_user_authority:
        raise BadInput(f"Changing `{name}` needs consent. {ASK_USER_HINT}")

    path = change.store.path(FILE_NAME)
    old_data = change.read(path)
    settings = files.parse_json_object(old_data, path) | {name: value}
    change.write(path, files.encode_json_file(settings, previous_data=old_data))


def _require_known_setting(name: str) -> None:
    known_names = _USER_SETTINGS + _RULES_FILE_SETTINGS
    if name not in known_names:
        raise BadInput(f"{name!r} is not a setting. {_suggest_setting_name(name, known_names)}")


def find_unknown_user_settings(store: Store) -> list[str]:
    """Return a message for each unknown name in settings.json. Such names are kept: a later release may know them."""
    path = store.path(FILE_NAME)
    try:
        settings = files.parse_json_object(store.read(FILE_NAME), path)
    except Unusable:
        return []  # `Store.settings_error` reports that.
    return _describe_unknown_settings(settings, _USER_SETTINGS, path)


def _find_problems_in_rules_file_settings(rules_file: RulesFile) -> list[str]:
    """Return a message for each unknown setting in a rules file, and one for an invalid `prune_strategy`."""
    problems = _describe_unknown_settings(rules_file.settings, _RULES_FILE_SETTINGS, rules_file.path)
    strategy = rules_file.settings["prune_strategy"]
    if strategy not in PRUNE_STRATEGIES:
        problems.append(
            f"{rules_file.path}: {strategy!r} is not a prune_strategy, so the default holds. {_PRUNE_STRATEGY_HINT}"
        )
    return problems


def _describe_unknown_settings(names: Iterable[str], known_names: list[str], path: str) -> list[str]:
    """Return a message for each name in the file at `path` that is not a known setting."""
    messages = []
    for name in names:
        if name not in known_names and name not in ("$schema", "format"):
            suggestion = _suggest_setting_name(name, known_names)
            messages.append(f"{path}: {name!r} is not a setting there, and has no effect. {suggestion}")
    return messages


def _suggest_setting_name(unknown_name: str, known_names: list[str]) -> str:
    """Return a sentence that suggests the closest known name, or that lists them all if none is close."""
    close_names = difflib.get_close_matches(unknown_name, known_names, n=1)
    if close_names:
        return f"Did you mean `{close_names[0]}`?"
    return f"The settings are: {', '.join(known_names)}."


def _parse_setting_value(name: str, words: list[str]) -> Any:
    """Parse and validate a setting's value from words on the command line. Folders are made absolute."""
    model: Any = SyncSettings
    if name in _USER_SETTINGS:
        model = Settings
    try:
        value = validate_record(model, {name: _words_to_raw_value(name, words)})[name]
    except (InvalidRecord, json.JSONDecodeError) as error:
        raise BadInput(f"{error}. Nothing was changed.") from None

    if name == "prune_strategy" and value not in PRUNE_STRATEGIES:
        raise BadInput(f"{value!r} is not a prune_strategy. {_PRUNE_STRATEGY_HINT}")
    if name == "workspaces":
        return {workspace: _real_paths(folders) for workspace, folders in value.items()}
    if name == "exclude_projects":
        return _real_paths(value)
    return value


def _words_to_raw_value(setting_name: str, words: list[str]) -> Any:
    """Turn command-line words into a setting's unvalidated value: parsed JSON, a list of the words, or one string."""
    if len(words) == 1 and words[0].startswith(("[", "{")):
        return json.loads(words[0])
    if setting_name in _LIST_SETTINGS:
        return words
    return " ".join(words)


def _real_paths(folders: list[str]) -> list[str]:
    """Return the folders as absolute paths, with "~" expanded and symbolic links resolved."""
    return [os.path.realpath(os.path.expanduser(folder)) for folder in folders]
