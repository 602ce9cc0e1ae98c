"""Which leads and entries a model has read, and the small numbers by which pages name them."""

import io
import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import jsonlines

from claude_memory.core import clock, known_projects
from claude_memory.core.errors import NotFound
from claude_memory.store.change import Change
from claude_memory.store.index.entries import AWAITING, DONE, LOG
from claude_memory.store.store import Store

READ = os.path.join("reflections", "read.jsonl")
PAGES = os.path.join("reflections", "pages.jsonl")
_LOGGED_STATES = {AWAITING: "awaiting", DONE: "read"}


class Printed(NamedTuple):
    page: int
    project: str
    marks: list[str]


class Ledger:
    def __init__(self, store: Store) -> None:
        records = _records(store, READ)
        self.read = {mark for record in records for mark in record.get("marks", ())}
        self.used = {mark for record in records for mark in record.get("used", ())}  # cited by a lesson
        self.pages: list[Printed] = []
        self.numbers: dict[str, int] = {}
        known = known_projects.load()
        for record in _records(store, PAGES):
            self.pages.append(Printed(record["page"], known.current(record["project"]), record["marks"]))
            self.numbers |= record["numbers"]

    def page(self, name: str) -> Printed:
        for printed in self.pages:
            if str(printed.page) == name.strip():
                return printed
        raise NotFound(f"No page {name!r} was printed. `claude-memory reflect --for-claude` prints the next one.")

    def note_page(self, change: Change, project: str, marks: list[str], earlier: list[str]) -> int:
        """Numbers the page and its leads, unless that very page has been printed before."""
        unnumbered = dict.fromkeys(mark for mark in (*marks, *earlier) if mark not in self.numbers)
        for printed in self.pages if not unnumbered else ():
            if (printed.project, printed.marks) == (project, marks):
                return printed.page
        numbers = {mark: number for number, mark in enumerate(unnumbered, max(self.numbers.values(), default=0) + 1)}
        printed = Printed(max((one.page for one in self.pages), default=0) + 1, project, marks)
        _append(change, PAGES, printed._asdict() | {"numbers": numbers}, undoable=False)
        self.pages.append(printed)
        self.numbers |= numbers
        return printed.page

    def note_read(self, change: Change, marks: list[str], used: Sequence[str] = ()) -> None:
        fresh, newly_used = [mark for mark in marks if mark not in self.read], sorted(set(used) - self.used)
        if fresh or newly_used:
            _append(change, READ, {"marks": fresh, "used": newly_used}, undoable=True)
            self.read.update(fresh)
            self.used.update(newly_used)


def _records(store: Store, name: str) -> list[dict[str, Any]]:
    data = store.read(name) or b""
    # A line that can't be read only means that its leads are shown again.
    return list(jsonlines.Reader(io.BytesIO(data)).iter(type=dict, skip_empty=True, skip_invalid=True))


def _append(change: Change, name: str, record: dict[str, Any], undoable: bool) -> None:
    text = io.StringIO()
    jsonlines.Writer(text, compact=True).write(record)
    change.append_lines(name, text.getvalue(), undoable)


def log_reflected(change: Change, states: list[tuple[str, str, str]], report: str, undoable: bool = True) -> None:
    """Each state is an entry's name, its digest, and AWAITING or DONE."""
    lines = (
        f"{name} | {clock.today()} | {report} | {digest} | {_LOGGED_STATES[state]}\n" for name, digest, state in states
    )
    change.append_lines(LOG, "".join(lines), undoable)
