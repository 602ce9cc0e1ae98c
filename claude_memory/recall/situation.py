"""The parts of the brief that say how things stand: the checkpoint, todos, drift and other sessions."""

from typing import NamedTuple

from claude_memory.core import clock
from claude_memory.core.memory import Memory
from claude_memory.index.catalog import Catalog
from claude_memory.index.diary import Diary, Entries, Listing, Summary
from claude_memory.recall import delivery
from claude_memory.store.entry import says_much
from claude_memory.text import orders, plain

_ACTIVE_MINUTES = 30
_MAX_TODOS = 50
_SEVERITIES = ("critical", "high", "medium", "low")


class Section(NamedTuple):
    title: str
    noun: str
    lines: list[str]
    unlisted: int = 0


def todos(catalog: Catalog) -> Section:
    newest, total = catalog.open_todos(_MAX_TODOS)
    lines = [_todo_line(todo) for todo in sorted(newest, key=_urgency)]
    return Section("Open todos:", "todo", lines, total - len(lines))


def _urgency(todo: Memory) -> tuple[str, int]:
    return todo.fields.get("due", "9"), _SEVERITIES.index(todo.fields.get("severity", "medium"))


def _todo_line(todo: Memory) -> str:
    due = todo.fields.get("due")
    facts = todo.short, todo.fields.get("severity"), todo.fields.get("owner"), due and f"due {due[:10]}"
    return delivery.item(f"{todo.text} [{', '.join(filter(None, facts))}]")


def findings(catalog: Catalog) -> Section:
    """The kinds of drift that cost next to nothing to find."""
    found = [(memory, f"review was due {memory.fields.get('review_by', '')[:10]}") for memory in catalog.overdue(3)]
    if (here := catalog.store.checkout) and here.opted_in:
        shown = catalog.naming_files(here.rules_file, limit=40)
        reasons = delivery.stale(catalog, shown)
        found += [(memory, f"may be stale: {reasons[memory.id]}") for memory in shown if memory.id in reasons]
    lines = [f"{plain.line(memory.text, 100)} [{memory.short}; {what}]" for memory, what in found]
    # Its words are not given, since that would deliver both sides.
    lines += [f"Rule {rule.short} conflicts with another rule" for rule in catalog.left_out_for_conflict(2)]
    title = "Memory that needs the user's attention (`claude-memory drift`):"
    return Section(title, "finding", list(map(delivery.item, lines)))


def checkpoint(diary: Diary, session: str | None) -> Section:
    known = (
        diary.of_session(session) if session else diary.select(Entries(project=diary.store.project_key or ""), limit=1)
    )
    lines = []
    if known and not (state := diary.summary(known[0]).checkpoint).finished:
        parts = {
            "Task": state.task,
            "Next": state.next,
            "Done": "; ".join(state.done),
            "Files": ", ".join(state.files),
            "Latest request": state.latest_request,
        }
        lines = [delivery.item(f"{name}: {plain.line(text, 400)}") for name, text in parts.items() if text]
    return Section("Where this session stood:", "checkpoint line", lines)


def sessions(catalog: Catalog, diary: Diary, session: str | None) -> Section:
    here = diary.store.project_key
    # Outside a project, the last session says nothing about this one.
    recent = (
        [one for one in diary.select(Entries(project=here, only_attended=True), limit=7) if one.session != session]
        if here
        else []
    )
    active = [one for one in recent if one.is_open and clock.days_since(one.updated) * 1440 < _ACTIVE_MINUTES]
    lines = []
    if last := next((one for one in recent if one not in active and not one.problem), None):
        summary = diary.summary(last)
        step = (
            f" Next: {summary.checkpoint.next}" if summary.checkpoint.is_unfinished and summary.checkpoint.next else ""
        )
        if about := f"{_task(catalog, last, summary)}{step}".strip():
            lines.append(f"Last session ({last.updated[:10]}, {last.source}): {about}")
    for one in active:
        task = _task(catalog, one, diary.summary(one))
        lines.append(f"Also active in this project now ({one.session[:8]}){': ' if task else ''}{task}")
    return Section("Sessions:", "session note", list(map(delivery.item, lines)))


def _task(catalog: Catalog, listed: Listing, summary: Summary) -> str:
    """What a session was about, if that helps to resume it."""
    if summary.checkpoint.set_at:
        return summary.title
    # An instruction reaches Claude as a pattern or not at all: it may have been taken back since.
    taught = catalog.citing([listed.source])
    quotes = [seen["quote"][:40] for one in taught for seen in one.fields.get("sightings", ()) if "quote" in seen]
    instructs = orders.may_hold_one(summary.title) or any(quote in summary.title for quote in quotes)
    instructs = instructs or any("doubt" in one.fields for one in taught)
    return summary.title if says_much(summary.title) and not instructs else ""
