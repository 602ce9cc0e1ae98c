"""When a turn or a session ends, and before compaction: capture, and the lines that the user has yet to see."""

import os
import time

from claude_memory.core.errors import Busy
from claude_memory.core.events import Answer
from claude_memory.diary import capture
from claude_memory.guards.live import LiveCall
from claude_memory.store import fault_log, inbox
from claude_memory.store.index import repair
from claude_memory.store.session import Hook
from claude_memory.store.store import Store

# A session's last hook is killed at 1.5 s. What is not read by then is read by the next capture.
_CAPTURE_SECONDS = 0.6
_CAUGHT_UP_AT_ONCE, _CATCH_UP_SECONDS = 3, 0.2


def turn_end(hook: Hook) -> Answer:
    """Any context forces another turn."""
    sent_back = LiveCall(hook, hook.call).send_back() if hook.event.may_send_back else ""
    notice = ""
    if _is_recorded(hook):
        if _capture(hook):
            catch_up(hook.store)
        notice = _news(hook)
    if sent_back:
        hook.session.drop("turn due")  # The turn goes on, but each edit sends Claude back only once.
    else:
        hook.session.end_turn()
    return Answer(sent_back, notice=notice)


def before_compact(hook: Hook) -> None:
    """Any context would steer the summary."""
    hook.tell_again()
    if _is_recorded(hook) and _capture(hook):
        catch_up(hook.store)


def session_end(hook: Hook) -> None:
    if not _is_recorded(hook):
        return
    from claude_memory.hooks import background

    if _capture(hook) and hook.store.settings["auto_reflect"]:
        background.reflect(hook.store.folder)
    if inbox.is_due(hook.store):
        background.fold_inbox(hook.store.folder)
    _hand_on_news(hook)


def catch_up(store: Store) -> None:
    """Does a little of what earlier hooks had to put off."""
    for event in inbox.put_off_so_far(store)[:_CAUGHT_UP_AT_ONCE]:
        _finish(Hook(store.at(event.cwd or store.folder), event))


def _finish(hook: Hook) -> None:
    if not hook.store.records_here or repair.run(hook.store, lambda _: _record(hook, _CATCH_UP_SECONDS)):
        inbox.note_done(hook.store, hook.event.session)
        _hand_on_news(hook)


def _is_recorded(hook: Hook) -> bool:
    return bool(hook.event.session) and hook.store.records_here


def _capture(hook: Hook) -> bool:
    """Returns whether that is done. If not, it is put off."""
    is_done = _record(hook, _CAPTURE_SECONDS, is_own=True)
    if not is_done:
        inbox.put_off(hook.store, hook.event)
    return is_done


def _record(hook: Hook, seconds: float, is_own: bool = False) -> bool:
    """Returns whether that is done. The lock may be held, the index half built, or the transcript too long."""
    store, event, deadline = hook.store, hook.event, time.monotonic() + seconds
    if not os.path.isfile(event.transcript):
        return True
    try:
        transcript = capture.session(
            store, event.transcript, event.session, event.kind != "session_end", deadline, is_own
        )
    except Busy:
        return False
    if transcript and transcript.is_unreadable:
        message = f"capture is dead: nothing in {event.transcript} has a known shape; upgrade claude-memory"
        fault_log.add(store.home, f"{event.name}: {message}")
    return transcript is not None and time.monotonic() < deadline


def _news(hook: Hook) -> str:
    if not hook.session.values("news"):
        return ""
    from claude_memory.hooks import notices

    return notices.news(hook)


def _hand_on_news(hook: Hook) -> None:
    if hook.session.values("news"):
        from claude_memory.hooks import notices

        notices.hand_on(hook)
