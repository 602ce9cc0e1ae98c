"""`claude-memory check`: validates a repository's checked-in rules, and exits with 1 if there is an error."""

from collections.abc import Iterator
from typing import Annotated, NamedTuple

import typer

from claude_memory.cli.command import command
from claude_memory.cli.options import flag_option, text_option
from claude_memory.core.finding import Finding
from claude_memory.sharing.team import check as team_check
from claude_memory.sharing.team import repository
from claude_memory.text import plain

app = typer.Typer()


class CheckOutput(NamedTuple):
    findings: list[Finding]
    opted_in: bool  # whether the repository has checked-in rules
    github: bool  # whether to print GitHub annotations


def _format_check_findings(result: CheckOutput) -> Iterator[str]:
    for finding in result.findings:
        if result.github:
            yield _format_github_annotation(finding)
        else:
            yield plain.one_line(f"{finding.file}:{finding.line}: {finding.kind}: {finding.message}")

    if result.findings:
        return
    if result.opted_in:
        yield "The rules are in order."
    else:
        yield "This repository has no checked-in rules."


def _format_github_annotation(finding: Finding) -> str:
    """Return the line that makes GitHub Actions show the finding as an error or a warning on its file and line."""
    file = _percent_encode(finding.file or "", "%\r\n:,")
    message = _percent_encode(finding.message, "%\r\n")
    level = "error"
    if finding.kind in team_check.WARNING_KINDS:
        level = "warning"
    return f"::{level} file={file},line={finding.line},title=claude-memory {finding.kind}::{message}"


def _percent_encode(text: str, special_characters: str) -> str:
    """Return the text with each of `special_characters` replaced by % and its code in hexadecimal."""
    return text.translate({ord(character): f"%{ord(character):02X}" for character in special_characters})


def _has_errors(result: CheckOutput) -> bool:
    """True if any finding is an error, and not only a warning."""
    return any(finding.kind not in team_check.WARNING_KINDS for finding in result.findings)


@command(app, "check", _format_check_findings, is_failure=_has_errors)
def check(
    against: Annotated[
        str | None, text_option("Also apply guards to what has changed since this commit.", metavar="REF")
    ] = None,
    github: Annotated[bool, flag_option("--github", "Print GitHub annotations.")] = False,
) -> CheckOutput:
    """Check the checked-in rules, for CI."""
    checkout = repository.require_current_checkout()
    findings = team_check.check_checked_in_rules(checkout, against)
    return CheckOutput(findings, checkout.has_team_rules_file, github)
