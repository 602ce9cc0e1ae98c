"""The one way to write to the store: locked, redacted, all or nothing, and recorded in history."""

from __future__ import annotations

import os
import sqlite3

from claude_memory import clock, limits
from claude_memory.errors import BadInput, Unusable
from claude_memory.store import files, inbox, patterns_file, usage
from claude_memory.store.cache import DIARY, PATTERNS, RULES
from claude_memory.store.catalog import Catalog

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from claude_memory.models import Pattern
    from claude_memory.store.home import Store
    from claude_memory.store.project import Project
    from claude_memory.store.rules_file import RulesFile

HISTORY = "history.jsonl"


class Change:
    """Used as `with Change(store, "edit") as change`. Reads inside it see what it has put.

    With no action, it only records accesses, and leaves no history.
    """

    def __init__(self, store: Store, action: str | None, dry_run: bool = False, *, consent: bool = False) -> None:
        self.has_consent = consent or not store.actor.is_agent
        self.store, self.action, self.dry_run = store, action, dry_run
        self.notes: dict[str, Any] = {}  # further keys for the history record
        self.replaced: dict[str, bytes | None] = {}
        self.appended: dict[str, bytes] = {}
        self.originals: dict[str, bytes | None] = {}
        self.rules_files: dict[str, RulesFile] = {}
        self._seen: dict[str, str] = {}
        self._lines: dict[str, list[bytes | None]] = {}  # id: the line in the file, and the line to write
        self._history: dict[str, list[Pattern | None]] = {}
        self._undoable: list[dict[str, str]] = []

    def __enter__(self) -> Change:
        store = self.store.__enter__()
        try:
            self._seen[store.patterns_file] = files.fingerprint(store.patterns_file)
            store.refresh(again=True)
            if error := store.cache.info(PATTERNS).get("error"):
                raise Unusable(error)
            if store.cache.one("SELECT 1 FROM sources WHERE name = ? AND fingerprint = 'partial'", PATTERNS):
                raise Unusable("The cache is still being built. Run `claude-memory doctor`.")
            self.catalog = Catalog(store)
            store.cache.begin()
            if inbox.waiting(store):
                usage.fold_inbox(self)
        except BaseException:
            self._leave()
            raise
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        try:
            if failure is None:
                self._plan()
                if not self.dry_run:
                    self._commit()
        finally:
            self._leave()

    def _leave(self) -> None:
        try:
            self.store.cache.rollback()
        finally:
            self.store.__exit__()

    def put(self, pattern: Pattern) -> Pattern:
        """Adds or replaces a pattern, and returns it as it will be stored."""
        from claude_memory.models import Invalid
        from claude_memory.store import records
        from claude_memory.text import redact

        before = self.catalog.pattern(pattern["id"])
        if pattern == before:
            return pattern
        try:
            stored = records.pattern_from(redact.value(pattern))
        except Invalid as error:
            raise BadInput(f"{error}. Nothing was saved.") from None
        if len(line := files.json_line(stored)) > limits.RECORD_BYTES:
            raise BadInput("The pattern and its fields are over the limit of 1 MB. Nothing was saved; shorten them.")
        self._history.setdefault(stored["id"], [before, None])[1] = stored
        n = self._set_line(stored["id"], line)
        if n is not None:
            self.store.cache.remove(n)
        self.store.cache.add(PATTERNS, line, stored, n=n)
        return stored

    def is_new(self, identifier: str) -> bool:
        """Whether this change added the pattern."""
        return identifier in self._history and self._history[identifier][0] is None

    def delete(self, identifier: str) -> None:
        before = self.catalog.pattern(identifier)
        if (n := self._set_line(identifier, None)) is not None:
            self._history.setdefault(identifier, [before, None])[1] = None
            self.store.cache.remove(n)

    def access(self, ids: Iterable[str], at: str, times: int = 1) -> None:
        for identifier in ids:
            if pattern := self.catalog.pattern(identifier):
                pattern["accessCount"] = pattern.get("accessCount", 0) + times
                pattern["lastAccessed"] = at
                line = files.json_line(pattern)
                if (n := self._set_line(identifier, line)) is not None:
                    self.store.cache.touch(n, line, pattern)

    def _set_line(self, identifier: str, line: bytes | None) -> int | None:
        sql = "SELECT n, raw FROM items JOIN docs USING (n) WHERE id = ? AND source = ?"
        n, raw = (self.store.cache.rows(sql, identifier, PATTERNS) or [(None, None)])[0]
        self._lines.setdefault(identifier, [raw, None])[1] = line
        return n  # type: ignore[no-any-return]

    def rules(self, project: Project | None = None) -> RulesFile:
        """A repository's rules, or the user's. What is changed in it is saved with the rest."""
        from claude_memory.store import project as projects
        from claude_memory.store.rules_file import RulesFile

        path, root = (project.rules_file, project.root) if project else (self.store.rules_file, None)
        if path not in self.rules_files:
            data = self.read(projects.confine(path, root) if root else path, limits.RULES_BYTES)
            self.rules_files[path] = RulesFile(path, data, root).require_valid()
        return self.rules_files[path]

    def read(self, path: str, limit: int | None = None) -> bytes | None:
        """The file as this change will leave it. The change fails if someone else edits it meanwhile."""
        if path not in self.originals:
            self._seen.setdefault(path, files.fingerprint(path))
            self.originals[path] = files.read(path, limit)
        data = self.replaced.get(path, self.originals[path])
        return (data or b"") + self.appended[path] if path in self.appended else data

    def write(self, path: str, data: bytes | None) -> None:
        """Replaces a file, or with `None` deletes it."""
        self.read(path)
        self.appended.pop(path, None)
        self.replaced[path] = data
        if data == self.originals[path]:
            del self.replaced[path]

    def append(self, name: str, text: str, undoable: bool = True) -> None:
        """Adds text to a file in the store. The caller has redacted it, piece by piece."""
        path, data = self.store.path(name), text.encode(errors="replace")
        if path in self.replaced:
            self.replaced[path] = (self.replaced[path] or b"") + data
        else:
            self.appended[path] = self.appended.get(path, b"") + data
        if undoable:
            self._undoable.append({"name": name, "text": data.decode()})

    def append_lines(self, name: str, text: str, undoable: bool = True) -> None:
        """As `append`, on a line of their own even if the file's last line was left unfinished."""
        path = self.store.path(name)
        gap = b"" if path in self.replaced or path in self.appended else _line_break_for(path)
        self.append(name, gap.decode() + text, undoable)

    def _refuse_lifting_guards(self) -> None:
        """However a model goes about it, an ask or deny guard goes only through `guard`, which checks for consent."""
        rules = self.rules_files.values()
        steps: list[tuple[str, Any, Any]] = [
            (key, old, next((file.rules[key] for file in rules if key in file.rules), None))
            for file in rules
            for key, old in file.before.items()
        ]
        steps += [
            (key, old, new if new and new["active"] else None)
            for key, (old, new) in self._history.items()
            if old and old["active"] and "promoted_at" not in old
        ]
        for key, old, new in steps:
            if old.get("guard", {}).get("mode") in ("ask", "deny") and old["guard"] != (new or {}).get("guard"):
                raise BadInput(
                    f"This would lift the guard of {key[:8]}. Nothing was saved. Ask the user; if they agree, "
                    f"first run `claude-memory guard {key[:8]} --remove --yes`."
                )

    def _plan(self) -> None:
        if self.action and not self.has_consent:
            self._refuse_lifting_guards()
        for path, rules in self.rules_files.items():
            if rules.changed:
                self.write(path, rules.render())
        self._plan_patterns()
        if self.action and (record := self._record()):
            from claude_memory.text import redact

            line = files.json_line(
                record | {"patterns": [_redacted(step, redact.value) for step in record["patterns"]]}
            )
            self.append_lines(HISTORY, line.decode() + "\n", undoable=False)
        if self._history:
            self.write(self.store.path("patterns", "index.json"), patterns_file.index(self.store))

    def _plan_patterns(self) -> None:
        path = self.store.patterns_file
        edits = {old: new for old, new in self._lines.values() if old and old != new}
        added = b"".join(new + b"\n" for old, new in self._lines.values() if new and not old)
        if edits:
            self.write(path, patterns_file.edited(self.read(path) or b"", edits, added))
        elif added:
            self.appended[path] = _line_break_for(path) + added

    def _record(self) -> dict[str, Any] | None:
        patterns = [{"id": key, "before": old, "after": new} for key, (old, new) in self._history.items() if old != new]
        rules = [
            {
                "file": path if file.root else RULES,
                "id": key,
                "before": file.before.get(key),
                "after": file.rules.get(key),
            }
            for path, file in self.rules_files.items()
            for key in sorted(file.before.keys() | file.rules.keys())
            if file.before.get(key) != file.rules.get(key)
        ]
        if not (patterns or rules or self._undoable or self.notes):
            return None
        header = {
            "change": os.urandom(6).hex(),
            "at": clock.stamp(),
            "action": self.action,
            "by": self.store.actor.name,
        }
        return {**header, **self.notes, "patterns": patterns, "rules": rules, "appended": self._undoable}

    def _commit(self) -> None:
        store, path = self.store, self.store.patterns_file
        untouched = files.fingerprint(path) == self._seen[path]
        if self.replaced or self.appended:
            store.commit(self.replaced, self.appended, self._seen)
        try:
            if self._lines:
                self._mark_patterns(untouched)
            self._index_rules()
            if any(name.startswith(store.path(DIARY)) for name in self.appended):
                # An append leaves the folder's times as they were, and hooks look at nothing else.
                store.cache.mark(DIARY, "stale", b"", {})
            store.cache.commit()
        except sqlite3.DatabaseError:
            # The files are saved. Their new fingerprints make the next command index them.
            store.cache.rollback()

    def _mark_patterns(self, untouched: bool) -> None:
        import zlib

        cache, path = self.store.cache, self.store.patterns_file
        crc = cache.one("SELECT crc FROM sources WHERE name = ?", PATTERNS) or 0
        crc = (
            zlib.crc32(self.replaced[path] or b"")
            if path in self.replaced
            else zlib.crc32(self.appended.get(path, b""), crc)
        )
        # A removed line can uncover an earlier one with its id, and moves the lines that problems name.
        exact = untouched and all(new for _, new in self._lines.values())
        cache.mark(PATTERNS, files.fingerprint(path) if exact else "stale", b"", cache.info(PATTERNS))
        cache.rows("UPDATE sources SET crc = ? WHERE name = ?", crc, PATTERNS)

    def _index_rules(self) -> None:
        for path, file in self.rules_files.items():
            if file.changed:
                from claude_memory.store import refresh

                name = path if file.root else RULES
                refresh.rules(self.store.cache, name, file.rules)
                self.store.cache.mark(name, files.fingerprint(path), self.replaced.get(path, file.data) or b"", {})

    @property
    def written(self) -> list[str]:
        """The files that the user would want named: all but the store's own bookkeeping."""
        quiet = (self.store.path(usage.FILE_NAME), self.store.path("inbox", inbox.FOLDING), self.store.path(HISTORY))
        quiet_too = () if self._history else (self.store.patterns_file,)
        index = self.store.path("patterns", "index.json")
        return [path for path in (*self.replaced, *self.appended) if path not in (*quiet, *quiet_too, index)]

    def sides(self, path: str) -> tuple[bytes, bytes]:
        """A written file before and after. Of patterns.jsonl and of an append, only what differs."""
        if path == self.store.patterns_file:
            old, new = (
                b"\n".join(files.json_line(step[side]) for step in self._history.values() if step[side])
                for side in (0, 1)
            )
            return old, new
        return (
            (self.originals[path] or b"", self.replaced[path] or b"")
            if path in self.replaced
            else (b"", self.appended[path])
        )


def record_access(store: Store, ids: list[str]) -> None:
    if ids:
        with Change(store, None) as change:
            change.access(ids, clock.stamp())


def settle(store: Store) -> None:
    """Folds in what hooks have left, so that tiers and counts are current."""
    if inbox.waiting(store) and not store.in_memory:
        with Change(store, None):
            pass


def _redacted(step: dict[str, Any], redact: Any) -> dict[str, Any]:
    """A line typed by hand may hold a secret that the change has just removed."""
    return step | {"before": redact(step["before"])}


def _line_break_for(path: str) -> bytes:
    if not os.path.exists(path) or not os.path.getsize(path):
        return b""
    with open(path, "rb") as file:
        file.seek(-1, os.SEEK_END)
        return b"" if file.read(1) == b"\n" else b"\n"
