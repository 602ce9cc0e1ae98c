"""`claude-memory doctor`: lists problems with the installation and the store, and exits with 1 if there are any."""

from typing import Annotated, NamedTuple

import typer

from claude_memory.cli import formatting
from claude_memory.cli.command import command
from claude_memory.cli.options import flag_option
from claude_memory.core.finding import Finding
from claude_memory.install.doctor import check_installation

app = typer.Typer()


class DoctorOutput(NamedTuple):
    findings: list[Finding]


def _format_doctor_findings(result: DoctorOutput) -> list[str]:
    if not result.findings:
        return ["All is well."]
    return formatting.format_findings(result.findings)


@command(app, "doctor", _format_doctor_findings, is_failure=lambda result: bool(result.findings))
def doctor(
    clear_faults: Annotated[bool, flag_option("--clear", "Forget the hook faults that were logged.")] = False,
) -> DoctorOutput:
    """Check the installation and the store."""
    return DoctorOutput(check_installation(clear_faults))
