"""The state of each guard's required check in a session. A required check is the command or tool in its `requires`."""

from __future__ import annotations

from collections.abc import Mapping

from claude_memory.core.reach import Reach
from claude_memory.light_typing import TYPE_CHECKING, Any
from claude_memory.store.session import CheckResult, GuardState, digest

if TYPE_CHECKING:
    from claude_memory.core.models import Guard

# Guards that agree in these fields share one check.
_FIELDS_IDENTIFYING_A_CHECK = ("requires", "once", "on", "paths", "content", "lacks", "new_files")


class RequiredChecks:
    """Reads and records, for each guard with `requires`, whether its check has run and passed since the last edit."""

    def __init__(self, state: GuardState) -> None:
        self._state = state

    def is_met(self, guard: Guard, *, needs_exit_code: bool) -> bool:
        """True if the guard's required check counts as passed. Without `needs_exit_code`, a likely pass is enough."""
        check_id = _check_id(guard)
        if check_id in self._state.permanently_met_check_ids:
            return True

        accepted_results: list[CheckResult] = ["passed"]
        if not needs_exit_code:
            accepted_results += ["seen", "running"]
        elif "on" in guard:
            # Sending the agent back at the end of a turn gains nothing while the check is still running.
            accepted_results.append("running")
        return any(self._state.has_check_result(check_id, result) for result in accepted_results)

    def has_run_without_exit_code(self, guard: Guard) -> bool:
        """True if the guard's required check was started after the last edit, but nobody saw its exit code."""
        check_id = _check_id(guard)
        results: list[CheckResult] = ["hidden", "seen", "running"]
        return any(self._state.has_check_result(check_id, result) for result in results)

    def is_running(self, guard: Guard) -> bool:
        """True if the guard's required check was started in the background after the last edit."""
        return self._state.has_check_result(_check_id(guard), "running")

    def is_due(self, guard: Guard) -> bool:
        """True if this turn has edited files that the guard's required check covers."""
        return _check_id(guard) in self._state.due_check_ids

    def has_pending_edit(self, guard: Guard, call_identity: str) -> bool:
        """True if the hook before this tool call saw that it would edit a file that makes `guard.requires` due."""
        return self._state.has_pending_edit(_check_id(guard), call_identity)

    def record_pending_edit(self, guard: Guard, call_identity: str) -> None:
        """Record that a call is about to edit files that the guard's required check covers, and forget earlier passes.

        They are forgotten this early so that a command in the same reply of the agent can't count on them.
        """
        self._state.add_pending_edit(_check_id(guard), call_identity)
        self._invalidate_results(guard)

    def record_edit(self, guard: Guard) -> None:
        """Record that files were edited, so that the guard's required check is due and earlier passes don't count."""
        self._state.due_check_ids.add(_check_id(guard))
        self._invalidate_results(guard)

    def record_result(self, guard: Guard, result: CheckResult) -> None:
        """Record how a run of the guard's required check ended. A failure erases the results of earlier runs."""
        if result == "passed" and guard.get("once"):
            self.mark_permanently_met(guard)
        elif result == "failed":
            self._state.clear_check_results(_check_id(guard))
        else:
            self._state.add_check_result(_check_id(guard), result)

    def mark_permanently_met(self, guard: Guard) -> None:
        """Record that the guard's `requires` is met for the rest of the session, whatever is edited."""
        self._state.permanently_met_check_ids.add(_check_id(guard))

    def _invalidate_results(self, guard: Guard) -> None:
        """Forget the results of the guard's required check, unless the check has to pass only `once`."""
        if not guard.get("once"):
            self._state.clear_check_results(_check_id(guard))


def _check_id(guard: Mapping[str, Any]) -> str:
    """Return the checksum under which a session stores the state of the guard's required check."""
    identity = [guard.get(field) for field in _FIELDS_IDENTIFYING_A_CHECK]
    if "on" in guard and "reach" in guard:
        # The reach's holes are left out, so that a new mute or exception does not invalidate a pass.
        identity += Reach.from_guard(guard).paths
    return digest(repr(identity))
