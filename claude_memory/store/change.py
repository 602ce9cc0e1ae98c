"""The one way to write to the store: locked, redacted, all or nothing, and recorded in history."""

from __future__ import annotations

import contextlib
import os
import sqlite3
import zlib
from collections.abc import Callable, Iterable, Mapping

from claude_memory.core import clock, files, known_projects, limits
from claude_memory.core.errors import ASK_THEM, BadInput, Busy, Unusable
from claude_memory.core.places import INDEX_OF_0_3_0, PATTERNS, RULES, Source
from claude_memory.light_typing import TYPE_CHECKING
from claude_memory.patterns import patterns_file
from claude_memory.store import history, inbox, usage
from claude_memory.store.index import database, freshness, rows
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.index.database import PARTIAL
from claude_memory.store.store import Store

if TYPE_CHECKING:
    from claude_memory.core.effect import Difference, Effect
    from claude_memory.core.models import Pattern
    from claude_memory.core.projects import Checkout
    from claude_memory.rules.rules_file import RulesFile
    from claude_memory.store.index.entries import EntryIndex


_REWRITTEN_FREELY = limits.MB
_NAMED = 5


class Previewed(Exception):
    """Ends a command that a hook runs only to learn its effect."""

    def __init__(self, effect: Effect) -> None:
        self.effect = effect


class Change:
    """Used as `with Change(store, "edit") as change`. Reads inside it see what it has put.

    With no action, it only records accesses, and leaves no history.
    """

    def __init__(self, store: Store, action: str | None, dry_run: bool = False) -> None:
        self.store, self.action, self.dry_run = store, action, dry_run or bool(store.previewed_session)
        # An agent needs no consent to add to these. Outside any project, that is the global memory.
        self.own_projects: set[str | None] = {store.project_key}
        self.differences: list[Difference] = []  # its effect, once it has ended
        self.notes = history.Notes()
        self.replaced: dict[str, bytes | None] = {}
        self.appended: dict[str, bytearray] = {}
        self.originals: dict[str, bytes | None] = {}
        self.rules_files: dict[str, RulesFile] = {}
        self._seen: dict[str, str] = {}
        self._lines: dict[str, list[bytes | None]] = {}  # id: the line in the file, and the line to write
        # id: the pattern before and after. As JSON, since a large import would not fit in memory as objects.
        self._history: dict[str, list[bytes | None]] = {}
        self._patterns_before: dict[str, bytes | None] = {}  # by id, as JSON, whether or not history records them
        self._undoable: list[tuple[str, bytes]] = []  # the name of a file, and what was appended to it

    def __enter__(self) -> Change:
        self.db = database.of(self.store)
        store = self.store.__enter__()
        try:
            self._seen[store.patterns_file] = files.fingerprint(store.patterns_file)
            freshness.current(store, again=True)
            if error := self.db.info(PATTERNS).get("error"):
                raise Unusable(error)
            if self.db.fingerprint(PATTERNS) == PARTIAL:
                raise Busy("The index is still being built. Run `claude-memory doctor`.")
            self.catalog = Catalog(store, unsaved=self.rules_files)
            self.db.begin()
            if inbox.waiting(store):
                self._fold_inbox()
            if self.action:
                self.rename_projects()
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
            self.db.rollback()
        finally:
            self.store.__exit__()

    def stored(self, identifier: str) -> Pattern | None:
        """The pattern as it is stored, even if the actor may not see it."""
        return rows.pattern(self.db, identifier)

    def put(self, pattern: Pattern) -> Pattern:
        """Adds or replaces a pattern, and returns it as it will be stored."""
        from claude_memory.core import records
        from claude_memory.core.models import Invalid
        from claude_memory.text import redact

        before = self.stored(pattern["id"])
        if pattern == before:
            return pattern
        if before is None:
            self.store.refuse_if_excluded(pattern.get("project"))
        if before and before["active"] != pattern["active"]:
            pattern = _with_retirement(pattern)
        try:
            stored = records.pattern_from(redact.value(pattern))
        except Invalid as error:
            raise BadInput(f"{error}. Nothing was saved.") from None
        if len(line := files.json_line(stored)) > limits.RECORD_BYTES:
            raise BadInput("The pattern and its fields are over the limit of 1 MB. Nothing was saved; shorten them.")
        self._note(stored["id"], before, line)
        self.restate(stored, line)
        return stored

    def restate(self, pattern: Pattern, line: bytes | None = None, in_history: bool = False) -> None:
        """Stores a valid pattern as it is."""
        line = line or files.json_line(pattern)
        if in_history:
            self._note(pattern["id"], self.stored(pattern["id"]), line)
        self._keep_before(pattern["id"])
        n = self._set_line(pattern["id"], line)
        if n is not None:
            rows.remove(self.db, n)
        rows.add(self.db, PATTERNS, line, pattern, n=n)

    def _keep_before(self, identifier: str) -> None:
        if identifier not in self._patterns_before:
            self._patterns_before[identifier] = rows.doc(self.db, identifier)

    def _note(self, identifier: str, before: Pattern | None, after: bytes | None) -> None:
        from claude_memory.text import redact

        if identifier not in self._history:
            # A line typed by hand may hold a secret that this change removes.
            self._history[identifier] = [files.json_line(redact.value(before)) if before else None, None]
        self._history[identifier][1] = after

    @property
    def touched(self) -> list[str]:
        """The ids of the patterns that it has put, deleted or counted an access to."""
        return list(self._lines)

    def is_new(self, identifier: str) -> bool:
        """Whether this change added the pattern."""
        return identifier in self._history and self._history[identifier][0] is None

    def delete(self, identifier: str, in_history: bool = True) -> None:
        before = self.stored(identifier)
        self._keep_before(identifier)
        if (n := self._set_line(identifier, None)) is not None:
            if in_history:
                self._note(identifier, before, None)
            rows.remove(self.db, n)

    def access(self, ids: Iterable[str], at: str, times: int = 1) -> None:
        for identifier in ids:
            if pattern := self.stored(identifier):
                pattern["accessCount"] = pattern.get("accessCount", 0) + times
                pattern["lastAccessed"] = at
                line = files.json_line(pattern)
                if (n := self._set_line(identifier, line)) is not None:
                    rows.touch(self.db, n, line, pattern)

    def _set_line(self, identifier: str, line: bytes | None) -> int | None:
        row = rows.row(self.db, identifier)
        self._lines.setdefault(identifier, [row.raw if row else None, None])[1] = line
        return row.n if row else None

    def rules(self, project: Checkout | None = None) -> RulesFile:
        """A repository's rules, or the user's. What is changed in it is saved with the rest."""
        from claude_memory.core import projects
        from claude_memory.rules.rules_file import RulesFile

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
        data = text.encode(errors="replace")
        self._append(self.store.path(name), data)
        if undoable:
            self._undoable.append((name, data))

    def _append(self, path: str, data: bytes) -> None:
        if path in self.replaced:
            self.replaced[path] = (self.replaced[path] or b"") + data
        else:
            self.appended.setdefault(path, bytearray()).extend(data)

    def append_lines(self, name: str, text: str, undoable: bool = True) -> None:
        """As `append`, on a line of their own even if the file's last line was left unfinished."""
        self.append(name, self._gap(self.store.path(name)).decode() + text, undoable)

    def _gap(self, path: str) -> bytes:
        return b"" if path in self.replaced or path in self.appended else _line_break_for(path)

    def _may_have_touched_a_guard(self) -> bool:
        lines = (line for sides in self._history.values() for line in sides if line)
        return any(map(patterns_file.BEARS_ON_GUARDS.search, lines))

    def effect(self) -> Effect:
        """Of all that it has done so far."""
        from claude_memory.core import projects
        from claude_memory.core.effect import Effect
        from claude_memory.store.effects import Comparison

        comparison = Comparison(self.catalog, self._patterns_before, list(self.rules_files.values()))
        outside = [path for path in self.written if not projects.is_within(path, self.store.home)]
        return Effect(comparison.differences(self.own_projects), outside)

    def checkpoint(self) -> Callable[[], None]:
        """Returns a function that takes back all that is done to patterns and rules from now on."""
        kept = [{key: list(sides) for key, sides in known.items()} for known in (self._lines, self._history)]
        patterns_before = dict(self._patterns_before)
        rules = {path: dict(file.rules) for path, file in self.rules_files.items()}
        savepoint = self.db.savepoint()

        def take_back() -> None:
            self.db.roll_back_to(savepoint)
            self._lines, self._history = ({key: list(sides) for key, sides in known.items()} for known in kept)
            self._patterns_before = dict(patterns_before)
            for path, file in self.rules_files.items():
                file.rules = dict(rules.get(path, file.before))

        return take_back

    def _check_effect(self) -> None:
        effect = self.effect()
        self.differences = effect.differences
        if self.store.previewed_session:
            raise Previewed(effect)
        if effect.needs_consent and not (self.store.actor.speaks_for_user or self.dry_run):
            needing = [difference.in_words() for difference in effect.differences if difference.needs_consent]
            raise BadInput(f"This needs the user's consent. {'. '.join(needing[:_NAMED])}. {ASK_THEM}")

    def _plan(self) -> None:
        for path, rules in self.rules_files.items():
            if rules.changed:
                self.write(path, rules.render())
        if self.action:
            self._check_effect()
        self._plan_patterns()
        if self.action:
            self._plan_history(self.action)
        if self._history and self.store.path("patterns", "index.json") not in self.replaced:
            self.write_totals()

    def write_totals(self, links_mark: Mapping[str, object] | None = None) -> None:
        """Writes index.json, which also says how far `upkeep/old_links.py` has come."""
        store = self.store
        totals = store.read_totals()
        mark = links_mark or totals.get(patterns_file.LINKS)
        if not isinstance(mark, dict):
            # Every command upgrades before it writes, so this project is done.
            is_from_earlier = files.read(store.patterns_file) or os.path.exists(store.path(INDEX_OF_0_3_0))
            mark = {"upgraded_at": clock.stamp(), "projects": [store.project_digest]} if is_from_earlier else {}
        derived = patterns_file.totals(totals | {patterns_file.LINKS: mark}, rows.categories(self.db))
        self.write(store.path("patterns", "index.json"), derived)

    def _plan_patterns(self) -> None:
        path = self.store.patterns_file
        edits = {old: new for old, new in self._lines.values() if old and old != new}
        added = b"".join(new + b"\n" for old, new in self._lines.values() if new and not old)
        if edits:
            self.write(path, patterns_file.edited(self.read(path) or b"", edits, added))
        elif added:
            self._append(path, _line_break_for(path) + added)

    def _plan_history(self, action: str) -> None:
        """Adds the change's line to history.jsonl, piece by piece, since that of an import can be very long."""
        changed = [(key, old, new) for key, (old, new) in self._history.items() if old != new]
        rules: list[history.Step] = [
            {
                "file": path if file.root else RULES,
                "id": key,
                "before": file.before.get(key),
                "after": file.rules.get(key),
            }
            for path, file in self.rules_files.items()
            for key in file.changed_ids
        ]
        if not (changed or rules or self._undoable or self.notes):
            return
        steps = (
            b'{"id": %b, "before": %b, "after": %b}' % (files.json_line(key), old or b"null", new or b"null")
            for key, old, new in changed
        )
        appended = (files.json_line({"name": name, "text": data.decode()}) for name, data in self._undoable)
        opening = files.json_line({**history.header(self.store, action), **self.notes, "rules": rules})
        path = self.store.path(history.FILE_NAME)
        self._append(path, self._gap(path) + opening.removesuffix(b"}"))
        for field, items in ((b"appended", appended), (b"patterns", steps)):
            self._append(path, b', "%b": [' % field)
            for number, item in enumerate(items):
                self._append(path, b", " + item if number else item)
            self._append(path, b"]")
        self._append(path, b"}\n")

    def _commit(self) -> None:
        store, path = self.store, self.store.patterns_file
        untouched = files.fingerprint(path) == self._seen[path]
        paths = [*self.replaced, *self.appended]
        diary = _diary_among(store, paths)
        was_diary_current = bool(diary and diary.is_current)
        if paths:
            store.commit(self.replaced, self.appended, self._seen)
        try:
            if self._lines:
                self._note_patterns(untouched)
            self._index_rules()
            if diary:
                diary.note_written(paths, was_diary_current)
            self.db.commit()
        except sqlite3.DatabaseError:
            # The files are saved. Their new fingerprints make the next command index them.
            self.db.rollback()
            self.store.is_read_only = True
            database.close(store)
            self.db, self.catalog = database.of(store), Catalog(store)
        self.store.with_new_guards += [file.source for file in self.rules_files.values() if file.changed]
        if self._may_have_touched_a_guard():
            self.store.with_new_guards.append(Source(PATTERNS, self.store.patterns_file))

    def _note_patterns(self, untouched: bool) -> None:
        path = self.store.patterns_file
        if path in self.replaced:
            crc = zlib.crc32(self.replaced[path] or b"")
        else:
            crc = zlib.crc32(self.appended.get(path, b""), self.db.crc(PATTERNS))
        # A removed line can uncover an earlier one with its id, and moves the lines that problems name.
        is_exact = untouched and all(new for _, new in self._lines.values())
        self.db.note_source(PATTERNS, files.fingerprint(path) if is_exact else "stale", crc, self.db.info(PATTERNS))

    def _index_rules(self) -> None:
        for file in self.rules_files.values():
            if file.changed:
                from claude_memory.store.index import refresh

                refresh.rules(self.db, file.source.name, file.rules)
                crc = zlib.crc32(self.replaced.get(file.path, file.data) or b"")
                self.db.note_source(file.source.name, files.fingerprint(file.path), crc)

    def _fold_inbox(self) -> None:
        """Counts what hooks have done since the last write."""
        totals = usage.read(self.store)
        accesses: dict[str, tuple[str, int]] = {}
        for event in inbox.peek(self.store) if self.dry_run else inbox.take(self.store):
            usage.add(totals, event)
            for identifier in event.get("accessed", ()):
                accesses[identifier] = event["at"], accesses.get(identifier, ("", 0))[1] + 1
        for identifier, (at, times) in accesses.items():
            if pattern := self.stored(identifier):
                self.access([identifier], max(at, pattern.get("lastAccessed", at), key=clock.seconds), times)
        self.write(self.store.path(usage.FILE_NAME), files.json_file(totals))
        self.write(self.store.path("inbox", inbox.FOLDING), None)

    def rename_projects(self) -> None:
        """Brings records under their project's present name, so that no writer takes one project for two."""
        known = known_projects.load()
        former = [name for name in known.renamed if known.current(name) != name and not self.store.excludes(name)]
        for source, identifier, name in rows.in_projects(self.db, former) if former else ():
            if source == RULES:
                rules = self.rules()
                # In `before` too, since this is no change of the user's: it needs no consent, and is not undone.
                for side in (rules.rules, rules.before):
                    side[identifier] = side[identifier] | {"project": known.current(name)}
                self.write(rules.path, rules.render())
            elif pattern := self.stored(identifier):
                self.restate(pattern | {"project": known.current(name)})

    @property
    def written(self) -> list[str]:
        """The files that the user would want named: all but the store's own bookkeeping."""
        quiet = (
            self.store.path(usage.FILE_NAME),
            self.store.path("inbox", inbox.FOLDING),
            self.store.path(history.FILE_NAME),
        )
        quiet_too = () if self._history else (self.store.patterns_file,)
        index = self.store.path("patterns", "index.json")
        return [path for path in (*self.replaced, *self.appended) if path not in (*quiet, *quiet_too, index)]

    def sides(self, path: str) -> tuple[bytes, bytes]:
        """A written file before and after. Of patterns.jsonl and of an append, only what differs."""
        if path == self.store.patterns_file:
            old, new = (b"\n".join(filter(None, (step[side] for step in self._history.values()))) for side in (0, 1))
            return old, new
        return (
            (self.originals[path] or b"", self.replaced[path] or b"")
            if path in self.replaced
            else (b"", bytes(self.appended[path]))
        )


def _with_retirement(pattern: Pattern) -> Pattern:
    """Sync weighs this time against what was said on another machine."""
    noted = pattern.copy()
    if noted["active"]:
        noted.pop("retired_at", None)
    else:
        noted.setdefault("retired_at", clock.stamp())
    return noted


def _diary_among(store: Store, paths: list[str]) -> EntryIndex | None:
    if not any(path.startswith((store.path("diary"), store.path("reflections"))) for path in paths):
        return None
    from claude_memory.store.index.entries import EntryIndex

    return EntryIndex(store, refresh=False)


def record_access(store: Store, ids: list[str]) -> None:
    """Counts an access. With a large file the count waits in the inbox, so that no search has to rewrite it."""
    if not ids:
        return
    is_large = os.path.exists(store.patterns_file) and os.path.getsize(store.patterns_file) > _REWRITTEN_FREELY
    if is_large and not inbox.is_due(store):
        with contextlib.suppress(OSError):  # The change below says why it can't be written.
            inbox.post(store, accessed=ids)
            return
    with Change(store, None) as change:
        change.access(ids, clock.stamp())


def settle(store: Store) -> None:
    """Folds in what hooks have left, so that tiers and counts are current."""
    if inbox.waiting(store) and not store.is_read_only:
        with Change(store, None):
            pass


def _line_break_for(path: str) -> bytes:
    if not os.path.exists(path) or not os.path.getsize(path):
        return b""
    with open(path, "rb") as file:
        file.seek(-1, os.SEEK_END)
        return b"" if file.read(1) == b"\n" else b"\n"
