"""Keeps one diary entry for each session, reading only the transcript's new bytes."""

from __future__ import annotations

import os
from collections.abc import Callable

from claude_memory.core import clock, files, limits, projects
from claude_memory.core.errors import Unusable
from claude_memory.core.transcript import Act, Transcript, in_parallel
from claude_memory.diary import entry as entries
from claude_memory.diary.deduplicating import Merger
from claude_memory.diary.diary import Diary
from claude_memory.diary.entry import Line
from claude_memory.light_typing import TYPE_CHECKING, Any, NamedTuple
from claude_memory.store.index.entries import Listing
from claude_memory.store.store import Store

if TYPE_CHECKING:
    from claude_memory.core.client import Client

_BATCH = 100
_UUID_CHARACTERS = 36
_WORTH_AN_OFFSET = 256 * 1024


class Start(NamedTuple):
    """Where a session's entry left off."""

    offset: int = 0
    written: float = 0


class Digest(NamedTuple):
    transcript: Transcript
    lines: list[Line]
    last_act: Line | None


class Captured:
    def __init__(self, transcripts: int) -> None:
        self.transcripts = transcripts
        self.entries: list[str] = []
        self.unreadable: list[str] = []
        self.excluded = self.unknown_records = self.invalid_lines = 0

    def as_data(self) -> dict[str, Any]:
        return vars(self)


def digested(client: Client, path: str, start: Start, **options: Any) -> Digest:
    transcript = client.transcripts.read(path, start.offset, **options)
    transcript.acts[:0] = _delegated(client, path, start.written, **options)
    result = Digest(transcript, [], None)
    if transcript.acts:
        from claude_memory.diary import digest

        folder = transcript.cwd or transcript.acts[0].cwd
        found = projects.find(folder) if folder else None
        root = found.root if found else folder
        result = Digest(transcript, digest.lines(transcript, root), digest.last_act(transcript, root))
    transcript.acts = []
    return result


def _delegated(client: Client, path: str, since: float, **options: Any) -> list[Act]:
    """The edits of those subagents that have worked since then."""
    edits = []
    for file in client.transcripts.of_subagents(path, since):
        for act in client.transcripts.read(file, words=False, **options).acts:
            if act.tool_kind == "write":
                act.kind = "delegated"
                edits.append(act)
    return edits


def _start(diary: Diary, listed: Listing) -> Start:
    path = os.path.join(diary.folder, listed.name)
    offset = listed.offset
    return Start(offset, os.path.getmtime(path) if offset and os.path.exists(path) else 0)


def session(
    store: Store, path: str, identifier: str, is_open: bool = True, deadline: float | None = None, is_own: bool = False
) -> Transcript | None:
    """Brings one session's entry up to date. `is_own` says that this process was started by that session."""
    _require_settings(store)
    diary = Diary(store)
    # With half an index, the session's entry might be missed and written twice.
    if not os.path.isfile(path) or not diary.is_current:
        return None
    known = diary.whole_listing(identifier)
    digest = digested(store.client, path, _start(diary, known[0]) if known else Start(), deadline=deadline)
    digest.transcript.session = identifier
    if is_own and store.is_scripted(store.client.scripted_by()):
        for line in digest.lines:
            line.kind = "scripted" if line.mark else line.kind
    with store:
        _save(diary, [digest], is_open)
    return digest.transcript


def _require_settings(store: Store) -> None:
    """Raises if the settings can't be read: they may hold an exclusion, so nothing is recorded meanwhile."""
    if store.settings_error:
        raise Unusable(store.settings_error)


def _read_new(client: Client, starts: dict[str, Start], path: str) -> Digest:
    return digested(client, path, starts.get(client.transcripts.session_of(path), Start()), in_bulk=True)


def _starts(diary: Diary, sessions: set[str]) -> dict[str, Start]:
    return {one.session: _start(diary, one) for one in reversed(diary.whole_listing()) if one.session in sessions}


def _has_news(client: Client, path: str, start: Start | None) -> bool:
    if not start or start.offset != os.path.getsize(path):
        return True
    return bool(client.transcripts.of_subagents(path, start.written))


def history(store: Store, paths: list[str], progress: Callable[[int, int], None] | None = None) -> Captured:
    from functools import partial

    _require_settings(store)
    found = store.client.transcripts.find(paths, subagents=False)
    diary, session_of = Diary(store), store.client.transcripts.session_of
    starts = _starts(diary, set(map(session_of, found)))
    fresh = [path for path in found if _has_news(store.client, path, starts.get(session_of(path)))]
    totals = Captured(len(found))
    batch: list[Digest] = []
    for done, digest in enumerate(in_parallel(partial(_read_new, store.client, starts), fresh), 1):
        transcript = digest.transcript
        totals.unknown_records += transcript.unknown
        totals.invalid_lines += transcript.invalid
        totals.excluded += store.excludes(transcript.cwd)
        if transcript.is_unreadable:
            totals.unreadable.append(transcript.path)
        named = session_of(transcript.path)
        if named in starts or not transcript.session or len(named) == _UUID_CHARACTERS:
            transcript.session = named
        batch.append(digest)
        if len(batch) == _BATCH or done == len(fresh):
            with store:
                totals.entries += _save(diary, batch, None)
            batch = []
        if progress:
            progress(done, len(fresh))
    return totals


def _save(diary: Diary, digests: list[Digest], is_open: bool | None) -> list[str]:
    """Saves entries, and returns those that were written. With `is_open` None, an entry's state stays as it is."""
    texts: dict[str, bytes] = {}
    seen: dict[str, str] = {}
    names: dict[str, str] = {}
    diary.refresh()
    merger = Merger(diary)
    for digest in digests:
        transcript = digest.transcript
        name = names.get(transcript.session) or next(
            (listed.name for listed in diary.whole_listing(transcript.session)), None
        )
        if name and name not in texts:
            seen[name] = files.fingerprint(os.path.join(diary.folder, name))
        data = (texts.get(name) or diary.raw(name)) if name else b""
        text = data.decode(errors="surrogateescape")
        before = entries.Entry(name or "", text)
        # New bytes may begin in an excluded project that the session only visits.
        began = before.folder or transcript.cwd, before.repository, transcript.cwd if transcript.from_start else ""
        if any(map(diary.store.excludes, began)) or len(data) > limits.DIARY_BYTES:
            continue
        lines = _recordable(diary.store, digest.lines)
        if not transcript.from_start:
            _carry_over(before, lines)
        lines = merger.new_lines(before, lines)
        state = before.is_open if is_open is None else is_open
        has_moved = state != before.is_open or transcript.offset - before.offset >= _WORTH_AN_OFFSET
        if not lines and not (name and has_moved):
            continue
        if not name:
            started = entries.moment(transcript.started) or clock.stamp()
            name = diary.new_name(started[:10])
            text = entries.heading(started, transcript.session, transcript.cwd, transcript.branch, transcript.client)
            before = entries.Entry(name, text)
        _place(before, lines)
        updated = max(entries.moment(transcript.updated), before.updated) or clock.stamp()
        last_act = before.last_act
        if act := digest.last_act:
            last_act = "" if diary.store.excludes(act.folder) else merger.fit(act.text, act.at)
        text = entries.extended(text, lines, transcript.offset, updated, state, last_act)
        names[transcript.session], texts[name] = name, text.encode(errors="surrogateescape")
    if texts:
        diary.save(texts, {name: seen[name] for name in seen if name in texts})
    return list(texts)


def _recordable(store: Store, lines: list[Line]) -> list[Line]:
    excluded = {folder for folder in {line.folder for line in lines} if store.excludes(folder)}
    kept = [line for line in lines if line.folder not in excluded]
    for line in kept:
        if store.is_scripted(line.scripted_by):
            line.kind = "scripted"
    if excluded:
        # What Claude had just done may have been done there.
        for line in kept:
            line.after = ""
    return kept


def _carry_over(before: entries.Entry, lines: list[Line]) -> None:
    """Notes that words which open the new bytes came after what the last read ended with."""
    for line in lines:
        if line.mark and not line.after:
            line.after = before.last_act


def _place(entry: entries.Entry, lines: list[Line]) -> None:
    """Names the project of each new line that is not of the entry's own."""
    own = entry.project
    # An entry that was given to another project takes along what is still said in its folder.
    at_home = {own, projects.key_for(entry.folder) if os.path.isabs(entry.folder) else own}
    latest = entry.prompts[-1].project if entry.prompts else ""
    current = (projects.named(latest) if latest else None) or own
    for line in lines:
        project = _moved_to(line, current, own) or current
        line.project = "" if project in at_home else project
        if line.kind != "edited":  # To edit a file elsewhere is not to go there.
            current = project


def _moved_to(line: Line, current: str, own: str) -> str | None:
    if not os.path.isabs(line.folder):
        return None
    if found := projects.find(line.folder):
        return found.key
    # From a repository, a folder without git is only a scratch folder.
    if line.kind == "edited" or _is_repository(own):
        return None
    folder = os.path.realpath(line.folder)
    above = [one for one in (own, current) if os.path.isabs(one) and projects.is_within(folder, one)]
    if above or _is_repository(current):
        return above[0] if above else None
    return projects.plain_folder(folder)


def _is_repository(key: str) -> bool:
    """Whether the project is a repository. A folder that is gone is taken for one, as its worktrees may be gone too."""
    return bool(key) and (not os.path.isabs(key) or not os.path.isdir(key) or projects.find(key) is not None)
