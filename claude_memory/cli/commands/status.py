"""`claude-memory status`, which bare `claude-memory` also shows.

To add a line: compute its value as a field of `Status` in audit/status.py, and yield the line in `_format_status`.
"""

from collections.abc import Iterator

import typer

from claude_memory.audit import status as status_audit
from claude_memory.audit.status import RECENT_DAYS, Status
from claude_memory.cli import formatting
from claude_memory.cli.command import command
from claude_memory.cli.output import styled
from claude_memory.core import finding
from claude_memory.core.memory import Memory
from claude_memory.recall import expiry
from claude_memory.store.store import Store
from claude_memory.text import plain

app = typer.Typer()
_MAX_ROWS_PER_SECTION = 3
_MAX_TEXT_WIDTH = 66
_COMMAND_COLUMN = 44  # where each line's suggested command starts


def _format_status(status: Status) -> Iterator[str]:
    """Yield every line that `status` prints, from top to bottom. A section with nothing in it is left out."""
    yield f"Project: {status.project or 'none, so only the rules for every project hold'}"
    yield from _format_rules_in_force(status)

    yield from _format_pattern_section(f"Learned in {RECENT_DAYS} days", status.learned, "claude-memory show ID")
    yield from _format_pattern_section(f"Stopped a call in {RECENT_DAYS} days", status.stopped, "claude-memory report")

    broken_rows = [_format_id_and_text(row.id, row.rule) for row in status.broken]
    yield from _format_section("Still broken", broken_rows, "claude-memory guard ID")

    yield from _format_overridden_guards(status)
    yield from _format_pattern_section(
        "Dropped by the team, in force for you", status.dropped, "claude-memory forget ID"
    )
    yield from _format_contradictions(status)
    yield from _format_unconfirmed_rules(status)
    yield from _format_ended_rules(status)
    yield from _format_waiting_work(status)


def _format_rules_in_force(status: Status) -> Iterator[str]:
    """Yield how many rules are in force and their cost in tokens, or how to get started if there are none."""
    if not status.in_force:
        yield "Nothing is in force here yet. Correct Claude as you always do, or run:"
        yield '  claude-memory remember "Use pnpm, not npm"'
        if status.elsewhere:
            rules_elsewhere = plain.format_count(status.elsewhere, "rule")
            yield f"Other projects hold {rules_elsewhere}: claude-memory list --all-projects"
        yield "To see it at work: claude-memory demo. For the commands: claude-memory --help"
        return

    block_tokens, brief_tokens = status.tokens
    yield _format_heading(f"In force: {status.in_force:,}, of which {status.guarded:,} guarded", "claude-memory rules")
    yield (
        f"  About {block_tokens + brief_tokens:,} tokens a session: "
        f"{block_tokens:,} in CLAUDE.md, {brief_tokens:,} sent as it starts."
    )


def _format_overridden_guards(status: Status) -> Iterator[str]:
    """Yield the section on rules whose guard pauses the agent, but is overridden most of the time."""
    if not status.overridden:
        return

    rows = []
    for rule in status.overridden:
        rows.append(_format_id_and_text(rule.id, f"{rule.overrides} of {rule.pauses} pauses: {rule.rule}"))
    yield from _format_section("Mostly overridden", rows, "claude-memory backtest ID")
    yield "  Narrow its guard, or make it a reminder: claude-memory guard ID --mode remind"


def _format_contradictions(status: Status) -> Iterator[str]:
    """Yield the section on pairs of rules that are both in force and may contradict each other."""
    if not status.questions:
        return

    yield _format_heading(f"May contradict each other: {len(status.questions):,}", "claude-memory drift")
    for contradiction in status.questions[:_MAX_ROWS_PER_SECTION]:
        yield f"  {contradiction.message}"

    if len(status.questions) == 1:
        yield from formatting.format_fixes(status.questions[0])
    else:
        yield "  If one should win: claude-memory supersede LOSER WINNER"
        yield "  If both are right: claude-memory edit ID --alongside OTHER"


def _format_unconfirmed_rules(status: Status) -> Iterator[str]:
    """Yield the section on unconfirmed rules. It lists those worth asking about, and only counts the others."""
    total_count = status.unconfirmed_count
    listed = status.unconfirmed[:_MAX_ROWS_PER_SECTION]
    unlisted_count = total_count - len(listed)
    title = f"Not in force until you confirm: {total_count:,}"
    list_command = "claude-memory list --status claim"

    if listed:
        yield _format_heading(title, finding.format_confirm_command("ID"))
        yield from _format_pattern_rows(listed)
        if unlisted_count:
            yield _format_waiting_row(f"and {unlisted_count:,} more", list_command)
    elif unlisted_count:
        yield _format_heading(title, list_command)


def _format_ended_rules(status: Status) -> Iterator[str]:
    """Yield the section on rules that have passed their end date. All are listed, since each is reported only once."""
    if status.ended:
        yield _format_heading(f"Ended, and now off: {len(status.ended):,}", "claude-memory edit ID --until DATE")
        yield from _format_pattern_rows(status.ended)


def _format_waiting_work(status: Status) -> Iterator[str]:
    """Yield the "Waiting for you" section: each kind of work that waits for the user, with the command for it."""
    waiting = status.waiting
    if not (waiting.sessions or waiting.decisions or waiting.findings):
        return

    yield styled("Waiting for you", "bold")
    if waiting.sessions:
        yield _format_waiting_row(f"{plain.format_count(waiting.sessions, 'session')} may hold lessons", "/reflect")
    if waiting.decisions:
        yield _format_waiting_row(
            f"{plain.format_count(waiting.decisions, 'proposal')} on rules", "claude-memory curate"
        )
    if waiting.findings:
        yield _format_waiting_row(
            f"{plain.format_count(waiting.findings, 'thing')} may be out of date", "claude-memory drift"
        )


def _format_waiting_row(description: str, suggested_command: str) -> str:
    """Return an indented description, with the suggested command in a column to its right."""
    return f"  {description}".ljust(_COMMAND_COLUMN) + styled(suggested_command, "dim")


def _format_section(title: str, rows: list[str], suggested_command: str) -> Iterator[str]:
    """Yield a heading with the number of rows, then the first few rows. Yield nothing if there are no rows."""
    if rows:
        yield _format_heading(f"{title}: {len(rows):,}", suggested_command)
        yield from rows[:_MAX_ROWS_PER_SECTION]


def _format_pattern_section(title: str, memories: list[Memory], suggested_command: str) -> Iterator[str]:
    """Yield a heading with the number of patterns, then a row for the first few. Yield nothing if there are none."""
    if memories:
        yield _format_heading(f"{title}: {len(memories):,}", suggested_command)
        yield from _format_pattern_rows(memories[:_MAX_ROWS_PER_SECTION])


def _format_heading(title: str, suggested_command: str) -> str:
    """Return a bold title, with the suggested command in a column to its right."""
    padding = " " * max(2, _COMMAND_COLUMN - len(title))
    return f"{styled(title, 'bold')}{padding}{styled(suggested_command, 'dim')}"


def _format_pattern_rows(memories: list[Memory]) -> list[str]:
    return [_format_id_and_text(memory.id, memory.text) for memory in memories]


def _format_id_and_text(pattern_id: str, text: str) -> str:
    """Return an indented row with the start of the pattern's id, and the text cut to fit one line."""
    return f"  {styled(pattern_id[:8], 'dim')}  {plain.one_line(text, _MAX_TEXT_WIDTH)}"


@command(app, "status", _format_status)
def status(store: Store) -> Status:
    """Show what is in force, what is broken and what waits for you."""
    current_status = status_audit.gather_status(store)
    expiry.mark_expired_rules_reported(store, current_status.ended)  # The user is told only once that a rule has ended.
    return current_status
