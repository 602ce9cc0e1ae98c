"""Sets and lifts a pattern's guard."""

from typing import Any

from claude_memory.errors import BadInput
from claude_memory.models import Guard, Invalid, Rule, validated
from claude_memory.patterns.editing import edit
from claude_memory.store.catalog import Catalog
from claude_memory.store.home import Store


def set_guard(store: Store, identifier: str, given: dict[str, Any] | None, consent: bool) -> dict[str, Any]:
    """A mode alone changes the mode. Anything else replaces what it matches, and None removes it."""
    current = Catalog(store).resolve(identifier).get("guard")
    guard = given and checked_guard(
        {**(current or {}), **given}
        if set(given) == {"mode"}
        else {"mode": current["mode"] if current else "remind", **given}
    )
    if not consent and any(one and one["mode"] != "remind" for one in (current, guard)):
        raise BadInput(
            "Setting or lifting an ask or deny guard needs the user's consent. Ask them; if they agree, add --yes."
        )
    return edit(store, identifier, {"guard": guard}, "guard")


def checked_guard(given: dict[str, Any]) -> Guard:
    if any(path.startswith("~") for path in given.get("paths", ())):
        raise BadInput("A guard's paths start at the repository's root. For any folder of a name, write '**/NAME/**'.")
    try:
        return validated(Rule, {"rule": "-", "guard": given})["guard"]
    except Invalid as error:
        raise BadInput(f"{error}. See `claude-memory guard --help`.") from None
