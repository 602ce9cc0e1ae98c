"""What a guard that has just been set would have done: in past sessions, and to the call that was corrected."""

import os
from typing import NamedTuple

from claude_memory.claude_code import corpus, transcripts
from claude_memory.core.memory import Memory, guards_of
from claude_memory.guards import replay
from claude_memory.guards.evaluator import Verdict
from claude_memory.index.diary import Diary
from claude_memory.store import entry
from claude_memory.store.store import Store


class Trial(NamedTuple):
    fired: int
    sessions: int
    is_partial: bool  # only the latest sessions were read
    matches_corrected_call: bool | None  # None if no call is known to have been corrected


def run(store: Store, memory: Memory, max_bytes: int | None = None) -> Trial:
    watched = {memory.id: replay.Watch(guards_of(memory.fields), replay.projects_of(store, memory))}
    every = corpus.find()
    latest = _latest(every, max_bytes) if max_bytes else every
    summary = replay.summaries(store, watched, latest)[memory.id] if latest else None
    fired, sessions = (summary.fired, summary.sessions) if summary else (0, 0)
    return Trial(fired, sessions, len(latest) < len(every), _matches_corrected_call(store, memory, watched))


def _latest(paths: list[str], room: int) -> list[str]:
    found = []
    for path in reversed(paths):
        room -= os.path.getsize(path)
        if room < 0:
            break
        found.append(path)
    return found


def _matches_corrected_call(store: Store, memory: Memory, watched: dict[str, replay.Watch]) -> bool | None:
    """Among the calls of the turn before the user last said it."""
    quoted = [seen for seen in memory.fields.get("sightings", ()) if "quote" in seen and "source" in seen]
    listing = Diary(store).find(quoted[-1]["source"]) if quoted else None
    path = corpus.of_session(listing.session) if listing and listing.session else None
    if not path:
        return None
    transcript = transcripts.read(path, content=True, loads=corpus.fast_loads())
    turn: list[transcripts.Event] = []
    before: list[transcripts.Event] = []
    for event in transcript.events:
        if event.call:
            turn.append(event)
        elif event.kind in ("said", "objected") and entry.moment(event.at) <= quoted[-1]["at"]:
            before, turn = turn, []
    caught = {hit.call for hit in replay.judged(watched, transcript) if hit.verdict >= Verdict.UNPROVEN}
    if any(call.uuid in caught for call in before):
        return True
    # Most corrections are about no call. Only one that the user stopped is known to be meant.
    return False if before and before[-1].outcome in ("rejected", "interrupted") else None
