"""`claude-memory rules`, which /rules also shows: lists the rules in force here, and those that are off."""

import itertools
from collections.abc import Iterator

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
_GUARD_INDENT = " " * 15


def _format_rule_list(result: RulesHere) -> Iterator[str]:
    """Yield a numbered list of the rules in force, grouped by where they apply, then of those not in force."""
    row_numbers = itertools.count(1)
    for place, memories in itertools.groupby(result.rules, in_force.reach_heading):
        yield styled(f"{place}:", "bold")
        for memory in memories:
            yield _format_numbered_rule(next(row_numbers), memory, _limit_and_sharing_remarks(memory))
            for guard in memory.active_guards:
                yield _GUARD_INDENT + describing.describe(guard, by_example=True)
    if not result.rules:
        yield 'Nothing is in force here yet. Correct Claude as usual, or run: claude-memory remember "TEXT"'

    if result.not_in_force:
        yield styled("Not in force:", "bold")
        for inactive in result.not_in_force:
            yield _format_numbered_rule(next(row_numbers), inactive.rule, [inactive.why])


def _format_numbered_rule(number: int, memory: Memory, remarks: list[str]) -> str:
    line = f"{number:>3}. {styled(memory.short_id, 'dim')}  {styled(plain.one_line(memory.text), 'bold')}"
    if remarks:
        line += styled(f" ({plain.one_line('; '.join(remarks))})", "dim")
    return line


def _limit_and_sharing_remarks(memory: Memory) -> list[str]:
    """Return short remarks on a rule: its limits, and whether it is shared with the team or is in CLAUDE.md."""
    remarks = []
    if memory.limits_text:
        remarks.append(memory.limits_text)
    if memory.is_checked_in:
        remarks.append("shared with the team")
    elif memory.is_in_block:
        remarks.append("in CLAUDE.md")
    return remarks


@command(app, "rules", _format_rule_list)
def rules(store: Store) -> RulesHere:
    """List what is in force here, by reach, with its guards."""
    return in_force.list_rules_here(store)
