"""Stores what was found, as one change. What is already there is left as it is."""

import contextlib
import os
import re
import uuid
from datetime import timedelta
from typing import Any, cast

from claude_memory.changes.change import Change
from claude_memory.claude_code import corpus, locations, transcripts
from claude_memory.core import clock, limits, places, projects
from claude_memory.core.errors import BadInput
from claude_memory.core.models import Pattern
from claude_memory.diary import notes
from claude_memory.exchange import backup, recognise
from claude_memory.exchange.found import Found, Row
from claude_memory.index.diary import Diary
from claude_memory.patterns import adding
from claude_memory.store import entry as entries
from claude_memory.store import records
from claude_memory.store.store import Store
from claude_memory.store.tombstones import Tombstones
from claude_memory.text import plain, redact

_GAINED = ("why", "severity", "evidence", "alternatives", "trade_offs", "private")
_TRANSIENT = ("key", "successor", "links", "check_in", "project")


def run(store: Store, path: str, scope: str | None = None, dry_run: bool = False) -> dict[str, Any]:
    if scope == "project" and not store.project_key:
        raise BadInput(f"{store.folder} is not a project. Run this inside the project, or leave out --project.")
    found, diary = recognise.read(path), Diary(store)
    if found.backup and store.actor.is_agent:
        raise BadInput("A backup holds rules and the user's words, so only they restore one, in their own terminal.")
    with Change(store, "import", dry_run) as change:
        importer = _Importer(change, found, _owner_of(path), scope)
        restored = backup.restore_files(change, diary, found) if found.backup else 0
        importer.patterns()
        added_entries = restored + importer.entries(diary)
        rules = backup.restore_rules(change, found) if found.backup else 0
    if gone := sorted(
        folder
        for folder in {pattern.get("project") for pattern in importer.added}
        if folder and not os.path.isdir(folder)
    ):
        found.notes.append(
            f"Some belong to folders that are not here, such as {gone[0]}. In each one's new place, "
            "run `claude-memory relocate OLD_PATH`."
        )
    return {
        "format": found.format,
        "added": len(importer.added),
        "unchanged": importer.unchanged,
        "entries": added_entries,
        "rules": rules,
        "examples": [
            plain.line(pattern["pattern"], 200) for pattern in importer.added[:10] if not pattern.get("private")
        ],
        "skipped": [redact.text(reason) for reason in found.skipped],
        "notes": found.notes,
        "files": change.written,
        "dry_run": dry_run,
    }


def _owner_of(path: str) -> str | None:
    """The project that a source speaks of: the repository it lies in, or for auto memory, its sessions' folder."""
    full = os.path.realpath(path)
    inside = projects.relative(full, os.path.realpath(locations.transcripts_folder()))
    if inside:
        slug = inside.partition("/")[0]
        for transcript in corpus.find([os.path.join(locations.transcripts_folder(), slug)], subagents=False)[-3:]:
            if folder := transcripts.read(transcript, words=False).cwd:
                return projects.key_for(folder)
        here = projects.find(os.getcwd())
        return here.key if here and re.sub(r"[^A-Za-z0-9]", "-", here.key) == slug else slug.rpartition("-")[2]
    if projects.relative(full, os.path.realpath(places.config_folder())):
        return None
    found = projects.find(full if os.path.isdir(full) else os.path.dirname(full))
    return found.key if found else None


def _tell_apart(rows: list[Row]) -> None:
    """A title that is one word, or that two different records share, is only a topic. The detail is the record."""
    details: dict[str, set[str]] = {}
    for row in rows:
        details.setdefault(str(row["pattern"]).casefold(), set()).add(str(row.get("why")))
    for row in rows:
        title = str(row["pattern"])
        if "why" in row and (len(details[title.casefold()]) > 1 or (title.isascii() and " " not in title)):
            row["pattern"] = plain.line(
                f"{title}: {row['why']}" if row["pattern"] else row["why"], limits.PATTERN_CHARACTERS
            )


class _Importer:
    def __init__(self, change: Change, found: Found, owner: str | None, scope: str | None) -> None:
        self.change, self.found, self.owner, self.scope = change, found, owner, scope
        self.added: list[Pattern] = []
        self.unchanged = 0
        self.tombstones = Tombstones(change.store)
        self.named: dict[str, list[str]] = {}
        for key in dict.fromkeys([*change.store.scopes[1:], *change.catalog.projects()]):
            self.named.setdefault(os.path.basename(key).lower(), []).append(key)

    def place(self, given: object) -> tuple[str | None, list[str]]:
        """The project, or for a name that fits no one project, a tag that holds the name."""
        if self.scope:
            return self.change.store.project_key if self.scope == "project" else None, []
        name = str(given or self.owner or "")
        if not name or name.lower() in ("global", "all"):
            return None, []
        if os.path.isabs(name):
            return projects.key_for(name), []
        fitting = self.named.get(name.lower(), [])
        return (fitting[0], []) if len(fitting) == 1 else (None, [f"project:{name}"])

    def patterns(self) -> None:
        ids: dict[str, str] = {}
        linking = []
        if not self.found.keeps_ids:
            _tell_apart(self.found.records)
        for row in self.found.records:
            try:
                identifier, is_new = self._own(row) if self.found.keeps_ids else self._foreign(row)
            except (BadInput, ValueError) as error:
                self.found.skipped.append(
                    f"{plain.line(redact.text(str(row.get('pattern'))[:5000]), 60)!r}: "
                    f"{str(error).removesuffix(' Nothing was saved.')}"
                )
                continue
            self.unchanged += not is_new
            if not self.found.keeps_ids:
                ids[str(row.get("key"))] = identifier
                linking += [(identifier, row)] if is_new and (row.get("successor") or row.get("links")) else []
        for identifier, row in linking:
            links: dict[str, Any] = {
                name: [ids[str(key)] for key in keys if str(key) in ids] for name, keys in row.get("links", {}).items()
            }
            if ids.get(str(row.get("successor", "-")), identifier) != identifier:
                links["superseded_by"] = ids[str(row["successor"])]
            if stored := self.change.stored(identifier):
                self.change.put(stored | cast(Pattern, links))

    def _own(self, row: Row) -> tuple[str, bool]:
        pattern = records.pattern_from(redact.value(row))
        if known := self.change.stored(pattern["id"]):
            if known["pattern"] != pattern["pattern"]:
                raise BadInput("the store has other words under this id, and keeps them")
            return pattern["id"], False
        if self.scope:
            pattern.pop("project", None)
            pattern |= {"project": project} if (project := self.place(None)[0]) else {}
        if not self.found.backup and (
            same := adding.find_same(self.change, pattern["pattern"], pattern.get("project"))
        ):
            return same, False
        return self._put(pattern), True

    def _foreign(self, row: Row) -> tuple[str, bool]:
        text = adding.clean_text(str(row["pattern"] or ""))
        project, tags = self.place(row.get("project"))
        # The id comes from the source's words, so a repeat finds the pattern even after it was edited here.
        identifier = str(
            uuid.uuid5(
                uuid.NAMESPACE_URL,
                f"{records.id_for(text)} {row.get('project') or self.owner} {self.scope and project}",
            )
        )
        if self.change.stored(identifier):
            return self._enrich(identifier, row), False
        for memory in self.change.catalog.worded(text, ["", project or ""]):
            named = {tag for tag in memory.fields.get("tags", ()) if tag.startswith("project:")}
            if (
                (memory.fields.get("kind") == "todo") == (row.get("kind") == "todo")
                and (not named or named == set(tags))
                and (memory.is_active or not row.get("active", True) or not self.change.is_new(memory.id))
            ):
                return self._enrich(memory.id, row), False
        fields = {name: value for name, value in row.items() if name not in _TRANSIENT}
        for name in ("created_at", "last_seen", "lastAccessed"):
            if name in fields:
                fields[name] = clock.stamp(clock.parse(str(fields[name])))
        pattern = (
            records.new_pattern(text, fields.get("created_at"))
            | cast(Pattern, fields)
            | {"id": identifier, "pattern": text}
        )
        if "confidence" not in fields:
            pattern["confidence"] = adding.least_confidence(int(pattern["occurrences"]))
        if project:
            pattern["project"] = project
        if tags:
            pattern["tags"] = [*pattern.get("tags", ()), *tags]
        if check_in := row.get("check_in"):
            with contextlib.suppress(ValueError):
                offset = re.fullmatch(r"\+(\d{1,4})d", check_in)
                pattern["review_by"] = clock.stamp(
                    clock.parse(pattern["created_at"]) + timedelta(int(offset[1])) if offset else clock.parse(check_in)
                )[:10]
        return self._put(pattern), True

    def _enrich(self, identifier: str, row: Row) -> str:
        """A known pattern gains the reason, evidence, count and privacy that it lacks, and loses nothing."""
        if known := self.change.stored(identifier):
            gained = {name: row[name] for name in _GAINED if name in row and name not in known}
            if isinstance(row.get("occurrences"), int) and row["occurrences"] > known["occurrences"]:
                gained["occurrences"] = row["occurrences"]
            if "promoted_at" in known and gained.pop("private", None):
                self.found.notes.append(f"{identifier[:8]} is private in the source, but has been a rule here.")
            self.change.put(known | cast(Pattern, gained))
        return identifier

    def _put(self, pattern: Pattern) -> str:
        if self.tombstones.cover(pattern["pattern"], ""):
            raise BadInput("it was purged from this store")
        if self.change.store.actor.is_agent:
            pattern = pattern | {"status": "claim"}
        self.added.append(self.change.put(pattern))
        return pattern["id"]

    def entries(self, diary: Diary) -> int:
        added = 0
        author = f"{entries.BY_CLAUDE}\n\n" if self.change.store.actor.is_agent else ""
        seen: dict[str, list[str]] = {}
        for row in self.found.entries:
            text, at = notes.clean(str(row["text"])), entries.moment(str(row.get("date")))
            if not at or not text:
                self.found.skipped.append(
                    f"a note dated {row.get('date')}: {'it is empty' if at else 'that is not a date'}"
                )
                continue
            day = at[:10]
            if day not in seen:
                seen[day] = [
                    diary.read(one["name"]).text for one in diary.listed("name LIKE ? AND digest != ''", f"{day}%")
                ]
            if not any(text in known for known in seen[day]):
                seen[day].append(text)
                given = entries.Entry("", text)
                heading = entries.heading(
                    at, given.session or row.get("session"), given.folder or self.place(row.get("project"))[0], ""
                )
                notes.append(self.change, diary.new_name(day), f"{heading}\n{author}{text}\n")
                added += 1
        return added
