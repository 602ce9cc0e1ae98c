"""`claude-memory report`."""

from collections.abc import Iterator

import typer

from claude_memory.audit.report import BROKEN, HOLDING, NOT_CHECKED, NOT_YET_TRIED, Counts, Report, Row
from claude_memory.audit.report import report as run
from claude_memory.cli.command import AllProjects, command
from claude_memory.cli.output import styled
from claude_memory.store.store import Store
from claude_memory.text import plain

app = typer.Typer()
_COLOURS = {HOLDING: "green", BROKEN: "red"}


def _verdicts(rows: list[Row]) -> Iterator[str]:
    """What has never come up says little, so past a screenful it is only counted."""
    telling = [row for row in rows if row.verdict in (BROKEN, HOLDING, NOT_YET_TRIED)]
    shown = rows[: max(len(telling), 20)]
    yield from verdict_lines(shown)
    if rest := len(rows) - len(shown):
        yield f"{rest:,} more have not come up, or are not checked; --json lists them."


def _show_report(result: Report) -> Iterator[str]:
    if result.rules:
        yield from _verdicts(result.rules)
    else:
        yield "Nothing is in force here yet. Correct Claude as usual, or add --all-projects."
    recall, tokens = result.recall, result.tokens_per_session
    if recall.prompts:
        yield (
            f"Recall had a note for {recall.hits:,} of {plain.count(recall.prompts, 'prompt')} ({recall.hit_rate:.0%})."
        )
    yield (
        f"Memory costs about {tokens.block + tokens.hooks:,} tokens a session: "
        f"{tokens.block:,} in CLAUDE.md and {tokens.hooks:,} from hooks."
    )
    if waiting := result.unreflected_entries:
        yield (
            f"Not counted yet: any corrections in {plain.count(waiting, 'diary entry', 'diary entries')}. Run /reflect."
        )


@command(app, "report", _show_report)
def report(store: Store, all_projects: AllProjects = False) -> Report:
    """Show whether each correction stopped."""
    return run(store, all_projects)


def verdict_lines(rows: list[Row]) -> Iterator[str]:
    for row in rows:
        verdict = styled(row.verdict.ljust(13), _COLOURS.get(row.verdict, "dim"))
        yield f"{verdict}  {row.id[:8]}  {plain.line(row.rule, 200)}"
        if row.verdict == NOT_CHECKED and not row.after.violations:
            again = plain.count(row.after.corrections, "time")
            yield f"  No pause, ask or deny guard checks it; said again {again}{_guarding(row)}"
            continue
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
