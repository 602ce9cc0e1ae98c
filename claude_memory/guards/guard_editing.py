"""Validates a guard's fields, and sets, changes or removes a pattern's guards."""

from collections.abc import Mapping
from typing import Any

from claude_memory.core.errors import ASK_USER_HINT, BadInput
from claude_memory.core.guard_fields import DESCRIBE_AN_EDIT, SUBJECTS
from claude_memory.core.json_data import Fields
from claude_memory.core.memory import STRICT_MODES, add_or_replace_guards, guards_of
from claude_memory.core.models import Guard, InvalidRecord, Rule, validate_record
from claude_memory.guards import content, examples, mistakes
from claude_memory.patterns import typed_paths
from claude_memory.patterns.editing import Edited, edit
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.store import Store
from claude_memory.text import redact

# In these fields a list of one value is stored as that value.
_STRING_OR_LIST_FIELDS = ("command", "unless", "tool", "requires")
_MAX_FAILURES_SHOWN = 3

NEEDS_EXAMPLES_MESSAGE = (
    "A guard with `content` or `lacks` only reminds until it has an example that it stops and a near miss that it "
    "allows. Give it again with `stops` and `allows` (--guard-stops and --guard-allows when saving)."
)
_MATCHES_COMMIT_BODY_MESSAGE = (
    "`^` matches at every line, so this guard would also stop a commit for an ordinary line of its body. Nothing was "
    r"saved. For the subject alone, write \A in place of ^. If the body is meant too, give a breach that lies there."
)


def set_guard(store: Store, identifier: str, guard_fields: Fields | None, adds: bool = False) -> Edited:
    """Replace a pattern's guards with the given one or, with `adds`, add it to them. No fields remove them all.

    If only a mode or examples are given, only those are changed in the guards that the pattern has.
    """
    with store:
        memory = Catalog(store).resolve(identifier)
        current_guards = guards_of(memory.fields)
        if not guard_fields:
            return edit(store, identifier, {"guard": None}, "guard")

        may_amend_current = bool(current_guards) and not adds
        if may_amend_current and guard_fields.keys() == {"mode"}:
            new_guards = _with_mode(store, current_guards, guard_fields["mode"])
        elif may_amend_current and guard_fields.keys() <= {"mode", "stops", "allows"}:
            new_guards = [_with_examples_added(store, current_guards, guard_fields)]
        elif may_amend_current and guard_fields.keys().isdisjoint({*SUBJECTS, *DESCRIBE_AN_EDIT}):
            raise BadInput(
                "Only a guard's mode and examples can be changed alone. Give the whole guard again, with its "
                "--command, --tool, --on, --path or --content."
            )
        elif current_guards:
            new_guards = _build_new_guard(store, guard_fields, default_mode=current_guards[0]["mode"])
        else:
            new_guards = _build_new_guard(store, guard_fields, default_mode="remind")

        may_pause = memory.is_in_force or store.actor.has_user_authority
        if not may_pause and any(guard["mode"] == "pause" for guard in new_guards):
            raise BadInput("Only what the user said may pause a call, and this rule is not in force. Use remind.")
        refuse_strict_guards_without_consent(store, new_guards)

        kept_guards = current_guards if adds else []
        return edit(store, identifier, {"guard": add_or_replace_guards(kept_guards, new_guards)}, "guard")


def _with_mode(store: Store, guards: list[Guard], mode: str) -> list[Guard]:
    """Return the guards in another mode. An agent may not strengthen a reminder whose expression has no examples."""
    changed_guards = [_validate_against_model({**guard, "mode": mode}) for guard in guards]
    for old_guard, new_guard in zip(guards, changed_guards, strict=True):
        _refuse_agent_strengthening_without_examples(store, old_guard, new_guard)
    return changed_guards


def _with_examples_added(store: Store, guards: list[Guard], guard_fields: Fields) -> Guard:
    """Return a pattern's only guard with the given examples appended, and in the given mode, if there is one.

    Unlike a new guard, it is never lowered to a reminder for lack of examples.
    """
    if len(guards) > 1:
        raise BadInput("It has several guards. Give the one that these examples test in full, with --add.")
    old_guard: Fields = dict(guards[0])

    merged_fields = old_guard | guard_fields
    for name in ("stops", "allows"):
        if name in guard_fields:
            merged_fields[name] = [*old_guard.get(name, ()), *guard_fields[name]]

    new_guard = _validate_strictly(merged_fields)
    _refuse_agent_strengthening_without_examples(store, guards[0], new_guard)
    return _without_secret_examples(new_guard)


def _refuse_agent_strengthening_without_examples(store: Store, old_guard: Guard, new_guard: Guard) -> None:
    """Raise BadInput if an agent turns a reminder into a guard that stops calls by an expression with no examples."""
    if store.actor.is_agent and old_guard["mode"] == "remind" and needs_examples(new_guard):
        raise BadInput(f"{NEEDS_EXAMPLES_MESSAGE} Nothing was saved.")


def _build_new_guard(store: Store, guard_fields: Fields, default_mode: str) -> list[Guard]:
    """Validate the fields of a new guard, and return the guard as it may be stored, in a list of one."""
    guard = _validate_typed_guard(store, guard_fields, default_mode)
    refuse_strict_guards_without_consent(store, [guard])
    storable_guard, _warning = prepare_guards_for_storage(guard, by_a_model=store.actor.is_agent)
    return guards_of({"guard": storable_guard})


def refuse_strict_guards_without_consent(store: Store, guards: list[Guard]) -> None:
    """Raise BadInput if any of the guards asks or denies, and the actor lacks the user's consent.

    `Change` refuses such a guard too, but only once it would be in force.
    """
    if not store.actor.has_user_authority and any(guard["mode"] in STRICT_MODES for guard in guards):
        raise BadInput(f"An ask or deny guard needs the user's consent. {ASK_USER_HINT}")


def validate_guards(
    store: Store, typed_guards: Fields | list[Fields], default_mode: str = "remind"
) -> Guard | list[Guard]:
    """Validate one guard or several, as a user or agent typed them, and return the value for a `guard` field."""
    if not isinstance(typed_guards, list):
        typed_guards = [typed_guards]
    guards = [_validate_typed_guard(store, guard_fields, default_mode) for guard_fields in typed_guards]
    return add_or_replace_guards([], guards)


def _validate_typed_guard(store: Store, guard_fields: Fields, default_mode: str) -> Guard:
    """Resolve the paths of a guard as it was typed, give it a mode if it has none, and validate it."""
    corrected_fields = mistakes.with_tool_names_corrected(guard_fields)
    return _validate_strictly({"mode": default_mode, **typed_paths.resolve_guard_paths(store, corrected_fields)})


def prepare_guards_for_storage(valid_guards: Guard | list[Guard], by_a_model: bool) -> tuple[Guard | list[Guard], str]:
    """Return validated guards as they may be stored, and a warning if any was lowered to a reminder.

    Examples that hold secrets are removed. A model's guard whose expression has no examples only reminds.
    """
    guards = guards_of({"guard": valid_guards})
    if by_a_model and any(examples.wrongly_matches_commit_body(guard) for guard in guards):
        raise BadInput(_MATCHES_COMMIT_BODY_MESSAGE)

    storable_guards = []
    warning = ""
    for guard in guards:
        storable_guard = _without_secret_examples(guard)
        if by_a_model and needs_examples(guard):
            storable_guard["mode"] = "remind"
            warning = NEEDS_EXAMPLES_MESSAGE
        storable_guards.append(storable_guard)
    return add_or_replace_guards([], storable_guards), warning


def needs_examples(guard: Mapping[str, Any]) -> bool:
    """True if the guard would stop calls by a regular expression, but lacks a `stops` or an `allows` example.

    An expression that a model wrote is easily wrong.
    """
    has_examples = guard.get("stops") and guard.get("allows")
    return guard.get("mode") != "remind" and content.has_regex(guard) and not has_examples


def _without_secret_examples(guard: Guard) -> Guard:
    """Return a copy of the guard without the examples that hold a secret. Once redacted, they would fail as tests."""
    cleaned_guard = guard.copy()
    for name in ("stops", "allows"):
        if name in guard:
            cleaned_guard[name] = [example for example in guard[name] if redact.redact_text(example) == example]
    return cleaned_guard


def _validate_strictly(guard_fields: Fields) -> Guard:
    """Return the fields as a guard. Raise BadInput if any is unknown, it could never fire, or it fails its examples.

    Reading a file is more lenient: that keeps what it can't use.
    """
    unknown_names = sorted(guard_fields.keys() - Guard.__annotations__.keys())
    if unknown_names:
        raise BadInput(f"A guard has no field `{unknown_names[0]}`. It has: {', '.join(Guard.__annotations__)}.")

    normalized_fields = dict(guard_fields)
    for name in _STRING_OR_LIST_FIELDS:
        value = guard_fields.get(name)
        if isinstance(value, list) and len(value) == 1:
            normalized_fields[name] = value[0]
    guard = _validate_against_model(normalized_fields)

    mistake = mistakes.describe_mistake(guard)
    if mistake:
        raise BadInput(mistake)

    failure_messages = list(examples.describe_failing_examples(guard))
    if failure_messages:
        details = redact.redact_text(" ".join(failure_messages[:_MAX_FAILURES_SHOWN]))
        raise BadInput(f"This guard fails its own example. {details} Mend one or the other.")
    return guard


def _validate_against_model(guard_fields: Fields) -> Guard:
    """Return the fields as a guard, validated by the data model. Raise BadInput if they are invalid."""
    try:
        placeholder_rule = validate_record(Rule, {"rule": "-", "guard": guard_fields})
    except InvalidRecord as error:
        raise BadInput(f"{error}. See `claude-memory guard --help`.") from None
    return guards_of(placeholder_rule)[0]
