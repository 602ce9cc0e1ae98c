"""Sets and lifts a pattern's guards."""

from collections.abc import Mapping
from typing import Any

from claude_memory.core.errors import ASK_THEM, BadInput
from claude_memory.core.memory import FIRM_MODES, guards_of, listed, stored_guards
from claude_memory.core.models import Guard, Invalid, Rule, validated
from claude_memory.guards import content, examples
from claude_memory.guards.shell import matching
from claude_memory.guards.shell.command import Command
from claude_memory.patterns import typed_paths
from claude_memory.patterns.editing import Edited, edit
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.store import Store
from claude_memory.text import redact

_ONE_OR_SEVERAL = ("command", "unless", "tool", "requires")
NEEDS_EXAMPLES = (
    "A guard with `content` or `lacks` only reminds until it has an example that it stops and a near miss that it "
    "allows. Give it again with `stops` and `allows` (--guard-stops and --guard-allows on add-pattern)."
)

_EVERY_LINE = (
    "`^` matches at every line, so this guard would also stop a commit for an ordinary line of its body. Nothing was "
    r"saved. For the subject alone, write \A in place of ^. If the body is meant too, give a breach that lies there."
)


def set_guard(store: Store, identifier: str, given: dict[str, Any] | None, adds: bool = False) -> Edited:
    """A mode or examples alone change only those. Anything else replaces the guards, or is added. None removes them."""
    with store:
        memory = Catalog(store).resolve(identifier)
        current = guards_of(memory.fields)
        if not given:
            return edit(store, identifier, {"guard": None}, "guard")
        if set(given) == {"mode"} and current and not adds:
            new = [_valid({**guard, **given}) for guard in current]
            reminders = [after for before, after in zip(current, new, strict=True) if before["mode"] == "remind"]
            if store.actor.is_agent and any(map(needs_examples, reminders)):
                raise BadInput(f"{NEEDS_EXAMPLES} Nothing was saved.")
        elif given.keys() <= {"mode", "stops", "allows"} and current and not adds:
            new = [_with_examples(store, current, given)]
        else:
            new = _as_list(store, checked_guard(store, given, current[0]["mode"] if current else "remind"))
        if not memory.is_in_force and not store.actor.speaks_for_user and any(one["mode"] == "pause" for one in new):
            raise BadInput("Only what the user said may pause a call, and this pattern is not in force. Use remind.")
        refuse_firm(store, new)
        return edit(store, identifier, {"guard": stored_guards(current if adds else [], new)}, "guard")


def _with_examples(store: Store, current: list[Guard], given: dict[str, Any]) -> Guard:
    """Examples that are added never lower its mode."""
    if len(current) > 1:
        raise BadInput("It has several guards. Give the one that these examples test in full, with --add.")
    added: dict[str, Any] = {
        name: [*current[0].get(name, ()), *given[name]] for name in ("stops", "allows") if name in given
    }
    guard = _checked({**current[0], **given, **added})
    if store.actor.is_agent and current[0]["mode"] == "remind" and needs_examples(guard):
        raise BadInput(f"{NEEDS_EXAMPLES} Nothing was saved.")
    return _without_secrets(guard)


def _as_list(store: Store, guard: Guard) -> list[Guard]:
    refuse_firm(store, [guard])
    return guards_of({"guard": as_stored(guard, store.actor.is_agent)[0]})


def refuse_firm(store: Store, guards: list[Guard]) -> None:
    """`Change` refuses it too, once it would be in force. This says so sooner, and of a guard that is dormant."""
    if not store.actor.speaks_for_user and any(guard["mode"] in FIRM_MODES for guard in guards):
        raise BadInput(f"An ask or deny guard needs the user's consent. {ASK_THEM}")


def checked_guard(store: Store, given: dict[str, Any], default_mode: str) -> Guard:
    return _checked({"mode": default_mode, **typed_paths.in_guard(store, given)})


def checked_guards(
    store: Store, given: dict[str, Any] | list[dict[str, Any]], default_mode: str = "remind"
) -> Guard | list[Guard]:
    guards = given if isinstance(given, list) else [given]
    return stored_guards([], [checked_guard(store, guard, default_mode) for guard in guards])


def as_stored(checked: Guard | list[Guard], by_a_model: bool) -> tuple[Guard | list[Guard], str]:
    """The guards as they may be kept, and a warning if one of them only reminds for want of examples."""
    given = guards_of({"guard": checked})
    if by_a_model and any(map(examples.trips_on_a_body, given)):
        raise BadInput(_EVERY_LINE)
    kept: list[Guard] = [one | {"mode": "remind"} if by_a_model and needs_examples(one) else one for one in given]
    return stored_guards([], list(map(_without_secrets, kept))), NEEDS_EXAMPLES if kept != given else ""


def needs_examples(guard: Mapping[str, Any]) -> bool:
    """Whether it would stop calls by an expression that no examples have tried. A model's is easily wrong."""
    has_examples = guard.get("stops") and guard.get("allows")
    return guard.get("mode") != "remind" and content.has_expression(guard) and not has_examples


def _without_secrets(guard: Guard) -> Guard:
    """An example of a credential has been tried, but is not kept: once redacted, it would fail."""
    kept = guard.copy()
    for name in ("stops", "allows"):
        if name in guard:
            kept[name] = [example for example in guard[name] if redact.text(example) == example]
    return kept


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
    if failed := list(examples.failures(guard)):
        raise BadInput(f"This guard fails its own example. {redact.text(' '.join(failed[:3]))} Mend one or the other.")
    return guard


def _valid(given: dict[str, Any]) -> Guard:
    try:
        return guards_of(validated(Rule, {"rule": "-", "guard": given}))[0]
    except Invalid as error:
        raise BadInput(f"{error}. See `claude-memory guard --help`.") from None


def _why_it_never_fires(guard: Guard) -> str:
    if "content" in guard and guard["content"] == guard.get("lacks"):
        return "No text both matches and lacks the same."
    if any(" " in tool or "(" in tool for tool in listed(guard.get("tool"))):
        return "`tool` is a tool's name, such as Read or mcp__tracker__*. For a command, use --command."
    for wanted in listed(guard.get("command")):
        if "," in wanted.split()[0] or ", " in wanted.partition("'")[0].partition('"')[0]:
            return f"`{wanted}` reads as a list. Give each command by itself."
        if objection := matching.objection(wanted):
            return objection
        itself = Command(wanted)
        for found in itself.running(wanted):
            if any(itself.is_excused(found, excuse) for excuse in listed(guard.get("unless"))):
                return f"`unless` excuses `{wanted}` itself."
    return ""
