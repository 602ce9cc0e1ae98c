"""The lines that the user sees: what was learned, and what needs them. Otherwise there is silence."""

import os
import zlib

from claude_memory.core import clock, files
from claude_memory.hooks.call import Call
from claude_memory.index import freshness
from claude_memory.index.catalog import Catalog
from claude_memory.index.diary import PENDING, Diary, Entries
from claude_memory.store import inbox
from claude_memory.store.session import NEWS, Session
from claude_memory.text import plain

_MANY_SESSIONS, _OLD_DAYS, _FEW_SESSIONS = 10, 7, 3
_QUOTED = 160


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
    return _fault(call, state) or _told(call, state) or _backlog(call, state)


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
    if not memory or memory.is_active == (outcome == "withdrawn"):
        return ""
    text, short = _quoted(memory.text), identifier[:8]
    if outcome == "withdrawn":
        return f"Taken back: {text}."
    for clash in catalog.clashes([memory]):
        if clash.is_lost:
            other = clash.other
            return (
                f"Not in force yet: {text} goes against the rule {_quoted(other.text)}. "
                f"To replace that: claude-memory supersede {other.short} {short}"
            )
    if outcome == "reinforced":
        return f"Learned before, and said again: {text}. For the next step: claude-memory report"
    guarded = f" (with a {memory.guards[0]['mode']} guard)" if memory.guards else ""
    if replaced := catalog.replaced_by(identifier):
        old = replaced[0]
        return (
            f"Learned: {text}{guarded}, in place of {_quoted(old.text)}. "
            f"To take it back: claude-memory supersede {old.short} --revert"
        )
    doubts = [f" It may conflict with {_quoted(one.other.text)}." for one in catalog.clashes([memory], clear=False)]
    return f"Learned: {text}{guarded}.{''.join(doubts[:1])} To take it back: claude-memory forget {short}"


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
    count = diary.count(Entries(states=PENDING))
    long_ago = clock.day_of(clock.now().timestamp() - _OLD_DAYS * clock.DAY)
    is_due = count >= _MANY_SESSIONS or (
        count >= _FEW_SESSIONS and diary.count(Entries(states=PENDING, before=long_ago))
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
