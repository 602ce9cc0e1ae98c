"""This machine's side: read as a snapshot, and brought up to a merged one in the same change."""

import os
from typing import Any, cast

from claude_memory.core import clock, files, known_projects, limits, projects, remotes
from claude_memory.core.errors import Unusable
from claude_memory.core.known_projects import KnownProjects
from claude_memory.core.models import Invalid, Pattern, Rule
from claude_memory.diary import entry
from claude_memory.diary.entry import Entry
from claude_memory.patterns import patterns_file
from claude_memory.rules.publish import publish
from claude_memory.rules.rules_file import DEFAULT_SETTINGS, RulesFile
from claude_memory.sharing.sync import conflicts, git
from claude_memory.sharing.sync.snapshot import (
    LOGS,
    Codec,
    Record,
    Records,
    Snapshot,
    as_bytes,
    as_text,
    is_document,
    log_file,
    log_lines,
)
from claude_memory.store import history, tombstones
from claude_memory.store.change import Change
from claude_memory.store.index import rows

_PLACEMENT = ("left_out", "tier")  # each machine works these out by its own clock


def patterns_in(data: bytes | None, codec: Codec) -> tuple[Records, list[bytes]]:
    """The patterns by id, and the lines that can't be read."""
    found, unreadable = {}, []
    for _, line in patterns_file.lines(data or b""):
        try:
            pattern = codec.pattern(line)
            found[pattern["id"]] = pattern
        except Invalid:
            unreadable.append(line)
    return found, unreadable


def rules_in(file: RulesFile) -> Records:
    return {
        key: {"id": key} | {name: one for name, one in rule.items() if name not in _PLACEMENT}
        for key, rule in file.rules.items()
    }


class Local:
    def __init__(self, change: Change, codec: Codec, base: Snapshot) -> None:
        self.change, self.store, self.codec, self.base = change, change.store, codec, base
        if self.store.settings_error:
            raise Unusable(self.store.settings_error)  # They may hold an exclusion.
        change.rename_projects()
        self._on_disk = self._read()
        self.snapshot = Snapshot(**{name: one.copy() for name, one in vars(self._on_disk).items()})
        # What is neither sent nor changed here, by the part of a snapshot that it is in.
        self.held: dict[str, set[str]] = {"patterns": set(), "rules": set(), "documents": set()}
        self._prepare_records()
        self._prepare_entries()

    def _read(self) -> Snapshot:
        change, store = self.change, self.store
        patterns, self._unreadable = patterns_in(change.read(store.patterns_file), self.codec)
        # The file does not yet show what this change has folded in from the inbox, or renamed.
        patterns |= {key: dict(one) for key in change.touched if (one := change.stored(key))}
        file, known = change.rules(), KnownProjects(store.read(known_projects.FILE_NAME))
        defaults = cast(Record, DEFAULT_SETTINGS)
        return Snapshot(
            patterns=patterns,
            rules=rules_in(file),
            settings={name: one for name, one in file.settings.items() if one != defaults.get(name)},
            purged=tombstones.load(store),
            renamed={old: new for old, new in known.renamed.items() if self._is_shared(old) and self._is_shared(new)},
            logs={path: log_lines(change.read(self._path(path))) for path in LOGS},
            documents=self._read_documents(),
        )

    def _is_shared(self, project: str) -> bool:
        return remotes.is_name(project) and not os.path.isabs(project) and not self.store.excludes(project)

    def _path(self, path: str) -> str:
        return self.store.path(*path.split("/"))

    def _read_documents(self) -> dict[str, str]:
        found = {}
        for folder in ("diary", "reflections"):
            for one in os.scandir(self.store.path(folder)) if os.path.isdir(self.store.path(folder)) else ():
                if is_document(path := f"{folder}/{one.name}") and one.is_file():
                    with open(one.path, "rb", buffering=0) as file:
                        found[path] = self.keep(file.read())
        return found

    def keep(self, data: bytes) -> str:
        blob = git.blob_id(data)
        self.codec.blobs[blob] = data
        return blob

    def _prepare_records(self) -> None:
        ours, base = self.snapshot, self.base
        for part, path in (("patterns", self.store.patterns_file), ("rules", self.store.rules_file)):
            records: Records = getattr(ours, part)
            excluded = set(filter(self.store.excludes, {one.get("project") for one in records.values()}))
            self.held[part] |= {key for key, one in records.items() if one.get("project") in excluded}
            if not os.path.exists(path):
                setattr(base, part, {})  # A lost file is fetched again, and deletes nothing elsewhere.
        if self._unreadable:
            self.held["patterns"] |= base.patterns.keys() - ours.patterns.keys()

    def _prepare_entries(self) -> None:
        if not os.path.isdir(self.store.path("diary")):
            self.base.documents = {path: one for path, one in self.base.documents.items() if path[:6] != "diary/"}
        for path, blob in list(self.snapshot.documents.items()):
            if blob == self.base.documents.get(path):
                continue
            data = self.codec.blobs[blob]
            opening = Entry(path, as_text(data[:4000]))
            if len(data) > limits.DIARY_BYTES or any(map(self.store.excludes, (opening.folder, opening.repository))):
                self.held["documents"].add(path)
            elif path.startswith("reflections/"):
                # A report may quote any project, and does not say which.
                self.held["documents"] |= {path} if self.store.excluded else set()
            elif not opening.repository and os.path.isabs(opening.folder):
                self._stamp(path, as_text(data), projects.named(opening.folder) or "")

    def _stamp(self, path: str, text: str, key: str) -> None:
        """Names the repository in an entry, as its folder means nothing elsewhere. A reflected entry stays so."""
        if not key or os.path.isabs(key):
            return
        stamped, name = entry.with_repository(text, key), path.removeprefix("diary/")
        self.snapshot.documents[path] = self.keep(as_bytes(stamped))
        before, after = Entry(name, text).digest, Entry(name, stamped).digest
        log = self.snapshot.logs[LOGS[0]]
        self.snapshot.logs[LOGS[0]] = [one.replace(before, after) if one.startswith(name) else one for one in log]

    def edit_times(self, theirs: Snapshot) -> Records:
        """When each field that differs from the base was edited. By hand, that is taken to be now."""
        times: Records = {}
        wanted: dict[tuple[str, str], dict[str, Any]] = {}
        for part in ("patterns", "rules"):
            known, others = getattr(self.base, part), getattr(theirs, part)
            for key, ours in getattr(self.snapshot, part).items():
                before = known.get(key) or others.get(key) or ours
                names = (before.keys() | ours.keys()) - conflicts.NOT_EDITS if before is not ours else ()
                if edited := {name: ours.get(name) for name in names if ours.get(name) != before.get(name)}:
                    wanted[part, key] = edited
                    times[f"{part} {key}"] = dict.fromkeys(edited, clock.stamp() if key in known else "")
        for record in history.newest_first(self.store) if wanted else ():
            steps = [(kind, step) for kind in ("patterns", "rules") for step in record[kind]]
            for part, step in steps:
                edited = wanted.get((part, step["id"]), {})
                for name in history.changed_fields(step) if edited else ():
                    if name in edited and edited.pop(name) == (step["after"] or {}).get(name):
                        times[f"{part} {step['id']}"][name] = record["at"]
        return times

    def write(self, merged: Snapshot) -> None:
        change, before = self.change, self._on_disk
        changed = self._write_patterns(merged)
        self._write_rules(merged, changed)
        for path in differing(before.documents, merged.documents):
            if git.blob_id(change.read(self._path(path)) or b"") != before.documents.get(path, git.blob_id(b"")):
                raise Unusable(f"{self._path(path)} was edited while this command ran. Run it again.")
            blob = merged.documents.get(path)
            change.write(self._path(path), self.codec.blobs[blob] if blob else None)
        for path in differing(before.logs, merged.logs):
            change.write(self._path(path), log_file(merged.logs[path]))
        if merged.purged != before.purged:
            change.write(self.store.path(tombstones.FILE_NAME), files.json_file(merged.purged))
        if merged.renamed != before.renamed:
            known = KnownProjects(change.read(known_projects.path()))
            known.renamed = {old: new for old, new in known.renamed.items() if old not in before.renamed}
            known.renamed |= merged.renamed
            change.write(known_projects.path(), known.render())

    def _write_patterns(self, merged: Snapshot) -> list[str]:
        change, changed = self.change, differing(self._on_disk.patterns, merged.patterns)
        for key in changed:
            if key in merged.patterns:
                change.restate(cast(Pattern, merged.patterns[key]))
            else:
                change.delete(key)
        if changed:
            totals = patterns_file.totals(self.store.read_totals(), rows.categories(change.db))
            change.write(self.store.path("patterns", "index.json"), totals)
        return changed

    def _write_rules(self, merged: Snapshot, changed_patterns: list[str]) -> None:
        file = self.change.rules()
        for key in differing(self._on_disk.rules, merged.rules):
            if key in merged.rules:
                file.rules[key] = cast(Rule, merged.rules[key])
            else:
                del file.rules[key]
        for name in differing(self._on_disk.settings, merged.settings):
            file.set(name, merged.settings.get(name, DEFAULT_SETTINGS.get(name)))
        if file.changed or file.rules.keys() & changed_patterns:
            publish(self.change, file)


def differing(before: dict[str, Any], after: dict[str, Any]) -> list[str]:
    changed = [key for key, one in after.items() if (old := before.get(key)) is not one and old != one]
    return changed + [key for key in before if key not in after]
