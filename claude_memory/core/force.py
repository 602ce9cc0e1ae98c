"""What is in force. Authorship admits; counts only decide who leaves when room is short."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from claude_memory import clock
from claude_memory.text import globs

if TYPE_CHECKING:
    from claude_memory.models import Guard, Pattern, View

FIRM_MODES = ("ask", "deny")


def is_users_own(pattern: Pattern) -> bool:
    """Added by a person, or backed by their checked words."""
    return pattern.get("status") != "claim" and not pattern.get("inferred")


def is_deliverable(pattern: Pattern) -> bool:
    return pattern["active"] and not pattern.get("private") and pattern.get("kind") != "todo"


def is_former_rule(view: View) -> bool:
    """Demoted, or rejected in review."""
    return "promoted_at" in view and not view["promoted"]


def is_in_force(view: View) -> bool:
    return is_deliverable(view) and is_users_own(view) and not is_former_rule(view)


def since(view: View) -> str:
    """When its present wording and guard came into force."""
    at = view.get("in_force_since") or view.get("promoted_at") or view.get("created_at")
    return clock.stamp(clock.parse(at)) if at else ""


def guard_of(view: View) -> Guard | None:
    """The guard as it acts. Only the user's words may pause a call."""
    guard = view.get("guard")
    if not guard or not view["active"] or is_former_rule(view):
        return None
    if guard["mode"] == "pause" and not is_users_own(view):
        return guard | {"mode": "remind"}
    return guard


def is_firm(view: View) -> bool:
    guard = guard_of(view)
    return guard is not None and guard["mode"] in FIRM_MODES


def shows_its_use(pattern: Pattern) -> bool:
    """A guard or a path fires when it applies. Any other pattern is taken as used by each session that loads it."""
    return "guard" in pattern or "paths" in pattern


def precedence(view: View) -> tuple[object, ...]:
    """Of two that reverse each other, only the greater is delivered."""
    is_local = "project" in view or bool(view.get("checked_in"))
    return (
        is_firm(view),
        bool(view.get("in_block")),
        view["promoted"],
        is_in_force(view),
        is_local,
        clock.seconds(view.get("last_seen")),
    )


def may_clash(one: Mapping[str, Any], other: Mapping[str, Any]) -> bool:
    """Whether two opposed texts really conflict: they are meant for the same files, and nobody has waived it."""
    waived = "conflict" in (*one.get("waive", ()), *other.get("waive", ()))
    return not waived and globs.may_overlap(one.get("paths"), other.get("paths"))
