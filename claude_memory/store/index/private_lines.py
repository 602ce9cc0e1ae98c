"""Hides from agents the diary lines that a private pattern came from."""

import json

from claude_memory.store.index import freshness
from claude_memory.store.index.database import DOC
from claude_memory.store.store import Store
from claude_memory.text import plain

# A shorter quote, such as "no, thanks", is hidden only in the entry that it is cited from.
_DISTINCTIVE_CHARACTERS = 16
_SAME_SUBJECT = 0.5


class PrivateLines:
    def __init__(self, store: Store) -> None:
        self._phrases: set[str] = set()
        self._cited: dict[str, list[str]] = {}
        sql = f"SELECT {DOC} FROM triggers JOIN docs USING (n) WHERE kind = 'private'"
        for pattern in map(json.loads, freshness.current(store).column(sql) if store.actor.is_agent else ()):
            quotes = [seen["quote"] for seen in pattern.get("sightings", ()) if "quote" in seen]
            texts = [pattern["pattern"], *pattern.get("wordings", ())]
            self._phrases.update(map(_flat, texts + [one for one in quotes if len(one) >= _DISTINCTIVE_CHARACTERS]))
            for source in pattern.get("source_diaries", ()):
                self._cited.setdefault(source.removeprefix("diary/").removeprefix("session:"), []).extend(
                    texts + quotes
                )

    def __bool__(self) -> bool:
        return bool(self._phrases)

    def hides(self, line: str, entry: str, session: str) -> bool:
        if not self:
            return False
        from claude_memory.text import shared_words

        flat, cited = _flat(line), self._cited.get(entry, []) + self._cited.get(session, [])
        if any(phrase in flat for phrase in (*self._phrases, *map(_flat, cited))):
            return True
        return any(shared_words.overlap(line, text) >= _SAME_SUBJECT for text in cited)


def _flat(text: str) -> str:
    """Letters and digits alone, so that no escaping, spacing or case makes a difference."""
    return "".join(filter(str.isalnum, plain.from_markdown(text).casefold())) or text
