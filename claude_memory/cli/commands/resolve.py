"""`claude-memory resolve`: resolves git conflicts in the checked-in rules, and exits with 1 if any remain."""

import json
from collections.abc import Iterator
from typing import Annotated

import typer

from claude_memory.cli import formatting
from claude_memory.cli.command import command
from claude_memory.cli.options import flag_option
from claude_memory.core.errors import BadInput
from claude_memory.sharing.team import repository
from claude_memory.sharing.team import resolve as team_resolve
from claude_memory.sharing.team.resolve import ResolveResult
from claude_memory.store.store import Store

app = typer.Typer()


def _format_merge_resolution(result: ResolveResult) -> Iterator[str]:
    """Yield the rules that still conflict, the files that were resolved, and what the user must still do."""
    for conflict in result.conflicts:
        yield f"Both sides changed {conflict.id}:"
        yield f"  ours: {_format_conflict_side(conflict.ours)}"
        yield f"  theirs: {_format_conflict_side(conflict.theirs)}"

    yield from formatting.format_receipt(result.receipt)
    for path in result.resolved:
        yield f"Resolved and staged {path}"

    if result.conflicts:
        yield "Edit the markers out of the rules file and run this again, or choose a side with --ours or --theirs."
    else:
        for path in result.left_to_you:
            yield f"Left for you: {path} has conflicts outside the rules."
    if not (result.receipt.files or result.resolved or result.left_to_you):
        yield "Nothing to resolve."


def _format_conflict_side(value: object) -> str:
    """Return one side's value in a merge conflict as JSON, or "deleted" if that side has none."""
    if value is None:
        return "deleted"
    return json.dumps(value, ensure_ascii=False)


def _has_unresolved_conflicts(result: ResolveResult) -> bool:
    return bool(result.conflicts or result.left_to_you)


@command(app, "resolve", _format_merge_resolution, is_failure=_has_unresolved_conflicts, takes_yes=True)
def resolve(
    store: Store,
    ours: Annotated[bool, flag_option("--ours", "In a true conflict, take git's `ours` side.")] = False,
    theirs: Annotated[bool, flag_option("--theirs", "In a true conflict, take git's `theirs` side.")] = False,
) -> ResolveResult:
    """Merge conflicting rules by id, and regenerate the block."""
    if ours and theirs:
        raise BadInput("Give --ours or --theirs, not both.")

    preferred_side = None
    if ours:
        preferred_side = "ours"
    elif theirs:
        preferred_side = "theirs"
    return team_resolve.resolve_rule_conflicts(store, repository.require_current_checkout(), preferred_side)
