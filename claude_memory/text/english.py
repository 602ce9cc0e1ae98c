"""Splits English into sentences and clauses, and finds negations.

The regular expressions are strings, so that a hook compiles only those that it uses.
"""

from __future__ import annotations

import re

from claude_memory.light_typing import NamedTuple

NEGATIONS = frozenset("no not never dont cannot nor neither avoid avoiding refrain".split())
CHINESE_NEGATION = "不要|不得|禁止|不能|不许|不可以"
# In "stop guessing" and "stop force pushing", but not in "stop the server".
STOP_DOING = r"\b(?:stop|quit)(?= (?:(?!the |an? |any )\w+[ -])?\w+ing\b)"
NEGATION = rf"\b(?:{'|'.join(sorted(NEGATIONS))})\b|n['’]t\b|{STOP_DOING}|{CHINESE_NEGATION}"
INSTEAD_OF = r"\b(?:instead of|rather than)\b"
# Any phrase after which the following words are not wanted: a negation, "instead of" or "without".
DENIAL = rf"{NEGATION}|{INSTEAD_OF}|\bwithout\b"

# The space after . ! or ?, except after "e.g.", "i.e." or a lone dot as in `git add .`; or the end of a CJK sentence.
SENTENCE_BREAK = r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)(?<! \.)\s+|(?<=[。！？])"
# A sentence break, a comma, semicolon or colon, a line break, "but", "then" or a spaced dash.
CLAUSE_BREAK = rf"{SENTENCE_BREAK}|[,;:](?:\s|$)|[\n↵，；]|\s(?:but|then|[–—-])\s"
_AGREEMENT = r"(?:y|yes|yeah|yep|ok|okay|sure|please|thanks|do|do it|go ahead|go for it|proceed)\b\W*"
# "Yes please", or "ok, go ahead and push".
_YES = rf"(?s)(?:{_AGREEMENT})+(?:and .*)?"
_EXCEPTION = r"\b(?:unless|until|except|without|before)\b"
# The negation in a complaint. "Why aren't you testing?" and "you didn't test" both ask for testing.
_COMPLAINT_NEGATION = r"(?<!\bdo)n['’]t (?=you |we |i )|\byou(?: (?:did|have|are)(?:n['’]t| not)|['’]re not) "
# A negation that reaches past punctuation: "do not, whatever happens, edit" or "never do this: edit".
_INTERRUPTED_NEGATION = r"(\bnot|\bnever|n['’]t|\bavoid)(?:, [^,.]+,|(?: do)?(?: this| these| the following)?:) "


class Ban(NamedTuple):
    """One prohibition. In "never commit unless I ask", `banned` is "commit" and `exception` is "I ask"."""

    banned: str
    exception: str


class WantsAndBans(NamedTuple):
    wanted: str  # all the words that no negation applies to
    bans: list[Ban]


def split_sentences(text: str) -> list[str]:
    """Split text into sentences. A line break also ends a sentence, and so does the ↵ that the diary writes for one."""
    parts = (part.strip() for part in re.split(rf"\n| ↵ |{SENTENCE_BREAK}", text))
    return [part for part in parts if part]


def split_clauses(text: str) -> list[str]:
    return re.split(CLAUSE_BREAK, text)


def remove_complaint_negations(text: str) -> str:
    """Remove the negation from complaints such as "you didn't test", which ask for the action and do not ban it."""
    return re.sub(f"(?i){_COMPLAINT_NEGATION}", " ", text)


def parse_wants_and_bans(text: str) -> WantsAndBans:
    """Split a text, in lower case, into what it asks for and what it bans.

    A negation, or the "too" of "too long", applies to the end of its clause.
    """
    simplified = remove_complaint_negations(text).lower()
    simplified = re.sub(_INTERRUPTED_NEGATION, r"\1 ", simplified)

    wanted_parts = []
    bans = []
    for clause in split_clauses(simplified):
        before_denial, *after_denial = re.split(rf"{DENIAL}|\btoo (?=\w)", clause, maxsplit=1)
        wanted_parts.append(before_denial)
        if after_denial:
            bans.append(_parse_ban(after_denial[0]))
    return WantsAndBans(" ".join(wanted_parts), bans)


def _parse_ban(words_after_negation: str) -> Ban:
    """Split words such as "commit unless I ask" into the banned action and its exception."""
    banned, *exception = re.split(_EXCEPTION, words_after_negation, maxsplit=1)
    return Ban(re.sub(DENIAL, " ", banned).strip(), "".join(exception))


def is_yes(text: str) -> bool:
    """True if a reply only agrees, or agrees and adds "and ...". "OK, first fix the test" is not a yes."""
    return bool(re.fullmatch(_YES, text.strip(), re.IGNORECASE))
