"""This machine's side: read as a snapshot, and brought up to a merged one in the same change."""

import copy
import os
from dataclasses import replace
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
from claude_memory.sharing.sync import conflicts, git, losses, withheld
from claude_memory.sharing.sync.snapshot import (
    LOGS,
    PARTS,
    Codec,
    Record,
    Records,
    Snapshot,
    as_bytes,
    as_text,
    differing,
    is_document,
    log_file,
    log_lines,
)
from claude_memory.store import history, tombstones
from claude_memory.store.change import Change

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
    """`snapshot` is what this machine has to say. What it has merely lost is taken out of `base`, and so comes back."""

    def __init__(
        self, change: Change, codec: Codec, base: Snapshot, theirs: Snapshot, shares_diary: bool, as_is: bool
    ) -> None:
        self.change, self.store, self.codec, self.base = change, change.store, codec, base
        if self.store.settings_error:
            raise Unusable(self.store.settings_error)  # They may hold an exclusion.
        change.rename_projects()
        self.shares_diary = shares_diary
        self._on_disk = self._read()
        self.snapshot = Snapshot(**{name: copy.copy(one) for name, one in vars(self._on_disk).items()})
        if self.shares_diary or self.snapshot.purged != theirs.purged:
            codec.load(theirs.documents.values())
        # What is neither sent nor changed here, by the part of a snapshot that it is in.
        self.held: dict[str, set[str]] = {part: set() for part in PARTS}
        self.restored: dict[str, set[str]] = {part: set() for part in PARTS}
        self._whole_entries: dict[str, str] = {}  # by session: those of which only a part is sent
        self._prepare_records()
        self._prepare_entries()
        self._outgoing = Snapshot(**{name: copy.copy(one) for name, one in vars(self.snapshot).items()})
        if not self.shares_diary:
            base.documents, base.logs = {}, {}
        if not as_is:
            self._make_good_losses()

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
            logs={path: log_lines(change.read(self._path(path))) if self.shares_diary else [] for path in LOGS},
            documents=self._read_documents() if self.shares_diary else {},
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
        for part in ("patterns", "rules"):
            records, sent = ours.records(part), base.records(part)
            excluded = set(
                filter(self.store.excludes, {one.get("project") for one in (*records.values(), *sent.values())})
            )
            self.held[part] |= {key for key, one in (sent | records).items() if one.get("project") in excluded}
            for key in set(differing(sent, records)) & records.keys():
                records[key] = withheld.from_record(self.store, records[key], sent.get(key, {}), self.shares_diary)
        if self._unreadable:
            self.held["patterns"] |= {
                key for key in base.patterns.keys() - ours.patterns.keys() if self._is_damaged(key)
            }

    def _is_damaged(self, key: str) -> bool:
        return any(key.encode(errors="replace") in line for line in self._unreadable)

    def _prepare_entries(self) -> None:
        ours = self.snapshot
        for path, blob in list(ours.documents.items()):
            if blob == self.base.documents.get(path):
                continue
            data = self.codec.blobs[blob]
            opening = Entry(path, as_text(data[:4000]))
            if len(data) > limits.DIARY_BYTES or any(map(self.store.excludes, (opening.folder, opening.repository))):
                self.held["documents"].add(path)
            elif path.startswith("reflections/"):
                # A report may quote any project, and does not say which.
                self.held["documents"] |= {path} if self.store.excluded else set()
            else:
                text = withheld.from_entry(self.store, as_text(data))
                if text != as_text(data):
                    ours.documents[path] = self.keep(as_bytes(text))
                    self._whole_entries[opening.session] = as_text(data)
                if not opening.repository and os.path.isabs(opening.folder):
                    self._stamp(path, text, projects.named(opening.folder) or "")
        for path, lines in ours.logs.items():
            ours.logs[path] = [line for line in lines if not withheld.is_hidden_in_log(self.store, line)]

    def _make_good_losses(self) -> None:
        ours, base = self.snapshot, self.base
        changed = [
            (part, key)
            for part in ("patterns", "rules")
            for key in differing(base.records(part), ours.records(part))
            if key in base.records(part) and key not in self.held[part]
        ]
        edited = {
            (part, key)
            for part, key in changed
            if not conflicts.is_only_read(getattr(base, part)[key], getattr(ours, part).get(key, {}))
        }
        recorded = losses.Recorded(
            self.store, base.since, edited | ({losses.SETTINGS} if base.settings != ours.settings else set())
        )
        ours.settings = recorded.brought_forward(*losses.SETTINGS, ours.settings, base.settings)
        for part, key in changed:
            records, known = getattr(ours, part), getattr(base, part)
            if key in records:
                before, records[key] = records[key], recorded.brought_forward(part, key, records[key], known[key])
                self.restored[part] |= set() if conflicts.is_only_read(before, records[key]) else {key}
            elif not recorded.deletes(part, key):
                self.restored[part].add(key)
                del known[key]
        for path in [path for path in differing(base.documents, ours.documents) if self._is_lost(path, recorded)]:
            self.restored["documents"].add(path)
            del base.documents[path]
        for path in (path for path in base.logs if not recorded.shortens(path)):
            present = set(ours.logs[path])
            base.logs[path] = [line for line in base.logs[path] if line in present]

    def _is_lost(self, path: str, recorded: losses.Recorded) -> bool:
        here, was = self.snapshot.documents.get(path), self.base.documents.get(path)
        if not was or recorded.shortens(path):
            return False
        if not here or was not in self.codec.blobs:
            return not here  # If the remote has changed it too, the two are united anyway.
        texts = as_text(self.codec.blobs[here]), as_text(self.codec.blobs[was])
        is_compacted = recorded.shortens(path, or_compacts=True) and len({Entry("", one).offset for one in texts}) == 1
        return not (is_compacted and Entry("", texts[0]).session) and losses.is_behind(*texts)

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
        change, before, merged = self.change, self._on_disk, self._with_what_was_withheld(merged)
        changed = self._write_patterns(merged)
        self._write_rules(merged, changed)
        for path in differing(before.documents, merged.documents):
            data = change.read(self._path(path))
            if git.blob_id(data or b"") != before.documents.get(path, git.blob_id(b"")):
                raise Unusable(f"{self._path(path)} was edited while this command ran. Run it again.")
            blob = merged.documents.get(path)
            if not blob and path in self.base.documents:
                change.notes.setdefault("removed", []).append(
                    {"name": path, "text": (data or b"").decode(errors="replace")}
                )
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

    def _with_what_was_withheld(self, merged: Snapshot) -> Snapshot:
        whole = Snapshot(**{name: copy.copy(one) for name, one in vars(merged).items()})
        for part in ("patterns", "rules"):
            stored, sent, records = (one.records(part) for one in (self._on_disk, self._outgoing, whole))
            for key in stored.keys() & records.keys():
                records[key] = withheld.back_into(records[key], stored[key], sent[key])
        if not self.shares_diary:
            return replace(whole, documents={}, logs=self._on_disk.logs)
        for path, blob in merged.documents.items() if self._whole_entries else ():
            text = as_text(self.codec.blobs[blob])
            if own := self._whole_entries.get(Entry(path, text[:4000]).session):
                whole.documents[path] = self.keep(as_bytes(conflicts.united_text(text, own)))
        for path, lines in self._on_disk.logs.items():
            hidden = [line for line in lines if withheld.is_hidden_in_log(self.store, line)]
            whole.logs[path] = list(dict.fromkeys([*hidden, *merged.logs[path]])) if hidden else merged.logs[path]
        return whole

    def _write_patterns(self, merged: Snapshot) -> list[str]:
        change, changed = self.change, differing(self._on_disk.patterns, merged.patterns)
        for key in changed:
            if key in merged.patterns:
                old, new = self._on_disk.patterns.get(key), merged.patterns[key]
                is_news = not conflicts.is_only_read(old, new) if old else bool(self.base.machines)
                change.restate(cast(Pattern, new), in_history=is_news)
            else:
                change.delete(key, in_history=key in self.snapshot.patterns)  # Not what was purged, or got a new id.
        if changed:
            change.write_totals()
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
        if unnamed := self._on_disk.rules.keys() - self.snapshot.rules.keys():
            file.before = {key: rule for key, rule in file.before.items() if key not in unnamed}  # as for patterns
            self.change.write(file.path, file.render())
