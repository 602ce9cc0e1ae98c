"""`claude-memory guard`."""

from collections.abc import Iterator
from typing import Annotated, Any, NamedTuple

import typer

from claude_memory.changes.receipt import Receipt
from claude_memory.cli import showing
from claude_memory.cli.command import Id, command, flag
from claude_memory.cli.fields import with_guard
from claude_memory.cli.output import warn
from claude_memory.core.errors import BadInput
from claude_memory.core.memory import Memory
from claude_memory.core.models import Guard
from claude_memory.guards import describing
from claude_memory.index.catalog import Catalog
from claude_memory.patterns import guarding
from claude_memory.store.store import Store
from claude_memory.text import plain

app = typer.Typer()


class Guarded(NamedTuple):
    guard: Guard | None
    pattern: Memory
    receipt: Receipt


def _show_guard(result: Guarded) -> Iterator[str]:
    memory = result.pattern
    yield f"{memory.short}  {plain.line(memory.text)}"
    yield describing.describe(result.guard) if result.guard else "It has no guard."
    if result.guard and not memory.guards:
        warn(
            f"Warning: it is no longer a rule, so its guard is off. `claude-memory promote {memory.short}` turns it on."
        )
    yield from showing.written(result.receipt.files)


@command(app, "guard", _show_guard, takes_yes=True)
@with_guard()
def guard(
    store: Store,
    identifier: Id,
    remove: Annotated[bool, flag("--remove", "Remove the guard.")] = False,
    *,
    guard: dict[str, Any],
) -> Guarded:
    """Show, set or remove a rule's guard."""
    if remove and guard:
        raise BadInput("--remove takes no other guard option.")
    if guard or remove:
        memory, receipt = guarding.set_guard(store, identifier, guard or None)
    else:
        memory, receipt = Catalog(store).resolve(identifier), Receipt([], [])
    return Guarded(memory.fields.get("guard"), memory, receipt)
