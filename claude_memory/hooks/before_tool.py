"""PreToolUse. Nearly every call concerns no guard, and finding that out loads as little as it can."""

from claude_memory.core.calls import WRITING_TOOLS, ToolCall
from claude_memory.guards import pausing
from claude_memory.guards.clues import Clues
from claude_memory.hooks import results, sites
from claude_memory.hooks.call import Answer, Call
from claude_memory.index import needles


def respond(call: Call) -> Answer:
    tool_call = call.tool_call
    answer = _guarded(call, tool_call) if call.store.is_on("guards") else Answer()
    is_ours = call.tool == "Bash" and tool_call.command.lstrip().startswith("claude-memory")
    if is_ours and not answer.decision and (call.store.is_on("approval") or call.store.is_on("learn")):
        from claude_memory.hooks import approval

        return approval.answer(call, tool_call.command)._replace(context=answer.context, notice=answer.notice)
    if call.tool.startswith("mcp__"):
        from claude_memory.claude_code import mcp_calls

        mcp_calls.note(call.tool, call.input, call.session_id)
    return answer


def _guarded(call: Call, tool_call: ToolCall) -> Answer:
    everywhere, clues = sites.of(call, tool_call.command), Clues(tool_call)
    watched = [site for site in everywhere if site.watchlist.may_concern(clues, *needles.OF_GUARDED_CALLS)]
    is_write = call.tool in WRITING_TOOLS
    noted = [site for site in everywhere if is_write and site.watchlist.may_concern(clues, needles.NOTE)]
    if watched or noted:
        from claude_memory.hooks import enforcing

        answer = enforcing.respond(call, tool_call, watched, noted)
    else:
        pausing.end(call.session, call.text("agent_id"))
        answer = Answer()
    if answer.decision != "deny":
        results.note(everywhere, tool_call)
    problems = [problem for site in everywhere for problem in site.watchlist.problems]
    if untold := [problem for problem in problems if call.session.is_first(f"damage {problem}")]:
        notice = f"claude-memory: {untold[0]} Guards last read from it still hold, but no newer ones."
        return answer._replace(notice=notice)
    return answer
