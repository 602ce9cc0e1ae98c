"""Turns the guards that fire on a live call into its answer. No stop depends on the index."""

from __future__ import annotations

import os
from collections.abc import Iterator
from functools import cached_property

from claude_memory.core import projects
from claude_memory.core.events import Answer, ToolCall
from claude_memory.core.memory import FIRM_MODES, Memory, listed
from claude_memory.guards import tracking
from claude_memory.guards.asking import Request, Requests
from claude_memory.guards.judge import Judge, Verdict
from claude_memory.guards.progress import Pauses, Progress, digest
from claude_memory.guards.scene import Scene
from claude_memory.guards.triggers import FirstLook, is_consulting
from claude_memory.guards.watchlist import Watchlist
from claude_memory.light_typing import TYPE_CHECKING
from claude_memory.store import fault_log
from claude_memory.store.session import Hook
from claude_memory.text import plain

if TYPE_CHECKING:
    from claude_memory.core.models import Guard
_MAX_REASONS = 5
# The client tells the model never to retry a call that was denied.
_HOW_TO_GO_ON = (
    "The user has not declined this call: a saved rule paused it. Follow the rule. But if they have asked for this "
    "very thing, even just this once, or the rule does not apply here, make the same call again and it will run."
)
_OPENINGS = {
    "deny": "Blocked by {who}'s rule:",
    "ask": "{who}'s rule asks for approval first:",
    "pause": "Paused by {who}'s rule:",
}


class _LiveScene(Scene):
    def __init__(self, hook: Hook, source: Watchlist) -> None:
        store = source.store
        super().__init__(store.checkout.root if store.checkout else store.project_key, hook.session)
        self._hook, self.is_own, self.client_folders = hook, source.is_own, store.client.own_folders()
        started_in = store.client.launch_folder() or hook.event.cwd or store.folder
        self.session_root = found.root if (found := projects.find(started_in)) else started_in

    def was_asked(self, request: Request) -> bool:
        requests, has_the_prompt = self._requests
        return requests.include(request) or (not has_the_prompt and self.facts.has("asked", request.key))

    @cached_property
    def _requests(self) -> tuple[Requests, bool]:
        """Read from the transcript, which alone shows answers, plans and who wrote a prompt. It may lack the latest."""
        from claude_memory.core.transcript import Act

        acts = self._hook.store.client.transcripts.latest_acts(self._hook.event.transcript)
        noted = self.facts.values("prompt")
        if not noted or any(act.opens_turn and digest(act.text) in noted for act in acts):
            return Requests(acts), True
        if self.facts.has("agreed"):
            return Requests([*acts, Act("said", "", "", "", "yes")]), False
        # An answer to a question, or the reason for a rejection, that nothing has followed is of this turn.
        latest = [act for act in acts if act.kind != "call"][-1:]
        return Requests(act for act in latest if act.is_users and not act.opens_turn), False


class Fired:
    def __init__(self, source: Watchlist, memory: Memory, guard: Guard, by_act: dict[str, Verdict]) -> None:
        self.source = source
        self.memory, self.guard, self.verdict = memory, guard, max(by_act.values())
        self.acts = sorted(_fired_acts(by_act))
        self.mode = "ask" if self.verdict < Verdict.UNPROVEN else guard["mode"]


def before_call(hook: Hook, look: FirstLook, watched: list[Watchlist], noted: list[Watchlist]) -> Answer:
    fired, notice = _judge(hook, look, watched)
    for mode in ("deny", "ask"):
        if stopping := [one for one in fired if one.mode == mode]:
            return _stop(hook, mode, stopping)._replace(notice=notice)
    return _softly(hook, look.call, fired, noted)._replace(notice=notice)


def before_finish(hook: Hook, look: FirstLook, watched: list[Watchlist]) -> str:
    """What sends Claude back, if anything does."""
    fired, _ = _judge(hook, look, watched)
    if not fired:
        return ""
    lines = _reasons(hook, "Before you finish, {who} has a rule:", fired)
    text = "\n".join([*lines, "See to it now, or say why it does not apply."])
    ids = list(dict.fromkeys(one.memory.id for one in fired))
    hook.count(ids, [], text, paused=ids)
    return text


def track(hook: Hook, look: FirstLook, source: Watchlist) -> None:
    tracking.note_call(Judge(look.call, _LiveScene(hook, source)), _requiring(source), look.call.outcome)


def track_prompt(hook: Hook, source: Watchlist) -> None:
    tracking.note_prompt(Progress(hook.session), _requiring(source), hook.event.prompt)


def _requiring(source: Watchlist) -> list[Guard]:
    memories = source.memories(lambda kind, _: kind in ("required", "called"))
    return [guard for memory in memories for guard in memory.guards]


def _judge(hook: Hook, look: FirstLook, watched: list[Watchlist]) -> tuple[list[Fired], str]:
    """What fired, and a line for the user if some guard could not tell."""
    fired, notice = [], ""
    for source in watched:
        judge = Judge(look.call, _LiveScene(hook, source))
        for memory in source.memories(look.finds):
            for guard in memory.guards if source.is_own or memory.is_local else ():
                by_act = judge.by_act(guard, memory.is_local, is_new=hook.session.has("turn saved", memory.id))
                verdict = max(by_act.values(), default=Verdict.UNCONCERNED)
                # A firm guard that can't tell lets nothing slip by: the user decides.
                is_firm = guard["mode"] in FIRM_MODES and look.call.kind != "finish"
                if verdict >= (Verdict.UNDECIDED if is_firm else Verdict.UNPROVEN):
                    fired.append(Fired(source, memory, guard, by_act))
                if verdict is Verdict.UNDECIDED and not notice:
                    notice = _undecided(hook, memory)
    return fired, notice


def _undecided(hook: Hook, memory: Memory) -> str:
    message = f"guard {memory.short} timed out on a call, and could not judge it; simplify it"
    fault_log.add(hook.store.home, f"PreToolUse: {message}")
    return f"claude-memory: {message}." if hook.session.is_first("warned", message) else ""


def _softly(hook: Hook, call: ToolCall, fired: list[Fired], noted: list[Watchlist]) -> Answer:
    pausing_now = [one for one in fired if one.mode == "pause"]
    acts_by_id: dict[str, list[str]] = {}
    for one in pausing_now:
        acts_by_id.setdefault(one.memory.id, []).extend(one.acts)
    paused, overridden = Pauses(hook.session, hook.event.agent).decide(call.identity, acts_by_id)
    if overridden:
        hook.count([], [], "", overridden=overridden)
    if paused:
        return _stop(hook, "pause", [one for one in pausing_now if one.memory.id in paused])
    reminders: dict[Watchlist, list[str]] = {source: [] for source in noted}
    for one in fired:
        if one.mode == "remind":
            reminders.setdefault(one.source, []).append(one.memory.id)
    texts = (
        _remind(Hook(source.store, hook.event, hook.session), source, call, ids, source in noted).context
        for source, ids in reminders.items()
    )
    return Answer(context="\n".join(filter(None, texts)))


def _fired_acts(by_act: dict[str, Verdict]) -> set[str]:
    return {act for act in by_act if by_act[act] >= Verdict.UNPROVEN}


def _remind(hook: Hook, source: Watchlist, call: ToolCall, ids: list[str], is_noted: bool) -> Answer:
    from claude_memory.recall import advice
    from claude_memory.store.index import repair
    from claude_memory.store.index.catalog import Catalog

    def work(_: object) -> Answer:
        catalog = Catalog(hook.store)
        path, scene = os.path.join(call.cwd, call.path), _LiveScene(hook, source)
        inside = scene.names(path, only_inside=True)
        names = inside or scene.names(path, only_inside=False)
        about = [one for name in names if is_noted for one in catalog.about_path(name) if inside or not one.is_local]
        matched = list({memory.id: memory for memory in (*catalog.memories(ids), *about)}.values())
        # This is the moment that a reminder is for, so having been in the brief does not spare it.
        for identifier in ids:
            if not hook.session.has("used", identifier):
                hook.tell_again(identifier)
        title = "Remembered for this call. If it went against one of these, put that right:"
        return advice.give(hook, catalog, title, matched)

    return repair.run(hook.store, work)


def _stop(hook: Hook, mode: str, fired: list[Fired]) -> Answer:
    lines = _reasons(hook, _OPENINGS[mode], fired)
    if mode == "pause":
        lines.append(_HOW_TO_GO_ON)
    reason, ids = "\n".join(lines), list(dict.fromkeys(one.memory.id for one in fired))
    hook.count(ids, [], reason, **{"paused" if mode == "pause" else "blocked": ids})
    return Answer(decision="ask" if mode == "ask" else "deny", reason=reason)


def _reasons(hook: Hook, opening: str, fired: list[Fired]) -> list[str]:
    """The user sees only the first line, so that holds the rule."""
    shown = [one for one in fired if hook.store.may_show(one.memory)][:_MAX_REASONS]
    lines = [f"{_opened(opening, one.memory)} {plain.line(one.memory.text, 600)}" for one in shown]
    lines = lines or [f"{_opened(opening, fired[0].memory)} a private one."]
    lines += [f"Why: {plain.line(one.memory.fields['why'], 200)}" for one in shown if "why" in one.memory.fields]
    return list(dict.fromkeys([*lines, *(plain.line(way, 400) for one in shown for way in _ways_out(one))]))


def _opened(opening: str, memory: Memory) -> str:
    return opening.format(who="this repository" if memory.is_teams_word else "the user").capitalize()


def _ways_out(fired: Fired) -> Iterator[str]:
    guard, required = fired.guard, listed(fired.guard.get("requires"))
    either = " or ".join(f"`{one}`" for one in required)
    if fired.verdict is Verdict.UNDECIDED:
        yield "This call could not be checked against the rule in time."
    elif fired.verdict is Verdict.UNPLACED:
        yield "The rule holds only in some folders, and this call does not say where it acts."
    elif required and all(map(is_consulting, required)):
        yield f"First use {' or '.join(required)}."
    elif required and fired.verdict is Verdict.UNPROVEN:
        yield (
            f"The exit code of {either} was hidden by a pipe or a later command. "
            "Run it again alone, or after `set -o pipefail;` with only && between it and what follows."
        )
    elif required:
        unpiped = ", with no pipe after it" if guard["mode"] in FIRM_MODES else ""
        yield f"First run {either}{unpiped}; it must pass{'' if guard.get('once') else ' after the last edit'}."
    if "lacks" in guard:
        yield f"The text must match `{guard['lacks']}`."
    if guard.get("unless_asked"):
        yield "It is fine once the user asks for it."
