"""Searches by meaning: compares embedding vectors, and blends their similarity with the score from words."""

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
from claude_memory.store.index.filters import ACTIVE_ONLY, MemoryFilter
from claude_memory.store.store import Store
from claude_memory.text import terms

# The fraction of a score that comes from words, for texts of few terms and of many. One vector represents a sentence
# well, but blurs a paragraph.
_SHORT_TEXT_TERMS = 15
_SHORT_TEXT_WORDS_WEIGHT = 0.1
_LONG_TEXT_TERMS = 40
_LONG_TEXT_WORDS_WEIGHT = 0.6
_SHORT_QUERY_WORDS_WEIGHT = 0.7
_MIN_SIMILARITY = 0.28  # Below this, a pattern that shares no word with the query is unrelated.
_MIN_CANDIDATES = 200
_DIMENSIONS = 384
_INT8_SCALE = 400.0  # A vector is multiplied by this, and stored with one byte for each dimension.
_EMBEDDING_BATCH = 500
_MULTIPLICATION_BATCH = 1024  # rows converted to floats at a time


class _VectorCache:
    """One store's vectors in memory, kept between a server's requests. Each is found by the digest of its text."""

    def __init__(self) -> None:
        self.row_by_digest: dict[int, int] = {}
        self.matrix: NDArray[np.int8] = np.zeros((0, _DIMENSIONS), np.int8)
        self.lock = threading.Lock()

    def add_vectors(self, digests_and_vectors: list[tuple[int, bytes]]) -> None:
        """Append packed vectors to the matrix, and record the row for each digest."""
        for row, (digest, _) in enumerate(digests_and_vectors, len(self.matrix)):
            self.row_by_digest[digest] = row

        packed = b"".join(vector for _, vector in digests_and_vectors)
        new_rows = np.frombuffer(packed, np.int8).reshape(-1, _DIMENSIONS)
        if len(self.matrix):
            self.matrix = np.concatenate([self.matrix, new_rows])
        else:
            self.matrix = new_rows


_cache_by_store_folder: dict[str, _VectorCache] = {}


def find_nearest_patterns(catalog: Catalog, text: str, limit: int) -> dict[str, float]:
    """Return the ids of the active patterns that are closest in meaning to a text, with their similarities."""
    compared = _compare_with_patterns(catalog, text, ACTIVE_ONLY)
    if not compared:
        return {}
    ids, similarities = compared
    return _pick_most_similar(catalog, ids, similarities, limit, ACTIVE_ONLY)


def rank_by_words_and_meaning(
    catalog: Catalog, query: str, query_terms: list[str], limit: int, among: MemoryFilter
) -> dict[str, float]:
    """Return the ids of the best-matching patterns, the best first, with scores that blend words and meaning.

    Without the embedding model, the scores are from words alone.
    """
    compared = _compare_with_patterns(catalog, query, among)
    if not compared:
        return full_text.scores_by_id(catalog, query_terms, limit, among)
    ids, similarities = compared

    # The candidates are the best by words and the best by meaning.
    candidate_count = max(limit, _MIN_CANDIDATES)
    word_scores = full_text.scores_by_id(catalog, query_terms, candidate_count, among)
    similarity_by_id = dict.fromkeys(word_scores, 0.0)
    similarity_by_id |= _pick_most_similar(catalog, ids, similarities, candidate_count, among)
    for index, pattern_id in enumerate(ids):
        if pattern_id in word_scores:
            similarity_by_id[pattern_id] = float(similarities[index])

    words_weight = _weight_of_word_score(query, full_text.mean_term_count(catalog, list(word_scores)))
    top_word_score = max(word_scores.values(), default=1.0)
    scores = {}
    for pattern_id, similarity in similarity_by_id.items():
        scores[pattern_id] = _blend_scores(similarity, word_scores.get(pattern_id, 0), top_word_score, words_weight)

    best_ids = sorted(scores, key=scores.__getitem__, reverse=True)[:limit]
    return {pattern_id: scores[pattern_id] for pattern_id in best_ids}


def rescore_passages(store: Store, query: str, texts_and_scores: list[tuple[str, float]]) -> list[float]:
    """Blend each diary passage's word score with its similarity in meaning to the query, and return the new scores.

    Only these passages are embedded, however long the diary is.
    """
    word_scores = [score for _, score in texts_and_scores]
    model = embedding_model.load_encoder(store.path("cache"))
    if not model:
        return word_scores

    texts = [text for text, _ in texts_and_scores]
    digests = [derived.embedding_digest(text) for text in texts]
    text_by_digest = dict(zip(digests, texts, strict=True))
    similarities = _cosine_similarities(store, model, query, digests, text_by_digest.__getitem__)

    words_weight = _weight_of_word_score(query, _LONG_TEXT_TERMS)
    top_word_score = max(word_scores)
    scores = []
    for similarity, word_score in zip(similarities, word_scores, strict=True):
        scores.append(_blend_scores(float(similarity), word_score, top_word_score, words_weight))
    return scores


def _blend_scores(similarity: float, word_score: float, top_word_score: float, words_weight: float) -> float:
    """Return the weighted mean of a similarity in meaning, and of a word score relative to the best word score."""
    return (1 - words_weight) * max(similarity, 0) + words_weight * word_score / top_word_score


def _weight_of_word_score(query: str, terms_per_text: float) -> float:
    """Return the fraction of a search score that words give, not meaning: more for short queries or long texts."""
    # The model can't tell C++ from C#, or one flag from another, so a short query with such tokens goes by words.
    tokens = terms.tokenize(query)
    has_code = any(not token.isalpha() or token[1:] != token[1:].lower() for token in tokens)
    is_short_code_query = has_code and len(tokens) <= 4
    if len(tokens) <= 2 or is_short_code_query:
        return _SHORT_QUERY_WORDS_WEIGHT

    text_lengths = (_SHORT_TEXT_TERMS, _LONG_TEXT_TERMS)
    weights = (_SHORT_TEXT_WORDS_WEIGHT, _LONG_TEXT_WORDS_WEIGHT)
    return float(np.interp(terms_per_text, text_lengths, weights))


def _compare_with_patterns(
    catalog: Catalog, query: str, among: MemoryFilter
) -> tuple[list[str], NDArray[np.float32]] | None:
    """Return every pattern's id, and each one's similarity to a query. Return None if there is no model or pattern."""
    model = embedding_model.load_encoder(catalog.store.path("cache"))
    records = saved_vectors.embedding_digests(catalog, among)
    if not model or not records:
        return None

    ids = [pattern_id for pattern_id, _, _ in records]
    digests = [digest for _, digest, _ in records]
    index_row_by_digest = {digest: row for _, digest, row in records}

    def load_text_for_digest(digest: int) -> str:
        return saved_vectors.text_to_embed_for_row(catalog, index_row_by_digest[digest])

    return ids, _cosine_similarities(catalog.store, model, query, digests, load_text_for_digest)


def _pick_most_similar(
    catalog: Catalog, ids: list[str], similarities: NDArray[np.float32], limit: int, among: MemoryFilter
) -> dict[str, float]:
    """Return, by id and highest first, the similarities of the patterns that are similar enough and pass the filter."""
    similar_count = int((similarities >= _MIN_SIMILARITY).sum())
    similarity_by_id: dict[str, float] = {}
    for index in np.argsort(-similarities, kind="stable")[:similar_count]:
        # A pattern and its rule have the same id, and the higher similarity counts.
        similarity_by_id.setdefault(ids[index], float(similarities[index]))
    return {memory.id: similarity_by_id[memory.id] for memory in catalog.first_matching(similarity_by_id, among, limit)}


def _cosine_similarities(
    store: Store, model: embedding_model.Encoder, query: str, digests: list[int], load_text: Callable[[int], str]
) -> NDArray[np.float32]:
    """Return the cosine similarity of a query to each text, given by its digest. Texts with no vector are embedded."""
    cache = _cache_by_store_folder.setdefault(store.home, _VectorCache())
    with cache.lock:
        missing_digests = {digest for digest in digests if digest not in cache.row_by_digest}
        if missing_digests:
            _load_or_embed_vectors(store, model, cache, missing_digests, load_text)
        matrix = cache.matrix
        rows = [cache.row_by_digest[digest] for digest in digests]

    query_vector = model.encode(query) / _INT8_SCALE
    batches = []
    for start in range(0, len(matrix), _MULTIPLICATION_BATCH):
        batches.append(matrix[start : start + _MULTIPLICATION_BATCH].astype(np.float32) @ query_vector)
    similarities: NDArray[np.float32] = np.concatenate(batches)
    return similarities[rows]


def _load_or_embed_vectors(
    store: Store,
    model: embedding_model.Encoder,
    cache: _VectorCache,
    digests: set[int],
    load_text: Callable[[int], str],
) -> None:
    """Add the vectors for these digests to the cache: from disk if they are saved, or else by embedding and saving."""
    with closing(saved_vectors.StoredVectors(store)) as saved:
        cache.add_vectors(saved.get(digests))

        unsaved_digests = [digest for digest in digests if digest not in cache.row_by_digest]
        for start in range(0, len(unsaved_digests), _EMBEDDING_BATCH):
            if len(unsaved_digests) > _EMBEDDING_BATCH:
                _print_embedding_progress(start, len(unsaved_digests))
            batch = []
            for digest in unsaved_digests[start : start + _EMBEDDING_BATCH]:
                vector = model.encode(load_text(digest))
                batch.append((digest, _pack_as_int8(vector)))
            saved.put(batch)
            cache.add_vectors(batch)


def _print_embedding_progress(done_count: int, total_count: int) -> None:
    """Print how many texts have been embedded to standard error. On a terminal, the next report overwrites it."""
    line_end = "\n"
    if os.isatty(2):
        line_end = "\r"
    print(f"Embedding: {done_count:,} of {total_count:,}", end=line_end, file=sys.stderr)


def _pack_as_int8(vector: NDArray[np.float32]) -> bytes:
    """Scale and round a vector to one signed byte for each dimension."""
    rounded = np.clip(np.rint(vector * _INT8_SCALE), -127, 127)
    return bytes(rounded.astype(np.int8).tobytes())
