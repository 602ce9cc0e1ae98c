"""Settles names before a merge. What has not left this machine gives way, so no other has to rename anything."""

import json
import re

from claude_memory.core.memory import limits_of
from claude_memory.diary.entry import Entry
from claude_memory.sharing.sync.local import Local
from claude_memory.sharing.sync.snapshot import Record, Records, Snapshot, as_bytes, as_text
from claude_memory.store import history
from claude_memory.text import sameness

_NUMBERED = re.compile(r"(.*?)(?:(?<!\d{4}-\d\d)-\d+)?(\.\w+)")
_SHORTEST_UNMISTAKABLE_ID = 32


def documents(local: Local, theirs: Snapshot) -> dict[str, str]:
    """New paths for our entries and reports: a free one after a clash, or the one that their session has there."""
    ours, base = local.snapshot.documents, local.base.documents

    def session(blob: str) -> str:
        return str(Entry("", as_text(local.codec.blobs[blob][:4000])).session)

    arrived = {path: blob for path, blob in theirs.documents.items() if blob not in (base.get(path), ours.get(path))}
    unsent = [path for path, blob in ours.items() if blob not in (base.get(path), theirs.documents.get(path))]
    by_session = {session(blob): path for path, blob in arrived.items() if path not in base} if unsent else {}
    taken, moves = {*ours, *base, *theirs.documents}, {}
    for path in sorted(unsent):
        own = session(ours[path])
        if path in arrived and own == session(arrived[path]) and (own or path in base):
            continue
        target = by_session.pop(own, None) if own and path not in base else None
        if target and (target not in ours or target in unsent and session(ours[target]) != own):
            moves[path] = target
        elif path in arrived:
            moves[path] = _free(path, taken)
            taken.add(moves[path])
    return moves


def _free(path: str, taken: set[str]) -> str:
    parts = _NUMBERED.fullmatch(path)
    assert parts, "a document's name has an ending"
    names = (f"{parts[1]}-{number}{parts[2]}" for number in range(2, len(taken) + 3))
    return next(name for name in names if name not in taken)


def twins(local: Local, theirs: Snapshot) -> dict[str, str]:
    """Their id for each lesson that both sides have learned since they last met."""
    ours = local.snapshot

    def new(side: Snapshot, other: Snapshot) -> Records:
        keys = sorted(side.patterns.keys() - other.patterns.keys() - local.base.patterns.keys())
        return {key: side.patterns[key] for key in keys if side.patterns[key].get("kind") != "todo"}

    arrived = new(theirs, ours)
    unsent = new(ours, theirs) if arrived else {}
    by_words = {_words(pattern): key for key, pattern in arrived.items()} if unsent else {}
    found = {}
    for key, pattern in unsent.items():
        # A repository's rules file names it by its id, and is not ours to change.
        may_be_checked_in = "promoted_at" in pattern and "project" in pattern and key not in ours.rules
        is_free = len(key) >= _SHORTEST_UNMISTAKABLE_ID and not may_be_checked_in and key not in local.held["patterns"]
        if is_free and (twin := by_words.pop(_words(pattern), None)):
            found[key] = twin
    return found


def _words(pattern: Record) -> tuple[object, ...]:
    return pattern.get("project", ""), sameness.key(pattern["pattern"]), limits_of(pattern)


def move(local: Local, paths: dict[str, str]) -> None:
    ours = local.snapshot
    ours.documents = {paths.get(path, path): blob for path, blob in ours.documents.items()}
    local.held["documents"] = {paths.get(path, path) for path in local.held["documents"]}


def refer(local: Local, paths: dict[str, str], ids: dict[str, str]) -> None:
    """Brings what names a renumbered document or a twin up to date."""
    names = ids | {old.partition("/")[2]: new.partition("/")[2] for old, new in paths.items()}
    if not names:
        return
    mention = re.compile(rf"(?:{'|'.join(map(re.escape, names))})(?![\w-])")

    def replacement(found: re.Match[str]) -> str:
        is_part_of_a_name = re.fullmatch(r"[\w-]", found.string[found.start() - 1 : found.start()])
        return found[0] if is_part_of_a_name else names[found[0]]

    def renamed(text: str) -> str:
        return mention.sub(replacement, text)

    def in_records(records: Records, base: Records) -> Records:
        return {
            ids.get(key, key): one if one == base.get(key) else json.loads(renamed(json.dumps(one, ensure_ascii=False)))
            for key, one in records.items()
        }

    ours, base = local.snapshot, local.base
    ours.patterns, ours.rules = in_records(ours.patterns, base.patterns), in_records(ours.rules, base.rules)
    for path, lines in ours.logs.items():
        shared = set(base.logs.get(path, ()))
        ours.logs[path] = [line if line in shared else renamed(line) for line in lines]
    for path, blob in ours.documents.items():
        if path.startswith("reflections/") and blob != base.documents.get(path):
            ours.documents[path] = local.keep(as_bytes(renamed(as_text(local.codec.blobs[blob]))))
    # `undo`, `show` and a purge find a pattern's past by these names.
    file = local.store.path(history.FILE_NAME)
    if data := local.change.read(file):
        local.change.write(file, as_bytes(renamed(as_text(data))))
