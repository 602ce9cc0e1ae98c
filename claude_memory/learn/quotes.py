"""Finds a quote among a session's prompts, widens it to whole sentences, and says if a lesson from it is in doubt."""

import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from claude_memory.core.memory import guards_of
from claude_memory.diary.diary import Diary
from claude_memory.diary.entry import Line
from claude_memory.store.index.entries import Listing
from claude_memory.text import english, redact, shared_words, terms

NOT_SAID = "the quote is not in the user's own words in that source"
UNATTENDED = "it was said in an unattended run"

_SENTENCES_TRIED = 5
_FOR_NOW = (
    r"(?i)\b(?:for (?:now|today|the (?:moment|time being))|temporarily|this (?:time|once)|(?:just|only) once"
    r"|(?:in|for|on) this (?:task|session|chat|conversation|pr|ticket|one|change|commit|run)"
    r"|(?:just|only) for this(?! repo| project| codebase))\b"
)
_SHORT_LIVED = r"(?i)\b(?:right now|today|tonight|this week)\b"
_LASTING = r"(?i)\b(?:always|never|from now on)\b"


class Quote(NamedTuple):
    text: str  # whole sentences
    line: Line  # the prompt that holds them
    doubt: str  # why the user must be asked, if they must


def prompts_of(diary: Diary, listed: Listing) -> list[Line]:
    """All of the session's, the private ones too."""
    entries = diary.of_session(listed.session) or [listed]
    return [line for one in entries for line in diary.read_with_private_lines(one.name).prompts]


def find(prompts: list[Line], quote: str, lesson: str, details: str = "", has_end: bool = False) -> Quote | None:
    """In the latest prompt that holds it as whole words. `details` is all else that would be saved with the lesson."""
    wanted = comparable(redact.text(quote))
    for line in reversed(prompts) if wanted else ():
        found = [_judged(text, line, prompts, lesson, details, has_end) for text in _widened(line.text, wanted)]
        if found:
            return min(found, key=lambda one: bool(one.doubt))
    return None


def best(line: Line, lesson: str, details: str = "", has_end: bool = False) -> Quote:
    """The sentence of a prompt that a lesson most likely came from."""
    ranked = sorted(english.sentences(line.text), key=lambda one: -len(shared_words.shared_terms(one, lesson)))
    found = [_judged(text, line, [line], lesson, details, has_end) for text in ranked[:_SENTENCES_TRIED] or [""]]
    return min(found, key=lambda one: bool(one.doubt))


def comparable(text: str) -> str:
    return " ".join(map(_flat, english.sentences(text))).strip(" .!\"'")


def is_for_now(sentence: str, prompt: str, has_end: bool = False) -> bool:
    """Another sentence limits it only if that has no subject of its own, as with "Just this once."."""
    if re.search(_FOR_NOW, sentence) or (not has_end and re.search(_SHORT_LIVED, sentence)):
        return True
    if re.search(_LASTING, sentence):
        return False
    limiting = [other for other in english.sentences(prompt) if re.search(_FOR_NOW, other)]
    return any(not shared_words.telling_terms(re.sub(_FOR_NOW, "", other)) for other in limiting)


def _flat(sentence: str) -> str:
    return " ".join(sentence.translate({0x2018: "'", 0x2019: "'", 0x201C: '"', 0x201D: '"'}).casefold().split())


def _widened(prompt: str, wanted: str) -> list[str]:
    """For each place where the words stand, the sentences that they touch."""
    sentences = english.sentences(prompt)
    flat = list(map(_flat, sentences))
    before = "" if terms.unspaced(wanted[0]) else r"(?<!\w)"
    after = "" if terms.unspaced(wanted[-1]) else r"(?!\w)"
    joined, spans = " ".join(flat), []
    for found in re.finditer(before + re.escape(wanted) + after, joined):
        touched, start = [], 0
        for sentence, text in zip(sentences, flat, strict=True):
            if start < found.end() and found.start() < start + len(text):
                touched.append(sentence)
            start += len(text) + 1
        spans.append(" ".join(touched))
    return list(dict.fromkeys(spans))


def _under_its_lead_in(words: str, prompt: str) -> str:
    """An item of a list means what the line above the list says: "Never do this:"."""
    above = english.sentences(prompt.partition(english.sentences(words)[0])[0]) if words else []
    lead_in = next((one for one in reversed(above) if one.endswith(":")), "")
    return f"{lead_in} {words.lstrip('-*• ')}" if re.search(english.NEGATION, lead_in, re.IGNORECASE) else words


def _judged(words: str, line: Line, prompts: list[Line], lesson: str, details: str, has_end: bool) -> Quote:
    from claude_memory.text import reversal

    if line.kind == "scripted":
        doubt = UNATTENDED
    elif shared_words.brings_an_address(f"{lesson} {details}", " ".join(one.text for one in prompts)):
        doubt = "it holds an address that was never typed"
    elif not shared_words.shares_a_telling_word(lesson, words):
        doubt = "it shares no telling word with the quote"
    elif reversal.reverses(lesson, _under_its_lead_in(words, line.text)):
        doubt = "it may say the opposite of the quote"
    elif is_for_now(words, line.text, has_end):
        doubt = "the prompt may mean it only for now"
    else:
        doubt = ""
    return Quote(words, line, doubt)


def details(fields: Mapping[str, Any]) -> str:
    """What a lesson holds besides its text. A guard's examples are made up, and no session is ever told them."""
    guards = [
        {name: one for name, one in guard.items() if name not in ("stops", "allows")} for guard in guards_of(fields)
    ]
    return json.dumps({**fields, "guard": guards}, ensure_ascii=False)
