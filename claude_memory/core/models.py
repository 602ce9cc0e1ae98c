"""The types of the stored records, and their validation. Records are plain dicts, so hooks need not load pydantic.

To add a field, follow the list above `Guard` or above `_PatternAndRuleFields`.
The record types are described in comments, because pydantic would copy a docstring into the published JSON schema.
"""

from collections.abc import Callable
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

from claude_memory.core import clock, files, guard_fields
from claude_memory.text import globs

T = TypeVar("T")

_MAX_REGEX_REPEATS = 100_000
_SHELL_OPERATORS = {"&&", "||", "|", ";", ">", "&"}


class Since:
    """Marks a field, or one form of it, that releases before this format number would refuse or misread.

    `core/formats.py` reads these marks to decide which format a file declares.
    """

    def __init__(self, format_number: int, only_if: Callable[[Any], bool] = lambda value: True) -> None:
        """Store the first format number that has the field. With `only_if`, just those values of it are new."""
        self.format = format_number
        self.applies_to = only_if


def _validate_date(text: str) -> str:
    """Return an ISO date unchanged, and any other date as an ISO timestamp. Raise ValueError if it is not a date."""
    moment = clock.parse(text)
    try:
        datetime.fromisoformat(text)
    except ValueError:
        return clock.iso_timestamp(moment)
    return text


def _validate_not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("must not be blank")
    return text


def _validate_regex(expression: str) -> str:
    """Return a regular expression unchanged. Raise ValueError if it is invalid, or would take too long to compile."""
    import regex

    # The library unrolls counted repeats such as a{500} when it compiles, and compiling has no timeout.
    repeats = 1
    for count in regex.findall(r"(?<!\\)\{(\d{1,9})", expression):
        has_repeated_group = regex.search(r"\)\{", expression)
        if has_repeated_group:
            repeats *= max(int(count), 1)  # The repeats may be nested.
        else:
            repeats = max(repeats, int(count))
    if repeats > _MAX_REGEX_REPEATS:
        raise ValueError("repeats too often; use + or * in place of large counts")

    try:
        regex.compile(expression)
    except (regex.error, RecursionError) as error:
        raise ValueError(f"is not a regular expression: {error}") from None
    return expression


def _validate_single_command(command: str) -> str:
    """Return a shell command unchanged. Raise ValueError if it is empty or has an operator such as && or |."""
    import shlex

    words = shlex.split(command)
    if not words:
        raise ValueError("must name a command")
    if _SHELL_OPERATORS & set(words) or words[0].endswith(";"):
        raise ValueError("must be one command, with no && or |")
    return command


def _validate_glob(glob: str) -> str:
    """Return a glob unchanged. Raise ValueError if it can't be used."""
    globs.validate_glob(glob)
    return glob


def _lowercase_if_string(value: object) -> object:
    if isinstance(value, str):
        return value.strip().lower()
    return value


def _wrap_string_in_list(value: Any) -> Any:
    """Return a string as a list of that one string, and any other value unchanged."""
    if isinstance(value, str):
        return [value]
    return value


_AnyCase = BeforeValidator(_lowercase_if_string)
_OneOrMany = BeforeValidator(_wrap_string_in_list)

Date = Annotated[str, AfterValidator(_validate_date)]
Name = Annotated[str, AfterValidator(_validate_not_blank)]
Text = Annotated[str, Field(max_length=files.MAX_PATTERN_CHARACTERS), AfterValidator(_validate_not_blank)]
Words = Annotated[list[str], _OneOrMany]
Globs = Annotated[list[Annotated[Name, AfterValidator(_validate_glob)]], _OneOrMany]
Names = Annotated[list[Name], _OneOrMany]
Examples = Annotated[list[Text], _OneOrMany]
Regex = Annotated[Text, AfterValidator(_validate_regex)]
Command = Annotated[str, AfterValidator(_validate_single_command)]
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


# A check of an agent's tool calls. Its subject is `command`, `tool` or `on`, or with none of those, writes to files.
#
# To add a guard field:
# 1. Declare it here. If an earlier release, which ignores the field, would misjudge calls, mark it with `Since(N)`.
#    core/formats.py says how to choose N. If ignoring it is safe, list it in tests/core/test_formats.py.
# 2. If it is about when or where a call is made, add it to CIRCUMSTANCES in core/guard_fields.py. Otherwise add it to
#    the other groups there that it belongs in, and to _GUARD_FIELDS_BY_SUBJECT below.
# 3. Act on it in guards/judge.py: in `verdict_by_act`, if it holds for the whole call. If it selects edits, do so in
#    guards/edits.py. If that needs a fact besides the call, add a method to `GuardContext` in guards/context.py, and
#    override it in guards/transcript_context.py so that a past call is judged by the facts of its time.
# 4. Word it in guards/describing.py, give it an option of the same name in cli/pattern_options.py, and name it in the
#    docstring of `remember` in mcp/tools.py. Tests fail until you have. If Claude can do something to satisfy it,
#    say what in `_hints_to_satisfy`, in guards/explaining.py.
# 5. Document it in docs/guards.md. If agents should use it, teach it in SKILL.md and commands/.
@with_config(ConfigDict(extra="allow"))
class Guard(TypedDict, total=False):
    mode: Required[Annotated[Literal["deny", "ask", "pause", "remind"], _AnyCase]]
    # What it is about. With none of these, it is about edits.
    command: Command | list[Command]  # a program, and words among its arguments
    tool: Name | list[Name]
    on: Annotated[Literal["finish"], _AnyCase]  # the end of a turn
    # What narrows it: which files,
    paths: Globs
    new_files: bool  # only files that do not exist yet
    committed_files: Annotated[bool, Since(3)]  # only files that are in the latest commit
    # which text,
    content: Regex  # text that must not be there
    lacks: Regex  # text that must be there
    code_only: Annotated[bool, Since(3)]  # comments and strings are masked for those two
    unless: Command | list[Command]  # arguments that make the command fine
    # and when.
    branch: Names  # only on these branches, or for a push, to them
    unless_asked: Names  # the call is fine if the latest prompt asks for it with one of these words
    # What it requires.
    requires: Command | Annotated[list[Command], Since(2)]  # a command that passed, a tool's use or an edit
    once: Annotated[bool, Since(2)]  # what is required need happen only once in a session
    # Its own tests.
    stops: Examples  # examples that the guard must stop
    allows: Examples  # examples that the guard must let through


_GUARD_FIELDS_FOR_ANY_SUBJECT = {"mode", "requires", "once", "stops", "allows", *guard_fields.CIRCUMSTANCES}
_GUARD_FIELDS_BY_SUBJECT = {
    "command": {"unless", "paths", *guard_fields.TEXT_CONDITIONS},
    "tool": {"paths", *guard_fields.TEXT_CONDITIONS},
    "on": {"code_only", *guard_fields.DESCRIBE_AN_EDIT},
    "writes": {"code_only", *guard_fields.DESCRIBE_AN_EDIT},
}


def _validate_guard(guard: Guard) -> Guard:
    """Return a guard unchanged. Raise ValueError if its fields do not make sense together."""
    subject = _guard_subject(guard)
    field_names = {name for name in Guard.__annotations__ if guard.get(name)}
    _refuse_unsuitable_guard_fields(subject, field_names)
    _refuse_incomplete_guard(subject, field_names)
    if subject == "command" and "paths" in field_names and not guard_fields.is_about_carried_files(guard):
        raise ValueError(
            "`paths` does not go with `command`, except for git commit and git push. To keep to a folder, give the "
            "rule itself those paths"
        )

    commands = _wrap_string_in_list(guard.get("command", [])) + _wrap_string_in_list(guard.get("requires", []))
    if any("=" in command.split()[0] for command in commands):
        raise ValueError("must start with the program, not a variable")
    return guard


def _guard_subject(guard: Guard) -> str:
    """Return what a guard checks: "command", "tool", "on" (the end of a turn) or "writes". Raise if it names two."""
    subjects = [name for name in guard_fields.SUBJECTS if guard.get(name)]
    if len(subjects) > 1:
        raise ValueError(f"takes `{subjects[0]}` or `{subjects[1]}`, not both; a pattern may have several guards")
    if subjects:
        return subjects[0]
    return "writes"


def _refuse_unsuitable_guard_fields(subject: str, field_names: set[str]) -> None:
    """Raise ValueError if a guard has a field that is not allowed with its subject."""
    allowed_names = {subject} | _GUARD_FIELDS_FOR_ANY_SUBJECT | _GUARD_FIELDS_BY_SUBJECT[subject]
    unsuitable_names = sorted(field_names - allowed_names)
    if not unsuitable_names:
        return
    if subject == "writes":
        raise ValueError(f"`{unsuitable_names[0]}` does not go with a guard on writes")
    raise ValueError(f"`{unsuitable_names[0]}` does not go with `{subject}`")


def _refuse_incomplete_guard(subject: str, field_names: set[str]) -> None:
    """Raise ValueError if a guard lacks a field that its subject, or another of its fields, needs."""
    if subject == "writes" and not field_names & guard_fields.DESCRIBE_AN_EDIT:
        raise ValueError("needs `command`, `tool`, `on`, or `paths` and/or `content`")
    if subject == "on" and not field_names & {"requires", *guard_fields.DESCRIBE_AN_EDIT}:
        raise ValueError("`on: finish` needs `requires`, `paths`, `content` or `lacks`")
    if "once" in field_names and "requires" not in field_names:
        raise ValueError("`once` needs `requires` here")
    if "code_only" in field_names:
        if not field_names & guard_fields.TEXT_CONDITIONS:
            raise ValueError("`code_only` needs `content` or `lacks`")
        if subject == "on" and not field_names & {"requires", *guard_fields.FILE_CONDITIONS}:
            raise ValueError("`code_only` needs `paths` here, since a reply is not code")


def _combines_fields_as_in_format_3(guard: Guard) -> bool:
    """True for a second look, a required edit, or paths with a command. Earlier releases misjudge or refuse these."""
    if guard_fields.is_second_look(guard) or guard_fields.requirements_of(guard).edit_globs:
        return True
    return bool(guard.get("command") and guard.get("paths"))


def _guards_union_tag(value: object) -> str:
    """Tell pydantic whether a `guard` field holds a list of guards or a single guard."""
    if isinstance(value, list):
        return "[list]"
    return "[one]"


_OneGuard = Annotated[Guard, AfterValidator(_validate_guard), Since(3, _combines_fields_as_in_format_3)]
Guards = Annotated[
    Annotated[_OneGuard, Tag("[one]")] | Annotated[list[_OneGuard], Tag("[list]")], Discriminator(_guards_union_tag)
]


@with_config(ConfigDict(extra="allow"))
class Evidence(TypedDict, total=False):
    kind: Required[Annotated[EvidenceKind, _AnyCase]]
    link: str
    at: Date
    by: str  # the actor's name


# One occasion on which a pattern was seen.
@with_config(ConfigDict(extra="allow"))
class Sighting(TypedDict, total=False):
    at: Required[Date]
    source: str
    quote: str


@with_config(ConfigDict(extra="allow"))
class Mute(TypedDict, total=False):
    paths: Globs  # without paths, the mute is for the whole project
    until: Date


# The fields that a pattern and a rule both have.
#
# To add a pattern field:
# 1. Declare it here if a rules file should carry it, or else in `Pattern`. If an earlier release would refuse or
#    misread it, mark it with `Since(N)`. core/formats.py says how to choose N. If ignoring it is
#    safe, list it in tests/core/test_formats.py. `show`, sync, backups and --json then carry it with no more code.
# 2. If sharing should copy it into a rules file, add it to RULE_FIELDS in core/memory.py, and to _REVIEWED_FIELDS and
#    _FIELDS_SHOWN_WITH_OLD_VALUE in sharing/team/diff.py.
# 3. If it can turn a pattern or a guard off, go through the other lists at the top of core/memory.py, and those at the
#    top of guards/cache_builder.py, which caches only the fields that it knows.
# 4. If it is a list, a date or a count, or quotes the user, read the top of sharing/fields.py on merging and syncing.
# 5. If users set it, give it an option in cli/pattern_options.py, and if agents should, `remember` in mcp/tools.py.
#    patterns/editing.py lists the fields that take an id or a date such as +30d, and those that can't be cleared.
# 6. To have it in CSV and Markdown exports, add it in sharing/exchange/exporting.py. Document it in docs/files.md.
class _PatternAndRuleFields(TypedDict, total=False):
    category: Category
    confidence: Confidence
    occurrences: Count
    kind: Kind
    severity: Severity
    status: Status
    project: str  # without a project, the pattern is global
    why: str
    tags: Words
    cues: Words  # other words by which recall finds it
    paths: Globs
    until: Annotated[Date, Since(2)]  # its last day
    # The ids of wider rules, which are off wherever this one holds.
    exception_to: Annotated[str, Since(2)] | Annotated[list[str], Since(3)]
    supersedes: Words  # the ids of the rules that it replaced, and of those that they had replaced
    pinned: bool
    guard: Guards
    promoted_at: Date
    last_seen: Date


# One line of patterns.jsonl. To add a field, follow the list above `_PatternAndRuleFields`.
@with_config(ConfigDict(extra="allow"))
class Pattern(_PatternAndRuleFields, total=False):
    id: Required[Name]
    pattern: Required[Text]  # its text
    source_diaries: Words  # the sources in which it was seen; each counts as one occurrence
    created_at: Date
    active: bool  # false once it is retired
    lastAccessed: Date
    accessCount: Count
    evidence: list[Evidence]
    sightings: list[Sighting]
    wordings: Words  # other texts that count as a repeat of it
    private: bool
    adopted: bool  # it was copied from a repository's rule
    endorsed: bool  # it was copied, and the user has since said or confirmed it
    inferred: bool  # it has evidence, but is still an agent's inference
    doubt: str  # why this claim waits for the user, and reaches no session until then
    shared_with: str  # once it has been a rule: "team", or else "nobody"
    in_force_since: Date  # with its present wording and guard
    first_in_force: Date  # with any wording or guard
    checked_until: Date  # it had a guard stronger than a reminder until at least this time
    auto_memory: str  # the client's own note that it came from
    written_in: str  # the instruction file with the hand-written line that it guards
    declined: dict[str, Date]  # when the user turned down each kind of offer in review
    muted: Annotated[dict[str, list[Mute]], Since(2)]  # by project
    alongside: Annotated[Words, Since(3)]  # the ids of rules that only seem to contradict it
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
    owner: str  # of a todo: who is to do it
    due: Date


# A pattern as readers see it: merged with its rule, and with derived fields. It is never stored.
class PatternView(Pattern, total=False):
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


# One item of a rules file's `rules`.
@with_config(ConfigDict(extra="allow"))
class Rule(_PatternAndRuleFields, total=False):
    id: Name
    rule: Required[Text]  # its text
    first_seen: Date
    quotes: Words
    alongside: Words  # has no `Since`, so that a teammate's earlier release can still read the file
    left_out: LeftOut  # why it is not in the block
    tier: Tier
    rank: Confidence  # the confidence of the rule that it replaced, whose place in the block it keeps
    # The findings of `check` that are not to be reported for it.
    waive: Annotated[list[Literal["conflict", "duplicate", "missing-file", "secret"]], _OneOrMany]


PRUNE_STRATEGIES = ("lowest_confidence", "least_recently_seen", "fewest_occurrences", "oldest")


# The settings inside a rules file.
@with_config(ConfigDict(extra="allow"))
class SyncSettings(TypedDict, total=False):
    max_rules_in_claude_md: Count
    max_chars_in_claude_md: Count
    min_confidence: Confidence
    min_occurrences: Count
    sort_by: Annotated[Literal["confidence", "occurrences", "promoted_at", "last_seen", "category"], _AnyCase]
    prune_strategy: Annotated[str, _AnyCase]  # one of PRUNE_STRATEGIES, but older stores may hold any word
    targets: Words


# A whole rules.json.
@with_config(ConfigDict(extra="allow"))
class RulesDocument(TypedDict, total=False):
    format: int
    rules: list[Rule]
    sync_settings: SyncSettings


def _validate_ascending(levels: list[float]) -> list[float]:
    if levels != sorted(levels):
        raise ValueError("must ascend, as in 1 3 6")
    return levels


_RiskLevel = Annotated[float, Field(ge=0, allow_inf_nan=False)]


# The user's settings.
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
    risk_levels: Annotated[list[_RiskLevel], Field(min_length=3, max_length=3), AfterValidator(_validate_ascending)]


class InvalidRecord(ValueError):
    """A record failed validation."""

    def __init__(self, location: tuple[int | str, ...], reason: str) -> None:
        """Create the error. `location` is the keys and indexes that lead to the invalid value."""
        # pydantic puts a union's labels, such as "[one]" or "list[str]", among the keys.
        self.location = tuple(part for part in location if "[" not in str(part))
        message = reason
        if self.location:
            message = f"{'.'.join(map(str, self.location))}: {reason}"
        super().__init__(message)


@cache
def type_adapter(model: Any) -> TypeAdapter[Any]:
    """Return pydantic's validator for a record type. It is slow to build, so it is cached."""
    return TypeAdapter(model)


def validate_record(model: type[T], raw: object) -> T:
    """Validate parsed JSON as a record of this type, and return it normalised. Raise InvalidRecord if it fails.

    Unknown keys and the order of keys are kept. A known key that is null counts as absent.
    """
    if not isinstance(raw, dict):
        raise InvalidRecord((), "must be a JSON object")

    fields = {key: value for key, value in raw.items() if value is not None or key not in model.__annotations__}
    try:
        normalised = type_adapter(cast(Any, model)).validate_python(fields)
    except ValidationError as error:
        first_error = error.errors()[0]
        raise InvalidRecord(first_error["loc"], first_error["msg"].removeprefix("Value error, ")) from None
    return cast(T, fields | normalised)
