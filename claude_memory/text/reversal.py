"""Detects a lesson that seems to say the opposite of the user's words. The result is only a question to the user."""

import re

from claude_memory.text import conflicts, english, shared_words, stances, terms

# "Why did you delete it?" complains about an action, and does not ask for it.
_COMPLAINING_QUESTION = r"(?i)\W*(?:why|who)\b"


def lesson_contradicts_quote(lesson_text: str, quote_text: str) -> bool:
    """True if a lesson seems to ask for what the user's quoted words ban, or to ban what they ask for."""
    lesson = english.parse_wants_and_bans(lesson_text)
    quote = english.parse_wants_and_bans(quote_text)
    if any(_asks_for_banned_action(lesson, ban, ban_source=quote) for ban in quote.bans):
        return True

    # A ban that the quote lacks may be the right answer to a complaint, such as "you deleted the tests".
    if lesson.bans and not quote.bans and not _quote_requests_banned_verb(quote_text, lesson):
        return False

    if lesson.bans and quote.bans:
        # "Don't forget to lint" is not "don't lint".
        only_one_is_double_negative = _has_double_negative(quote) != _has_double_negative(lesson)
        return only_one_is_double_negative and _banned_terms(lesson) <= _banned_terms(quote)

    want_something_in_common = shared_words.shared_terms(lesson.wanted, quote.wanted)
    if not want_something_in_common:
        if any(_asks_for_banned_action(quote, ban, ban_source=lesson) for ban in lesson.bans):
            return True

    quote_stance = stances.parse_stance(english.remove_complaint_negations(quote_text))
    return conflicts.grade_contradiction(stances.parse_stance(lesson_text), quote_stance) is not None


def _banned_terms(parsed: english.WantsAndBans) -> set[str]:
    """Return the distinctive terms of everything that a text bans."""
    return shared_words.distinctive_terms(" ".join(ban.banned for ban in parsed.bans))


def _has_double_negative(parsed: english.WantsAndBans) -> bool:
    """True if a text bans a negative verb, as in "don't forget" or "never skip"."""
    return not _banned_terms(parsed).isdisjoint(conflicts.NEGATIVE_VERBS)


def _asks_for_banned_action(request: english.WantsAndBans, ban: english.Ban, ban_source: english.WantsAndBans) -> bool:
    """True if `request` asks for most of what `ban` forbids, or for nothing else. `ban_source` is the ban's text."""
    wanted = shared_words.distinctive_terms(request.wanted) - _banned_terms(request)
    banned = shared_words.distinctive_terms(ban.banned) - shared_words.distinctive_terms(ban_source.wanted)
    if not wanted & banned:
        return False

    # The first term is usually the banned verb.
    first_banned = next(term for term in terms.terms_for_indexing(ban.banned) if term in banned)
    if first_banned in _banned_terms(request) or wanted & shared_words.distinctive_terms(ban.exception):
        return False
    if wanted & (conflicts.NEGATIVE_VERBS - banned):
        return False  # "Omit X" agrees with "never X".

    wants_nothing_else = wanted <= banned
    if first_banned in wanted:
        return wants_nothing_else or 2 * len(wanted & banned) > len(banned)
    # "Don't forget the tests" asks for the tests.
    return wants_nothing_else and first_banned not in conflicts.NEGATIVE_VERBS


def _quote_requests_banned_verb(quote_text: str, lesson: english.WantsAndBans) -> bool:
    """True if the user's words open with a verb that the lesson bans, or contain that verb in exactly the same form."""
    if re.match(_COMPLAINING_QUESTION, quote_text):
        return False

    banned_verbs = []
    for ban in lesson.bans:
        banned_verbs += terms.tokenize(ban.banned)[:1]

    quote_words = terms.tokenize(quote_text.lower())
    if quote_words and terms.stem(quote_words[0]) in terms.stems(banned_verbs):
        return True
    return not set(banned_verbs).isdisjoint(quote_words)
