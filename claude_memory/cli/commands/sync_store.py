"""`claude-memory sync-store`."""

import sys
from collections.abc import Iterator
from typing import Annotated

import typer

from claude_memory.cli import output, showing
from claude_memory.cli.command import DryRun, command, confirmed
from claude_memory.core.errors import BadInput, Refusal
from claude_memory.sharing.sync import syncing
from claude_memory.store import fault_log
from claude_memory.store.store import Store
from claude_memory.text import plain
from claude_memory.upkeep import upgrade

app = typer.Typer()

_WHAT_LEAVES = (
    "Entries hold your prompts, commands and folder names. Private patterns go too, and nothing is encrypted. "
    "History, settings and excluded projects stay here."
)


def _listed(counts: syncing.Transferred) -> str:
    nouns = ("pattern", "patterns"), ("rule", "rules"), ("diary entry", "diary entries"), ("report", "reports")
    return ", ".join(plain.count(n, *noun) for n, noun in zip(counts, nouns, strict=True) if n) or "nothing"


def _show_synced(result: syncing.Synced) -> Iterator[str]:
    if result.dry_run:
        yield f"Would send {_listed(result.sent)} to {result.remote}. {_WHAT_LEAVES}"
    else:
        yield f"Synced with {result.remote}. Sent {_listed(result.sent)}. Received {_listed(result.received)}."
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
    background: Annotated[bool, typer.Option("--background", hidden=True)] = False,
) -> syncing.Synced:
    """Keep one store on several machines, through a git remote."""
    has_terminal = sys.stdin.isatty() and sys.stdout.isatty()

    def announce(remote: str, counts: syncing.Transferred) -> None:
        output.warn(f"This sends {_listed(counts)} to {remote}. {_WHAT_LEAVES}")
        if has_terminal and not store.actor.has_consent and not confirmed("Go ahead?"):
            raise BadInput("Nothing was sent.")

    try:
        synced = syncing.sync(store, url, dry_run, announce, may_prompt=has_terminal)
        if not dry_run:
            upgrade.again(store)
        return synced
    except Refusal as error:
        if background:
            fault_log.add(store.home, f"auto_sync: {error}")
        raise
