"""A pattern with its rule, if it has one. This is the one place that says what is in force, and which guards are."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from functools import cached_property

from claude_memory.core import clock, decay, reach
from claude_memory.core.places import Held
from claude_memory.core.reach import Reach
from claude_memory.light_typing import TYPE_CHECKING, Any, Final, cast

if TYPE_CHECKING:
    from claude_memory.core.models import Guard, Mute, Pattern, Tier, View

FIRM_MODES = ("ask", "deny")
_MODES: Final = ("remind", "pause", "ask", "deny")  # from the weakest
# rules.json alone says what a rule is, so these never come from the pattern behind it.
_ONLY_THE_RULES = ("guard", "paths", "until", "pinned", "left_out", "status", "waive", "private", "doubt")
_THE_RULES_FIRST = ("pattern", "why", "cues", "promoted_at", "exception_to")
_TRUST = {"claim": 0.2, "evidence": 0.6}


class Memory:
    def __init__(
        self,
        pattern: Pattern | None,
        rule: Pattern | None = None,
        held: Held = Held.BY_USER,
        here: Collection[str] = (),
    ) -> None:
        """`here` names the project from which it is seen, whose mutes then count."""
        self.fields: View = _merged(pattern, rule, held)
        self.id, self.text = self.fields["id"], self.fields["pattern"]
        self.is_rule = rule is not None
        self.is_checked_in = self.is_rule and held is not Held.BY_USER
        is_authors = pattern and not is_copy(pattern) and is_users_own(pattern) and pattern["pattern"] == self.text
        self.is_teams_word = self.is_checked_in and not is_authors
        self.score: float | None = None  # in the search that found it
        self._has_pattern, self._held = pattern is not None, held
        mutes = (one for name, some in self.fields.get("muted", {}).items() if name in here for one in some)
        self.mutes: list[Mute] = [one for one in mutes if not clock.is_over(one.get("until"))]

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
    def is_held_back(self) -> bool:
        return is_held_back(self.fields, self.is_rule)

    @property
    def is_in_force(self) -> bool:
        """Authorship admits. Counts and tiers only decide who leaves when room is short."""
        return is_deliverable(self.fields) and self.is_users_own and not self.is_off

    @property
    def has_ended(self) -> bool:
        """By its date, or by fading."""
        return clock.is_over(self.fields.get("until")) or (decay.faded(self.fields) and not self.fields.get("pinned"))

    @property
    def is_muted(self) -> bool:
        """In the whole of this project."""
        return any(not one.get("paths") for one in self.mutes)

    @property
    def is_off(self) -> bool:
        return self.has_ended or self.is_muted

    @property
    def reach(self) -> Reach:
        return Reach(self.fields.get("paths", []), [one["paths"] for one in self.mutes if one.get("paths")])

    @property
    def limits(self) -> str:
        """Its paths and its last day in words, or why it is off."""
        until = self.fields.get("until", "")
        if self.has_ended:
            return f"ended on {until[:10]}" if clock.is_over(until) else "temporary, and faded"
        if self.is_muted:
            last_day = max(one.get("until", "never") for one in self.mutes if not one.get("paths"))
            return "muted here" if last_day == "never" else f"muted here until {last_day[:10]}"
        return self.reach.in_words(until)

    @property
    def with_limits(self) -> str:
        return f"{self.text} ({self.limits})" if self.limits else self.text

    @property
    def in_block(self) -> bool:
        if not self.is_rule or "left_out" in self.fields:
            return False
        return self._held is Held.HERE or not self.is_local

    @cached_property
    def since(self) -> str:
        """When its present wording and guard came into force."""
        at = self.fields.get("in_force_since") or self.fields.get("promoted_at") or self.fields.get("created_at")
        return clock.stamp(clock.parse(at)) if at else ""

    @property
    def first_since(self) -> str:
        """When it came into force, under any wording or guard."""
        at = self.fields.get("first_in_force")
        return clock.stamp(clock.parse(at)) if at else self.since

    @property
    def guards(self) -> list[Guard]:
        """The guards in force, as they act. No tier, kind, conflict or privacy has a say in this."""
        if "guard" not in self.fields or not self.is_active or self.is_held_back or self.is_off:
            return []
        written = self.acting(guards_of(self.fields))
        if self.is_users_own:
            return written
        # Only the user's words may pause a call.
        return [guard | {"mode": "remind"} if guard["mode"] == "pause" else guard for guard in written]

    def acting(self, guards: list[Guard]) -> list[Guard]:
        """These guards within its reach. A hand-written line's paths only say when the client loads it."""
        own = self.reach._replace(paths=[]) if "written_in" in self.fields else self.reach
        return list(map(own.onto, guards))

    @property
    def firm_guards(self) -> list[Guard]:
        """Those that only the user may set or lift."""
        return [guard for guard in self.guards if guard["mode"] in FIRM_MODES]

    def is_note_of(self, projects: Collection[str | None]) -> bool:
        """Whether it is of one of these projects, and no rule, pin or firm guard makes it more than a note.

        An agent may replace or add to such a note unasked.
        """
        return self.project in projects and not (self.is_rule or self.fields.get("pinned") or self.firm_guards)

    @property
    def precedence(self) -> tuple[object, ...]:
        """Of two that reverse each other, only the greater is delivered."""
        said_at = clock.seconds(self.fields.get("last_seen"))
        return bool(self.firm_guards), self.is_in_force, self.is_local, self.in_block, self.is_rule, said_at

    @property
    def tier(self) -> Tier:
        if self.is_rule:
            return decay.rule_tier(self.fields if self._has_pattern else None, self.fields.get("left_out"))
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
        if self.is_active and self.is_off:
            parts.append(self.limits)
        return ", ".join([*parts, "seen once" if times == 1 else f"seen {times} times"])

    def as_data(self) -> View:
        """The stored fields with those that are derived, as `--json` prints them."""
        view = self.fields | {
            "promoted": self.is_rule,
            "tier": self.tier,
            "confidence": self.confidence,
            "standing": self.standing,
        }
        if self.is_rule:
            view |= {"checked_in": self.is_checked_in, "in_block": self.in_block}
        if self.limits:
            view["reach"] = self.limits
        if self.score is not None:
            view["score"] = self.score
        return view


def _merged(pattern: Any, rule: Any, held: Held) -> View:
    if rule is None:
        return cast("View", pattern)
    view = rule | {name: value for name, value in (pattern or {}).items() if name not in _ONLY_THE_RULES}
    if pattern and pattern.get("status", "claim") != "claim":
        view["status"] = pattern["status"]
    if held is not Held.BY_USER and pattern and keeps_its_guards(pattern):
        view["guard"] = with_guards_added(guards_of(rule), guards_of(pattern))
    view |= {name: rule[name] for name in _THE_RULES_FIRST if name in rule}
    return cast("View", view | {"active": True})


def is_users_own(pattern: Pattern) -> bool:
    """Added by a person, or backed by their checked words."""
    return pattern.get("status") != "claim" and not pattern.get("inferred")


def is_copy(pattern: Pattern) -> bool:
    """Of a repository's rule that the user has never said or confirmed."""
    return bool(pattern.get("adopted")) and not pattern.get("endorsed")


def endorsed(pattern: Pattern) -> Pattern:
    return pattern | {"endorsed": True} if is_copy(pattern) else pattern


def is_held_back(pattern: Pattern, is_rule: bool = False) -> bool:
    """Neither told nor checked: a claim in doubt, or the copy of a teammate's rule that is not here."""
    return not is_rule and ("doubt" in pattern or is_copy(pattern))


def keeps_its_guards(pattern: Pattern) -> bool:
    """An author's guards outlast a review, or a branch, that has the rule with weaker ones or none."""
    return "guard" in pattern and pattern["active"] and is_users_own(pattern) and not is_copy(pattern)


def as_users_own(pattern: Pattern) -> Pattern:
    """The pattern once the user has said or confirmed it."""
    own = pattern.copy()
    for name in ("inferred", "doubt", "auto_memory"):
        cast(dict[str, Any], own).pop(name, None)
    if own.get("status") == "claim":
        del own["status"]
    return own


def is_deliverable(pattern: Pattern) -> bool:
    return pattern["active"] and not pattern.get("private") and pattern.get("kind") != "todo"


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


def changed_now(pattern: Pattern) -> dict[str, str]:
    """The fields that say that its wording or guard is new. `report` judges it afresh, and keeps its past."""
    first = pattern.get("first_in_force") or Memory(pattern).since
    is_same_life = first and pattern["active"] and is_users_own(pattern)
    was_checked = is_same_life and any(guard["mode"] != "remind" for guard in guards_of(pattern))
    changed = {"in_force_since": clock.stamp(), "first_in_force": first if is_same_life else clock.stamp()}
    return changed | {"checked_until": clock.stamp()} if was_checked else changed


def listed(value: str | list[str] | None) -> list[str]:
    """Of a guard's field that holds one text or several."""
    return [value] if isinstance(value, str) else value or []


def is_narrower(new: Mapping[str, Any], old: Mapping[str, Any]) -> bool:
    """Whether it leaves the old one some place or time. It then wins only in its own, and retires nothing."""
    is_for_one_project = "project" in new and "project" not in old
    ends_sooner = "until" in new and "until" not in old
    return is_for_one_project or ends_sooner or reach.leaves_some(new.get("paths", []), old.get("paths", []))


def limits_of(pattern: Mapping[str, Any]) -> tuple[tuple[str, ...], str, bool]:
    """All that narrows it: its paths, its last day, and whether it fades. A twin's must not become another's."""
    return tuple(sorted(pattern.get("paths", ()))), pattern.get("until", ""), decay.fades(cast("Pattern", pattern))


def adds_a_limit(new: Mapping[str, Any], old: Mapping[str, Any]) -> bool:
    return any(own and own != other for own, other in zip(limits_of(new), limits_of(old), strict=True))


def holds_alike(one: Mapping[str, Any], other: Mapping[str, Any]) -> bool:
    """With the same limits, mutes and privacy."""
    return limits_of(one) == limits_of(other) and all(one.get(name) == other.get(name) for name in ("muted", "private"))


def may_clash(one: Mapping[str, Any], other: Mapping[str, Any]) -> bool:
    """Whether two opposed texts really conflict: they are meant for the same files, and nobody has waived it."""
    waived = "conflict" in (*one.get("waive", ()), *other.get("waive", ()))
    is_settled = any(a.get("exception_to", "") == b.get("id") for a, b in ((one, other), (other, one)))
    # Different paths are how one says "here, but not there".
    return not waived and not is_settled and set(one.get("paths", ())) == set(other.get("paths", ()))
