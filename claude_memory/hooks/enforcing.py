"""Answers a tool call that a guard or a note may concern. An ask or a deny never depends on the index."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

from claude_memory.core.calls import FINISH, ToolCall
from claude_memory.core.errors import Refusal
from claude_memory.core.memory import FIRM_MODES, Memory
from claude_memory.guards import pausing
from claude_memory.guards.clues import Clues
from claude_memory.guards.evaluator import Verdict
from claude_memory.hooks import live
from claude_memory.hooks.call import Answer, Call
from claude_memory.hooks.sites import Site
from claude_memory.index.needles import is_consulting
from claude_memory.store import inbox
from claude_memory.text import plain

if TYPE_CHECKING:
    from claude_memory.core.models import Guard

_MAX_REASONS = 5
_OPENINGS = {
    "deny": "Blocked by {who}'s rule:",
    "ask": "{who}'s rule asks for approval first:",
    "pause": "Paused by {who}'s rule:",
}


class Fired:
    def __init__(self, site: Site, memory: Memory, guard: Guard, verdict: Verdict) -> None:
        self.site = site
        self.memory, self.guard, self.verdict = memory, guard, verdict
        self.mode = "ask" if verdict is Verdict.UNDECIDED else guard["mode"]


def respond(call: Call, tool_call: ToolCall, watched: list[Site], noted: list[Site]) -> Answer:
    fired, notice = _judge(call, tool_call, watched)
    for mode in ("deny", "ask"):
        if stopping := [one for one in fired if one.mode == mode]:
            return _stop(call, mode, stopping)._replace(notice=notice)
    return _softly(call, tool_call, fired, noted)._replace(notice=notice)


def on_finish(call: Call, watched: list[Site]) -> str:
    """What sends Claude back, if anything does."""
    reply = ToolCall(FINISH, call.text("cwd") or call.store.folder, content=call.text("last_assistant_message"))
    fired, _ = _judge(call, reply, watched)
    losers = _outranked(call, [one.memory.id for one in fired]) if fired else set()
    fired = [one for one in fired if one.mode in FIRM_MODES or one.memory.id not in losers]
    if not fired:
        return ""
    lines = _reasons(call, "Before you finish, {who} has a rule:", fired)
    text = "\n".join([*lines, "See to it now, or say why it does not apply."])
    ids = list(dict.fromkeys(one.memory.id for one in fired))
    call.note(ids, [], text, paused=ids)
    return text


def _judge(call: Call, tool_call: ToolCall, watched: list[Site]) -> tuple[list[Fired], str]:
    """What fired, and a line for the user if some guard could not tell."""
    fired, notice, clues = [], "", Clues(tool_call)
    for site in watched:
        judge = live.judge(site.call, tool_call, site.is_own)
        for memory in site.memories(clues):
            for guard in memory.guards:
                verdict = judge.verdict(guard, memory.is_local)
                # A firm guard that can't tell lets nothing slip by: the user decides.
                is_firm = guard["mode"] in FIRM_MODES and tool_call.tool != FINISH
                if verdict >= (Verdict.UNDECIDED if is_firm else Verdict.UNPROVEN):
                    fired.append(Fired(site, memory, guard, verdict))
                if verdict is Verdict.UNDECIDED and not notice:
                    notice = _undecided(call, memory)
    return fired, notice


def _undecided(call: Call, memory: Memory) -> str:
    message = f"guard {memory.short} timed out on a call, and could not judge it; simplify it"
    inbox.log_fault(call.store.home, f"PreToolUse: {message}")
    return f"claude-memory: {message}." if call.session.is_first(f"undecided {memory.id}") else ""


def _softly(call: Call, tool_call: ToolCall, fired: list[Fired], noted: list[Site]) -> Answer:
    losers = _outranked(call, [one.memory.id for one in fired]) if fired else set()
    pausing_now = [one for one in fired if one.mode == "pause" and one.memory.id not in losers]
    identity = [call.tool, tool_call.command or call.input]
    outcome = pausing.decide(call.session, call.text("agent_id"), identity, [one.memory.id for one in pausing_now])
    if outcome.paused:
        return _stop(call, "pause", [one for one in pausing_now if one.memory.id in outcome.paused])
    if outcome.overridden:
        call.note([], [], "", overridden=outcome.overridden)
    reminders: dict[Site, list[str]] = {site: [] for site in noted}
    for one in fired:
        if one.mode == "remind" and one.memory.id not in losers:
            reminders.setdefault(one.site, []).append(one.memory.id)
    texts = (_remind(site.call, tool_call, ids, site in noted).context for site, ids in reminders.items())
    return Answer(context="\n".join(filter(None, texts)))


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


def _remind(call: Call, tool_call: ToolCall, ids: list[str], is_noted: bool) -> Answer:
    from claude_memory.hooks import advice
    from claude_memory.index import opening
    from claude_memory.index.catalog import Catalog
    from claude_memory.recall import delivery

    def work(_: object) -> Answer:
        catalog = Catalog(call.store)
        path, scene = os.path.join(tool_call.cwd, tool_call.path), live.judge(call, tool_call).scene
        inside = scene.names(path, only_inside=True)
        names = inside or scene.names(path, only_inside=False)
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
    lines = _reasons(call, _OPENINGS[mode], fired)
    if mode == "pause":
        lines.append("Follow the rule. If it does not apply here, make the same call again next, and it will run.")
    reason, ids = "\n".join(lines), list(dict.fromkeys(one.memory.id for one in fired))
    call.note(ids, [], reason, **{"paused" if mode == "pause" else "blocked": ids})
    return Answer(decision="ask" if mode == "ask" else "deny", reason=reason)


def _reasons(call: Call, opening: str, fired: list[Fired]) -> list[str]:
    """The user sees only the first line, so that holds the rule."""
    shown = [one for one in fired if call.store.may_show(one.memory)][:_MAX_REASONS]
    lines = [f"{_opened(opening, one.memory)} {plain.line(one.memory.text, 600)}" for one in shown]
    lines = lines or [f"{_opened(opening, fired[0].memory)} a private one."]
    lines += [f"Why: {plain.line(one.memory.fields['why'], 200)}" for one in shown if "why" in one.memory.fields]
    return list(dict.fromkeys([*lines, *(plain.line(way, 400) for one in shown for way in _ways_out(one))]))


def _opened(opening: str, memory: Memory) -> str:
    return opening.format(who="this repository" if memory.is_teams_word else "the user").capitalize()


def _ways_out(fired: Fired) -> Iterator[str]:
    guard, required = fired.guard, fired.guard.get("requires")
    if fired.verdict is Verdict.UNDECIDED:
        yield "This call could not be checked against the rule in time."
    elif required and is_consulting(required):
        yield f"First use {required}."
    elif required and fired.verdict is Verdict.UNPROVEN:
        yield (
            f"The exit code of `{required}` was hidden by a pipe or a later command. "
            "Run it again alone, or after `set -o pipefail;` with only && between it and what follows."
        )
    elif required:
        yield f"First run `{required}`, with no pipe after it; it must pass after the last edit."
    if "lacks" in guard:
        yield f"The text must match `{guard['lacks']}`."
    if guard.get("unless_asked"):
        yield "It is fine once the user asks for it."
