"""Writes notes and checkpoints into the diary, and runs the captures that hooks have not done yet."""

import os
from typing import NamedTuple

from claude_memory.core import clock, files
from claude_memory.core.errors import BadInput
from claude_memory.diary import capture
from claude_memory.diary.diary import Diary
from claude_memory.diary.entry import (
    NOTES_BY_CLAUDE_COMMENT,
    NOTES_BY_USER_COMMENT,
    Checkpoint,
    Entry,
    Line,
    escape_diary_comments,
    format_entry_header,
)
from claude_memory.store import inbox
from claude_memory.store.change import Change
from claude_memory.store.index.entries import EntryFilter, IndexedEntry
from claude_memory.store.store import Store
from claude_memory.text import plain, redact

_MAX_OPEN_SESSIONS_CAPTURED = 20
_HEADER_ALLOWANCE_BYTES = 4096  # so that notes of the largest allowed size still fit under an entry's header


class AddNotesResult(NamedTuple):
    """What adding notes to the diary did. The field names are the keys of its JSON."""

    outcome: str  # "added" for a new entry, "extended" or "unchanged"
    entry: str
    path: str
    files: list[str]  # that were written


class CheckpointResult(NamedTuple):
    """The checkpoint after an update, and the entry that holds it. The field names are the keys of its JSON."""

    checkpoint: Checkpoint | None
    entry: str | None
    files: list[str]  # that were written


def capture_latest_turns(store: Store, session_id: str | None) -> None:
    """Capture what a session has said so far, if capture is on and the session's transcript can be found."""
    if not session_id or not store.is_hook_enabled("capture"):
        return
    transcript_path = store.client.transcripts.find_for_session(session_id)
    if not transcript_path:
        return

    listings = Diary(store).of_session(session_id)
    is_open = not listings or listings[0].is_open
    capture.capture_session(
        store, transcript_path, session_id, is_open, is_current_session=session_id == store.client.current_session_id()
    )


def capture_open_sessions(store: Store, current_session_id: str | None) -> None:
    """Capture the current session and those that have not ended, since a killed session leaves prompts uncaptured."""
    capture_deferred_sessions_now(store)
    open_entries = Diary(store).select(
        EntryFilter(all_projects=True, only_open=True), limit=_MAX_OPEN_SESSIONS_CAPTURED
    )
    open_session_ids = [listing.session for listing in open_entries]
    for session_id in dict.fromkeys([current_session_id, *open_session_ids]):
        capture_latest_turns(store, session_id)


def capture_deferred_sessions_now(store: Store) -> None:
    """Run the captures that hooks deferred. They stay in the inbox, so that a hook still passes on their notices."""
    if not store.is_hook_enabled("capture") or store.is_read_only:
        return
    for event in inbox.deferred_captures(store):
        capture.capture_session(store, event.transcript, event.session, is_open=event.kind != "session_end")


def add_notes(store: Store, text: str, session_id: str | None, by_claude: bool) -> AddNotesResult:
    """Append Markdown notes to the session's diary entry, or start a new entry with them."""
    if len(text.encode(errors="replace")) > files.MAX_DIARY_BYTES:
        raise BadInput(f"A diary entry is limited to {files.MAX_DIARY_BYTES // files.MB} MB. Shorten it.")
    # The notes may have a header of their own, which names a session, a date or a project.
    notes = Entry("", sanitize_notes(text))
    if not notes.text:
        raise BadInput(
            "The entry is empty, or all of it is private. Nothing was saved; give Markdown on stdin or as a file."
        )
    store.refuse_if_excluded(store.folder)

    session_id = notes.session or session_id
    capture_latest_turns(store, session_id)
    author_comment = NOTES_BY_USER_COMMENT
    if by_claude or store.actor.is_agent:
        author_comment = NOTES_BY_CLAUDE_COMMENT

    diary = Diary(store)
    with Change(store, "diary add") as change:
        diary.refresh()
        entry_name, old_text = _find_or_start_entry(change, diary, session_id, notes)
        is_duplicate = notes.text in old_text
        if not is_duplicate:
            append_to_entry(change, entry_name, f"\n{author_comment}\n\n{notes.text}\n")

    if is_duplicate:
        outcome = "unchanged"
    elif old_text:
        outcome = "extended"
    else:
        outcome = "added"
    return AddNotesResult(outcome, f"diary/{entry_name}", store.path("diary", entry_name), change.written_paths)


def sanitize_notes(text: str) -> str:
    """Return notes as they may be stored: without secrets or control characters, and with diary comments escaped."""
    printable_text = plain.strip_control_characters(redact.redact_text(text))
    return escape_diary_comments(printable_text).strip()


def append_to_entry(change: Change, entry_name: str, text: str) -> None:
    """Append text to a diary entry, with the entry's line endings. Raise BadInput if the entry would get too large."""
    relative_path = os.path.join("diary", entry_name)
    old_content = change.read(change.store.path(relative_path)) or b""
    if len(old_content) + len(text) > files.MAX_DIARY_BYTES + _HEADER_ALLOWANCE_BYTES:
        raise BadInput(
            f"{relative_path} would pass the limit of {files.MAX_DIARY_BYTES // files.MB} MB. Nothing was saved; "
            "shorten the notes."
        )

    if b"\r\n" in old_content:
        text = text.replace("\n", "\r\n")
    change.append(relative_path, text)


def _find_or_start_entry(change: Change, diary: Diary, session_id: str | None, notes: Entry) -> tuple[str, str]:
    """Return the name and the text of the session's diary entry. If it has none, start one, and return "" as text."""
    if session_id:
        listings = diary.list_including_excluded(session_id)
        if listings:
            listing = listings[0]
            change.store.refuse_if_excluded(listing.project)
            return listing.name, diary.read_unfiltered(listing.name).text
    return _start_entry(change, diary, session_id, notes), ""


def _start_entry(change: Change, diary: Diary, session_id: str | None, notes: Entry) -> str:
    """Write the header of a new diary entry, and return the entry's name.

    The time, folder and branch are those that the notes' own header gives, or else the current ones.
    """
    store = change.store
    store.refuse_if_excluded(notes.folder or store.folder)
    checkout = store.checkout
    if checkout:
        folder = notes.folder or checkout.main_root
        branch = notes.branch or checkout.branch
    else:
        folder = notes.folder or store.project_key or ""
        branch = notes.branch

    started_at = notes.started or clock.iso_timestamp()
    entry_name = diary.reserve_entry_name(started_at[:10])
    append_to_entry(change, entry_name, format_entry_header(started_at, session_id, folder, branch))
    return entry_name


def update_checkpoint(
    store: Store,
    session_id: str | None,
    task: str | None,
    done_steps: list[str],
    next_step: str | None,
    paths: list[str],
    finished: bool,
) -> CheckpointResult:
    """Add the given parts to a session's checkpoint, and return the checkpoint as it then stands.

    With no session, this works on the project's latest unfinished checkpoint.
    """
    lines = _build_checkpoint_lines(task, done_steps, next_step, paths, finished=finished)
    if lines:
        store.refuse_if_excluded(store.folder)
    capture_latest_turns(store, session_id)

    diary = Diary(store)
    with Change(store, "checkpoint") as change:
        diary.refresh()
        listing = _find_checkpoint_entry(diary, session_id, task)
        entry_name = None
        if listing:
            entry_name = listing.name
            if lines:
                _append_checkpoint_lines(change, entry_name, diary.read_unfiltered(entry_name).text, lines)
        elif lines:
            entry_name, _ = _find_or_start_entry(change, diary, session_id, notes=Entry("", ""))
            _append_checkpoint_lines(change, entry_name, "", lines)

    if not entry_name:
        return CheckpointResult(checkpoint=None, entry=None, files=[])
    return CheckpointResult(diary.read(entry_name).checkpoint(), f"diary/{entry_name}", change.written_paths)


def _build_checkpoint_lines(
    task: str | None, done_steps: list[str], next_step: str | None, paths: list[str], *, finished: bool
) -> list[Line]:
    """Return a diary line, such as "Task: ...", for each part of a checkpoint that is given."""
    kinds_and_values = [("task", task)]
    kinds_and_values += [("done", step) for step in done_steps]
    kinds_and_values.append(("next", next_step))
    kinds_and_values += [("file", path) for path in paths]

    lines = []
    for kind, value in kinds_and_values:
        if not value:
            continue
        if len(value) > files.MAX_PATTERN_CHARACTERS:
            raise BadInput(
                f"Each part of a checkpoint is limited to {files.MAX_PATTERN_CHARACTERS:,} characters. Shorten it."
            )
        lines.append(Line(kind, f"{kind.title()}: {redact.redact_text(value)}", clock.iso_timestamp()))

    if finished:
        lines.append(Line("finished", "Finished", clock.iso_timestamp()))
    return lines


def _find_checkpoint_entry(diary: Diary, session_id: str | None, task: str | None) -> IndexedEntry | None:
    """Return the session's entry. With no session, return the project's latest unfinished entry if its task matches."""
    if session_id:
        return diary.find(session_id)

    unfinished_entries = diary.select(EntryFilter(project=diary.store.project_key or "", only_unfinished=True))
    if not unfinished_entries:
        return None
    latest = unfinished_entries[0]
    if task and diary.summary(latest).checkpoint.task != task:
        return None  # Another task gets an entry of its own.
    return latest


def _append_checkpoint_lines(change: Change, entry_name: str, entry_text: str, lines: list[Line]) -> None:
    """Append lines to an entry under a "Checkpoint" heading, which is added unless the entry ends with that section."""
    last_section = entry_text.rstrip().rpartition("\n## ")[2]
    # A checkpoint's line ends with a comment, and that ends with a time in UTC.
    ends_with_checkpoint = last_section.startswith("Checkpoint\n\n- ") and entry_text.endswith("Z -->\n")

    addition = "".join(line.to_markdown() + "\n" for line in lines)
    if not ends_with_checkpoint:
        addition = "\n## Checkpoint\n\n" + addition
    append_to_entry(change, entry_name, addition)
