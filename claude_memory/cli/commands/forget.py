"""`claude-memory forget`."""

from collections.abc import Iterator
from typing import Annotated, NamedTuple

import typer

from claude_memory.cli import showing
from claude_memory.cli.command import DryRun, Ids, command, confirmed, flag
from claude_memory.core.errors import BadInput
from claude_memory.core.memory import Memory
from claude_memory.patterns import editing
from claude_memory.store.receipt import Receipt
from claude_memory.store.store import Store
from claude_memory.text import plain
from claude_memory.upkeep.purge import Purged, purge

app = typer.Typer()


class Forgotten(NamedTuple):
    pattern: Memory
    others: list[Memory]  # if several were named
    receipt: Receipt
    still_in: list[str]  # indexes of Claude Code's auto memory


def _show_forgotten(result: Forgotten | Purged) -> Iterator[str]:
    if isinstance(result, Forgotten):
        yield "Retired (`claude-memory undo` brings it back):" if result.receipt.files else "Unchanged:"
        yield from (f"{one.short}  {plain.line(one.text)}" for one in (result.pattern, *result.others))
        yield from showing.moves(result.receipt)
        for path in result.still_in:
            yield f"Claude Code's auto memory still says much the same. Ask Claude to remove it, or edit {path}"
        return
    if result.receipt.dry_run:
        yield f"Would purge {result.purged[:8]}  {plain.line(result.text)}"
        yield from showing.capped([f"  {one.file}: {plain.line(one.text, 200)}" for one in result.passages])
    else:
        yield f"Purged {result.purged[:8]}. Claude Code's own transcripts are not ours, and were left alone."
    yield from showing.moves(result.receipt)
    for other in result.still_in_patterns:
        yield f"Pattern {other[:8]} holds the same words, and is left alone; edit or purge it too if need be."
    for path in result.still_in_files:
        yield f"{path} still holds it. That is a copy, which is left alone; delete it to finish."
    if result.was_checked_in:
        yield "It was a checked-in rule, so git's history, other branches and other worktrees may still hold it."


def _retire(store: Store, ids: list[str]) -> Forgotten:
    retired = editing.forget(store, *ids)
    found = (
        store.client.own_memory.holding(store.project_folder, one.text) for one in (retired.pattern, *retired.others)
    )
    return Forgotten(*retired, sorted(set(filter(None, found))))


@command(app, "forget", _show_forgotten, takes_yes=True)
def forget(
    store: Store,
    ids: Ids,
    for_good: Annotated[bool, flag("--purge", "Erase it and its sources for good. --yes skips the question.")] = False,
    dry_run: DryRun = False,
) -> Forgotten | Purged:
    """Retire patterns, or erase one."""
    if not for_good:
        if dry_run:
            raise BadInput("--dry-run goes with --purge. Without it, `claude-memory undo` brings the pattern back.")
        return _retire(store, ids)
    identifier, *more = ids
    if more:
        raise BadInput("A purge can't be undone, so it takes one pattern at a time. Nothing was erased.")
    if not (dry_run or store.actor.has_consent):
        planned = purge(store, identifier, dry_run=True)
        question = f'Erase "{plain.line(planned.text, 100)}" and the sentences that it came from, for good?'
        if store.actor.is_agent or not confirmed(question):
            raise BadInput("A purge can't be undone, so nothing was erased. See --dry-run, and add --yes to go ahead.")
    return purge(store, identifier, dry_run)
