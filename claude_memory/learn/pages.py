"""The next page of leads for a model to read. One page holds one project's."""

from collections import Counter, defaultdict
from collections.abc import Callable
from math import log, log2, sqrt
from typing import Any, NamedTuple

from claude_memory.core import known_projects
from claude_memory.core.memory import Memory
from claude_memory.diary.diary import Diary
from claude_memory.learn import leads
from claude_memory.learn.leads import Lead
from claude_memory.learn.ledger import Ledger
from claude_memory.store.change import Change
from claude_memory.store.index.entries import EVERY_ENTRY
from claude_memory.store.index.filters import LIVE
from claude_memory.store.index.passages import Passage, Passages
from claude_memory.store.store import Store
from claude_memory.text import plain, shared_words

# The client passes on 29,000 characters of a command's output.
_PAGE_CHARACTERS = 27_000
_STORED_CHARACTERS, _EARLIER_CHARACTERS = 2_500, 2_500
_LINE_OVERHEAD = 11  # a lead's number and session
# How much of one prompt is shown: plenty while all fit on a page, and less in a backlog.
_AMPLE, _SPARING = 600, 170
_ALIKE = 0.3  # a cosine
_COMPARED = 3_000  # the shortest leads; the others wait for later pages anyway
_POSTINGS = 400


class Page(NamedTuple):
    number: int | None  # None when nothing is left to read
    project: str
    leads: list[Lead]
    resembles: dict[str, list[Lead]]  # by a lead's first mark: earlier leads that are in no lesson yet
    numbers: dict[str, int]  # by mark
    stored: list[Memory]
    unlisted: int  # stored patterns for which there was no room
    sessions: dict[str, int]  # a number for each, the same on every page
    remaining: int
    elsewhere: dict[str, int]  # leads that wait in projects not asked for

    def as_data(self) -> dict[str, Any]:
        return _data(self)


def waiting_by_project(store: Store) -> dict[str, int]:
    found = leads.unread(Passages(Diary(store)), Ledger(store), EVERY_ENTRY)
    return dict(Counter(passage.project for passage in found).most_common())


def following(store: Store, all_projects: bool = False) -> Page:
    passages = Passages(Diary(store))
    with store:
        ledger = Ledger(store)
        unread = leads.unread(passages, ledger, EVERY_ENTRY)
        counts = Counter(passage.project for passage in unread)
        wanted = [project for project in reversed(store.scopes) if project in counts or project == store.project_key]
        wanted = [project for project in wanted if not store.excludes(project)]
        wanted += [project for project, _ in counts.most_common() if all_projects and project not in wanted]
        elsewhere = {project: number for project, number in counts.most_common() if project not in wanted}
        for project in wanted:
            own = [passage for passage in unread if passage.project == project]
            if chosen := _choose(own, leads.failures(passages, ledger, project), has_earlier=bool(ledger.read)):
                shown = sum(len(lead.places) for lead in chosen if lead.kind != "failed")
                remaining = sum(counts[one] for one in wanted) - shown
                return _page(store, passages, ledger, project, chosen)._replace(
                    remaining=remaining, elsewhere=elsewhere
                )
    return Page(None, "", [], {}, {}, [], 0, {}, 0, elsewhere)


def _size(lead: Lead) -> int:
    return len(lead.text) + _LINE_OVERHEAD + (len(lead.after) + 10 if lead.after else 0) + 4 * lead.text.count("@")


def _choose(unread: list[Passage], failures: list[Lead], has_earlier: bool) -> list[Lead]:
    room = (
        _PAGE_CHARACTERS - _STORED_CHARACTERS - sum(map(_size, failures)) - (_EARLIER_CHARACTERS if has_earlier else 0)
    )
    ample = leads.folded(unread, _AMPLE) if len(unread) * _LINE_OVERHEAD < room else []
    candidates = ample if ample and sum(map(_size, ample)) <= room else leads.folded(unread, _SPARING)
    return _arranged(candidates, _size, room) + failures


def _page(store: Store, passages: Passages, ledger: Ledger, project: str, chosen: list[Lead]) -> Page:
    with Change(store, None) as change:
        names = known_projects.load().names(project)
        known = list(filter(LIVE.matches, change.catalog.of_projects(["", *names])))
        room = min(_PAGE_CHARACTERS - _STORED_CHARACTERS - sum(map(_size, chosen)), _EARLIER_CHARACTERS)
        resembles = _resembling(passages, ledger, chosen, known, room)
        earlier = [mark for found in resembles.values() for lead in found for mark in lead.marks]
        number = ledger.note_page(change, project, [mark for lead in chosen for mark in lead.marks], earlier)
    stored = _nearest(known, chosen)
    every = dict.fromkeys(one.session or one.name for one in Diary(store).whole_listing())
    sessions = {session: at for at, session in enumerate(every, 1)}
    return Page(number, project, chosen, resembles, ledger.numbers, stored, len(known) - len(stored), sessions, 0, {})


def _resembling(
    passages: Passages, ledger: Ledger, chosen: list[Lead], known: list[Memory], room: int
) -> dict[str, list[Lead]]:
    """So that a first mention in March meets a third in May."""
    used = {(seen.get("source"), seen["at"]) for memory in known for seen in memory.fields.get("sightings", ())}
    found: dict[str, list[Lead]] = {}
    given: set[str] = set()
    for lead in chosen if ledger.read else ():
        unused = [one for one in leads.resembling(passages, ledger, lead) if (f"diary/{one.entry}", one.at) not in used]
        for earlier in leads.folded(unused, _SPARING):
            room -= _LINE_OVERHEAD + (0 if earlier.marks[0] in given else _size(earlier))
            if room < 0:
                return found
            given.add(earlier.marks[0])
            found.setdefault(lead.marks[0], []).append(earlier)
    return found


def _nearest(known: list[Memory], chosen: list[Lead]) -> list[Memory]:
    """The stored patterns, or as many as fit of those that share most with the page."""
    words = set().union(*(shared_words.telling_terms(lead.text) for lead in chosen))

    def likelihood(memory: Memory) -> tuple[float, int]:
        own = shared_words.telling_terms(memory.text)
        return len(own & words) / (len(own) + 1), memory.fields["occurrences"]

    nearest, room = [], _STORED_CHARACTERS
    for memory in sorted(known, key=likelihood, reverse=True):
        room -= min(len(memory.text), _SPARING) + 24
        if room < 0:
            break
        nearest.append(memory)
    return nearest


def _data(page: Page) -> dict[str, Any]:
    def described(lead: Lead) -> list[dict[str, Any]]:
        earlier = [page.numbers[mark] for one in page.resembles.get(lead.marks[0], ()) for mark in one.marks]
        optional = {"after": lead.after, "resembles": earlier, "kind": "" if lead.kind == "said" else lead.kind}
        places = {place.mark: place for place in lead.places}
        return [
            {"id": page.numbers[mark], "session": place.session or place.entry, "text": lead.text}
            | {name: value for name, value in optional.items() if value}
            for mark, place in places.items()
        ]

    return {
        "page": None if page.number is None else str(page.number),
        "project": page.project or None,
        "remaining": page.remaining,
        "leads": [one for lead in page.leads for one in described(lead)],
        "earlier": [one for lead in _earlier(page) for one in described(lead)],
        "patterns": {memory.short: memory.text for memory in page.stored},
        "more_patterns": page.unlisted,
        "elsewhere": page.elsewhere,
    }


def as_text(page: Page) -> str:
    """A third of the tokens of `as_data`."""
    cut = [f"And {page.unlisted:,} more, not shown. Look for a lesson with `claude-memory query` before you save it."]
    sections = {
        "Stored patterns (id, sessions, text):": [*map(_stored_line, page.stored), *(cut if page.unlisted else ())],
        "The user's words (lead, session, text). xN: said so in N sessions. ~N: like earlier lead N.": [
            _line(page, lead) for lead in page.leads if lead.kind == "said"
        ],
        "Earlier leads that are in no lesson yet:": [_line(page, lead) for lead in _earlier(page)],
        "Not the user's words: failures that recur, and notes:": [
            _line(page, lead) for lead in page.leads if lead.kind != "said"
        ],
    }
    lines = [f"Page {page.number}, of {page.project or 'no project'}. {page.remaining:,} leads remain after it."]
    for title, section in sections.items():
        lines += [title, *section] if section else []
    # The client would attach any file that is named after an @.
    return "\n".join(lines).replace("@", "(at)")


def _earlier(page: Page) -> list[Lead]:
    return list({lead.marks[0]: lead for found in page.resembles.values() for lead in found}.values())


def _stored_line(memory: Memory) -> str:
    status = "" if memory.is_users_own else " (a claim)"
    return f"{memory.short} x{memory.fields['occurrences']} {plain.line(memory.text, _SPARING)}{status}"


def _line(page: Page, lead: Lead) -> str:
    sessions = lead.sessions
    where = f"x{len(sessions)}" if len(sessions) > 1 else f"s{page.sessions[min(sessions)]}"
    parts = [str(page.numbers[lead.marks[0]]), where]
    parts += [f"~{page.numbers[earlier.marks[0]]}" for earlier in page.resembles.get(lead.marks[0], ())]
    return plain.line(" ".join([*parts, lead.text, f"[after: {lead.after}]" if lead.after else ""]))


def _arranged(leads: list[Lead], size: Callable[[Lead], int], room: int) -> list[Lead]:
    """Short leads teach most for their room, and those that recur more still. Like is put with like."""
    leads = sorted(leads, key=size)[:_COMPARED]
    neighbours = _neighbours(leads)
    sessions = [lead.sessions for lead in leads]
    recurrence = [len(sessions[at].union(*(sessions[other] for other in near))) for at, near in enumerate(neighbours)]
    chosen: set[int] = set()
    for at in sorted(range(len(leads)), key=lambda at: size(leads[at]) / (1 + log2(recurrence[at]))):
        room -= size(leads[at])
        if room < 0 and chosen:
            break
        chosen.add(at)
    ordered: dict[int, None] = {}
    for at in sorted(chosen, key=lambda at: (-recurrence[at], at)):
        if at not in ordered:
            ordered |= dict.fromkeys([at, *(other for other in neighbours[at] if other in chosen)])
    return [leads[at] for at in ordered]


def _neighbours(leads: list[Lead]) -> list[list[int]]:
    """For each lead, those that are like it, the nearest first."""
    words = [sorted(shared_words.telling_terms(lead.text)) for lead in leads]
    holders: dict[str, list[int]] = {}
    for at, own in enumerate(words):
        for term in own:
            holders.setdefault(term, []).append(at)
    weight = {term: log(1 + len(leads) / len(found)) ** 2 for term, found in holders.items()}
    lengths = [sqrt(sum(map(weight.__getitem__, own))) or 1 for own in words]
    neighbours = []
    for at, own in enumerate(words):
        shared: defaultdict[int, float] = defaultdict(float)
        for term in own:
            for other in holders[term][:_POSTINGS]:
                shared[other] += weight[term]
        cosines = {other: total / lengths[at] / lengths[other] for other, total in shared.items() if other != at}
        neighbours.append(sorted((one for one in cosines if cosines[one] >= _ALIKE), key=lambda one: -cosines[one]))
    return neighbours
