"""Commands on checked-in rules."""

import json
from collections.abc import Iterator
from typing import Annotated

import typer

from claude_memory.cli import showing
from claude_memory.cli.command import Result, command, flag, text
from claude_memory.errors import BadInput
from claude_memory.store.home import Store
from claude_memory.team import repository
from claude_memory.text import plain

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
    from claude_memory.team.check import check as run

    project = repository.here()
    return {"findings": run(project, against), "opted_in": project.opted_in, "github": github}


@command(app, "diff", lambda result: [result["markdown"]])
def diff(
    ref: Annotated[str | None, typer.Argument(help="What to compare with. Default: the main branch.")] = None,
) -> Result:
    """Describe the rule changes as Markdown for a pull request."""
    from claude_memory.team.diff import diff as run

    return run(repository.here(), ref)


def _show_resolved(result: Result) -> Iterator[str]:
    for conflict in result["conflicts"]:
        yield f"Both sides changed {conflict['id']}:"
        yield from (
            f"  {side}: {json.dumps(conflict[side], ensure_ascii=False) if conflict[side] is not None else 'deleted'}"
            for side in ("ours", "theirs")
        )
    yield from showing.moves(result)
    yield from (f"Resolved and staged {path}" for path in result["resolved"])
    if result["conflicts"]:
        yield "Edit the markers out of the rules file and run this again, or choose a side with --ours or --theirs."
    else:
        yield from (f"Left for you: {path} has conflicts outside the rules." for path in result["left_to_you"])
    if not (result["files"] or result["resolved"] or result["left_to_you"]):
        yield "Nothing to resolve."


@command(app, "resolve", _show_resolved, lambda result: result["conflicts"] or result["left_to_you"])
def resolve(
    store: Store,
    ours: Annotated[bool, flag("--ours", "In a true conflict, take git's `ours` side.")] = False,
    theirs: Annotated[bool, flag("--theirs", "In a true conflict, take git's `theirs` side.")] = False,
) -> Result:
    """Merge conflicting rules by id, and regenerate the block."""
    from claude_memory.team.resolve import resolve as run

    if ours and theirs:
        raise BadInput("Give --ours or --theirs, not both.")
    return run(store, repository.here(), "ours" if ours else "theirs" if theirs else None)


@command(
    app,
    "merge-driver",
    lambda result: [] if result["clean"] else ["claude-memory: run `claude-memory resolve` to see what conflicts."],
    lambda result: not result["clean"],
    hidden=True,
)
def merge_driver(base: str, ours: str, theirs: str, name: str) -> Result:
    """Merge one file for git."""
    from claude_memory.team.driver import drive

    return {"clean": drive(repository.here(), base, ours, theirs, name)}
