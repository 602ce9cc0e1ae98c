"""Restores what a backup holds besides patterns. It adds what is missing, and overwrites nothing."""

import json
import os
import re
from collections.abc import Iterator
from typing import Any

from claude_memory.core import files, records
from claude_memory.core.models import Invalid, Rule, SyncSettings, validated
from claude_memory.core.places import RULES
from claude_memory.diary.diary import Diary
from claude_memory.diary.entry import Entry, without_projects
from claude_memory.rules.publish import publish_changed
from claude_memory.rules.rules_file import RulesFile
from claude_memory.sharing.exchange.exporting import SETTINGS, SINGLE_FILES
from claude_memory.sharing.exchange.found import Found, Row
from claude_memory.sharing.exchange.import_filter import EXCLUDED, WAS_PURGED, ImportFilter
from claude_memory.store import archive, history, tombstones
from claude_memory.store.change import Change
from claude_memory.store.index.entries import EVERY_ENTRY, LOG
from claude_memory.store.store import Store
from claude_memory.text import plain, redact

_NAME = re.compile(r"(?:diary|reflections|archive)/[^./\\:\0][^/\\:\0]*")
_LOG = LOG.replace(os.sep, "/")
_MIXES_PROJECTS = "it may quote a project in `exclude_projects`"


class Restorer:
    def __init__(self, change: Change, diary: Diary, found: Found, import_filter: ImportFilter) -> None:
        self.change, self.store, self.diary, self.import_filter = change, change.store, diary, import_filter
        self.found, self.skipped = found, found.skipped
        self.backup: Row = found.backup or {}
        # Each text is let go once it is restored, so that a large backup is not held twice.
        self.texts = {name: text for name, text in self.backup.pop("files", {}).items() if isinstance(text, str)}
        self._renamed: dict[str, str] = {}

    def files(self) -> int:
        """Restores the backup's files, and returns how many diary entries were new."""
        has_excluded = self._has_excluded_project()
        added = 0
        # Entries whose names are free come first, so that a renamed one can't take such a name.
        for name in sorted(self.texts, key=lambda name: os.path.exists(self.store.path(name))):
            text = self.texts.pop(name)
            if name not in SINGLE_FILES and not _NAME.fullmatch(name):
                self.skipped.append(f"{name}: not a file of the store")
            elif name.startswith("diary/"):
                added += self._entry(name, text)
            elif name == tombstones.FILE_NAME:
                self._merge_tombstones(text)
            elif name == _LOG:
                self._merge_log(text)
            elif has_excluded and (name == history.FILE_NAME or name.startswith("reflections/")):
                self.skipped.append(f"{name}: {_MIXES_PROJECTS}")
            elif name == history.FILE_NAME and self._present(name) is None:
                for line in self._cleaned_history(text):
                    self.change.append(name, line, undoable=False)
            else:
                self._other_file(name, text)
        for name, contents in self.backup.get("archives", {}).items():
            if has_excluded:
                self.skipped.append(f"{name}: {_MIXES_PROJECTS}")
            else:
                self._archive(name, contents)
        self._cite_new_names()
        if unused := self.backup.get("unused_lines"):
            self.skipped.append(f"{plain.count(len(unused), 'line')} of patterns.jsonl that it did not use")
        if self.backup.get("partial"):
            self.found.notes.append("This backup is partial: an agent made it, without what it may not see.")
        return added

    def _has_excluded_project(self) -> bool:
        if not self.store.excluded:
            return False
        named = [row.get("project") for row in self.found.records]
        for entry in (Entry(name, text) for name, text in self.texts.items() if name.startswith("diary/")):
            named += [entry.folder, entry.repository, *entry.visited]
        past = f"{self.texts.get(history.FILE_NAME)} {json.dumps(self.backup.get('archives'), ensure_ascii=False)}"
        return any(map(self.import_filter.excludes, named)) or any(
            name in past for name in (*self.store.excluded, *self.store.excluded_remotes)
        )

    def _present(self, name: str) -> str | None:
        data = self.change.read(self.store.path(name))
        return None if data is None else data.decode(errors="backslashreplace")

    def _entry(self, name: str, given: str) -> bool:
        """Restores an entry, and returns whether it was new. If its name is taken, it is cited by a new one."""
        entry = Entry(name, given)
        if self.import_filter.excludes_entry(entry):
            self.skipped.append(f"a diary entry: {EXCLUDED}")
            return False
        text = self._cleaned_entry(without_projects(entry, self.import_filter.excludes))
        present = self._present(name)
        if present is not None:
            if present.startswith((text, given)) or self._is_cut_copy(Entry(name, present), entry):
                return False
            day = os.path.basename(name)[:10]
            twin = self._twin(day, text)
            self._renamed[name] = name = f"diary/{twin or self._free_name(day)}"
            if twin:
                return False
        if text:
            self.change.append(name, text)
        return bool(text)

    def _cleaned_entry(self, entry: Entry) -> str:
        return self.import_filter.text(redact.text(entry.text), entry.started)

    def _is_cut_copy(self, ours: Entry, theirs: Entry) -> bool:
        """Whether they are one entry, and differ because a purge or the private_lines took lines from one."""
        is_same = (ours.session, ours.started, ours.folder) == (theirs.session, theirs.started, theirs.folder)
        return is_same and bool(self.backup.get("partial") or tombstones.PURGED in ours.text)

    def _twin(self, day: str, text: str) -> str | None:
        names = (listing.name for listing in self.diary.select(EVERY_ENTRY._replace(day=day)))
        return next((name for name in names if self.diary.raw(name) == text.encode()), None)

    def _free_name(self, day: str) -> str:
        name = self.diary.new_name(day)
        while self._present(f"diary/{name}") is not None:
            name = self.diary.new_name(day)
        return name

    def _cite_new_names(self) -> None:
        for row in self.found.records if self._renamed else ():
            row["source_diaries"] = [self._renamed.get(source, source) for source in row.get("source_diaries", ())]
            for seen in row.get("sightings", ()):
                if seen.get("source") in self._renamed:
                    seen["source"] = self._renamed[seen["source"]]

    def _merge_tombstones(self, text: str) -> None:
        """Adds the backup's tombstones to ours. The import filter does without them: the backup has outlived them."""
        ours = tombstones.Tombstones(self.store).document
        merged = tombstones.united(tombstones.parse(text.encode(), f"The backup's {tombstones.FILE_NAME}"), ours)
        if merged != ours:
            self.change.write(self.store.path(tombstones.FILE_NAME), files.json_file(merged))

    def _merge_log(self, text: str) -> None:
        known = set((self._present(_LOG) or "").splitlines())
        if lines := [f"{line}\n" for line in redact.text(text).splitlines() if line not in known]:
            self.change.append_lines(_LOG, "".join(lines))

    def _other_file(self, name: str, given: str) -> None:
        present = self._present(name)
        text = self._cleaned(name, given)
        if present is None:
            if text:
                self.change.append(name, text, undoable=name == SETTINGS or name not in SINGLE_FILES)
        elif name in SINGLE_FILES and not present.startswith((given, text)):
            self.skipped.append(f"{name}: this store has its own")

    def _archive(self, name: str, contents: archive.Contents) -> None:
        is_safe = all(
            one == history.FILE_NAME or _NAME.fullmatch(one.replace(os.sep, "/")) for one in (name, *contents)
        )
        if not is_safe or not name.startswith(f"{archive.FOLDER}/"):
            self.skipped.append(f"{name}: not a file of the store")
        elif self._present(name) is None:
            cleaned = {file: [self._cleaned(file, side) for side in sides] for file, sides in contents.items()}
            self.change.write(self.store.path(name), archive.pack(cleaned))

    def _cleaned(self, name: str, text: str) -> str:
        if name == history.FILE_NAME:
            return "".join(self._cleaned_history(text))
        if name.startswith("diary"):
            return self._cleaned_entry(Entry(name, text))
        return redact.text(text) if name in SINGLE_FILES else self.import_filter.text(redact.text(text))

    def _cleaned_history(self, text: str) -> Iterator[str]:
        for record in _records(text):
            yield files.json_line(self._past(record)).decode() + "\n"

    def _past(self, record: history.Record) -> Any:
        """A history record, cleaned and marked final. It changed another store's files, so it can't be undone here."""
        return self.import_filter.record(redact.value(history.without(record, self._is_purged_step) | {"final": True}))

    def _is_purged_step(self, step: history.Step) -> bool:
        return any(
            self.import_filter.was_purged(step[side] | {"id": step["id"]}) for side in ("before", "after") if step[side]
        )

    def rules(self) -> int:
        """Restores rules, and returns how many were new. Call it once the patterns are in."""
        document, file = self.backup.get("rules") or {}, self.change.rules()
        if document and not file.data:
            self._settings(file, document)
        demoted, added = _demoted_ids(self.store), 0
        for raw in document.get("rules") or ():
            try:
                rule = validated(Rule, redact.value(raw))
            except Invalid as error:
                self.skipped.append(f"a rule: {error}")
                continue
            key = records.rule_id(rule)
            if key in file.rules:
                continue
            if reason := self._reason_against(key, rule, demoted):
                self.skipped.append(f"the rule {key[:8]}: {reason}")
            else:
                file.rules[key] = self.import_filter.record(rule)
                added += 1
        publish_changed(self.change, reselect=bool(file.before))
        return added

    def _settings(self, file: RulesFile, document: Row) -> None:
        settings = document.get("sync_settings") or {}
        try:
            validated(SyncSettings, settings)
        except Invalid as error:
            self.skipped.append(f"sync_settings: {error}")
            return
        file.document |= {name: value for name, value in document.items() if name != "rules"}

    def _reason_against(self, key: str, rule: Rule, demoted: set[str]) -> str | None:
        pattern = self.change.stored(key)
        if self.import_filter.excludes(rule.get("project")) or (
            pattern and self.import_filter.excludes(pattern.get("project"))
        ):
            return EXCLUDED
        if not pattern:
            return WAS_PURGED if self.import_filter.was_purged({**rule, "id": key}) else None
        if self.change.is_new(key):
            return None
        if not pattern["active"] or pattern.get("private"):
            return "it is retired or private here"
        return "it was demoted here; `claude-memory promote` brings it back" if key in demoted else None


def _records(text: str) -> Iterator[history.Record]:
    return history.records(line[0].encode(errors="replace") for line in re.finditer(r"[^\n]+", text))


def _demoted_ids(store: Store) -> set[str]:
    """The rules that a command took out of rules.json. Only history tells them from those lost with the file."""
    archives = [archive.unpack(store.read(name) or b"") for name in store.names_in(archive.FOLDER)]
    texts = [contents[history.FILE_NAME][0] for contents in archives if history.FILE_NAME in contents]
    texts.append((store.read(history.FILE_NAME) or b"").decode(errors="replace"))
    is_out: dict[str, bool] = {}
    for record in _records("\n".join(texts)):
        for step in record.get("rules", ()):
            if step.get("file") == RULES:
                is_out[step["id"]] = not step["after"] and "undoes" not in record
    return {key for key in is_out if is_out[key]}
