"""Ranks the diary's passages. A prompt and the conclusion that answers it are one result."""

from typing import NamedTuple

from claude_memory.diary import passages
from claude_memory.diary.passages import USERS_KINDS, Passage
from claude_memory.search import lexical, query
from claude_memory.search.period import Period
from claude_memory.store.diary import Diary
from claude_memory.text import terms

_CANDIDATES = 100
# A result scores as its best passage, and this share of its other one.
_SECOND_SHARE = 0.25
# A longer prompt starts something new; a shorter one, such as "ok go with that", is the decision.
_REPLY_CHARACTERS = 120


class Hit(NamedTuple):
    score: float
    passage: Passage  # the one that matched best
    exchange: list[Passage]  # that one with its prompt, conclusion and reply, in order


def search(diary: Diary, text: str, limit: int, period: Period, where: str) -> list[Hit]:
    passages.index(diary)
    scores = _by_words(diary, text, max(2 * limit, _CANDIDATES), period, where)
    if scores and terms.of_query(text) and query.by_meaning():
        from claude_memory.search import semantic

        fused = semantic.rescore(diary.store, text, [(passage.text, score) for passage, score in scores.items()])
        scores = dict(zip(scores, fused, strict=True))

    dialogues = {name: _dialogue(diary, name) for name in {passage.entry for passage in scores}}
    hits: dict[tuple[Passage, ...], Hit] = {}
    for passage in sorted(scores, key=scores.__getitem__, reverse=True):
        dialogue = dialogues[passage.entry]
        turn = _turn(dialogue, passage)
        others = sum(scores.get(other, 0.0) for other in turn if other != passage)
        score = scores[passage] + _SECOND_SHARE * others
        hits.setdefault(tuple(turn), Hit(score, passage, turn + _reply(dialogue, turn[-1])))
    return sorted(hits.values(), key=lambda hit: hit.score, reverse=True)[:limit]


def _by_words(diary: Diary, text: str, limit: int, period: Period, where: str) -> dict[Passage, float]:
    wanted = list(dict.fromkeys(terms.of_query(text)))
    if len(wanted) > lexical.MAX_TERMS:
        wanted = _rarest(diary, wanted)
    # Stop words alone are looked for as a phrase.
    expression = lexical.expression(wanted or [" ".join(terms.every(text)[: lexical.MAX_TERMS])])
    sql = (
        f"SELECT {passages.COLUMNS}, -bm25(passage_words) AS score FROM passage_words "
        "CROSS JOIN passages ON passages.id = passage_words.rowid CROSS JOIN entries USING (n) "
        f"WHERE passage_words MATCH ? AND kind != 'lesson' AND at BETWEEN ? AND ? AND {where} "
        "ORDER BY score DESC, at DESC LIMIT ?"
    )
    return {Passage._make(row[:-1]): row[-1] for row in diary.cache.rows(sql, expression, *period, limit)}


def _rarest(diary: Diary, wanted: list[str]) -> list[str]:
    sql = "SELECT count(*) FROM passage_words WHERE passage_words MATCH ?"
    counts = {term: diary.cache.one(sql, lexical.expression([term])) for term in wanted}
    return sorted((term for term in wanted if counts[term]), key=counts.__getitem__)[: lexical.MAX_TERMS]


def _dialogue(diary: Diary, name: str) -> list[Passage]:
    return passages.select(diary, "name = ? AND kind IN (?, ?, 'concluded')", name, *USERS_KINDS)


def _turn(dialogue: list[Passage], passage: Passage) -> list[Passage]:
    """The prompt and conclusion of which this is one, or else this alone."""
    if passage in dialogue:
        at = dialogue.index(passage)
        start = at if passage.kind in USERS_KINDS else max(at - 1, 0)
        pair = dialogue[start : start + 2]
        if [one.kind in USERS_KINDS for one in pair] == [True, False] and passage in pair:
            return pair
    return [passage]


def _reply(dialogue: list[Passage], last: Passage) -> list[Passage]:
    if last.kind != "concluded":
        return []
    following = dialogue[dialogue.index(last) + 1 :][:1]
    return [one for one in following if one.kind in USERS_KINDS and len(one.text) <= _REPLY_CHARACTERS]
