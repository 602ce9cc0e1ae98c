"""Shows and changes settings: the user's settings.json, and the `sync_settings` of a rules file."""

import difflib
import json
import os
from typing import Any, NamedTuple

from claude_memory.core import files
from claude_memory.core.errors import ASK_THEM, BadInput, Unusable
from claude_memory.core.models import PRUNE_STRATEGIES, Invalid, Settings, SyncSettings, validated
from claude_memory.core.projects import Checkout
from claude_memory.rules import publish, targets
from claude_memory.rules.rules_file import RulesFile
from claude_memory.store.change import Change
from claude_memory.store.receipt import Move, Receipt, receipt
from claude_memory.store.settings import DEFAULTS, FILE_NAME
from claude_memory.store.store import Store

_HIDDEN = "(hidden)"
_LISTS = ("attended", "hooks_off", "exclude_projects", "targets", "risk_levels")
# To leave a second project out must not start recording the first.
_ADDED_TO = ("hooks_off", "exclude_projects")
# These turn guards off, or decide whose words count, what is recorded and who sees it.
_NEED_CONSENT = ("attended", "hooks_off", "exclude_projects", "workspaces", "sync_diary")
_USERS, _OF_A_RULES_FILE = list(Settings.__annotations__), list(SyncSettings.__annotations__)
_STRATEGIES = f"Use one of: {', '.join(PRUNE_STRATEGIES)}."


class Configured(NamedTuple):
    settings: dict[str, Any]  # by name
    problems: list[str]
    receipt: Receipt


def configure(store: Store, name: str | None, values: list[str], for_project: bool) -> Configured:
    project = store.checkout if for_project else None
    if for_project and not (project and project.opted_in):
        raise BadInput("This project has no checked-in rules. Run `claude-memory init --project` first.")
    if name:
        require_known(name)
    if name == "targets" and values and not for_project:
        raise BadInput("`targets` is a setting of a project: add --project.")
    if name in DEFAULTS and for_project:
        raise BadInput(f"`{name}` is a setting of the user: leave out --project.")
    moves: list[Move] = []
    with Change(store, "config") as change:
        file = change.rules(project)
        current: dict[str, Any] = {**({} if for_project else store.settings), "targets": [], **file.settings}
        if name and values:
            value = parse_value(name, values)
            # While settings.json is broken, `current` is not what it says.
            if name in _ADDED_TO and not values[0].startswith("["):
                written = files.parse_object(store.read(FILE_NAME), store.path(FILE_NAME)).get(name)
                value = list(dict.fromkeys([*(written if isinstance(written, list) else current[name]), *value]))
            if value != current[name] or store.settings_error:
                moves = apply(change, project, name, current[name], value)
            current[name] = value
        problems = unknown_in_user_file(store) + unknown_in(file)
    shown = {key: _as_shown(store, key, value) for key, value in current.items() if name in (None, key)}
    return Configured(shown, problems, receipt(change, moves))


def _as_shown(store: Store, name: str, value: Any) -> Any:
    """A setting's value as the actor may see it. An agent is not told which folders are excluded."""
    if store.actor.is_agent and name == "exclude_projects":
        return [_HIDDEN for _ in value]
    if store.actor.is_agent and name == "workspaces":
        return {group: [_HIDDEN if store.excludes(one) else one for one in folders] for group, folders in value.items()}
    return value


def apply(change: Change, project: Checkout | None, name: str, before: Any, after: Any) -> list[Move]:
    root = project.root if project else None
    change.notes["setting"] = {"name": name, "before": before, "after": after, "project": root}
    if name in DEFAULTS:
        put_setting(change, name, after)
        return []
    file = change.rules(project)
    former = {target.path for target in targets.of(file)} if name == "targets" else set()
    file.set(name, after)
    moves = publish.publish(change, file)
    for path in sorted(former - {target.path for target in targets.of(file)}):
        _, rescued = publish.publish_target(change, file, targets.Target(path, []))
        moves += rescued
    return moves


def require_known(name: str) -> None:
    known = _USERS + _OF_A_RULES_FILE
    if name not in known:
        raise BadInput(f"{name!r} is not a setting. {_suggestion(name, known)}")


def unknown_in_user_file(store: Store) -> list[str]:
    """Reports the unknown names in settings.json. They are kept, since a later release may know them."""
    path = store.path(FILE_NAME)
    try:
        return _unknown(files.parse_object(store.read(FILE_NAME), path), _USERS, path)
    except Unusable:
        return []  # `Store.settings_error` says so.


def unknown_in(file: RulesFile) -> list[str]:
    problems = _unknown(dict(file.settings), _OF_A_RULES_FILE, file.path)
    strategy = file.settings["prune_strategy"]
    if strategy not in PRUNE_STRATEGIES:
        problems.append(f"{file.path}: {strategy!r} is not a prune_strategy, so the default holds. {_STRATEGIES}")
    return problems


def _unknown(written: dict[str, Any], known: list[str], path: str) -> list[str]:
    names = [name for name in written if name not in (*known, "$schema", "format")]
    return [f"{path}: {name!r} is not a setting there, and has no effect. {_suggestion(name, known)}" for name in names]


def _suggestion(name: str, known: list[str]) -> str:
    close = difflib.get_close_matches(name, known, n=1)
    return f"Did you mean `{close[0]}`?" if close else f"The settings are: {', '.join(known)}."


def parse_value(name: str, values: list[str]) -> Any:
    """A setting's value from words on a command line."""
    require_known(name)
    model: Any = Settings if name in _USERS else SyncSettings
    value: Any = values if name in _LISTS else " ".join(values)
    try:
        if len(values) == 1 and values[0].startswith(("[", "{")):
            value = json.loads(values[0])
        checked = validated(model, {name: value})[name]
    except (Invalid, json.JSONDecodeError) as error:
        raise BadInput(f"{error}. Nothing was changed.") from None
    if name == "prune_strategy" and checked not in PRUNE_STRATEGIES:
        raise BadInput(f"{checked!r} is not a prune_strategy. {_STRATEGIES}")
    if name == "workspaces":
        return {group: list(map(_absolute, folders)) for group, folders in checked.items()}
    return list(map(_absolute, checked)) if name == "exclude_projects" else checked


def _absolute(folder: str) -> str:
    return os.path.realpath(os.path.expanduser(folder))


def put_setting(change: Change, name: str, value: Any) -> None:
    if name in _NEED_CONSENT and not change.store.actor.speaks_for_user:
        raise BadInput(f"Changing `{name}` needs consent. {ASK_THEM}")
    path = change.store.path(FILE_NAME)
    data = change.read(path)
    change.write(path, files.json_file(files.parse_object(data, path) | {name: value}, like=data))
