"""The part of a long prompt that tells Claude something."""

import re

from claude_memory.text import english, plain

CUT = "[…]"
_GAP = f" {CUT} "
_SHORTEST_PIECE = 40
# Left as strings, and compiled on first use, because hooks import this module.
_SENTENCE_BREAK = rf"{english.SENTENCE_BREAK}|\[code\]|\[…\]"
_PASTED = (
    r"[|│┌└├─+$>{}<@✓✔✖✗×⎿]|//|at \S+ ?\(|at \S+:\d|File \"|Traceback |\[?\d{4}-\d\d-\d\d|\[?\d\d:\d\d:\d\d|\d+:\d+ "
    r"|\[?(?:INFO|DEBUG|WARN|WARNING|ERROR|FAIL|FAILED|PASS|TRACE)\b|npm (?:ERR|WARN|error|warn)|E {2}"
    r"|[\w.]*(?:Error|Exception|error|warning)(?:\[\w+\])?:|\S+:\d+:|(?:def|class|function) \w+[(:]"
    r"|(?:const|let|var) \S+ =|import [\w.]+$|from \S+ import |[\w.]+ = |\"[\w-]+\":|.*(?:\{|\);)$"
)
_STANDING = r"(?i)\b(?:always|never|from now on|going forward|remember|make sure|don['’]?t|do not|instead|prefer)\b"
_REQUEST = (
    r"(?i)[?？]$|\b(?:please|pls|(?:can|could|would|will) (?:you|we)|i(?: want|'d like| would like| need)|let['’]?s"
    r"|(?:you|we) (?:should|must|need|have to))\b|^\W*(?:(?:also|now|then|and|but|so|just|ok),? )*"
    r"(?:add|avoid|change|check|commit|create|delete|explain|find|fix|implement|investigate|keep|look|make|move|push"
    r"|put|remove|rename|reply|review|run|show|stop|tell|try|update|use|write)\b"
)


def gist(words: str, limit: int) -> str:
    """At most `limit` characters of a prompt, or nothing if it is plainly a paste."""
    sentences = _sentences(words)
    spoken = [at for at, sentence in enumerate(sentences) if sentence]
    if spoken and len(whole := plain.line(words)) <= limit:
        return whole
    weights = {at: _weight(sentences[at]) for at in spoken}
    # With no sign of a request, as in another language, any prose may be one.
    wanted = [at for at in spoken if weights[at]] or spoken
    # People speak before and after what they paste, so the ends come first among equals.
    wanted.sort(key=lambda at: (-weights[at], min(at, len(sentences) - at)))
    chosen: dict[int, str] = {}
    room = limit
    for at in wanted:
        if sentences[at] in chosen.values():
            continue
        if len(sentences[at]) <= room or room >= _SHORTEST_PIECE or not chosen:
            chosen[at] = plain.line(sentences[at], room)
            room -= len(chosen[at]) + len(_GAP)
    return _joined(chosen)


def _sentences(words: str) -> list[str]:
    """The prompt's sentences. An empty one stands for something pasted."""
    found: list[str] = []
    is_fenced = False
    for line in map(plain.line, re.split(r"[\n↵]", words)):
        if line.count("```") % 2:
            found += [] if is_fenced else _prose(line.partition("```")[0])
            is_fenced = not is_fenced
            found.append("")
        elif line:
            found += [""] if is_fenced else _prose(line)
    return found


def _prose(line: str) -> list[str]:
    parts = [part.strip() for part in re.split(_SENTENCE_BREAK, line)]
    if re.match(_PASTED, line):
        # A request may be typed on the end of a pasted line.
        return ["", *(part if re.search(_REQUEST, part) else "" for part in parts[1:])]
    return [part if _is_words(part) else "" for part in parts]


def _is_words(sentence: str) -> bool:
    tokens = sentence.split()
    if not sentence.isascii():
        return sum(map(str.isalpha, sentence)) * 2 > len(sentence) or _weight(sentence) > 0
    words = sum(len(token) < 30 and token.strip(".,:;!?()'\"*").replace("'", "").isalpha() for token in tokens)
    return words > 0 and (words * 2 >= len(tokens) or _weight(sentence) > 0)


def _weight(sentence: str) -> int:
    return bool(re.search(_STANDING, sentence)) + bool(re.search(_REQUEST, sentence))


def _joined(chosen: dict[int, str]) -> str:
    text = ""
    for at in sorted(chosen):
        if text:
            text += " " if at - 1 in chosen else _GAP
        text += chosen[at]
    return text
