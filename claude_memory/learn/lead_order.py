"""Chooses which leads fit on a page, and orders them so that similar leads stand together."""

from collections import defaultdict
from math import log, log2, sqrt

from claude_memory.learn.leads import Lead
from claude_memory.text import shared_words

LINE_OVERHEAD_CHARACTERS = 11  # a lead's number and session
_CONTEXT_OVERHEAD_CHARACTERS = len(" [after: ]")
_MIN_COSINE_SIMILARITY = 0.3
_MAX_LEADS_COMPARED = 3_000  # the shortest leads; the others wait for later pages anyway
_MAX_LEADS_PER_TERM = 400


def printed_length(lead: Lead) -> int:
    """Return about how many characters the lead takes up on a page."""
    # Each @ is printed as "(at)".
    length = LINE_OVERHEAD_CHARACTERS + len(lead.text) + len("(at)") * lead.text.count("@")
    if lead.context:
        length += _CONTEXT_OVERHEAD_CHARACTERS + len(lead.context)
    return length


def select_and_order_leads(candidates: list[Lead], max_characters: int) -> list[Lead]:
    """Return the leads that fit in `max_characters`, the most recurrent first, each followed by those similar to it."""
    leads = sorted(candidates, key=printed_length)[:_MAX_LEADS_COMPARED]
    similar_indexes = _find_similar_lead_indexes(leads)
    session_counts = _count_sessions_with_similar_leads(leads, similar_indexes)
    selected = _select_indexes_that_fit(leads, session_counts, max_characters)

    ordered: dict[int, None] = {}  # an ordered set of indexes
    for index in sorted(selected, key=lambda index: (-session_counts[index], index)):
        if index in ordered:
            continue
        ordered[index] = None
        for similar_index in similar_indexes[index]:
            if similar_index in selected:
                ordered[similar_index] = None
    return [leads[index] for index in ordered]


def _find_similar_lead_indexes(leads: list[Lead]) -> list[list[int]]:
    """For each lead, return the indexes of the leads that are similar to it by TF-IDF cosine, the nearest first."""
    terms_by_lead = [sorted(shared_words.distinctive_terms(lead.text)) for lead in leads]
    indexes_by_term: dict[str, list[int]] = {}
    for index, lead_terms in enumerate(terms_by_lead):
        for term in lead_terms:
            indexes_by_term.setdefault(term, []).append(index)

    squared_weights = {term: log(1 + len(leads) / len(indexes)) ** 2 for term, indexes in indexes_by_term.items()}
    vector_lengths = []
    for lead_terms in terms_by_lead:
        squared_length = sum(squared_weights[term] for term in lead_terms)
        vector_lengths.append(sqrt(squared_length) or 1)

    similar_indexes = []
    for index, lead_terms in enumerate(terms_by_lead):
        dot_products: defaultdict[int, float] = defaultdict(float)
        for term in lead_terms:
            for other_index in indexes_by_term[term][:_MAX_LEADS_PER_TERM]:
                dot_products[other_index] += squared_weights[term]

        cosines = {}
        for other_index, dot_product in dot_products.items():
            cosine = dot_product / vector_lengths[index] / vector_lengths[other_index]
            if cosine >= _MIN_COSINE_SIMILARITY and other_index != index:
                cosines[other_index] = cosine
        similar_indexes.append(sorted(cosines, key=cosines.__getitem__, reverse=True))
    return similar_indexes


def _count_sessions_with_similar_leads(leads: list[Lead], similar_indexes: list[list[int]]) -> list[int]:
    """For each lead, return the number of sessions in which that lead or a similar lead was said."""
    sessions_by_lead = [lead.sessions for lead in leads]
    session_counts = []
    for lead_sessions, indexes in zip(sessions_by_lead, similar_indexes, strict=True):
        similar_leads_sessions = [sessions_by_lead[index] for index in indexes]
        session_counts.append(len(lead_sessions.union(*similar_leads_sessions)))
    return session_counts


def _select_indexes_that_fit(leads: list[Lead], session_counts: list[int], max_characters: int) -> set[int]:
    """Return the indexes of the leads to print: as many as fit, and at least one. Short, recurring leads go first."""

    def length_discounted_by_recurrence(index: int) -> float:
        return printed_length(leads[index]) / (1 + log2(session_counts[index]))

    selected: set[int] = set()
    room = max_characters
    for index in sorted(range(len(leads)), key=length_discounted_by_recurrence):
        room -= printed_length(leads[index])
        if room < 0 and selected:
            break
        selected.add(index)
    return selected
