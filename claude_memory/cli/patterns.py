"""Commands on patterns."""

from collections.abc import Iterator
from functools import partial
from typing import Annotated, Any

import typer

from claude_memory import standing
from claude_memory.claude_code import locations
from claude_memory.cli import searching, showing
from claude_memory.cli.command import (
    TAKES_DASHES,
    AllProjects,
    DryRun,
    Global,
    Id,
    Project,
    Result,
    Yes,
    command,
    confirmed,
    flag,
    given,
    refuse_option,
    scope,
    text,
)
from claude_memory.cli.fields import with_fields, with_guard
from claude_memory.cli.output import TIER_COLOURS, pattern_lines, styled, warn
from claude_memory.errors import BadInput
from claude_memory.store.home import Store
from claude_memory.text import plain

app = typer.Typer()


@app.command("query", context_settings=TAKES_DASHES)
def query(
    words: Annotated[list[str], typer.Argument(metavar="TEXT", help="What to look for.")],
    limit: Annotated[
        int, typer.Option(min=1, max=10**6, metavar="N", help="The most results to show.")
    ] = searching.DEFAULT_LIMIT,
    no_track: Annotated[bool, flag("--no-track", "Do not count this as an access.")] = False,
    all_projects: AllProjects = False,
    retired: Annotated[bool, flag("--retired", "Also show retired and superseded patterns, last.")] = False,
    diary: Annotated[bool, flag("--diary", "Also search what was said and concluded in past sessions.")] = False,
    since: Annotated[str, text("Search the diary from this date, or an offset back such as 7d.", metavar="DATE")] = "",
    until: Annotated[str, text("Search the diary up to and including this date.", metavar="DATE")] = "",
    as_json: Annotated[bool, flag("--json", "Print one JSON object.")] = False,
) -> None:
    """Search patterns and rules, best first."""
    for word in words[1:]:
        refuse_option(word)
    chosen = zip(searching.FLAGS, (as_json, no_track, all_projects, retired, diary), strict=True)
    searching.run(" ".join(words), limit, {name for name, is_set in chosen if is_set}, since, until)


def _show_added(result: Result) -> Iterator[str]:
    from claude_memory.recall import guards

    view, short = result["pattern"], result["pattern"]["id"][:8]
    titles = {"added": "Added:", "reinforced": "Reinforced:", "unchanged": "Already known, and not counted again:"}
    yield titles[result["outcome"]]
    yield f"{styled(short, 'dim')}  {styled(plain.line(view['pattern']), 'bold')}"
    yield f"          {standing.label(view)} · {view.get('project') or 'global'}"
    if "guard" in view:
        yield f"          {guards.describe(view['guard'])}"
    if result["in_force"]:
        yield "It is in force from now on."
    if result["objection"]:
        warn(
            f"Warning: {result['objection']}, so this counts only as an unverified claim. "
            "If the user said it, run this again with their exact words as --quote, and their key words in the text."
        )
    yield from (f"It replaces {old['id'][:8]}  {plain.line(old['pattern'], 200)}" for old in result["replaced"])
    for other in result["conflicts"]:
        yield f"{styled('Conflicts with', 'red')} {other['id'][:8]}  {plain.line(other['pattern'], 200)}"
        yield styled(f"  To replace that: claude-memory supersede {other['id'][:8]} {short}", "dim")
    yield from (f"Similar to {other['id'][:8]}  {plain.line(other['pattern'], 200)}" for other in result["similar"])
    yield from showing.moves(result)


@command(app, "add-pattern", _show_added, context_settings=TAKES_DASHES)
@with_guard("--guard-")
@with_fields
def add_pattern(
    store: Store,
    pattern: Annotated[str, typer.Argument(metavar="TEXT", help="One imperative line.")],
    source: Annotated[
        str | None, text("The diary entry or session that it comes from. Each counts once.", metavar="NAME")
    ] = None,
    quote: Annotated[
        str | None, text("The user's words in that source. If they are not there, this is a claim.")
    ] = None,
    claim: Annotated[bool, flag("--claim", "An unverified inference, which is never promoted by itself.")] = False,
    same_as: Annotated[str | None, text("Count this as another wording of that pattern.", metavar="ID")] = None,
    supersedes: Annotated[str | None, text("Replace that pattern with this.", metavar="ID")] = None,
    is_global: Global = False,
    project: Project = False,
    yes: Yes = False,
    *,
    fields: dict[str, Any],
    guard: dict[str, Any],
) -> Result:
    """Add a pattern, or count one more occurrence of it."""
    from claude_memory.learn.remember import Lesson, remember
    from claude_memory.patterns.guarding import checked_guard

    refuse_option(pattern)
    if guard:
        fields["guard"] = checked_guard({"mode": "remind", **guard})
    source = source or locations.current_session()
    return remember(
        store, Lesson(pattern, fields, scope(is_global, project), source, quote, claim, same_as, supersedes, yes)
    )


def _show_list(result: Result) -> Iterator[str]:
    shown = False
    for view in result["patterns"]:
        shown = True
        yield from pattern_lines(view, result["all_projects"])
    if not shown:
        warn('No patterns here. Add one with `claude-memory add-pattern "TEXT"`, or look wider with --all-projects.')


@command(app, "list-patterns", _show_list)
def list_patterns(
    store: Store,
    category: Annotated[str | None, text("Only this category.", metavar="NAME")] = None,
    min_confidence: Annotated[
        float, typer.Option(min=0, max=1, metavar="0..1", help="Only at this confidence or above.")
    ] = 0,
    active_only: Annotated[bool, flag("--active-only", "Leave out retired patterns.")] = False,
    kind: Annotated[str | None, text("Only this kind.", "--kind", metavar="KIND")] = None,
    tag: Annotated[str | None, text("Only with this tag.", "--tag", metavar="TAG")] = None,
    status: Annotated[
        str | None, text("claim, evidence, confirmed, active, retired, superseded or rule.", metavar="NAME")
    ] = None,
    all_projects: AllProjects = False,
) -> Result:
    """List patterns, with retired ones last."""
    from claude_memory.patterns import listing

    views = listing.patterns(
        store, listing.Filter(category, min_confidence, active_only, kind, tag, status), all_projects
    )
    return {"patterns": views, "all_projects": all_projects}


def _show_detail(result: Result) -> Iterator[str]:
    if "entry" in result:
        yield result["entry"]["text"]
        yield styled("Timeline:", "bold")
        for one in (*result["before"], result["entry"], *result["after"]):
            yield f"{'>' if one is result['entry'] else ' '} {one['updated'][:16]}  {one['entry']}  {one['title']}"
        yield from (f"Taught {view['id'][:8]}  {plain.line(view['pattern'])}" for view in result["patterns"])
        return
    from claude_memory.recall import guards

    view = result["pattern"]
    yield from pattern_lines(view, with_project=True)
    said = (
        "pattern",
        "category",
        "confidence",
        "tier",
        "project",
        "sightings",
        "evidence",
        "source_diaries",
        "guard",
        "active",
        "occurrences",
    )
    for name, value in view.items():
        if name not in said and value not in ([], "", False):
            shown = "; ".join(map(str, value)) if isinstance(value, list) else "yes" if value is True else value
            yield f"  {name}: {shown}"
    if "guard" in view:
        yield f"  guard: {guards.describe(view['guard'])}"
    cited = {seen.get("source") for seen in view.get("sightings", ())}
    chain = {
        "Sightings": [
            f"{seen['at']}  {seen.get('source', '')}" + (f'  "{seen["quote"]}"' if "quote" in seen else "")
            for seen in view.get("sightings", ())
        ]
        + [source for source in view.get("source_diaries", ()) if source not in cited],
        "Evidence": [
            f"{piece.get('at', '')}  {piece['kind']} by {piece.get('by', 'someone')}  {piece.get('link', '')}"
            for piece in view.get("evidence", ())
        ],
        "Changes": [
            f"{event['at']}  {event['change']}  {event['action']} by {event['by']}: {event['detail']}"
            for event in result["history"]
        ],
    }
    for title, lines in chain.items():
        yield from (styled(f"{title}:", "bold"), *(f"  {line}".rstrip() for line in lines)) if lines else ()


@command(app, "show", _show_detail)
def show(
    store: Store, name: Annotated[str, typer.Argument(metavar="ID", help="A pattern's id, or a diary entry's name.")]
) -> Result:
    """Show a pattern with its evidence, or a diary entry in its timeline."""
    from claude_memory.diary import browsing

    return browsing.show(store, name)


@command(app, "edit", partial(showing.changed, "Saved"))
@with_fields
def edit(
    store: Store,
    identifier: Id,
    wording: Annotated[str | None, typer.Argument(metavar="[TEXT]", help="The new wording.")] = None,
    new_text: Annotated[str | None, text("The new wording.", "--text")] = None,
    pin: Annotated[
        bool | None, typer.Option("--pin/--unpin", help="A pinned rule stays in the block.", show_default=False)
    ] = None,
    private: Annotated[bool, flag("--private", "Never deliver or promote it.")] = False,
    restore: Annotated[bool, flag("--restore", "Bring back a retired pattern.")] = False,
    yes: Yes = False,
    clear: Annotated[list[str] | None, text("Remove this field. Repeatable.", metavar="FIELD")] = None,
    *,
    fields: dict[str, Any],
) -> Result:
    """Change a pattern and its rule. A repeatable option replaces the list."""
    from claude_memory.patterns import editing

    fields |= given(pattern=new_text if new_text is not None else wording, pinned=pin, private=private or None)
    fields |= {"active": True, "superseded_by": None} if restore else {}
    fields |= {name.replace("-", "_"): None for name in clear or ()}
    if not fields:
        raise BadInput("Say what to change, such as --text or --pin. See `claude-memory edit --help`.")
    return editing.edit(store, identifier, fields, consent=yes)


def _show_forgotten(result: Result) -> Iterator[str]:
    if "purged" not in result:
        yield from showing.changed("Retired (`claude-memory undo` brings it back)", result)
        return
    yield f"Purged {result['purged'][:8]}. Claude Code's own transcripts are not ours, and were left alone."
    yield from showing.moves(result)
    yield from (
        f"Pattern {other[:8]} has the same words in its own text; purge it too if need be."
        for other in result["still_in_patterns"]
    )
    if result["was_checked_in"]:
        yield "It was a checked-in rule, so git's history, other branches and other worktrees may still hold it."


@command(app, "forget", _show_forgotten)
def forget(
    store: Store,
    identifier: Id,
    purge: Annotated[bool, flag("--purge", "Erase its text from every file, for good.")] = False,
    yes: Annotated[bool, flag("--yes", "Purge without asking.")] = False,
) -> Result:
    """Retire a pattern, or erase it."""
    from claude_memory.learn import erasing
    from claude_memory.patterns import editing
    from claude_memory.store.change import Change

    if not purge:
        return editing.forget(store, identifier)
    if not yes:
        with Change(store, None, dry_run=True) as change:
            text = plain.line(erasing.subject(change, identifier)["pattern"], 100)
        if not confirmed(f'Erase "{text}" for good, wherever those words occur?'):
            raise BadInput("A purge can't be undone, so nothing was erased. Add --yes to go ahead.")
    return erasing.purge(store, identifier)


def _show_undone(result: Result) -> Iterator[str]:
    undone = result["undone"]
    counts = f"{plain.count(undone['patterns'], 'pattern')}, {plain.count(undone['rules'], 'rule')}"
    yield f"{'Would undo' if result['dry_run'] else 'Undid'} {undone['action']} of {undone['at']} ({counts})."
    yield from showing.moves(result)


@command(app, "undo", _show_undone)
def undo(
    store: Store,
    change: Annotated[str | None, typer.Argument(help="A change that `show` lists. Default: the latest.")] = None,
    dry_run: DryRun = False,
) -> Result:
    """Take back the last change. Repeat it to go further back."""
    from claude_memory.patterns.undo import undo as take_back

    return take_back(store, change, dry_run)


def _show_stats(result: Result) -> Iterator[str]:
    def counts(values: dict[str, int]) -> str:
        return ", ".join(f"{name} {number:,}" for name, number in values.items()) or "none"

    yield f"Patterns:      {result['total_patterns']:,} ({result['active_patterns']:,} active)"
    yield f"Tiers:         {counts({name.title(): number for name, number in result['tiers'].items()})}"
    yield f"Categories:    {counts(result['categories'])}"
    yield f"Rules:         {result['rules']:,}"
    yield f"Diary entries: {result['diary_entries']:,}"
    yield f"Open todos:    {result['open_todos']:,}"
    yield f"Last update:   {result['last_updated'] or 'never'}"


@command(app, "stats", _show_stats)
def stats(store: Store, all_projects: AllProjects = False) -> Result:
    """Show totals."""
    from claude_memory.patterns import listing

    return listing.stats(store, all_projects)


def _show_decay(result: Result) -> Iterator[str]:
    for tier, rows in result.items():
        yield styled(f"{tier.title()} ({len(rows):,})", TIER_COLOURS[tier])
        for row in rows:
            cools = f" (cools on {row['cools_on']})" if row["cools_on"] else ""
            yield f"  {row['id'][:8]}  {plain.line(row['pattern'], 200)}{cools}"


@command(app, "decay-report", _show_decay)
def decay_report(store: Store, all_projects: AllProjects = False) -> Result:
    """List patterns by tier, with the day each will cool."""
    from claude_memory.patterns import listing

    return listing.decay(store, all_projects)
