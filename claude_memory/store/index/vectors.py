"""The cache of sentence vectors. Each is stored under its text's digest, so only changed texts are embedded again."""

import json
import sqlite3
from collections.abc import Iterable

from claude_memory.store.index import derived, full_text
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.index.database import RECORD_JSON
from claude_memory.store.index.filters import MemoryFilter
from claude_memory.store.store import Store

# The vectors are not in the index's own file, since they depend only on the model and are slow to compute again.
FILE_NAME = "vectors-1.sqlite"


class StoredVectors:
    def __init__(self, store: Store) -> None:
        """Open the store's cache of vectors, or an empty one in memory if the store is read-only."""
        if store.is_read_only:
            path = ":memory:"
        else:
            path = store.path("cache", FILE_NAME)
        self._db = sqlite3.connect(path, timeout=60)
        self._db.executescript(
            "PRAGMA synchronous = OFF; CREATE TABLE IF NOT EXISTS vectors(meaning INTEGER PRIMARY KEY, vector BLOB)"
        )

    def get(self, digests: Iterable[int]) -> list[tuple[int, bytes]]:
        """Return the digest and the cached vector for each of these text digests that has a vector."""
        sql = "SELECT meaning, vector FROM json_each(?) CROSS JOIN vectors ON meaning = value"
        return self._db.execute(sql, (json.dumps(list(digests)),)).fetchall()

    def put(self, vectors: list[tuple[int, bytes]]) -> None:
        """Save vectors in the cache, each given with the digest of its text."""
        with self._db:
            self._db.executemany("REPLACE INTO vectors VALUES (?, ?)", vectors)

    def close(self) -> None:
        self._db.close()


def embedding_digests(catalog: Catalog, memory_filter: MemoryFilter) -> list[tuple[str, int, int]]:
    """Return the id, the digest of the text to embed, and the row id of each record that a search may return."""
    return catalog.db.rows(f"SELECT id, meaning, n FROM items WHERE {full_text.row_condition(catalog, memory_filter)}")


def text_to_embed_for_row(catalog: Catalog, row_id: int) -> str:
    """Return the text to embed for the record in this row of the index."""
    record_json = catalog.db.scalar(f"SELECT {RECORD_JSON} FROM docs WHERE n = ?", row_id)
    return derived.text_to_embed(json.loads(record_json))
