"""The effect of a change: the difference between what held before it and what holds after it.

Consent, the question to the user, the "Learned" line and every receipt are made from it.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping

from claude_memory.core.memory import RULE_FIELDS, Memory, guards_of, has_firm_guard, listed
from claude_memory.core.places import Held
from claude_memory.core.reach import Reach
from claude_memory.light_typing import Any, Literal, NamedTuple
from claude_memory.text import plain

Verb = Literal["starts", "stops", "changes"]
EVERY_PROJECT, EVERY_OTHER_PROJECT, THIS_PROJECT = "every project", "every other project", "this project"
_GLOBAL = EVERY_PROJECT, EVERY_OTHER_PROJECT
# In a pattern, a link shows in the effect on the rule that it names, and a category in none.
_COMPARED = [name for name in RULE_FIELDS if name not in ("exception_to", "supersedes", "alongside", "category")]
# In a rules file every field counts, since it is what others read, and it decides what enters the block.
_COMPARED_IN_A_FILE = [*(name for name in RULE_FIELDS if name not in _COMPARED), "confidence"]
_SAID_OTHERWISE = ("pattern", "paths", "until", "guard")
_OPENINGS: dict[Verb, str] = {"starts": "Now holds in", "stops": "No longer holds in", "changes": "Changed in"}
_QUOTED = 200


class Difference(NamedTuple):
    """How one rule differs in one place."""

    id: str
    rule: str
    change: Verb
    where: str  # one of the three phrases above, or a project's name
    detail: str
    # It was replaced, an exception now makes a hole in it, or a hole in it is gone.
    cause: Literal["", "replaced", "excepted", "resumed"]
    standing: str  # what it was, as in "a rule of this repository"
    firm_modes: list[str]  # of the ask and deny guards that it has afterwards
    is_firm: bool  # it has such a guard, before or afterwards
    needs_consent: bool  # if an agent does it

    def as_data(self) -> dict[str, Any]:
        return {"id": self.id, "rule": self.rule, "change": self.change, "where": self.where, "detail": self.detail}

    def in_words(self) -> str:
        detail = f" ({self.detail})" if self.detail else ""
        return f'{_OPENINGS[self.change]} {self.where}: "{plain.line(self.rule, _QUOTED)}"{detail}'

    def without_text(self) -> Difference:
        return self._replace(id="", rule="a private rule", detail="")


class Effect(NamedTuple):
    differences: list[Difference]
    tracked_files: list[str]  # outside the store

    @classmethod
    def from_json(cls, data: list[Any]) -> Effect:
        """The reverse of `json.dumps`."""
        differences, tracked_files = data
        return cls([Difference(*fields) for fields in differences], tracked_files)

    @property
    def needs_consent(self) -> bool:
        return any(difference.needs_consent for difference in self.differences)


def state_of(memory: Memory | None) -> tuple[object, ...] | None:
    """All of a rule that a user would notice. None if that is nothing, as with a claim or a retired pattern."""
    if memory is None:
        return None
    is_users_rule = memory.is_users_own and memory.is_current and memory.off != "todo"
    if not (is_users_rule or memory.is_rule or (memory.is_current and has_firm_guard(memory.fields))):
        return None
    holes = sorted(memory.holes, key=repr), sorted(memory.later_holes, key=repr)
    return memory.off, memory.held, _compared_fields(memory), holes


def _compared_fields(memory: Memory) -> dict[str, object]:
    fields: dict[str, Any] = dict(memory.fields)
    in_its_file: dict[str, Any] = dict(memory.rule or {})
    compared = {name: fields.get(name) for name in _COMPARED}
    return compared | {name: in_its_file.get(name) for name in _COMPARED_IN_A_FILE}


def difference(before: Memory | None, after: Memory | None, where: str, is_own_project: bool) -> Difference | None:
    """`is_own_project` says that the place is the one in which the actor works."""
    old_state, new_state = state_of(before), state_of(after)
    if old_state == new_state:
        return None
    held_before, holds_after = bool(before and before.is_in_force), bool(after and after.is_in_force)
    was_there = before if old_state else None
    is_there = after if new_state else None
    subject = is_there or was_there
    assert subject
    change: Verb
    if holds_after and not held_before:
        change, detail = "starts", "; ".join(filter(None, [subject.limits, _home(subject)]))
    elif (held_before and not holds_after) or not is_there:
        change, detail = "stops", _why_stopped(after)
    else:
        change, detail = "changes", "; ".join(_changes(was_there, is_there))
    return Difference(
        id=subject.id,
        rule=subject.text,
        change=change,
        where=where,
        detail=plain.line(detail, 3 * _QUOTED),
        cause=_cause(was_there, after),
        standing=_standing(was_there or subject),
        firm_modes=sorted({guard["mode"] for guard in subject.firm_guards}) if is_there else [],
        is_firm=any(has_firm_guard(memory.fields) for memory in (was_there, is_there) if memory),
        needs_consent=not (is_own_project and _is_free_for_agents(was_there, is_there, where in _GLOBAL)),
    )


def _is_free_for_agents(before: Memory | None, after: Memory | None, is_global_place: bool) -> bool:
    """Within its own project, an agent may add a note, change or replace one, and close a hole in a soft rule."""
    if is_global_place:
        return not before and bool(after and after.is_note)  # Outside any project, it may only add.
    # A hole in a global note is more than a change to a note of this project.
    if all(memory.is_note and memory.is_local for memory in (before, after) if memory):
        return True
    if not before or not after:
        return False
    if has_firm_guard(before.fields):
        return False
    keeps_its_words = not _changed_fields(before, after) and before.held == after.held
    has_no_new_hole = all(hole in before.holes for hole in after.holes) and not _new_later_holes(before, after)
    return keeps_its_words and has_no_new_hole and _is_alike(before, after)


def _new_later_holes(before: Memory, after: Memory) -> list[Reach]:
    known = [hole._replace(holes=()) for hole in (*before.holes, *before.later_holes)]
    return [hole for hole in after.later_holes if hole not in known]


def _is_alike(before: Memory, after: Memory) -> bool:
    """Whether the two are on or off alike, holes aside."""
    return before.off == after.off or before.off in ("muted", "excepted")


def _cause(before: Memory | None, after: Memory | None) -> Literal["", "replaced", "excepted", "resumed"]:
    if not before or not after:
        return ""
    if after.off == "replaced" or (not after.is_active and "superseded_by" in after.fields):
        return "replaced"
    old, new = set(before.exception_ids), set(after.exception_ids)
    if new - old:
        return "excepted"
    if after.is_in_force and old - new:
        return "resumed"
    return ""


def _why_stopped(after: Memory | None) -> str:
    if after is None or after.off == "elsewhere":
        return ""
    if after.off == "retired" and "superseded_by" in after.fields:
        return "replaced"
    return after.why_off


def _changed_fields(before: Memory, after: Memory) -> Collection[str]:
    old, new = _compared_fields(before), _compared_fields(after)
    names = old if before.is_rule and after.is_rule else _COMPARED
    return [name for name in names if old[name] != new[name]]


def _changes(before: Memory | None, after: Memory) -> list[str]:
    if before is None:
        return list(filter(None, [after.why_off, _home(after)]))
    changed, parts = _changed_fields(before, after), []
    if "pattern" in changed:
        parts.append(f'was "{plain.line(before.text, _QUOTED)}"')
    if before.reach != after.reach or before.off != after.off:
        parts.append(f"now {after.limits or after.why_off or 'without limits'}")
    for hole in _new_later_holes(before, after):
        parts.append(f"off {hole.in_words() or 'here'} once the exception {hole.exception[:8]} is no longer muted")
    if "guard" in changed:
        parts += _guard_changes(before, after)
    if others := [name for name in changed if name not in _SAID_OTHERWISE]:
        parts.append(f"its {', '.join(others)} changed")
    if before.held != after.held:
        parts.append(f"now {_home(after)}" if after.is_rule else f"no longer {_home(before)}")
    return parts


def _guard_changes(before: Memory, after: Memory) -> list[str]:
    """A guard that is edited is lost and gained, since the new one may stop less."""
    old, new = guards_of(before.fields), guards_of(after.fields)
    lost = [f"it loses its {_guard_in_brief(guard)}" for guard in old if guard not in new]
    return lost + [f"it gains a new {_guard_in_brief(guard)}" for guard in new if guard not in old]


def _guard_in_brief(guard: Mapping[str, Any]) -> str:
    subjects = listed(guard.get("command") or guard.get("tool") or guard.get("paths") or guard.get("content"))
    if not subjects:
        return f"{guard['mode']} guard"
    return f"{guard['mode']} guard on {', '.join(f'`{subject}`' for subject in subjects)}"


def _home(memory: Memory) -> str:
    if memory.held is None:
        return ""
    return "in your rules file" if memory.held is Held.BY_USER else "shared with the team"


def _standing(memory: Memory) -> str:
    if memory.is_checked_in:
        words = "a rule of this repository"
    elif not memory.is_local:
        words = "which holds in every project"
    else:
        words = "a note of yours" if memory.is_note else "a rule of yours"
    return f"{words}, with an ask or deny guard" if has_firm_guard(memory.fields) else words
