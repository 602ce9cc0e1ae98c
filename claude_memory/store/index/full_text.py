"""Full-text queries on patterns and rules."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator

from claude_memory.core.memory import Memory
from claude_memory.light_typing import NamedTuple
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.index.database import RECORD_JSON
from claude_memory.store.index.filters import ACTIVE_ONLY, MemoryFilter

_SECONDARY_TERMS_WEIGHT = 0.5
_MAX_FIRST_PAGE_SIZE = 10**9


class PatternTerms(NamedTuple):
    """The search terms under which a pattern is indexed."""

    of_text: set[str]
    all: set[str]  # those of its text, its other wordings, and its cues, which are extra words to find it by


def match_any_query(terms: Iterable[str]) -> str:
    """Return an FTS5 query that matches any of these terms."""
    return " OR ".join(f'"{term}"' for term in terms)


def row_condition(catalog: Catalog, memory_filter: MemoryFilter) -> str:
    """Return an SQL condition that skips the rows of other projects, and inactive rows if the filter rejects them."""
    if memory_filter.active_only:
        return f"{catalog.scope_condition} AND live"
    return catalog.scope_condition


def find_memories(
    catalog: Catalog, terms: list[str], limit: int, memory_filter: MemoryFilter = ACTIVE_ONLY
) -> list[Memory]:
    """Return the memories that contain any of these terms, best first, each with its BM25 score in `score`."""
    scores: dict[str, float] = {}
    ranked_ids = _iter_ids_by_score(catalog, terms, limit, memory_filter, scores)
    memories = catalog.first_matching(ranked_ids, memory_filter, limit)
    for memory in memories:
        memory.score = scores[memory.id]
    return memories


def scores_by_id(
    catalog: Catalog, terms: list[str], limit: int, memory_filter: MemoryFilter = ACTIVE_ONLY
) -> dict[str, float]:
    """Return the BM25 score of each memory that contains any of these terms, by id, best first."""
    return {memory.id: memory.score or 0.0 for memory in find_memories(catalog, terms, limit, memory_filter)}


def _iter_ids_by_score(
    catalog: Catalog, terms: list[str], limit: int, memory_filter: MemoryFilter, scores_out: dict[str, float]
) -> Iterator[str]:
    """Yield the ids of the records that contain any of the terms, best first, and put each BM25 score in `scores_out`.

    Rows are read a page at a time, since most searches need only the first page.
    """
    if not terms:
        return

    sql = (
        f"SELECT id, -bm25(words, 1.0, {_SECONDARY_TERMS_WEIGHT}) AS score "
        "FROM words CROSS JOIN items ON n = words.rowid "
        f"WHERE words MATCH ? AND {row_condition(catalog, memory_filter)} "
        "ORDER BY score DESC, confidence DESC, n LIMIT ? OFFSET ?"
    )
    offset = 0
    page_size = min(3 * limit, _MAX_FIRST_PAGE_SIZE)  # more than `limit`, since a pattern and its rule are two rows
    while True:
        rows = catalog.db.rows(sql, match_any_query(terms), page_size, offset)
        for record_id, score in rows:
            if record_id not in scores_out:
                scores_out[record_id] = score
                yield record_id

        if not rows or len(rows) < page_size:
            return
        offset += page_size
        page_size *= 8


def find_containing_substring(
    catalog: Catalog, substring: str, memory_filter: MemoryFilter
) -> Iterator[tuple[str, str]]:
    """Yield the id and text of each record whose JSON contains a lower-case substring, the most confident first."""
    sql = (
        f"SELECT id, {RECORD_JSON} FROM items JOIN docs USING (n) WHERE {row_condition(catalog, memory_filter)} "
        f"AND instr(lower({RECORD_JSON}), ?) ORDER BY confidence DESC, n"
    )
    rows = catalog.db.connection.execute(sql, (substring,))
    return ((record_id, json.loads(record_json)["pattern"]) for record_id, record_json in rows)


def top_by_term_weight(catalog: Catalog, weights: dict[str, float], limit: int) -> list[tuple[str, PatternTerms]]:
    """Return the id and terms of the active records whose matching terms have the highest total weight.

    An id can occur twice: a pattern and its rule share one, and may have different terms.
    """
    if not weights:
        return []

    # One lookup for each term is several times faster than one query for any of the terms.
    row_weights_sql = """SELECT words.rowid AS n, sum(value) AS weight FROM json_each(?) CROSS JOIN words
        ON words MATCH '"' || key || '"' GROUP BY 1"""
    sql = (
        f"SELECT id, terms FROM (SELECT n, id FROM ({row_weights_sql}) CROSS JOIN items USING (n) "
        f"WHERE {row_condition(catalog, ACTIVE_ONLY)} "
        f"ORDER BY weight DESC, confidence DESC LIMIT {limit}) JOIN docs USING (n)"
    )
    records = []
    for record_id, indexed_terms in catalog.db.rows(sql, json.dumps(weights, ensure_ascii=False)):
        main_terms, _, _ = indexed_terms.partition("\t")
        text_terms, _, _ = main_terms.partition(";")
        pattern_terms = PatternTerms(of_text=set(text_terms.split()), all=set(main_terms.replace(";", " ").split()))
        records.append((record_id, pattern_terms))
    return records


def mean_term_count(catalog: Catalog, ids: list[str]) -> float:
    """Return the mean number of search terms in the records with these ids."""
    sql = "SELECT terms FROM json_each(?) CROSS JOIN items ON items.id = value JOIN docs USING (n)"
    term_counts = [len(indexed_terms.split()) for indexed_terms in catalog.db.column(sql, json.dumps(ids))]
    return sum(term_counts) / max(len(term_counts), 1)
