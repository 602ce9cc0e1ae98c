"""Notes what a call did, for `requires`. Most calls bear on none, and load nothing for it."""

from claude_memory.core.calls import WRITING_TOOLS, ToolCall
from claude_memory.guards.clues import Clues
from claude_memory.guards.progress import Progress
from claude_memory.guards.watchlist import Watchlist
from claude_memory.hooks.call import Call
from claude_memory.hooks.sites import Site
from claude_memory.index import needles
from claude_memory.shell import signs


def note(sites: list[Site], tool_call: ToolCall) -> None:
    for site in reversed(sites):
        _note(site.call, tool_call, site.watchlist)


def _note(call: Call, tool_call: ToolCall, watchlist: Watchlist) -> None:
    has_ended = call.event != "PreToolUse"
    edits_matter = Progress(call.session).has_results or (has_ended and watchlist.needles(needles.FINISH))
    is_telling_edit = edits_matter and (call.tool in WRITING_TOOLS or signs.may_write(tool_call.command))
    kinds = (needles.TOOL, needles.REQUIRED) if has_ended else (needles.TOOL,)
    if is_telling_edit or watchlist.may_concern(Clues(tool_call), *kinds):
        _track(call, tool_call, watchlist)


def _track(call: Call, tool_call: ToolCall, watchlist: Watchlist) -> None:
    from claude_memory.guards.tracking import Exit, track
    from claude_memory.hooks import live

    response = call.payload.get("tool_response")
    details = response if isinstance(response, dict) else {}
    is_unfinished = details.get("interrupted") or details.get("backgroundTaskId") or call.input.get("run_in_background")
    if call.event == "PreToolUse" or is_unfinished:
        ended = Exit.UNKNOWN
    # The client takes exit 1 for a success if the line ends in grep or the like, even if an earlier part failed.
    elif call.event == "PostToolUseFailure" or details.get("returnCodeInterpretation"):
        ended = Exit.FAILURE
    else:
        ended = Exit.SUCCESS
    requiring = watchlist.memories(lambda kind, _: kind in (needles.REQUIRED, needles.TOOL))
    track(live.judge(call, tool_call), [guard for memory in requiring for guard in memory.guards], ended)
