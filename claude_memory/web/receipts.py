"""What each action did, kept for the page that follows it."""

from typing import NamedTuple

from flask import current_app

from claude_memory.changes.receipt import Move
from claude_memory.core.memory import Memory
from claude_memory.guards.trial import Trial

_MAX_KEPT = 200


class Done(NamedTuple):
    title: str
    pattern: Memory | None
    moves: list[Move]
    files: list[str]  # the user's own, without the store's bookkeeping
    trial: Trial | None
    change: str | None  # to undo


def kept() -> dict[str, Done]:
    found: dict[str, Done] = current_app.extensions.setdefault("receipts", {})
    return found


def keep(key: str, done: Done) -> None:
    receipts = kept()
    receipts[key] = done
    if len(receipts) > _MAX_KEPT:
        del receipts[next(iter(receipts))]
