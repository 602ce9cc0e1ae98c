"""Commands that move knowledge from the diary to the block."""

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
        raise BadInput("Name a file, or pipe the text to stdin.")
    try:
        data = sys.stdin.buffer.read(limits.DIARY_BYTES + 1) if path == "-" else files.read(path, limits.DIARY_BYTES)
        if data is None:
            raise NotFound(f"{path} does not exist. Name a file, or pipe the text to stdin.")
        if len(data) > limits.DIARY_BYTES:
            raise BadInput(f"The text is limited to {limits.DIARY_BYTES // limits.MB} MB. Shorten it.")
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
        yield "Next: run /reflect in Claude Code, in each project. `claude-memory init` says how much waits where."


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


def _learned_line(one: Result) -> str:
    facts = [plain.count(one["occurrences"], "session")]
    if not one["active"]:
        facts.append("retired, and left so")
    elif one["status"] == "claim":
        facts.append("unverified: it shares no word with a lead of the user's")
    if one["guard"]:
        facts.append("guarded")
    facts += [f"conflicts with {other[:8]}" for other in one["conflicts"]]
    return f"  {one['outcome']:<10}  {one['id'][:8]}  {plain.line(one['pattern'], 200)} ({', '.join(facts)})"


def _show_reflected(result: Result) -> Iterator[str]:
    learned = result.get("learned", ())
    if "text" not in result or learned:
        yield f"Read {plain.count(len(result['entries']), 'diary entry', 'diary entries')}."
    yield from showing.capped(list(map(_learned_line, learned)), 8 if "text" in result else 100)
    for reason in result.get("skipped", ()):
        warn(f"Skipped: {reason}")
    if "text" in result:
        yield result["text"] if result["page"] else "No leads are waiting in this project."
        yield from showing.waiting(result["elsewhere"], "in other projects; add --all-projects")
    elif "page" in result:
        yield f"Page {result['page']} is saved; `claude-memory undo` takes it back."
        if result["remaining"]:
            yield f"{plain.count(result['remaining'], 'lead')} left here. Next: claude-memory reflect --for-claude"
        else:
            yield "No leads are left in this project."
        yield from showing.waiting(result["elsewhere"], "in other projects; add --all-projects")
    else:
        if result.get("awaiting"):
            holding = plain.count(result["awaiting"], "entry holds", "entries hold")
            yield f"{holding} words that no model has read. Run /reflect in Claude Code, or add --with-claude."
        if result.get("in_other_projects"):
            waiting = plain.count(result["in_other_projects"], "entry waits", "entries wait")
            yield f"{waiting} in other projects; add --all-projects."
    ready = {one["id"][:8] for one in learned if one["occurrences"] >= 3 and not (one["status"] or one["promoted"])}
    if ready:
        yield f"Said often enough to be rules in CLAUDE.md: claude-memory promote {' '.join(sorted(ready))}"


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
    for_claude: Annotated[bool, flag("--for-claude", "Also print the next page of leads, for /reflect.")] = False,
    apply: Annotated[
        str | None, text("Save a page's lessons from this YAML or JSON; - is stdin.", metavar="FILE")
    ] = None,
    page: Annotated[str | None, text("The page that --apply answers.", metavar="PAGE")] = None,
    done: Annotated[list[str] | None, text("Mark this entry as read by Claude. Repeatable.", metavar="ENTRY")] = None,
    dry_run: DryRun = False,
) -> Result:
    """Turn new diary entries into patterns."""
    from claude_memory.claude_code import locations
    from claude_memory.diary import notes
    from claude_memory.learn import pages
    from claude_memory.learn import reflect as reflecting

    if dry_run and (with_claude or done or apply or for_claude):
        raise BadInput("--dry-run goes with none of --with-claude, --for-claude, --apply and --done.")
    if bool(apply) != bool(page):
        raise BadInput("Give --apply and --page together. The page's number is on its first line.")
    if apply and page:
        from claude_memory.learn import applying, proposals

        applied = applying.apply(store, page, proposals.items(_given_text(apply)))
        waiting = pages.waiting_by_project(store)
        elsewhere = {project: number for project, number in waiting.items() if project not in store.scopes}
        remaining = sum(waiting.values()) - sum(elsewhere.values())
        return applied | {"remaining": remaining, "elsewhere": elsewhere}
    if done:
        return reflecting.finish(store, done)
    if with_claude:
        from claude_memory.learn import unattended

        return unattended.run(store, all_projects, max_calls, timeout)
    if not dry_run:
        notes.catch_up_open(store, locations.current_session() if for_claude else None)
    result = reflecting.reflect(store, all_projects, dry_run)
    if not for_claude:
        return result
    following = pages.following(store, all_projects)
    return result | pages.as_data(following) | {"text": "" if "--json" in sys.argv else pages.as_text(following)}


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
