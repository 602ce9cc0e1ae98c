"""The lines that the user sees: what was learned, and what needs them. Otherwise there is silence."""

import os
import zlib

from claude_memory.claude_code import attendance
from claude_memory.core import clock, files, finding
from claude_memory.core.memory import Memory
from claude_memory.hooks.call import Call
from claude_memory.index import freshness
from claude_memory.index.catalog import Catalog
from claude_memory.index.diary import MAY_HOLD_LESSONS, Diary
from claude_memory.store import inbox
from claude_memory.store.session import NEWS, Session
from claude_memory.text import plain
from claude_memory.upkeep import upgrade

_MANY_SESSIONS, _OLD_DAYS, _FEW_SESSIONS = 10, 7, 3
_QUOTED, _LISTED = 160, 5


def news(call: Call) -> str:
    return _told(call, call.session)


def hand_on(call: Call) -> None:
    """Nothing is shown as a session ends, so the project's next one tells what is still untold."""
    if untold := call.session.under(NEWS):
        _between_sessions(call).add([NEWS + one for one in untold])
        call.session.clear(NEWS)


def at_start(call: Call) -> str:
    """One line, the most pressing."""
    if not call.store.is_on("notices"):
        return ""
    state = _between_sessions(call)
    return _fault(call, state) or _held_back(call) or _told(call, state) or _backlog(call, state)


def _between_sessions(call: Call) -> Session:
    return Session(call.store, f"project-{zlib.crc32(os.fsencode(call.store.project_key or '')):08x}")


def _told(call: Call, session: Session) -> str:
    waiting = [mark.split(" ", 1) for mark in session.under(NEWS)]
    session.clear(NEWS)
    if not waiting or not call.store.is_on("notices"):
        return ""
    catalog = Catalog(call.store)
    return "\n".join(filter(None, (_line(catalog, outcome, identifier) for outcome, identifier in waiting)))


def _line(catalog: Catalog, outcome: str, identifier: str) -> str:
    memory = catalog.get(identifier)
    if not memory or not memory.is_active:
        return ""
    text, short = _quoted(memory.text), identifier[:8]
    if doubt := memory.fields.get("doubt"):
        return f"Not in force yet: {text}, since {doubt}. To confirm it: {finding.confirming(short)}"
    for clash in catalog.clashes([memory]):
        if clash.is_lost:
            other = clash.other
            return (
                f"Not in force yet: {text} goes against the rule {_quoted(other.text)}. "
                f"To replace that: claude-memory supersede {other.short} {short}"
            )
    replaced = catalog.replaced_by(identifier)[:1]
    if outcome == "reinforced" and not replaced:
        return f"Learned before, and said again: {text}.{_guards(memory)} For the next step: claude-memory report"
    learned = f"Learned: {text} for {_place(catalog, memory)}"
    for old in replaced:
        back = f"claude-memory supersede {old.short} --revert"
        return f"{learned}, in place of {_quoted(old.text)}.{_guards(memory)} To take it back: {back}"
    doubts = [f" It may conflict with {_quoted(one.other.text)}." for one in catalog.clashes([memory], clear=False)]
    return f"{learned}.{_guards(memory)}{''.join(doubts[:1])} To take it back: claude-memory forget {short}"


def _place(catalog: Catalog, memory: Memory) -> str:
    if not memory.is_local:
        return "every project"
    return "this project" if memory.is_checked_in or memory.project in catalog.store.scopes else str(memory.project)


def _guards(memory: Memory) -> str:
    from claude_memory.guards import describing

    return "".join(f" {plain.line(describing.describe(guard), 2 * _QUOTED)}" for guard in memory.guards)


def _held_back(call: Call) -> str:
    """Lists, once, what an earlier release left that is not the user's word."""
    if attendance.is_unattended(call.store.settings["attended"]):
        return ""
    untold = Session(call.store, upgrade.NOTICES)
    ids = untold.under(NEWS)
    held = [one for one in Catalog(call.store).memories(ids) if one.is_active and "doubt" in one.fields]
    untold.clear(NEWS)
    if not held:
        return ""
    lines = [f"  {one.short}  {_quoted(one.text)}: {one.fields['doubt']}" for one in held[:_LISTED]]
    more = [f"  and {len(held) - _LISTED:,} more: claude-memory list --status claim --all-projects"]
    fix = f"To put them in force: {finding.confirming(*(one.short for one in held[:_LISTED]))}"
    title = "claude-memory was upgraded. These are not in force until you confirm them:"
    return "\n".join([title, *lines, *(more if held[_LISTED:] else ()), fix])


def _quoted(text: str) -> str:
    return f'"{plain.line(text, _QUOTED)}"'


def _fault(call: Call, state: Session) -> str:
    store = call.store
    if damage := freshness.errors(store) + freshness.problems(store):
        return f"claude-memory: {plain.line(damage[0], 300)} See: claude-memory doctor"
    log = files.fingerprint(store.path("inbox", inbox.FAULTS))
    if log != "absent" and _is_new(state, "fault ", log):
        return "claude-memory: a hook failed. See: claude-memory doctor"
    return ""


def _backlog(call: Call, state: Session) -> str:
    diary = Diary(call.store)
    count = diary.count(MAY_HOLD_LESSONS)
    long_ago = clock.day_of(clock.now().timestamp() - _OLD_DAYS * clock.DAY)
    is_due = count >= _MANY_SESSIONS or (
        count >= _FEW_SESSIONS and diary.count(MAY_HOLD_LESSONS._replace(before=long_ago))
    )
    if is_due and _is_new(state, "backlog ", clock.today()):
        return f"claude-memory: {plain.count(count, 'session')} may hold lessons. Run /reflect to find them."
    return ""


def _is_new(state: Session, prefix: str, value: str) -> bool:
    """True once for each value."""
    if state.under(prefix) == [value]:
        return False
    state.clear(prefix)
    state.add([prefix + value])
    return True
