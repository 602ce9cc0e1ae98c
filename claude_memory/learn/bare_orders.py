"""Puts bare orders in force, for a person who runs plain `reflect`. Code reads no other words of the user's."""

from typing import Any

from claude_memory.core.period import ALWAYS
from claude_memory.diary.diary import Diary
from claude_memory.diary.entry import Line, moment
from claude_memory.guards import suggesting
from claude_memory.learn import categories, quotes, remember, saving
from claude_memory.patterns import adding
from claude_memory.store.change import Change
from claude_memory.store.index.entries import Entries, Listing
from claude_memory.store.index.passages import USERS_KINDS, Passage, Passages
from claude_memory.store.tombstones import Tombstones
from claude_memory.text import orders, sameness, shared_words, terms

_SESSIONS_TO_LAST = 3
_MOST_PROMPTS = 5_000


def learn(change: Change, diary: Diary, listed: Listing, line: Line) -> saving.Saved | None:
    """Learns the prompt if once is enough for it."""
    order = _order(line)
    if not order or not (order.is_marked or suggesting.names_a_command(order.text)):
        return None
    return _save(change, diary, listed, line, order.text)


def learn_repeated(change: Change, diary: Diary, listed: Listing, line: Line, passages: Passages) -> list[saving.Saved]:
    """Any other "always" or "never" is learned once it was typed in three sessions of a project."""
    order, project = _order(line), remember.project_of(listed, line)
    if not order:
        return []
    if adding.find_same(change, order.text, project):
        saves = [_save(change, diary, listed, line, order.text)]
    elif len(places := _by_session(passages, order.text, project)) >= _SESSIONS_TO_LAST:
        saves = [_save(change, diary, diary.resolve(one.entry), _as_line(one), order.text) for one in places]
    else:
        saves = []
    return [saved for saved in saves if saved]


def _order(line: Line) -> orders.Order | None:
    """One that points at something else, or is for now, is left to the model."""
    order = orders.read(line.text) if line.kind in USERS_KINDS else None
    is_plain = order and shared_words.telling_terms(order.text) and not quotes.is_for_now(line.text, line.text)
    return order if is_plain else None


def _by_session(passages: Passages, text: str, project: str | None) -> list[Passage]:
    """One place where the order was typed in each session, the oldest first."""
    phrase = " ".join(terms.every(text))
    found = passages.rank([phrase], _MOST_PROMPTS, Entries(project=project or ""), ALWAYS, users_only=True)
    same = [one for one in found if (order := orders.read(one.text)) and sameness.key(order.text) == sameness.key(text)]
    return sorted({one.session or one.entry: one for one in same}.values(), key=lambda one: one.at)


def _as_line(passage: Passage) -> Line:
    line = Line(passage.kind, passage.text, passage.at)
    line.project = passage.project
    return line


def _save(change: Change, diary: Diary, listed: Listing, line: Line, text: str) -> saving.Saved | None:
    seen, project = remember.sighting(diary, listed), remember.project_of(listed, line)
    seen.quote, seen.at = line.text, moment(line.at) or seen.at
    is_private = diary.private_lines.hides(line.text, listed.name, listed.session)
    if is_private or change.store.excludes(project) or Tombstones(change.store).cover(text, seen.at):
        return None
    if any(saving.quotes_the_same(memory, seen) for memory in saving.citing(change, seen)):
        return None  # Claude has saved this sentence, perhaps in better words.
    text = adding.clean_text(text)
    if_new: dict[str, Any] = {"kind": "preference", "category": categories.of(text)}
    if guard := suggesting.guard_for(text):
        if_new["guard"] = guard
    return saving.save(change, saving.Draft(text, project, seen, {}, if_new))
