"""What a session owes each guard: the check or edit in its `requires`, or its second look. "Check" covers them all."""

from __future__ import annotations

from collections.abc import Mapping

from claude_memory.core import guard_fields
from claude_memory.core.reach import Reach
from claude_memory.light_typing import TYPE_CHECKING, Any
from claude_memory.store.session import CheckResult, EditEffect, GuardState, digest

if TYPE_CHECKING:
    from claude_memory.core.models import Guard

# Guards that agree in these fields share one check.
_FIELDS_IDENTIFYING_A_CHECK = ("requires", "once", "on", "paths", "content", "lacks", "new_files")
# These count only where they are set, so that a session keeps its passes across an upgrade.
_NEWER_FIELDS_IDENTIFYING_A_CHECK = ("committed_files", "code_only")


class RequiredChecks:
    """Reads and records, for each guard, whether its check is owed, and whether it has passed since the last edit."""

    def __init__(self, state: GuardState) -> None:
        self._state = state

    def is_met(self, guard: Guard, *, needs_exit_code: bool) -> bool:
        """True if the guard's required check counts as passed. Without `needs_exit_code`, a likely pass is enough."""
        guard_check_id = check_id(guard)
        if guard_check_id in self._state.permanently_met_check_ids or guard_check_id in self._state.turn_met_check_ids:
            return True

        accepted_results: list[CheckResult] = ["passed"]
        if not needs_exit_code:
            accepted_results += ["seen", "running"]
        elif "on" in guard:
            # Sending the agent back at the end of a turn gains nothing while the check is still running.
            accepted_results.append("running")
        return self._has_any_of(guard, accepted_results)

    def has_run_without_exit_code(self, guard: Guard) -> bool:
        """True if the guard's required check was started after the last edit, but nobody saw its exit code."""
        return self._has_any_of(guard, ["hidden", "seen", "running"])

    def has_result(self, guard: Guard) -> bool:
        """True if the guard's required check has a result that an edit would void."""
        return self._has_any_of(guard, ["passed", "hidden", "seen", "running"])

    def is_running(self, guard: Guard) -> bool:
        """True if the guard's required check was started in the background after the last edit."""
        return self._has_any_of(guard, ["running"])

    def owing_edits(self, guard: Guard) -> list[EditEffect]:
        """Return this turn's edits for which a guard on the end of a turn is owed."""
        return self._state.owing_edits(check_id(guard))

    def record_result(self, guard: Guard, result: CheckResult) -> None:
        """Record how a run of the guard's required check ended. A failure erases the results of earlier runs."""
        if result == "passed" and guard.get("once"):
            self.mark_permanently_met(guard)
        elif result == "failed":
            self._state.clear_check_results(check_id(guard))
        else:
            self._state.add_check_result(check_id(guard), result)

    def mark_permanently_met(self, guard: Guard) -> None:
        """Record that the guard's `requires` is met for the rest of the session, whatever is edited."""
        self._state.permanently_met_check_ids.add(check_id(guard))

    def _has_any_of(self, guard: Guard, results: list[CheckResult]) -> bool:
        guard_check_id = check_id(guard)
        return any(self._state.has_check_result(guard_check_id, result) for result in results)


def check_id(guard: Mapping[str, Any]) -> str:
    """Return the checksum under which a session stores the state of the guard's check."""
    identity = [guard.get(field) for field in _FIELDS_IDENTIFYING_A_CHECK]
    identity += [field for field in _NEWER_FIELDS_IDENTIFYING_A_CHECK if guard.get(field)]
    if "reach" in guard and ("on" in guard or guard_fields.is_about_carried_files(guard)):
        # The reach's holes are left out, so that a new mute or exception does not invalidate a pass.
        identity += Reach.from_guard(guard).paths
    return digest(repr(identity))
