"""The rows of `report`, in words."""

from collections.abc import Iterator

from claude_memory.audit.report import BROKEN, HOLDING, Counts, Row
from claude_memory.cli.output import styled
from claude_memory.text import plain

_COLOURS = {HOLDING: "green", BROKEN: "red"}


def lines(rows: list[Row]) -> Iterator[str]:
    for row in rows:
        verdict = styled(row.verdict.ljust(13), _COLOURS.get(row.verdict, "dim"))
        yield f"{verdict}  {row.id[:8]}  {plain.line(row.rule, 200)}"
        yield f"  before: {_counted(row.before)}"
        yield f"  after:  {_counted(row.after)}{_guarding(row)}"
        if row.next_step:
            yield f"  {row.next_step}"


def _counted(counts: Counts) -> str:
    corrections, violations = plain.count(counts.corrections, "correction"), plain.count(counts.violations, "violation")
    return f"{corrections}, {violations} in {plain.count(counts.sessions, 'session')}"


def _guarding(row: Row) -> str:
    counts = {"delivered": row.deliveries, "paused": row.pauses, "overridden": row.overrides, "blocked": row.blocks}
    told = ", ".join(f"{word} {number}" for word, number in counts.items() if number)
    return f"; {told}" if told else ""
