"""PreToolUse. Nearly every call concerns no guard, and finding that out loads as little as it can."""

import os

from claude_memory.core.calls import WRITING_TOOLS, ToolCall
from claude_memory.guards import pausing
from claude_memory.guards.watchlist import Watchlist
from claude_memory.hooks import results, sites
from claude_memory.hooks.call import Answer, Call
from claude_memory.index import needles
from claude_memory.shell import signs

_AROUND_PATHS = str.maketrans(dict.fromkeys("\"'<>;|&()\0", " "))
_WORDS_TRIED = 50


def respond(call: Call) -> Answer:
    tool_call = call.tool_call
    answer = _guarded(call, tool_call) if call.store.is_on("guards") else Answer()
    is_ours = call.tool == "Bash" and tool_call.command.lstrip().startswith("claude-memory")
    if is_ours and not answer.decision and call.store.is_on("approval"):
        from claude_memory.hooks import approval

        if approval.is_approved(call, tool_call.command):
            return answer._replace(decision="allow", reason="It only reads memory, or adds to it.")
    return answer


def _guarded(call: Call, tool_call: ToolCall) -> Answer:
    everywhere, written = sites.of(call, tool_call.command), _may_write(tool_call)
    watched = [site for site in everywhere if _is_watched(site.watchlist, tool_call, written)]
    noted = [
        one for one in everywhere if call.tool in WRITING_TOOLS and one.watchlist.may_concern(needles.NOTE, *written)
    ]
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


def _is_watched(watchlist: Watchlist, tool_call: ToolCall, written: list[str]) -> bool:
    return (
        watchlist.may_run(needles.COMMAND, tool_call.command)
        or watchlist.may_concern(needles.WRITE, *written)
        or watchlist.may_concern(needles.TOOL, tool_call.tool)
    )


def _may_write(tool_call: ToolCall) -> list[str]:
    """Texts among which is the path of any file that the call writes."""
    if tool_call.tool in WRITING_TOOLS:
        given = os.path.join(tool_call.cwd, tool_call.path)
        return [os.path.normpath(given), os.path.realpath(given)]
    if not signs.may_write(tool_call.command):
        return []
    # A link may lead to a guarded file that the line never names.
    words = tool_call.command.translate(_AROUND_PATHS).split(maxsplit=_WORDS_TRIED)[:_WORDS_TRIED]
    named = {os.path.join(tool_call.cwd, word) for word in words}
    links = [path for path in named if os.path.islink(path) or os.path.islink(os.path.dirname(path))]
    return [tool_call.command, tool_call.cwd, *map(os.path.realpath, links)]
