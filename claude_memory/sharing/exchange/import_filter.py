"""What no import may bring in: purged text, and anything of an excluded project."""

import os
import re
from typing import Any

from claude_memory.core import remotes
from claude_memory.diary import entry as entries
from claude_memory.sharing.exchange.found import Row
from claude_memory.store.store import Store
from claude_memory.store.tombstones import Tombstones

EXCLUDED = "its project is in `exclude_projects`"
WAS_PURGED = "it was purged from this store"
_LABEL = re.compile(r" `([^`]{1,8})`: ")  # as a reflection names a pattern
_NOT_PROSE = ("id", "file", "name", "project", "pattern", "rule")


class ImportFilter:
    def __init__(self, store: Store) -> None:
        self._store, self.tombstones = store, Tombstones(store)
        self._purged_labels = {identifier[:8] for identifier in self.tombstones.ids}
        self._excluded_names = {
            os.path.basename(folder).lower() for folder in (*store.excluded, *store.excluded_remotes)
        }

    def excludes(self, project: object) -> bool:
        """Whether a project is excluded, also by its bare name, which is all that other tools know."""
        name = os.path.expanduser(str(project or ""))
        if os.path.isabs(name) or remotes.is_name(name):
            return self._store.excludes(name)
        return name.lower() in self._excluded_names

    def excludes_entry(self, entry: entries.Entry) -> bool:
        """Whether its folder or repository is excluded. On another machine the folder was another."""
        return self.excludes(entry.folder) or self.excludes(entry.repository)

    def was_purged(self, record: Row) -> bool:
        """Whether a pattern or rule was purged. The same words, saved anew after the purge, are another pattern."""
        if str(record.get("id")) in self.tombstones.ids:
            return True
        text = str(record.get("pattern") or record.get("rule") or "")
        saved_at = entries.moment(str(record.get("created_at") or record.get("promoted_at") or ""))
        return self.tombstones.cover(text, saved_at)

    def text(self, text: str, at: str = "") -> str:
        """The text without purged sentences. A report's line about a purged pattern goes whole."""
        kept = [line for line in text.split("\n") if self._purged_labels.isdisjoint(_LABEL.findall(line))]
        return self.tombstones.scrub("\n".join(kept), at)

    def record(self, value: Any) -> Any:
        """The record without the purged text that its reasons or quotes hold."""
        if not self.tombstones.texts:
            return value
        if isinstance(value, dict):
            return {name: item if name in _NOT_PROSE else self.record(item) for name, item in value.items()}
        if isinstance(value, list):
            return [self.record(item) for item in value]
        # A lone word is a date, a kind or a status more often than it is prose.
        is_prose = isinstance(value, str) and (" " in value or not value.isascii())
        return self.text(value) if is_prose else value
