"""Shows and changes settings. A changed cap or target takes effect at once."""

from typing import Any

from claude_memory.changes import settings
from claude_memory.changes.change import Change
from claude_memory.changes.receipt import Move, receipt
from claude_memory.core.errors import BadInput
from claude_memory.core.projects import Checkout
from claude_memory.rules import publish, targets
from claude_memory.store.settings import DEFAULTS
from claude_memory.store.store import Store


def configure(store: Store, name: str | None, values: list[str], for_project: bool) -> dict[str, Any]:
    here = store.checkout if for_project else None
    if for_project and not (here and here.opted_in):
        raise BadInput("This project has no checked-in rules. Run `claude-memory init --project` first.")
    if (name == "targets") != for_project and values and (name == "targets" or name in DEFAULTS):
        raise BadInput(
            f"`{name}` is a setting of {'a project: add' if name == 'targets' else 'the user: leave out'} --project."
        )
    moves: list[Move] = []
    with Change(store, "config") as change:
        file = change.rules(here)
        current: dict[str, Any] = {**({} if for_project else store.settings), "targets": [], **file.settings}
        if name and (values or name not in current):
            value = settings.parse(name, values)
            if value != current[name]:
                change.notes["setting"] = {
                    "name": name,
                    "before": current[name],
                    "after": value,
                    "project": here and here.root,
                }
                moves = apply(change, here, name, value)
            current[name] = value
    return {"settings": {name: current[name]} if name else current, "receipt": receipt(change, moves)}


def apply(change: Change, project: Checkout | None, name: str, value: Any) -> list[Move]:
    if name in DEFAULTS:
        settings.put(change, name, value)
        return []
    file = change.rules(project)
    former = {target.path for target in targets.of(file)} if name == "targets" else set()
    file.set(name, value)
    moves = publish.publish(change, file)
    for path in sorted(former - {target.path for target in targets.of(file)}):
        moves += publish.publish_target(change, file, targets.Target(path, []))[1]
    return moves
