"""Records which leads and entries a model has read, and the small numbers by which pages name their leads."""

import io
import os
from collections.abc import Sequence
from typing import NamedTuple

import jsonlines

from claude_memory.core import clock, known_projects
from claude_memory.core.errors import NotFound
from claude_memory.core.json_data import JsonObject
from claude_memory.store.change import Change
from claude_memory.store.index.entries import AWAITING, DONE, REFLECTION_LOG
from claude_memory.store.store import Store

_READ_LEADS_FILE = os.path.join("reflections", "read.jsonl")
PRINTED_PAGES_FILE = os.path.join("reflections", "pages.jsonl")
_STATE_NAMES_IN_LOG = {AWAITING: "awaiting", DONE: "read"}


class PrintedPage(NamedTuple):
    """A page of leads that was given to a model."""

    number: int
    project: str
    marks: list[str]  # of its leads


class Ledger:
    """The pages that were printed and the leads that were read. A lead is identified by its diary line's mark."""

    def __init__(self, store: Store) -> None:
        self.read_marks: set[str] = set()
        self.cited_marks: set[str] = set()  # of the leads that a saved lesson came from
        for record in _read_json_lines(store, _READ_LEADS_FILE):
            self.read_marks.update(record.get("marks", ()))
            self.cited_marks.update(record.get("used", ()))

        self.pages: list[PrintedPage] = []
        self.lead_numbers: dict[str, int] = {}  # by mark
        project_names = known_projects.load()
        for record in _read_json_lines(store, PRINTED_PAGES_FILE):
            self.pages.append(
                PrintedPage(record["page"], project_names.current_name(record["project"]), record["marks"])
            )
            self.lead_numbers |= record["numbers"]

    def find_page(self, page_number: str) -> PrintedPage:
        """Return the printed page with this number, or raise NotFound."""
        for page in self.pages:
            if str(page.number) == page_number.strip():
                return page
        raise NotFound(
            f"No page {page_number!r} was printed. `claude-memory reflect --for-claude` prints the next one."
        )

    def record_page(self, change: Change, project: str, marks: list[str], earlier_marks: list[str]) -> int:
        """Give numbers to a page and its leads, and return the page's number. A page printed again keeps its number."""
        unnumbered_marks = dict.fromkeys(mark for mark in (*marks, *earlier_marks) if mark not in self.lead_numbers)
        if not unnumbered_marks:
            for page in self.pages:
                if page.project == project and page.marks == marks:
                    return page.number

        first_lead_number = max(self.lead_numbers.values(), default=0) + 1
        new_numbers = {mark: number for number, mark in enumerate(unnumbered_marks, first_lead_number)}
        page_number = max((page.number for page in self.pages), default=0) + 1

        record = {"page": page_number, "project": project, "marks": marks, "numbers": new_numbers}
        _append_json_line(change, PRINTED_PAGES_FILE, record, undoable=False)
        self.pages.append(PrintedPage(page_number, project, marks))
        self.lead_numbers |= new_numbers
        return page_number

    def record_read_leads(self, change: Change, marks: list[str], cited_marks: Sequence[str] = ()) -> None:
        """Record that a model has read the leads with these marks, and which leads its lessons cited."""
        newly_read = [mark for mark in marks if mark not in self.read_marks]
        newly_cited = sorted(set(cited_marks) - self.cited_marks)
        if newly_read or newly_cited:
            _append_json_line(change, _READ_LEADS_FILE, {"marks": newly_read, "used": newly_cited}, undoable=True)
            self.read_marks.update(newly_read)
            self.cited_marks.update(newly_cited)


def _read_json_lines(store: Store, file_name: str) -> list[JsonObject]:
    """Return the objects in a JSON Lines file of the store, skipping invalid lines. A missing file is empty."""
    reader = jsonlines.Reader(io.BytesIO(store.read(file_name) or b""))
    # A skipped line only means that its leads are shown again.
    return list(reader.iter(type=dict, skip_empty=True, skip_invalid=True))


def _append_json_line(change: Change, file_name: str, record: JsonObject, *, undoable: bool) -> None:
    line = io.StringIO()
    jsonlines.Writer(line, compact=True).write(record)
    change.append_lines(file_name, line.getvalue(), undoable)


def log_entry_read_states(
    change: Change, states: list[tuple[str, str, str]], report_name: str, undoable: bool = True
) -> None:
    """Append to processed.log how far each diary entry has been read.

    Each state is an entry's name, the hash of its content, and AWAITING or DONE.
    """
    lines = []
    for entry_name, content_hash, state in states:
        state_name = _STATE_NAMES_IN_LOG[state]
        lines.append(f"{entry_name} | {clock.utc_today()} | {report_name} | {content_hash} | {state_name}\n")
    change.append_lines(REFLECTION_LOG, "".join(lines), undoable)
