"""Finds rules that say the opposite of each other.

Two texts can conflict only if each has at most one meaningful word that the other lacks. That keeps
false alarms rare, and lets `pairs` find every conflict without comparing all texts.
"""

import re
from collections.abc import Iterator, Mapping, Set
from typing import NamedTuple

from claude_memory.text import terms
from claude_memory.text.rivals import are_rivals

_NEGATIONS = frozenset("never not no dont avoid avoiding stop cannot nor neither refrain".split())
_PREFERRING = frozenset("prefer favor favour choose prioritize prioritise".split())
_FORWARD, _BACKWARD = frozenset({"before", "then", "to", "into"}), frozenset({"after", "from"})
_FILLER = (
    (terms.STOP_WORDS - {"more"})
    | _PREFERRING
    | frozenset("always use uses using used please must ever every make sure ensure try instead".split())
)
_REMOVING = frozenset(
    terms.of_query("remove delete drop omit skip strip exclude replace ban forbid disallow eliminate")
)
_NUMBERS = {word: str(value) for value, word in enumerate("zero one two three four five six seven eight".split())}
_CLAUSE = re.compile(r"[,;:!(](?:\s|$)|\.\s|\s[-–—]\s|\s\(|\sbut\s|，|；")
# In "step 1" and "step 2" the numbers are labels. They are rival values only with a unit, a limit or a version.
_AMOUNT = re.compile(
    rf"(?i)\b(?:(\d[\d.]*|{'|'.join(_NUMBERS)})(?:%| (?:space|tab|"
    r"char|col|line|word|time|retr|attempt|sec|ms|min|hour|day|week"
    r"|percent|pixel|px|[kmg]b|byte|worker|thread|level|review|approv|digit|decimal|replica))"
    r"|(?:to|of|at|is|under|over|below|above|most|least|than|max|"
    r"maximum|minimum|limit|length|width|timeout|port|version|python"
    r"|node|java|jdk|ruby|php|go|react|vue|postgres)[ :=]+(\d[\w.]*\w|\d)|(v?\d+\.\d[\d.]*\b|\d+(?:ms|s|px|[kmg]b)\b))"
)
_CHOICE = re.compile(r"\b(?:[Uu]se|[Pp]refer) (`[^` ]+`|[A-Z][\w.+#-]*) (?:for|as)\b")
# A crowd of texts that differ in one word is a list of cases, and would cost its square to compare.
_CROWD = 24
_CHINESE_NEGATION = re.compile("不要|不得|禁止|不能|不许|不可以")


class Stance(NamedTuple):
    wanted: frozenset[str]
    rejected: frozenset[str]
    earlier: frozenset[str]
    later: frozenset[str]
    marks: frozenset[str]  # "always"; "=term" for the name in "use Name for ..."; "#term" for an amount

    def pack(self) -> str:
        return "|".join(" ".join(part) for part in self)


def unpack(packed: str) -> Stance:
    return Stance(*(frozenset(part.split()) for part in packed.split("|")))


def stance(text: str) -> Stance:
    plain = re.sub(r"(?i)n['’]t\b", " not", text)
    plain = re.sub(r"(?i)\b(?:instead of|rather than)\b", "not", plain)
    if not plain.isascii():
        plain = _CHINESE_NEGATION.sub(" not ", re.sub("必须|总是|务必|始终", " always ", plain))
    wanted: set[str] = set()
    rejected: set[str] = set()
    order: tuple[list[str], list[str]] = [], []
    marks = set()
    for clause in _CLAUSE.split(plain):
        found, denied, split = _read_clause(terms.tokens(clause))
        wanted.update(found[:denied])
        rejected.update(found[denied:])
        if split and not order[0]:
            at, forward = split
            order = (found[:at], found[at:]) if forward == (denied == len(found)) else (found[at:], found[:at])
    for amount in _AMOUNT.finditer(plain) if any(term[0].isdigit() or term[1:2].isdigit() for term in wanted) else ():
        number = (amount[1] or amount[2] or amount[3]).lower()
        marks.add("#" + (_NUMBERS.get(number) or terms.expand(number)[0]))
    if "always" in plain.lower():
        marks.add("always")
    if (choice := _CHOICE.search(text)) and (named := terms.of_query(choice[1])):
        marks.add("=" + named[0])
    return Stance(*map(frozenset, (wanted, rejected, *order, marks)))


def _read_clause(tokens: list[str]) -> tuple[list[str], int, tuple[int, bool] | None]:
    """The clause's terms, where its negated part starts, and where and which way it orders them."""
    found: list[str] = []
    denied = split = None
    rejecting: tuple[str, ...] = ()
    for token in tokens:
        word = token.lower()
        rejecting = ("over", "to") if word in _PREFERRING else rejecting or (("over",) if word == "use" else ())
        if word in ("without", "unless", "until", "except") and denied is not None:
            denied = None  # "Never X without Y" allows X.
        elif word in _NEGATIONS or word == "without" or (found and word in rejecting):
            denied = len(found) if denied is None else denied
        elif word in _FORWARD or word in _BACKWARD:
            split = split or ((len(found), word in _FORWARD) if found else None)
        elif word in ("on", "off") and token is tokens[-1] or word == "off" or (word == "on" and found == ["turn"]):
            found.append(word)
        elif word in _NUMBERS:
            found.append(_NUMBERS[word])
        elif word not in _FILLER:
            expanded = terms.expand(token)
            found += [token] if token[0] == "-" else expanded if terms.unspaced(token[0]) else expanded[:1]
    return found, len(found) if denied is None else denied, split


def opposed(one: Stance, other: Stance) -> bool:
    mine, theirs = one.wanted | one.rejected, other.wanted | other.rejected
    only_mine, only_theirs = mine - theirs, theirs - mine
    if len(only_mine) > 1 or len(only_theirs) > 1:
        return False
    flipped = ((one.wanted - one.rejected) & (other.rejected - other.wanted)) | (
        (one.rejected - one.wanted) & (other.wanted - other.rejected)
    )
    if only_mine and only_theirs:
        (word,), (rival,) = only_mine, only_theirs
        in_context = len(mine) > 1
        return (
            word in one.wanted
            and rival in other.wanted
            and not flipped
            and (
                are_rivals(word, rival)
                or (in_context and f"#{word}" in one.marks and f"#{rival}" in other.marks)
                or (in_context and f"={word}" in one.marks and f"={rival}" in other.marks and word[:5] != rival[:5])
            )
        )
    if one.earlier & other.later - one.later and one.later & other.earlier - one.earlier:
        return not (only_mine or only_theirs) or not flipped
    if not flipped or one.rejected & other.rejected:
        return False
    longer, shorter, extra = (one, other, only_mine) if only_mine else (other, one, only_theirs)
    if extra and (one.wanted & other.wanted or extra & _REMOVING):
        return False
    # "Avoid flaky tests" only narrows "write tests", unless that says "always".
    return not extra & longer.rejected or ("always" in shorter.marks and len(flipped) > 1)


class Index:
    """Stances by key. Two meet only if their terms agree after each drops at most one."""

    def __init__(self) -> None:
        self._buckets: dict[int, list[tuple[str, Stance]]] = {}

    def opposing(self, held: Stance) -> list[str]:
        return self._opposing(held, _neighbourhoods(held.wanted | held.rejected))

    def _opposing(self, held: Stance, neighbourhoods: list[int]) -> list[str]:
        met = {key: other for name in neighbourhoods if name in self._buckets for key, other in self._buckets[name]}
        return [key for key, other in met.items() if other != held and opposed(other, held)]

    def add(self, key: str, held: Stance) -> list[str]:
        """Returns the earlier keys that it opposes."""
        neighbourhoods = _neighbourhoods(held.wanted | held.rejected)
        found = self._opposing(held, neighbourhoods)
        for name in neighbourhoods:
            bucket = self._buckets.setdefault(name, [])
            if len(bucket) < _CROWD:
                bucket.append((key, held))
        return found


def _neighbourhoods(words: Set[str]) -> list[int]:
    hashes = list(map(hash, words))
    whole = sum(hashes)
    return [whole, *[whole - dropped for dropped in hashes]]


def pairs(packed: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Every opposed pair among packed stances. Most texts have no neighbour, and are never unpacked."""
    first: dict[int, str] = {}
    met: set[str] = set()
    for key, text in packed.items():
        wanted, rejected, _ = text.split("|", 2)
        for name in _neighbourhoods({*wanted.split(), *rejected.split()}):
            if (other := first.setdefault(name, key)) is not key:
                met.update((key, other))
    first.clear()
    index = Index()
    for key in (key for key in packed if key in met):
        for earlier in index.add(key, unpack(packed[key])):
            yield earlier, key
