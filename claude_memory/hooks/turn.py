"""Handles the end of a turn or a session, and compaction: captures the session, and shows pending notices."""

import os
import time

from claude_memory.core.errors import Busy
from claude_memory.core.events import HookAnswer
from claude_memory.diary import capture
from claude_memory.guards.guarded_call import GuardedCall
from claude_memory.store import fault_log, inbox
from claude_memory.store.index import database
from claude_memory.store.session import Hook, ProjectNotices
from claude_memory.store.store import Store

# A session's last hook is killed at 1.5 s. What is not read by then is read by the next capture.
_CAPTURE_SECONDS = 0.6
_DEFERRED_CAPTURE_SECONDS = 0.2
_MAX_DEFERRED_CAPTURES_AT_ONCE = 3


def handle_turn_end(hook: Hook) -> HookAnswer:
    """Check the guards that act as a turn ends, capture the session into the diary, and show what was learned.

    The answer has context only if a guard sends the agent back, since any context forces the agent to go on.
    """
    send_back_reason = ""
    if hook.event.may_send_back:
        send_back_reason = GuardedCall(hook, hook.call).check_before_finishing()

    notice = ""
    if _should_capture(hook):
        if _capture_or_defer(hook):
            run_deferred_captures(hook.store)
        if hook.session.save_notices:
            from claude_memory.hooks import notices

            notice = notices.pop_learned_notice(hook, hook.session.save_notices)

    hook.session.guard_state.delete_snapshots(of_subagents_too=False)
    if send_back_reason:
        hook.session.guard_state.forget_owing_edits()
    else:
        hook.session.end_turn()
    return HookAnswer(context=send_back_reason, notice=notice)


def handle_before_compact(hook: Hook) -> None:
    """Capture the session before compaction, and let patterns be sent again. Any answer would steer the summary."""
    hook.session.forget_all_deliveries(hook.event.agent)
    if _should_capture(hook) and _capture_or_defer(hook):
        run_deferred_captures(hook.store)


def handle_session_end(hook: Hook) -> None:
    """Capture the session, start any background work that is due, and keep unseen notices for the next session."""
    hook.session.end_turn()  # No hook ends a turn that the user interrupts.
    hook.session.guard_state.delete_snapshots(of_subagents_too=True)
    if not _should_capture(hook):
        return

    from claude_memory.hooks import background

    is_captured = _capture_or_defer(hook)
    if is_captured and hook.store.settings["auto_reflect"]:
        background.start_reflect(hook.store.folder)
    if inbox.needs_emptying(hook.store):
        background.start_folding_inbox(hook.store.folder)
    _keep_notices_for_next_session(hook)


def run_deferred_captures(store: Store) -> None:
    """Capture a few of the sessions that earlier hooks could not finish capturing."""
    for event in inbox.deferred_captures(store)[:_MAX_DEFERRED_CAPTURES_AT_ONCE]:
        session_store = store.for_folder(event.cwd or store.folder)
        _run_deferred_capture(Hook(session_store, event))


def _run_deferred_capture(hook: Hook) -> None:
    """Try again to copy a session's transcript into the diary. Once that is done, remove it from the retry list."""
    if hook.store.is_capture_enabled:
        is_captured = database.run_with_repair(
            hook.store, lambda _: _try_capture(hook, _DEFERRED_CAPTURE_SECONDS, is_current_session=False)
        )
        if not is_captured:
            return

    inbox.remove_deferred_capture(hook.store, hook.event.session)
    _keep_notices_for_next_session(hook)


def _should_capture(hook: Hook) -> bool:
    """True if the event names a session, and sessions in this folder are recorded in the diary."""
    return bool(hook.event.session) and hook.store.is_capture_enabled


def _capture_or_defer(hook: Hook) -> bool:
    """Capture the hook's session into the diary and return True, or leave that to a later hook and return False."""
    is_captured = _try_capture(hook, _CAPTURE_SECONDS, is_current_session=True)
    if not is_captured:
        inbox.defer_capture(hook.store, hook.event)
    return is_captured


def _try_capture(hook: Hook, max_seconds: float, *, is_current_session: bool) -> bool:
    """Update the session's diary entry from its transcript, and return True if nothing is left to capture.

    It fails if the lock is held, the index is half built or the transcript is too long for `max_seconds`.
    `is_current_session` says that this process was started by the session that is captured.
    """
    event = hook.event
    deadline = time.monotonic() + max_seconds
    if not os.path.isfile(event.transcript):
        return True

    is_open = event.kind != "session_end"
    try:
        transcript = capture.capture_session(
            hook.store, event.transcript, event.session, is_open, deadline, is_current_session
        )
    except Busy:
        return False
    if transcript is None:
        return False

    if transcript.is_unreadable:
        message = f"capture is dead: nothing in {event.transcript} has a known shape; upgrade claude-memory"
        fault_log.log_fault(hook.store.home, f"{event.name}: {message}")
    return time.monotonic() < deadline


def _keep_notices_for_next_session(hook: Hook) -> None:
    """Move the session's pending "Learned" notices to its project, since nothing is shown as a session ends."""
    if hook.session.save_notices:
        hook.session.save_notices.move_to(ProjectNotices(hook.store).save_notices)
