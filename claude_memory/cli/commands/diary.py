"""`claude-memory diary`, with its subcommands `add`, `capture` and `list`."""

import sys
from collections.abc import Iterator
from typing import Annotated, NamedTuple

import typer

from claude_memory.cli import formatting
from claude_memory.cli.command import command
from claude_memory.cli.options import AllProjects, SessionId, TranscriptPaths, flag_option
from claude_memory.cli.output import styled, warn
from claude_memory.cli.user_input import read_file_or_stdin
from claude_memory.diary import capture, notes
from claude_memory.recall import diary_search
from claude_memory.store.store import Store
from claude_memory.text import plain

app = typer.Typer()
diary_app = typer.Typer(no_args_is_help=True, rich_markup_mode=None)
app.add_typer(diary_app, name="diary", help="Add, capture and list session entries.")

_PROGRESS_BAR_WIDTH = 24
_REFLECTION_STATE_LABELS = {"new": "new", "awaiting": "awaits /reflect", "done": "reflected"}


def _format_added_notes(result: notes.AddNotesResult) -> Iterator[str]:
    if result.outcome == "unchanged":
        yield f"Already in {result.path}"
    else:
        yield f"Saved to {result.path}"


@command(diary_app, "add", _format_added_notes)
def add_notes(
    store: Store,
    path: Annotated[
        str, typer.Argument(metavar="[FILE]", help="Markdown to add. Default: stdin.", show_default=False)
    ] = "-",
    session: SessionId = None,
    by_claude: Annotated[
        bool, flag_option("--claim", "Claude wrote this: a bullet is a claim unless its quote checks out.")
    ] = False,
) -> notes.AddNotesResult:
    """Add notes to the session's entry, or start an entry."""
    return notes.add_notes(store, read_file_or_stdin(path), session, by_claude)


def _print_progress_bar(done: int, total: int) -> None:
    bar = "#" * (_PROGRESS_BAR_WIDTH * done // total)
    line = f"\r[{bar:<{_PROGRESS_BAR_WIDTH}}] {done:,}/{total:,}"
    if done == total:
        line += "\n"
    print(line, end="", file=sys.stderr)


def _format_capture_summary(result: capture.CaptureTotals) -> Iterator[str]:
    yield (
        f"Read {plain.format_count(result.transcripts, 'transcript')}, "
        f"and wrote {plain.format_count(len(result.entries), 'diary entry', 'diary entries')}."
    )
    if result.excluded:
        yield f"Left out {plain.format_count(result.excluded, 'session')} of excluded projects."
    yield from formatting.format_skipped_records(result.unknown_records, result.invalid_lines)
    for path in result.unreadable[:5]:
        warn(f"Warning: nothing in {path} is a transcript record that this release knows.")
    if result.entries:
        yield "Next: run /reflect in Claude Code, in each project. `claude-memory init` says how much waits where."


@command(diary_app, "capture", _format_capture_summary)
def capture_transcripts(store: Store, paths: TranscriptPaths = None) -> capture.CaptureTotals:
    """Write one entry for each session, from its transcript."""
    report_progress = None
    if sys.stderr.isatty():
        report_progress = _print_progress_bar
    return capture.capture_past_sessions(store, paths or [], report_progress)


class EntryList(NamedTuple):
    entries: list[diary_search.TitledEntry]


def _format_entry_list(result: EntryList) -> Iterator[str]:
    for entry in result.entries:
        state = _REFLECTION_STATE_LABELS[entry.reflected].ljust(15)
        yield f"{entry.entry}  {styled(state, 'dim')}  {entry.problem or entry.title}"
    if not result.entries:
        warn("No diary entries here. Run `claude-memory diary capture`, or look wider with --all-projects.")


@command(diary_app, "list", _format_entry_list)
def list_entries(
    store: Store,
    pending: Annotated[bool, flag_option("--pending", "Only those not fully reflected on.")] = False,
    all_projects: AllProjects = False,
) -> EntryList:
    """List entries, the newest first."""
    return EntryList(diary_search.list_entries(store, all_projects, pending))
