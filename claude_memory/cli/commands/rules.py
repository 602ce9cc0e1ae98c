"""`claude-memory rules`, which is also what /rules shows."""

from collections.abc import Iterator
from itertools import count, groupby

import typer

from claude_memory.audit import in_force
from claude_memory.audit.in_force import RulesHere
from claude_memory.cli.command import command
from claude_memory.cli.output import styled
from claude_memory.core.memory import Memory
from claude_memory.guards import describing
from claude_memory.store.store import Store
from claude_memory.text import plain

app = typer.Typer()


def _row(number: int, memory: Memory, facts: list[str]) -> str:
    noted = styled(f" ({plain.line('; '.join(facts))})", "dim") if facts else ""
    return f"{number:>3}. {styled(memory.short, 'dim')}  {styled(plain.line(memory.text), 'bold')}{noted}"


def _facts(memory: Memory) -> list[str]:
    home = "shared with the team" if memory.is_checked_in else "in CLAUDE.md" if memory.in_block else ""
    return list(filter(None, [memory.limits, home]))


def _show(result: RulesHere) -> Iterator[str]:
    numbers = count(1)
    for place, memories in groupby(result.rules, in_force.place):
        yield styled(f"{place}:", "bold")
        for memory in memories:
            yield _row(next(numbers), memory, _facts(memory))
            yield from (f"{'':15}{describing.describe(guard, by_example=True)}" for guard in memory.guards)
    if not result.rules:
        yield 'Nothing is in force here yet. Correct Claude as usual, or run: claude-memory remember "TEXT"'
    if result.not_in_force:
        yield styled("Not in force:", "bold")
        yield from (_row(next(numbers), one.rule, [one.why]) for one in result.not_in_force)


@command(app, "rules", _show)
def rules(store: Store) -> RulesHere:
    """List what is in force here, by reach, with its guards."""
    return in_force.here(store)
