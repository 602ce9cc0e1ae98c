"""Shows and changes settings. A changed cap or target takes effect at once."""

from typing import Any

from claude_memory.errors import BadInput
from claude_memory.rules.moves import receipt
from claude_memory.rules.publish import publish_changed
from claude_memory.store import settings
from claude_memory.store.change import Change
from claude_memory.store.home import Store


def configure(store: Store, name: str | None, values: list[str], for_project: bool) -> dict[str, Any]:
    here = store.project if for_project else None
    if for_project and not (here and here.opted_in):
        raise BadInput("This project has no checked-in rules. Run `claude-memory init --project` first.")
    if (name == "targets") != for_project and values and (name == "targets" or name in settings.DEFAULTS):
        raise BadInput(
            f"`{name}` is a setting of {'a project: add' if name == 'targets' else 'the user: leave out'} --project."
        )
    with Change(store, None) as change:
        file = change.rules(here)
        current: dict[str, Any] = {
            **({} if for_project else settings.DEFAULTS | store.settings),
            "targets": [],
            **file.settings,
        }
        if name and (values or name not in current):
            current[name] = settings.parse(name, values)
            if name in settings.DEFAULTS:
                settings.put(change, name, current[name])
            else:
                file.set(name, current[name])
        moves = publish_changed(change)
    return {"settings": {name: current[name]} if name else current, **receipt(change, moves)}
