"""Decides which of a transcript's lines are new to the diary, and removes purged text from them."""

from __future__ import annotations

from claude_memory.diary.entry import QUEUED_MARK_PREFIX
from claude_memory.light_typing import TYPE_CHECKING
from claude_memory.store.tombstones import PURGED, Tombstones

if TYPE_CHECKING:
    from claude_memory.diary.diary import Diary
    from claude_memory.diary.entry import Entry, Line


_MAX_QUEUED_PROMPTS = 5


class LineDeduplicator:
    """Picks the new lines for one batch of sessions. It tracks the batch's marks, which are not yet in the index."""

    def __init__(self, diary: Diary) -> None:
        self._diary = diary
        self._tombstones = Tombstones(diary.store)
        self._purged_or_seen_marks = set(self._tombstones.marks)

    def select_new_lines(self, entry: Entry, lines: list[Line]) -> list[Line]:
        """Return the lines to add to an entry: all but those it has, turns that a fork copied, and what was purged."""
        present_lines = {(line.kind, line.text) for line in entry.lines}
        present_marks = {line.mark for line in entry.prompts}
        queued_texts = _recently_queued_prompts(entry)

        new_lines = []
        # Only a prompt has a mark. When a prompt was copied or purged, the rest of its turn is skipped with it.
        is_turn_skipped = False
        for line in lines:
            line.text = self._tombstones.erase_purged_text(_replace_lone_surrogates(line.text), line.at)
            line.after = self.blank_if_purged(line.after, line.at)

            if not line.mark:
                if (line.kind, line.text) in present_lines:
                    continue
            elif line.mark in present_marks:
                is_turn_skipped = line.mark in self._tombstones.marks
                continue
            else:
                is_turn_skipped = line.mark in self._purged_or_seen_marks or self._diary.has_mark(line.mark)
                self._purged_or_seen_marks.add(line.mark)
                if line.text in queued_texts:
                    # The entry has this prompt already, under the mark that it had in the client's queue.
                    queued_texts.remove(line.text)
                    continue

            if not is_turn_skipped and line.text != PURGED:
                present_lines.add((line.kind, line.text))
                new_lines.append(line)
        return new_lines

    def blank_if_purged(self, act_description: str, at: str) -> str:
        """Return a description of Claude's act, such as "Claude ran: ls", or "" if it holds any purged text."""
        _label, _, without_label = act_description.partition(": ")
        for text in (act_description, without_label):
            if self._tombstones.erase_purged_text(text, at) != text:
                return ""
        return _replace_lone_surrogates(act_description)


def _recently_queued_prompts(entry: Entry) -> list[str]:
    """Return the texts of those of the entry's last few prompts that were captured from the client's queue."""
    last_prompts = entry.prompts[-_MAX_QUEUED_PROMPTS:]
    return [prompt.text for prompt in last_prompts if prompt.mark.startswith(QUEUED_MARK_PREFIX)]


def _replace_lone_surrogates(text: str) -> str:
    """Return the text with "?" for each character that can't be encoded as UTF-8."""
    return text.encode(errors="replace").decode()
