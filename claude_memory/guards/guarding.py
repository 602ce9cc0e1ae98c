"""Sets and lifts a pattern's guards."""

import os
from typing import Any

from claude_memory.core.errors import BadInput
from claude_memory.core.memory import FIRM_MODES, guards_of, listed, stored_guards
from claude_memory.core.models import Guard, Invalid, Rule, validated
from claude_memory.guards.shell import matching
from claude_memory.guards.shell.command import Command
from claude_memory.patterns.editing import Edited, edit
from claude_memory.store import consent
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.store import Store

_ONE_OR_SEVERAL = ("command", "unless", "tool")


def set_guard(store: Store, identifier: str, given: dict[str, Any] | None, adds: bool = False) -> Edited:
    """A mode alone changes the mode. Anything else replaces the guards, or is added to them. None removes them."""
    with store:
        memory = Catalog(store).resolve(identifier)
        current = guards_of(memory.fields)
        if not given:
            return edit(store, identifier, {"guard": None}, "guard")
        if set(given) == {"mode"} and current and not adds:
            new = [_valid({**guard, **given}) for guard in current]
        else:
            new = [_checked({"mode": current[0]["mode"] if current else "remind", **given})]
        if not memory.is_in_force and not store.actor.speaks_for_user and any(one["mode"] == "pause" for one in new):
            raise BadInput("Only what the user said may pause a call, and this pattern is not in force. Use remind.")
        refuse_firm(store, new)
        return edit(store, identifier, {"guard": stored_guards(current if adds else [], new)}, "guard")


def refuse_firm(store: Store, guards: list[Guard]) -> None:
    """`Change` refuses it too, once it would be in force. This says so sooner, and of a guard that is dormant."""
    if not store.actor.speaks_for_user and any(guard["mode"] in FIRM_MODES for guard in guards):
        raise BadInput(f"An ask or deny guard needs the user's consent. {consent.ASK_THEM}")


def checked_guards(given: dict[str, Any] | list[dict[str, Any]], default_mode: str = "remind") -> Guard | list[Guard]:
    return stored_guards(
        [], [_checked({"mode": default_mode, **one}) for one in (given if isinstance(given, list) else [given])]
    )


def _checked(given: dict[str, Any]) -> Guard:
    """Stricter than reading a file, which keeps what it can't use."""
    if unknown := sorted(given.keys() - Guard.__annotations__.keys()):
        raise BadInput(f"A guard has no field `{unknown[0]}`. It has: {', '.join(Guard.__annotations__)}.")
    single = {
        name: given[name][0] for name in _ONE_OR_SEVERAL if isinstance(given.get(name), list) and len(given[name]) == 1
    }
    guard = _valid(given | single)
    if objection := _why_it_never_fires(guard):
        raise BadInput(f"This guard could never fire. {objection}")
    return guard


def _valid(given: dict[str, Any]) -> Guard:
    try:
        return guards_of(validated(Rule, {"rule": "-", "guard": given}))[0]
    except Invalid as error:
        raise BadInput(f"{error}. See `claude-memory guard --help`.") from None


def _why_it_never_fires(guard: Guard) -> str:
    home = os.path.join(os.path.expanduser("~"), "")
    if any(path.startswith(("~", "../", home)) for path in guard.get("paths", ())):
        return "Its paths start at the repository's root. For any folder of a name, write '**/NAME/**'."
    if "content" in guard and guard["content"] == guard.get("lacks"):
        return "No text both matches and lacks the same."
    if any(" " in tool or "(" in tool for tool in listed(guard.get("tool"))):
        return "`tool` is a tool's name, such as Read or mcp__tracker__*. For a command, use --command."
    for wanted in listed(guard.get("command")):
        if objection := matching.objection(wanted):
            return objection
        itself = Command(wanted)
        for found in itself.running(wanted):
            if any(itself.is_excused(found, excuse) for excuse in listed(guard.get("unless"))):
                return f"`unless` excuses `{wanted}` itself."
    return ""
