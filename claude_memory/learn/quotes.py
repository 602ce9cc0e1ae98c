"""Finds a quote among a session's prompts, widens it to whole sentences, and says if a lesson from it is in doubt."""

import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from claude_memory.core.memory import guards_of
from claude_memory.diary.diary import Diary
from claude_memory.diary.entry import Line
from claude_memory.store.index.entries import IndexedEntry
from claude_memory.text import english, redact, shared_words, terms

_MAX_SENTENCES_TRIED = 5
# Phrases that limit a request to the task at hand.
_FOR_NOW = (
    r"(?i)\b(?:for (?:now|today|the (?:moment|time being))|temporarily|this (?:time|once)|(?:just|only) once"
    r"|(?:in|for|on) this (?:task|session|chat|conversation|pr|ticket|one|change|commit|run)"
    r"|(?:just|only) for this(?! repo| project| codebase))\b"
)
# Phrases that limit a request to a short time, which is no cause for doubt if the lesson has an end date.
_SHORT_LIVED = r"(?i)\b(?:right now|today|tonight|this week)\b"
_LASTING = r"(?i)\b(?:always|never|from now on)\b"
_CURLY_TO_STRAIGHT_QUOTES = {0x2018: "'", 0x2019: "'", 0x201C: '"', 0x201D: '"'}
_GUARD_EXAMPLE_FIELDS = ("stops", "allows")


class Quote(NamedTuple):
    """The user's words that a lesson rests on."""

    text: str  # whole sentences
    line: Line  # the prompt that holds the sentences
    doubt: str  # why the user must confirm the lesson, or "" if they need not


def read_session_prompts(diary: Diary, listing: IndexedEntry) -> list[Line]:
    """Return the prompts from all diary entries of the listed entry's session, including the private prompts."""
    prompts = []
    for session_entry in diary.of_session(listing.session) or [listing]:
        prompts += diary.read_with_private_lines(session_entry.name).prompts
    return prompts


def find_quote(
    prompts: list[Line], quoted_words: str, lesson_text: str, details: str = "", has_end_date: bool = False
) -> Quote | None:
    """Find the quoted words in the latest prompt that holds them, and check the lesson against their sentences.

    `details` is all the other text that would be saved with the lesson.
    """
    normalized_words = normalize_for_comparison(redact.redact_text(quoted_words))
    if not normalized_words:
        return None

    for prompt in reversed(prompts):
        candidates = []
        for sentences in _sentences_containing(prompt.text, normalized_words):
            doubt = _find_doubt(sentences, prompt, prompts, lesson_text, details, has_end_date=has_end_date)
            candidates.append(Quote(sentences, prompt, doubt))
        if candidates:
            return _prefer_undoubted_quote(candidates)
    return None


def choose_quote_from_prompt(prompt: Line, lesson_text: str, details: str, *, has_end_date: bool) -> Quote:
    """Return the sentence of a prompt that the lesson most likely came from, with any doubt about the lesson."""

    def count_terms_shared_with_lesson(sentence: str) -> int:
        return len(shared_words.shared_terms(sentence, lesson_text))

    best_sentences = sorted(english.split_sentences(prompt.text), key=count_terms_shared_with_lesson, reverse=True)
    candidates = []
    for sentence in best_sentences[:_MAX_SENTENCES_TRIED] or [""]:
        doubt = _find_doubt(sentence, prompt, [prompt], lesson_text, details, has_end_date=has_end_date)
        candidates.append(Quote(sentence, prompt, doubt))
    return _prefer_undoubted_quote(candidates)


def _prefer_undoubted_quote(candidates: list[Quote]) -> Quote:
    """Return the first quote that raises no doubt, or else the first quote."""
    for quote in candidates:
        if not quote.doubt:
            return quote
    return candidates[0]


def fields_as_text(fields: Mapping[str, Any]) -> str:
    """Return a lesson's fields as JSON text, to be checked against the user's words.

    A guard's examples are left out: they are made up, and no session is ever sent them.
    """
    guards = []
    for guard in guards_of(fields):
        guards.append({name: value for name, value in guard.items() if name not in _GUARD_EXAMPLE_FIELDS})
    return json.dumps({**fields, "guard": guards}, ensure_ascii=False)


def normalize_for_comparison(text: str) -> str:
    """Return the text in lower case, with plain quotes and spaces, and without punctuation at either end."""
    sentences = [_normalize_sentence(sentence) for sentence in english.split_sentences(text)]
    return " ".join(sentences).strip(" .!\"'")


def _normalize_sentence(sentence: str) -> str:
    """Return the sentence in lower case, with straight quotes and single spaces."""
    words = sentence.translate(_CURLY_TO_STRAIGHT_QUOTES).casefold().split()
    return " ".join(words)


def _sentences_containing(prompt_text: str, normalized_words: str) -> list[str]:
    """For each place where the words occur in the prompt, return the whole sentences that they overlap, joined."""
    sentences = english.split_sentences(prompt_text)
    normalized_sentences = [_normalize_sentence(sentence) for sentence in sentences]

    passages = []
    for match in re.finditer(_whole_words_regex(normalized_words), " ".join(normalized_sentences)):
        overlapped_sentences = []
        start = 0
        for sentence, normalized_sentence in zip(sentences, normalized_sentences, strict=True):
            end = start + len(normalized_sentence)
            if start < match.end() and match.start() < end:
                overlapped_sentences.append(sentence)
            start = end + 1  # A space joins the sentences.
        passages.append(" ".join(overlapped_sentences))
    return list(dict.fromkeys(passages))


def _whole_words_regex(words: str) -> str:
    """Return a regex that matches the words, but not inside a longer word. Scripts without spaces match anywhere."""
    regex = re.escape(words)
    if not terms.is_unspaced_script(words[0]):
        regex = r"(?<!\w)" + regex
    if not terms.is_unspaced_script(words[-1]):
        regex += r"(?!\w)"
    return regex


def _find_doubt(
    quote_text: str, prompt: Line, session_prompts: list[Line], lesson_text: str, details: str, *, has_end_date: bool
) -> str:
    """Return why the quote may not support the lesson, or "" if it does support it."""
    from claude_memory.text import reversal

    if prompt.kind == "scripted":
        return "it was said in an unattended run"

    all_typed_text = " ".join(session_prompt.text for session_prompt in session_prompts)
    if shared_words.has_url_not_typed_by_user(f"{lesson_text} {details}", all_typed_text):
        return "it holds an address that was never typed"
    if not shared_words.shares_distinctive_word(lesson_text, quote_text):
        return "it shares no telling word with the quote"
    if reversal.lesson_contradicts_quote(lesson_text, _with_negative_list_heading(quote_text, prompt.text)):
        return "it may say the opposite of the quote"
    if is_temporary_request(quote_text, prompt.text, has_end_date=has_end_date):
        return "the prompt may mean it only for now"
    return ""


def _with_negative_list_heading(quote_text: str, prompt_text: str) -> str:
    """If the quote is a list item under a line such as "Never do this:", return both. Otherwise return the quote."""
    if not quote_text:
        return quote_text

    first_sentence = english.split_sentences(quote_text)[0]
    text_before_quote = prompt_text.partition(first_sentence)[0]
    list_headings = [sentence for sentence in english.split_sentences(text_before_quote) if sentence.endswith(":")]
    if list_headings and re.search(english.NEGATION, list_headings[-1], re.IGNORECASE):
        return f"{list_headings[-1]} {quote_text.lstrip('-*• ')}"
    return quote_text


def is_temporary_request(sentence: str, prompt_text: str, *, has_end_date: bool = False) -> bool:
    """True if a sentence of a prompt seems to be meant only for the task at hand, and not as a lasting rule."""
    if re.search(_FOR_NOW, sentence):
        return True
    if not has_end_date and re.search(_SHORT_LIVED, sentence):
        return True
    if re.search(_LASTING, sentence):
        return False

    # Another sentence limits this one only if it has no subject of its own, as with "Just this once."
    for other_sentence in english.split_sentences(prompt_text):
        if re.search(_FOR_NOW, other_sentence):
            remaining_words = re.sub(_FOR_NOW, "", other_sentence)
            if not shared_words.distinctive_terms(remaining_words):
                return True
    return False
