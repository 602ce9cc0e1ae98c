"""`claude-memory drift`: lists the patterns that may be out of date, each with its fix."""

from typing import NamedTuple

import typer

from claude_memory.audit import drift as drift_audit
from claude_memory.cli import formatting
from claude_memory.cli.command import command
from claude_memory.cli.options import AllProjects
from claude_memory.core.finding import Finding
from claude_memory.store.store import Store

app = typer.Typer()


class DriftOutput(NamedTuple):
    findings: list[Finding]


def _format_drift_findings(result: DriftOutput) -> list[str]:
    if not result.findings:
        return ["No drift found."]
    return formatting.format_findings(result.findings)


@command(app, "drift", _format_drift_findings)
def drift(store: Store, all_projects: AllProjects = False) -> DriftOutput:
    """Find memory that may no longer be true."""
    return DriftOutput(drift_audit.find_drift(store, all_projects))
