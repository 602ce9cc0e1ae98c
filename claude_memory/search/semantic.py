"""Search by meaning. Vectors are kept in cache/ by a digest of their text, so only what changed is embedded."""

import os
import sqlite3
import sys
import threading
from contextlib import closing

import numpy as np
from numpy.typing import NDArray

from claude_memory.search import encoder, lexical
from claude_memory.store.catalog import Catalog
from claude_memory.text import terms

FILE_NAME = "vectors-1.sqlite"
WORDS_WEIGHT = 0.1
_FLOOR = 0.28  # Below this, a pattern that shares no word with the query is unrelated.
_LEXICAL_DEPTH = 200
_DIMENSIONS, _SCALE = 384, 400.0
_BATCH = 500


class _Vectors:
    """One store's vectors as bytes, held between the calls of a server."""

    def __init__(self) -> None:
        self.rows: dict[int, int] = {}
        self.matrix: NDArray[np.int8] = np.zeros((0, _DIMENSIONS), np.int8)
        self.lock = threading.Lock()

    def extend(self, found: list[tuple[int, bytes]]) -> None:
        self.rows.update({digest: len(self.matrix) + at for at, (digest, _) in enumerate(found)})
        added = np.frombuffer(b"".join(vector for _, vector in found), np.int8).reshape(-1, _DIMENSIONS)
        self.matrix = np.concatenate([self.matrix, added]) if len(self.matrix) else added


_held: dict[str, _Vectors] = {}


def _closeness(catalog: Catalog, text: str, where: str) -> tuple[list[str], NDArray[np.float32]] | None:
    store = catalog.store
    model = encoder.load(store.path("cache"))
    items = catalog.cache.rows(f"SELECT id, meaning, n FROM items WHERE {where} AND {catalog.visible}")
    if not model or not items:
        return None
    vectors = _held.setdefault(store.home, _Vectors())
    with vectors.lock:
        if missing := {meaning: n for _, meaning, n in items if meaning not in vectors.rows}:
            _fill(catalog, model, vectors, missing)
        matrix, rows = vectors.matrix, [vectors.rows[meaning] for _, meaning, _ in items]
    wanted = model.encode(text) / _SCALE
    scores = np.concatenate(
        [matrix[start : start + 1024].astype(np.float32) @ wanted for start in range(0, len(matrix), 1024)]
    )
    return [item[0] for item in items], scores[rows]


def _fill(catalog: Catalog, model: encoder.Encoder, vectors: _Vectors, missing: dict[int, int]) -> None:
    from claude_memory.store import indexing

    path = ":memory:" if catalog.store.in_memory else catalog.store.path("cache", FILE_NAME)
    with closing(sqlite3.connect(path, timeout=60)) as db:
        db.executescript(
            "PRAGMA synchronous = OFF; CREATE TABLE IF NOT EXISTS vectors(meaning INTEGER PRIMARY KEY, vector BLOB)"
        )
        vectors.extend([row for row in db.execute("SELECT * FROM vectors") if row[0] in missing])
        todo = [(meaning, n) for meaning, n in missing.items() if meaning not in vectors.rows]
        for start in range(0, len(todo), _BATCH):
            if len(todo) > _BATCH:
                print(
                    f"Embedding patterns: {start:,} of {len(todo):,}",
                    end="\r" if os.isatty(2) else "\n",
                    file=sys.stderr,
                )
            texts = ((meaning, indexing.meaning(catalog.item(n))) for meaning, n in todo[start : start + _BATCH])
            batch = [
                (meaning, np.clip(np.rint(model.encode(text) * _SCALE), -127, 127).astype(np.int8).tobytes())
                for meaning, text in texts
            ]
            with db:
                db.executemany("REPLACE INTO vectors VALUES (?, ?)", batch)
            vectors.extend(batch)


def _best(ids: list[str], scores: NDArray[np.float32], limit: int) -> dict[str, float]:
    best: dict[str, float] = {}
    for at in np.argsort(-scores, kind="stable")[: 2 * limit]:
        if len(best) < limit and scores[at] >= _FLOOR:
            best.setdefault(ids[at], float(scores[at]))
    return best


def nearest(catalog: Catalog, text: str, limit: int) -> dict[str, float]:
    found = _closeness(catalog, text, lexical.SEARCHABLE)
    return _best(*found, limit) if found else {}


def rank(catalog: Catalog, text: str, wanted: list[str], limit: int, where: str) -> dict[str, float]:
    found = _closeness(catalog, text, where)
    if not found:
        return lexical.rank(catalog, wanted, limit, where)
    ids, closeness = found
    words = lexical.rank(catalog, wanted, max(limit, _LEXICAL_DEPTH), where)
    scores = dict.fromkeys(words, 0.0) | _best(ids, closeness, max(limit, _LEXICAL_DEPTH))
    scores.update((identifier, float(closeness[at])) for at, identifier in enumerate(ids) if identifier in words)
    # The model can't tell C++ from C#, or one flag from another, so in a short query such tokens go by words.
    tokens = terms.tokens(text)
    is_exact = len(tokens) <= 2 or (
        len(tokens) <= 4 and any(not token.isalpha() or token[1:] != token[1:].lower() for token in tokens)
    )
    weight, top = 0.7 if is_exact else WORDS_WEIGHT, max(words.values(), default=1.0)
    fused = {
        identifier: (1 - weight) * max(score, 0) + weight * words.get(identifier, 0) / top
        for identifier, score in scores.items()
    }
    return dict(sorted(fused.items(), key=lambda pair: -pair[1])[:limit])
