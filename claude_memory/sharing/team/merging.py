"""A three-way merge of rules files, by rule id and then by field."""

import difflib
import re
from typing import Any, NamedTuple

from claude_memory.core import files
from claude_memory.core.json_data import JsonObject
from claude_memory.rules.rules_file import RulesFile
from claude_memory.sharing.fields import ABSENT, BOOKKEEPING_FIELDS, Disagreement, merge_field

# Its label tells a conflict that this module wrote from one that git's merge of lines wrote.
OUR_CONFLICT_MARKER = b"<<<<<<< ours, merged by rule"
# One conflict between git's markers. The first group is our side, and the second is their side.
_MARKED_CONFLICT = rb"(?ms)^<{7} [^\n]*\n(.*?)^={7}\r?\n(.*?)^>{7} [^\n]*\n"


class Conflict(NamedTuple):
    """A rule or a setting that both sides changed. A side that deleted it is None."""

    id: str
    ours: Any
    theirs: Any


class MergedRulesFile(NamedTuple):
    data: bytes
    conflicts: list[Conflict]


def merge_rules_files(
    base: RulesFile, ours: RulesFile, theirs: RulesFile, prefer: str | None = None, format_like: bytes | None = None
) -> MergedRulesFile:
    """Merge three versions of a rules file, rule by rule.

    `prefer` is "ours" or "theirs", the side that wins each conflict. Without it, conflicts are left between git's
    markers. The JSON is laid out as in `format_like`, or else as in our file.
    """
    for rules_file in (base, ours, theirs):
        rules_file.require_valid()

    rules = {}
    for rule_id in sorted({*ours.rules, *theirs.rules}):
        base_rule, our_rule, their_rule = (side.rules.get(rule_id, ABSENT) for side in (base, ours, theirs))
        rules[rule_id] = _merge_rule(base_rule, our_rule, their_rule)
    document = _merge_top_level_keys(base.document, ours.document, theirs.document)
    conflicts = _list_conflicts(rules) + _list_conflicts(document)

    def render_with_winner(side: str) -> bytes:
        """Return the merged rules file as JSON, with every conflict decided for one side."""
        resolved = _resolve_disagreements(document, side)
        resolved["rules"] = list(_resolve_disagreements(rules, side).values())
        return files.encode_json_file(resolved, previous_data=format_like or ours.data)

    if prefer or not conflicts:
        return MergedRulesFile(render_with_winner(prefer or "ours"), [])
    marked_data = _join_with_conflict_markers(render_with_winner("ours"), render_with_winner("theirs"))
    return MergedRulesFile(marked_data, conflicts)


def _merge_rule(base: Any, ours: Any, theirs: Any) -> Any:
    """Return the merge of three versions of a rule: the rule, ABSENT if it is deleted, or a Disagreement."""
    merged = _merge_value(base, ours, theirs)
    if not isinstance(merged, Disagreement):
        return merged
    if ours is not ABSENT and theirs is not ABSENT:
        return _merge_objects(base, ours, theirs)

    # One side deleted the rule. That is a conflict only if the other side changed more than its bookkeeping.
    surviving_rule = theirs if ours is ABSENT else ours
    editable_fields = {*surviving_rule, *base} - set(BOOKKEEPING_FIELDS)
    if any(surviving_rule.get(name) != base.get(name) for name in editable_fields):
        return merged
    return ABSENT


def _merge_top_level_keys(base: JsonObject, ours: JsonObject, theirs: JsonObject) -> JsonObject:
    """Merge all of a rules file but its rules. In the result, a value may be ABSENT or a Disagreement."""
    merged: JsonObject = {}
    for key in dict.fromkeys(("$schema", "format", "rules", *base, *sorted({*ours, *theirs}))):
        if key == "rules":
            merged[key] = None  # This only keeps the key's place in the file.
            continue

        base_value, our_value, their_value = (side.get(key, ABSENT) for side in (base, ours, theirs))
        merged[key] = _merge_value(base_value, our_value, their_value)
        if isinstance(merged[key], Disagreement) and isinstance(our_value, dict) and isinstance(their_value, dict):
            merged[key] = _merge_objects(base_value, our_value, their_value)
    return merged


def _merge_objects(base: Any, ours: JsonObject, theirs: JsonObject) -> JsonObject | Disagreement:
    """Merge two versions of a JSON object, key by key.

    If any key conflicts, return a Disagreement of two merged objects that differ only in the conflicting keys.
    """
    if not isinstance(base, dict):
        base = {}
    # The order of keys must not depend on which side is ours.
    leading_keys = list(base) or min(list(ours), list(theirs))

    merged = {}
    for key in (*leading_keys, *sorted({*ours, *theirs})):
        merged[key] = _merge_value(base.get(key, ABSENT), ours.get(key, ABSENT), theirs.get(key, ABSENT), key)

    our_result = _resolve_disagreements(merged, "ours")
    their_result = _resolve_disagreements(merged, "theirs")
    if our_result == their_result:
        return our_result
    return Disagreement(our_result, their_result)


def _merge_value(base: Any, ours: Any, theirs: Any, field_name: str = "") -> Any:
    """Return the three-way merge of one value, or a Disagreement."""
    # The sides go in a fixed order, so that the order of a merged list does not depend on which side is ours.
    first, second = sorted((ours, theirs), key=repr, reverse=True)
    merged = merge_field(field_name, base, first, second)
    if isinstance(merged, Disagreement):
        return Disagreement(ours, theirs)
    return merged


def _resolve_disagreements(merged: JsonObject, side: str) -> JsonObject:
    """Return a copy with each Disagreement replaced by the value of `side` ("ours" or "theirs"), and no ABSENT keys."""
    resolved = {}
    for key, value in merged.items():
        if isinstance(value, Disagreement):
            value = value.ours if side == "ours" else value.theirs
        if value is not ABSENT:
            resolved[key] = value
    return resolved


def _list_conflicts(merged: JsonObject) -> list[Conflict]:
    """Return a Conflict for each key whose merged value is a Disagreement."""
    conflicts = []
    for key, value in merged.items():
        if isinstance(value, Disagreement):
            conflicts.append(Conflict(key, _none_if_absent(value.ours), _none_if_absent(value.theirs)))
    return conflicts


def _none_if_absent(value: Any) -> Any:
    if value is ABSENT:
        return None
    return value


def _join_with_conflict_markers(ours: bytes, theirs: bytes) -> bytes:
    """Combine two versions of a file into one, with git's conflict markers around the lines that differ.

    Taking one side of every conflict gives back that side's version.
    """
    our_lines = ours.splitlines(keepends=True)
    their_lines = theirs.splitlines(keepends=True)
    matcher = difflib.SequenceMatcher(None, our_lines, their_lines)

    lines: list[bytes] = []
    for operation, our_start, our_end, their_start, their_end in matcher.get_opcodes():
        if operation == "equal":
            lines += our_lines[our_start:our_end]
        else:
            lines.append(OUR_CONFLICT_MARKER + b"\n")
            lines += our_lines[our_start:our_end]
            lines.append(b"=======\n")
            lines += their_lines[their_start:their_end]
            lines.append(b">>>>>>> theirs\n")
    return b"".join(lines)


def split_conflict_sides(data: bytes) -> tuple[bytes, bytes]:
    """Return our version and their version of a file that holds git's conflict markers."""
    return re.sub(_MARKED_CONFLICT, rb"\1", data), re.sub(_MARKED_CONFLICT, rb"\2", data)
