"""`claude-memory status`, which is also what bare `claude-memory` shows."""

from collections.abc import Iterator

import typer

from claude_memory.audit.status import LATELY_DAYS, Status
from claude_memory.audit.status import status as survey
from claude_memory.cli.command import command
from claude_memory.cli.output import styled
from claude_memory.core import finding
from claude_memory.recall import ends
from claude_memory.store.store import Store
from claude_memory.text import plain

app = typer.Typer()
_SHOWN, _WIDTH = 3, 66


def _heading(text: str, next_command: str) -> str:
    return f"{styled(text, 'bold')}{' ' * max(2, 44 - len(text))}{styled(next_command, 'dim')}"


def _section(title: str, rows: list[tuple[str, str]], next_command: str) -> Iterator[str]:
    if rows:
        yield _heading(f"{title}: {len(rows):,}", next_command)
        yield from (f"  {styled(key[:8], 'dim')}  {plain.line(text, _WIDTH)}" for key, text in rows[:_SHOWN])


def _in_force(result: Status) -> Iterator[str]:
    if not result.in_force:
        yield "Nothing is in force here yet. Correct Claude as you always do, or run:"
        yield '  claude-memory remember "Use pnpm, not npm"'
        if result.elsewhere:
            yield f"Other projects hold {plain.count(result.elsewhere, 'rule')}: claude-memory list --all-projects"
        yield "To see it at work: claude-memory demo. For the commands: claude-memory --help"
        return
    block, brief = result.tokens
    yield _heading(f"In force: {result.in_force:,}, of which {result.guarded:,} guarded", "claude-memory rules")
    yield f"  About {block + brief:,} tokens a session: {block:,} in CLAUDE.md, {brief:,} in the brief."


def _waiting(result: Status) -> Iterator[str]:
    sessions, decisions, claims, findings = result.waiting
    rows = (
        (sessions, f"{plain.count(sessions, 'session')} may hold lessons", "/reflect"),
        (decisions, f"{plain.count(decisions, 'proposal')} on rules", "claude-memory curate"),
        (claims, plain.count(claims, "unconfirmed note"), "claude-memory list --status claim"),
        (findings, f"{plain.count(findings, 'thing')} may be out of date", "claude-memory drift"),
    )
    if any(result.waiting):
        yield styled("Waiting for you", "bold")
        yield from (f"  {text:<42}{styled(fix, 'dim')}" for number, text, fix in rows if number)


def _show(result: Status) -> Iterator[str]:
    yield f"Project: {result.project or 'none, so only global memory counts'}"
    yield from _in_force(result)
    days = f"in {LATELY_DAYS} days"
    yield from _section(f"Learned {days}", [(one.id, one.text) for one in result.learned], "claude-memory show ID")
    yield from _section(
        f"Stopped a call {days}", [(one.id, one.text) for one in result.stopped], "claude-memory report"
    )
    yield from _section("Still broken", [(row.id, row.rule) for row in result.broken], "claude-memory guard ID")
    overridden = [(row.id, f"{row.overrides} of {row.pauses} pauses: {row.rule}") for row in result.overridden]
    yield from _section("Mostly overridden", overridden, "claude-memory backtest ID")
    if overridden:
        yield "  Narrow its guard, or make it a reminder: claude-memory guard ID --mode remind"
    dropped = [(one.id, one.text) for one in result.dropped]
    yield from _section("Dropped by the team, in force for you", dropped, "claude-memory forget ID")
    if result.questions:
        yield _heading(f"May contradict each other: {len(result.questions):,}", "claude-memory drift")
        for question in result.questions[:_SHOWN]:
            yield f"  {question.message}"
            yield f"  If the second should win: `{question.fix}`"
    unconfirmed = [(one.id, one.text) for one in result.unconfirmed]
    yield from _section("Not in force until you confirm", unconfirmed, finding.confirming("ID"))
    if result.ended:
        yield _heading(f"Ended, and now off: {len(result.ended):,}", "claude-memory edit ID --until DATE")
        yield from (f"  {styled(one.short, 'dim')}  {plain.line(one.text, _WIDTH)}" for one in result.ended)
    yield from _waiting(result)


@command(app, "status", _show)
def status(store: Store) -> Status:
    """Show what is in force, what is broken and what waits for you."""
    found = survey(store)
    ends.note_told(store, found.ended)
    return found
