"""The diary folder: reads entries as an actor may see them, and writes captured entries."""

import os

from claude_memory.core import files
from claude_memory.core.errors import BadInput, NotFound
from claude_memory.diary.entry import Entry, without_projects
from claude_memory.store.index.database import PARTIAL
from claude_memory.store.index.entries import EntryIndex, EntrySummary, IndexedEntry, summary_of
from claude_memory.store.store import Store

# Lines that start like this say what an entry is and who wrote its notes, so they are never hidden.
_HEADER_PREFIXES = ("# Session", "**Date", "**Time", "**Session ID", "**Project", "<!-- notes by")


class Diary(EntryIndex):
    """The diary's entries. The base class lists and finds them; this class reads and writes their files."""

    def __init__(self, store: Store, refresh: bool = True) -> None:
        super().__init__(store, refresh)
        self._reserved_names: set[str] = set()

    def resolve(self, name: str) -> IndexedEntry:
        """Return the listing of the diary entry with this name or session id, or raise NotFound."""
        if not name.strip():
            raise BadInput("Name a diary entry. `claude-memory diary list` shows them.")
        listing = self.find(name)
        if not listing:
            raise NotFound(f"No diary entry is named {name!r}. `claude-memory diary list` shows them.")
        return listing

    def summary(self, listing: IndexedEntry) -> EntrySummary:
        """Return an entry's title and checkpoint: from the index, or from the file if some lines may be hidden."""
        may_have_hidden_lines = self.private_lines or listing.name in self.entries_visiting_excluded_projects
        if may_have_hidden_lines and not listing.problem:
            return summary_of(self.read(listing.name))
        return self.indexed_summary(listing.name)

    def read(self, name: str) -> Entry:
        """Return the named entry as this actor may see it: without private lines or those of excluded projects."""
        entry = self.read_with_private_lines(name)
        if not self.private_lines:
            return entry
        visible_lines = [line for line in entry.text.split("\n") if not self._is_private_line(line, entry)]
        return Entry(name, "\n".join(visible_lines))

    def read_with_private_lines(self, name: str) -> Entry:
        """Return the named entry without the lines of excluded projects. Private lines stay, for checking quotes."""
        entry = self.read_unfiltered(name)
        if self.store.excluded_folders:
            return without_projects(entry, self.store.is_excluded)
        return entry

    def _is_private_line(self, line: str, entry: Entry) -> bool:
        """True if this line of the entry's text must be hidden from the actor. A header line never is."""
        if line.startswith(_HEADER_PREFIXES):
            return False
        return self.private_lines.hides(line, entry.name, entry.session)

    def write_captured_entries(self, contents: dict[str, bytes], fingerprints: dict[str, str]) -> None:
        """Write and index entries, given by name. This is not recorded in history, so it can't be undone.

        `fingerprints` holds the fingerprint that each existing file had when it was read, to detect an edit since.
        """
        with self.store:
            was_index_current = self.is_current
            files.make_private_folder(self.folder)
            contents_by_path: dict[str, bytes | None] = {
                os.path.join(self.folder, name): content for name, content in contents.items()
            }
            fingerprints_by_path = {os.path.join(self.folder, name): fingerprints[name] for name in fingerprints}
            self.store.commit(contents_by_path, {}, fingerprints_by_path)

            folder_fingerprint = PARTIAL
            if was_index_current:
                folder_fingerprint = self._diary_fingerprint()
            self._reindex_entries(list(contents), folder_fingerprint, with_log=False)

    def reserve_entry_name(self, day: str) -> str:
        """Reserve and return an unused file name for an entry of that day.

        Call this under the store's lock, and write the entry before releasing the lock.
        """
        number = 1
        while True:
            name = f"{day}-session-{number}.md"
            if name not in self._reserved_names and not os.path.lexists(os.path.join(self.folder, name)):
                self._reserved_names.add(name)
                return name
            number += 1
