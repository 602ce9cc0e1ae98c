"""`claude-memory backtest`: counts how often a guard would have fired in past sessions."""

from collections.abc import Iterator

import typer

from claude_memory.cli.command import command
from claude_memory.cli.options import Id, TranscriptPaths
from claude_memory.cli.pattern_options import with_guard_field_options
from claude_memory.core.json_data import Fields
from claude_memory.guards import replay
from claude_memory.guards.guard_editing import validate_guards
from claude_memory.store.store import Store
from claude_memory.text import plain

app = typer.Typer()


def _format_backtest(result: replay.Backtest) -> Iterator[str]:
    """Yield the guard's description, then how often it would have fired in past sessions, with examples."""
    yield result.description
    yield (
        f"It would have fired {plain.format_count(result.past.fired, 'time')}, "
        f"in {result.past.fired_in_sessions} of {plain.format_count(result.past.sessions, 'past session')}."
    )
    if result.past.unproven:
        calls = plain.format_count(result.past.unproven, "call")
        yield f"It would also have stopped {calls} after a run whose result was hidden."
    for example in result.past.examples:
        yield f"  {example.at[:10]}  {example.call}"


@command(app, "backtest", _format_backtest)
@with_guard_field_options()
def backtest(
    store: Store, pattern_id: Id, transcript_paths: TranscriptPaths = None, *, guard_fields: Fields
) -> replay.Backtest:
    """Replay a guard, or a proposed one, over past tool calls."""
    proposed_guards = None
    if guard_fields:
        proposed_guards = validate_guards(store, guard_fields, "deny")
    return replay.backtest(store, pattern_id, proposed_guards, transcript_paths)
