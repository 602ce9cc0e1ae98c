"""`claude-memory check`."""

from collections.abc import Iterator
from typing import Annotated, Any

import typer

from claude_memory.cli.command import Result, command, flag, text
from claude_memory.team import repository
from claude_memory.team.check import check as run
from claude_memory.text import plain

Result = dict[str, Any]
app = typer.Typer()


def _annotation(finding: Result) -> str:
    def escaped(value: str, characters: str) -> str:
        return "".join(f"%{ord(character):02X}" if character in characters else character for character in value)

    place = escaped(finding["file"], "%\r\n:,")
    message = escaped(finding["message"], "%\r\n")
    return f"::error file={place},line={finding['line']},title=claude-memory {finding['kind']}::{message}"


def _show_check(result: Result) -> Iterator[str]:
    for finding in result["findings"]:
        yield (
            _annotation(finding)
            if result["github"]
            else plain.line(f"{finding['file']}:{finding['line']}: {finding['kind']}: {finding['message']}")
        )
    if not result["findings"]:
        yield "The rules are in order." if result["opted_in"] else "This repository has no checked-in rules."


@command(app, "check", _show_check, lambda result: result["findings"])
def check(
    against: Annotated[
        str | None, text("Also apply content guards to the lines changed since this commit.", metavar="REF")
    ] = None,
    github: Annotated[bool, flag("--github", "Print GitHub annotations.")] = False,
) -> Result:
    """Check the checked-in rules, for CI."""

    project = repository.here()
    return {"findings": run(project, against), "opted_in": project.opted_in, "github": github}
