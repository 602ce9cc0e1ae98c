"""`Memory`, which is a rule with what holds of it in one place on one day, and functions that read a single record.

The lists of field names that hooks need are here too, since hooks don't import `core/models.py`.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property

from claude_memory.core import clock, decay
from claude_memory.core.places import RuleLocation
from claude_memory.core.reach import Reach
from claude_memory.light_typing import TYPE_CHECKING, Any, Final, Literal, cast
from claude_memory.text import globs

if TYPE_CHECKING:
    from claude_memory.core.json_data import Fields
    from claude_memory.core.models import Guard, Pattern, PatternView, Tier

# Lists of a pattern's fields. When you add a field to `Pattern`, check whether it belongs in each of these.

# What a rule says. These are copied into a rules file on promotion, and from then on are read from that file alone.
RULE_FIELDS = (
    "pattern", "category", "kind", "severity", "why", "tags", "cues", "paths", "until", "exception_to", "supersedes",
    "alongside", "pinned", "guard",
)  # fmt: skip
# The fields that hold the ids of the rules that this one supersedes, or is an exception to.
LINK_FIELDS = ("exception_to", "own_exception_to", "supersedes")
# The fields through which `core/holding.py` may turn off an active pattern in its own project, or turn off another.
FIELDS_THAT_MAY_TURN_OFF = frozenset(
    ("doubt", "adopted", "until", "tags", "private", "status", "inferred", "muted", *LINK_FIELDS)
)
# Tool hooks read only the patterns that have one of these: a guard, paths that a write may match, or a hole's cause.
GUARD_RELEVANT_FIELDS = ("guard", "paths", "muted", *LINK_FIELDS)

STRICT_MODES = ("ask", "deny")
_MODES_WEAKEST_FIRST: Final = ("remind", "pause", "ask", "deny")
_TRUST_BY_STATUS = {"claim": 0.2, "evidence": 0.6}
_STATUS_LABELS = {"claim": "unverified", "evidence": "has evidence"}

# Why a record is not in force.
Reason = Literal[
    "",  # It is in force.
    "retired", "elsewhere", "in doubt", "not yours", "ended", "faded", "replaced",  # Its guards are off too.
    "muted", "excepted",  # Its holes cover all of its paths.
    "private", "excluded", "todo", "other stack", "claim",  # Its guards stay on.
]  # fmt: skip
_HOLE_REASONS = ("muted", "excepted")
_REASONS_WITH_GUARDS_ON = ("", "private", "excluded", "todo", "other stack", "claim")
_REASON_LABELS = {
    "retired": "forgotten",
    "elsewhere": "of another project",
    "in doubt": "waits for you to confirm it",
    "claim": "waits for you to confirm it",
    "not yours": "not yours, and no rule here",
    "faded": "temporary, and faded",
    "other stack": "for projects of another kind",
}
# A pattern's `doubt` is stored, synced and compared, so its values stay as they are. These are the words to show.
_DOUBTS_FOR_USER = {
    "it shares no telling word with the quote": "you didn't use any of these words",
    "it may say the opposite of the quote": "it may be the opposite of what you said",
    "the prompt may mean it only for now": "you may have meant it only for now",
    "it holds an address that was never typed": "it has an address that you never typed",
    "it does more than add to this project": "it would do more than add a rule to this project",
    "it may contradict what the user said": "it may contradict what you said",
    "it was demoted, or dropped in review": "it stopped being shared, or was dropped in review",
}
_DOUBTS_FOR_AGENT = _DOUBTS_FOR_USER | {
    "it shares no telling word with the quote": "its text must use the user's key words, and has none from the quote",
    "it may say the opposite of the quote": "it may say the opposite of the quote",
    "the prompt may mean it only for now": "the user may have meant it only for now",
    "it holds an address that was never typed": "it has an address that the user never typed",
    "it may contradict what the user said": "it may contradict what the user said",
}


class Memory:
    """A pattern or rule, with whether and where it is in force in one project on one day.

    Only `core/holding.py` creates these objects. It also sets the first four attributes below.
    """

    off_reason: Reason = ""  # why it is not in force, or "" if it is
    holes: Sequence[Reach] = ()  # where a mute or an exception turns it off
    dormant_holes: Sequence[Reach] = ()  # the holes that exceptions which are muted today will make afterwards
    overriding_rule: Memory | None = None  # the rule that holds instead
    score: float | None = None  # how well it matched, if a search found it

    def __init__(
        self,
        fields: Pattern,
        pattern: Pattern | None,
        rule_location: RuleLocation | None = None,
        rule: Pattern | None = None,
    ) -> None:
        """Create a Memory from `fields`, the merge of the user's stored pattern and the record in a rules file."""
        self.fields: PatternView = fields  # type: ignore[assignment]
        self.stored_pattern = pattern  # the record in the user's patterns.jsonl, if there is one
        self.stored_rule = rule  # the record in a rules file, if there is one
        self.rule_location = rule_location  # whose rules file that is
        self.id = fields["id"]
        self.text = fields["pattern"]
        self.is_rule = rule_location is not None
        self.is_checked_in = self.is_rule and rule_location is not RuleLocation.USER_FILE

    @property
    def short_id(self) -> str:
        """Return the first eight characters of the id, as users see it."""
        return self.id[:8]

    @property
    def project(self) -> str | None:
        """Return the project that the record names, or None if it names none."""
        return self.fields.get("project")

    @property
    def is_project_scoped(self) -> bool:
        """True if the rule belongs to one project, and is not global."""
        return self.is_checked_in or "project" in self.fields

    @property
    def is_active(self) -> bool:
        """True unless the pattern has been retired."""
        return self.fields["active"]

    @property
    def is_private(self) -> bool:
        """True if the user has hidden the pattern from agents."""
        return self.fields.get("private", False)

    @property
    def is_users_own(self) -> bool:
        """True if this counts as the user's own word, not a claim. A teammate's rule does while a rules file has it."""
        if not is_users_own(self.fields):
            return False
        return self.is_rule or not is_unendorsed_copy(self.fields)

    @property
    def is_team_rule(self) -> bool:
        """True if the rule is shared with a team, even if the rules file on the current branch lacks it."""
        return self.is_checked_in or self.fields.get("shared_with") == "team"

    @property
    def is_worded_by_team(self) -> bool:
        """True if the rule is checked in, and its text is not what this user said or confirmed."""
        if not self.is_checked_in:
            return False
        if not self.stored_pattern:
            return True
        if is_unendorsed_copy(self.stored_pattern) or not is_users_own(self.stored_pattern):
            return True
        return self.stored_pattern["pattern"] != self.text

    @property
    def is_in_force(self) -> bool:
        """True if nothing turns the rule off here today."""
        return not self.off_reason

    @property
    def is_delivered(self) -> bool:
        """True if the text is sent to agents: it is in force, or is a claim, which is sent labelled as unverified."""
        return self.off_reason in ("", "claim")

    @property
    def has_guards_on(self) -> bool:
        """True if the rule's guards check tool calls here, which they may do even when its text is not in force."""
        return self.off_reason in _REASONS_WITH_GUARDS_ON

    @property
    def applies_ignoring_mutes_and_exceptions(self) -> bool:
        """True if the rule's guards are on here, or would be if no mute or exception turned it off."""
        return self.has_guards_on or self.off_reason in _HOLE_REASONS

    @property
    def has_ended(self) -> bool:
        """True if the rule's last day has passed, or it was temporary and has faded."""
        return self.off_reason in ("ended", "faded")

    @property
    def is_expired_or_overridden(self) -> bool:
        """True if the rule was in force, and time, a mute, an exception or a successor has turned it off."""
        return self.has_ended or self.off_reason in (*_HOLE_REASONS, "replaced")

    @property
    def is_missing_from_team_file(self) -> bool:
        """True if the user shared the rule, but the rules file here lacks it.

        It may be on another branch, or may have been dropped or replaced.
        """
        return self.fields.get("shared_with") == "team" and not self.is_rule and self.off_reason in ("", "replaced")

    @property
    def is_note(self) -> bool:
        """True if the pattern is in no rules file, is not pinned, and has no ask or deny guard."""
        return not (self.is_rule or self.fields.get("pinned") or has_strict_guard(self.fields))

    @property
    def linked_ids(self) -> list[str]:
        """Return the ids of the rules that this one supersedes or is an exception to."""
        return linked_ids_of(self.fields)

    @property
    def ids_linked_by_user(self) -> list[str]:
        """Return the ids of the rules that this one overrides by a link of the user's, not of a repository's."""
        if self.stored_pattern is None:
            return []
        if is_unendorsed_copy(self.stored_pattern):
            return self.stored_pattern.get("own_exception_to", [])
        return linked_ids_of(self.stored_pattern)

    @property
    def has_mute(self) -> bool:
        """True if the user has muted the rule here, wholly or in some paths."""
        return any(not hole.exception_id for hole in self.holes)

    @property
    def exception_ids(self) -> list[str]:
        """Return the ids of the rules that are exceptions to this one here."""
        return [hole.exception_id for hole in self.holes if hole.exception_id]

    @property
    def reach(self) -> Reach:
        """Return where and until when the rule holds: its paths, its last day and its holes."""
        return Reach(self.fields.get("paths", []), self.fields.get("until", ""), self.holes)

    @property
    def off_reason_text(self) -> str:
        """Return a phrase that tells the user why the rule is not in force, or "" if it is in force."""
        if self.off_reason == "ended":
            return f"ended on {self.fields['until'][:10]}"
        if self.off_reason == "muted":
            return f"muted here{self._off_until_suffix()}"
        if self.overriding_rule and self.off_reason == "excepted":
            return f'"{self.overriding_rule.text}" holds instead{self._off_until_suffix()}'
        if self.overriding_rule:
            return f'replaced by "{self.overriding_rule.text}"'
        if self.off_reason == "retired" and "superseded_by" in self.fields:
            return "replaced"
        return _REASON_LABELS.get(self.off_reason, self.off_reason)

    def _off_until_suffix(self) -> str:
        """Return " until DATE" for the last day on which holes turn the whole rule off, or "" if they always will."""
        last_days = sorted({hole.until[:10] for hole in self.holes if hole.until})
        for last_day in last_days:
            remaining_holes = [hole for hole in self.holes if not hole.until or hole.until[:10] > last_day]
            if not Reach([], holes=remaining_holes).holes_cover(self.reach.paths):
                return f" until {last_day}"
        return ""

    @property
    def limits_text(self) -> str:
        """Return the rule's paths, holes and last day in words, or the reason if it has been deactivated."""
        if self.is_expired_or_overridden:
            return self.off_reason_text
        return self.reach.describe()

    @property
    def text_with_limits(self) -> str:
        """Return the rule's text, followed by any limits in brackets, as in "Use tabs (in src/)"."""
        limits = self.limits_text
        if limits:
            return f"{self.text} ({limits})"
        return self.text

    @property
    def is_in_block(self) -> bool:
        """True if the rule is written in the block of the user's CLAUDE.md, or of this repository's."""
        if not self.is_rule or "left_out" in self.fields:
            return False
        return self.rule_location is RuleLocation.THIS_REPOSITORY or not self.is_project_scoped

    @cached_property
    def in_force_since(self) -> str:
        """Return the timestamp at which the rule's present wording and guard came into force, or "" if unknown."""
        return _present_version_timestamp(self.fields)

    @property
    def first_in_force_at(self) -> str:
        """Return the timestamp at which the rule first came into force, under any wording or guard."""
        first_in_force = self.fields.get("first_in_force")
        if first_in_force:
            return clock.iso_timestamp(clock.parse(first_in_force))
        return self.in_force_since

    @property
    def active_guards(self) -> list[Guard]:
        """Return the rule's guards that are on here, each limited to the rule's reach."""
        if "guard" not in self.fields or not self.has_guards_on:
            return []
        guards = self.limit_guards_to_reach(guards_of(self.fields))
        if self.is_users_own:
            return guards

        # Only the user's words may pause a call, so a claim's pause becomes a reminder.
        weakened_guards = []
        for guard in guards:
            if guard["mode"] == "pause":
                weakened_guards.append(guard | {"mode": "remind"})
            else:
                weakened_guards.append(guard)
        return weakened_guards

    def limit_guards_to_reach(self, guards: list[Guard]) -> list[Guard]:
        """Return these guards, each limited to the paths and holes of this rule."""
        reach = self.reach
        if "written_in" in self.fields and not folder_of_instruction_file(self.fields["written_in"]):
            reach = reach._replace(paths=[])  # The paths of a file in .claude/rules only say when the client loads it.
        if self.is_expired_or_overridden:
            reach = reach._replace(holes=())  # A backtest asks what the guards would do if the rule were on.
        return list(map(reach.attach_to_guard, guards))

    @property
    def strict_guards(self) -> list[Guard]:
        """Return the rule's ask and deny guards that are on here. Only the user may set or lift these."""
        return [guard for guard in self.active_guards if guard["mode"] in STRICT_MODES]

    @property
    def tier(self) -> Tier:
        """Return "hot", "warm" or "cold", by how recently the pattern or rule was used."""
        if not self.is_rule:
            return decay.pattern_tier(self.fields)
        if self.stored_pattern:
            return decay.rule_tier(self.fields, self.fields.get("left_out"))
        return decay.rule_tier(None, self.fields.get("left_out"))

    @property
    def confidence(self) -> float:
        """Return the stored confidence, less what a temporary pattern has lost by fading."""
        return decay.current_confidence(self.fields)

    @property
    def trust_weight(self) -> float:
        """Return a weight up to 1 for how far to trust the pattern. It is lowest for an unverified claim."""
        return _TRUST_BY_STATUS.get(self.fields.get("status", ""), 1.0)

    @property
    def standing_text(self) -> str:
        """Describe what kind of record this is and how far to trust it, as in "lesson, unverified, seen once"."""
        kind = self.fields.get("kind", "pattern")
        labels: list[str] = []
        if self.is_rule:
            labels.append("rule")
        if not self.is_rule or kind == "decision":
            labels.append(kind)

        if not self.is_active:
            if "superseded_by" in self.fields:
                labels.append("superseded")
            else:
                labels.append("retired")

        status = self.fields.get("status")
        if status:
            labels.append(_STATUS_LABELS.get(status, status))
        if self.fields.get("inferred"):
            labels.append("Claude's inference")
        if is_unendorsed_copy(self.fields) and not self.is_rule:
            labels.append("not yours, and no rule here")
        if self.is_expired_or_overridden:
            labels.append(self.off_reason_text)

        occurrences = self.fields.get("occurrences", 1)
        if occurrences == 1:
            labels.append("seen once")
        else:
            labels.append(f"seen {occurrences} times")
        return ", ".join(labels)

    def as_data(self) -> PatternView:
        """Return the stored fields together with the derived ones, as `--json` prints them."""
        view = self.fields | {
            "promoted": self.is_rule,
            "tier": self.tier,
            "confidence": self.confidence,
            "standing": self.standing_text,
            "in_force": self.is_in_force,
        }
        if self.is_rule:
            view |= {"checked_in": self.is_checked_in, "in_block": self.is_in_block}
        if self.limits_text:
            view["reach"] = self.limits_text
        if self.score is not None:
            view["score"] = self.score
        return view


def as_string_list(value: str | list[str] | None) -> list[str]:
    """Return the value of a field that holds one string, several or none, as a list."""
    if isinstance(value, str):
        return [value]
    return value or []


# A pattern and its rule


def fields_owned_by_rules_file(location: RuleLocation) -> tuple[str, ...]:
    """Return the names of the fields for which a rules file, not the pattern, has the valid value."""
    if location is RuleLocation.USER_FILE:
        return (*RULE_FIELDS, "project")
    return RULE_FIELDS  # A checked-in rule's project is its repository, and is not written in the file.


def merge_rule_into_pattern(pattern: Pattern, rule: Pattern, location: RuleLocation) -> Pattern:
    """Return a copy of the pattern in which the fields that a rules file owns come from the rule."""
    if not is_users_own(pattern):
        pattern = as_users_own(pattern)
    merged: Fields = dict(pattern)

    rule_fields = cast("Fields", rule)
    for name in fields_owned_by_rules_file(location):
        if name in rule_fields:
            merged[name] = rule_fields[name]
        else:
            merged.pop(name, None)

    if "promoted_at" in rule:
        merged["promoted_at"] = rule["promoted_at"]
    if rule.get("status") == "claim":
        merged["status"] = "claim"
    return cast("Pattern", merged)


# Whose word a pattern is


def is_users_own(pattern: Pattern) -> bool:
    """True if a person added the pattern or a checked quote of theirs backs it: it is no claim and no inference."""
    return pattern.get("status") != "claim" and not pattern.get("inferred")


def as_users_own(pattern: Pattern) -> Pattern:
    """Return a copy of the pattern without the marks of a claim, for when the user has said or confirmed it."""
    confirmed = pattern.copy()
    confirmed.pop("inferred", None)
    confirmed.pop("doubt", None)
    confirmed.pop("auto_memory", None)
    if confirmed.get("status") == "claim":
        del confirmed["status"]
    return confirmed


def explain_doubt_to_user(doubt: str) -> str:
    """Return a stored `doubt` as a clause for the user, such as "you didn't use any of these words"."""
    return _DOUBTS_FOR_USER.get(doubt, doubt)


def explain_doubt_to_agent(doubt: str) -> str:
    """Return a stored `doubt` as a clause that tells an agent what was wrong with its call."""
    return _DOUBTS_FOR_AGENT.get(doubt, doubt)


def is_unendorsed_copy(pattern: Pattern) -> bool:
    """True if the pattern was copied from a repository's rule, and the user has never said or confirmed it."""
    return bool(pattern.get("adopted")) and not pattern.get("endorsed")


def mark_endorsed(pattern: Pattern) -> Pattern:
    """Return the pattern marked as wanted by the user, if it was only copied from a repository's rule."""
    if is_unendorsed_copy(pattern):
        return pattern | {"endorsed": True}
    return pattern


# Times and counts


def last_seen_seconds(pattern: Pattern) -> float:
    """Return when the pattern was last seen, or else created, in seconds since the epoch."""
    return clock.epoch_seconds(pattern.get("last_seen") or pattern.get("created_at"))


def times_said_or_used(pattern: Pattern) -> int:
    """Return how often the pattern was said, plus how often it was used if its uses can be measured."""
    if has_measurable_use(pattern):
        return pattern["occurrences"] + pattern.get("accessCount", 0)
    return pattern["occurrences"]


def has_measurable_use(pattern: Pattern) -> bool:
    """True if the pattern's `accessCount` counts real uses, because it has a guard or paths, which fire on a match.

    Any other pattern is counted as used by every session that loads it.
    """
    return "guard" in pattern or "paths" in pattern


def _present_version_timestamp(pattern: Pattern) -> str:
    """Return the timestamp at which the pattern's present wording and guard came into force, or "" if unknown."""
    timestamp = pattern.get("in_force_since") or pattern.get("promoted_at") or pattern.get("created_at")
    if not timestamp:
        return ""
    return clock.iso_timestamp(clock.parse(timestamp))


def timestamps_for_new_version(old_pattern: Pattern) -> dict[str, str]:
    """Return the timestamp fields to set on a pattern whose wording or guard changes now, or that comes into force.

    With them, `report` judges the new version afresh and still knows the pattern's past.
    """
    first_in_force = old_pattern.get("first_in_force") or _present_version_timestamp(old_pattern)
    now = clock.iso_timestamp()
    was_in_force = first_in_force and old_pattern["active"] and is_users_own(old_pattern)
    if not was_in_force:
        return {"in_force_since": now, "first_in_force": now}

    timestamps = {"in_force_since": now, "first_in_force": first_in_force}
    if any(guard["mode"] != "remind" for guard in guards_of(old_pattern)):
        timestamps["checked_until"] = now
    return timestamps


# Guards


def guards_of(record: Mapping[str, Any]) -> list[Guard]:
    """Return the guards that are written in a pattern or a rule, as a list. Its `guard` field holds one, or a list."""
    guards = record.get("guard") or []
    if isinstance(guards, list):
        return guards
    return [guards]


def has_strict_guard(record: Mapping[str, Any]) -> bool:
    """True if the pattern or rule has an ask or deny guard."""
    return any(guard["mode"] in STRICT_MODES for guard in guards_of(record))


def folder_of_instruction_file(file_name: str) -> str:
    """Return `web` for web/CLAUDE.md, which is for that folder. Return "" for a file of the whole project or user."""
    if file_name.startswith(("~", "/", ".claude/")) or file_name[1:2] == ":":
        return ""
    return file_name.rpartition("/")[0].removesuffix("/.claude")


def add_or_replace_guards(current_guards: list[Guard], new_guards: list[Guard]) -> Guard | list[Guard]:
    """Return the `guard` field's value with the new guards added. Each replaces a guard that matches the same calls."""
    new_conditions = list(map(_match_conditions, new_guards))
    kept_guards = [guard for guard in current_guards if _match_conditions(guard) not in new_conditions]
    guards = kept_guards + new_guards
    if len(guards) == 1:
        return guards[0]  # The first release can read a single guard only as an object.
    return guards


def add_or_strengthen_guards(current_guards: list[Guard], new_guards: list[Guard]) -> Guard | list[Guard]:
    """Return the `guard` field's value with the new guards added, except where that would weaken a current guard.

    A new guard replaces one that matches the same calls only if its mode is stronger.
    """
    already_enforced = []
    for guard in current_guards:
        same_or_weaker_modes = _MODES_WEAKEST_FIRST[: _MODES_WEAKEST_FIRST.index(guard["mode"]) + 1]
        already_enforced += [(_match_conditions(guard), mode) for mode in same_or_weaker_modes]

    added_guards = [guard for guard in new_guards if (_match_conditions(guard), guard["mode"]) not in already_enforced]
    return add_or_replace_guards(current_guards, added_guards)


def adds_a_guard(new_record: Mapping[str, Any], old_record: Mapping[str, Any]) -> bool:
    """True if the new record has a guard that the old record lacks, or has only in a weaker mode."""
    old_guards = guards_of(old_record)
    merged_guards = add_or_strengthen_guards(old_guards, guards_of(new_record))
    return guards_of({"guard": merged_guards}) != old_guards


def _match_conditions(guard: Guard) -> dict[str, object]:
    """Return the fields that decide which calls a guard matches: all but its mode and its examples."""
    return {name: value for name, value in guard.items() if name not in ("mode", "stops", "allows")}


# Limits


def limits_of(pattern: Mapping[str, Any]) -> tuple[tuple[str, ...], str, bool]:
    """Return all that narrows a pattern, for comparison: its sorted paths, its last day, and whether it is temporary.

    Duplicates with different limits must not be merged, or the limits of one would narrow the other.
    """
    paths = tuple(sorted(pattern.get("paths", ())))
    return paths, pattern.get("until", ""), decay.is_temporary(cast("Pattern", pattern))


def adds_a_limit(new_record: Mapping[str, Any], old_record: Mapping[str, Any]) -> bool:
    """True if the new record has paths, a last day or a temporary tag that differ from the old record's."""
    for new_limit, old_limit in zip(limits_of(new_record), limits_of(old_record), strict=True):
        if new_limit and new_limit != old_limit:
            return True
    return False


def have_same_restrictions(first: Mapping[str, Any], second: Mapping[str, Any]) -> bool:
    """True if two patterns have the same limits, the same mutes and the same privacy."""
    if limits_of(first) != limits_of(second):
        return False
    return first.get("muted") == second.get("muted") and first.get("private") == second.get("private")


# Links between rules


def linked_ids_of(record: Mapping[str, Any]) -> list[str]:
    """Return the ids of the rules that this record supersedes or is an exception to."""
    if record.keys().isdisjoint(LINK_FIELDS):
        return []
    linked_ids = []
    for field in LINK_FIELDS:
        linked_ids += as_string_list(record.get(field))
    return linked_ids


def wider_rule_ids_of(record: Mapping[str, Any]) -> list[str]:
    """Return the ids of the wider rules that this record is an exception to."""
    return [*as_string_list(record.get("exception_to")), *record.get("own_exception_to", ())]


def is_contradiction_resolved(first: Mapping[str, Any], second: Mapping[str, Any]) -> bool:
    """True if two rules should not be reported as contradicting, because someone has said how they relate.

    That is so if one waives conflicts, holds alongside the other, or is an exception to the other.
    """
    for record, other_record in ((first, second), (second, first)):
        if "conflict" in record.get("waive", ()):
            return True
        if other_record["id"] in record.get("alongside", ()):
            return True
        other_and_predecessor_ids = {other_record["id"], *other_record.get("supersedes", ())}
        if not other_and_predecessor_ids.isdisjoint(wider_rule_ids_of(record)):
            return True
    return False


def may_both_apply(first: Memory, second: Memory) -> bool:
    """True if both rules are sent to agents, and there may be a file to which both apply."""
    if not first.is_delivered or not second.is_delivered:
        return False
    first_reach = first.reach
    second_reach = second.reach
    if first_reach.holes_cover(second_reach.paths) or second_reach.holes_cover(first_reach.paths):
        return False
    return globs.may_overlap(first_reach.paths, second_reach.paths)
