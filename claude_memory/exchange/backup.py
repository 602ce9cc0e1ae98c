"""The complete backup: writing it, and restoring what it holds besides patterns."""

import json
import os
import re
from typing import Any

from claude_memory.changes import archive, change, history, usage
from claude_memory.changes.change import Change
from claude_memory.core import clock, files
from claude_memory.core.models import Invalid, Rule, SyncSettings, validated
from claude_memory.exchange.found import Found
from claude_memory.exchange.recognise import BACKUP
from claude_memory.index import refresh
from claude_memory.index.diary import LOG, Diary
from claude_memory.rules.publish import publish_changed
from claude_memory.store import records, tombstones
from claude_memory.store.store import Store
from claude_memory.text import redact

_SINGLE_FILES = ("settings.json", usage.FILE_NAME, tombstones.FILE_NAME, history.FILE_NAME)
_NAME = re.compile(r"(?:diary|reflections|archive)/[^./\\:\0][^/\\:\0]*")


def make(store: Store) -> dict[str, Any]:
    change.settle(store)
    with store:
        store.refresh(again=True)
        counted = [
            row[0]
            for row in store.cache.rows(
                "SELECT raw FROM items JOIN docs USING (n) WHERE source = 'patterns' ORDER BY n"
            )
        ]
        known = set(counted)
        others = [line for _, line in refresh.lines(files.read(store.patterns_file) or b"") if line not in known]
        texts, archives = {}, {}
        for name in (*_SINGLE_FILES, *store.names_in("diary"), *store.names_in("reflections")):
            if (data := files.read(store.path(name))) is not None:
                texts[name.replace(os.sep, "/")] = data.decode(errors="backslashreplace")
        for name in store.names_in(archive.FOLDER):
            archives[name.replace(os.sep, "/")] = archive.unpack(files.read(store.path(name)) or b"")
        rules = files.parse_object(files.read(store.rules_file), store.rules_file)
    return {
        "version": 1,
        "kind": BACKUP,
        "format": 1,
        "exported_at": clock.stamp(),
        "patterns": [json.loads(raw) for raw in counted],
        "unused_lines": [line.decode(errors="backslashreplace") for line in others],
        "rules": rules,
        "files": texts,
        "archives": archives,
    }


def restore_files(change: Change, diary: Diary, found: Found) -> int:
    """Returns how many diary entries were new. One whose name is taken gets another, and is cited by that."""
    assert found.backup
    store, renamed, added = change.store, {}, 0
    texts = {name: text for name, text in found.backup.get("files", {}).items() if isinstance(text, str)}
    for name in [name for name in texts if name not in _SINGLE_FILES and not _NAME.fullmatch(name)]:
        found.skipped.append(f"{name}: not a file of the store")
        del texts[name]
    for name in sorted(texts, key=lambda name: (os.path.exists(store.path(name)), name.endswith(".log"))):
        text, present = _redacted(name, texts[name]), change.read(store.path(name))
        if (
            name.startswith("diary/")
            and present is not None
            and not present.decode(errors="backslashreplace").startswith((text, texts[name]))
        ):
            day = name[6:16]
            twin = next(
                (
                    one["name"]
                    for one in diary.listed("name LIKE ?", f"{day}%")
                    if diary.raw(one["name"]) == text.encode()
                ),
                None,
            )
            while not twin and change.read(store.path("diary", fresh := diary.new_name(day))) is not None:
                pass
            renamed[name] = f"diary/{twin or fresh}"
            name, present = renamed[name], present if twin else None
        if present is None and name in _SINGLE_FILES:
            change.append(name, text, undoable=name == "settings.json")
        elif present is None and text:
            change.append(name, text)
            added += name.startswith("diary/")
        elif name == LOG.replace(os.sep, "/") and (
            lines := [line for line in text.splitlines(keepends=True) if line.encode() not in (present or b"")]
        ):
            change.append(name, "".join(lines))
        elif name in _SINGLE_FILES and not (present or b"").startswith(text.encode()):
            found.skipped.append(f"{name}: this store has its own")
    for name, contents in found.backup.get("archives", {}).items():
        is_safe = _NAME.fullmatch(name) and all(
            file == history.FILE_NAME or _NAME.fullmatch(file.replace(os.sep, "/")) for file in contents
        )
        if is_safe and change.read(store.path(name)) is None:
            change.write(store.path(name), archive.pack(contents))
    for row in found.records if renamed else ():
        row["source_diaries"] = [renamed.get(source, source) for source in row.get("source_diaries", ())]
        for seen in (seen for seen in row.get("sightings", ()) if seen.get("source") in renamed):
            seen["source"] = renamed[seen["source"]]
    found.skipped += [f"a line that was not in use: {line[:60]!r}" for line in found.backup.get("unused_lines", ())]
    return added


def _redacted(name: str, text: str) -> str:
    if name != history.FILE_NAME:
        return redact.text(text)
    lines = []
    for line in text.split("\n"):
        try:
            # What history says was changed lies in another store's files, so it can be read here but not undone.
            lines.append(files.json_line(redact.value(json.loads(line) | {"final": True})).decode() + "\n")
        except (ValueError, TypeError):
            continue
    return "".join(lines)


def restore_rules(change: Change, found: Found) -> int:
    assert found.backup
    document, file, added = found.backup.get("rules") or {}, change.rules(), 0
    try:
        if not file.data and document:
            validated(SyncSettings, document.get("sync_settings") or {})
            file.document |= {name: value for name, value in document.items() if name != "rules"}
            for name, value in (document.get("sync_settings") or {}).items():
                file.set(name, value)
    except Invalid as error:
        found.skipped.append(f"sync_settings: {error}")
    for raw in document.get("rules") or ():
        try:
            rule = validated(Rule, redact.value(raw))
        except Invalid as error:
            found.skipped.append(f"a rule: {error}")
            continue
        key = records.rule_id(rule)
        # A rule that was demoted or purged here does not come back with an old backup.
        was_here = not change.is_new(key) and change.stored(key)
        if key not in file.rules and not was_here and not tombstones.Tombstones(change.store).cover(rule["rule"], ""):
            file.rules[key] = rule
            added += 1
    publish_changed(change, reselect=bool(file.before))
    return added
