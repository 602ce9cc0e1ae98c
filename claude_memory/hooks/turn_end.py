"""Stop, PreCompact and SessionEnd: capture, and learning from what was said."""

import os
import time

from claude_memory.core.errors import Busy
from claude_memory.diary import capture
from claude_memory.guards.progress import Progress
from claude_memory.hooks import learning, sites
from claude_memory.hooks.call import Answer, Call
from claude_memory.index import needles, opening
from claude_memory.store import inbox
from claude_memory.store.session import NEWS
from claude_memory.store.store import Store

# SessionEnd is killed at 1.5 s. What is not read by then is read by the next capture.
CAPTURE_SECONDS = 0.6
_CAUGHT_UP_AT_ONCE, _CATCH_UP_SECONDS = 3, 0.2
_NEEDED_LATER = ("hook_event_name", "session_id", "transcript_path", "cwd")


def respond(call: Call) -> Answer:
    """Any context forces another turn after Stop, and steers the summary after PreCompact."""
    sent_back = _send_back(call) if call.event == "Stop" else ""
    answer = (_capture(call) or Answer())._replace(context=sent_back)
    if call.event == "Stop":
        Progress(call.session).end_turn()
    return answer


def _send_back(call: Call) -> str:
    """Once, and never under `claude -p`, where the next reply would replace the answer."""
    is_scripted = os.environ.get("CLAUDE_CODE_ENTRYPOINT", "").startswith("sdk")
    may_send = not (is_scripted or call.payload.get("stop_hook_active")) and call.store.is_on("guards")
    if watched := [site for site in (sites.of(call) if may_send else ()) if site.watchlist.needles(needles.FINISH)]:
        from claude_memory.hooks import enforcing

        return enforcing.on_finish(call, watched)
    return ""


def _capture(call: Call) -> Answer | None:
    store, ended = call.store, call.event == "SessionEnd"
    if call.event == "PreCompact":
        call.session.clear(call.told)
    if not call.session_id or not store.records_here:
        return None
    if not _record(call, CAPTURE_SECONDS, is_own=True):
        inbox.put_off(store, call.session_id, {name: call.text(name) for name in _NEEDED_LATER})
    elif not ended:
        catch_up(store)
    elif store.settings["auto_reflect"]:
        from claude_memory.hooks import background

        background.start(store.folder, "reflect", "--with-claude", "--max-calls", "1")
    if ended and inbox.is_due(store):
        from claude_memory.hooks import background

        # Any reading command folds the inbox in first, which takes longer than a hook may.
        background.start(store.folder, "stats")
    return None if call.event == "PreCompact" else _tell(call, now=not ended)


def _record(call: Call, seconds: float, is_own: bool = False) -> bool:
    """Returns whether that is done. The lock may be held, the index half built, or the transcript too long."""
    store, path, deadline = call.store, call.text("transcript_path"), time.monotonic() + seconds
    if not os.path.isfile(path):
        return True
    try:
        transcript = capture.session(store, path, call.session_id, call.event != "SessionEnd", deadline, is_own)
        if transcript and store.is_on("learn"):
            learning.from_new_words(call)
    except Busy:
        return False
    if transcript and transcript.is_unreadable:
        message = f"capture is dead: nothing in {path} has a known shape; upgrade claude-memory"
        inbox.log_fault(store.home, f"{call.event}: {message}")
    return transcript is not None and time.monotonic() < deadline


def catch_up(store: Store) -> None:
    """Does a little of what earlier hooks had to put off."""
    for payload in inbox.put_off_so_far(store)[:_CAUGHT_UP_AT_ONCE]:
        _finish(Call(Store(store.actor, payload["cwd"] or store.folder, store.pace), payload))


def _finish(call: Call) -> None:
    if not call.store.records_here or opening.use(call.store, lambda _: _record(call, _CATCH_UP_SECONDS)):
        inbox.put_off(call.store, call.session_id, None)
        _tell(call, now=False)


def _tell(call: Call, now: bool) -> Answer | None:
    if not call.session.under(NEWS):
        return None
    from claude_memory.hooks import notices

    if now:
        return Answer(notice=notices.news(call))
    notices.hand_on(call)
    return None
