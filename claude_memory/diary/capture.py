"""Copies what matters from transcripts into the diary: one entry for each session, from only the unread bytes."""

from __future__ import annotations

import os
from collections.abc import Callable

from claude_memory.core import clock, files, projects
from claude_memory.core.errors import Unusable
from claude_memory.core.transcript import Act, Transcript, map_in_parallel
from claude_memory.diary.deduplicating import LineDeduplicator
from claude_memory.diary.diary import Diary
from claude_memory.diary.entry import Entry, Line, format_entry_header, to_timestamp, with_captured_lines
from claude_memory.light_typing import TYPE_CHECKING, Any, NamedTuple
from claude_memory.store.index.entries import IndexedEntry
from claude_memory.store.store import Store

if TYPE_CHECKING:
    from claude_memory.core.client import Client
    from claude_memory.core.json_data import JsonObject

_SESSIONS_PER_BATCH = 100
_UUID_CHARACTERS = 36
# An entry that gains no line is rewritten, to store its new offset, only if that saves rereading this much.
_MIN_BYTES_TO_STORE_OFFSET = 256 * 1024


class ResumePoint(NamedTuple):
    """Where the last capture of a session stopped."""

    offset: int = 0  # in the transcript, in bytes
    entry_mtime: float = 0  # when the diary entry was last written


class TranscriptDigest(NamedTuple):
    """The diary lines for the unread part of a transcript."""

    transcript: Transcript  # without its acts
    lines: list[Line]
    last_act: Line | None  # what Claude did last, which the next prompt will follow


class CaptureTotals:
    """Counts of what a capture of past sessions read and wrote. The attribute names are the keys of its JSON."""

    def __init__(self, transcripts: int) -> None:
        self.transcripts = transcripts
        self.entries: list[str] = []  # the names of the entries that were written
        self.unreadable: list[str] = []  # the paths of the transcripts that have no record of a known shape
        self.excluded = 0
        self.unknown_records = 0
        self.invalid_lines = 0

    def as_data(self) -> JsonObject:
        return vars(self)


def capture_session(
    store: Store,
    transcript_path: str,
    session_id: str,
    is_open: bool = True,
    deadline: float | None = None,
    is_current_session: bool = False,
) -> Transcript | None:
    """Add the unread part of one session's transcript to its diary entry. Return None if that can't be done now.

    `is_current_session` says that the session started this process.
    """
    _require_readable_settings(store)
    diary = Diary(store)
    # With half an index, the session's entry might be missed and written twice.
    if not os.path.isfile(transcript_path) or not diary.is_current:
        return None

    resume_point = ResumePoint()
    listings = diary.list_including_excluded(session_id)
    if listings:
        resume_point = _resume_point_of_entry(diary, listings[0])
    digest = read_transcript_digest(store.client, transcript_path, resume_point, deadline=deadline)
    digest.transcript.session = session_id

    if is_current_session and store.is_unattended_run(store.client.scripted_by()):
        for line in digest.lines:
            if line.mark:  # Only a prompt has a mark.
                line.kind = "scripted"

    with store:
        _write_digests_to_diary(diary, [digest], is_open=is_open)
    return digest.transcript


def capture_past_sessions(
    store: Store, paths: list[str], progress: Callable[[int, int], None] | None = None
) -> CaptureTotals:
    """Capture every transcript under the paths, or every transcript of the client's if no path is given.

    `progress` is called with the number of transcripts done and the number to do.
    """
    from functools import partial

    _require_readable_settings(store)
    client = store.client
    transcript_paths = client.transcripts.find(paths, subagents=False)
    diary = Diary(store)
    session_ids = {client.transcripts.session_id_of(path) for path in transcript_paths}
    resume_points = _resume_points_by_session(diary, session_ids)
    changed_paths = [path for path in transcript_paths if _has_uncaptured_content(client, resume_points, path)]

    totals = CaptureTotals(len(transcript_paths))
    batch: list[TranscriptDigest] = []
    digests = map_in_parallel(partial(_read_digest_in_bulk, client, resume_points), changed_paths)
    for done_count, digest in enumerate(digests, 1):
        _count_transcript(totals, store, digest.transcript)
        digest.transcript.session = _choose_session_id(client, digest.transcript, resume_points)
        batch.append(digest)
        if len(batch) == _SESSIONS_PER_BATCH or done_count == len(changed_paths):
            with store:
                totals.entries += _write_digests_to_diary(diary, batch, is_open=None)
            batch = []
        if progress:
            progress(done_count, len(changed_paths))
    return totals


def read_transcript_digest(
    client: Client, transcript_path: str, resume_point: ResumePoint, **read_options: Any
) -> TranscriptDigest:
    """Read a transcript and its subagents' edits from the resume point on, and turn them into diary lines."""
    transcript = client.transcripts.read(transcript_path, resume_point.offset, **read_options)
    subagent_edits = _read_subagent_edits(client, transcript_path, resume_point.entry_mtime, **read_options)
    transcript.acts = subagent_edits + transcript.acts
    if not transcript.acts:
        return TranscriptDigest(transcript, lines=[], last_act=None)

    from claude_memory.diary import digest

    root = _project_root_or_folder(transcript.cwd or transcript.acts[0].cwd)
    lines = digest.transcript_to_lines(transcript, root)
    last_act = digest.describe_last_act(transcript, root)
    transcript.acts = []  # They are large, and the result may be sent to another process.
    return TranscriptDigest(transcript, lines, last_act)


def _project_root_or_folder(folder: str) -> str:
    """Return the root of the repository that holds the folder, or the folder itself if it is in none."""
    if folder:
        checkout = projects.find_checkout(folder)
        if checkout:
            return checkout.root
    return folder


def _read_subagent_edits(client: Client, transcript_path: str, since: float, **read_options: Any) -> list[Act]:
    """Return the file edits of the session's subagents whose transcripts have changed since the given time."""
    edits = []
    for subagent_path in client.transcripts.find_for_subagents(transcript_path, since):
        for act in client.transcripts.read(subagent_path, words=False, **read_options).acts:
            if act.tool_kind == "write":
                act.kind = "delegated"
                edits.append(act)
    return edits


def _require_readable_settings(store: Store) -> None:
    """Raise Unusable if the settings can't be read. They may exclude a project, so nothing is captured meanwhile."""
    if store.settings_error:
        raise Unusable(store.settings_error)


def _resume_point_of_entry(diary: Diary, listing: IndexedEntry) -> ResumePoint:
    """Return the transcript offset up to which a diary entry was captured, and when the entry was written."""
    entry_path = os.path.join(diary.folder, listing.name)
    if listing.offset and os.path.exists(entry_path):
        return ResumePoint(listing.offset, os.path.getmtime(entry_path))
    return ResumePoint(listing.offset)


def _resume_points_by_session(diary: Diary, session_ids: set[str]) -> dict[str, ResumePoint]:
    """Return where capture stopped for each of the sessions that has a diary entry."""
    resume_points = {}
    for listing in diary.list_including_excluded():
        if listing.session in session_ids and listing.session not in resume_points:
            resume_points[listing.session] = _resume_point_of_entry(diary, listing)
    return resume_points


def _has_uncaptured_content(client: Client, resume_points: dict[str, ResumePoint], transcript_path: str) -> bool:
    """True if the transcript was never captured, or if it or a subagent's transcript has changed since."""
    resume_point = resume_points.get(client.transcripts.session_id_of(transcript_path))
    if not resume_point or resume_point.offset != os.path.getsize(transcript_path):
        return True
    return bool(client.transcripts.find_for_subagents(transcript_path, resume_point.entry_mtime))


def _read_digest_in_bulk(
    client: Client, resume_points: dict[str, ResumePoint], transcript_path: str
) -> TranscriptDigest:
    """Turn the uncaptured part of a transcript into diary lines, with the parser that is faster for many files."""
    session_id = client.transcripts.session_id_of(transcript_path)
    return read_transcript_digest(client, transcript_path, resume_points.get(session_id, ResumePoint()), in_bulk=True)


def _count_transcript(totals: CaptureTotals, store: Store, transcript: Transcript) -> None:
    """Add a transcript's bad records to the totals, and count it if it is excluded or unreadable."""
    totals.unknown_records += transcript.unknown_count
    totals.invalid_lines += transcript.invalid_count
    if store.is_excluded(transcript.cwd):
        totals.excluded += 1
    if transcript.is_unreadable:
        totals.unreadable.append(transcript.path)


def _choose_session_id(client: Client, transcript: Transcript, resume_points: dict[str, ResumePoint]) -> str:
    """Return the session id in the transcript's path if that is known or is a UUID, or else the id in its records."""
    id_from_path = client.transcripts.session_id_of(transcript.path)
    if id_from_path in resume_points or len(id_from_path) == _UUID_CHARACTERS:
        return id_from_path
    return transcript.session or id_from_path


def _write_digests_to_diary(diary: Diary, digests: list[TranscriptDigest], *, is_open: bool | None) -> list[str]:
    """Add each digest's lines to its session's entry, and return the names of the entries that were written.

    `is_open` says whether the sessions are still running. With None, each entry keeps its state.
    """
    diary.refresh()
    batch = _EntryBatch(diary)
    for digest in digests:
        batch.add_digest(digest, is_open=is_open)
    return batch.write_entries()


class _EntryBatch:
    """Diary entries that are extended in memory, and then written all at once."""

    def __init__(self, diary: Diary) -> None:
        self._diary = diary
        self._deduplicator = LineDeduplicator(diary)
        self._new_contents: dict[str, bytes] = {}  # by entry name
        self._fingerprints: dict[str, str] = {}  # by entry name: of the file, when it was read
        self._names_by_session: dict[str, str] = {}

    def add_digest(self, digest: TranscriptDigest, *, is_open: bool | None) -> None:
        """Add a digest's new lines to the text of its session's entry, starting an entry if the session has none."""
        store = self._diary.store
        transcript = digest.transcript
        name, content = self._read_entry_of_session(transcript.session)
        text = content.decode(errors="surrogateescape")
        entry = Entry(name, text)
        if _began_in_excluded_project(store, entry, transcript) or len(content) > files.MAX_DIARY_BYTES:
            return

        lines = _without_excluded_lines(store, digest.lines)
        _mark_scripted_prompts(store, lines)
        if not transcript.from_start:
            _fill_in_preceding_act(lines, entry.last_act)
        lines = self._deduplicator.select_new_lines(entry, lines)

        if is_open is None:
            is_open = entry.is_open
        has_new_state = is_open != entry.is_open or transcript.offset - entry.offset >= _MIN_BYTES_TO_STORE_OFFSET
        needs_state_update = name and has_new_state
        if not lines and not needs_state_update:
            return

        if not name:
            started = to_timestamp(transcript.started) or clock.iso_timestamp()
            name = self._diary.reserve_entry_name(started[:10])
            text = format_entry_header(
                started, transcript.session, transcript.cwd, transcript.branch, transcript.client
            )
            entry = Entry(name, text)

        _assign_projects_to_lines(entry, lines)
        updated = max(to_timestamp(transcript.updated), entry.updated) or clock.iso_timestamp()
        last_act = self._last_act_to_store(entry, digest.last_act)
        new_text = with_captured_lines(text, lines, transcript.offset, updated, is_open, last_act)
        self._names_by_session[transcript.session] = name
        self._new_contents[name] = new_text.encode(errors="surrogateescape")

    def write_entries(self) -> list[str]:
        """Write the diary entries that the batch has changed, and return their names."""
        contents = self._new_contents
        if contents:
            fingerprints = {name: self._fingerprints[name] for name in self._fingerprints if name in contents}
            self._diary.write_captured_entries(contents, fingerprints)
        return list(contents)

    def _read_entry_of_session(self, session_id: str) -> tuple[str, bytes]:
        """Return the name and content of a session's entry, with the batch's changes. Both are empty if it has none."""
        name = self._names_by_session.get(session_id)
        if not name:
            listings = self._diary.list_including_excluded(session_id)
            if not listings:
                return "", b""
            name = listings[0].name

        if name in self._new_contents:
            return name, self._new_contents[name]
        self._fingerprints[name] = files.fingerprint(os.path.join(self._diary.folder, name))
        return name, self._diary.read_bytes(name)

    def _last_act_to_store(self, entry: Entry, new_last_act: Line | None) -> str:
        """Return the description of Claude's last act that the entry should keep. It is "" if excluded or purged."""
        if not new_last_act:
            return entry.last_act
        if self._diary.store.is_excluded(new_last_act.folder):
            return ""
        return self._deduplicator.blank_if_purged(new_last_act.text, new_last_act.at)


def _began_in_excluded_project(store: Store, entry: Entry, transcript: Transcript) -> bool:
    """True if the session started in a folder or repository that is excluded from memory."""
    if store.is_excluded(entry.folder or transcript.cwd) or store.is_excluded(entry.repository):
        return True
    # A read from the middle of a transcript may begin in an excluded project that the session only visits.
    return transcript.from_start and store.is_excluded(transcript.cwd)


def _without_excluded_lines(store: Store, lines: list[Line]) -> list[Line]:
    """Return the lines that did not happen in an excluded folder, without what they may quote from one."""
    for line in lines:
        if line.fix_folder and store.is_excluded(line.fix_folder):
            line.remove_fix()

    folders = {line.folder for line in lines} | {line.after_folder for line in lines if line.after_folder}
    excluded_folders = {folder for folder in folders if store.is_excluded(folder)}
    kept_lines = [line for line in lines if line.folder not in excluded_folders]
    if excluded_folders:
        # What Claude had just done may have been done in an excluded folder.
        for line in kept_lines:
            line.after = ""
    return kept_lines


def _mark_scripted_prompts(store: Store, lines: list[Line]) -> None:
    """Set the kind "scripted" on each prompt that came from an unattended run, and not from the user."""
    for line in lines:
        if store.is_unattended_run(line.scripted_by):
            line.kind = "scripted"


def _fill_in_preceding_act(lines: list[Line], last_act_of_previous_read: str) -> None:
    """Set `after` on the prompts that lack it, which followed the last act of the previous read of the transcript."""
    for line in lines:
        if line.mark and not line.after:
            line.after = last_act_of_previous_read


def _assign_projects_to_lines(entry: Entry, new_lines: list[Line]) -> None:
    """Set `project` on each new line to the project in which it happened, or to "" if that is the entry's project."""
    entry_project = entry.project
    home_projects: set[str | None] = {entry_project}
    if os.path.isabs(entry.folder):
        # If the entry was moved to another project, new lines from its original folder belong to that project too.
        home_projects.add(projects.key_for_folder(entry.folder))

    current_project = _project_of_last_prompt(entry) or entry_project
    for line in new_lines:
        line_project = _project_of_line_folder(line, current_project, entry_project) or current_project
        if line_project in home_projects:
            line.project = ""
        else:
            line.project = line_project
        if line.kind != "edited":  # Editing a file in another project does not move the session there.
            current_project = line_project


def _project_of_last_prompt(entry: Entry) -> str | None:
    """Return the project that the entry's last prompt names, or None if that prompt is of the entry's own project."""
    if entry.prompts and entry.prompts[-1].project:
        return projects.key_for_name(entry.prompts[-1].project)
    return None


def _project_of_line_folder(line: Line, current_project: str, entry_project: str) -> str | None:
    """Return the project of the folder in which a line happened, or None if the folder counts as no project."""
    if not os.path.isabs(line.folder):
        return None
    checkout = projects.find_checkout(line.folder)
    if checkout:
        return checkout.key

    # The folder has no git. For a session in a repository, that is only a scratch folder.
    if line.kind == "edited" or _is_repository(entry_project):
        return None
    folder = os.path.realpath(line.folder)
    for project in (entry_project, current_project):
        if os.path.isabs(project) and projects.is_within(folder, project):
            return project
    if _is_repository(current_project):
        return None
    return projects.key_for_non_git_folder(folder)


def _is_repository(project_key: str) -> bool:
    """True if the project is a git repository, and not a plain folder."""
    if not project_key:
        return False
    if not os.path.isabs(project_key):
        return True  # It is named after its remote.
    if not os.path.isdir(project_key):
        return True  # A folder that is gone is taken for a repository, since its worktrees may be gone too.
    return projects.find_checkout(project_key) is not None
