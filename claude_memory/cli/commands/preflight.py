"""`claude-memory preflight`: lists the patterns that are relevant to a task, and scores the task's risk."""

from collections.abc import Iterator
from typing import Annotated

import typer

from claude_memory.audit.preflight import RiskAssessment, assess_risk
from claude_memory.cli.command import ALLOW_LEADING_DASHES, command
from claude_memory.cli.output import styled
from claude_memory.store.store import Store
from claude_memory.text import plain

app = typer.Typer()


def _format_risk_assessment(result: RiskAssessment) -> Iterator[str]:
    colour = {"low": "green", "medium": "yellow"}.get(result.level, "red")
    yield f"Risk: {styled(result.level, colour)} ({result.score:g})"

    for match in result.matches:
        memory = match.memory
        severity = memory.fields.get("severity", "medium")
        reason = memory.fields.get("why")
        yield f"{match.risk:5.2f}  {memory.short_id}  {plain.one_line(memory.text)}"
        yield styled(f"       {memory.standing_text}; {severity} severity; {match.matched}", "dim")
        if reason:
            yield f"       Why: {plain.one_line(reason, 300)}"


@command(app, "preflight", _format_risk_assessment, context_settings=ALLOW_LEADING_DASHES)
def preflight(
    store: Store, task_words: Annotated[list[str], typer.Argument(metavar="TASK", help="What you are about to do.")]
) -> RiskAssessment:
    """Show what memory knows about a task, with a risk score."""
    return assess_risk(store, " ".join(task_words))
