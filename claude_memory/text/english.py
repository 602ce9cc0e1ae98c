"""What a sentence is, and what a negation is. The expressions are strings, compiled when first used."""

from __future__ import annotations

import re

from claude_memory.light_typing import NamedTuple

NEGATIONS = frozenset("no not never dont cannot nor neither avoid avoiding refrain".split())
CHINESE_NEGATION = "不要|不得|禁止|不能|不许|不可以"
# In "stop guessing" and "stop force pushing", but not in "stop the server".
STOP_DOING = r"\b(?:stop|quit)(?= (?:(?!the |an? |any )\w+[ -])?\w+ing\b)"
NEGATION = rf"\b(?:{'|'.join(sorted(NEGATIONS))})\b|n['’]t\b|{STOP_DOING}|{CHINESE_NEGATION}"
INSTEAD_OF = r"\b(?:instead of|rather than)\b"
# Anything after which words are not wanted.
DENIAL = rf"{NEGATION}|{INSTEAD_OF}|\bwithout\b"

SENTENCE_BREAK = r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)(?<! \.)\s+|(?<=[。！？])"
CLAUSE_BREAK = rf"{SENTENCE_BREAK}|[,;:](?:\s|$)|[\n↵，；]|\s(?:but|then|[–—-])\s"
_AGREEING = r"(?:y|yes|yeah|yep|ok|okay|sure|please|thanks|do|do it|go ahead|go for it|proceed)\b\W*"
_YES = rf"(?s)(?:{_AGREEING})+(?:and .*)?"
_EXCEPTION = r"\b(?:unless|until|except|without|before)\b"
# "Why aren't you testing?" and "you didn't test" ask for it.
_REPROACH = r"(?<!\bdo)n['’]t (?=you |we |i )|\byou(?: (?:did|have|are)(?:n['’]t| not)|['’]re not) "
# In "do not, whatever happens, edit" and "never do this: edit", the negation reaches past the mark.
_INTERRUPTED = r"(\bnot|\bnever|n['’]t|\bavoid)(?:, [^,.]+,|(?: do)?(?: this| these| the following)?:) "


class Ban(NamedTuple):
    """What is banned, and the exception. In "never commit unless I ask": "commit", and "I ask"."""

    banned: str
    exception: str


class Reading(NamedTuple):
    wanted: str  # all that no negation reaches
    bans: list[Ban]


def sentences(text: str) -> list[str]:
    """Splits text into sentences. A line break ends one too, also as the diary writes it."""
    parts = (part.strip() for part in re.split(rf"\n| ↵ |{SENTENCE_BREAK}", text))
    return [part for part in parts if part]


def clauses(text: str) -> list[str]:
    return re.split(CLAUSE_BREAK, text)


def without_reproach(text: str) -> str:
    return re.sub(f"(?i){_REPROACH}", " ", text)


def read(text: str) -> Reading:
    """What a text wants and what it bans. A negation, or the "too" of "too long", reaches to the end of its clause."""
    wanted, bans = [], []
    plain = re.sub(_INTERRUPTED, r"\1 ", without_reproach(text).lower())
    for clause in clauses(plain):
        head, *denied = re.split(rf"{DENIAL}|\btoo (?=\w)", clause, maxsplit=1)
        wanted.append(head)
        for rest in denied:
            banned, *exception = re.split(_EXCEPTION, rest, maxsplit=1)
            bans.append(Ban(re.sub(DENIAL, " ", banned).strip(), "".join(exception)))
    return Reading(" ".join(wanted), bans)


def is_yes(text: str) -> bool:
    """Whether it agrees, and at most adds something. "OK, first fix the test" does not."""
    return bool(re.fullmatch(_YES, text.strip(), re.IGNORECASE))
