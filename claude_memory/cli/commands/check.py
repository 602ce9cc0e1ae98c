"""`claude-memory check`."""

from collections.abc import Iterator
from typing import Annotated, NamedTuple

import typer

from claude_memory.cli.command import command, flag, text
from claude_memory.core.finding import Finding
from claude_memory.sharing.team import repository
from claude_memory.sharing.team.check import ENDED
from claude_memory.sharing.team.check import check as run
from claude_memory.text import plain

app = typer.Typer()


class Checked(NamedTuple):
    findings: list[Finding]
    opted_in: bool
    github: bool


def _annotation(finding: Finding) -> str:
    def escaped(value: str, characters: str) -> str:
        return "".join(f"%{ord(character):02X}" if character in characters else character for character in value)

    place = escaped(finding.file or "", "%\r\n:,")
    message = escaped(finding.message, "%\r\n")
    level = "warning" if finding.kind == ENDED else "error"
    return f"::{level} file={place},line={finding.line},title=claude-memory {finding.kind}::{message}"


def _line(finding: Finding) -> str:
    return plain.line(f"{finding.file}:{finding.line}: {finding.kind}: {finding.message}")


def _show_check(result: Checked) -> Iterator[str]:
    yield from map(_annotation if result.github else _line, result.findings)
    if not result.findings:
        yield "The rules are in order." if result.opted_in else "This repository has no checked-in rules."


@command(app, "check", _show_check, lambda result: any(one.kind != ENDED for one in result.findings))
def check(
    against: Annotated[
        str | None, text("Also apply content guards to the lines changed since this commit.", metavar="REF")
    ] = None,
    github: Annotated[bool, flag("--github", "Print GitHub annotations.")] = False,
) -> Checked:
    """Check the checked-in rules, for CI."""
    project = repository.here()
    return Checked(run(project, against), project.opted_in, github)
