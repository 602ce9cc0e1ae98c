"""Stop, PreCompact and SessionEnd: capture, and learning from what was said."""

import os
import sys
import time

from claude_memory.diary import capture
from claude_memory.hooks import learning
from claude_memory.hooks.call import Answer, Call
from claude_memory.store import inbox

# SessionEnd is killed at 1.5 s. What is not read by then is read by the next capture.
CAPTURE_SECONDS = 0.6


def respond(call: Call) -> Answer | None:
    """Gives the model nothing: that would force another turn after Stop, and steer the summary after PreCompact."""
    store, path, ended = call.store, call.text("transcript_path"), call.event == "SessionEnd"
    if call.event == "PreCompact":
        call.session.clear(call.told)
    if not call.session_id or not store.records_here:
        return None
    transcript = capture.session(store, path, call.session_id, not ended, time.monotonic() + CAPTURE_SECONDS)
    if transcript and transcript.is_unreadable:
        inbox.log_fault(
            store.home, f"{call.event}: capture is dead: nothing in {path} has a known shape; upgrade claude-memory"
        )
    if transcript and store.is_on("learn"):
        learning.from_new_words(call)
    if ended and inbox.is_due(store):
        from claude_memory.changes import change

        change.settle(store)
    if ended and transcript and store.settings.get("auto_reflect"):
        _reflect_in_background(store.folder)
    if call.event == "PreCompact" or not call.session.under(inbox.NEWS):
        return None
    from claude_memory.hooks import notices

    if ended:
        notices.hand_on(call)
        return None
    return Answer(notice=notices.news(call))


def _reflect_in_background(folder: str) -> None:
    """The one process that outlives a hook, by the user's choice. It ends by its own timeout and call cap."""
    import subprocess

    command = [sys.executable, "-P", "-m", "claude_memory", "reflect", "--with-claude", "--max-calls", "1"]
    quiet = subprocess.DEVNULL
    subprocess.Popen(
        command,
        cwd=folder if os.path.isdir(folder) else None,
        stdin=quiet,
        stdout=quiet,
        stderr=quiet,
        start_new_session=True,
    )
