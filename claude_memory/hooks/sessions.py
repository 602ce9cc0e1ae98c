"""The brief when a session starts, and capture as it goes on."""

from __future__ import annotations

import os
import sys
import time

from claude_memory.hooks import learning, notices
from claude_memory.hooks.call import Answer, Call
from claude_memory.store import inbox

# SessionEnd is killed at 1.5 s. What is not read by then is read by the next capture.
CAPTURE_SECONDS = 0.6
_WITHOUT_CLAUDE_MD = ("Explore", "Plan")


def start(call: Call) -> Answer:
    from claude_memory.recall import brief

    source, subagent = call.text("source"), call.event == "SubagentStart"
    if source in ("compact", "clear"):
        call.session.clear(call.told)
    elif source == "startup":
        call.session.prune_others()
    notice = "" if subagent or source == "compact" else notices.at_start(call)
    if not call.store.is_on("brief"):
        return Answer(notice=notice)
    composed = brief.compose(
        call.store,
        call.session_id,
        resumed=source in ("compact", "resume", "fork"),
        subagent=subagent,
        reads_claude_md=not (subagent and call.text("agent_type") in _WITHOUT_CLAUDE_MD),
    )
    call.note(composed.used, composed.ids, composed.text, sessions=int(source in ("startup", "clear")))
    return Answer(context=composed.text, notice=notice)


def record(call: Call) -> Answer | None:
    """Gives the model nothing: that would force another turn after Stop, and steer the summary after PreCompact."""
    from claude_memory.diary import capture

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
    if ended:
        notices.hand_on(call)
    if ended and transcript and store.settings.get("auto_reflect"):
        _reflect_in_background(store.folder)
    return Answer(notice=notices.news(call)) if call.event == "Stop" else None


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
