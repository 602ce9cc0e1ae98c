"""Regenerates the blocks of a rules file in CLAUDE.md and its other targets, and reads the lines of a block."""

import re

from claude_memory.core import files
from claude_memory.core.errors import Unusable
from claude_memory.core.models import Rule
from claude_memory.rules import block, hand_edits, render, selection, target_headers, targets
from claude_memory.rules.rules_file import RulesFile
from claude_memory.rules.targets import Target
from claude_memory.store.change import Change
from claude_memory.store.history import BlockAdded
from claude_memory.store.receipt import NO_LONGER_SHARED, RuleMove
from claude_memory.text import plain

# The opening and closing of each construct whose lines count as one item of a block.
_MULTILINE_DELIMITERS = (("```", "```"), ("~~~", "~~~"), ("<!--", "-->"))


def publish(change: Change, file: RulesFile, reselect: bool = True) -> list[RuleMove]:
    """Regenerate the block in each target of a rules file, and return which rules entered or left.

    Without `reselect`, the file's record of which rules are left out of the block is used as it is.
    """
    # Typed lines are saved first, so that they compete for the block like any rule.
    old_lines: list[str] = []
    moves = []
    for target in targets.find_targets(file, chosen_ids=[]):
        lines = _read_block_lines(change, target)
        moves += hand_edits.save_unmatched_lines(change, file, target, lines)
        old_lines += lines

    if reselect:
        chosen_ids = selection.select_rules_for_block(change, file)
    else:
        chosen_ids = targets.ids_in_block(file)

    written_rules: list[Rule] = []
    for target in targets.find_targets(file, chosen_ids):
        _write_target(change, target)
        written_rules += target.rules
    hand_edits.cache_rendered_lines(change, file, written_rules)
    return moves + _describe_block_changes(file, old_lines, written_rules, chosen_ids)


def publish_changed(change: Change, reselect: bool = True) -> list[RuleMove]:
    """Regenerate the blocks of every rules file that this change has modified. Return which rules entered or left."""
    changed_files = [file for file in change.rules_files.values() if file.is_modified]
    moves = []
    for file in changed_files:
        moves += publish(change, file, reselect=reselect)
    return moves


def rewrite_former_target(change: Change, file: RulesFile, target: Target) -> tuple[list[str], list[RuleMove]]:
    """Rewrite a file that is no longer a target, after saving any lines that were typed into its block.

    Return the lines that its block had, and what became of those that matched no rule.
    """
    old_lines = _read_block_lines(change, target)
    moves = hand_edits.save_unmatched_lines(change, file, target, old_lines)
    _write_target(change, target)
    if moves:
        moves += publish(change, file)
    return old_lines, moves


def _read_block_lines(change: Change, target: Target) -> list[str]:
    return parse_block_lines(change.read(target.path, files.MAX_TARGET_BYTES), target.path)


def _write_target(change: Change, target: Target) -> None:
    """Write a target file with its regenerated block. If it had no block, note that in the history."""
    data = change.read(target.path, files.MAX_TARGET_BYTES)
    if target.rules and not block.split_at_block(data or b"", target.path):
        added = BlockAdded(path=target.path, opening=target.opening, new=data is None)
        change.history_notes.setdefault("blocks_added", []).append(added)
    change.write(target.path, expected_target_bytes(data, target))


def expected_target_bytes(data: bytes | None, target: Target) -> bytes | None:
    """Return the bytes that a target file should have, given its present bytes. None means that it should not exist.

    No file or block is created for a target without rules.
    """
    if target.rules or target.imports_rules:
        data = _with_opening(data or b"", target)
    if data is None:
        return None

    if not target.rules:
        if not block.split_at_block(data, target.path):
            return data
        if target.is_generated:
            users_text = target_headers.strip_header(block.remove_block(data, target.path))
            if not users_text.strip():
                return None
    return block.set_block_body(data, render.format_block_body(target.rules), target.path)


def _with_opening(data: bytes, target: Target) -> bytes:
    """Return a target's bytes with what must stand first: a generated file's header, or a blank CLAUDE.md's import."""
    files.refuse_utf16(data, target.path)
    if target.is_generated:
        if target_headers.has_header(data, target.opening):
            return data
        content = target_headers.strip_header(data)
    else:
        if not targets.is_blank_or_only_comments(data):
            return data
        content = data.removeprefix(files.BOM)

    opening = target.opening.encode()
    if b"\r\n" in data:
        opening = opening.replace(b"\n", b"\r\n")
    if data.startswith(files.BOM):
        opening = files.BOM + opening
    return opening + content


def is_target_up_to_date(data: bytes | None, target: Target) -> bool:
    """True if a target file's bytes are up to date with its rules.

    The block's formatting does not count, since an older release or a formatter may have changed it.
    """
    expected = expected_target_bytes(data, target)
    if data == expected:
        return True
    if data is None or expected is None:
        return False
    return _content_ignoring_format(data, target.path) == _content_ignoring_format(expected, target.path)


def _content_ignoring_format(data: bytes, path: str) -> tuple[bytes, list[str]]:
    """Return a file's bytes outside the block that we generate, and that block's lines without their formatting."""
    outside_block = block.remove_block(data, path)
    return outside_block, [render.strip_formatting(line) for line in parse_block_lines(data, path)]


def parse_block_lines(data: bytes | None, path: str) -> list[str]:
    """Return the items in a file's block, each joined into one line, without the block's heading."""
    parts = block.split_at_block(data or b"", path)
    if not parts:
        return []
    files.refuse_conflict_markers(parts.body, path, lines_above=parts.line)

    template_lines = render.block_template().splitlines()
    items: list[str] = []
    for line_number, line_bytes in enumerate(parts.body.splitlines(), parts.line + 1):
        location = f"{path}:{line_number}"
        try:
            line = line_bytes.decode()
        except UnicodeDecodeError:
            raise Unusable(f"{location}: this line is not UTF-8. Move it outside the claude-memory markers.") from None
        text = line.strip()
        if len(text) > 3 * files.MAX_PATTERN_CHARACTERS:
            raise Unusable(f"{location}: this line is too long for a rule. Move it outside the claude-memory markers.")

        if items and _continues_item(items[-1], line):
            items[-1] += f" {plain.encode_escaped_at_signs(text)}"
        elif text and text not in template_lines:
            items.append(plain.encode_escaped_at_signs(text))
    return items


def _continues_item(item: str, line: str) -> bool:
    """True if the line is the rest of a wrapped list item, or lies in a code fence or comment that the item opened."""
    for opener, closer in _MULTILINE_DELIMITERS:
        if item.startswith(opener):
            return closer not in item[len(opener) :]
    is_indented_text = line.startswith((" ", "\t")) and bool(line.strip())
    return is_indented_text and not re.match(render.BULLET, line)


def _describe_block_changes(
    file: RulesFile, old_lines: list[str], written_rules: list[Rule], chosen_ids: list[str]
) -> list[RuleMove]:
    """Return a move for each rule that entered the blocks, left them, or is kept out of them, with the reason."""
    old_line_keys = set(map(render.rule_text_key, old_lines))
    written_ids = {rule["id"] for rule in written_rules}
    eligible_rules = targets.rules_eligible_for_block(file)
    rules_in_block = {rule_id: rule for rule_id, rule in eligible_rules.items() if rule_id in written_ids}

    moves = []
    for rule_id in render.sort_rule_ids(rules_in_block, file.settings["sort_by"]):
        if _was_in_block(file, rule_id, old_line_keys):
            continue
        rule = rules_in_block[rule_id]
        if rule.get("pinned"):
            moves.append(RuleMove("entered", rule_id, rule["rule"], "pinned"))
        else:
            moves.append(RuleMove("entered", rule_id, rule["rule"], "there is room"))

    for rule_id, rule in eligible_rules.items():
        if rule_id in rules_in_block:
            continue
        if rule_id in chosen_ids:
            why = "the hand-written part of the file already says it"
        else:
            why = selection.LEFT_OUT_EXPLANATIONS[rule.get("left_out", "overflow")]
        if _was_in_block(file, rule_id, old_line_keys):
            moves.append(RuleMove("left", rule_id, rule["rule"], why))
        else:
            moves.append(RuleMove("kept_out", rule_id, rule["rule"], why))

    for rule_id in sorted(file.original_rules.keys() - file.rules.keys()):
        if _was_in_block(file, rule_id, old_line_keys):
            moves.append(RuleMove("left", rule_id, file.original_rules[rule_id]["rule"], NO_LONGER_SHARED))
    return moves


def _was_in_block(file: RulesFile, rule_id: str, old_line_keys: set[str]) -> bool:
    """True if the rule's old or new text was among the block's lines before the block was regenerated."""
    texts = {rules[rule_id]["rule"] for rules in (file.original_rules, file.rules) if rule_id in rules}
    lines = (render.format_rule_line({"rule": text}) for text in texts)
    return any(render.rule_text_key(line) in old_line_keys for line in lines)
