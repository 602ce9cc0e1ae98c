"""`claude-memory backtest`."""

from collections.abc import Iterator
from typing import Any

import typer

from claude_memory.cli.command import Id, Transcripts, command
from claude_memory.cli.pattern_options import with_guard
from claude_memory.guards import replay
from claude_memory.guards.guarding import checked_guards
from claude_memory.store.store import Store
from claude_memory.text import plain

app = typer.Typer()


def _show_backtest(result: replay.Backtest) -> Iterator[str]:
    yield result.description
    yield (
        f"It would have fired {plain.count(result.past.fired, 'time')}, "
        f"in {result.past.fired_in_sessions} of {plain.count(result.past.sessions, 'past session')}."
    )
    if result.past.unproven:
        calls = plain.count(result.past.unproven, "call")
        yield f"It would also have stopped {calls} after a run whose result was hidden."
    yield from (f"  {example.at[:10]}  {example.call}" for example in result.past.examples)


@command(app, "backtest", _show_backtest)
@with_guard()
def backtest(
    store: Store, identifier: Id, transcripts: Transcripts = None, *, guard: dict[str, Any]
) -> replay.Backtest:
    """Replay a guard, or a proposed one, over past tool calls."""
    proposed = checked_guards(store, guard, "deny") if guard else None
    return replay.backtest(store, identifier, proposed, transcripts)
