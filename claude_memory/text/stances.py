"""Parses a rule's text into a `Stance`: the terms that it wants and rejects, and the role that each term plays."""

import re
from typing import NamedTuple

from claude_memory.text import english, terms

# The values of `Stance.flags`. They are stored in the index.
ALWAYS = "always"
CONTRAST = "contrast"  # "X instead of Y", "X, not Y"
RANKING = "ranking"  # "prefer X over Y"
AMBIGUOUS = "ambiguous"  # "prefer X to Y", where Y may be a purpose
EXCEPTION = "exception"  # "unless Y", "never X without Y"
HEDGED = "hedged"  # "not always", "not every"
BACKWARD = "backward"  # ordered by "after" or "from"
TEMPORAL = "temporal"  # ordered in time, not in space

# In these tables, | or a line break ends a group. The words of a group are alternatives to each other.
_OPPOSITE_ACTION_GROUPS = """
enable disable | include exclude | allow forbid | allow deny | allow disallow | allow block | permit prohibit
accept reject | add remove | add omit | include omit | keep remove | keep delete | keep drop | keep discard
show hide | lock unlock | pin unpin | increase decrease | maximize minimize | maximise minimise
"""
# Only one word of a group can hold at a time.
_EXCLUSIVE_VALUE_GROUPS = """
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
# The words of a group compete, but a project may well use several.
_COMPETING_VALUE_GROUPS = """
static dynamic | leading trailing | top bottom | above below | first last | left right | inside outside
local remote | local global | merge rebase squash | main master develop trunk | staging production
pip uv poetry pipenv conda pdm | black ruff yapf autopep8 | ruff flake8 pylint | mypy pyright
prettier biome | eslint biome | playwright cypress selenium | webpack vite rollup esbuild parcel
postgres mysql sqlite mongodb mariadb | postgresql mysql sqlite mongodb mariadb | redis memcached
json yaml toml xml | rest graphql grpc | axios fetch | requests httpx aiohttp | bash zsh fish | aws azure gcp
monday tuesday wednesday thursday friday saturday sunday
"""


def _word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


def _stem_set(words: str) -> frozenset[str]:
    return frozenset(terms.stems(words.split()))


_PREFER_VERBS = _word_set("prefer favor favour choose prioritize prioritise")
_USE_VERBS = _PREFER_VERBS | _word_set("use uses using used")
_FILLER = (
    (terms.STOP_WORDS - _word_set("more own other too out while"))
    | _USE_VERBS
    | _word_set("always please must ever every make sure ensure try instead")
)
# "X before Y" names the earlier thing first, and "X after Y" names it last.
_FORWARD_ORDER_WORDS = _word_set("before then to into")
_BACKWARD_ORDER_WORDS = _word_set("after from")
_EXCEPTION_WORDS = _word_set("unless until except")
_CONDITION_WORDS = _EXCEPTION_WORDS | _word_set("if when whenever where while")
_SCOPE_WORDS = _CONDITION_WORDS | _word_set("for on before after during from into")
_MANNER_WORDS = _word_set("in with as to by at using")
_HEDGE_WORDS = _word_set("always every all only just")
# Verbs whose "in ..." or "with ..." names the one way to do it: "indent with tabs".
_STYLE_VERBS = _stem_set("indent reply respond answer speak write name format sort install manage spell set default")
# Verbs whose object's last word names the wanted state: "keep it short".
_STATE_VERBS = _stem_set("keep set turn leave")
_SET_VERBS = _stem_set("set limit cap")
# In "sort in ascending order", the choice is "ascending".
_CATEGORY_NOUNS = _stem_set("order mode style case tense spelling quotes")
_LIMIT_TERMS = _stem_set(
    "limit cap max maximum minimum timeout length width target retry wrap wait require pin coverage"
)
_DIGITS = {word: str(value) for value, word in enumerate("zero one two three four five six seven eight".split())}
_CLAUSE_BREAK = re.compile(r"[,;:!(](?:\s|$)|\.\s|\s[-–—]\s|\s\(|\sbut\s|，|；")

# In "step 1" and "step 2" the numbers are labels. A number is an amount only with a unit, a limit or a version.
_UNIT = (
    "space|tab|char|col|line|word|time|retr|attempt|sec|ms|min|hour|day|week"
    "|percent|pixel|px|[kmg]b|byte|worker|thread|level|review|approv|digit|decimal|replica"
)
_WORD_BEFORE_AMOUNT = (
    "to|of|at|is|under|over|below|above|most|least|than|max|maximum|minimum|limit|length|width|timeout|port|version"
    "|python|node|java|jdk|ruby|php|go|react|vue|postgres"
)
_AMOUNT = re.compile(
    rf"(?i)\b(?:(\d[\d.]*|{'|'.join(_DIGITS)})(?:%| (?:{_UNIT}))"  # four spaces, 80%
    rf"|(?:{_WORD_BEFORE_AMOUNT})[ :=]+(\d[\w.]*\w|\d)"  # under 100, node 20
    r"|(v?\d+\.\d[\d.]*\b|\d+(?:ms|s|px|[kmg]b)\b))"  # v1.2, 30s
)
# "Use Zod for ..." or "prefer `uv` as ...".
_NAMED_CHOICE = re.compile(r"\b(?:[Uu]se|[Pp]refer) (`[^` ]+`|[A-Z][\w.+#-]*) (?:for|as)\b")
# The single token that replaces "instead of", "rather than" and ", not".
_INSTEAD_OF_TOKEN = "insteadof"
_CHINESE_ALWAYS = "必须|总是|务必|始终"


class Stance(NamedTuple):
    """What a rule's text asks for, as sets of search terms. The index stores the fields in this order."""

    wanted: frozenset[str]
    rejected: frozenset[str]
    earlier: frozenset[str]  # the X of "X before Y"
    later: frozenset[str]  # the Y of "X before Y"
    flags: frozenset[str]  # not terms, but ALWAYS, CONTRAST and the other constants above
    verbs: frozenset[str] = frozenset()  # the word that each clause opens with
    chosen: frozenset[str] = frozenset()  # the X of "use X" or "indent with X"
    scope: frozenset[str] = frozenset()  # where the rule holds: the X of "for X" or "when X"
    amounts: frozenset[str] = frozenset()  # numbers with a unit, limits and versions
    names: frozenset[str] = frozenset()  # the Name of "use Name for ..."

    @property
    def terms(self) -> frozenset[str]:
        return self.wanted | self.rejected

    def pack(self) -> str:
        """Serialize this stance as one string, with | between the fields and spaces between the terms."""
        fields = [" ".join(sorted(field_terms)) for field_terms in self]
        return "|".join(fields)


def unpack_stance(packed: str) -> Stance:
    """Rebuild a stance from the string that `Stance.pack` made."""
    return Stance(*(frozenset(part.split()) for part in packed.split("|")))


def parse_stance(rule_text: str) -> Stance:
    """Parse a rule's text into the terms that it wants and rejects, and the role that each term plays."""
    normalized = _normalize_grammar_words(rule_text)
    builder = _StanceBuilder(amounts=_find_amounts(normalized))
    for clause in _CLAUSE_BREAK.split(normalized):
        builder.add_clause(terms.tokenize(clause))

    # "Don't use npm, use pnpm" means "pnpm instead of npm".
    if any(builder.rejected.intersection(alternatives_to(term)) for term in builder.chosen & builder.wanted):
        builder.flags.add(CONTRAST)

    names = []
    named_choice = _NAMED_CHOICE.search(rule_text)
    if named_choice:
        names = terms.meaningful_terms(named_choice[1])[:1]

    return Stance(
        wanted=frozenset(builder.wanted),
        rejected=frozenset(builder.rejected),
        earlier=frozenset(builder.earlier),
        later=frozenset(builder.later),
        flags=frozenset(builder.flags),
        verbs=frozenset(builder.verbs),
        chosen=frozenset(builder.chosen - builder.scope),
        scope=frozenset(builder.scope),
        amounts=frozenset(builder.amounts),
        names=frozenset(names),
    )


def _normalize_grammar_words(text: str) -> str:
    """Rewrite the many ways to say "not" and "instead of" as one token each, so that they can be read word by word."""
    text = re.sub(r"(?i)n['’]t\b", " not", text)
    text = re.sub(rf"(?i),? {english.INSTEAD_OF}|, not\b", f" {_INSTEAD_OF_TOKEN}", text)
    text = re.sub(f"(?i){english.STOP_DOING}", "not", text)
    text = re.sub(r"(?i)\bto avoid\b", "to prevent", text)  # This is a purpose, not a ban.
    text = re.sub(r"`([a-z]+)`", _protect_keyword, text)
    if not text.isascii():
        text = re.sub(_CHINESE_ALWAYS, " always ", text)
        text = re.sub(english.CHINESE_NEGATION, " not ", text)
    return text


def _protect_keyword(code_span: re.Match[str]) -> str:
    """Add "_keyword" to a word such as `for` or `never` in backticks, so that it is not read as English grammar."""
    word = code_span[1]
    if word in _FILLER or word in english.NEGATIONS:
        return f"{word}_keyword"
    return code_span[0]


def _find_amounts(text: str) -> set[str]:
    """Return, as search terms, the numbers in a text that are quantities, limits or versions."""
    amounts = set()
    for match in _AMOUNT.finditer(text):
        number = (match[1] or match[2] or match[3]).lower()
        amounts.add(_DIGITS.get(number) or terms.terms_for_token(number)[0])
    return amounts


def _stance_terms_for_token(token: str) -> list[str]:
    """Return the terms that a token adds to a stance: none for filler, a digit for a number word, usually its stem."""
    word = token.lower()
    if word in _DIGITS:
        return [_DIGITS[word]]
    if word in _FILLER:
        return []
    if token[0] == "-":
        return [token]  # A flag keeps its case.
    if terms.is_unspaced_script(token[0]):
        return list(terms.terms_for_token(token))
    return list(terms.terms_for_token(token)[:1])


class _Phrase:
    """A preposition or conjunction, and the terms up to the next one. A clause's first phrase has no opener."""

    def __init__(self, opener: str = "") -> None:
        self.opener = opener
        self.terms: list[str] = []


class _ClauseState:
    """What is known about a clause while it is being read from left to right."""

    def __init__(self) -> None:
        self.phrases = [_Phrase()]
        self.verb = ""
        self.is_rejecting = False  # The next terms are rejected, not wanted.
        self.is_after_contrast = False  # They are rejected because of "instead of" or "over", not a negation.
        self.is_in_condition = False  # "If", "when" or the like has been read.


class _StanceBuilder:
    """Collects the fields of a `Stance`, one clause at a time."""

    def __init__(self, amounts: set[str]) -> None:
        self.amounts = amounts
        self.wanted: set[str] = set()
        self.rejected: set[str] = set()
        self.earlier: list[str] = []
        self.later: list[str] = []
        self.flags: set[str] = set()
        self.verbs: set[str] = set()
        self.chosen: set[str] = set()
        self.scope: set[str] = set()

    def add_clause(self, tokens: list[str]) -> None:
        """Record one clause's terms as wanted or rejected, and record its verb, choices, scope and order."""
        clause = _ClauseState()
        for index, token in enumerate(tokens):
            token_terms = self._read_token(token, clause, is_last=index == len(tokens) - 1)
            if token_terms and not clause.verb and len(clause.phrases) == 1:
                clause.verb = token_terms[0]
            clause.phrases[-1].terms += token_terms
            if clause.is_rejecting:
                self.rejected.update(token_terms)
            else:
                self.wanted.update(token_terms)

        if clause.verb in _USE_VERBS:
            self.verbs.add("use")
        elif clause.verb:
            self.verbs.add(clause.verb)

        self._record_choices_and_scope(clause.verb, clause.phrases)
        if not self.earlier:
            self._record_order(clause.phrases)

    def _read_token(self, token: str, clause: _ClauseState, *, is_last: bool) -> list[str]:
        """Return the terms for a content word. For a grammar word, update the clause's state and return no terms."""
        word = token.lower()
        if word in english.NEGATIONS and clause.is_in_condition:
            return ["not"]  # "Warn if it is not set" forbids nothing.

        # "On" is a value in "keep it on" and "turn on X", and a preposition elsewhere.
        is_value_position = is_last or clause.phrases[-1].terms == ["turn"]
        is_switched_on = word == "on" and is_value_position
        if word == "off" or is_switched_on:
            self.chosen.add(word)
            return [word]

        if self._apply_grammar_word(word, clause):
            return []
        return _stance_terms_for_token(token)

    def _apply_grammar_word(self, word: str, clause: _ClauseState) -> bool:
        """Update the clause and the flags for a word such as "not", "unless" or "for". Return False for other words."""
        contrast_flags = _contrast_flags(word, clause)
        # "Without" negates in "test without X", and gives an exception in "never push without X".
        is_negating_without = word == "without" and not clause.is_rejecting
        if word in english.NEGATIONS or is_negating_without:
            clause.is_rejecting = True
            clause.is_after_contrast = False
        elif word in _EXCEPTION_WORDS or word == "without":
            self.flags.add(EXCEPTION)
            clause.is_rejecting = False
            clause.phrases.append(_Phrase("unless"))
        elif contrast_flags:
            self.flags.update(contrast_flags)
            clause.is_rejecting = True
            clause.is_after_contrast = True
        elif word in _USE_VERBS and not clause.verb:
            clause.verb = word
        elif word in _SCOPE_WORDS or word in _MANNER_WORDS or word == "then":
            self._start_phrase(word, clause)
        elif clause.is_rejecting and word in _HEDGE_WORDS:
            self.flags.add(HEDGED)
        elif word == "always":
            self.flags.add(ALWAYS)
        else:
            return False
        return True

    def _start_phrase(self, opener: str, clause: _ClauseState) -> None:
        """Begin a new phrase of the clause at a preposition or conjunction. This ends any "instead of Y"."""
        if opener in _CONDITION_WORDS:
            clause.is_in_condition = True
        # In "X instead of Y for Z", Z is not rejected.
        if clause.is_after_contrast and not self.rejected.isdisjoint(clause.phrases[-1].terms):
            clause.is_rejecting = False
            clause.is_after_contrast = False
        clause.phrases.append(_Phrase(opener))

    def _record_choices_and_scope(self, verb: str, phrases: list[_Phrase]) -> None:
        """Record which of a clause's terms are the choice ("use X"), and which say where the rule holds ("for Y")."""
        first_phrase, *later_phrases = phrases
        if verb in _USE_VERBS:
            self.chosen.update(first_phrase.terms)
        elif verb in _STATE_VERBS:
            self.chosen.update(first_phrase.terms[-1:])

        is_in_scope = False
        for phrase in later_phrases:
            if phrase.opener == "to" and verb in _SET_VERBS:
                is_in_scope = False  # In "set X for Y to Z", Z is not part of the scope.
            elif phrase.opener in _SCOPE_WORDS or verb in _USE_VERBS or not verb:
                is_in_scope = True

            if is_in_scope:
                self.scope.update(phrase.terms)
            elif verb in _STYLE_VERBS:
                style_terms = [term for term in phrase.terms if term not in _CATEGORY_NOUNS]
                self.chosen.update(style_terms[-1:])

        clause_terms = {verb, *_all_terms_in(phrases)}
        if verb in _STYLE_VERBS or verb in _STATE_VERBS or clause_terms & _LIMIT_TERMS:
            self.chosen.update(clause_terms & self.amounts)

    def _record_order(self, phrases: list[_Phrase]) -> None:
        """Record which terms come earlier and which later, if a clause says "X before Y", "X from Y" or the like."""
        for index, phrase in enumerate(phrases):
            if phrase.opener not in _FORWARD_ORDER_WORDS and phrase.opener not in _BACKWARD_ORDER_WORDS:
                continue
            left_terms = _all_terms_in(phrases[:index])
            right_terms = _all_terms_in(phrases[index:])
            if not left_terms or not right_terms:
                continue

            if phrase.opener in _FORWARD_ORDER_WORDS:
                self.earlier = left_terms
                self.later = right_terms
            else:
                self.earlier = right_terms
                self.later = left_terms
                self.flags.add(BACKWARD)
            if phrase.opener in ("before", "after", "then"):
                self.flags.add(TEMPORAL)
            return


def _all_terms_in(phrases: list[_Phrase]) -> list[str]:
    all_terms = []
    for phrase in phrases:
        all_terms += phrase.terms
    return all_terms


def _contrast_flags(word: str, clause: _ClauseState) -> tuple[str, ...]:
    """Return the flags for a word that introduces a rejected option, as in "X over Y". Other words have no flags."""
    if word == _INSTEAD_OF_TOKEN:
        return (CONTRAST,)

    follows_verbs_object = len(clause.phrases) == 1 and clause.phrases[0].terms
    if not follows_verbs_object:
        return ()
    if word == "over" and clause.verb in _USE_VERBS:
        return CONTRAST, RANKING
    if word == "to" and clause.verb in _PREFER_VERBS:
        return (AMBIGUOUS,)
    return ()


def _index_alternatives(*tables: str) -> dict[str, set[str]]:
    """Map each term in tables of word groups to the other terms that share a group with it."""
    alternatives: dict[str, set[str]] = {}
    for group in "".join(tables).replace("\n", "|").split("|"):
        group_terms = {terms.terms_for_token(word)[0] for word in group.split()}
        for term in group_terms:
            alternatives.setdefault(term, set()).update(group_terms - {term})
    return alternatives


_OPPOSITE_ACTIONS = _index_alternatives(_OPPOSITE_ACTION_GROUPS)
_EXCLUSIVE_VALUES = _index_alternatives(_EXCLUSIVE_VALUE_GROUPS)
_ALL_ALTERNATIVES = _index_alternatives(_OPPOSITE_ACTION_GROUPS, _EXCLUSIVE_VALUE_GROUPS, _COMPETING_VALUE_GROUPS)


def are_opposite_actions(first_term: str, second_term: str) -> bool:
    """True for two verbs that undo each other, such as "add" and "remove"."""
    return second_term in _OPPOSITE_ACTIONS.get(first_term, ())


def are_exclusive_values(first_term: str, second_term: str) -> bool:
    """True for two values that can't both hold, such as tabs and spaces."""
    return second_term in _EXCLUSIVE_VALUES.get(first_term, ())


def are_alternatives(first_term: str, second_term: str) -> bool:
    """True for two terms that are known opposites or competitors, such as "mypy" and "pyright"."""
    return second_term in _ALL_ALTERNATIVES.get(first_term, ())


def alternatives_to(term: str) -> list[str]:
    """Return the known opposites and competitors of a term."""
    return sorted(_ALL_ALTERNATIVES.get(term, ()))
