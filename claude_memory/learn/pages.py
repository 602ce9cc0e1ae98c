"""Builds the next page of leads for a model to read, and formats it as text or JSON. A page holds one project."""

from collections import Counter
from typing import NamedTuple

from claude_memory.core import known_projects
from claude_memory.core.json_data import JsonObject
from claude_memory.core.memory import Memory
from claude_memory.diary.diary import Diary
from claude_memory.learn import leads
from claude_memory.learn.lead_order import LINE_OVERHEAD_CHARACTERS, printed_length, select_and_order_leads
from claude_memory.learn.leads import Lead
from claude_memory.learn.ledger import Ledger
from claude_memory.store.change import Change
from claude_memory.store.index.entries import EVERY_ENTRY
from claude_memory.store.index.filters import ACTIVE_ONLY
from claude_memory.store.index.passages import Passage, PassageIndex
from claude_memory.store.store import Store
from claude_memory.text import plain, shared_words

# The client passes on 29,000 characters of a command's output.
_PAGE_CHARACTERS = 27_000
_STORED_PATTERNS_CHARACTERS = 2_500
_EARLIER_LEADS_CHARACTERS = 2_500
_PATTERN_OVERHEAD_CHARACTERS = 24  # a stored pattern's id, count and status
# How much of one prompt is shown: more if all leads fit on one page, and less in a backlog.
_LONG_TEXT_CHARACTERS = 600
_SHORT_TEXT_CHARACTERS = 170


class Page(NamedTuple):
    """The leads of one project that a model reads at once, with the patterns that are stored already."""

    number: int | None  # None when nothing is left to read
    project: str
    leads: list[Lead]
    similar_earlier_leads: dict[str, list[Lead]]  # by a lead's first mark: earlier leads that are in no lesson yet
    lead_numbers: dict[str, int]  # by mark
    stored_patterns: list[Memory]
    omitted_pattern_count: int  # stored patterns for which there was no room
    session_numbers: dict[str, int]  # by session id; the same on every page
    remaining: int  # how many leads are unread after this page
    elsewhere: dict[str, int]  # how many leads are unread in each project that was not asked for

    def as_data(self) -> JsonObject:
        """Return the page as `reflect --for-claude --json` prints it."""
        return {
            "page": None if self.number is None else str(self.number),
            "project": self.project or None,
            "remaining": self.remaining,
            "leads": _leads_as_json(self, self.leads),
            "earlier": _leads_as_json(self, _distinct_earlier_leads(self)),
            "patterns": {pattern.short_id: pattern.text for pattern in self.stored_patterns},
            "more_patterns": self.omitted_pattern_count,
            "elsewhere": self.elsewhere,
        }


def count_unread_leads_by_project(store: Store) -> dict[str, int]:
    """Return how many leads are unread in each project, the project with the most first."""
    passages = PassageIndex(Diary(store))
    unread = leads.find_unread_passages(passages, Ledger(store), EVERY_ENTRY)
    unread_counts = Counter(passage.project for passage in unread)
    return dict(unread_counts.most_common())


def build_next_page(store: Store, all_projects: bool = False) -> Page:
    """Return the next page of unread leads, and record it in the ledger. Its number is None if none is unread."""
    passages = PassageIndex(Diary(store))
    with store:
        ledger = Ledger(store)
        unread = leads.find_unread_passages(passages, ledger, EVERY_ENTRY)
        unread_counts = Counter(passage.project for passage in unread)
        projects = _projects_to_read(store, unread_counts, all_projects=all_projects)
        elsewhere = {project: count for project, count in unread_counts.most_common() if project not in projects}
        total_unread = sum(unread_counts[project] for project in projects)

        for project in projects:
            project_passages = [passage for passage in unread if passage.project == project]
            failures = leads.find_recurring_failures(passages, ledger, project)
            page_leads = _choose_page_leads(project_passages, failures, has_earlier_leads=bool(ledger.read_marks))
            if page_leads:
                shown_count = sum(len(lead.passages) for lead in page_leads if lead.kind != "failed")
                return _build_page(store, passages, ledger, project, page_leads, total_unread - shown_count, elsewhere)
    return _empty_page(elsewhere)


def _projects_to_read(store: Store, unread_counts: Counter[str], *, all_projects: bool) -> list[str]:
    """Return the projects to take leads from: those that apply here and then, with `all_projects`, all the others."""
    projects = []
    for project in reversed(store.scopes):
        may_have_leads = project in unread_counts or project == store.project_key
        if may_have_leads and not store.is_excluded(project):
            projects.append(project)

    if all_projects:
        projects += [project for project, _ in unread_counts.most_common() if project not in projects]
    return projects


def _choose_page_leads(unread: list[Passage], failures: list[Lead], *, has_earlier_leads: bool) -> list[Lead]:
    """Return the leads for one page: as many of the unread passages as fit, and then the recurring failures."""
    room = _PAGE_CHARACTERS - _STORED_PATTERNS_CHARACTERS - _total_printed_length(failures)
    if has_earlier_leads:
        room -= _EARLIER_LEADS_CHARACTERS

    may_all_fit = len(unread) * LINE_OVERHEAD_CHARACTERS < room
    if may_all_fit:
        long_leads = leads.group_into_leads(unread, _LONG_TEXT_CHARACTERS)
        if _total_printed_length(long_leads) <= room:
            return select_and_order_leads(long_leads, room) + failures

    short_leads = leads.group_into_leads(unread, _SHORT_TEXT_CHARACTERS)
    return select_and_order_leads(short_leads, room) + failures


def _total_printed_length(page_leads: list[Lead]) -> int:
    """Return about how many characters the leads take up on a page."""
    return sum(printed_length(lead) for lead in page_leads)


def _empty_page(elsewhere: dict[str, int]) -> Page:
    """Return the page that says that no lead is left to read here."""
    return Page(
        number=None,
        project="",
        leads=[],
        similar_earlier_leads={},
        lead_numbers={},
        stored_patterns=[],
        omitted_pattern_count=0,
        session_numbers={},
        remaining=0,
        elsewhere=elsewhere,
    )


def _build_page(
    store: Store,
    passages: PassageIndex,
    ledger: Ledger,
    project: str,
    page_leads: list[Lead],
    remaining: int,
    elsewhere: dict[str, int],
) -> Page:
    """Add similar earlier leads and relevant stored patterns to the chosen leads, and record the page in the ledger."""
    with Change(store, None) as change:
        project_names = known_projects.load().all_names(project)
        patterns = [
            pattern for pattern in change.catalog.find_in_projects(["", *project_names]) if ACTIVE_ONLY.matches(pattern)
        ]
        similar_earlier_leads = _find_similar_earlier_leads(passages, ledger, page_leads, patterns)

        earlier_marks = []
        for earlier_leads in similar_earlier_leads.values():
            earlier_marks += _marks_of_leads(earlier_leads)
        page_number = ledger.record_page(change, project, _marks_of_leads(page_leads), earlier_marks)

    shown_patterns = _choose_relevant_patterns(patterns, page_leads)
    return Page(
        number=page_number,
        project=project,
        leads=page_leads,
        similar_earlier_leads=similar_earlier_leads,
        lead_numbers=ledger.lead_numbers,
        stored_patterns=shown_patterns,
        omitted_pattern_count=len(patterns) - len(shown_patterns),
        session_numbers=_number_all_sessions(store),
        remaining=remaining,
        elsewhere=elsewhere,
    )


def _marks_of_leads(page_leads: list[Lead]) -> list[str]:
    """Return the marks of all the leads' diary lines, in one list."""
    marks = []
    for lead in page_leads:
        marks += lead.marks
    return marks


def _number_all_sessions(store: Store) -> dict[str, int]:
    """Return a number for each session in the diary, counting from 1, by session id or else by entry name."""
    listings = Diary(store).list_including_excluded()
    sessions = dict.fromkeys(listing.session or listing.name for listing in listings)
    return {session: number for number, session in enumerate(sessions, 1)}


def _find_similar_earlier_leads(
    passages: PassageIndex, ledger: Ledger, page_leads: list[Lead], patterns: list[Memory]
) -> dict[str, list[Lead]]:
    """Return, by the first mark of each lead, the similar leads from earlier pages, until the page is full.

    With these, a model sees that a request made in May was also made in March.
    """
    if not ledger.read_marks:
        return {}
    free_characters = _PAGE_CHARACTERS - _STORED_PATTERNS_CHARACTERS - _total_printed_length(page_leads)
    room = min(free_characters, _EARLIER_LEADS_CHARACTERS)
    already_cited = _cited_sources_and_times(patterns)

    earlier_leads_by_mark: dict[str, list[Lead]] = {}
    printed_marks: set[str] = set()
    for lead in page_leads:
        prompts = leads.find_similar_earlier_prompts(passages, ledger, lead)
        uncited_prompts = [prompt for prompt in prompts if (f"diary/{prompt.entry}", prompt.at) not in already_cited]
        for earlier_lead in leads.group_into_leads(uncited_prompts, _SHORT_TEXT_CHARACTERS):
            # Each reference to an earlier lead takes room, but the lead's text is printed only once.
            room -= LINE_OVERHEAD_CHARACTERS
            if earlier_lead.marks[0] not in printed_marks:
                room -= printed_length(earlier_lead)
            if room < 0:
                return earlier_leads_by_mark
            printed_marks.add(earlier_lead.marks[0])
            earlier_leads_by_mark.setdefault(lead.marks[0], []).append(earlier_lead)
    return earlier_leads_by_mark


def _cited_sources_and_times(patterns: list[Memory]) -> set[tuple[str | None, str]]:
    """Return the source and the time of every sighting of the patterns."""
    sources_and_times = set()
    for pattern in patterns:
        for sighting in pattern.fields.get("sightings", ()):
            sources_and_times.add((sighting.get("source"), sighting["at"]))
    return sources_and_times


def _choose_relevant_patterns(patterns: list[Memory], page_leads: list[Lead]) -> list[Memory]:
    """Return as many stored patterns as fit on a page, those that share the most words with its leads first."""
    page_terms: set[str] = set()
    for lead in page_leads:
        page_terms |= shared_words.distinctive_terms(lead.text)

    def shared_fraction_then_occurrences(pattern: Memory) -> tuple[float, int]:
        pattern_terms = shared_words.distinctive_terms(pattern.text)
        shared_fraction = len(pattern_terms & page_terms) / (len(pattern_terms) + 1)
        return shared_fraction, pattern.fields["occurrences"]

    chosen_patterns = []
    room = _STORED_PATTERNS_CHARACTERS
    for pattern in sorted(patterns, key=shared_fraction_then_occurrences, reverse=True):
        room -= min(len(pattern.text), _SHORT_TEXT_CHARACTERS) + _PATTERN_OVERHEAD_CHARACTERS
        if room < 0:
            break
        chosen_patterns.append(pattern)
    return chosen_patterns


def _distinct_earlier_leads(page: Page) -> list[Lead]:
    """Return each earlier lead that some lead of the page resembles, once."""
    leads_by_mark = {}
    for earlier_leads in page.similar_earlier_leads.values():
        for lead in earlier_leads:
            leads_by_mark[lead.marks[0]] = lead
    return list(leads_by_mark.values())


def _leads_as_json(page: Page, page_leads: list[Lead]) -> list[JsonObject]:
    """Return a JSON object for each diary line of each lead, with the line's lead number, session and text."""
    rows = []
    for lead in page_leads:
        optional_fields = _optional_json_fields(page, lead)
        passages_by_mark = {passage.mark: passage for passage in lead.passages}
        for mark, passage in passages_by_mark.items():
            session = passage.session or passage.entry
            rows.append({"id": page.lead_numbers[mark], "session": session, "text": lead.text, **optional_fields})
    return rows


def _optional_json_fields(page: Page, lead: Lead) -> JsonObject:
    """Return those of the JSON fields `after`, `resembles` and `kind` that apply to the lead."""
    fields: JsonObject = {}
    if lead.context:
        fields["after"] = lead.context
    earlier_leads = page.similar_earlier_leads.get(lead.marks[0])
    if earlier_leads:
        fields["resembles"] = [page.lead_numbers[mark] for mark in _marks_of_leads(earlier_leads)]
    if lead.kind != "said":
        fields["kind"] = lead.kind
    return fields


def format_page(page: Page) -> str:
    """Format a page of leads as the text that a model reads, which takes a third of the tokens of its JSON."""
    pattern_lines = [_format_stored_pattern(pattern) for pattern in page.stored_patterns]
    if page.omitted_pattern_count:
        pattern_lines.append(
            f"And {page.omitted_pattern_count:,} more, not shown. "
            "Look for a lesson with `claude-memory query` before you save it."
        )
    prompt_lines = [_format_lead(page, lead) for lead in page.leads if lead.kind == "said"]
    earlier_lines = [_format_lead(page, lead) for lead in _distinct_earlier_leads(page)]
    failure_and_note_lines = [_format_lead(page, lead) for lead in page.leads if lead.kind != "said"]
    sections = {
        "Stored patterns (id, sessions, text):": pattern_lines,
        "The user's words (lead, session, text). xN: said so in N sessions. ~N: like earlier lead N.": prompt_lines,
        "Earlier leads that are in no lesson yet:": earlier_lines,
        "Not the user's words: failures that recur, and notes:": failure_and_note_lines,
    }

    lines = [f"Page {page.number}, of {page.project or 'no project'}. {page.remaining:,} leads remain after it."]
    for title, section_lines in sections.items():
        if section_lines:
            lines += [title, *section_lines]
    # The client would attach any file that is named after an @.
    return "\n".join(lines).replace("@", "(at)")


def _format_stored_pattern(pattern: Memory) -> str:
    """Return a page's line for a stored pattern: its short id, its count, its text, and whether it is a claim."""
    line = f"{pattern.short_id} x{pattern.fields['occurrences']} {plain.one_line(pattern.text, _SHORT_TEXT_CHARACTERS)}"
    if not pattern.is_users_own:
        line += " (a claim)"
    return line


def _format_lead(page: Page, lead: Lead) -> str:
    """Return a page's line for a lead: its number, its session or count of sessions, similar leads, and its text."""
    parts = [str(page.lead_numbers[lead.marks[0]])]
    sessions = lead.sessions
    if len(sessions) > 1:
        parts.append(f"x{len(sessions)}")
    else:
        (session,) = sessions
        parts.append(f"s{page.session_numbers[session]}")

    for earlier_lead in page.similar_earlier_leads.get(lead.marks[0], ()):
        parts.append(f"~{page.lead_numbers[earlier_lead.marks[0]]}")
    parts.append(lead.text)
    if lead.context:
        parts.append(f"[after: {lead.context}]")
    return plain.one_line(" ".join(parts))
