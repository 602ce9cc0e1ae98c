"""`claude-memory forget`: retires patterns, which can be undone. With --purge, it erases one permanently."""

from collections.abc import Iterator
from typing import Annotated, NamedTuple

import typer

from claude_memory.audit import receipts
from claude_memory.cli import formatting
from claude_memory.cli.command import command
from claude_memory.cli.options import DryRun, Ids, flag_option
from claude_memory.cli.user_input import ask_yes_or_no
from claude_memory.core.errors import BadInput
from claude_memory.core.memory import Memory
from claude_memory.patterns import editing
from claude_memory.store.receipt import Receipt
from claude_memory.store.store import Store
from claude_memory.text import plain
from claude_memory.upkeep.purge import Purged, purge

app = typer.Typer()


class ForgetOutput(NamedTuple):
    pattern: Memory
    others: list[Memory]  # the remaining patterns, if several were named
    receipt: Receipt
    still_in: list[str]  # the index files of Claude Code's auto memory that still say the same


def _format_forget_result(result: ForgetOutput | Purged) -> Iterator[str]:
    if isinstance(result, ForgetOutput):
        return _format_retired_patterns(result)
    return _format_purged_pattern(result)


def _format_retired_patterns(result: ForgetOutput) -> Iterator[str]:
    memories = [result.pattern, *result.others]
    subjects = [receipts.forgotten_subject(memory, formatting.place_of(memory)) for memory in memories]
    yield from formatting.format_receipt_or_unchanged(result.receipt, subjects)
    if result.receipt.files:
        yield "To take this back: claude-memory undo"

    for path in result.still_in:
        yield f"Claude Code's auto memory still says much the same. Ask Claude to remove it, or edit {path}"


def _format_purged_pattern(result: Purged) -> Iterator[str]:
    """Yield what a purge erased or would erase, and where copies of the pattern's text remain."""
    if result.receipt.dry_run:
        yield f"Would purge {result.purged[:8]}  {plain.one_line(result.text)}"
        passage_lines = [f"  {passage.file}: {plain.one_line(passage.text, 200)}" for passage in result.passages]
        yield from formatting.truncate_lines(passage_lines)
    else:
        yield f"Purged {result.purged[:8]}. Claude Code's own transcripts are not ours, and were left alone."
    yield from formatting.format_receipt(result.receipt)

    for pattern_id in result.still_in_patterns:
        yield f"Rule {pattern_id[:8]} holds the same words, and is left alone; edit or purge it too if need be."
    for path in result.still_in_files:
        yield f"{path} still holds it. That is a copy, which is left alone; delete it to finish."
    if result.was_checked_in:
        yield "It was shared with the team, so git's history, other branches and other worktrees may still hold it."


def _retire_patterns(store: Store, ids: list[str]) -> ForgetOutput:
    """Retire the patterns, and find the files of the agent's own memory that still say the same."""
    retired = editing.forget(store, *ids)

    auto_memory_paths = set()
    for memory in (retired.pattern, *retired.others):
        path = store.client.own_memory.find_note_saying(store.project_folder, memory.text)
        if path:
            auto_memory_paths.add(path)
    return ForgetOutput(retired.pattern, retired.others, retired.receipt, sorted(auto_memory_paths))


def _require_purge_confirmation(store: Store, pattern_id: str) -> None:
    """Raise BadInput unless a person at a terminal agrees to erase the pattern permanently."""
    planned_purge = purge(store, pattern_id, dry_run=True)
    question = f'Erase "{plain.one_line(planned_purge.text, 100)}" and the sentences that it came from, for good?'
    if store.actor.is_agent or not ask_yes_or_no(question):
        raise BadInput("A purge can't be undone, so nothing was erased. See --dry-run, and add --yes to go ahead.")


@command(app, "forget", _format_forget_result, takes_yes=True)
def forget(
    store: Store,
    ids: Ids,
    should_purge: Annotated[
        bool, flag_option("--purge", "Erase it and its sources for good. --yes skips the question.")
    ] = False,
    dry_run: DryRun = False,
) -> ForgetOutput | Purged:
    """Forget rules, or erase one for good."""
    if not should_purge:
        if dry_run:
            raise BadInput("--dry-run goes with --purge. Without it, `claude-memory undo` brings the rule back.")
        return _retire_patterns(store, ids)

    if len(ids) > 1:
        raise BadInput("A purge can't be undone, so it takes one rule at a time. Nothing was erased.")
    if not dry_run and not store.actor.has_consent:
        _require_purge_confirmation(store, ids[0])
    return purge(store, ids[0], dry_run)
