"""The guards of one source, read straight from its file and kept in a small one.

A guard must answer while a writer holds the lock, the index is rebuilt, or the file is damaged. So this takes no lock,
needs no SQLite, and falls back on what it last read. Its first line says which calls need the rest.
"""

from __future__ import annotations

import contextlib
import json
import os
import zlib
from functools import cached_property

from claude_memory.core import files, places
from claude_memory.core.errors import Busy, Unusable
from claude_memory.core.places import Source
from claude_memory.guards.triggers import TriggerKind
from claude_memory.light_typing import Any
from claude_memory.store.store import Store

_EMPTY_HEAD: dict[str, Any] = {"triggers": {}, "problem": "", "fingerprint": "absent", "settled": True}
_EMPTY_BODY: dict[str, Any] = {"records": {}, "ids": [], "globs": {}, "checked": {}, "triggers": {}, "linking": {}}


class GuardCache:
    def __init__(self, store: Store, source: Source) -> None:
        self.source = source
        self._path = store.path("cache", "guards", places.cache_name(f"{zlib.crc32(os.fsencode(source.path)):08x}"))
        fingerprint = files.fingerprint(source.path)
        self._head, self._kept_body = self._load() if fingerprint != "absent" else (_EMPTY_HEAD, b"")
        self.fingerprint = fingerprint
        if self._head["fingerprint"] != fingerprint or not self._head["settled"]:
            self._read_again()

    @property
    def problem(self) -> str:
        return str(self._head["problem"])

    def triggers(self, scope: str, kind: TriggerKind) -> list[str]:
        """A call of this kind can concern this project's records only if it holds one of these."""
        return list(self._head["triggers"].get(scope, {}).get(kind, ()))

    @cached_property
    def body(self) -> dict[str, Any]:
        """What `reading.read` kept.

        By id: the `records` that bear on a guard, their `triggers`, and the ids of those `linking` to each. Then the
        `ids` of all rules, and prepared `globs`.
        """
        try:
            return _EMPTY_BODY | dict(json.loads(self._kept_body or b"{}"))
        except ValueError:
            return _EMPTY_BODY

    def rules(self, ids: list[str]) -> dict[str, Any]:
        """Those of these that a rules file holds. Of a rule that has nothing but its words, only the id is kept."""
        records, held = self.body["records"], set(self.body["ids"])
        return {key: records.get(key) or {"id": key, "pattern": "", "active": True} for key in ids if key in held}

    def preload_globs(self) -> None:
        if self.body["globs"]:
            from claude_memory.text import globs

            globs.preload(self.body["globs"])

    def _load(self) -> tuple[dict[str, Any], bytes]:
        try:
            crc, head, body = (files.read(self._path) or b"").split(b"\n", 2)
            if int(crc) == zlib.crc32(body, zlib.crc32(head)):
                return json.loads(head), body
        except (ValueError, OSError, Unusable):
            pass
        return _EMPTY_HEAD, b""

    def _read_again(self) -> None:
        from claude_memory.guards import reading

        settled = files.is_settled(self.fingerprint)
        head, self.body = reading.read(self.source, self.body)
        # A file that could not be opened is tried again, though it has not changed.
        self._head = head | {"fingerprint": self.fingerprint, "settled": settled and not head["may_pass"]}
        head_line, body = files.json_line(self._head), files.json_line(self.body)
        files.keep(self._path, b"%d\n%b\n%b" % (zlib.crc32(body, zlib.crc32(head_line)), head_line, body))


def refresh(store: Store) -> None:
    """Reads the guards that were just written, to have them as the last good ones should a file be damaged next."""
    with contextlib.suppress(Busy), store:
        for source in set(store.with_new_guards):
            GuardCache(store, source)
