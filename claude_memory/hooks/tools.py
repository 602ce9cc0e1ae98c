"""Guards before a tool call, and the bookkeeping for `requires` after one."""

from __future__ import annotations

import os

from claude_memory.claude_code import auto_memory
from claude_memory.claude_code.transcripts import WRITING_TOOLS, written_by
from claude_memory.core import force
from claude_memory.guards import pausing
from claude_memory.hooks import notices
from claude_memory.hooks.call import Answer, Call
from claude_memory.recall import delivery, triggers
from claude_memory.store import inbox
from claude_memory.store import project as projects
from claude_memory.store.catalog import Catalog
from claude_memory.text import plain

TYPE_CHECKING = False
if TYPE_CHECKING:
    from claude_memory.models import View

_PASSED = "passed "
_MAX_REASONS = 5
_OPENINGS = {
    "deny": "Blocked by the user's rule:",
    "ask": "The user's rule asks for approval first:",
    "pause": "Paused by the user's rule:",
}


def before(call: Call) -> Answer | None:
    answer = _guard(call) if call.store.is_on("guards") else None
    command = str(call.input.get("command") or "")
    is_ours = call.tool == "Bash" and command.lstrip().startswith("claude-memory")
    if is_ours and not (answer and answer.decision) and call.store.is_on("approval"):
        from claude_memory.hooks import approval

        if approval.is_approved(call, command):
            return (answer or Answer())._replace(decision="allow", reason="It only reads memory, or adds to it.")
    return answer


def _guard(call: Call) -> Answer | None:
    catalog = Catalog(call.store)
    fired, scoped = (_on_command(call, catalog), []) if call.tool == "Bash" else _on_write(call, catalog)
    by_mode: dict[str, list[View]] = {}
    for view in delivery.consistent(catalog, [view for view in fired if not force.is_firm(view)]) + [
        view for view in fired if force.is_firm(view)
    ]:
        if guard := force.guard_of(view):
            by_mode.setdefault(guard["mode"], []).append(view)
    for mode in ("deny", "ask"):
        if mode in by_mode:
            return _stop(call, mode, by_mode[mode])
    pausing_views = by_mode.get("pause", [])
    identity = [call.tool, call.input.get("command") or call.input]
    outcome = pausing.decide(call.session, call.text("agent_id"), identity, [view["id"] for view in pausing_views])
    if outcome.paused:
        return _stop(call, "pause", [view for view in pausing_views if view["id"] in outcome.paused])
    if outcome.overridden:
        call.note([], [], "", overridden=outcome.overridden)
    if call.tool in WRITING_TOOLS:
        call.session.clear(_PASSED)
    # A reminder is about this very call, so having been in the brief does not spare it.
    reminders = [view for view in by_mode.get("remind", []) if f"used {view['id']}" not in call.session.marks]
    for view in reminders:
        call.session.clear(call.told + view["id"])
    views = list({view["id"]: view for view in by_mode.get("remind", []) + scoped}.values())
    return call.advise("Remembered for this call. If it went against one of these, put that right:", views)


def _stop(call: Call, mode: str, views: list[View]) -> Answer:
    """The user sees only the first line of the reason, so that holds the rule."""
    shown = views[:_MAX_REASONS]
    lines = [f"{_OPENINGS[mode]} {plain.line(view['pattern'], 600)}" for view in shown]
    lines += [f"Why: {plain.line(view['why'], 200)}" for view in shown if "why" in view]
    for view in shown:
        if required := view["guard"].get("requires"):
            lines.append(
                f"First run `{required[:200]}`, alone or before this with &&; it must pass after the last edit."
            )
    if mode == "pause":
        lines.append("Follow the rule. If it does not apply here, make the same call again next, and it will run.")
    reason, ids = "\n".join(lines), [view["id"] for view in views]
    call.note(ids, [], reason, **{"paused" if mode == "pause" else "blocked": ids})
    return Answer(decision="ask" if mode == "ask" else "deny", reason=reason)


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


def after(call: Call) -> Answer:
    if call.tool not in WRITING_TOOLS:
        _note_passes(call)
    elif auto_memory.is_note(path := written_by(call.tool, call.input)[0], call.store.project_key or call.store.folder):
        if call.store.records_here and call.store.is_on("learn"):
            from claude_memory.learn import from_auto_memory

            from_auto_memory.pick_up(call.store, path, call.session, call.session_id, call.text("transcript_path"))
    else:
        call.session.clear(_PASSED)
    # A subagent's lines are not shown.
    return Answer(notice="" if call.text("agent_id") else notices.news(call))


def _note_passes(call: Call) -> None:
    response, text = call.payload.get("tool_response"), str(call.input.get("command") or "")
    unfinished = isinstance(response, dict) and (response.get("interrupted") or response.get("backgroundTaskId"))
    if call.tool != "Bash" or unfinished or call.input.get("run_in_background") or not call.store.is_on("guards"):
        return
    if views := triggers.for_command(Catalog(call.store), "requires", text):
        from claude_memory.recall import guards

        command = guards.Command(text)
        required = {view["guard"]["requires"] for view in views if "requires" in view["guard"]}
        call.session.add([_PASSED + one for one in required if command.proves(one)])
