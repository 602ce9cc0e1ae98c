"""Picks up a note that Claude wrote to auto memory, so that it is counted, and can be guarded and shared."""

import os

from claude_memory.changes.change import Change
from claude_memory.core import clock, files, limits
from claude_memory.diary import capture
from claude_memory.index.diary import Diary
from claude_memory.learn import checks, instructions, quotes, remember, saving
from claude_memory.patterns import adding
from claude_memory.rules.publish import publish_changed
from claude_memory.store.entry import moment
from claude_memory.store.session import Session
from claude_memory.store.store import Store
from claude_memory.text import auto_note


def pick_up(store: Store, path: str, session: Session, session_id: str, transcript: str) -> None:
    """The prompt before the note is its quote."""
    note = auto_note.read(files.decode(files.read(path, limits.RECORD_BYTES) or b"", path))
    if not note:
        return
    capture.session(store, transcript, session_id)
    diary = Diary(store)
    listed = next(iter(diary.of_session(session_id)), None)
    words = diary.read(listed.name).words if listed else []
    if not listed or not words:
        return
    if diary.veil.hides(note.text, listed.name, listed.session):
        return
    text, seen = adding.clean_text(note.text), remember.sighting(diary, listed)
    quote = quotes.best(words[-1], text, note.why)
    seen.quote = quote.text if quote.grounds else None
    seen.claim, seen.revives = not seen.quote, bool(seen.quote)
    seen.at = moment(words[-1].at) or clock.stamp()
    fields: dict[str, object] = {"auto_memory": os.path.basename(path)}
    with Change(store, "learn") as change:
        if not adding.find_same(change, text, store.project_key):
            fields |= {"kind": note.kind, "category": instructions.category(text)}
            fields |= {"why": note.why} if note.why else {}
            fields |= {"guard": guard} if seen.quote and (guard := checks.guard_for(text)) else {}
        saved = saving.save(change, text, store.project_key, seen, fields)
        publish_changed(change)
    if seen.quote and saved.outcome != "unchanged":
        session.announce(saved.outcome, saved.pattern["id"])
