"""The offer to adopt old sessions, as `init` and `reflect` print it."""

from collections.abc import Iterator

from claude_memory.cli import showing
from claude_memory.text import plain
from claude_memory.upkeep.orphaned_sessions import Offer


def lines(offer: Offer) -> Iterator[str]:
    if offer.candidates:
        yield f"{headline(offer)}:"
        rows = [f"{one.entries:>8,}  {plain.line(one.folder)} ({'; '.join(one.evidence)})" for one in offer.candidates]
        yield from showing.capped(rows, 8)
        yield f"To adopt them (`claude-memory undo` takes it back): {offer.command}"
    if offer.unplaced:
        entries = plain.count(offer.unplaced, "unread diary entry is", "unread diary entries are")
        yield (
            f"{entries} from {'other ' if offer.candidates else ''}folders that are gone. "
            "Run `claude-memory reflect` in their repository for an offer to adopt them, or `relocate OLD` there."
        )


def headline(offer: Offer) -> str:
    entries = plain.count(sum(one.entries for one in offer.candidates), "diary entry", "diary entries")
    folders = plain.count(len(offer.candidates), "folder that is", "folders that are")
    return f"This repository seems to be the home of {entries} from {folders} gone"
