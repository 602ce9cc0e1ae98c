"""`claude-memory sync-store`."""

from collections.abc import Iterator
from typing import Annotated

import typer

from claude_memory.cli import output, showing
from claude_memory.cli.command import DryRun, command, confirmed, has_terminal
from claude_memory.core.errors import BadInput, Refusal
from claude_memory.sharing.sync import syncing
from claude_memory.store import fault_log, sync_folder
from claude_memory.store.session import Session
from claude_memory.store.store import Store
from claude_memory.text import plain
from claude_memory.upkeep import upgrade
from claude_memory.upkeep.configure import configure

app = typer.Typer()

_WHAT_LEAVES = (
    "Entries hold your prompts, commands and folder names. Private patterns go too, and nothing is encrypted. "
    "History, settings and excluded projects stay here. To send no prompts: claude-memory config sync_diary false"
)
_NO_DIARY = "Private patterns go too, and nothing is encrypted. History, settings and excluded projects stay here."
_MANY = 10


def _listed(counts: syncing.Transferred) -> str:
    nouns = ("pattern", "patterns"), ("rule", "rules"), ("diary entry", "diary entries"), ("report", "reports")
    return ", ".join(plain.count(n, *noun) for n, noun in zip(counts, nouns, strict=True) if n) or "nothing"


def _show_synced(result: syncing.Synced) -> Iterator[str]:
    if result.dry_run:
        yield f"Would send {_listed(result.sent)} to {result.remote}."
        yield _WHAT_LEAVES if result.sent.entries else _NO_DIARY
    else:
        yield f"Synced with {result.remote}. Sent {_listed(result.sent)}. Received {_listed(result.received)}."
    if any(result.restored):
        yield f"Restored {_listed(result.restored)}, missing or out of date here with no record of a deletion."
        yield "  If you meant that, use `forget`; or make the edit again, and run: claude-memory sync-store --as-is"
    if result.removed:
        yield f"Removed here, as on another machine (`claude-memory undo {result.change}` takes that back):"
        yield from showing.capped([f"  {plain.line(text, 200)}" for text in result.removed])
    yield from showing.effect([difference for difference in result.effect if difference.rule not in result.removed])
    if result.purged:
        yield f"Purged {plain.count(result.purged, 'pattern', 'patterns')}, as on another machine."
    yield from showing.capped([f"  {old} is now {new}" for old, new in result.renumbered.items()])
    for one in result.overruled:
        whose = "this machine's" if one.kept == "ours" else "the other's"
        yield f"  {one.id[:8]}: both sides edited `{one.field}`, and {whose} edit was kept as the later."


@command(app, "sync-store", _show_synced, takes_yes=True)
def sync_store(
    store: Store,
    url: Annotated[str | None, typer.Argument(metavar="[URL]", help="A private git remote. Needed once.")] = None,
    dry_run: DryRun = False,
    as_is: Annotated[
        bool, typer.Option("--as-is", help="What is missing from this machine's files was deleted on purpose.")
    ] = False,
    background: Annotated[bool, typer.Option("--background", hidden=True)] = False,
) -> syncing.Synced:
    """Keep one store on several machines, through a git remote."""
    may_prompt = has_terminal()

    def announce(remote: str, counts: syncing.Transferred) -> None:
        sends_diary = store.settings["sync_diary"]
        output.warn(f"This sends {_listed(counts)} to {remote}. {_WHAT_LEAVES if sends_diary else _NO_DIARY}")
        if may_prompt and not store.actor.has_consent:
            if not confirmed("Go ahead?"):
                raise BadInput("Nothing was sent.")
            if sends_diary and not confirmed("With the diary, which holds your prompts?", default=True):
                configure(store, "sync_diary", ["false"], for_project=False)

    if as_is and not dry_run and not store.actor.has_consent:
        counts = syncing.sync(store, url, True, announce, may_prompt, as_is).sent
        question = f"This changes or deletes up to {_listed(counts)} on every machine."
        if store.actor.is_agent or (sum(counts) > _MANY and not confirmed(f"{question} Go ahead?")):
            raise BadInput(f"{question} Nothing was sent. To go ahead, add --yes.")
    try:
        synced = syncing.sync(store, url, dry_run, announce, may_prompt, as_is)
        if not dry_run:
            upgrade.again(store)
        gone = {*synced.removed, *(difference.rule for difference in synced.effect if difference.change == "stops")}
        if background and gone:
            Session(store, sync_folder.NOTICES).add("news", f"{synced.change} {len(gone)}")
        return synced
    except Refusal as error:
        if background:
            fault_log.add(store.home, f"auto_sync: {error}")
        raise
