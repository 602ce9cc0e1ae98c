"""Ranks the diary's passages. A prompt and the conclusion that answers it are one result."""

from typing import NamedTuple

from claude_memory.core.period import Period
from claude_memory.index.diary import Diary, Entries
from claude_memory.index.passages import PROMPT_KINDS, Passage, Passages
from claude_memory.search import lexical, query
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


def search(diary: Diary, text: str, limit: int, period: Period, among: Entries) -> list[Hit]:
    passages = Passages(diary)
    scores = _by_words(passages, text, max(2 * limit, _CANDIDATES), period, among)
    if scores and terms.of_query(text) and query.by_meaning():
        from claude_memory.search import semantic

        fused = semantic.rescore(diary.store, text, [(passage.text, score) for passage, score in scores.items()])
        scores = dict(zip(scores, fused, strict=True))

    dialogues = {name: passages.dialogue(name) for name in {passage.entry for passage in scores}}
    hits: dict[tuple[Passage, ...], Hit] = {}
    for passage in sorted(scores, key=scores.__getitem__, reverse=True):
        dialogue = [one for one in dialogues[passage.entry] if one.project == passage.project]
        turn = _turn(dialogue, passage)
        others = sum(scores.get(other, 0.0) for other in turn if other != passage)
        score = scores[passage] + _SECOND_SHARE * others
        hits.setdefault(tuple(turn), Hit(score, passage, turn + _reply(dialogue, turn[-1])))
    return sorted(hits.values(), key=lambda hit: hit.score, reverse=True)[:limit]


def _by_words(passages: Passages, text: str, limit: int, period: Period, among: Entries) -> dict[Passage, float]:
    wanted = list(dict.fromkeys(terms.of_query(text)))
    if len(wanted) > lexical.MAX_TERMS:
        counts = {term: passages.frequency(term) for term in wanted}
        wanted = sorted((term for term in wanted if counts[term]), key=counts.__getitem__)[: lexical.MAX_TERMS]
    # Stop words alone are looked for as a phrase.
    return passages.rank(wanted or [" ".join(terms.every(text)[: lexical.MAX_TERMS])], limit, among, period)


def _turn(dialogue: list[Passage], passage: Passage) -> list[Passage]:
    """The prompt and conclusion of which this is one, or else this alone."""
    if passage in dialogue:
        at = dialogue.index(passage)
        start = at if passage.kind in PROMPT_KINDS else max(at - 1, 0)
        pair = dialogue[start : start + 2]
        if [one.kind in PROMPT_KINDS for one in pair] == [True, False] and passage in pair:
            return pair
    return [passage]


def _reply(dialogue: list[Passage], last: Passage) -> list[Passage]:
    if last.kind != "concluded":
        return []
    following = dialogue[dialogue.index(last) + 1 :][:1]
    return [one for one in following if one.kind in PROMPT_KINDS and len(one.text) <= _REPLY_CHARACTERS]
