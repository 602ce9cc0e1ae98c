"""Sentence vectors, kept by a digest of their text so that only what changed is embedded."""

import json
import sqlite3
from collections.abc import Iterable

from claude_memory.store.index import derived, full_text
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.index.database import DOC
from claude_memory.store.index.filters import Filter
from claude_memory.store.store import Store

FILE_NAME = "vectors-1.sqlite"  # These depend on the model alone, and take long to make again.


class StoredVectors:
    def __init__(self, store: Store) -> None:
        self._db = sqlite3.connect(":memory:" if store.is_read_only else store.path("cache", FILE_NAME), timeout=60)
        self._db.executescript(
            "PRAGMA synchronous = OFF; CREATE TABLE IF NOT EXISTS vectors(meaning INTEGER PRIMARY KEY, vector BLOB)"
        )

    def get(self, digests: Iterable[int]) -> list[tuple[int, bytes]]:
        sql = "SELECT meaning, vector FROM json_each(?) CROSS JOIN vectors ON meaning = value"
        return self._db.execute(sql, (json.dumps(list(digests)),)).fetchall()

    def put(self, vectors: list[tuple[int, bytes]]) -> None:
        with self._db:
            self._db.executemany("REPLACE INTO vectors VALUES (?, ?)", vectors)

    def close(self) -> None:
        self._db.close()


def meanings(catalog: Catalog, among: Filter) -> list[tuple[str, int, int]]:
    """Each record's id, the digest of its meaning, and its row."""
    return catalog.db.rows(f"SELECT id, meaning, n FROM items WHERE {full_text.searched(catalog, among)}")


def text_of_row(catalog: Catalog, n: int) -> str:
    return derived.meaning(json.loads(catalog.db.one(f"SELECT {DOC} FROM docs WHERE n = ?", n)))
