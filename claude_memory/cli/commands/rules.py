"""`claude-memory rules`."""

from collections.abc import Iterator
from typing import NamedTuple

import typer

from claude_memory.audit import status
from claude_memory.cli.command import command
from claude_memory.cli.output import styled
from claude_memory.core.memory import Memory
from claude_memory.guards import describing
from claude_memory.store.store import Store
from claude_memory.text import plain

app = typer.Typer()


class InForce(NamedTuple):
    rules: list[Memory]


def _show(result: InForce) -> Iterator[str]:
    for memory in result.rules:
        scope = "checked in" if memory.is_checked_in else "this project" if memory.is_local else "every project"
        place = f"{scope}, in CLAUDE.md" if memory.in_block else scope
        yield f"{styled(memory.short, 'dim')}  {styled(plain.line(memory.text), 'bold')} {styled(f'({place})', 'dim')}"
        yield from (f"          {describing.describe(guard)}" for guard in memory.guards)
    if not result.rules:
        yield 'Nothing is in force here yet. Correct Claude as usual, or run: claude-memory remember "TEXT"'


@command(app, "rules", _show)
def rules(store: Store) -> InForce:
    """List what is in force here, with its guards."""
    return InForce(status.in_force(store))
