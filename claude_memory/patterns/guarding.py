"""Sets and lifts a pattern's guard."""

from typing import Any

from claude_memory.core import force
from claude_memory.errors import BadInput
from claude_memory.models import Guard, Invalid, Rule, validated
from claude_memory.patterns.editing import edit
from claude_memory.store.catalog import Catalog
from claude_memory.store.home import Store


def set_guard(store: Store, identifier: str, given: dict[str, Any] | None, consent: bool) -> dict[str, Any]:
    """A mode alone changes the mode. Anything else replaces what it matches, and None removes it."""
    view = Catalog(store).resolve(identifier)
    current = view.get("guard")
    guard = None
    if given and set(given) == {"mode"}:
        guard = checked_guard({**(current or {}), **given})
    elif given:
        guard = checked_guard({"mode": current["mode"] if current else "remind", **given})
    if not consent:
        refuse_firm(current, guard)
        if guard and guard["mode"] == "pause" and not force.is_in_force(view):
            raise BadInput("Only what the user said may pause a call, and this pattern is not in force. Use remind.")
    return edit(store, identifier, {"guard": guard}, "guard", consent)


def refuse_firm(*guards: Guard | None) -> None:
    if any(guard and guard["mode"] in force.FIRM_MODES for guard in guards):
        raise BadInput(
            "Setting or lifting an ask or deny guard needs the user's consent. Ask them; if they agree, add --yes."
        )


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
