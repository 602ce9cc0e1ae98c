"""Search by meaning."""

import os
import sys
import threading
from collections.abc import Callable
from contextlib import closing

import numpy as np
from numpy.typing import NDArray

from claude_memory.recall import embedding_model
from claude_memory.store.index import derived, full_text
from claude_memory.store.index import vectors as saved_vectors
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.index.filters import LIVE, Filter
from claude_memory.store.store import Store
from claude_memory.text import terms

# The share of a score that words give, by the number of terms in the texts. One vector holds a sentence well,
# but blurs a paragraph.
_TEXT_TERMS, _WORDS_WEIGHTS = (15, 40), (0.1, 0.6)
_EXACT_WEIGHT = 0.7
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


def _closeness(catalog: Catalog, text: str, among: Filter) -> tuple[list[str], NDArray[np.float32]] | None:
    store = catalog.store
    model = embedding_model.load(store.path("cache"))
    items = saved_vectors.meanings(catalog, among)
    if not model or not items:
        return None
    numbers = {meaning: n for _, meaning, n in items}

    def text_of(meaning: int) -> str:
        return saved_vectors.text_of_row(catalog, numbers[meaning])

    return [item[0] for item in items], _cosines(store, model, text, [item[1] for item in items], text_of)


def _cosines(
    store: Store, model: embedding_model.Encoder, text: str, digests: list[int], text_of: Callable[[int], str]
) -> NDArray[np.float32]:
    vectors = _held.setdefault(store.home, _Vectors())
    with vectors.lock:
        if missing := {digest for digest in digests if digest not in vectors.rows}:
            _fill(store, model, vectors, missing, text_of)
        matrix, rows = vectors.matrix, [vectors.rows[digest] for digest in digests]
    wanted = model.encode(text) / _SCALE
    scores: NDArray[np.float32] = np.concatenate(
        [matrix[start : start + 1024].astype(np.float32) @ wanted for start in range(0, len(matrix), 1024)]
    )
    return scores[rows]


def _fill(
    store: Store, model: embedding_model.Encoder, vectors: _Vectors, missing: set[int], text_of: Callable[[int], str]
) -> None:
    with closing(saved_vectors.StoredVectors(store)) as saved:
        vectors.extend(saved.get(missing))
        todo = [digest for digest in missing if digest not in vectors.rows]
        for start in range(0, len(todo), _BATCH):
            if len(todo) > _BATCH:
                print(f"Embedding: {start:,} of {len(todo):,}", end="\r" if os.isatty(2) else "\n", file=sys.stderr)
            batch = [(digest, _packed(model.encode(text_of(digest)))) for digest in todo[start : start + _BATCH]]
            saved.put(batch)
            vectors.extend(batch)


def _packed(vector: NDArray[np.float32]) -> bytes:
    return bytes(np.clip(np.rint(vector * _SCALE), -127, 127).astype(np.int8).tobytes())


def _best(catalog: Catalog, ids: list[str], scores: NDArray[np.float32], limit: int, among: Filter) -> dict[str, float]:
    close: dict[str, float] = {}
    for at in np.argsort(-scores, kind="stable")[: int((scores >= _FLOOR).sum())]:
        close.setdefault(ids[at], float(scores[at]))
    return {memory.id: close[memory.id] for memory in catalog.first(close, among, limit)}


def nearest(catalog: Catalog, text: str, limit: int) -> dict[str, float]:
    found = _closeness(catalog, text, LIVE)
    return _best(catalog, *found, limit, LIVE) if found else {}


def rank(catalog: Catalog, text: str, wanted: list[str], limit: int, among: Filter) -> dict[str, float]:
    found = _closeness(catalog, text, among)
    if not found:
        return full_text.rank(catalog, wanted, limit, among)
    ids, closeness = found
    by_words = full_text.rank(catalog, wanted, max(limit, _LEXICAL_DEPTH), among)
    scores = dict.fromkeys(by_words, 0.0) | _best(catalog, ids, closeness, max(limit, _LEXICAL_DEPTH), among)
    scores.update((identifier, float(closeness[at])) for at, identifier in enumerate(ids) if identifier in by_words)
    weight, top = (
        _words_weight(text, full_text.mean_length(catalog, list(by_words))),
        max(by_words.values(), default=1.0),
    )
    fused = {
        identifier: (1 - weight) * max(score, 0) + weight * by_words.get(identifier, 0) / top
        for identifier, score in scores.items()
    }
    return dict(sorted(fused.items(), key=lambda pair: -pair[1])[:limit])


def rescore(store: Store, text: str, found: list[tuple[str, float]]) -> list[float]:
    """Adds meaning to the scores of passages found by words. Only they are embedded, however long the diary is."""
    model = embedding_model.load(store.path("cache"))
    if not model:
        return [score for _, score in found]
    digests = [derived.digest_of(passage) for passage, _ in found]
    texts = {digest: passage for digest, (passage, _) in zip(digests, found, strict=True)}
    closeness = _cosines(store, model, text, digests, texts.__getitem__)
    weight, top = _words_weight(text, _TEXT_TERMS[-1]), max(score for _, score in found)
    return [
        (1 - weight) * max(float(close), 0) + weight * score / top
        for close, (_, score) in zip(closeness, found, strict=True)
    ]


def _words_weight(text: str, text_terms: float) -> float:
    # The model can't tell C++ from C#, or one flag from another, so in a short query such tokens go by words.
    tokens = terms.tokens(text)
    has_code = any(not token.isalpha() or token[1:] != token[1:].lower() for token in tokens)
    if len(tokens) <= (4 if has_code else 2):
        return _EXACT_WEIGHT
    return float(np.interp(text_terms, _TEXT_TERMS, _WORDS_WEIGHTS))
