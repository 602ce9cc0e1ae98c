"""Purges a text from every file that we keep."""

import json
import os
import re
from collections.abc import Callable
from typing import Any, cast

from claude_memory.changes import archive, history, processed
from claude_memory.changes.change import Change
from claude_memory.changes.receipt import receipt
from claude_memory.core import clock, files
from claude_memory.core.errors import NotFound
from claude_memory.core.models import Pattern
from claude_memory.index.catalog import DOC
from claude_memory.index.diary import NEW, Diary
from claude_memory.rules import membership
from claude_memory.rules.publish import publish_changed
from claude_memory.store import tombstones
from claude_memory.store.entry import Entry
from claude_memory.store.store import Store
from claude_memory.text import plain, terms

Scrub = Callable[[str], str]
# Another pattern's own wording is the user's to purge, so it is named and not cut.
_OWN_WORDING = ("pattern", "rule", "wordings", "id", "file", "name", "project")
_LONG_ENOUGH = 20


def purge(store: Store, identifier: str) -> dict[str, Any]:
    diary = Diary(store)
    with Change(store, None) as change:
        pattern = subject(change, identifier)
        key, texts = pattern["id"], _texts(change, pattern)
        expression = _expression(texts)

        def scrub(text: str) -> str:
            return expression.sub(tombstones.PURGED, text)

        checked_in = any(file.root for file in membership.holders(change, pattern))
        membership.withdraw(change, pattern)
        _drop_earlier_lines(change, key, expression)
        change.delete(key)
        mentioning = _scrub_others(change, scrub)
        moves = publish_changed(change)
        marks = _scrub_files(change, diary, key, scrub)
        stones = tombstones.Tombstones(store)
        stones.texts.update(dict.fromkeys(map(tombstones.digest, texts), clock.stamp()))
        stones.marks += marks
        change.write(store.path(tombstones.FILE_NAME), files.json_file(stones.document))
        record = {
            "change": os.urandom(6).hex(),
            "at": clock.stamp(),
            "action": "purge",
            "by": store.actor.name,
            "final": True,
        }
        change.append(history.FILE_NAME, json.dumps(record) + "\n", undoable=False)
    # Deleted rows linger in a database file.
    store.discard_cache()
    moved = [move._replace(rule=tombstones.PURGED) if move.id == key else move for move in moves]
    return {
        "purged": key,
        "still_in_patterns": mentioning,
        "was_checked_in": checked_in,
        "receipt": receipt(change, moved),
    }


def subject(change: Change, identifier: str) -> Pattern:
    """What is to be purged. After an undo or a hand edit, history may be the only place that still holds it."""
    try:
        return membership.local(change, identifier)
    except NotFound:
        steps = (step for record in history.newest_first(change.store, identifier) for step in record["patterns"])
        past = {step["id"]: step["after"] or step["before"] for step in steps if step["id"].startswith(identifier)}
        if len(past) != 1 or not identifier:
            raise
        return cast(Pattern, past.popitem()[1])


def _texts(change: Change, pattern: Pattern) -> list[str]:
    versions: list[Any] = [pattern, *(file.rules[pattern["id"]] for file in membership.holders(change, pattern))]
    for record in history.newest_first(change.store, pattern["id"]):
        steps = [
            step for step in (*record.get("patterns", ()), *record.get("rules", ())) if step["id"] == pattern["id"]
        ]
        versions += [step[side] for step in steps for side in ("before", "after") if step[side]]
    texts = []
    for one in versions:
        texts += [
            one.get("pattern"),
            one.get("rule"),
            *one.get("wordings", ()),
            *(seen.get("quote") for seen in one.get("sightings", ())),
        ]
        texts += [one["why"]] if len(one.get("why", "")) >= _LONG_ENOUGH else []
    return sorted({text for text in texts if text}, key=len, reverse=True)


def _expression(texts: list[str]) -> re.Pattern[str]:
    """Matches each text in any letter case, spacing, emphasis and articles, and as it is escaped in Markdown."""
    choices = []
    for text in dict.fromkeys([*map(plain.markdown, texts), *texts]):
        every = (text.rstrip(".!") or text).split()
        words = [word for word in every if word.lower() not in ("the", "a", "an")] or every
        body = r"[*_]{0,2}[\s↵]+(?:(?:the|an?)\s+)?[*_]{0,2}".join(
            re.sub("['’]", "['’]", re.escape(word)) for word in words
        )
        choices.append(body if terms.unspaced(text[0]) else rf"(?<!\w){body}(?!\w)")
    return re.compile("|".join(choices), re.IGNORECASE)


def _drop_earlier_lines(change: Change, key: str, expression: re.Pattern[str]) -> None:
    """Lines that a later one shadows, and lines that can't be read, are in the file but not in the cache."""
    path = change.store.patterns_file
    counted = {
        row[0] for row in change.store.cache.rows("SELECT raw FROM items JOIN docs USING (n) WHERE source = 'patterns'")
    }
    kept = []
    for line in (change.read(path) or b"").split(b"\n"):
        text = line.decode(errors="surrogateescape")
        if line.removeprefix(files.BOM).strip() in counted:
            kept.append(line)
        elif not re.search(rf'"id": ?"{re.escape(key)}"', text):
            kept.append(expression.sub(tombstones.PURGED, text).encode(errors="surrogateescape"))
    if change.read(path) is not None:
        change.write(path, b"\n".join(kept))


def _scrubbed(value: Any, scrub: Scrub) -> Any:
    if isinstance(value, dict):
        return {
            name: item
            if name in _OWN_WORDING
            else list(map(scrub, item))
            if name in ("tags", "cues") and isinstance(item, list)
            else _scrubbed(item, scrub)
            for name, item in value.items()
        }
    if isinstance(value, list):
        return [_scrubbed(item, scrub) for item in value]
    # A lone word is a date, a kind or a status more often than it is prose.
    return scrub(value) if isinstance(value, str) and (" " in value or not value.isascii()) else value


def _scrub_others(change: Change, scrub: Scrub) -> list[str]:
    mentioning = []
    for (doc,) in change.store.cache.rows(f"SELECT {DOC} FROM items JOIN docs USING (n) WHERE source = 'patterns'"):
        other = json.loads(doc)
        if (cleaned := _scrubbed(other, scrub)) != other:
            change.put(cleaned)
            membership.hand_on(
                change, cleaned, [name for name in ("why", "cues") if cleaned.get(name) != other.get(name)]
            )
        if any(scrub(text) != text for text in (other["pattern"], *other.get("wordings", ()))):
            mentioning.append(other["id"])
    return mentioning


def _scrubbed_history(text: str, key: str, scrub: Scrub) -> str:
    kept = []
    for line in filter(str.strip, text.split("\n")):
        try:
            record = json.loads(line)
            steps = {
                name: [step for step in record[name] if step["id"] != key]
                for name in ("patterns", "rules")
                if name in record
            }
        except (ValueError, TypeError, KeyError):
            kept.append("" if key in line else scrub(line))
            continue
        emptied = (
            any(record[name] for name in steps)
            and not any(steps.values())
            and not record.get("appended")
            and "undoes" not in record
        )
        kept.append("" if emptied else files.json_line(_scrubbed(record | steps, scrub)).decode())
    return "".join(f"{line}\n" for line in kept if line)


def _scrub_files(change: Change, diary: Diary, key: str, scrub: Scrub) -> list[str]:
    """Returns the marks of the user's lines that held the text."""
    store, marks, states = change.store, [], []

    def cleaned(name: str, text: str) -> str:
        return _scrubbed_history(text, key, scrub) if name == history.FILE_NAME else scrub(text)

    listed = {os.path.join("diary", one["name"]): one for one in diary.listed()}
    for name in (
        history.FILE_NAME,
        *store.names_in("diary"),
        *store.names_in("reflections"),
        *store.names_in(archive.FOLDER),
    ):
        data = change.read(store.path(name)) or b""
        if name.startswith(archive.FOLDER):
            contents = {file: [cleaned(file, side) for side in sides] for file, sides in archive.unpack(data).items()}
            change.write(store.path(name), archive.pack(contents))
            continue
        before = data.decode(errors="surrogateescape")
        after = cleaned(name, before)
        if after != before or name == history.FILE_NAME:
            change.write(store.path(name), after.encode(errors="surrogateescape"))
            if name in listed:
                marks += [
                    line.mark for line in Entry(name, before).words if line.mark and scrub(line.text) != line.text
                ]
                states.append((listed[name]["name"], Entry(name, after).digest, listed[name]["reflected"]))
    if read := [state for state in states if state[2] != NEW]:
        processed.log(change, read, "purge")
    return marks
