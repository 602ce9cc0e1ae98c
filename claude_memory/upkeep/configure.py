"""Shows and changes settings. A changed cap or target takes effect at once."""

from typing import Any, NamedTuple

from claude_memory.changes import settings
from claude_memory.changes.change import Change
from claude_memory.changes.receipt import Move, Receipt, receipt
from claude_memory.core.errors import BadInput
from claude_memory.core.projects import Checkout
from claude_memory.rules import publish, targets
from claude_memory.store.settings import DEFAULTS
from claude_memory.store.store import Store

_HIDDEN = "(hidden)"


class Configured(NamedTuple):
    settings: dict[str, Any]  # by name
    problems: list[str]
    receipt: Receipt


def configure(store: Store, name: str | None, values: list[str], for_project: bool) -> Configured:
    project = store.checkout if for_project else None
    if for_project and not (project and project.opted_in):
        raise BadInput("This project has no checked-in rules. Run `claude-memory init --project` first.")
    if name:
        settings.require_known(name)
    if name == "targets" and values and not for_project:
        raise BadInput("`targets` is a setting of a project: add --project.")
    if name in DEFAULTS and for_project:
        raise BadInput(f"`{name}` is a setting of the user: leave out --project.")
    moves: list[Move] = []
    with Change(store, "config") as change:
        file = change.rules(project)
        current: dict[str, Any] = {**({} if for_project else store.settings), "targets": [], **file.settings}
        if name and values:
            value = settings.parse(name, values)
            # While settings.json is broken, `current` is not what it says.
            if value != current[name] or store.settings_error:
                moves = apply(change, project, name, current[name], value)
            current[name] = value
        problems = settings.unknown_in_user_file(store) + settings.unknown_in(file)
    shown = {key: _as_shown(store, key, value) for key, value in current.items() if name in (None, key)}
    return Configured(shown, problems, receipt(change, moves))


def _as_shown(store: Store, name: str, value: Any) -> Any:
    """An agent is not told which folders are excluded."""
    if store.actor.is_agent and name == "exclude_projects":
        return [_HIDDEN for _ in value]
    if store.actor.is_agent and name == "workspaces":
        return {group: [_HIDDEN if store.excludes(one) else one for one in folders] for group, folders in value.items()}
    return value


def apply(change: Change, project: Checkout | None, name: str, before: Any, after: Any) -> list[Move]:
    root = project.root if project else None
    change.notes["setting"] = {"name": name, "before": before, "after": after, "project": root}
    if name in DEFAULTS:
        settings.put(change, name, after)
        return []
    file = change.rules(project)
    former = {target.path for target in targets.of(file)} if name == "targets" else set()
    file.set(name, after)
    moves = publish.publish(change, file)
    for path in sorted(former - {target.path for target in targets.of(file)}):
        _, rescued = publish.publish_target(change, file, targets.Target(path, []))
        moves += rescued
    return moves
