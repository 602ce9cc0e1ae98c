"""Appends to processed.log, which says how far each entry has been reflected on."""

from claude_memory.changes.change import Change
from claude_memory.core import clock
from claude_memory.index.diary import AWAITING, DONE, LOG

_WORDS = {AWAITING: "awaiting", DONE: "read"}


def log(change: Change, states: list[tuple[str, str, str]], report: str, undoable: bool = True) -> None:
    """Each state is an entry's name, its digest, and AWAITING or DONE."""
    lines = (f"{name} | {clock.today()} | {report} | {digest} | {_WORDS[state]}\n" for name, digest, state in states)
    change.append_lines(LOG, "".join(lines), undoable)
