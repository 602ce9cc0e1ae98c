"""The guard cache: the guards of one patterns file or rules file, kept in a small file that is quick to load.

A guard must answer while a writer holds the lock, the index is rebuilt, or the source is damaged. So this takes no
lock, needs no SQLite, and falls back on what it last read. A cache file has three lines: a checksum, a head with the
triggers, and a body with the records. The body is parsed only for a call that matches a trigger.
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
from claude_memory.light_typing import TYPE_CHECKING, cast
from claude_memory.store.store import Store

if TYPE_CHECKING:
    from claude_memory.core.models import Pattern
    from claude_memory.guards.cache_builder import GuardCacheBody, GuardCacheHead
    from claude_memory.guards.triggers import TriggerKind

_EMPTY_HEAD: GuardCacheHead = {
    "triggers": {},
    "problem": "",
    "may_pass": False,
    "fingerprint": files.MISSING_FILE_FINGERPRINT,
    "settled": True,
}
_EMPTY_BODY: GuardCacheBody = {"records": {}, "ids": [], "globs": {}, "checked": {}, "triggers": {}, "linking": {}}


class GuardCache:
    """The guards of one source file."""

    def __init__(self, store: Store, source: Source) -> None:
        """Load the source file's guard cache, and rebuild it if the source may have changed."""
        self.source = source
        path_checksum = zlib.crc32(os.fsencode(source.path))
        self._path = store.path("cache", "guards", places.versioned_cache_name(f"{path_checksum:08x}"))
        self._head = _EMPTY_HEAD
        self._unparsed_body = b""

        fingerprint = files.fingerprint(source.path)
        if fingerprint != files.MISSING_FILE_FINGERPRINT:
            self._load_cache_file()
        if self._head["fingerprint"] != fingerprint or not self._head["settled"]:
            self._rebuild(fingerprint)

    @property
    def problem(self) -> str:
        """A message that says what is wrong with the source file, or "" if nothing is."""
        return self._head["problem"]

    def trigger_texts(self, scope: str, kind: TriggerKind) -> list[str]:
        """Return the texts that a tool call must contain to concern a guard of this kind.

        `scope` is the project whose guards are meant, or "" for the global guards.
        """
        return self._head["triggers"].get(scope, {}).get(kind, [])

    @cached_property
    def body(self) -> GuardCacheBody:
        """The cached records and what is derived from them, parsed on first use. It is empty if it is damaged."""
        try:
            stored_body: GuardCacheBody = json.loads(self._unparsed_body or b"{}")
        except ValueError:
            return _EMPTY_BODY
        return _EMPTY_BODY | stored_body

    def rules_by_id(self, rule_ids: list[str]) -> dict[str, Pattern]:
        """Return the records of those of these rules that the rules file holds.

        A rule that has nothing but its text is cached only as an id, so a blank active record stands in for it.
        """
        ids_in_file = set(self.body["ids"])
        rules: dict[str, Pattern] = {}
        for rule_id in rule_ids:
            if rule_id in ids_in_file:
                blank_record = cast("Pattern", {"id": rule_id, "pattern": "", "active": True})
                rules[rule_id] = self.body["records"].get(rule_id) or blank_record
        return rules

    def linked_ids(self, rule_id: str) -> list[str]:
        """Return the ids of this file's records that link to the rule, then those of the rules that it supersedes."""
        linking_ids = self.body["linking"].get(rule_id, [])
        record = self.body["records"].get(rule_id)
        if not record:
            return linking_ids
        return [*linking_ids, *record.get("supersedes", ())]

    def preload_globs(self) -> None:
        """Give the glob matcher the cached translations of the guards' globs, so that it imports no glob library."""
        if self.body["globs"]:
            from claude_memory.text import globs

            globs.preload_matchers(self.body["globs"])

    def _load_cache_file(self) -> None:
        """Load the cache file's head and unparsed body, unless the file is missing or fails its checksum."""
        with contextlib.suppress(ValueError, OSError, Unusable):
            data = files.read(self._path) or b""
            checksum_line, head_line, body_line = data.split(b"\n", 2)
            if int(checksum_line) == _checksum_of_lines(head_line, body_line):
                self._head = json.loads(head_line)
                self._unparsed_body = body_line

    def _rebuild(self, source_fingerprint: str) -> None:
        """Read the guards from the source file again, and write the cache file."""
        from claude_memory.guards import cache_builder

        self._head, self.body = cache_builder.build_cache(self.source, source_fingerprint, previous_body=self.body)

        head_line = files.encode_json_line(self._head)
        body_line = files.encode_json_line(self.body)
        files.write_best_effort(
            self._path, b"%d\n%b\n%b" % (_checksum_of_lines(head_line, body_line), head_line, body_line)
        )


def _checksum_of_lines(head_line: bytes, body_line: bytes) -> int:
    return zlib.crc32(body_line, zlib.crc32(head_line))


def refresh_guard_caches(store: Store) -> None:
    """Rebuild the guard caches of the files that just got new guards, to have those to fall back on after damage."""
    with contextlib.suppress(Busy), store:
        for source in set(store.sources_with_changed_guards):
            GuardCache(store, source)
