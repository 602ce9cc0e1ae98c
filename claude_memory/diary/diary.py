"""The diary folder: reads entries as an actor may see them, and writes captured ones."""

import os

from claude_memory.core import files
from claude_memory.core.errors import BadInput, NotFound
from claude_memory.diary.entry import Entry, without_projects
from claude_memory.store.index.database import PARTIAL
from claude_memory.store.index.entries import EntryIndex, EntrySummary, Listing, summary_of
from claude_memory.store.store import Store


class Diary(EntryIndex):
    def __init__(self, store: Store, refresh: bool = True) -> None:
        super().__init__(store, refresh)
        self._taken: set[str] = set()

    def resolve(self, name: str) -> Listing:
        if not name.strip():
            raise BadInput("Name a diary entry. `claude-memory diary list` shows them.")
        if found := self.find(name):
            return found
        raise NotFound(f"No diary entry is named {name!r}. `claude-memory diary list` shows them.")

    def summary(self, listing: Listing) -> EntrySummary:
        if (self.private_lines or listing.name in self.partly_excluded) and not listing.problem:
            return summary_of(self.read(listing.name))
        return self.indexed_summary(listing.name)

    def read(self, name: str) -> Entry:
        """The entry as this actor may see it."""
        whole = self.read_with_private_lines(name)
        if not self.private_lines:
            return whole
        shown = [line for line in whole.text.split("\n") if not self._is_hidden(line, whole)]
        return Entry(name, "\n".join(shown))

    def read_with_private_lines(self, name: str) -> Entry:
        """The entry with its private lines, against which a quote is still checked."""
        whole = self.read_whole(name)
        return without_projects(whole, self.store.excludes) if self.store.excluded else whole

    def _is_hidden(self, line: str, entry: Entry) -> bool:
        is_heading = line.startswith(("# Session", "**Date", "**Time", "**Session ID", "**Project", "<!-- notes by"))
        return not is_heading and self.private_lines.hides(line, entry.name, entry.session)

    def save(self, texts: dict[str, bytes], seen: dict[str, str]) -> None:
        """Writes and indexes captured entries. It is not a change to undo, and leaves patterns alone."""
        with self.store:
            was_current = self.is_current
            files.private_folder(self.folder)
            paths = {name: os.path.join(self.folder, name) for name in texts}
            self.store.commit(
                {paths[name]: texts[name] for name in texts}, {}, {paths[name]: seen[name] for name in seen}
            )
            self._index(list(texts), self._fingerprint() if was_current else PARTIAL, with_log=False)

    def new_name(self, day: str) -> str:
        """A free name for an entry of that day. Call it under the lock, and write the entry before releasing it."""
        number = 1
        while (name := f"{day}-session-{number}.md") in self._taken or os.path.lexists(os.path.join(self.folder, name)):
            number += 1
        self._taken.add(name)
        return name
