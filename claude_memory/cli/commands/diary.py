"""`claude-memory diary`."""

import sys
from collections.abc import Iterable, Iterator
from typing import Annotated, NamedTuple

import typer

from claude_memory.cli import showing
from claude_memory.cli.command import AllProjects, Session, Transcripts, command, flag, given_text
from claude_memory.cli.output import styled, warn
from claude_memory.diary import notes
from claude_memory.diary.capture import Captured, history
from claude_memory.recall import diary_search
from claude_memory.store.store import Store
from claude_memory.text import plain

app = typer.Typer()


diary = typer.Typer(no_args_is_help=True, rich_markup_mode=None)


app.add_typer(diary, name="diary", help="Add, capture and list session entries.")


def _show(result: notes.Added) -> Iterable[str]:
    return [f"{'Already in' if result.outcome == 'unchanged' else 'Saved to'} {result.path}"]


@command(diary, "add", _show)
def add(
    store: Store,
    path: Annotated[
        str, typer.Argument(metavar="[FILE]", help="Markdown to add. Default: stdin.", show_default=False)
    ] = "-",
    session: Session = None,
    claim: Annotated[
        bool, flag("--claim", "Claude wrote this: a bullet is a claim unless its quote checks out.")
    ] = False,
) -> notes.Added:
    """Add notes to the session's entry, or start an entry."""

    return notes.add(store, given_text(path), session, claim)


def _progress(done: int, total: int) -> None:
    filled = 24 * done // total
    print(f"\r[{'#' * filled:<24}] {done:,}/{total:,}", end="\n" if done == total else "", file=sys.stderr)


def _show_captured(result: Captured) -> Iterator[str]:
    yield (
        f"Read {plain.count(result.transcripts, 'transcript')}, "
        f"and wrote {plain.count(len(result.entries), 'diary entry', 'diary entries')}."
    )
    if result.excluded:
        yield f"Left out {plain.count(result.excluded, 'session')} of excluded projects."
    yield from showing.unread(result.unknown_records, result.invalid_lines)
    for path in result.unreadable[:5]:
        warn(f"Warning: nothing in {path} is a transcript record that this release knows.")
    if result.entries:
        yield "Next: run /reflect in Claude Code, in each project. `claude-memory init` says how much waits where."


@command(diary, "capture", _show_captured)
def capture(store: Store, paths: Transcripts = None) -> Captured:
    """Write one entry for each session, from its transcript."""

    return history(store, paths or [], _progress if sys.stderr.isatty() else None)


class EntryList(NamedTuple):
    entries: list[diary_search.Titled]


def _show_entries(result: EntryList) -> Iterator[str]:
    states = {"new": "new", "awaiting": "awaits /reflect", "done": "reflected"}
    yield from (
        f"{one.entry}  {styled(states[one.reflected].ljust(15), 'dim')}  {one.problem or one.title}"
        for one in result.entries
    )
    if not result.entries:
        warn("No diary entries here. Run `claude-memory diary capture`, or look wider with --all-projects.")


@command(diary, "list", _show_entries)
def list_entries(
    store: Store,
    pending: Annotated[bool, flag("--pending", "Only those not fully reflected on.")] = False,
    all_projects: AllProjects = False,
) -> EntryList:
    """List entries, the newest first."""

    return EntryList(diary_search.entries(store, all_projects, pending))
