"""Merges two machines' versions of one pattern, rule, diary entry or report."""

import difflib
import re
from collections.abc import Callable

from claude_memory.core import clock
from claude_memory.core.json_data import Fields
from claude_memory.patterns.adding import min_confidence_for
from claude_memory.sharing.fields import ABSENT, Disagreement, merge_field
from claude_memory.store.tombstones import PURGED

# What each machine has counted since the base is added up.
_SUMMED_FIELDS = ("occurrences", "accessCount")
# Merely reading a pattern changes these.
ACCESS_FIELDS = ("lastAccessed", "accessCount")
# The comment in which a diary entry notes how far its transcript has been captured. The group is that offset.
_CAPTURE_COMMENT = re.compile(r"<!-- captured (\d+) ")
# "<!-- KIND TIME MARK -->", the comment that ends and identifies a captured line.
_LINE_ID_COMMENT = re.compile(r"<!-- \w+ \S+ \w+ -->\s*$")


def is_same_except_for_access(before: Fields, after: Fields) -> bool:
    """True if two versions of a record differ at most in when and how often the record was read."""
    return all(before.get(name) == after.get(name) for name in before | after if name not in ACCESS_FIELDS)


def merge_record(base: Fields | None, ours: Fields, theirs: Fields, is_our_edit_later: Callable[[str], bool]) -> Fields:
    """Merge two machines' versions of a pattern, a rule or the settings, field by field.

    `base` is None if their common ancestor is unknown. If both sides edited a field and only one value can be kept,
    `is_our_edit_later` is called with the field's name, and the later edit wins.
    """
    base_fields = base or {}
    merged: Fields = {}
    for name in theirs | ours:
        value = merge_field(name, base_fields.get(name, ABSENT), ours.get(name, ABSENT), theirs.get(name, ABSENT))
        if name in _SUMMED_FIELDS:
            value = _merge_count(name, base, ours, theirs)
        elif isinstance(value, Disagreement):
            value = value.ours if is_our_edit_later(name) else value.theirs
        if value is not ABSENT and value is not None:
            merged[name] = value

    if merged.get("occurrences", 0) > max(ours.get("occurrences", 0), theirs.get("occurrences", 0)):
        merged["confidence"] = max(merged.get("confidence", 0), min_confidence_for(merged["occurrences"]))
    if "id" not in base_fields:
        _keep_users_own_status(merged, ours, theirs)
    _reactivate_if_restated_after_retirement(merged, base_fields, ours, theirs)
    return merged


def _merge_count(field_name: str, base: Fields | None, ours: Fields, theirs: Fields) -> int:
    """Return the merged `occurrences` or `accessCount`: the base's count, plus what each machine has counted since.

    A diary entry that both machines have counted as an occurrence counts once.
    """
    our_count = int(ours.get(field_name, 0))
    their_count = int(theirs.get(field_name, 0))
    if "rule" in ours:
        return max(our_count, their_count)  # A rule only repeats its pattern's count.

    our_entries = _counted_diary_entries(field_name, ours)
    their_entries = _counted_diary_entries(field_name, theirs)
    if base is None:
        # Either count may include the other, so add only the entries that it is known to lack.
        return max(our_count + len(their_entries - our_entries), their_count + len(our_entries - their_entries))

    counted_by_both = (our_entries & their_entries) - _counted_diary_entries(field_name, base)
    return max(our_count + their_count - int(base.get(field_name, 0)) - len(counted_by_both), 0)


def _counted_diary_entries(count_field: str, pattern: Fields) -> set[str]:
    """Return the diary entries that a pattern's count is based on. Only `occurrences` has any."""
    if count_field != "occurrences":
        return set()
    return set(pattern.get("source_diaries", ()))


def _keep_users_own_status(merged: Fields, ours: Fields, theirs: Fields) -> None:
    """Remove the marks of a claim or an inference from `merged`, if either side has the pattern as the user's own.

    The user's own pattern has no status, and must not become a claim by merging with an agent's copy of it.
    """
    both_sides_have_status = "status" in ours and "status" in theirs
    if merged.get("status") == "claim" and not both_sides_have_status:
        del merged["status"]
    if any(side.get("status") != "claim" and not side.get("inferred") for side in (ours, theirs)):
        merged.pop("inferred", None)
        merged.pop("doubt", None)


def _reactivate_if_restated_after_retirement(merged: Fields, base: Fields, ours: Fields, theirs: Fields) -> None:
    """Make `merged` active again if one machine retired the pattern, and the other restated or restored it later."""
    if merged.get("active", True):
        return
    retired_side, active_side = sorted((ours, theirs), key=lambda side: side.get("active", True))
    if not active_side.get("active") or "retired_at" not in retired_side:
        return

    changed_dates = [name for name in ("last_seen", "in_force_since") if active_side.get(name) != base.get(name)]
    restated_at = max((clock.epoch_seconds(active_side.get(name)) for name in changed_dates), default=0)
    if restated_at > clock.epoch_seconds(retired_side["retired_at"]):
        merged["active"] = True
        merged.pop("retired_at", None)
        merged.pop("superseded_by", None)


def merge_document_texts(ours: str, theirs: str) -> str:
    """Return a text with every line of both versions of a diary entry or report, in order.

    A captured line is kept only once, and so is the comment that says how far the capture has come.
    """
    our_lines = re.split(r"\r?\n", ours)
    their_lines = re.split(r"\r?\n", theirs)
    our_keys = [_line_key(line) for line in our_lines]
    their_keys = [_line_key(line) for line in their_lines]
    their_key_set = set(their_keys)
    matcher = difflib.SequenceMatcher(None, their_keys, our_keys, autojunk=False)

    merged_lines: list[str] = []
    for operation, their_start, their_end, our_start, our_end in matcher.get_opcodes():
        their_run = their_lines[their_start:their_end]
        our_run = our_lines[our_start:our_end]
        if operation == "equal":
            merged_lines += map(_choose_newer_line, their_run, our_run)
            continue

        merged_lines += their_run
        for line in our_run:
            key = _line_key(line)
            is_free_text = key == line
            if is_free_text or key not in their_key_set:
                merged_lines.append(line)
    return "\n".join(merged_lines)


def _line_key(line: str) -> str:
    """Return the key by which two versions of a diary line are matched: its id comment, or else its whole text.

    All comments that say how far the capture has come share one key.
    """
    if _CAPTURE_COMMENT.match(line):
        return "captured"
    id_comment = _LINE_ID_COMMENT.search(line)
    if id_comment:
        return id_comment[0]
    return line


def _choose_newer_line(their_line: str, our_line: str) -> str:
    """Of two versions of a diary line, return the one captured further or with more purged from it, or else ours."""
    return max(our_line, their_line, key=lambda line: (_captured_offset(line), line.count(PURGED)))


def _captured_offset(line: str) -> int:
    """Return the transcript offset in a "<!-- captured OFFSET" comment, or 0 for any other line."""
    comment = _CAPTURE_COMMENT.match(line)
    if not comment:
        return 0
    return int(comment[1])
