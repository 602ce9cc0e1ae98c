"""The diary folder, and its index in the cache."""

from __future__ import annotations

import json
import os

from claude_memory import limits
from claude_memory.errors import BadInput, Busy, NotFound, Unusable
from claude_memory.store import files
from claude_memory.store import project as projects
from claude_memory.store.cache import DIARY

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from claude_memory.store.entry import Entry
    from claude_memory.store.home import Store


Listed = dict[str, "Any"]
LOG = os.path.join("reflections", "processed.log")
# How far an entry has been reflected on: not at all, by code with leads left for Claude, or fully.
NEW, AWAITING, DONE = "new", "awaiting", "done"
_HURRIED_ENTRIES = 300


class Diary:
    def __init__(self, store: Store) -> None:
        self.store, self.cache = store, store.cache
        self.folder = store.path("diary")
        self._taken: set[str] | None = None
        try:
            self.refresh()
        except Busy:
            if not store.hurried:
                raise

    def _fingerprint(self) -> str:
        return f"{files.fingerprint(self.folder)} {files.fingerprint(self.store.path(LOG))}"

    def _names(self) -> list[str]:
        names = os.listdir(self.folder) if os.path.isdir(self.folder) else []
        return [name for name in names if name.lower().endswith(".md") and name[0] != "." and name.isprintable()]

    @property
    def is_current(self) -> bool:
        return bool(
            (self.cache.one("SELECT fingerprint FROM sources WHERE name = ?", DIARY) or "absent absent")
            == self._fingerprint()
        )

    def refresh(self) -> None:
        """A hook looks only at the folder's times, and so misses an edit in place until the next command."""
        self._taken = None
        if self.store.hurried and self.is_current:
            return
        with self.store:
            fingerprint = self._fingerprint()
            known = dict(self.cache.rows("SELECT name, fingerprint FROM entries"))
            present = {name: files.fingerprint(os.path.join(self.folder, name)) for name in self._names()}
            changed = sorted((name for name in present | known if present.get(name) != known.get(name)), reverse=True)
            if changed or not self.is_current:
                finished = not self.store.hurried or len(changed) <= _HURRIED_ENTRIES
                self._index(
                    changed if finished else changed[:_HURRIED_ENTRIES], fingerprint if finished else "partial", True
                )

    def _index(self, names: list[str], fingerprint: str, log_changed: bool) -> None:
        nested = self.cache.db.in_transaction
        if not nested:
            self.cache.begin()
        try:
            for name in names:
                self._index_one(name)
            if log_changed:
                self._apply_log()
            self.cache.mark(DIARY, fingerprint, b"", {})
            if not nested:
                self.cache.commit()
        except BaseException:
            self.cache.rollback()
            raise

    def _index_one(self, name: str) -> None:
        path = os.path.join(self.folder, name)
        before = self.cache.rows("SELECT n, digest, reflected FROM entries WHERE name = ?", name)
        for n, _, _ in before:
            for (row,) in self.cache.rows("SELECT id FROM passages WHERE n = ?", n):
                self.cache.rows("DELETE FROM passage_words WHERE rowid = ?", row)
            for table in ("entries", "marks", "passages"):
                self.cache.rows(f"DELETE FROM {table} WHERE n = ?", n)
        fingerprint = files.fingerprint(path)
        if fingerprint == "absent":
            return
        sql = "INSERT INTO entries VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, 0, ?)"
        try:
            entry = self.read(name)
        except Unusable as error:
            self.cache.rows(
                sql, name, fingerprint, "", "", "", "", NEW, json.dumps({"title": "", "problem": str(error)})
            )
            return
        folder = os.path.expanduser(entry.folder)
        project = (projects.key_for(folder) if os.path.isabs(folder) else None) or ""
        summary = {
            "title": entry.title(),
            "started": entry.started,
            "open": entry.is_open,
            "offset": entry.offset,
            "checkpoint": entry.checkpoint(),
        }
        digest = entry.digest
        reflected = before[0][2] if before and before[0][1] == digest else NEW
        n = self.cache.db.execute(
            sql, (name, fingerprint, entry.session, project, entry.updated, digest, reflected, json.dumps(summary))
        ).lastrowid
        self.cache.db.executemany(
            "REPLACE INTO marks VALUES (?, ?)", [(n, line.mark) for line in entry.words if line.mark]
        )

    def _apply_log(self) -> None:
        """Lines are `entry | date | report | digest | state`. claude-diary writes the first three."""
        self.cache.rows("UPDATE entries SET reflected = ? WHERE reflected != ?", NEW, NEW)
        text = (files.read(self.store.path(LOG)) or b"").decode("utf-8-sig", errors="replace")
        rows = [[part.strip() for part in line.split("|")] + ["", "", "", ""] for line in text.splitlines()]
        self.cache.db.executemany(
            # Format 1's "done" was also written for words that no model had seen.
            f"UPDATE entries SET reflected = CASE WHEN ?1 = '{AWAITING}' "
            "OR (?1 = 'done' AND EXISTS (SELECT 1 FROM marks WHERE marks.n = entries.n)) "
            f"THEN '{AWAITING}' ELSE '{DONE}' END WHERE name = ?2 AND ?3 IN ('', digest)",
            [(row[4], os.path.basename(row[0]), row[3]) for row in rows],
        )

    def raw(self, name: str) -> bytes:
        with self.store:
            return files.read(os.path.join(self.folder, name), 2 * limits.DIARY_BYTES) or b""

    def read(self, name: str) -> Entry:
        from claude_memory.store.entry import Entry

        return Entry(name, files.decode(self.raw(name), os.path.join(self.folder, name)))

    def save(self, texts: dict[str, bytes], seen: dict[str, str]) -> None:
        """Capture's write. It is not a change to undo, and leaves patterns alone."""
        with self.store:
            was_current = self.is_current
            files.private_folder(self.folder)
            paths = {name: os.path.join(self.folder, name) for name in texts}
            self.store.commit(
                {paths[name]: texts[name] for name in texts}, {}, {paths[name]: seen[name] for name in seen}
            )
            self._index(list(texts), self._fingerprint() if was_current else "partial", False)

    def new_name(self, day: str) -> str:
        """Call it under the lock, and write the entry before releasing it."""
        if self._taken is None:
            self._taken = {name.lower() for name in self._names()}
        number = 1
        while (name := f"{day}-session-{number}.md") in self._taken:
            number += 1
        self._taken.add(name)
        return name

    def visible(self, all_projects: bool = False) -> str:
        from claude_memory.store.catalog import literal

        return "1" if all_projects else f"project IN ({', '.join(map(literal, self.store.scopes))})"

    def listed(self, where: str = "1", *values: object, order: str = "updated DESC, n DESC") -> list[Listed]:
        sql = (
            "SELECT name, session, project, updated, reflected, digest, "
            f"summary FROM entries WHERE {where} ORDER BY {order}"
        )
        keys = ("name", "session", "project", "updated", "reflected", "digest")
        return [dict(zip(keys, row, strict=False)) | json.loads(row[-1]) for row in self.cache.rows(sql, *values)]

    def count(self, where: str = "1") -> int:
        return int(self.cache.one(f"SELECT count(*) FROM entries WHERE {where}"))

    def of_session(self, session: str | None) -> list[Listed]:
        return self.listed("session = ?", session, order="name") if session else []

    def find(self, name: str) -> Listed | None:
        """By file name, with or without its folder and ending, or by session id."""
        base = os.path.basename(name).encode(errors="replace").decode()
        found = self.listed("name IN (?, ?)", base, f"{base}.md") or self.of_session(
            base.removeprefix("session:").removesuffix(".jsonl")
        )
        return found[0] if found else None

    def resolve(self, name: str) -> Listed:
        if not name.strip():
            raise BadInput("Name a diary entry. `claude-memory diary list` shows them.")
        if found := self.find(name):
            return found
        raise NotFound(f"No diary entry is named {name!r}. `claude-memory diary list` shows them.")

    def holds_mark(self, mark: str) -> bool:
        return bool(self.cache.one("SELECT 1 FROM marks WHERE mark = ?", mark))
