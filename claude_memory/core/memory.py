"""A rule as it stands in one place on one day, and what can be read from a single record."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property

from claude_memory.core import clock, decay
from claude_memory.core.places import Held
from claude_memory.core.reach import Reach
from claude_memory.light_typing import TYPE_CHECKING, Any, Final, Literal, cast
from claude_memory.text import globs

if TYPE_CHECKING:
    from claude_memory.core.models import Guard, Pattern, Tier, View

FIRM_MODES = ("ask", "deny")
_MODES: Final = ("remind", "pause", "ask", "deny")  # from the weakest
# What a rule says. While a rules file holds the rule, these come from that record alone.
RULE_FIELDS = (
    "pattern", "category", "kind", "severity", "why", "tags", "cues", "paths", "until", "exception_to", "supersedes",
    "alongside", "pinned", "guard",
)  # fmt: skip
# The fields by which one rule makes another give way.
LINK_FIELDS = ("exception_to", "own_exception_to", "supersedes")
_TRUST = {"claim": 0.2, "evidence": 0.6}

# Why a record is not in force. It is empty for one that is.
Reason = Literal[
    "",
    "retired", "elsewhere", "in doubt", "not yours", "ended", "faded", "replaced",
    "muted", "excepted",
    "private", "excluded", "todo", "other stack", "claim",
]  # fmt: skip
_IN_A_HOLE = ("muted", "excepted")
_WITH_GUARDS_ON = ("", "private", "excluded", "todo", "other stack", "claim")
_REASONS_IN_WORDS = {
    "elsewhere": "of another project",
    "in doubt": "waits for you to confirm it",
    "claim": "waits for you to confirm it",
    "not yours": "not yours, and no rule here",
    "faded": "temporary, and faded",
    "other stack": "for projects of another kind",
}


class Memory:
    """Only `holding.what_holds` makes these, and sets `off`, the holes and `winner`."""

    off: Reason = ""
    holes: Sequence[Reach] = ()
    later_holes: Sequence[Reach] = ()  # of exceptions that are muted today
    winner: Memory | None = None  # the rule that holds instead
    score: float | None = None  # in the search that found it

    def __init__(
        self, fields: Pattern, pattern: Pattern | None, held: Held | None = None, rule: Pattern | None = None
    ) -> None:
        """`pattern` is the user's own record, if any. `rule` is its record in the rules file that `held` names."""
        self.fields: View = fields  # type: ignore[assignment]
        self.pattern, self.held, self.rule = pattern, held, rule
        self.id, self.text = fields["id"], fields["pattern"]
        self.is_rule = held is not None
        self.is_checked_in = self.is_rule and held is not Held.BY_USER

    @property
    def short(self) -> str:
        return self.id[:8]

    @property
    def project(self) -> str | None:
        return self.fields.get("project")

    @property
    def is_local(self) -> bool:
        return self.is_checked_in or "project" in self.fields

    @property
    def is_active(self) -> bool:
        return self.fields["active"]

    @property
    def is_private(self) -> bool:
        return self.fields.get("private", False)

    @property
    def is_users_own(self) -> bool:
        """A teammate's rule counts only while the repository holds it."""
        return is_users_own(self.fields) and (self.is_rule or not is_copy(self.fields))

    @property
    def is_the_teams(self) -> bool:
        """Also where its rules file is out of reach, as on another branch."""
        return self.is_checked_in or self.fields.get("shared_with") == "team"

    @property
    def is_teams_word(self) -> bool:
        """Checked in, and not in the words that this user gave it."""
        if not self.is_checked_in:
            return False
        own = self.pattern
        return not own or is_copy(own) or not is_users_own(own) or own["pattern"] != self.text

    @property
    def is_in_force(self) -> bool:
        return not self.off

    @property
    def is_told(self) -> bool:
        """Whether sessions get it. They get a claim too, labelled as unverified."""
        return self.off in ("", "claim")

    @property
    def has_guards_on(self) -> bool:
        return self.off in _WITH_GUARDS_ON

    @property
    def is_current(self) -> bool:
        """Whether it has its guards on, or would have but for a hole."""
        return self.has_guards_on or self.off in _IN_A_HOLE

    @property
    def has_ended(self) -> bool:
        return self.off in ("ended", "faded")

    @property
    def is_set_aside(self) -> bool:
        """Whether it was in force, and a date, a hole or a successor has turned it off."""
        return self.has_ended or self.off in (*_IN_A_HOLE, "replaced")

    @property
    def is_missing_from_team(self) -> bool:
        """The user shared it, and the rules file here lacks it: it is on another branch, or was dropped or replaced."""
        return self.fields.get("shared_with") == "team" and not self.is_rule and self.off in ("", "replaced")

    @property
    def is_note(self) -> bool:
        """In no rules file, not pinned, and with no ask or deny guard."""
        return not (self.is_rule or self.fields.get("pinned") or has_firm_guard(self.fields))

    @property
    def links(self) -> list[str]:
        return links_of(self.fields)

    @property
    def own_links(self) -> list[str]:
        """Those that the user made, and did not merely copy from a repository."""
        if self.pattern is None:
            return []
        if is_copy(self.pattern):
            return self.pattern.get("own_exception_to", [])
        return links_of(self.pattern)

    @property
    def has_a_mute(self) -> bool:
        return any(not hole.exception for hole in self.holes)

    @property
    def exception_ids(self) -> list[str]:
        """Of the rules that make a hole in it."""
        return [hole.exception for hole in self.holes if hole.exception]

    @property
    def reach(self) -> Reach:
        return Reach(self.fields.get("paths", []), self.fields.get("until", ""), self.holes)

    @property
    def why_off(self) -> str:
        """In words. Empty if it is in force."""
        if self.off == "ended":
            return f"ended on {self.fields['until'][:10]}"
        if self.off == "muted":
            return f"muted here{self._hole_end()}"
        if self.winner and self.off == "excepted":
            return f'"{self.winner.text}" holds instead{self._hole_end()}'
        if self.winner:
            return f'replaced by "{self.winner.text}"'
        return _REASONS_IN_WORDS.get(self.off, self.off)

    def _hole_end(self) -> str:
        """The last day on which its holes leave nothing of it, if there is one."""
        for last_day in sorted({hole.until[:10] for hole in self.holes if hole.until}):
            later = [hole for hole in self.holes if not hole.until or hole.until[:10] > last_day]
            if not Reach([], holes=later).holes_cover(self.reach.paths):
                return f" until {last_day}"
        return ""

    @property
    def limits(self) -> str:
        """Its paths, holes and last day in words, or why it is set aside."""
        return self.why_off if self.is_set_aside else self.reach.in_words()

    @property
    def with_limits(self) -> str:
        limits = self.limits
        return f"{self.text} ({limits})" if limits else self.text

    @property
    def in_block(self) -> bool:
        if not self.is_rule or "left_out" in self.fields:
            return False
        return self.held is Held.HERE or not self.is_local

    @cached_property
    def since(self) -> str:
        return in_force_since(self.fields)

    @property
    def first_since(self) -> str:
        """When it came into force, under any wording or guard."""
        at = self.fields.get("first_in_force")
        return clock.stamp(clock.parse(at)) if at else self.since

    @property
    def guards(self) -> list[Guard]:
        """The guards in force, as they act."""
        if "guard" not in self.fields or not self.has_guards_on:
            return []
        written = self.acting(guards_of(self.fields))
        if self.is_users_own:
            return written
        # Only the user's words may pause a call.
        return [guard | {"mode": "remind"} if guard["mode"] == "pause" else guard for guard in written]

    def acting(self, guards: list[Guard]) -> list[Guard]:
        """These guards within its reach."""
        reach = self.reach
        if "written_in" in self.fields:
            reach = reach._replace(paths=[])  # A hand-written line's paths only say when the client loads it.
        if self.is_set_aside:
            reach = reach._replace(holes=())  # For a backtest, which asks what they would do.
        return list(map(reach.onto, guards))

    @property
    def firm_guards(self) -> list[Guard]:
        """Those that only the user may set or lift."""
        return [guard for guard in self.guards if guard["mode"] in FIRM_MODES]

    @property
    def tier(self) -> Tier:
        if self.is_rule:
            return decay.rule_tier(self.fields if self.pattern else None, self.fields.get("left_out"))
        return decay.tier(self.fields)

    @property
    def confidence(self) -> float:
        return decay.confidence(self.fields)

    @property
    def trust(self) -> float:
        return _TRUST.get(self.fields.get("status", ""), 1.0)

    @property
    def standing(self) -> str:
        """What it is and how far to trust it, in words."""
        kind, times = self.fields.get("kind", "pattern"), self.fields.get("occurrences", 1)
        parts = ["rule" if self.is_rule else kind]
        if kind == "decision" and kind not in parts:
            parts.append(kind)
        if not self.is_active:
            parts.append("superseded" if "superseded_by" in self.fields else "retired")
        if status := self.fields.get("status"):
            parts.append({"claim": "unverified", "evidence": "has evidence"}.get(status, status))
        if self.fields.get("inferred"):
            parts.append("Claude's inference")
        if is_copy(self.fields) and not self.is_rule:
            parts.append("not yours, and no rule here")
        if self.is_set_aside:
            parts.append(self.why_off)
        return ", ".join([*parts, "seen once" if times == 1 else f"seen {times} times"])

    def as_data(self) -> View:
        """The stored fields with those that are derived, as `--json` prints them."""
        view = self.fields | {
            "promoted": self.is_rule,
            "tier": self.tier,
            "confidence": self.confidence,
            "standing": self.standing,
            "in_force": self.is_in_force,
        }
        if self.is_rule:
            view |= {"checked_in": self.is_checked_in, "in_block": self.in_block}
        if self.limits:
            view["reach"] = self.limits
        if self.score is not None:
            view["score"] = self.score
        return view


def owned_fields(held: Held) -> tuple[str, ...]:
    """Those that a rules file gives. A checked-in rule's project is its repository, and is not written."""
    return (*RULE_FIELDS, "project") if held is Held.BY_USER else RULE_FIELDS


def with_rule(pattern: Pattern, rule: Pattern, held: Held) -> Pattern:
    """The pattern, saying what its rule says."""
    merged: dict[str, Any] = dict(pattern if is_users_own(pattern) else as_users_own(pattern))
    for name in owned_fields(held):
        if name in rule:
            merged[name] = cast(dict[str, Any], rule)[name]
        else:
            merged.pop(name, None)
    if "promoted_at" in rule:
        merged["promoted_at"] = rule["promoted_at"]
    if rule.get("status") == "claim":
        merged["status"] = "claim"
    return cast("Pattern", merged)


def links_of(record: Mapping[str, Any]) -> list[str]:
    """The ids of the rules that give way to it."""
    if record.keys().isdisjoint(LINK_FIELDS):
        return []
    return [name for field in LINK_FIELDS for name in listed(record.get(field))]


def excepted_by(record: Mapping[str, Any]) -> list[str]:
    """The ids of the rules that it is an exception to."""
    return [*listed(record.get("exception_to")), *record.get("own_exception_to", ())]


def has_firm_guard(record: Mapping[str, Any]) -> bool:
    return any(guard["mode"] in FIRM_MODES for guard in guards_of(record))


def is_users_own(pattern: Pattern) -> bool:
    """Added by a person, or backed by their checked words."""
    return pattern.get("status") != "claim" and not pattern.get("inferred")


def is_copy(pattern: Pattern) -> bool:
    """Of a repository's rule that the user has never said or confirmed."""
    return bool(pattern.get("adopted")) and not pattern.get("endorsed")


def endorsed(pattern: Pattern) -> Pattern:
    return pattern | {"endorsed": True} if is_copy(pattern) else pattern


def as_users_own(pattern: Pattern) -> Pattern:
    """The pattern once the user has said or confirmed it."""
    own = pattern.copy()
    for name in ("inferred", "doubt", "auto_memory"):
        cast(dict[str, Any], own).pop(name, None)
    if own.get("status") == "claim":
        del own["status"]
    return own


def said_at(pattern: Pattern) -> float:
    return clock.seconds(pattern.get("last_seen") or pattern.get("created_at"))


def times_needed(pattern: Pattern) -> int:
    return pattern["occurrences"] + (pattern.get("accessCount", 0) if shows_its_use(pattern) else 0)


def shows_its_use(pattern: Pattern) -> bool:
    """A guard or a path fires when it applies. Any other pattern is taken as used by each session that loads it."""
    return "guard" in pattern or "paths" in pattern


def guards_of(record: Mapping[str, Any]) -> list[Guard]:
    """As written, in a pattern or a rule: `guard` holds one, or a list."""
    written = record.get("guard") or []
    return written if isinstance(written, list) else [written]


def stored_guards(current: list[Guard], new: list[Guard]) -> Guard | list[Guard]:
    """As it is stored: one guard is an object, which the first release can read too."""
    # The same check in another mode, or with other examples, takes the place of the old one.
    checks = list(map(_check_of, new))
    guards = [guard for guard in current if _check_of(guard) not in checks] + new
    return guards[0] if len(guards) == 1 else guards


def with_guards_added(current: list[Guard], new: list[Guard]) -> Guard | list[Guard]:
    """As `stored_guards`, but a check that is there already changes only to a stronger mode."""
    weaker = [(_check_of(guard), mode) for guard in current for mode in _MODES[: _MODES.index(guard["mode"]) + 1]]
    return stored_guards(current, [guard for guard in new if (_check_of(guard), guard["mode"]) not in weaker])


def adds_a_guard(new: Mapping[str, Any], old: Mapping[str, Any]) -> bool:
    """Or makes one stronger."""
    return guards_of({"guard": with_guards_added(guards_of(old), guards_of(new))}) != guards_of(old)


def _check_of(guard: Guard) -> dict[str, object]:
    return {name: value for name, value in guard.items() if name not in ("mode", "stops", "allows")}


def in_force_since(pattern: Pattern) -> str:
    """When its present wording and guard came into force."""
    at = pattern.get("in_force_since") or pattern.get("promoted_at") or pattern.get("created_at")
    return clock.stamp(clock.parse(at)) if at else ""


def changed_now(pattern: Pattern) -> dict[str, str]:
    """The fields that say that its wording or guard is new. `report` judges it afresh, and keeps its past."""
    first = pattern.get("first_in_force") or in_force_since(pattern)
    is_same_life = first and pattern["active"] and is_users_own(pattern)
    was_checked = is_same_life and any(guard["mode"] != "remind" for guard in guards_of(pattern))
    changed = {"in_force_since": clock.stamp(), "first_in_force": first if is_same_life else clock.stamp()}
    return changed | {"checked_until": clock.stamp()} if was_checked else changed


def listed(value: str | list[str] | None) -> list[str]:
    """Of a field that holds one text or several."""
    return [value] if isinstance(value, str) else value or []


def limits_of(pattern: Mapping[str, Any]) -> tuple[tuple[str, ...], str, bool]:
    """All that narrows it: its paths, its last day, and whether it fades. A twin's must not become another's."""
    return tuple(sorted(pattern.get("paths", ()))), pattern.get("until", ""), decay.fades(cast("Pattern", pattern))


def adds_a_limit(new: Mapping[str, Any], old: Mapping[str, Any]) -> bool:
    return any(own and own != other for own, other in zip(limits_of(new), limits_of(old), strict=True))


def holds_alike(one: Mapping[str, Any], other: Mapping[str, Any]) -> bool:
    """With the same limits, mutes and privacy."""
    return limits_of(one) == limits_of(other) and all(one.get(name) == other.get(name) for name in ("muted", "private"))


def are_settled(first: Mapping[str, Any], second: Mapping[str, Any]) -> bool:
    """Whether someone has said how two rules stand to each other, so that a likeness in wording raises no question."""
    for record, other in ((first, second), (second, first)):
        if "conflict" in record.get("waive", ()):
            return True
        if other["id"] in record.get("alongside", ()):
            return True
        if not {other["id"], *other.get("supersedes", ())}.isdisjoint(excepted_by(record)):
            return True
    return False


def may_both_apply(first: Memory, second: Memory) -> bool:
    """Whether sessions are told both for some file."""
    if not (first.is_told and second.is_told):
        return False
    first_reach, second_reach = first.reach, second.reach
    if first_reach.holes_cover(second_reach.paths) or second_reach.holes_cover(first_reach.paths):
        return False
    return globs.may_overlap(first_reach.paths, second_reach.paths)
