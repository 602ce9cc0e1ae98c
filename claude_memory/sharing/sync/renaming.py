"""Before a merge, renames our documents whose paths clash, and gives our duplicate patterns the remote's ids.

Only what has not left this machine yet is renamed, so no other machine ever has to rename anything.
"""

import json
import re
from collections.abc import Callable

from claude_memory.core.json_data import Fields
from claude_memory.core.memory import limits_of
from claude_memory.diary.entry import Entry
from claude_memory.sharing.sync.local import LocalSide
from claude_memory.sharing.sync.snapshot import (
    ENTRY_HEADING_LENGTH,
    RecordsById,
    Snapshot,
    SnapshotCodec,
    decode_losslessly,
    encode_losslessly,
)
from claude_memory.store import history
from claude_memory.text import sameness

# A stem, perhaps "-NUMBER", and an extension. The day of a date such as 2025-01-02 is not such a number.
_NUMBERED_PATH = re.compile(r"(?P<stem>.*?)(?:(?<!\d{4}-\d\d)-\d+)?(?P<extension>\.\w+)")
# An id is replaced wherever it occurs in text, so a shorter one might be mistaken for something else.
_MIN_REPLACEABLE_ID_LENGTH = 32


def plan_document_renames(local: LocalSide, theirs: Snapshot) -> dict[str, str]:
    """Return new paths, by old path, for the entries and reports that this machine has not sent yet.

    An entry moves to the path that its session's entry has in the remote. Otherwise, a document whose path the remote
    uses for a different document moves to a free path.
    """
    base = local.base.documents
    ours = local.snapshot.documents
    unsent_paths = _find_new_or_changed_documents(ours, base, theirs.documents)
    if not unsent_paths:
        return {}

    arrived_paths = _find_new_or_changed_documents(theirs.documents, base, ours)
    our_sessions = {path: _session_of_document(local.codec, ours[path]) for path in unsent_paths}
    their_sessions = {path: _session_of_document(local.codec, theirs.documents[path]) for path in arrived_paths}
    their_new_paths_by_session = {session: path for path, session in their_sessions.items() if path not in base}
    taken_paths = {*ours, *base, *theirs.documents}

    new_paths = {}
    for path, session in sorted(our_sessions.items()):
        # A report has no session, so two reports are versions of one only if the base has that path.
        can_be_matched = bool(session) or path in base
        if can_be_matched and their_sessions.get(path) == session:
            continue

        if session and path not in base and session in their_new_paths_by_session:
            their_path = their_new_paths_by_session.pop(session)
            # An unsent document of another session at that path is moved away in its turn.
            will_be_vacated = their_path in our_sessions and our_sessions[their_path] != session
            if their_path not in ours or will_be_vacated:
                new_paths[path] = their_path
                continue

        if path in their_sessions:
            new_paths[path] = _find_free_numbered_path(path, taken_paths)
            taken_paths.add(new_paths[path])
    return new_paths


def _find_new_or_changed_documents(side: dict[str, str], base: dict[str, str], other_side: dict[str, str]) -> list[str]:
    """Return the paths at which one side's blob id differs from both the base's and the other side's."""
    return [path for path, blob_id in side.items() if blob_id not in (base.get(path), other_side.get(path))]


def _session_of_document(codec: SnapshotCodec, blob_id: str) -> str:
    """Return the session id in a diary entry's heading, or "" if the document has none."""
    if blob_id not in codec.blobs:
        return ""  # A dry run does not fetch the remote's documents.
    heading = decode_losslessly(codec.blobs[blob_id][:ENTRY_HEADING_LENGTH])
    return str(Entry("", heading).session)


def _find_free_numbered_path(path: str, taken_paths: set[str]) -> str:
    """Return the path with the lowest number from 2 up that is not taken: "a-1.md" or "a.md" may become "a-2.md"."""
    parts = _NUMBERED_PATH.fullmatch(path)
    assert parts, "a document's name has an ending"
    number = 2
    while True:
        candidate = f"{parts['stem']}-{number}{parts['extension']}"
        if candidate not in taken_paths:
            return candidate
        number += 1


def find_duplicate_patterns(local: LocalSide, theirs: Snapshot) -> dict[str, str]:
    """Return the remote's id, by our id, for each pattern that both sides have learned separately since the base."""
    ours = local.snapshot
    their_new_patterns = _patterns_only_on_one_side(theirs, ours, local.base)
    if not their_new_patterns:
        return {}
    our_new_patterns = _patterns_only_on_one_side(ours, theirs, local.base)
    if not our_new_patterns:
        return {}

    their_ids = {_duplicate_key(pattern): their_id for their_id, pattern in their_new_patterns.items()}
    new_ids = {}
    for our_id, pattern in our_new_patterns.items():
        if not _may_change_id(local, our_id, pattern):
            continue
        their_id = their_ids.pop(_duplicate_key(pattern), None)
        if their_id:
            new_ids[our_id] = their_id
    return new_ids


def _patterns_only_on_one_side(side: Snapshot, other_side: Snapshot, base: Snapshot) -> RecordsById:
    """Return the patterns of `side`, other than todos, whose ids neither the other side nor the base has."""
    new_ids = sorted(side.patterns.keys() - other_side.patterns.keys() - base.patterns.keys())
    return {key: side.patterns[key] for key in new_ids if side.patterns[key].get("kind") != "todo"}


def _may_change_id(local: LocalSide, pattern_id: str, pattern: Fields) -> bool:
    """True if one of this machine's patterns can safely be given another id."""
    if len(pattern_id) < _MIN_REPLACEABLE_ID_LENGTH or pattern_id in local.held_back["patterns"]:
        return False
    # A repository's rules file names the pattern by its id, and sync does not change that file.
    may_be_checked_in = "promoted_at" in pattern and "project" in pattern and pattern_id not in local.snapshot.rules
    return not may_be_checked_in


def _duplicate_key(pattern: Fields) -> tuple[object, ...]:
    """Return a key that is equal for patterns with the same project, the same words and the same limits."""
    return pattern.get("project", ""), sameness.duplicate_key(pattern["pattern"]), limits_of(pattern)


def rename_documents(local: LocalSide, new_paths: dict[str, str]) -> None:
    """Move documents to their new paths in this machine's snapshot."""
    ours = local.snapshot
    ours.documents = {new_paths.get(path, path): blob_id for path, blob_id in ours.documents.items()}
    local.held_back["documents"] = {new_paths.get(path, path) for path in local.held_back["documents"]}


def update_references(local: LocalSide, new_paths: dict[str, str], new_ids: dict[str, str]) -> None:
    """Replace old document names and pattern ids in this machine's unsent records, logs and reports, and in history."""
    new_file_names = {old.partition("/")[2]: new.partition("/")[2] for old, new in new_paths.items()}
    new_names = new_ids | new_file_names
    if not new_names:
        return
    replace_names = _make_name_replacer(new_names)
    ours = local.snapshot
    base = local.base

    ours.patterns = _rename_in_records(ours.patterns, base.patterns, new_ids, replace_names)
    ours.rules = _rename_in_records(ours.rules, base.rules, new_ids, replace_names)

    for path, lines in ours.logs.items():
        sent_lines = set(base.logs.get(path, ()))
        ours.logs[path] = [line if line in sent_lines else replace_names(line) for line in lines]

    for path, blob_id in ours.documents.items():
        if path.startswith("reflections/") and blob_id != base.documents.get(path):
            new_text = replace_names(local.codec.blob_text(blob_id))
            ours.documents[path] = local.codec.add_text_blob(new_text)

    # `undo`, `show` and a purge find a pattern's past by these names.
    history_path = local.store.path(history.FILE_NAME)
    history_data = local.change.read(history_path)
    if history_data:
        new_history = replace_names(decode_losslessly(history_data))
        local.change.write(history_path, encode_losslessly(new_history))


def _make_name_replacer(new_names: dict[str, str]) -> Callable[[str], str]:
    """Return a function that replaces each old name in a text with its new name, unless it is part of a longer name."""
    alternatives = "|".join(map(re.escape, new_names))
    old_name = re.compile(rf"(?:{alternatives})(?![\w-])")

    def new_name_for(match: re.Match[str]) -> str:
        """Return the new name for a matched old name, or the match itself if it is the end of a longer name."""
        previous_character = match.string[match.start() - 1 : match.start()]
        if re.fullmatch(r"[\w-]", previous_character):
            return match[0]
        return new_names[match[0]]

    return lambda text: old_name.sub(new_name_for, text)


def _rename_in_records(
    records: RecordsById, base_records: RecordsById, new_ids: dict[str, str], replace_names: Callable[[str], str]
) -> RecordsById:
    """Return the records under their new ids, with old names replaced inside each one that differs from the base."""
    renamed_records = {}
    for record_id, record in records.items():
        if record != base_records.get(record_id):
            record = json.loads(replace_names(json.dumps(record, ensure_ascii=False)))
        renamed_records[new_ids.get(record_id, record_id)] = record
    return renamed_records
