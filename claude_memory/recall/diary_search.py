"""Lists and searches diary entries, and shows an entry together with the entries before and after it."""

import json
from typing import Literal, NamedTuple

from claude_memory.core import json_data
from claude_memory.core.json_data import JsonObject
from claude_memory.core.memory import Memory
from claude_memory.core.period import ALWAYS, Period
from claude_memory.diary import notes
from claude_memory.diary.diary import Diary
from claude_memory.diary.entry import NOTES_BY_CLAUDE_COMMENT, NOTES_BY_USER_COMMENT
from claude_memory.recall import search as pattern_search
from claude_memory.recall import search_terms
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.index.entries import PENDING, EntryFilter, IndexedEntry
from claude_memory.store.index.passages import PROMPT_KINDS, USER_PROMPT_KINDS, Passage, PassageIndex
from claude_memory.store.store import Store
from claude_memory.text import common_words, plain, terms

_TIMELINE_NEIGHBOURS = 3  # on each side
# An excerpt has room for the whole of a conclusion, where the answer usually is, and for the point of a prompt.
_CONCLUSION_EXCERPT_CHARACTERS = 1300
_OTHER_EXCERPT_CHARACTERS = 400
_MIN_CANDIDATES = 100
_MAX_PASSAGES = 100_000
# A prompt and its conclusion score as the better of the two, plus this fraction of the other.
_SECOND_PASSAGE_WEIGHT = 0.25
# A longer prompt starts something new. A shorter one, such as "ok go with that", is the decision.
_MAX_REPLY_CHARACTERS = 120


class TitledEntry(NamedTuple):
    """A diary entry as it is listed: its name, session and dates, and its title."""

    entry: str
    session: str
    project: str
    updated: str
    reflected: str
    title: str
    problem: str


class Excerpt(NamedTuple):
    """A passage of a diary entry, shortened to the part that matches a query."""

    at: str
    by: Literal["user", "claude", "script"]
    kind: str
    excerpt: str


class DiarySearchResult(NamedTuple):
    """One result of a diary search."""

    where: TitledEntry
    score: float
    best: Excerpt  # the passage that matched best
    exchange: list[Excerpt]  # that passage with its prompt, conclusion and reply, in order

    def as_data(self) -> JsonObject:
        """Return this result for JSON output, with the fields of the entry and the best excerpt at the top level."""
        return {
            **self.where._asdict(),
            **self.best._asdict(),
            "score": self.score,
            "exchange": json_data.to_json_data(self.exchange),
        }


class Timeline(NamedTuple):
    """A diary entry's text, the entries around it in time, and the patterns that were learned from it."""

    entry: TitledEntry
    text: str
    before: list[TitledEntry]
    after: list[TitledEntry]
    patterns: list[Memory]

    def as_data(self) -> JsonObject:
        """Return this timeline for JSON output, with the entry's text inside the `entry` object."""
        return {
            "entry": json_data.to_json_data(self.entry._asdict() | {"text": self.text}),
            "before": json_data.to_json_data(self.before),
            "after": json_data.to_json_data(self.after),
            "patterns": json_data.to_json_data(self.patterns),
        }


class _PassageHit(NamedTuple):
    score: float
    passage: Passage  # the passage that matched best
    exchange: list[Passage]  # that passage with its prompt, conclusion and reply, in order


def list_entries(store: Store, all_projects: bool = False, pending: bool = False) -> list[TitledEntry]:
    """List the diary's entries with their titles. With `pending`, list only those that /reflect has yet to read."""
    notes.capture_deferred_sessions_now(store)
    diary = Diary(store)
    if pending:
        entry_filter = EntryFilter(all_projects, states=PENDING)
    else:
        entry_filter = EntryFilter(all_projects, states=())
    return [_add_title(diary, listing) for listing in diary.select(entry_filter)]


def search_diary(
    store: Store, text: str, limit: int, all_projects: bool = False, period: Period = ALWAYS
) -> list[DiarySearchResult]:
    """Search the diary, and return the best-matching exchanges as excerpts, the best first."""
    pattern_search.check_query_length(text)
    notes.capture_deferred_sessions_now(store)
    diary = Diary(store)
    query_terms = set(terms.meaningful_terms(text))

    results = []
    for hit in _find_best_exchanges(diary, text, limit, period, EntryFilter(all_projects)):
        # A session may have worked in several projects, so the project is taken from the passage.
        listing = diary.resolve(hit.passage.entry)._replace(project=hit.passage.project)
        result = DiarySearchResult(
            where=_add_title(diary, listing),
            score=pattern_search.round_score(hit.score),
            best=_make_excerpt(diary, hit.passage, query_terms),
            exchange=[_make_excerpt(diary, passage, query_terms) for passage in hit.exchange],
        )
        results.append(result)
    return results


def find_matching_entries(store: Store, text: str) -> list[TitledEntry]:
    """Return every diary entry that has a passage with the query's words, the best match first."""
    pattern_search.check_query_length(text)
    notes.capture_deferred_sessions_now(store)
    diary = Diary(store)

    scores = _score_passages_by_words(PassageIndex(diary), text, _MAX_PASSAGES, ALWAYS, EntryFilter())
    entry_names = dict.fromkeys(passage.entry for passage in scores)
    return [_add_title(diary, diary.resolve(name)) for name in entry_names]


def build_timeline(store: Store, name: str) -> Timeline:
    """Return the entry with this name or session id, the entries before and after it, and the patterns that cite it."""
    diary = Diary(store)
    listing = diary.resolve(name)

    earlier_listings, later_listings = diary.neighbouring_entries(listing, _TIMELINE_NEIGHBOURS)
    before = [_add_title(diary, earlier) for earlier in earlier_listings]
    after = [_add_title(diary, later) for later in later_listings]
    citing_patterns = Catalog(store).find_citing_sources([listing.source])
    return Timeline(_add_title(diary, listing), diary.read(listing.name).text, before, after, citing_patterns)


def drop_weak_pattern_matches(
    diary_results: list[DiarySearchResult], memories: list[Memory], query: str
) -> list[Memory]:
    """If a diary search had results, drop the patterns that share only everyday words with the query, as noise."""
    if not diary_results:
        return memories
    distinctive_terms = set(terms.meaningful_terms(query)) - common_words.FILLER - common_words.ORDINARY
    if not distinctive_terms:
        return list(memories)

    relevant = []
    for memory in memories:
        all_fields_text = json.dumps(memory.fields, ensure_ascii=False)
        if distinctive_terms.intersection(terms.terms_for_indexing(all_fields_text)):
            relevant.append(memory)
    return relevant


def _add_title(diary: Diary, listing: IndexedEntry) -> TitledEntry:
    """Look up the title of a listed diary entry, and return the entry in the form that is shown to users."""
    return TitledEntry(
        entry=listing.source,
        session=listing.session,
        project=listing.project,
        updated=listing.updated,
        reflected=listing.reflected,
        title=diary.summary(listing).title,
        problem=listing.problem,
    )


def _make_excerpt(diary: Diary, passage: Passage, query_terms: set[str]) -> Excerpt:
    """Return a diary passage with its author, shortened to the part that best matches the query."""
    if passage.kind == "concluded":
        max_characters = _CONCLUSION_EXCERPT_CHARACTERS
    else:
        max_characters = _OTHER_EXCERPT_CHARACTERS
    text = _shorten_around_query(plain.one_line(passage.text), query_terms, max_characters)
    return Excerpt(passage.at, _passage_author(diary, passage), passage.kind, text)


def _passage_author(diary: Diary, passage: Passage) -> Literal["user", "claude", "script"]:
    """Return who wrote a diary passage. For a note, that is whoever the nearest byline above it names."""
    if passage.kind == "scripted":
        return "script"

    if passage.kind == "note":
        text_above = diary.read(passage.entry).notes.partition(passage.text)[0]
        is_by_user = text_above.rfind(NOTES_BY_USER_COMMENT) > text_above.rfind(NOTES_BY_CLAUDE_COMMENT)
    else:
        is_by_user = passage.kind in USER_PROMPT_KINDS

    if is_by_user:
        return "user"
    return "claude"


def _shorten_around_query(text: str, query_terms: set[str], max_characters: int) -> str:
    """Shorten a long text to the stretch of `max_characters` that contains the most query terms."""
    if len(text) <= max_characters:
        return text

    def count_query_terms_from(start: int) -> int:
        return len(query_terms.intersection(terms.all_terms(text[start : start + max_characters])))

    # The stretches that are tried overlap, and each starts at a word.
    starts = [text.rfind(" ", 0, offset) + 1 for offset in range(0, len(text), max_characters // 4)]
    best_start = max(starts, key=count_query_terms_from)
    if best_start > 0:
        text = f"…{text[best_start:]}"
    return plain.one_line(text, max_characters)


def _find_best_exchanges(diary: Diary, query: str, limit: int, period: Period, among: EntryFilter) -> list[_PassageHit]:
    """Return the passages that best match a query, the best first. A prompt and its conclusion are a single hit."""
    passages = PassageIndex(diary)
    scores = _score_passages_by_words(passages, query, max(2 * limit, _MIN_CANDIDATES), period, among)
    if scores and terms.meaningful_terms(query) and pattern_search.is_semantic_search_on():
        from claude_memory.recall import semantic

        scored_texts = [(passage.text, score) for passage, score in scores.items()]
        blended_scores = semantic.rescore_passages(diary.store, query, scored_texts)
        scores = dict(zip(scores, blended_scores, strict=True))

    entry_names = {passage.entry for passage in scores}
    dialogue_by_entry = {name: passages.dialogue(name) for name in entry_names}

    hits_by_turn: dict[tuple[Passage, ...], _PassageHit] = {}
    for passage in sorted(scores, key=scores.__getitem__, reverse=True):
        dialogue = [spoken for spoken in dialogue_by_entry[passage.entry] if spoken.project == passage.project]
        turn = _find_prompt_and_conclusion(dialogue, passage)
        partner_score = sum(scores.get(partner, 0.0) for partner in turn if partner != passage)
        score = scores[passage] + _SECOND_PASSAGE_WEIGHT * partner_score
        exchange = turn + _find_short_reply(dialogue, turn[-1])
        hits_by_turn.setdefault(tuple(turn), _PassageHit(score, passage, exchange))
    return sorted(hits_by_turn.values(), key=lambda hit: hit.score, reverse=True)[:limit]


def _score_passages_by_words(
    passages: PassageIndex, query: str, limit: int, period: Period, among: EntryFilter
) -> dict[Passage, float]:
    """Return the diary passages that have the query's terms, with their scores. A long query uses its rarest terms."""
    query_terms = list(dict.fromkeys(terms.meaningful_terms(query)))
    if len(query_terms) > search_terms.MAX_TERMS:
        frequencies = {term: passages.count_containing(term) for term in query_terms}
        terms_in_diary = [term for term in query_terms if frequencies[term]]
        query_terms = sorted(terms_in_diary, key=frequencies.__getitem__)[: search_terms.MAX_TERMS]

    if not query_terms:
        # A query of only stop words is searched for as one phrase.
        query_terms = [" ".join(terms.all_terms(query)[: search_terms.MAX_TERMS])]
    return passages.search(query_terms, limit, among, period)


def _find_prompt_and_conclusion(dialogue: list[Passage], passage: Passage) -> list[Passage]:
    """Return the pair of a prompt and Claude's conclusion that a passage belongs to, or else the passage alone."""
    if passage not in dialogue:
        return [passage]

    prompt_index = dialogue.index(passage)
    if passage.kind not in PROMPT_KINDS:
        prompt_index -= 1
    if not 0 <= prompt_index < len(dialogue) - 1:
        return [passage]

    prompt, conclusion = dialogue[prompt_index : prompt_index + 2]
    if prompt.kind in PROMPT_KINDS and conclusion.kind not in PROMPT_KINDS:
        return [prompt, conclusion]
    return [passage]


def _find_short_reply(dialogue: list[Passage], passage: Passage) -> list[Passage]:
    """Return, as a list of one, the short prompt that directly follows a conclusion. Return [] if there is none."""
    if passage.kind != "concluded":
        return []
    next_index = dialogue.index(passage) + 1
    if next_index == len(dialogue):
        return []

    reply = dialogue[next_index]
    if reply.kind in PROMPT_KINDS and len(reply.text) <= _MAX_REPLY_CHARACTERS:
        return [reply]
    return []
