"""Keeps one diary entry for each session, reading only the transcript's new bytes."""

from __future__ import annotations

import os

from claude_memory import clock, limits
from claude_memory.claude_code import transcripts
from claude_memory.errors import Unusable
from claude_memory.store import entry as entries
from claude_memory.store import files
from claude_memory.store import project as projects
from claude_memory.store.diary import Diary
from claude_memory.store.tombstones import Tombstones

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from claude_memory.claude_code.transcripts import Transcript
    from claude_memory.store.entry import Line
    from claude_memory.store.home import Store

    Digest = tuple[Transcript, list[Line]]

_BATCH = 100
_WORTH_AN_OFFSET = 256 * 1024


def digested(path: str, offset: int, **options: Any) -> Digest:
    transcript = transcripts.read(path, offset, **options)
    lines: list[Line] = []
    if transcript.events:
        from claude_memory.diary import digest

        found = projects.find(transcript.cwd) if transcript.cwd else None
        lines = digest.lines(transcript, found.root if found else transcript.cwd)
    transcript.events = []
    return transcript, lines


def session(
    store: Store, path: str, identifier: str, is_open: bool = True, deadline: float | None = None
) -> Transcript | None:
    """Brings one session's entry up to date."""
    _require_settings(store)
    diary = Diary(store)
    # With half an index, the session's entry might be missed and written twice.
    if not os.path.isfile(path) or not diary.is_current:
        return None
    known = diary.of_session(identifier)
    transcript, lines = digested(path, known[0].get("offset", 0) if known else 0, deadline=deadline)
    transcript.session = identifier
    with store:
        _save(diary, [(transcript, lines)], is_open)
    return transcript


def _require_settings(store: Store) -> None:
    """Unreadable settings may hold an exclusion, so nothing is recorded until they are mended."""
    if store.settings is not None and (error := store.cache.info("settings").get("error")):
        raise Unusable(error)


def _read_new(offsets: dict[str, int], path: str) -> Digest:
    from claude_memory.claude_code import corpus

    return digested(path, offsets.get(_stem(path), 0), loads=corpus.fast_loads())


def _stem(path: str) -> str:
    return os.path.basename(path).removesuffix(".jsonl")


def history(store: Store, paths: list[str], progress: Callable[[int, int], None] | None = None) -> dict[str, Any]:
    from functools import partial

    from claude_memory.claude_code import corpus

    _require_settings(store)
    found = corpus.find(paths, subagents=False)
    diary = Diary(store)
    offsets = {listed["session"]: listed.get("offset", 0) for listed in diary.listed(order="name DESC")}
    fresh = [path for path in found if offsets.get(_stem(path)) != os.path.getsize(path)]
    totals: dict[str, Any] = {
        "transcripts": len(found),
        "entries": [],
        "excluded": 0,
        "unknown_records": 0,
        "invalid_lines": 0,
        "unreadable": [],
    }
    batch: list[Digest] = []
    for done, (transcript, lines) in enumerate(corpus.each(partial(_read_new, offsets), fresh), 1):
        totals["unknown_records"] += transcript.unknown
        totals["invalid_lines"] += transcript.invalid
        totals["excluded"] += store.excludes(transcript.cwd)
        if transcript.is_unreadable:
            totals["unreadable"].append(transcript.path)
        if _stem(transcript.path) in offsets or not transcript.session or len(_stem(transcript.path)) == 36:
            transcript.session = _stem(transcript.path)
        batch.append((transcript, lines))
        if len(batch) == _BATCH or done == len(fresh):
            with store:
                totals["entries"] += _save(diary, batch, None)
            batch = []
        if progress:
            progress(done, len(fresh))
    return totals


def _save(diary: Diary, digests: list[Digest], is_open: bool | None) -> list[str]:
    """Returns the entries that were written. With `is_open` None, an entry's state stays as it is."""
    texts: dict[str, bytes] = {}
    seen: dict[str, str] = {}
    names: dict[str, str] = {}
    diary.refresh()
    tombstones = Tombstones(diary.store)
    marks = set(tombstones.marks)
    for transcript, lines in digests:
        name = names.get(transcript.session) or next(
            (listed["name"] for listed in diary.of_session(transcript.session)), None
        )
        if name and name not in texts:
            seen[name] = files.fingerprint(os.path.join(diary.folder, name))
        data = (texts.get(name) or diary.raw(name)) if name else b""
        text = data.decode(errors="surrogateescape")
        before = entries.Entry(name or "", text)
        if (
            diary.store.excludes(transcript.cwd)
            or diary.store.excludes(before.folder)
            or len(data) > limits.DIARY_BYTES
        ):
            continue
        excluded = {folder for folder in {line.folder for line in lines} if diary.store.excludes(folder)}
        lines = _new_lines(diary, before, [line for line in lines if line.folder not in excluded], marks, tombstones)
        state = before.is_open if is_open is None else is_open
        if not lines and (
            not name or (state == before.is_open and transcript.offset - before.offset < _WORTH_AN_OFFSET)
        ):
            continue
        if not name:
            started = entries.moment(transcript.started) or clock.stamp()
            name = diary.new_name(started[:10])
            found = projects.find(transcript.cwd) if transcript.cwd else None
            text = entries.heading(
                started, transcript.session, found.key if found else transcript.cwd, transcript.branch
            )
        updated = max(entries.moment(transcript.updated), before.updated) or clock.stamp()
        text = entries.extended(text, lines, transcript.offset, updated, state)
        names[transcript.session], texts[name] = name, text.encode(errors="surrogateescape")
    if texts:
        diary.save(texts, {name: seen[name] for name in seen if name in texts})
    return list(texts)


def _new_lines(
    diary: Diary, before: entries.Entry, lines: list[Line], marks: set[str], tombstones: Tombstones
) -> list[Line]:
    """Leaves out what is there already, turns that a fork copied, and what was purged."""
    present = {(line.kind, line.text) for line in before.lines}
    kept, copied = [], False
    for line in lines:
        line.text = line.text.encode(errors="replace").decode()
        if line.mark:
            copied = line.mark in marks or diary.holds_mark(line.mark)
            marks.add(line.mark)
        elif (line.kind, line.text) in present:
            continue
        if not copied and not (tombstones.texts and _was_purged(line, tombstones)):
            present.add((line.kind, line.text))
            kept.append(line)
    return kept


def _was_purged(line: Line, tombstones: Tombstones) -> bool:
    texts = entries.sentences(line.text)
    return any(tombstones.cover(text, line.at) for text in texts)
