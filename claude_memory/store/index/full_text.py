"""Full-text queries on patterns and rules."""

import json
from collections.abc import Iterable, Iterator

from claude_memory.core.memory import Memory
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.index.database import DOC
from claude_memory.store.index.filters import LIVE, Filter

_NOTES_WEIGHT = 0.5


def any_of(terms: Iterable[str]) -> str:
    return " OR ".join(f'"{term}"' for term in terms)


def found(catalog: Catalog, terms: list[str], limit: int, among: Filter = LIVE) -> list[Memory]:
    """The records that hold any of these terms, with their BM25 scores, best first."""
    scores: dict[str, float] = {}
    memories = catalog.first(_ranked_ids(catalog, terms, limit, among, scores), among, limit)
    for memory in memories:
        memory.score = scores[memory.id]
    return memories


def _ranked_ids(
    catalog: Catalog, terms: list[str], limit: int, among: Filter, scores: dict[str, float]
) -> Iterator[str]:
    """Reads a page at a time, since most searches need only the first. It notes each id's score in `scores`."""
    sql = (
        f"SELECT id, -bm25(words, 1.0, {_NOTES_WEIGHT}) AS score FROM words CROSS JOIN items ON n = words.rowid "
        f"WHERE words MATCH ? AND {searched(catalog, among)} ORDER BY score DESC, confidence DESC, n LIMIT ? OFFSET ?"
    )
    # A pattern and its rule are two rows.
    start, size = 0, min(3 * limit, 10**9)
    while terms and (rows := catalog.db.rows(sql, any_of(terms), size, start)):
        for identifier, score in rows:
            if identifier not in scores:
                scores[identifier] = score
                yield identifier
        if len(rows) < size:
            return
        start, size = start + size, 8 * size


def rank(catalog: Catalog, terms: list[str], limit: int, among: Filter = LIVE) -> dict[str, float]:
    """The same, as ids with their scores."""
    return {memory.id: memory.score or 0.0 for memory in found(catalog, terms, limit, among)}


def searched(catalog: Catalog, among: Filter) -> str:
    """A condition that spares a search the rows which the filter can't want."""
    return f"{catalog.searched_rows} AND live" if among.active_only else catalog.searched_rows


def containing(catalog: Catalog, word: str, among: Filter) -> Iterator[tuple[str, str]]:
    """The id and text of each row that has these letters anywhere."""
    sql = (
        f"SELECT id, {DOC} FROM items JOIN docs USING (n) WHERE {searched(catalog, among)} "
        f"AND instr(lower({DOC}), ?) ORDER BY confidence DESC, n"
    )
    return ((identifier, json.loads(doc)["pattern"]) for identifier, doc in catalog.db.connection.execute(sql, (word,)))


def heaviest(catalog: Catalog, weights: dict[str, float], limit: int) -> list[tuple[str, list[list[str]]]]:
    """For the patterns that hold the most weight of these terms: the terms of the text, then of each cue."""
    # One look-up for each term is several times quicker than one query for any of them.
    postings = """SELECT words.rowid AS n, sum(value) AS weight FROM json_each(?) CROSS JOIN words
        ON words MATCH '"' || key || '"' GROUP BY 1"""
    sql = (
        f"SELECT id, terms FROM (SELECT n, id FROM ({postings}) CROSS JOIN items USING (n) "
        f"WHERE {searched(catalog, LIVE)} ORDER BY weight DESC, confidence DESC LIMIT {limit}) JOIN docs USING (n)"
    )
    rows = catalog.db.rows(sql, json.dumps(weights, ensure_ascii=False)) if weights else []
    return [
        (identifier, [part.split() for part in indexed.partition("\t")[0].split(";")]) for identifier, indexed in rows
    ]


def mean_length(catalog: Catalog, ids: list[str]) -> float:
    """The mean length of these records, in terms."""
    sql = "SELECT terms FROM json_each(?) CROSS JOIN items ON items.id = value JOIN docs USING (n)"
    lengths = [len(indexed.split()) for indexed in catalog.db.column(sql, json.dumps(ids))]
    return sum(lengths) / max(len(lengths), 1)
