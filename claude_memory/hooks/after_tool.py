"""PostToolUse: notes passes and edits, picks up auto memory, and shows the user what was just learned."""

from claude_memory.claude_code import auto_memory
from claude_memory.core.calls import WRITING_TOOLS
from claude_memory.hooks import results, sites
from claude_memory.hooks.call import Answer, Call
from claude_memory.store.session import NEWS


def respond(call: Call) -> Answer:
    store, tool_call = call.store, call.tool_call
    if call.tool in WRITING_TOOLS and auto_memory.is_note(tool_call.path, store.project_folder):
        _pick_up(call, tool_call.path)
    elif store.is_on("guards"):
        results.note(sites.of(call, tool_call.command), tool_call)
    # A subagent's lines are not shown.
    if call.text("agent_id") or not call.session.under(NEWS):
        return Answer()
    from claude_memory.hooks import notices
    from claude_memory.index import opening

    return Answer(notice=opening.use(store, lambda _: notices.news(call)))


def _pick_up(call: Call, path: str) -> None:
    if call.store.records_here and call.store.is_on("learn"):
        from claude_memory.index import opening
        from claude_memory.learn import from_auto_memory

        transcript = call.text("transcript_path")
        opening.use(
            call.store, lambda store: from_auto_memory.pick_up(store, path, call.session, call.session_id, transcript)
        )
