"""PostToolUse: notes passes and edits, picks up auto memory, and shows the user what was just learned."""

from claude_memory.claude_code import auto_memory, tool_calls
from claude_memory.core.calls import WRITING_TOOLS, ToolCall
from claude_memory.guards.watchlist import Watchlist
from claude_memory.hooks import passes
from claude_memory.hooks.call import Answer, Call
from claude_memory.store import inbox
from claude_memory.text import needles


def respond(call: Call) -> Answer:
    store = call.store
    tool_call = tool_calls.of(call.tool, call.input, call.text("cwd") or store.folder)
    if call.tool not in WRITING_TOOLS:
        _note_passes(call, tool_call)
    elif auto_memory.is_note(tool_call.path, store.project_key or store.folder):
        _pick_up(call, tool_call.path)
    else:
        passes.forget(call)
    # A subagent's lines are not shown.
    if call.text("agent_id") or not call.session.under(inbox.NEWS):
        return Answer()
    from claude_memory.hooks import notices
    from claude_memory.index import opening

    return Answer(notice=opening.use(store, lambda _: notices.news(call)))


def _note_passes(call: Call, tool_call: ToolCall) -> None:
    response = call.payload.get("tool_response")
    unfinished = isinstance(response, dict) and (response.get("interrupted") or response.get("backgroundTaskId"))
    if unfinished or call.input.get("run_in_background") or not call.store.is_on("guards"):
        return
    watchlist = Watchlist(call.store)
    if watchlist.may_concern(needles.REQUIRED, tool_call.command):
        from claude_memory.guards.evaluator import Judge

        guards = [guard for memory in watchlist.memories() for guard in memory.guards]
        passes.add(call, Judge(tool_call, None, set()).proves(guards))


def _pick_up(call: Call, path: str) -> None:
    if call.store.records_here and call.store.is_on("learn"):
        from claude_memory.index import opening
        from claude_memory.learn import from_auto_memory

        transcript = call.text("transcript_path")
        opening.use(
            call.store, lambda store: from_auto_memory.pick_up(store, path, call.session, call.session_id, transcript)
        )
