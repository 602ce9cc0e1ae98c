"""SessionStart and SubagentStart: the brief."""

import contextlib

from claude_memory.claude_code import instructions
from claude_memory.core.errors import Busy
from claude_memory.hooks import notices
from claude_memory.hooks.call import Answer, Call
from claude_memory.recall import brief
from claude_memory.store import inbox


def respond(call: Call) -> Answer:
    source, subagent = call.text("source"), call.event == "SubagentStart"
    if call.store.is_mid_change:
        # Taking the lock finishes what a crash cut short. The brief would otherwise mix the two states.
        with contextlib.suppress(Busy), call.store:
            pass
    if source in ("compact", "clear"):
        call.session.clear(call.told)
    elif source == "startup":
        call.session.prune_others()
    if not subagent and inbox.put_off_so_far(call.store):
        from claude_memory.hooks import turn_end

        turn_end.catch_up(call.store)
    notice = "" if subagent or source == "compact" else notices.at_start(call)
    if not call.store.is_on("brief"):
        return Answer(notice=notice)
    composed = brief.compose(
        call.store,
        call.session_id,
        resumed=source in ("compact", "resume", "fork"),
        subagent=subagent,
        reads_claude_md=instructions.are_loaded(call.text("agent_type") if subagent else None, call.store.root),
    )
    call.note(composed.used, composed.ids, composed.text, sessions=int(source in ("startup", "clear")))
    return Answer(context=composed.text, notice=notice)
