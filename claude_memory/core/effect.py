"""The effect of a change: the difference between the rules in force before it and after it.

The need for consent, the question to the user, the "Learned" line and every receipt are made from the effect.
"""

from __future__ import annotations

from collections.abc import Mapping

from claude_memory.core.memory import RULE_FIELDS, Memory, as_string_list, guards_of, has_strict_guard
from claude_memory.core.places import RuleLocation
from claude_memory.core.reach import Reach
from claude_memory.light_typing import TYPE_CHECKING, Any, Literal, NamedTuple
from claude_memory.text import plain

if TYPE_CHECKING:
    from claude_memory.core.json_data import Fields, JsonObject

ChangeKind = Literal["starts", "stops", "changes"]
# "replaced": another rule took its place. "excepted": it has a new exception. "resumed": an exception to it is gone.
Cause = Literal["", "replaced", "excepted", "resumed"]
# What a detail is about. "off": why the rule is not in force. "later": a hole that opens when a mute ends.
# "file": it moves into or out of a rules file. "same file": the rules file that it was in already.
Topic = Literal["wording", "limits", "off", "later", "old guard", "new guard", "fields", "file", "same file"]

EVERY_PROJECT = "every project"
EVERY_OTHER_PROJECT = "every other project"
THIS_PROJECT = "this project"

# For a pattern, a link shows up in the effect on the rule that it names, and a category makes no difference.
_IGNORED_IN_A_PATTERN = ("exception_to", "supersedes", "alongside", "category")
_ALWAYS_COMPARED = [name for name in RULE_FIELDS if name not in _IGNORED_IN_A_PATTERN]
# In a rules file every field counts, since others read the file, and it decides what enters the block.
_COMPARED_ONLY_IN_A_RULES_FILE = [*(name for name in RULE_FIELDS if name in _IGNORED_IN_A_PATTERN), "confidence"]
# A change to any other field is reported as "its NAME changed".
_FIELDS_WITH_OWN_DESCRIPTION = ("pattern", "paths", "until", "guard", "why", "pinned")
_FIELD_LABELS = dict.fromkeys(("exception_to", "supersedes", "alongside"), "links to other rules")
_VERB_BY_GUARD_MODE = {"deny": "blocks", "ask": "asks about", "pause": "pauses at", "remind": "reminds at"}

_SENTENCE_OPENINGS: dict[ChangeKind, str] = {
    "starts": "Now holds in",
    "stops": "No longer holds in",
    "changes": "Changed in",
}
_MAX_QUOTED_CHARACTERS = 200


class Detail(NamedTuple):
    """One fact about how a rule differs, worded for after the change and for a question before it."""

    topic: Topic
    done: str  # as in "now shared with the team"
    planned: str = ""  # follows "will", as in "be shared with the team". Only for a rule that "changes"


class Difference(NamedTuple):
    """How a change affects one rule in one place."""

    id: str
    rule: str  # the rule's text
    change: ChangeKind
    where: str  # EVERY_PROJECT, EVERY_OTHER_PROJECT, THIS_PROJECT, or a project's name
    details: list[Detail]
    cause: Cause
    standing: str  # what the rule was, as in "a rule of this repository"
    strict_guard_modes: list[str]  # the modes of the ask and deny guards that the rule has afterwards
    has_strict_guard: bool  # the rule has an ask or deny guard, before or afterwards
    needs_consent: bool  # an agent may make this change only with the user's consent

    @property
    def detail(self) -> str:
        """Return all the details as one phrase."""
        return "; ".join(detail.done for detail in self.details)

    @property
    def headline(self) -> str:
        """Return what happened and where, such as "Now holds in this project"."""
        return f"{_SENTENCE_OPENINGS[self.change]} {self.where}"

    def has_topic(self, topic: Topic) -> bool:
        """True if one of the details is about this topic."""
        return any(detail.topic == topic for detail in self.details)

    def as_data(self) -> JsonObject:
        """Return the fields that `--json` prints."""
        return {"id": self.id, "rule": self.rule, "change": self.change, "where": self.where, "detail": self.detail}

    def describe(self) -> str:
        """Return a sentence on what happened, such as: Now holds in this project: "Sign tags" (only in src/)."""
        return self._with_details(f"{self.headline}: {_quote(self.rule)}")

    def describe_planned(self) -> str:
        """Return a sentence on what will happen, such as: "Sign tags" will hold in this project (only in src/)."""
        if self.change == "starts":
            return self._with_details(f"{_quote(self.rule)} will hold in {self.where}")
        if self.change == "stops":
            return self._with_details(f"{_quote(self.rule)} will no longer hold in {self.where}")
        return f"In {self.where}, {_quote(self.rule)} will {self.planned_changes}"

    @property
    def planned_changes(self) -> str:
        """Return what the rule will do there, as a phrase to follow "will", such as "hold only in src/"."""
        if self.change == "stops":
            return self._with_details("no longer hold")
        return " and ".join(detail.planned for detail in self.details if detail.planned) or "change"

    def _with_details(self, sentence: str) -> str:
        """Return the sentence, followed by any details in brackets."""
        if self.details:
            return f"{sentence} ({self.detail})"
        return sentence

    def with_rule_hidden(self) -> Difference:
        """Return a copy that hides the rule's id, text and details, for an actor who may not see the rule."""
        return self._replace(id="", rule="(hidden from agents)", details=[])


class Effect(NamedTuple):
    differences: list[Difference]
    tracked_files: list[str]  # the files outside the store that the change writes

    @classmethod
    def from_json(cls, data: list[Any]) -> Effect:
        """Rebuild an Effect from the nested lists that it becomes in JSON."""
        differences, tracked_files = data
        rebuilt_differences = []
        for fields in differences:
            difference = Difference(*fields)
            rebuilt_differences.append(difference._replace(details=[Detail(*detail) for detail in difference.details]))
        return cls(rebuilt_differences, tracked_files)

    @property
    def needs_consent(self) -> bool:
        """True if an agent needs the user's consent for any part of the change."""
        return any(difference.needs_consent for difference in self.differences)


def noticeable_state(memory: Memory | None) -> tuple[object, ...] | None:
    """Return everything about a rule that a user would notice, as a tuple to compare before and after a change.

    Return None if a user would notice nothing, as with a claim or a retired pattern.
    """
    if memory is None or not _is_noticeable(memory):
        return None
    holes = sorted(memory.holes, key=repr), sorted(memory.dormant_holes, key=repr)
    return memory.off_reason, memory.rule_location, _compared_fields(memory), holes


def _is_noticeable(memory: Memory) -> bool:
    """True if the user would notice this record: it is a rule, their own live pattern, or can ask or deny."""
    if memory.is_rule:
        return True
    if not memory.applies_ignoring_mutes_and_exceptions:
        return False
    if memory.is_users_own and memory.off_reason != "todo":
        return True
    return has_strict_guard(memory.fields)


def _compared_fields(memory: Memory) -> Fields:
    """Return the values of the fields in which an edit counts as a change to the rule, by field name."""
    fields: Mapping[str, object] = memory.fields
    fields_in_rules_file: Mapping[str, object] = memory.stored_rule or {}
    compared = {name: fields.get(name) for name in _ALWAYS_COMPARED}
    return compared | {name: fields_in_rules_file.get(name) for name in _COMPARED_ONLY_IN_A_RULES_FILE}


def compare_rule_versions(
    before: Memory | None, after: Memory | None, where: str, is_own_project: bool
) -> Difference | None:
    """Compare a rule before and after a change, in one place. Return None if a user would notice no difference.

    `is_own_project` is true if that place is the project in which the actor works.
    """
    old_state = noticeable_state(before)
    new_state = noticeable_state(after)
    if old_state == new_state:
        return None

    # A version of the rule that a user would not notice counts as absent.
    old_rule = None
    if old_state:
        old_rule = before
    new_rule = None
    if new_state:
        new_rule = after
    latest_rule = new_rule or old_rule
    assert latest_rule

    was_in_force = bool(before and before.is_in_force)
    is_in_force = bool(after and after.is_in_force)
    has_left_force = was_in_force and not is_in_force
    change: ChangeKind
    if is_in_force and not was_in_force:
        change = "starts"
        details = _describe_starting_rule(before, latest_rule)
    elif has_left_force or not new_rule:
        change = "stops"
        details = _describe_why_stopped(after)
    else:
        change = "changes"
        details = _describe_changes(old_rule, new_rule)

    strict_modes: list[str] = []
    if new_rule:
        strict_modes = sorted({guard["mode"] for guard in new_rule.strict_guards})

    return Difference(
        id=latest_rule.id,
        rule=latest_rule.text,
        change=change,
        where=where,
        details=[_on_one_line(detail) for detail in details],
        cause=_find_cause(old_rule, after),
        standing=_describe_kind_of_rule(old_rule or latest_rule),
        strict_guard_modes=strict_modes,
        has_strict_guard=any(has_strict_guard(rule.fields) for rule in (old_rule, new_rule) if rule),
        needs_consent=not is_own_project or not _is_allowed_without_consent(old_rule, new_rule, where),
    )


def _is_allowed_without_consent(before: Memory | None, after: Memory | None, where: str) -> bool:
    """True if an agent may make this change to a rule, in the place where it works, without asking the user.

    In its project it may add, change or replace a note, and remove a hole from a rule with no ask or deny guard.
    Outside any project it may only add a note.
    """
    if where in (EVERY_PROJECT, EVERY_OTHER_PROJECT):
        return before is None and after is not None and after.is_note

    # Only the project's own notes count: a hole in a global note is a larger change.
    if all(memory.is_note and memory.is_project_scoped for memory in (before, after) if memory):
        return True
    if not before or not after:
        return False
    if has_strict_guard(before.fields):
        return False
    return _only_removes_holes(before, after)


def _only_removes_holes(before: Memory, after: Memory) -> bool:
    """True if the rule is the same after the change, except that mutes or exceptions to it may be gone."""
    if _changed_field_names(before, after) or before.rule_location != after.rule_location:
        return False
    if any(hole not in before.holes for hole in after.holes) or _new_dormant_holes(before, after):
        return False
    return before.off_reason == after.off_reason or before.off_reason in ("muted", "excepted")


def _new_dormant_holes(before: Memory, after: Memory) -> list[Reach]:
    """Return the holes that a muted exception will make in the rule once its mute ends, and that the change added."""
    old_holes = [hole._replace(holes=()) for hole in (*before.holes, *before.dormant_holes)]
    return [hole for hole in after.dormant_holes if hole not in old_holes]


def _find_cause(before: Memory | None, after: Memory | None) -> Cause:
    """Return whether the rule was replaced, gained an exception, or lost an exception. "" if none of these."""
    if not before or not after:
        return ""
    if after.off_reason == "replaced":
        return "replaced"
    if not after.is_active and "superseded_by" in after.fields:
        return "replaced"

    old_exception_ids = set(before.exception_ids)
    new_exception_ids = set(after.exception_ids)
    if new_exception_ids - old_exception_ids:
        return "excepted"
    if after.is_in_force and old_exception_ids - new_exception_ids:
        return "resumed"
    return ""


def _on_one_line(detail: Detail) -> Detail:
    """Return the detail with each of its phrases on one line, and cut to a readable length."""
    max_characters = 3 * _MAX_QUOTED_CHARACTERS
    done = plain.one_line(detail.done, max_characters)
    return Detail(detail.topic, done, plain.one_line(detail.planned, max_characters))


def _quote(text: str) -> str:
    """Return the text shortened to one line, in double quotes."""
    return f'"{plain.one_line(text, _MAX_QUOTED_CHARACTERS)}"'


def describe_limits(reach: Reach) -> str:
    """Return a reach as a phrase that can follow "holds", such as "only in src/" or "except in legacy/"."""
    limits = reach.describe()
    if limits.startswith("in "):
        return f"only {limits}"
    if limits.startswith("not in "):
        return f"except {limits.removeprefix('not ')}"
    return limits


def _describe_starting_rule(before: Memory | None, rule: Memory) -> list[Detail]:
    """Return the limits of a rule that starts to hold, and whose rules file has it."""
    details = []
    if rule.limits_text:
        details.append(Detail("limits", describe_limits(rule.reach)))
    if rule.is_rule:
        topic: Topic = "file"
        if before and before.rule_location == rule.rule_location:
            topic = "same file"
        details.append(Detail(topic, _describe_rules_file(rule)))
    return details


def _describe_why_stopped(after: Memory | None) -> list[Detail]:
    """Return why a rule no longer holds. There is no reason to give if it was deleted or moved to another project."""
    if after is None or after.off_reason in ("", "elsewhere"):
        return []
    return [Detail("off", after.off_reason_text)]


def _changed_field_names(before: Memory, after: Memory) -> list[str]:
    old_fields = _compared_fields(before)
    new_fields = _compared_fields(after)
    names = _ALWAYS_COMPARED
    if before.is_rule and after.is_rule:
        names = list(old_fields)
    return [name for name in names if old_fields[name] != new_fields[name]]


def _describe_changes(before: Memory | None, after: Memory) -> list[Detail]:
    """Return a detail for each way in which the rule changed: its wording, limits, guards, other fields and file."""
    details = []
    if before is None:
        if after.off_reason:
            details.append(Detail("off", after.off_reason_text, f"be saved, but be off ({after.off_reason_text})"))
        if after.is_rule:
            details.append(_describe_new_rules_file(after))
        return details

    changed_names = _changed_field_names(before, after)
    if "pattern" in changed_names:
        details.append(Detail("wording", f"was {_quote(before.text)}", f"replace the wording {_quote(before.text)}"))
    if before.reach != after.reach or before.off_reason != after.off_reason:
        details.append(_describe_new_limits(after))
    for hole in _new_dormant_holes(before, after):
        phrase = f"off {hole.describe() or 'here'} once the exception {hole.exception_id[:8]} is no longer muted"
        details.append(Detail("later", phrase, f"be {phrase}"))
    if "guard" in changed_names:
        details += _describe_guard_changes(before, after)
    details += _describe_other_fields(after, changed_names)

    if before.rule_location != after.rule_location:
        if after.is_rule:
            details.append(_describe_new_rules_file(after))
        else:
            old_file = _describe_rules_file(before)
            details.append(Detail("file", f"no longer {old_file}", f"no longer be {old_file}"))
    return details


def _describe_new_limits(rule: Memory) -> Detail:
    """Return where and until when a changed rule holds, or why it is off."""
    if rule.is_expired_or_overridden or (rule.off_reason and not rule.limits_text):
        return Detail("off", f"now off: {rule.off_reason_text}", f"be off ({rule.off_reason_text})")
    limits = describe_limits(rule.reach) or "without limits"
    return Detail("limits", f"now holds {limits}", f"hold {limits}")


def _describe_new_rules_file(rule: Memory) -> Detail:
    new_file = _describe_rules_file(rule)
    return Detail("file", f"now {new_file}", f"be {new_file}")


def _describe_other_fields(rule: Memory, changed_names: list[str]) -> list[Detail]:
    """Return details for a rule's changed reason and pin, and one that names its remaining changed fields."""
    details = []
    if "why" in changed_names:
        if "why" in rule.fields:
            reason = _quote(rule.fields["why"])
            details.append(Detail("fields", f"its reason is now {reason}", f"give the reason {reason}"))
        else:
            details.append(Detail("fields", "no longer gives a reason", "no longer give a reason"))

    if "pinned" in changed_names:
        if rule.fields.get("pinned"):
            details.append(Detail("fields", "now pinned", "be pinned"))
        else:
            details.append(Detail("fields", "no longer pinned", "no longer be pinned"))

    labels = [_FIELD_LABELS.get(name, name) for name in changed_names if name not in _FIELDS_WITH_OWN_DESCRIPTION]
    if labels:
        listed_labels = ", ".join(dict.fromkeys(labels))
        details.append(Detail("fields", f"its {listed_labels} changed", f"have its {listed_labels} changed"))
    return details


def _describe_guard_changes(before: Memory, after: Memory) -> list[Detail]:
    """Return a detail for each guard that the rule lost or gained.

    An edited guard is reported as both lost and gained, since the new version may stop less.
    """
    old_guards = guards_of(before.fields)
    new_guards = guards_of(after.fields)
    lost_guards = [_describe_guard(guard) for guard in old_guards if guard not in new_guards]
    gained_guards = [_describe_guard(guard) for guard in new_guards if guard not in old_guards]

    fate = "removed"
    if gained_guards:
        fate = "replaced"

    details = []
    for action in lost_guards:
        details.append(Detail("old guard", f"{fate} the guard that {action}", f"lose the guard that {action}"))
    for action in gained_guards:
        details.append(Detail("new guard", f"a new guard {action}", f"get a new guard that {action}"))
    return details


def _describe_guard(guard: Mapping[str, Any]) -> str:
    """Return in a few words what a guard does, such as "blocks `git push`"."""
    verb = _VERB_BY_GUARD_MODE[guard["mode"]]
    for field in ("command", "tool", "paths", "content"):
        if guard.get(field):
            subjects = ", ".join(f"`{subject}`" for subject in as_string_list(guard[field]))
            return f"{verb} {subjects}"
    return f"{verb} a breach"


def _describe_rules_file(memory: Memory) -> str:
    """Return in words whose rules file holds the rule, or "" if none does."""
    if memory.rule_location is None:
        return ""
    if memory.rule_location is RuleLocation.USER_FILE:
        if memory.is_project_scoped:
            return "in your own rules file"
        return "shared with all your projects"
    return "shared with the team"


def _describe_kind_of_rule(memory: Memory) -> str:
    """Return a phrase that says whose rule this is, and whether it has an ask or deny guard."""
    if memory.is_checked_in:
        phrase = "a rule of this repository"
    elif not memory.is_project_scoped:
        phrase = "which holds in every project"
    else:
        phrase = "a rule of yours"

    if has_strict_guard(memory.fields):
        phrase += ", with an ask or deny guard"
    return phrase
