"""Finds a quote among the user's own words."""

import re
from typing import NamedTuple

from claude_memory.store.entry import NEWLINE, Line, sentences
from claude_memory.text import grounding, plain, redact, terms

_NEGATION = re.compile(r"\b(?:not|never|avoid|stop|no|instead|without)\b|n['’]t\b", re.IGNORECASE)
_NEGATED = re.compile(r"(?:\b(?:not|never|avoid|stop)|n't)(?: \w+){0,2} $")
_SENTENCE_STARTS = re.compile(r"(?:^|[.!?,;:] )[\"']?$")
_SENTENCE_ENDS = re.compile(r"$|[.!?,;:]")


class Check(NamedTuple):
    line: Line | None  # where the user said it, if that grounds the lesson
    objection: str = ""


MAX_CHARACTERS = 500
_SENTENCES_TRIED = 5
NOT_SAID = "the quote is not in the user's own words in that source"


def comparable(text: str) -> str:
    flat = text.replace(NEWLINE, " ").translate({0x2018: "'", 0x2019: "'", 0x201C: '"', 0x201D: '"'})
    return " ".join(flat.casefold().split()).strip(" .!\"'")


def check(words: list[Line], quote: str, lesson: str, why: str = "") -> Check:
    """The quote must stand in a line as whole words, not cut loose from a negation, and the lesson follow from it."""
    wanted = comparable(redact.text(quote))
    if not wanted:
        return Check(None, NOT_SAID)
    if grounding.brings_an_address(f"{lesson} {why}", " ".join(line.text for line in words)):
        return Check(None, "the lesson holds an address that the user never typed")
    before = "" if terms.unspaced(wanted[0]) else r"(?<!\w)"
    after = "" if terms.unspaced(wanted[-1]) else r"(?!\w)"
    expression, objection = re.compile(before + re.escape(wanted) + after), NOT_SAID
    for line in reversed(words):
        text = comparable(line.text)
        for found in expression.finditer(text):
            head, tail = text[: found.start()], text[found.end() :]
            is_whole = bool(_SENTENCE_STARTS.search(head) and _SENTENCE_ENDS.match(tail))
            if _NEGATED.search(head) and not _NEGATION.search(lesson):
                objection = "the quote leaves out a negation that the user typed"
            elif grounding.follows(lesson, quote, is_whole):
                return Check(line)
            else:
                objection = "the lesson shares no telling word with the quote"
    return Check(None, objection)


class Quote(NamedTuple):
    text: str
    grounds: bool


def best(line: Line, lesson: str, why: str = "") -> Quote:
    """The sentence of a prompt that a lesson most likely came from."""
    ranked = sorted(sentences(line.text), key=lambda sentence: -len(grounding.shared_terms(sentence, lesson)))
    found = next(
        (sentence for sentence in ranked[:_SENTENCES_TRIED] if check([line], sentence, lesson, why).line), None
    )
    return Quote(plain.line(found or "".join(ranked[:1]), MAX_CHARACTERS), found is not None)
