"""Guards before a tool call, and the bookkeeping for `requires` after one."""

from __future__ import annotations

import os

from claude_memory.claude_code.transcripts import WRITING_TOOLS, written_by
from claude_memory.recall import triggers
from claude_memory.store import inbox
from claude_memory.store import project as projects
from claude_memory.store.catalog import Catalog

TYPE_CHECKING = False
if TYPE_CHECKING:
    from claude_memory.hooks.call import Answer, Call
    from claude_memory.models import View

_PASSED = "passed "


def before(call: Call) -> Answer | None:
    if not call.store.is_on("guards"):
        return None
    catalog = Catalog(call.store)
    fired, scoped = (_on_command(call, catalog), []) if call.tool == "Bash" else _on_write(call, catalog)
    for mode, title in (("deny", "Blocked by the user's rule:"), ("ask", "The user's rule asks for approval first:")):
        if stopping := [view for view in fired if view["guard"]["mode"] == mode]:
            reason, ids = call.listing(title, stopping)
            for view in stopping[:5]:
                if required := view["guard"].get("requires"):
                    reason += (
                        f"\nFirst run `{required[:200]}`, alone or before this with &&; "
                        "it must pass after the last edit."
                    )
            call.note(ids, [], reason, blocked=ids)
            return {"permissionDecision": mode, "permissionDecisionReason": reason}
    if call.tool in WRITING_TOOLS:
        call.session.clear(_PASSED)
    views = list({view["id"]: view for view in fired + scoped}.values())
    return call.advise("Remembered for this call. If it went against one of these, put that right:", views)


def _on_command(call: Call, catalog: Catalog) -> list[View]:
    text = str(call.input.get("command") or "")
    views = triggers.for_command(catalog, "command", text)
    if not views:
        return []
    from claude_memory.recall import guards

    command, passed = guards.Command(text), {mark.removeprefix(_PASSED) for mark in call.session.marks}
    return [view for view in views if guards.stops_command(view["guard"], command, passed)]


def _on_write(call: Call, catalog: Catalog) -> tuple[list[View], list[View]]:
    given, content = written_by(call.tool, call.input)
    if call.tool not in WRITING_TOOLS or not given:
        return [], []
    here, folder = call.store.project, os.path.realpath(call.text("cwd") or call.store.folder)
    full = os.path.join(folder, given)
    inside = here.relative(full) if here else None
    path = inside or projects.relative(full, folder) or full.replace(os.sep, "/").lstrip("/")

    def reaching(kind: str) -> list[View]:
        found = triggers.for_path(catalog, kind, path)
        return [view for view in found if inside or not ("project" in view or view.get("checked_in"))]

    return [view for view in reaching("write") if _stops(call, view, content)], reaching("path")


def _stops(call: Call, view: View, content: str) -> bool:
    from claude_memory.recall import guards

    try:
        return guards.stops_content(view["guard"], content)
    except TimeoutError:
        inbox.log_fault(call.store.home, f"PreToolUse: the `content` of guard {view['id'][:8]} timed out; simplify it")
        return False


def after(call: Call) -> None:
    if call.tool in WRITING_TOOLS:
        call.session.clear(_PASSED)
        return
    response, text = call.payload.get("tool_response"), str(call.input.get("command") or "")
    unfinished = isinstance(response, dict) and (response.get("interrupted") or response.get("backgroundTaskId"))
    if call.tool != "Bash" or unfinished or call.input.get("run_in_background") or not call.store.is_on("guards"):
        return
    if views := triggers.for_command(Catalog(call.store), "requires", text):
        from claude_memory.recall import guards

        command = guards.Command(text)
        required = {view["guard"]["requires"] for view in views if "requires" in view["guard"]}
        call.session.add([_PASSED + one for one in required if command.proves(one)])
