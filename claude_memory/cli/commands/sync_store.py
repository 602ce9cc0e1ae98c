"""`claude-memory sync-store`: sends this machine's changes to a git remote, and merges in those of other machines."""

from collections.abc import Iterator
from functools import partial
from typing import Annotated

import typer

from claude_memory.cli import formatting, output
from claude_memory.cli.command import command
from claude_memory.cli.options import DryRun
from claude_memory.cli.user_input import ask_yes_or_no, has_terminal
from claude_memory.core.errors import BadInput, Refusal
from claude_memory.sharing.sync import syncing
from claude_memory.store import fault_log
from claude_memory.store.session import SyncNotices
from claude_memory.store.store import Store
from claude_memory.text import plain
from claude_memory.upkeep import upgrade
from claude_memory.upkeep.configure import configure

app = typer.Typer()

_PRIVACY_NOTICE_WITH_DIARY = (
    "Entries hold your prompts, commands and folder names. Private patterns go too, and nothing is encrypted. "
    "History, settings and excluded projects stay here. To send no prompts: claude-memory config sync_diary false"
)
_PRIVACY_NOTICE_WITHOUT_DIARY = (
    "Private patterns go too, and nothing is encrypted. History, settings and excluded projects stay here."
)
_MAX_RECORDS_CHANGED_WITHOUT_ASKING = 10


def _format_sync_summary(result: syncing.StoreSyncResult) -> Iterator[str]:
    """Yield what a sync sent and received, then what it restored, removed, renumbered and overruled."""
    sent = _format_record_counts(result.sent)
    if result.dry_run:
        yield f"Would send {sent} to {result.remote}."
        yield _privacy_notice(sends_diary=bool(result.sent.entries))
    else:
        yield f"Synced with {result.remote}. Sent {sent}. Received {_format_record_counts(result.received)}."

    if any(result.restored):
        restored = _format_record_counts(result.restored)
        yield f"Restored {restored}, missing or out of date here with no record of a deletion."
        yield "  If you meant that, use `forget`; or make the edit again, and run: claude-memory sync-store --as-is"

    if result.removed:
        yield f"Removed here, as on another machine (`claude-memory undo {result.change}` takes that back):"
        yield from formatting.truncate_lines([f"  {plain.one_line(text, 200)}" for text in result.removed])
    other_differences = [difference for difference in result.effect if difference.rule not in result.removed]
    yield from formatting.format_effect(other_differences)
    if result.purged:
        yield f"Purged {plain.format_count(result.purged, 'pattern', 'patterns')}, as on another machine."

    yield from formatting.truncate_lines([f"  {old} is now {new}" for old, new in result.renumbered.items()])
    for conflict in result.overruled:
        if conflict.kept == "ours":
            winner = "this machine's"
        else:
            winner = "the other's"
        yield f"  {conflict.id[:8]}: both sides edited `{conflict.field}`, and {winner} edit was kept as the later."


def _format_record_counts(counts: syncing.TransferCounts) -> str:
    """Return text such as "2 patterns, 1 rule", or "nothing" if every count is zero."""
    counts_with_nouns = (
        (counts.patterns, "pattern", "patterns"),
        (counts.rules, "rule", "rules"),
        (counts.entries, "diary entry", "diary entries"),
        (counts.reports, "report", "reports"),
    )
    phrases = [plain.format_count(count, singular, plural) for count, singular, plural in counts_with_nouns if count]
    return ", ".join(phrases) or "nothing"


def _privacy_notice(*, sends_diary: bool) -> str:
    """Return the notice that says which data a sync sends off this machine."""
    if sends_diary:
        return _PRIVACY_NOTICE_WITH_DIARY
    return _PRIVACY_NOTICE_WITHOUT_DIARY


def _confirm_upload(store: Store, remote: str, counts: syncing.TransferCounts, *, may_prompt: bool) -> None:
    """Say what a sync will send to a new remote. At a terminal, ask whether to go on, and to include the diary."""
    sends_diary = store.settings["sync_diary"]
    output.warn(f"This sends {_format_record_counts(counts)} to {remote}. {_privacy_notice(sends_diary=sends_diary)}")
    if not may_prompt or store.actor.has_consent:
        return

    if not ask_yes_or_no("Go ahead?"):
        raise BadInput("Nothing was sent.")
    if sends_diary and not ask_yes_or_no("With the diary, which holds your prompts?", default=True):
        configure(store, "sync_diary", ["false"], for_project=False)


def _require_as_is_confirmation(store: Store, counts: syncing.TransferCounts) -> None:
    """Raise BadInput unless --as-is may change or delete these records on every machine.

    An agent may not do so. A person may, but is asked first if there are many records.
    """
    warning = f"This changes or deletes up to {_format_record_counts(counts)} on every machine."
    if not store.actor.is_agent:
        if sum(counts) <= _MAX_RECORDS_CHANGED_WITHOUT_ASKING or ask_yes_or_no(f"{warning} Go ahead?"):
            return
    raise BadInput(f"{warning} Nothing was sent. To go ahead, add --yes.")


def _queue_notice_of_removed_rules(store: Store, result: syncing.StoreSyncResult) -> None:
    """Leave a notice for a later hook to show, if a sync removed any rules or took them out of force."""
    removed_rules = set(result.removed)
    removed_rules.update(difference.rule for difference in result.effect if difference.change == "stops")
    if removed_rules:
        SyncNotices(store).add_removal(result.change, len(removed_rules))


@command(app, "sync-store", _format_sync_summary, takes_yes=True)
def sync_store(
    store: Store,
    url: Annotated[str | None, typer.Argument(metavar="[URL]", help="A private git remote. Needed once.")] = None,
    dry_run: DryRun = False,
    as_is: Annotated[
        bool, typer.Option("--as-is", help="What is missing from this machine's files was deleted on purpose.")
    ] = False,
    background: Annotated[bool, typer.Option("--background", hidden=True)] = False,
) -> syncing.StoreSyncResult:
    """Keep one store on several machines, through a git remote."""
    may_prompt = has_terminal()
    confirm_upload = partial(_confirm_upload, store, may_prompt=may_prompt)

    if as_is and not dry_run and not store.actor.has_consent:
        dry_run_result = syncing.sync_with_remote(store, url, True, confirm_upload, may_prompt, as_is)
        _require_as_is_confirmation(store, dry_run_result.sent)

    # Nobody sees the output of a background sync, so its removals and its errors are stored to be shown later.
    try:
        result = syncing.sync_with_remote(store, url, dry_run, confirm_upload, may_prompt, as_is)
        if not dry_run:
            upgrade.upgrade_again(store)
        if background:
            _queue_notice_of_removed_rules(store, result)
        return result
    except Refusal as error:
        if background:
            fault_log.log_fault(store.home, f"auto_sync: {error}")
        raise
