"""Reads what a rule asks for, what it rejects, and the part that each word plays."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from claude_memory.text import english, terms

ALWAYS = "always"
CONTRAST = "contrast"  # "X instead of Y", "X, not Y"
RANKING = "ranking"  # "prefer X over Y"
AMBIGUOUS = "ambiguous"  # "prefer X to Y", where Y may be a purpose
EXCEPTION = "exception"  # "unless Y", "never X without Y"
HEDGED = "hedged"  # "not always", "not every"
BACKWARD = "backward"  # ordered by "after" or "from"
TEMPORAL = "temporal"  # ordered in time, not in space
_ACTIONS = """
enable disable | include exclude | allow forbid | allow deny | allow disallow | allow block | permit prohibit
accept reject | add remove | add omit | include omit | keep remove | keep delete | keep drop | keep discard
show hide | lock unlock | pin unpin | increase decrease | maximize minimize | maximise minimise
"""
_VALUES = """
more less | more fewer | absolute relative | short long | short detailed | brief detailed | concise verbose
concise detailed | terse verbose | quiet verbose | small large | small big | single double | single multiple
public private | sync async | synchronous asynchronous | mutable immutable | explicit implicit
strict loose | strict lenient | required optional | mandatory optional | true false | on off
uppercase lowercase | upper lower | ascending descending | singular plural | light dark | eager lazy | local utc
formal informal | formal casual | manual automatic | manually automatically | named default
sequential parallel | sequentially parallel | stateless stateful | british american | present past
tabs spaces | lf crlf | http https | merge rebase | snake_case kebab-case camelCase PascalCase
npm pnpm yarn bun | pip uv poetry pipenv pdm | black yapf autopep8 | pytest unittest | jest vitest mocha jasmine
maven gradle | docker podman | english spanish french german chinese japanese portuguese
"""
_ALTERNATIVES = """
static dynamic | leading trailing | top bottom | above below | first last | left right | inside outside
local remote | local global | merge rebase squash | main master develop trunk | staging production
pip uv poetry pipenv conda pdm | black ruff yapf autopep8 | ruff flake8 pylint | mypy pyright
prettier biome | eslint biome | playwright cypress selenium | webpack vite rollup esbuild parcel
postgres mysql sqlite mongodb mariadb | postgresql mysql sqlite mongodb mariadb | redis memcached
json yaml toml xml | rest graphql grpc | axios fetch | requests httpx aiohttp | bash zsh fish | aws azure gcp
monday tuesday wednesday thursday friday saturday sunday
"""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _stems(text: str) -> frozenset[str]:
    return frozenset(terms.stems(text.split()))


_PREFERRING = _words("prefer favor favour choose prioritize prioritise")
_USING = _PREFERRING | _words("use uses using used")
_FILLER = (
    (terms.STOP_WORDS - _words("more own other too out while"))
    | _USING
    | _words("always please must ever every make sure ensure try instead")
)
_FORWARD, _BACKWARD = _words("before then to into"), _words("after from")
_EXCEPTING = _words("unless until except")
_CONDITIONS = _EXCEPTING | _words("if when whenever where while")
_SCOPING = _CONDITIONS | _words("for on before after during from into")
_MANNER = _words("in with as to by at using")
# Verbs whose "in ..." or "with ..." names the one way to do it, and verbs whose last word does: "keep it short".
_STYLING = _stems("indent reply respond answer speak write name format sort install manage spell set default")
_RENDERING = _stems("keep set turn leave")
_SETTING = _stems("set limit cap")
_KINDS = _stems("order mode style case tense spelling quotes")
_LIMITING = _stems("limit cap max maximum minimum timeout length width target retry wrap wait require pin coverage")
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
_NAMED = re.compile(r"\b(?:[Uu]se|[Pp]refer) (`[^` ]+`|[A-Z][\w.+#-]*) (?:for|as)\b")
_INSTEAD = "insteadof"


class Stance(NamedTuple):
    wanted: frozenset[str]
    rejected: frozenset[str]
    earlier: frozenset[str]
    later: frozenset[str]
    marks: frozenset[str]
    verbs: frozenset[str] = frozenset()  # What each clause opens with.
    chosen: frozenset[str] = frozenset()  # Fills a slot: "use X", "indent with X".
    scope: frozenset[str] = frozenset()  # Says where the rule holds: "for X", "when X".
    amounts: frozenset[str] = frozenset()
    names: frozenset[str] = frozenset()  # "Use Name for ..."

    @property
    def terms(self) -> frozenset[str]:
        return self.wanted | self.rejected

    def pack(self) -> str:
        return "|".join(" ".join(sorted(part)) for part in self)


def unpack(packed: str) -> Stance:
    return Stance(*(frozenset(part.split()) for part in packed.split("|")))


def stance(text: str) -> Stance:
    plain = _normalise(text)
    reader = _StanceReader(amounts=_amounts(plain))
    for clause in _CLAUSE.split(plain):
        reader.read(terms.tokens(clause))
    if any(not reader.rejected.isdisjoint(rivals_of(term)) for term in reader.chosen & reader.wanted):
        reader.marks.add(CONTRAST)  # "Don't use npm, use pnpm"
    named = _NAMED.search(text)
    return Stance(
        wanted=frozenset(reader.wanted),
        rejected=frozenset(reader.rejected),
        earlier=frozenset(reader.earlier),
        later=frozenset(reader.later),
        marks=frozenset(reader.marks),
        verbs=frozenset(reader.verbs),
        chosen=frozenset(reader.chosen - reader.scope),
        scope=frozenset(reader.scope),
        amounts=frozenset(reader.amounts),
        names=frozenset(terms.of_query(named[1])[:1] if named else ()),
    )


def _normalise(text: str) -> str:
    plain = re.sub(r"(?i)n['’]t\b", " not", text)
    plain = re.sub(rf"(?i),? {english.INSTEAD_OF}|, not\b", f" {_INSTEAD}", plain)
    plain = re.sub(f"(?i){english.STOP_DOING}", "not", plain)
    plain = re.sub(r"(?i)\bto avoid\b", "to prevent", plain)  # A purpose, not a ban.
    plain = re.sub(r"`([a-z]+)`", _protect_keyword, plain)
    if not plain.isascii():
        plain = re.sub(english.CHINESE_NEGATION, " not ", re.sub("必须|总是|务必|始终", " always ", plain))
    return plain


def _protect_keyword(quoted: re.Match[str]) -> str:
    """Marks a word such as `for` or `never` in backticks as code, so that it is not read as grammar."""
    return f"{quoted[1]}_keyword" if quoted[1] in _FILLER or quoted[1] in english.NEGATIONS else quoted[0]


def _amounts(plain: str) -> set[str]:
    numbers = [(found[1] or found[2] or found[3]).lower() for found in _AMOUNT.finditer(plain)]
    return {_NUMBERS.get(number) or terms.expand(number)[0] for number in numbers}


def _terms_of(token: str) -> list[str]:
    word = token.lower()
    if word in _NUMBERS:
        return [_NUMBERS[word]]
    if word in _FILLER:
        return []
    if token[0] == "-":
        return [token]
    expanded = terms.expand(token)
    return list(expanded if terms.unspaced(token[0]) else expanded[:1])


@dataclass
class _Phrase:
    """A preposition, or none at the start of a clause, and the terms up to the next."""

    opener: str = ""
    found: list[str] = field(default_factory=list)


class _StanceReader:
    """Gathers a stance, clause by clause."""

    def __init__(self, amounts: set[str]) -> None:
        self.amounts = amounts
        self.wanted: set[str] = set()
        self.rejected: set[str] = set()
        self.earlier: list[str] = []
        self.later: list[str] = []
        self.marks: set[str] = set()
        self.verbs: set[str] = set()
        self.chosen: set[str] = set()
        self.scope: set[str] = set()

    def read(self, tokens: list[str]) -> None:
        phrases = [_Phrase()]
        verb = ""
        denying = contrasting = conditional = False
        for at, token in enumerate(tokens):
            word = token.lower()
            found = []
            if word in english.NEGATIONS and conditional:
                found = ["not"]  # "Warn if it is not set" forbids nothing.
            elif word in english.NEGATIONS or (word == "without" and not denying):
                denying, contrasting = True, False
            elif word in _EXCEPTING or word == "without":
                self.marks.add(EXCEPTION)
                denying = False
                phrases.append(_Phrase("unless"))
            elif contrast := _contrast(word, verb, phrases):
                self.marks.update(contrast)
                denying = contrasting = True
            elif word == "off" or (word == "on" and (at == len(tokens) - 1 or phrases[-1].found == ["turn"])):
                found = [word]
                self.chosen.add(word)
            elif word in _USING and not verb:
                verb = word
            elif word in _SCOPING or word in _MANNER or word == "then":
                conditional = conditional or word in _CONDITIONS
                if contrasting and not self.rejected.isdisjoint(phrases[-1].found):
                    denying = contrasting = False  # In "X instead of Y for Z", Z is not rejected.
                phrases.append(_Phrase(word))
            elif denying and word in ("always", "every", "all", "only", "just"):
                self.marks.add(HEDGED)
            elif word == "always":
                self.marks.add(ALWAYS)
            else:
                found = _terms_of(token)
            if found and not verb and len(phrases) == 1:
                verb = found[0]
            phrases[-1].found += found
            (self.rejected if denying else self.wanted).update(found)
        if verb:
            self.verbs.add("use" if verb in _USING else verb)
        self._note_roles(verb, phrases)
        if not self.earlier:
            self._note_order(phrases)

    def _note_roles(self, verb: str, phrases: list[_Phrase]) -> None:
        head, *rest = phrases
        if verb in _USING:
            self.chosen.update(head.found)
        elif verb in _RENDERING:
            self.chosen.update(head.found[-1:])
        scoped = False
        for phrase in rest:
            if phrase.opener == "to" and verb in _SETTING:
                scoped = False  # "Set X for Y to Z"
            else:
                scoped = scoped or phrase.opener in _SCOPING or verb in _USING or not verb
            if scoped:
                self.scope.update(phrase.found)
            elif verb in _STYLING:
                self.chosen.update([term for term in phrase.found if term not in _KINDS][-1:])
        said = {verb}.union(*(phrase.found for phrase in phrases))
        if verb in _STYLING or verb in _RENDERING or said & _LIMITING:
            self.chosen.update(said & self.amounts)

    def _note_order(self, phrases: list[_Phrase]) -> None:
        for at, phrase in enumerate(phrases):
            if phrase.opener not in _FORWARD and phrase.opener not in _BACKWARD:
                continue
            left = [term for part in phrases[:at] for term in part.found]
            right = [term for part in phrases[at:] for term in part.found]
            if left and right:
                self.earlier, self.later = (left, right) if phrase.opener in _FORWARD else (right, left)
                if phrase.opener in _BACKWARD:
                    self.marks.add(BACKWARD)
                if phrase.opener in ("before", "after", "then"):
                    self.marks.add(TEMPORAL)
                return


def _contrast(word: str, verb: str, phrases: list[_Phrase]) -> tuple[str, ...]:
    """The marks of a word that introduces the alternative to a choice. Other words have none."""
    if word == _INSTEAD:
        return (CONTRAST,)
    if len(phrases) > 1 or not phrases[0].found:
        return ()
    if word == "over" and verb in _USING:
        return CONTRAST, RANKING
    return (AMBIGUOUS,) if word == "to" and verb in _PREFERRING else ()


def _by_term(*tables: str) -> dict[str, set[str]]:
    groups: dict[str, set[str]] = {}
    for group in "".join(tables).replace("\n", "|").split("|"):
        members = {terms.expand(word)[0] for word in group.split()}
        for term in members:
            groups.setdefault(term, set()).update(members - {term})
    return groups


_OPPOSITE_ACTIONS = _by_term(_ACTIONS)
_EXCLUSIVE_VALUES = _by_term(_VALUES)
_RIVALS = _by_term(_ACTIONS, _VALUES, _ALTERNATIVES)


def are_opposite_actions(one: str, other: str) -> bool:
    return other in _OPPOSITE_ACTIONS.get(one, ())


def are_exclusive_values(one: str, other: str) -> bool:
    return other in _EXCLUSIVE_VALUES.get(one, ())


def are_rivals(one: str, other: str) -> bool:
    return other in _RIVALS.get(one, ())


def rivals_of(term: str) -> list[str]:
    return sorted(_RIVALS.get(term, ()))
