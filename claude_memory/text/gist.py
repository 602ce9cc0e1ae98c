"""Shortens a long prompt to the sentences in which the user asks for something, leaving out what they pasted."""

import re

from claude_memory.text import english, plain

_OMISSION = " […] "
_MIN_PIECE_CHARACTERS = 40
_MAX_WORD_CHARACTERS = 29
# The expressions are strings, compiled on first use, because hooks import this module.
_SENTENCE_BREAK = rf"{english.SENTENCE_BREAK}|\[code\]|\[…\]"
# The start of a line that was pasted, not typed.
_PASTED_LINE = (
    r"[|│┌└├─+$>{}<@✓✔✖✗×⎿]|//"  # tables, shell prompts, markup, test results and comments
    r"|at \S+ ?\(|at \S+:\d|File \"|Traceback "  # stack traces
    r"|\[?\d{4}-\d\d-\d\d|\[?\d\d:\d\d:\d\d|\d+:\d+ "  # dates, times and positions
    r"|\[?(?:INFO|DEBUG|WARN|WARNING|ERROR|FAIL|FAILED|PASS|TRACE)\b|npm (?:ERR|WARN|error|warn)|E {2}"  # logs
    r"|[\w.]*(?:Error|Exception|error|warning)(?:\[\w+\])?:|\S+:\d+:"  # error messages
    r"|(?:def|class|function) \w+[(:]|(?:const|let|var) \S+ ="  # definitions
    r"|import [\w.]+$|from \S+ import |[\w.]+ = |\"[\w-]+\":|.*(?:\{|\);)$"  # other code, and JSON
)
_LASTING_INSTRUCTION = (
    r"(?i)\b(?:always|never|from now on|going forward|remember|make sure|don['’]?t|do not|instead|prefer)\b"
)
# A question, a phrase such as "please" or "can you", or a sentence that opens with a common imperative.
_REQUEST = (
    r"(?i)[?？]$|\b(?:please|pls|(?:can|could|would|will) (?:you|we)|i(?: want|'d like| would like| need)|let['’]?s"
    r"|(?:you|we) (?:should|must|need|have to))\b|^\W*(?:(?:also|now|then|and|but|so|just|ok),? )*"
    r"(?:add|avoid|change|check|commit|create|delete|explain|find|fix|implement|investigate|keep|look|make|move|push"
    r"|put|remove|rename|reply|review|run|show|stop|tell|try|update|use|write)\b"
)


def shorten_prompt(prompt: str, limit: int) -> str:
    """Shorten a prompt to `limit` characters, keeping its requests. Return "" if all of it was plainly pasted."""
    sentences = _split_blanking_pasted_text(prompt)
    if not any(sentences):
        return ""

    whole_prompt = plain.one_line(prompt)
    if len(whole_prompt) <= limit:
        return whole_prompt

    chosen: dict[int, str] = {}
    characters_left = limit
    for index in _rank_sentences(sentences):
        sentence = sentences[index]
        if sentence in chosen.values():
            continue
        if len(sentence) <= characters_left or characters_left >= _MIN_PIECE_CHARACTERS or not chosen:
            chosen[index] = plain.one_line(sentence, characters_left)
            characters_left -= len(chosen[index]) + len(_OMISSION)
    return _join_marking_omissions(chosen)


def _rank_sentences(sentences: list[str]) -> list[int]:
    """Return the indexes of the sentences that are worth keeping, the most request-like first."""
    scores = {index: _request_score(sentence) for index, sentence in enumerate(sentences) if sentence}
    candidates = [index for index, score in scores.items() if score]
    if not candidates:
        # With no sign of a request, as in another language, any prose may be one.
        candidates = list(scores)

    # People type before and after what they paste, so among equal scores the ends of the prompt come first.
    return sorted(candidates, key=lambda index: (-scores[index], min(index, len(sentences) - index)))


def _split_blanking_pasted_text(prompt: str) -> list[str]:
    """Split a prompt into sentences, with an empty string in place of each piece of code or pasted output."""
    sentences: list[str] = []
    is_in_code_fence = False
    for raw_line in re.split(r"[\n↵]", prompt):
        line = plain.one_line(raw_line)
        if not line:
            continue

        if line.count("```") % 2:
            if not is_in_code_fence:
                before_fence = line.partition("```")[0]
                sentences += _split_line_blanking_non_prose(before_fence)
            is_in_code_fence = not is_in_code_fence
            sentences.append("")
        elif is_in_code_fence:
            sentences.append("")
        else:
            sentences += _split_line_blanking_non_prose(line)
    return sentences


def _split_line_blanking_non_prose(line: str) -> list[str]:
    """Split one line into sentences, with an empty string in place of each that does not look typed by a person."""
    is_pasted_line = bool(re.match(_PASTED_LINE, line))
    sentences = []
    for index, part in enumerate(re.split(_SENTENCE_BREAK, line)):
        sentence = part.strip()
        if is_pasted_line:
            # A request may be typed on the end of a pasted line.
            is_typed = index > 0 and bool(re.search(_REQUEST, sentence))
        else:
            is_typed = _looks_like_prose(sentence)

        if is_typed:
            sentences.append(sentence)
        else:
            sentences.append("")
    return sentences


def _looks_like_prose(sentence: str) -> bool:
    """True if a sentence is mostly ordinary words, or is worded as a request."""
    if not sentence.isascii():
        letter_count = sum(map(str.isalpha, sentence))
        return letter_count * 2 > len(sentence) or _request_score(sentence) > 0

    tokens = sentence.split()
    word_count = sum(map(_is_ordinary_word, tokens))
    if word_count == 0:
        return False
    return word_count * 2 >= len(tokens) or _request_score(sentence) > 0


def _is_ordinary_word(token: str) -> bool:
    """True if a token is short and has only letters, apart from apostrophes and the punctuation around it."""
    return len(token) <= _MAX_WORD_CHARACTERS and token.strip(".,:;!?()'\"*").replace("'", "").isalpha()


def _request_score(sentence: str) -> int:
    """Score a sentence from 0 to 2: a point for wording a lasting instruction, and a point for wording a request."""
    score = 0
    if re.search(_LASTING_INSTRUCTION, sentence):
        score += 1
    if re.search(_REQUEST, sentence):
        score += 1
    return score


def _join_marking_omissions(sentences_by_index: dict[int, str]) -> str:
    """Join sentences in their original order, with […] wherever some were left out between them."""
    text = ""
    for index in sorted(sentences_by_index):
        if text and index - 1 in sentences_by_index:
            text += " "
        elif text:
            text += _OMISSION
        text += sentences_by_index[index]
    return text
