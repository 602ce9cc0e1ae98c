"""Answers a tool call that a guard or a note may concern. An ask or a deny never depends on the index."""

import contextlib

from claude_memory.core.calls import ToolCall
from claude_memory.core.errors import Refusal
from claude_memory.core.memory import FIRM_MODES, Memory
from claude_memory.guards import evaluator, pausing
from claude_memory.guards.evaluator import Judge, Verdict
from claude_memory.hooks import passes
from claude_memory.hooks.call import Answer, Call
from claude_memory.store import inbox
from claude_memory.text import plain

_MAX_REASONS = 5
_OPENINGS = {
    "deny": "Blocked by the user's rule:",
    "ask": "The user's rule asks for approval first:",
    "pause": "Paused by the user's rule:",
}


class Fired:
    def __init__(self, memory: Memory, mode: str, requires: str | None) -> None:
        self.memory, self.mode, self.requires = memory, mode, requires


def respond(call: Call, tool_call: ToolCall, guarded: list[Memory], is_noted: bool) -> Answer:
    store = call.store
    judge = Judge(tool_call, store.checkout.root if store.checkout else store.project_key, passes.so_far(call))
    fired, notice = [], ""
    for memory in guarded:
        for guard in memory.guards:
            verdict = judge.verdict(guard, memory.is_local)
            if verdict is Verdict.FIRED:
                fired.append(Fired(memory, guard["mode"], guard.get("requires")))
            elif verdict is Verdict.UNDECIDED:
                notice = _undecided(call, memory) or notice
    for mode in ("deny", "ask"):
        if stopping := [one for one in fired if one.mode == mode]:
            return _stop(call, mode, stopping)._replace(notice=notice)
    return _softly(call, judge, [one for one in fired if one.mode not in FIRM_MODES], is_noted)._replace(notice=notice)


def _undecided(call: Call, memory: Memory) -> str:
    message = f"guard {memory.short} timed out on a call, which it let through; simplify it"
    inbox.log_fault(call.store.home, f"PreToolUse: {message}")
    return f"claude-memory: {message}." if call.session.is_first(f"undecided {memory.id}") else ""


def _softly(call: Call, judge: Judge, fired: list[Fired], is_noted: bool) -> Answer:
    losers = _outranked(call, [one.memory.id for one in fired]) if fired else set()
    pausing_now = [one for one in fired if one.mode == "pause" and one.memory.id not in losers]
    identity = [call.tool, judge.call.command or call.input]
    outcome = pausing.decide(call.session, call.text("agent_id"), identity, [one.memory.id for one in pausing_now])
    if outcome.paused:
        return _stop(call, "pause", [one for one in pausing_now if one.memory.id in outcome.paused])
    if outcome.overridden:
        call.note([], [], "", overridden=outcome.overridden)
    reminders = [one.memory.id for one in fired if one.mode == "remind" and one.memory.id not in losers]
    return _remind(call, judge, reminders, is_noted) if reminders or is_noted else Answer()


def _outranked(call: Call, ids: list[str]) -> set[str]:
    """The user has since said the opposite. If the index can't tell, the guard stands."""
    from claude_memory.index import opening
    from claude_memory.index.catalog import Catalog
    from claude_memory.recall import delivery

    def work(_: object) -> set[str]:
        catalog = Catalog(call.store)
        return delivery.outranked(catalog, catalog.memories(ids))

    with contextlib.suppress(Refusal):
        return opening.use(call.store, work)
    return set()


def _remind(call: Call, judge: Judge, ids: list[str], is_noted: bool) -> Answer:
    from claude_memory.hooks import advice
    from claude_memory.index import opening
    from claude_memory.index.catalog import Catalog
    from claude_memory.recall import delivery

    def work(_: object) -> Answer:
        catalog = Catalog(call.store)
        inside = evaluator.names_of(judge.call, judge.root, only_inside=True)
        names = inside or evaluator.names_of(judge.call, judge.root, only_inside=False)
        about = [one for name in names if is_noted for one in catalog.about_path(name) if inside or not one.is_local]
        notes = delivery.consistent(catalog, [one for one in about if delivery.applies_here(call.store, one)])
        matched = list({memory.id: memory for memory in (*catalog.memories(ids), *notes)}.values())
        # This is the moment that a reminder is for, so having been in the brief does not spare it.
        for identifier in ids:
            if not call.has_used(identifier):
                call.session.clear(call.told + identifier)
        title = "Remembered for this call. If it went against one of these, put that right:"
        return advice.give(call, catalog, title, matched)

    return opening.use(call.store, work)


def _stop(call: Call, mode: str, fired: list[Fired]) -> Answer:
    """The user sees only the first line of the reason, so that holds the rule."""
    memories = list({one.memory.id: one.memory for one in fired}.values())
    shown = [memory for memory in memories if call.store.may_show(memory)][:_MAX_REASONS]
    lines = [f"{_OPENINGS[mode]} {plain.line(memory.text, 600)}" for memory in shown]
    lines = lines or [f"{_OPENINGS[mode]} a private one."]
    lines += [f"Why: {plain.line(memory.fields['why'], 200)}" for memory in shown if "why" in memory.fields]
    for required in list(dict.fromkeys(one.requires for one in fired if one.requires))[:_MAX_REASONS]:
        lines.append(f"First run `{required[:200]}`, alone or before this with &&; it must pass after the last edit.")
    if mode == "pause":
        lines.append("Follow the rule. If it does not apply here, make the same call again next, and it will run.")
    reason, ids = "\n".join(lines), [memory.id for memory in memories]
    call.note(ids, [], reason, **{"paused" if mode == "pause" else "blocked": ids})
    return Answer(decision="ask" if mode == "ask" else "deny", reason=reason)
