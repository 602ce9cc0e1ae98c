"""Decides which of a transcript's lines an entry gains."""

from __future__ import annotations

from claude_memory.diary import entry
from claude_memory.light_typing import TYPE_CHECKING
from claude_memory.store.tombstones import PURGED, Tombstones

if TYPE_CHECKING:
    from claude_memory.diary.diary import Diary
    from claude_memory.diary.entry import Entry, Line


_QUEUE_LENGTH = 5


class Merger:
    """Picks the new lines for one batch of sessions, whose marks are not yet in the index."""

    def __init__(self, diary: Diary) -> None:
        self.diary = diary
        self.tombstones = Tombstones(diary.store)
        self.marks = set(self.tombstones.marks)

    def new_lines(self, before: Entry, lines: list[Line]) -> list[Line]:
        """Leaves out what is there already, turns that a fork copied, and what was purged."""
        present = {(line.kind, line.text) for line in before.lines}
        own = {line.mark for line in before.prompts}
        queued = [line.text for line in before.prompts[-_QUEUE_LENGTH:] if line.mark.startswith(entry.QUEUED)]
        kept, copied = [], False
        for line in lines:
            line.text = self.tombstones.scrub(line.text.encode(errors="replace").decode(), line.at)
            line.after = self.fit(line.after, line.at)
            if line.mark in own and line.mark:
                copied = line.mark in self.tombstones.marks
                continue
            if line.mark:
                copied = line.mark in self.marks or self.diary.holds_mark(line.mark)
                self.marks.add(line.mark)
                if line.text in queued:
                    queued.remove(line.text)
                    continue
            elif (line.kind, line.text) in present:
                continue
            if not copied and line.text != PURGED:
                present.add((line.kind, line.text))
                kept.append(line)
        return kept

    def fit(self, text: str, at: str) -> str:
        """An account of what Claude did, as it may be written."""
        _label, _, account = text.partition(": ")
        is_purged = any(self.tombstones.scrub(words, at) != words for words in (text, account))
        return "" if is_purged else text.encode(errors="replace").decode()
