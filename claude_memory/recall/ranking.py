"""The order in which the brief takes what holds here. It is cached, since working it out reads every record."""

from __future__ import annotations

import json
import os
import zlib

from claude_memory.core import clock, files, places
from claude_memory.core.memory import Memory, shows_its_use
from claude_memory.light_typing import NamedTuple
from claude_memory.store.index.catalog import Catalog

_LATELY_DAYS = 14


class Ranking(NamedTuple):
    """Ids. A reader looks each one up, and so gets it as it stands now."""

    own: list[str]  # in force
    claims: list[str]
    limited: list[str]  # set aside, or with a hole
    absent: list[str]  # that the user shared, and that the repository's rules file lacks


def of(catalog: Catalog) -> Ranking:
    store = catalog.store
    state = catalog.db.state_of([source.name for source in store.sources])
    excluded = list(map(store.excludes, store.scopes))
    key = b"%d" % zlib.crc32(json.dumps([state, store.scopes, excluded, str(clock.local_day())]).encode())
    path = store.path("cache", "ranking", places.cache_name(f"{zlib.crc32(os.fsencode(store.root)):08x}"))
    if state and (kept := _load(path, key)):
        return kept
    ranking = _ranked(catalog.everything())
    if state and os.path.isdir(store.home):
        body = files.json_line(ranking)
        files.keep(path, b"%b %d\n%b" % (key, zlib.crc32(body), body))
    return ranking


def _load(path: str, key: bytes) -> Ranking | None:
    try:
        with open(path, "rb") as file:
            head, body = file.readline(), file.read()
    except OSError:
        return None
    if head != b"%b %d\n" % (key, zlib.crc32(body)):
        return None
    return Ranking(*json.loads(body))


def _ranked(memories: list[Memory]) -> Ranking:
    """Pinned first; then those said lately; this project's before global ones; then the most often needed."""
    lately = clock.seconds(str(clock.local_day())) - _LATELY_DAYS * clock.DAY

    def rank(memory: Memory) -> tuple[object, ...]:
        fields = memory.fields
        said_at = clock.seconds(fields.get("last_seen") or fields.get("created_at"))
        needed = fields["occurrences"] + (fields.get("accessCount", 0) if shows_its_use(fields) else 0)
        if fields.get("pinned"):
            return True, True, True, needed, said_at
        return False, said_at >= lately, memory.is_local, needed, said_at

    own, claims, limited, absent = [], [], [], []
    for memory in reversed(memories):
        if memory.holes or (memory.off and memory.is_set_aside):
            limited.append(memory.id)
        if "shared_with" in memory.fields and memory.is_missing_from_team:
            absent.append(memory.id)
        # A line of the user's own instruction file reaches the agent through that file.
        if "written_in" in memory.fields:
            continue
        # A manifest can be added at any time, so a rule for another stack keeps its place.
        if not memory.off or (memory.off == "other stack" and memory.is_users_own):
            own.append(memory)
        elif memory.off in ("claim", "other stack"):
            claims.append(memory)
    own.sort(key=rank, reverse=True)
    claims.sort(key=rank, reverse=True)
    return Ranking([memory.id for memory in own], [memory.id for memory in claims], limited, absent)
