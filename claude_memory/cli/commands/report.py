"""`claude-memory report`: shows, for each rule, how often it was broken before and after it came into force."""

from collections.abc import Iterator

import typer

from claude_memory.audit import report as reporting
from claude_memory.audit.report import BROKEN, HOLDING, NOT_CHECKED, NOT_YET_TRIED, PeriodCounts, Report, RuleReport
from claude_memory.cli.command import command
from claude_memory.cli.options import AllProjects
from claude_memory.cli.output import styled
from claude_memory.store.store import Store
from claude_memory.text import plain

app = typer.Typer()
_VERDICT_COLOURS = {HOLDING: "green", BROKEN: "red"}
_ROWS_PER_SCREEN = 20


def _format_report(result: Report) -> Iterator[str]:
    """Yield each rule's verdict, then how often recall found a note and how many tokens memory costs."""
    if result.rules:
        yield from _format_informative_verdicts(result.rules)
    else:
        yield "Nothing is in force here yet. Correct Claude as usual, or add --all-projects."

    recall = result.recall
    if recall.prompts:
        prompts = plain.format_count(recall.prompts, "prompt")
        yield f"Recall had a note for {recall.hits:,} of {prompts} ({recall.hit_rate:.0%})."

    tokens = result.tokens_per_session
    yield (
        f"So far, memory has cost about {tokens.block + tokens.hooks:,} tokens a session: "
        f"{tokens.block:,} in CLAUDE.md and {tokens.hooks:,} from hooks."
    )

    if result.unreflected_entries:
        entries = plain.format_count(result.unreflected_entries, "diary entry", "diary entries")
        yield f"Not counted yet: any corrections in {entries}. Run /reflect."


def _format_informative_verdicts(rows: list[RuleReport]) -> Iterator[str]:
    """Yield the rules' verdicts. Past a screenful, rules that never came up or are not checked are only counted.

    Those rules come last in `rows`.
    """
    informative_rows = [row for row in rows if row.verdict in (BROKEN, HOLDING, NOT_YET_TRIED)]
    shown_rows = rows[: max(len(informative_rows), _ROWS_PER_SCREEN)]
    yield from format_rule_verdicts(shown_rows)

    omitted_count = len(rows) - len(shown_rows)
    if omitted_count:
        yield f"{omitted_count:,} more have not come up, or are not checked; --json lists them."


def format_rule_verdicts(rows: list[RuleReport]) -> Iterator[str]:
    """Yield each rule with its verdict, and its corrections and violations before and after it came into force."""
    for row in rows:
        verdict = styled(row.verdict.ljust(13), _VERDICT_COLOURS.get(row.verdict, "dim"))
        yield f"{verdict}  {row.id[:8]}  {plain.one_line(row.rule, 200)}"

        if row.verdict == NOT_CHECKED and not row.after.violations:
            times = plain.format_count(row.after.corrections, "time")
            yield f"  No pause, ask or deny guard checks it; said again {times}{_format_enforcement_counts(row)}"
            continue

        yield f"  before: {_format_period_counts(row.before)}"
        yield f"  after:  {_format_period_counts(row.after)}{_format_enforcement_counts(row)}"
        if row.next_step:
            yield f"  {row.next_step}"


def _format_period_counts(counts: PeriodCounts) -> str:
    """Return text such as "2 corrections, 1 violation in 5 sessions"."""
    corrections = plain.format_count(counts.corrections, "correction")
    violations = plain.format_count(counts.violations, "violation")
    return f"{corrections}, {violations} in {plain.format_count(counts.sessions, 'session')}"


def _format_enforcement_counts(row: RuleReport) -> str:
    """Return a suffix such as "; delivered 3, blocked 1" for a rule, or "" if all of those counts are zero."""
    counts = {"delivered": row.deliveries, "paused": row.pauses, "overridden": row.overrides, "blocked": row.blocks}
    nonzero_counts = [f"{label} {count}" for label, count in counts.items() if count]
    if not nonzero_counts:
        return ""
    return f"; {', '.join(nonzero_counts)}"


@command(app, "report", _format_report)
def report(store: Store, all_projects: AllProjects = False) -> Report:
    """Show whether each correction stopped."""
    return reporting.build_report(store, all_projects)
