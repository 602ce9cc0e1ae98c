"""Keeps purged text, and everything that belongs to an excluded project, out of an import."""

import os
import re
from typing import Any

from claude_memory.core import remotes
from claude_memory.core.json_data import Fields
from claude_memory.diary import entry as entries
from claude_memory.store.store import Store
from claude_memory.store.tombstones import Tombstones

EXCLUDED_REASON = "its project is in `exclude_projects`"
PURGED_REASON = "it was purged from this store"
# How a line of a reflection report names a pattern. The group is the start of the pattern's id.
_SHORT_ID_IN_REPORT = re.compile(r" `([^`]{1,8})`: ")
_FIELDS_NEVER_SCRUBBED = ("id", "file", "name", "project", "pattern", "rule")


class ImportFilter:
    """Tells what may not be imported into a store, and removes purged text from the rest."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._tombstones = Tombstones(store)
        self._purged_short_ids = {pattern_id[:8] for pattern_id in self._tombstones.ids}
        excluded_projects = (*store.excluded_folders, *store.excluded_remotes)
        self._excluded_base_names = {os.path.basename(project).lower() for project in excluded_projects}

    def is_excluded_project(self, project: object) -> bool:
        """True if the project is excluded. It may be a folder, a remote, or a bare name as other tools use."""
        name = os.path.expanduser(str(project or ""))
        if os.path.isabs(name) or remotes.is_remote_name(name):
            return self._store.is_excluded(name)
        return name.lower() in self._excluded_base_names

    def is_excluded_entry(self, entry: entries.Entry) -> bool:
        """True if a diary entry's folder or its repository is excluded. The folder may be another machine's."""
        return self.is_excluded_project(entry.folder) or self.is_excluded_project(entry.repository)

    def was_purged(self, record: Fields) -> bool:
        """True if this pattern or rule was purged. The same words, saved anew after the purge, are another pattern."""
        if str(record.get("id")) in self._tombstones.ids:
            return True
        text = str(record.get("pattern") or record.get("rule") or "")
        saved_at = entries.to_timestamp(str(record.get("created_at") or record.get("promoted_at") or ""))
        return self._tombstones.was_purged(text, saved_at)

    def scrub_text(self, text: str, written_at: str = "") -> str:
        """Return the text with purged sentences erased, and without a report's lines about purged patterns.

        With `written_at`, a sentence that was purged before that time is kept.
        """
        kept_lines = []
        for line in text.split("\n"):
            if self._purged_short_ids.isdisjoint(_SHORT_ID_IN_REPORT.findall(line)):
                kept_lines.append(line)
        return self._tombstones.erase_purged_text("\n".join(kept_lines), written_at)

    def scrub_record(self, value: Any) -> Any:
        """Return a record, or a part of one, with purged sentences erased from its reasons, quotes and other prose."""
        if not self._tombstones.texts:
            return value

        if isinstance(value, dict):
            scrubbed = dict(value)
            for name, field_value in value.items():
                if name not in _FIELDS_NEVER_SCRUBBED:
                    scrubbed[name] = self.scrub_record(field_value)
            return scrubbed
        if isinstance(value, list):
            return [self.scrub_record(item) for item in value]
        if not isinstance(value, str):
            return value

        # A lone word is a date, a kind or a status more often than it is prose.
        is_lone_word = " " not in value and value.isascii()
        if is_lone_word:
            return value
        return self.scrub_text(value)
