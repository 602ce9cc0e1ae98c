"""`claude-memory guard`: shows or changes a pattern's guards. The guard field options are in pattern_options.py."""

from collections.abc import Iterator
from typing import Annotated, NamedTuple

import typer

from claude_memory.audit import receipts
from claude_memory.cli import formatting
from claude_memory.cli.command import command
from claude_memory.cli.options import Id, flag_option
from claude_memory.cli.output import warn
from claude_memory.cli.pattern_options import with_guard_field_options
from claude_memory.core.errors import BadInput
from claude_memory.core.json_data import Fields
from claude_memory.core.memory import Memory, guards_of
from claude_memory.core.models import Guard
from claude_memory.guards import describing, guard_editing, replay
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.receipt import Receipt
from claude_memory.store.store import Store
from claude_memory.text import plain

app = typer.Typer()


class GuardOutput(NamedTuple):
    guard: Guard | list[Guard] | None
    backtest: replay.GuardTrial | None
    pattern: Memory
    receipt: Receipt


def _format_pattern_with_guards(result: GuardOutput) -> Iterator[str]:
    memory = result.pattern
    subject = receipts.guarded_subject(memory, formatting.place_of(memory))
    if not result.receipt.files:
        subject = subject._replace(heading="")

    lines = list(subject.lines)
    for guard in guards_of(memory.fields):
        lines += [f"  {example}" for example in describing.describe_examples(guard)]
    if result.backtest:
        lines += formatting.format_guard_trial(result.backtest)
    yield from formatting.format_receipt(result.receipt, [subject._replace(lines=lines)])

    if result.guard and not memory.active_guards:
        warn(f"Warning: it is not in force ({plain.one_line(memory.off_reason_text, 200)}), so its guard is off.")


@command(app, "guard", _format_pattern_with_guards, takes_yes=True)
@with_guard_field_options()
def guard(
    store: Store,
    pattern_id: Id,
    add: Annotated[bool, flag_option("--add", "Keep the guards that it has, and add this one.")] = False,
    remove: Annotated[bool, flag_option("--remove", "Remove its guards.")] = False,
    *,
    guard_fields: Fields,
) -> GuardOutput:
    """Show, set or remove a rule's guards."""
    if remove and guard_fields:
        raise BadInput("--remove takes no other guard option.")

    if guard_fields or remove:
        memory, receipt = guard_editing.set_guard(store, pattern_id, guard_fields or None, add)
        if store.actor.is_agent and guard_editing.needs_examples(guard_fields):
            warn(f"Warning: {guard_editing.NEEDS_EXAMPLES_MESSAGE}")
    else:
        memory = Catalog(store).resolve(pattern_id)
        receipt = Receipt(moves=[], files=[])

    trial = None
    if guard_fields:
        trial = replay.try_new_guard(store, memory)
    return GuardOutput(memory.fields.get("guard"), trial, memory, receipt)
