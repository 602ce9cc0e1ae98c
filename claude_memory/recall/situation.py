"""The parts of the brief that say how things stand: the checkpoint, todos, drift and other sessions."""

from __future__ import annotations

from typing import NamedTuple

from claude_memory import clock
from claude_memory.recall import delivery
from claude_memory.store.catalog import Catalog
from claude_memory.store.diary import Diary
from claude_memory.text import plain, signs

_ACTIVE_MINUTES = 30


class Section(NamedTuple):
    title: str
    noun: str
    lines: list[str]
    unlisted: int = 0


def todos(catalog: Catalog) -> Section:
    ids = catalog.ids("kind = 'todo' AND live", order="n DESC")
    urgency = ("critical", "high", "medium", "low")
    views = sorted(
        catalog.views(ids[:50]), key=lambda view: (view.get("due", "9"), urgency.index(view.get("severity", "medium")))
    )
    lines = []
    for view in views:
        facts = (view["id"][:8], view.get("severity"), view.get("owner"), "due" in view and f"due {view['due'][:10]}")
        if not view.get("private"):
            lines.append(delivery.item(f"{view['pattern']} [{', '.join(fact for fact in facts if fact)}]"))
    return Section("Open todos:", "todo", lines, len(ids) - len(views))


def findings(catalog: Catalog) -> Section:
    """The kinds of drift that cost next to nothing to find."""
    store = catalog.store
    found = [(view, f"review was due {view.get('review_by', '')[:10]}") for view in catalog.overdue(3)]
    conflicting = catalog.ids(f"{catalog.rule_sources} AND left_out = 'conflict'", order="n LIMIT 2")
    if store.project:
        naming = (
            "source = ? AND left_out = '' AND EXISTS (SELECT 1 FROM "
            "triggers t WHERE t.n = items.n AND +t.kind = 'mention')"
        )
        shown = catalog.views(catalog.ids(naming, store.project.rules_file, order="n LIMIT 40"))
        reasons = delivery.stale(store, shown)
        found += [(view, f"may be stale: {reasons[view['id']]}") for view in shown if view["id"] in reasons]
    lines = [
        delivery.item(f"{plain.line(view['pattern'], 100)} [{view['id'][:8]}; {what}]")
        for view, what in found
        if not view.get("private")
    ]
    # Its words are not given, since that would deliver both sides.
    lines += [delivery.item(f"Rule {identifier[:8]} conflicts with another rule") for identifier in conflicting]
    return Section("Memory that needs the user's attention (`claude-memory drift`):", "finding", lines)


def checkpoint(diary: Diary, session: str | None) -> Section:
    known = (
        diary.of_session(session)
        if session
        else diary.listed("project = ?", diary.store.project_key or "", order="updated DESC LIMIT 1")
    )
    state = known[0].get("checkpoint", {}) if known else {}
    parts = {
        "Task": state.get("task"),
        "Next": state.get("next"),
        "Done": "; ".join(state.get("done", ())),
        "Files": ", ".join(state.get("files", ())),
        "Latest request": state.get("latest_request"),
    }
    lines = [delivery.item(f"{name}: {plain.line(text, 400)}") for name, text in parts.items() if text]
    return Section("Where this session stood:", "checkpoint line", [] if state.get("finished") else lines)


def sessions(diary: Diary, session: str | None) -> Section:
    lines = []
    here = diary.store.project_key
    # Outside a project, sessions in unrelated folders share one scope, and the last says nothing about this one.
    recent = (
        diary.listed("project = ? AND session != ?", here, session or "-", order="updated DESC LIMIT 6") if here else []
    )
    # An instruction reaches Claude as a pattern or not at all: it may have been taken back since.
    recent = [one | {"title": "(an instruction)"} if signs.may_instruct(one["title"]) else one for one in recent]
    active = [one for one in recent if one.get("open") and clock.days_since(one["updated"]) * 1440 < _ACTIVE_MINUTES]
    if last := next((one for one in recent if one not in active and one["title"]), None):
        step = "" if last["checkpoint"].get("finished") else last["checkpoint"].get("next")
        lines.append(
            f"Last session ({last['updated'][:10]}, diary/{last['name']}): {last['title']}"
            + (f" Next: {step}" if step else "")
        )
    lines += [f"Also active in this project now ({one['session'][:8]}): {one['title']}" for one in active]
    return Section("Sessions:", "session note", list(map(delivery.item, lines)))
