"""Whether a lesson seems to say the opposite of the user's words. That only raises a question for the user."""

import re

from claude_memory.text import conflicts, english, shared_words, terms

_REPROACH = r"(?i)\W*(?:why|who)\b"


def reverses(lesson: str, words: str) -> bool:
    meant, said = english.read(lesson), english.read(words)
    if any(_is_wanted(ban, said, by=meant) for ban in said.bans):
        return True
    # A ban that the words lack may answer a complaint: "you deleted the tests".
    if meant.bans and not said.bans and not _orders_what_is_banned(words, meant):
        return False
    if said.bans and meant.bans:
        # "Don't forget to lint" is not "don't lint".
        return _bans_leaving_out(said) != _bans_leaving_out(meant) and _banned(meant) <= _banned(said)
    agree = shared_words.shared_terms(meant.wanted, said.wanted)
    if not agree and any(_is_wanted(ban, meant, by=said) for ban in meant.bans):
        return True
    return conflicts.clash(conflicts.stance(lesson), conflicts.stance(english.without_reproach(words))) is not None


def _banned(reading: english.Reading) -> set[str]:
    return shared_words.telling_terms(" ".join(ban.banned for ban in reading.bans))


def _bans_leaving_out(reading: english.Reading) -> bool:
    return not _banned(reading).isdisjoint(conflicts.NEGATIVE_VERBS)


def _is_wanted(ban: english.Ban, own: english.Reading, by: english.Reading) -> bool:
    """Whether one text asks for what the other bans: for most of it, or for nothing else."""
    wanted = shared_words.telling_terms(by.wanted) - _banned(by)
    telling = shared_words.telling_terms(ban.banned) - shared_words.telling_terms(own.wanted)
    banned = [term for term in terms.of_document(ban.banned) if term in telling]
    if not wanted & telling or banned[0] in _banned(by) or wanted & shared_words.telling_terms(ban.exception):
        return False
    if wanted & conflicts.NEGATIVE_VERBS - telling:
        return False  # "Omit X" agrees with "never X".
    if banned[0] in wanted:
        return wanted <= telling or 2 * len(wanted & telling) > len(telling)
    # "Don't forget the tests" asks for them.
    return wanted <= telling and banned[0] not in conflicts.NEGATIVE_VERBS


def _orders_what_is_banned(words: str, lesson: english.Reading) -> bool:
    """Whether the words open with the verb that the lesson bans, or hold it in the very same form."""
    typed = terms.tokens(words.lower())
    verbs = {word for ban in lesson.bans for word in terms.tokens(ban.banned)[:1]}
    opens_with_it = not set(terms.stems(typed[:1])).isdisjoint(terms.stems(list(verbs)))
    return (opens_with_it or not verbs.isdisjoint(typed)) and not re.match(_REPROACH, words)
