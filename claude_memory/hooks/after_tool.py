"""PostToolUse: notes passes and edits, and shows the user what was just learned."""

from claude_memory.claude_code import auto_memory
from claude_memory.core.calls import WRITING_TOOLS
from claude_memory.hooks import results, sites
from claude_memory.hooks.call import Answer, Call
from claude_memory.store.session import NEWS, SAVED_IN_TURN

_SAVE_IT_HERE = (
    "If that note is a correction that the user typed, also save it with `claude-memory add-pattern`, "
    "quoting their sentence. Otherwise do nothing."
)


def respond(call: Call) -> Answer:
    store, tool_call, context = call.store, call.tool_call, ""
    if call.tool in WRITING_TOOLS and auto_memory.is_note(tool_call.path, store.project_folder):
        context = _on_auto_memory(call, tool_call.path)
    elif store.is_on("guards"):
        results.note(sites.of(call, tool_call.command), tool_call)
    # A subagent's lines are not shown.
    if call.text("agent_id") or not call.session.under(NEWS):
        return Answer(context)
    from claude_memory.hooks import notices
    from claude_memory.index import opening

    return Answer(context, notice=opening.use(store, lambda _: notices.news(call)))


def _on_auto_memory(call: Call, path: str) -> str:
    """Claude's own note puts nothing in force. If it may be a correction that was not saved, Claude is told once."""
    is_unsaved = call.store.records_here and call.store.is_on("learn") and SAVED_IN_TURN not in call.session.flags
    if not is_unsaved or call.text("agent_id") or not auto_memory.is_feedback(path):
        return ""
    is_first = call.session.is_first(f"noted {path}") and call.session.is_first("turn noted")
    return _SAVE_IT_HERE if is_first else ""
