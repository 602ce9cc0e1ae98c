"""Commands that move knowledge from the diary to the block."""

import json
import sys
from collections.abc import Iterator
from functools import cache
from typing import Annotated

import typer

from claude_memory import limits
from claude_memory.cli import showing
from claude_memory.cli.command import AllProjects, DryRun, Global, Result, Session, Transcripts, command, flag, text
from claude_memory.cli.output import styled, warn
from claude_memory.errors import BadInput, NotFound, Unusable
from claude_memory.store import files
from claude_memory.store.home import Store
from claude_memory.text import plain

app = typer.Typer()
diary = typer.Typer(no_args_is_help=True, rich_markup_mode=None)
app.add_typer(diary, name="diary", help="Add, capture and list session entries.")
Ids = Annotated[list[str], typer.Argument(metavar="ID...", help="Patterns' ids, or the start of each.")]


@cache
def _given_text(path: str) -> str:
    if path == "-" and sys.stdin.isatty():
        raise BadInput("Give the entry as a file, or pipe Markdown to stdin.")
    try:
        data = sys.stdin.buffer.read(limits.DIARY_BYTES + 1) if path == "-" else files.read(path, limits.DIARY_BYTES)
        if data is None:
            raise NotFound(f"{path} does not exist. Name a Markdown file, or pipe one to stdin.")
        if len(data) > limits.DIARY_BYTES:
            raise BadInput(f"A diary entry is limited to {limits.DIARY_BYTES // limits.MB} MB. Shorten it.")
        return files.decode(data, "stdin" if path == "-" else path)
    except Unusable as error:
        raise BadInput(str(error)) from None


@command(
    diary,
    "add",
    lambda result: [f"{'Already in' if result['outcome'] == 'unchanged' else 'Saved to'} {result['path']}"],
)
def add(
    store: Store,
    path: Annotated[
        str, typer.Argument(metavar="[FILE]", help="Markdown to add. Default: stdin.", show_default=False)
    ] = "-",
    session: Session = None,
    claim: Annotated[
        bool, flag("--claim", "Claude wrote this: a bullet is a claim unless its quote checks out.")
    ] = False,
) -> Result:
    """Add notes to the session's entry, or start an entry."""
    from claude_memory.diary import notes

    return notes.add(store, _given_text(path), session, claim)


def _progress(done: int, total: int) -> None:
    filled = 24 * done // total
    print(f"\r[{'#' * filled:<24}] {done:,}/{total:,}", end="\n" if done == total else "", file=sys.stderr)


def _show_captured(result: Result) -> Iterator[str]:
    yield (
        f"Read {plain.count(result['transcripts'], 'transcript')}, "
        f"and wrote {plain.count(len(result['entries']), 'diary entry', 'diary entries')}."
    )
    if result["excluded"]:
        yield f"Left out {plain.count(result['excluded'], 'session')} of excluded projects."
    yield from showing.unread(result)
    for path in result["unreadable"][:5]:
        warn(f"Warning: nothing in {path} is a transcript record that this release knows.")
    if result["entries"]:
        yield "Next: claude-memory reflect --all-projects"


@command(diary, "capture", _show_captured)
def capture(store: Store, paths: Transcripts = None) -> Result:
    """Write one entry for each session, from its transcript."""
    from claude_memory.diary.capture import history

    return history(store, paths or [], _progress if sys.stderr.isatty() else None)


def _show_entries(result: Result) -> Iterator[str]:
    states = {"new": "new", "awaiting": "awaits /reflect", "done": "reflected"}
    yield from (
        f"{one['entry']}  {styled(states[one['reflected']].ljust(15), 'dim')}  {one.get('problem') or one['title']}"
        for one in result["entries"]
    )
    if not result["entries"]:
        warn("No diary entries here. Run `claude-memory diary capture`, or look wider with --all-projects.")


@command(diary, "list", _show_entries)
def list_entries(
    store: Store,
    pending: Annotated[bool, flag("--pending", "Only those not fully reflected on.")] = False,
    all_projects: AllProjects = False,
) -> Result:
    """List entries, the newest first."""
    from claude_memory.diary import browsing

    return {"entries": browsing.entries(store, all_projects, pending)}


def _show_reflected(result: Result) -> Iterator[str]:
    yield f"Read {plain.count(len(result['entries']), 'diary entry', 'diary entries')}."
    lines = []
    for one in result.get("learned", ()):
        facts = [
            f"seen {plain.count(one['occurrences'], 'time')}",
            *(["unverified"] if one["status"] == "claim" else []),
            *(f"conflicts with {other[:8]}" for other in one["conflicts"]),
        ]
        lines.append(f"  {one['outcome']:<10}  {one['id'][:8]}  {plain.line(one['pattern'], 200)} ({', '.join(facts)})")
    yield from showing.capped(lines, 50)
    for reason in result.get("skipped", ()):
        warn(f"Skipped: {reason}")
    yield from showing.written(result)
    if packet := result.get("for_claude"):
        yield f"Entries to read ({len(packet['entries'])}; {packet['left_for_later']} left for later), as data:"
        # The client would attach any file that is named after an @.
        yield from (json.dumps(entry, ensure_ascii=False).replace("@", "\\u0040") for entry in packet["entries"])
    elif result.get("awaiting"):
        yield (
            f"{plain.count(result['awaiting'], 'entry holds', 'entries hold')} subtler lessons. "
            "Run /reflect in Claude Code, or add --with-claude."
        )
    if result.get("in_other_projects"):
        yield (
            f"{plain.count(result['in_other_projects'], 'new entry belongs', 'new entries belong')} "
            "to other projects; add --all-projects."
        )
    if lines and not packet:
        yield "Next: claude-memory sync-rules"


@command(app, "reflect", _show_reflected)
def reflect(
    store: Store,
    all_projects: AllProjects = False,
    with_claude: Annotated[
        bool, flag("--with-claude", "Have your own `claude -p` read what is left. This uses your plan or API key.")
    ] = False,
    max_calls: Annotated[int, typer.Option(min=1, max=100, metavar="N", help="The most model calls to make.")] = 3,
    timeout: Annotated[
        float, typer.Option(min=0.1, max=3600, metavar="SECONDS", help="How long each call may take.")
    ] = 180,
    for_claude: Annotated[bool, flag("--for-claude", "Also print what is left, for /reflect.")] = False,
    done: Annotated[list[str] | None, text("Mark this entry as read by Claude. Repeatable.", metavar="ENTRY")] = None,
    dry_run: DryRun = False,
) -> Result:
    """Turn new diary entries into patterns."""
    from claude_memory.claude_code import locations
    from claude_memory.diary import notes
    from claude_memory.learn import reflect as reflecting

    if dry_run and (with_claude or done):
        raise BadInput("--dry-run goes with neither --with-claude nor --done.")
    if done:
        return reflecting.finish(store, done)
    if with_claude:
        from claude_memory.learn import unattended

        return unattended.run(store, all_projects, max_calls, timeout)
    if not dry_run:
        notes.catch_up_open(store, locations.current_session() if for_claude else None)
    result = reflecting.reflect(store, all_projects, dry_run)
    return result | ({"for_claude": reflecting.for_claude(store, all_projects)} if for_claude else {})


@command(app, "promote", showing.receipt)
def promote(
    store: Store,
    ids: Ids,
    is_global: Global = False,
    with_quotes: Annotated[bool, flag("--with-quotes", "Put the user's own words in the rule.")] = False,
    dry_run: DryRun = False,
) -> Result:
    """Make a pattern a rule, whatever its counts."""
    from claude_memory.rules import promotion

    return promotion.promote(store, ids, to_global=is_global, with_quotes=with_quotes, dry_run=dry_run)


@command(app, "demote", showing.receipt)
def demote(store: Store, ids: Ids, dry_run: DryRun = False) -> Result:
    """Make a rule a plain pattern again."""
    from claude_memory.rules import promotion

    return promotion.demote(store, ids, dry_run)


@command(app, "sync-rules", showing.receipt)
def sync_rules(store: Store, dry_run: DryRun = False) -> Result:
    """Promote what has been seen enough, and regenerate the block."""
    from claude_memory.rules import promotion

    return promotion.sync(store, dry_run)


def _show_curated(result: Result) -> Iterator[str]:
    yield from showing.moves(result) if result["files"] or result["kept_out"] else ()
    if not result["files"]:
        yield "The block is up to date."
    if result["decisions"] or result["findings"]:
        yield styled("For you to decide:", "bold")
        yield from showing.findings(result["decisions"], 25) + showing.findings(result["findings"])
    if result["more_findings"]:
        yield f"`claude-memory drift` lists {result['more_findings']:,} more."


@command(app, "curate", _show_curated)
def curate(store: Store, dry_run: DryRun = False) -> Result:
    """Regenerate the block, and list what needs a decision."""
    from claude_memory.audit.curate import curate as run

    return run(store, dry_run)
