"""Who sees which rows and diary lines. Every query that answers a reader is built on these conditions."""

import json
import os

from claude_memory.core.places import PATTERNS
from claude_memory.store.index import freshness
from claude_memory.store.index.database import DOC, literal
from claude_memory.store.store import Store
from claude_memory.text import plain

# A shorter quote, such as "no, thanks", is hidden only in the entry that it is cited from.
_DISTINCTIVE_CHARACTERS = 16
_SAME_SUBJECT = 0.5


class Visibility:
    """Conditions on `items`, and on `entries`."""

    def __init__(self, store: Store, all_projects: bool) -> None:
        self._store, scopes = store, literal(*store.scopes)
        shared = [source.name for source in store.rules_sources if source.root]
        self.rule_sources = f"source IN ({literal(*(source.name for source in store.rules_sources))})"
        known = f"+source IN ({literal(*(source.name for source in store.sources))})"
        # A person can still name a pattern of an excluded project, in order to erase it.
        self.anywhere = f"{known} AND {self._not_excluded('scope')}" + (
            " AND NOT private" if store.actor.is_agent else ""
        )
        self.by_id = self.anywhere if store.actor.is_agent else known
        self.here = self.anywhere if all_projects else f"{self.anywhere} AND scope IN ({scopes})"
        self.local_reaches = literal(*(scope for scope in store.scopes[1:] if not store.excludes(scope)), *shared)
        self.entries_anywhere = self._not_excluded("project")
        self.entries_here = self.entries_anywhere + ("" if all_projects else f" AND project IN ({scopes})")

    def _not_excluded(self, column: str) -> str:
        prefixes = [literal(os.path.join(folder, "")) for folder in self._store.excluded]
        conditions = [f"instr({column} || {literal(os.sep)}, {prefix}) != 1" for prefix in prefixes]
        if prefixes:
            conditions.append(f"{column} NOT IN ({literal(*self._store.excluded_remotes)})")
        return " AND ".join(conditions) or "1"

    def has_its_say(self, row: str = "items") -> str:
        """The condition that leaves out a pattern that has a rule, whose row stands in for it."""
        has_rule = f"SELECT 1 FROM items r WHERE r.id = {row}.id AND r.{self.rule_sources}"
        return f"({row}.source != '{PATTERNS}' OR NOT EXISTS ({has_rule}))"

    @property
    def one_per_id(self) -> str:
        """The condition that leaves out a rule whose pattern can be seen, since it is listed through that pattern."""
        has_pattern = f"SELECT 1 FROM items p WHERE p.id = items.id AND source = '{PATTERNS}' AND {self.by_id}"
        return f"(source = '{PATTERNS}' OR NOT EXISTS ({has_pattern}))"


class PrivateLines:
    def __init__(self, store: Store) -> None:
        self._phrases: set[str] = set()
        self._cited: dict[str, list[str]] = {}
        sql = f"SELECT {DOC} FROM items JOIN docs USING (n) WHERE private"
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
