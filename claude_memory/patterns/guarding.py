"""Sets and lifts a pattern's guard."""

from typing import Any

from claude_memory.changes import consent
from claude_memory.core.errors import BadInput
from claude_memory.core.memory import FIRM_MODES
from claude_memory.core.models import Guard, Invalid, Rule, validated
from claude_memory.index.catalog import Catalog
from claude_memory.patterns.editing import Edited, edit
from claude_memory.store.store import Store


def set_guard(store: Store, identifier: str, given: dict[str, Any] | None) -> Edited:
    """A mode alone changes the mode. Anything else replaces what it matches, and None removes it."""
    memory = Catalog(store).resolve(identifier)
    current = memory.fields.get("guard")
    guard = None
    if given and set(given) == {"mode"}:
        guard = checked_guard({**(current or {}), **given})
    elif given:
        guard = checked_guard({"mode": current["mode"] if current else "remind", **given})
    if guard and guard["mode"] == "pause" and not memory.is_in_force and not store.actor.speaks_for_user:
        raise BadInput("Only what the user said may pause a call, and this pattern is not in force. Use remind.")
    refuse_firm(store, guard)
    return edit(store, identifier, {"guard": guard}, "guard")


def refuse_firm(store: Store, guard: Guard | None) -> None:
    """`Change` refuses it too, once it would be in force. This says so sooner, and of a guard that is dormant."""
    if guard and guard["mode"] in FIRM_MODES and not store.actor.speaks_for_user:
        raise BadInput(f"An ask or deny guard needs the user's consent. {consent.ASK_THEM}")


def checked_guard(given: dict[str, Any]) -> Guard:
    if any(path.startswith("~") for path in given.get("paths", ())):
        raise BadInput("A guard's paths start at the repository's root. For any folder of a name, write '**/NAME/**'.")
    # One command is stored as a string, as people write it by hand.
    single = {
        name: given[name][0]
        for name in ("command", "unless")
        if isinstance(given.get(name), list) and len(given[name]) == 1
    }
    try:
        return validated(Rule, {"rule": "-", "guard": given | single})["guard"]
    except Invalid as error:
        raise BadInput(f"{error}. See `claude-memory guard --help`.") from None
