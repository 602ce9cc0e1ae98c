"""`claude-memory guard`."""

from collections.abc import Iterator
from typing import Annotated, Any, NamedTuple

import typer

from claude_memory.cli import showing
from claude_memory.cli.command import Id, command, flag
from claude_memory.cli.output import warn
from claude_memory.cli.pattern_options import with_guard
from claude_memory.core.errors import BadInput
from claude_memory.core.memory import Memory, guards_of
from claude_memory.core.models import Guard
from claude_memory.guards import describing, guarding, replay
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.receipt import Receipt
from claude_memory.store.store import Store
from claude_memory.text import plain

app = typer.Typer()


class Guarded(NamedTuple):
    guard: Guard | list[Guard] | None
    backtest: replay.Trial | None
    pattern: Memory
    receipt: Receipt


def _show_guard(result: Guarded) -> Iterator[str]:
    memory = result.pattern
    yield f"{memory.short}  {plain.line(memory.text)}"
    yield from map(describing.describe, guards_of(memory.fields)) if result.guard else ["It has no guard."]
    yield from (f"  {line}" for guard in guards_of(memory.fields) for line in describing.examples(guard))
    yield from showing.trial(result.backtest) if result.backtest else ()
    if result.guard and not memory.guards:
        warn(f"Warning: it is not in force ({plain.line(memory.why_off, 200)}), so its guard is off.")
    yield from showing.moves(result.receipt)


@command(app, "guard", _show_guard, takes_yes=True)
@with_guard()
def guard(
    store: Store,
    identifier: Id,
    add: Annotated[bool, flag("--add", "Keep the guards that it has, and add this one.")] = False,
    remove: Annotated[bool, flag("--remove", "Remove its guards.")] = False,
    *,
    guard: dict[str, Any],
) -> Guarded:
    """Show, set or remove a pattern's guards."""
    if remove and guard:
        raise BadInput("--remove takes no other guard option.")
    if guard or remove:
        memory, receipt = guarding.set_guard(store, identifier, guard or None, add)
        if store.actor.is_agent and guarding.needs_examples(guard):
            warn(f"Warning: {guarding.NEEDS_EXAMPLES}")
    else:
        memory, receipt = Catalog(store).resolve(identifier), Receipt([], [])
    return Guarded(memory.fields.get("guard"), replay.try_new_guard(store, memory) if guard else None, memory, receipt)
