"""The stored records. They are plain dicts, so hooks use them without loading pydantic."""

from datetime import datetime
from functools import cache
from typing import Annotated, Any, Literal, Required, TypeVar, cast

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    Tag,
    TypeAdapter,
    ValidationError,
    with_config,
)
from typing_extensions import TypedDict

from claude_memory.core import clock, limits
from claude_memory.text import globs

T = TypeVar("T")


class Since:
    """Marks a field, or one form of it, that releases before this format would refuse or misread."""

    def __init__(self, format_number: int) -> None:
        self.format = format_number


def _date(text: str) -> str:
    moment = clock.parse(text)
    try:
        datetime.fromisoformat(text)
    except ValueError:
        return clock.stamp(moment)
    return text


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("must not be blank")
    return text


def _regular_expression(text: str) -> str:
    import regex

    # The library unrolls counted repeats when it compiles, and that has no timeout.
    work = 1
    for count in regex.findall(r"(?<!\\)\{(\d{1,9})", text):
        work = work * max(int(count), 1) if regex.search(r"\)\{", text) else max(work, int(count))
    if work > 100_000:
        raise ValueError("repeats too often; use + or * in place of large counts")
    try:
        regex.compile(text)
    except (regex.error, RecursionError) as error:
        raise ValueError(f"is not a regular expression: {error}") from None
    return text


def _shell_words(text: str) -> str:
    import shlex

    words = shlex.split(text)
    if not words:
        raise ValueError("must name a command")
    if {"&&", "||", "|", ";", ">", "&"} & set(words) or words[0].endswith(";"):
        raise ValueError("must be one command, with no && or |")
    return text


def _glob(text: str) -> str:
    globs.check(text)
    return text


def _coherent(guard: "Guard") -> "Guard":
    """A guard is about commands, a tool, the end of a turn, or else writes."""
    subjects = [name for name in ("command", "tool", "on") if guard.get(name)]
    if len(subjects) > 1:
        raise ValueError(f"takes `{subjects[0]}` or `{subjects[1]}`, not both; a pattern may have several guards")
    subject = subjects[0] if subjects else "writes"
    given = {name for name in Guard.__annotations__ if guard.get(name)} - {*_GOES_WITH_ANY, subject}
    if stray := sorted(given - _GOES_WITH[subject]):
        raise ValueError(
            f"`{stray[0]}` does not go with {'a guard on writes' if subject == 'writes' else f'`{subject}`'}"
        )
    if subject == "writes" and not given & {"paths", "content", "lacks", "new_files"}:
        raise ValueError("needs `command`, `tool`, `on`, or `paths` and/or `content`")
    if subject == "on" and not given & {"requires", "content", "lacks"}:
        raise ValueError("`on: finish` needs `requires`, `content` or `lacks`")
    if "requires" not in given and (guard.get("once") or (subject == "on" and "new_files" in given)):
        raise ValueError(f"`{'once' if guard.get('once') else 'new_files'}` needs `requires` here")
    lists = ([one] if isinstance(one, str) else one for one in (guard.get("command", []), guard.get("requires", [])))
    if any("=" in one.split()[0] for commands in lists for one in commands):
        raise ValueError("must start with the program, not a variable")
    return guard


_GOES_WITH_ANY = ("mode", "branch", "unless_asked", "once", "stops", "allows")
_GOES_WITH = {
    "command": {"unless", "requires", "content", "lacks"},
    "tool": {"paths", "content", "lacks", "requires"},
    "on": {"requires", "paths", "content", "lacks", "new_files"},
    "writes": {"paths", "content", "lacks", "new_files", "requires"},
}


_AnyCase = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
_OneOrMany = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)

Date = Annotated[str, AfterValidator(_date)]
Name = Annotated[str, AfterValidator(_not_blank)]
Text = Annotated[str, Field(max_length=limits.PATTERN_CHARACTERS), AfterValidator(_not_blank)]
Words = Annotated[list[str], _OneOrMany]
Globs = Annotated[list[Annotated[Name, AfterValidator(_glob)]], _OneOrMany]
Names = Annotated[list[Name], _OneOrMany]
Examples = Annotated[list[Text], _OneOrMany]
Expression = Annotated[Text, AfterValidator(_regular_expression)]
Command = Annotated[str, AfterValidator(_shell_words)]
Confidence = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=0, le=10**12)]
Category = Annotated[str, _AnyCase]
Kind = Annotated[Literal["preference", "lesson", "decision", "fact", "workflow", "todo"], _AnyCase]
Severity = Annotated[Literal["low", "medium", "high", "critical"], _AnyCase]
Status = Annotated[Literal["claim", "evidence", "confirmed"], _AnyCase]
EvidenceKind = Literal["git_commit", "test_run", "user_confirmation", "external_doc", "manual_review"]
Tier = Literal["hot", "warm", "cold"]
LeftOut = Literal["cold", "overflow", "faded", "conflict", "stack"]
HookKind = Literal["brief", "recall", "fixes", "guards", "capture", "learn", "approval", "notices"]


@with_config(ConfigDict(extra="allow"))
class Guard(TypedDict, total=False):
    mode: Required[Annotated[Literal["deny", "ask", "pause", "remind"], _AnyCase]]
    command: Command | list[Command]
    unless: Command | list[Command]
    requires: Command | Annotated[list[Command], Since(2)]
    once: Annotated[bool, Since(2)]
    paths: Globs
    content: Expression
    lacks: Expression
    branch: Names
    unless_asked: Names
    tool: Name | list[Name]
    new_files: bool
    on: Annotated[Literal["finish"], _AnyCase]
    stops: Examples
    allows: Examples


_OneGuard = Annotated[Guard, AfterValidator(_coherent)]
Guards = Annotated[
    Annotated[_OneGuard, Tag("[one]")] | Annotated[list[_OneGuard], Tag("[list]")],
    Discriminator(lambda value: "[list]" if isinstance(value, list) else "[one]"),
]


@with_config(ConfigDict(extra="allow"))
class Evidence(TypedDict, total=False):
    kind: Required[Annotated[EvidenceKind, _AnyCase]]
    link: str
    at: Date
    by: str


@with_config(ConfigDict(extra="allow"))
class Sighting(TypedDict, total=False):
    at: Required[Date]
    source: str
    quote: str


@with_config(ConfigDict(extra="allow"))
class Mute(TypedDict, total=False):
    paths: Globs  # without them, the whole project
    until: Date


class _Shared(TypedDict, total=False):
    """The fields that a pattern and a rule both have."""

    category: Category
    confidence: Confidence
    occurrences: Count
    kind: Kind
    severity: Severity
    status: Status
    project: str
    why: str
    tags: Words
    cues: Words
    paths: Globs
    until: Annotated[Date, Since(2)]  # its last day
    # The ids of wider rules, which give way wherever this one holds.
    exception_to: Annotated[str, Since(2)] | Annotated[list[str], Since(3)]
    supersedes: Words  # the ids of the rules that it replaced, and of those that they had replaced
    pinned: bool
    guard: Guards
    promoted_at: Date
    last_seen: Date


@with_config(ConfigDict(extra="allow"))
class Pattern(_Shared, total=False):
    id: Required[Name]
    pattern: Required[Text]
    source_diaries: Words
    created_at: Date
    active: bool
    lastAccessed: Date
    accessCount: Count
    evidence: list[Evidence]
    sightings: list[Sighting]
    wordings: Words
    private: bool
    adopted: bool
    endorsed: bool
    inferred: bool
    doubt: str  # why this claim waits for the user, and reaches no session until then
    shared_with: str  # once it has been a rule: "team", or else "nobody"
    in_force_since: Date  # with its present wording and guard
    first_in_force: Date  # with earlier ones
    checked_until: Date  # it had more than a reminder until then, at least
    auto_memory: str
    written_in: str
    declined: dict[str, Date]  # when the user turned down each kind of offer in review
    muted: Annotated[dict[str, list[Mute]], Since(2)]  # by project
    alongside: Annotated[Words, Since(3)]  # the ids of rules that only look opposed to it
    own_exception_to: Words  # as `exception_to`, for this user alone, where the rule is checked in
    linked_at: Date  # when it was last made an exception. Those of 0.3.0 lack it, and lift no ask or deny guard
    may_contradict: Words  # the ids of the rules that raised a question when it was saved
    retired_at: Date
    moved_from: str  # the project that it left when its checkout changed its remote
    superseded_by: str
    review_by: Date
    alternatives: Words
    trade_offs: Words
    outcome: str
    next_step: str
    blocker: str
    restore_step: str
    triggered_by: Words
    caused: Words
    relates_to: Words
    owner: str
    due: Date


class View(Pattern, total=False):
    """A pattern as readers see it: merged with its rule, and with what is derived."""

    tier: Tier
    standing: str
    score: float
    promoted: bool
    in_force: bool
    in_block: bool
    reach: str
    checked_in: bool
    waive: list[str]
    left_out: LeftOut


@with_config(ConfigDict(extra="allow"))
class Rule(_Shared, total=False):
    id: Name
    rule: Required[Text]
    first_seen: Date
    quotes: Words
    alongside: Words  # not marked, so that it does not shut a teammate's earlier release out of the whole file
    left_out: LeftOut
    tier: Tier
    rank: Confidence
    waive: Annotated[list[Literal["conflict", "duplicate", "missing-file", "secret"]], _OneOrMany]


PRUNE_STRATEGIES = ("lowest_confidence", "least_recently_seen", "fewest_occurrences", "oldest")


@with_config(ConfigDict(extra="allow"))
class SyncSettings(TypedDict, total=False):
    max_rules_in_claude_md: Count
    max_chars_in_claude_md: Count
    min_confidence: Confidence
    min_occurrences: Count
    sort_by: Annotated[Literal["confidence", "occurrences", "promoted_at", "last_seen", "category"], _AnyCase]
    prune_strategy: Annotated[str, _AnyCase]  # one of PRUNE_STRATEGIES, but older stores may hold any word
    targets: Words


@with_config(ConfigDict(extra="allow"))
class RulesDocument(TypedDict, total=False):
    format: int
    rules: list[Rule]
    sync_settings: SyncSettings


def _ascending(levels: list[float]) -> list[float]:
    if levels != sorted(levels):
        raise ValueError("must ascend, as in 1 3 6")
    return levels


_RiskLevel = Annotated[float, Field(ge=0, allow_inf_nan=False)]


@with_config(ConfigDict(extra="allow"))
class Settings(TypedDict, total=False):
    hooks_off: Annotated[list[HookKind], _OneOrMany]
    exclude_projects: Annotated[list[Name], _OneOrMany]
    workspaces: dict[str, list[Name]]
    attended: Names
    auto_reflect: bool
    auto_sync: bool
    sync_diary: bool
    brief_tokens: Annotated[int, Field(ge=1)]
    brief_again_tokens: Count
    risk_levels: Annotated[list[_RiskLevel], Field(min_length=3, max_length=3), AfterValidator(_ascending)]


class Invalid(ValueError):
    def __init__(self, location: tuple[int | str, ...], reason: str) -> None:
        self.location = tuple(part for part in location if "[" not in str(part))  # but for a union's own labels
        super().__init__(f"{'.'.join(map(str, self.location))}: {reason}" if self.location else reason)


@cache
def adapter(model: Any) -> TypeAdapter[Any]:
    return TypeAdapter(model)


def validated(model: type[T], raw: object) -> T:
    """Keeps unknown keys and the order of keys. A known key that is null counts as absent."""
    if not isinstance(raw, dict):
        raise Invalid((), "must be a JSON object")
    given = {key: value for key, value in raw.items() if value is not None or key not in model.__annotations__}
    try:
        return cast(T, given | adapter(cast(Any, model)).validate_python(given))
    except ValidationError as error:
        first = error.errors()[0]
        raise Invalid(first["loc"], first["msg"].removeprefix("Value error, ")) from None
