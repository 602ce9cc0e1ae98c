"""Regenerates the blocks of a rules file."""

import re

from claude_memory.core import files, limits
from claude_memory.core.errors import Unusable
from claude_memory.core.models import Rule
from claude_memory.rules import block, hand_edits, render, selection, targets
from claude_memory.rules.rules_file import RulesFile
from claude_memory.rules.targets import Target
from claude_memory.store.change import Change
from claude_memory.store.history import BlockAdded
from claude_memory.store.receipt import Move
from claude_memory.text import plain

_ALREADY_SAID = "the hand-written part of the file already says it"


def publish(change: Change, file: RulesFile, reselect: bool = True) -> list[Move]:
    shown: list[str] = []
    moves = []
    # Typed lines come first, so that they compete for the block like any rule.
    for target in targets.of(file, chosen=[]):
        lines = body_lines(change.read(target.path, limits.TARGET_BYTES), target.path)
        moves += hand_edits.keep(change, file, target, lines)
        shown += lines
    chosen = selection.select(change, file) if reselect else targets.in_block(file)
    placed: list[Rule] = []
    for target in targets.of(file, chosen):
        _write(change, target)
        placed += target.rules
    hand_edits.remember(change, file, placed)
    return moves + _moves(file, shown, placed, chosen)


def publish_target(change: Change, file: RulesFile, target: Target) -> tuple[list[str], list[Move]]:
    """Publishes a file that is no longer a target. Returns its block's lines, and what became of those no rule says."""
    lines = body_lines(change.read(target.path, limits.TARGET_BYTES), target.path)
    moves = hand_edits.keep(change, file, target, lines)
    _write(change, target)
    return lines, moves + (publish(change, file) if moves else [])


def _write(change: Change, target: Target) -> None:
    data = change.read(target.path, limits.TARGET_BYTES)
    if target.rules and not block.split(data or b"", target.path):
        added = BlockAdded(path=target.path, opening=target.opening, new=data is None)
        change.notes.setdefault("blocks_added", []).append(added)
    change.write(target.path, updated(data, target))


def updated(data: bytes | None, target: Target) -> bytes | None:
    """What a target should hold. No file or block is made for nothing to say."""
    if target.rules or target.imports_rules:
        data = _opened(data or b"", target)
    if data is None or not (target.rules or block.split(data, target.path)):
        return data
    if target.ours and not target.rules and not targets.without_header(block.without(data, target.path)).strip():
        return None
    return block.with_body(data, render.body(target.rules), target.path)


def _opened(data: bytes, target: Target) -> bytes:
    """The file with its opening: the front matter of one of ours, or the import that a blank CLAUDE.md needs."""
    files.refuse_utf16(data, target.path)
    is_in_order = targets.header_agrees(data, target.opening) if target.ours else not targets.says_nothing(data)
    if is_in_order:
        return data
    newline = b"\r\n" if b"\r\n" in data else b"\n"
    bom = files.BOM if data.startswith(files.BOM) else b""
    rest = targets.without_header(data) if target.ours else data.removeprefix(bom)
    return bom + target.opening.encode().replace(b"\n", newline) + rest


def is_current(data: bytes | None, target: Target) -> bool:
    """Whether the file says what it should. Form does not count: an older release or a formatter may have set it."""
    wanted = updated(data, target)
    if data is None or wanted is None or data == wanted:
        return data == wanted
    return _meaning(data, target.path) == _meaning(wanted, target.path)


def _meaning(data: bytes, path: str) -> tuple[bytes, list[str]]:
    return block.without(data, path), [render.gist(line) for line in body_lines(data, path)]


def body_lines(data: bytes | None, path: str) -> list[str]:
    """The block's items, each on one line, without its heading."""
    parts = block.split(data or b"", path)
    if not parts:
        return []
    files.refuse_conflict(parts.body, path, parts.line)
    frame = render.frame().splitlines()
    lines: list[str] = []
    for number, raw in enumerate(parts.body.splitlines(), parts.line + 1):
        try:
            line = raw.decode().strip()
        except UnicodeDecodeError:
            raise Unusable(f"{path}:{number}: this line of the block is not UTF-8. Move it out of the block.") from None
        if len(line) > 3 * limits.PATTERN_CHARACTERS:
            raise Unusable(f"{path}:{number}: this line is too long to keep as a pattern. Move it out of the block.")
        if lines and _goes_on(lines[-1], raw.decode()):
            lines[-1] += f" {plain.with_safe_at_signs(line)}"
        elif line and line not in frame:
            lines.append(plain.with_safe_at_signs(line))
    return lines


def _goes_on(item: str, line: str) -> bool:
    """Whether the line is the rest of a wrapped item, or of a code fence or comment that someone opened."""
    for opener, closer in (("```", "```"), ("~~~", "~~~"), ("<!--", "-->")):
        if item.startswith(opener):
            return closer not in item[len(opener) :]
    return line.startswith((" ", "\t")) and bool(line.strip()) and not re.match(render.BULLET, line)


def _moves(file: RulesFile, lines: list[str], placed: list[Rule], chosen: list[str]) -> list[Move]:
    """Which rules entered or left the blocks. `lines` is what those said before, and `placed` what they hold now."""
    shown = {render.gist(render.text_of(line)) for line in lines}

    def was_shown(key: str) -> bool:
        texts = {rules[key]["rule"] for rules in (file.before, file.rules) if key in rules}
        return any(render.gist(render.text_of(render.line({"rule": text}))) in shown for text in texts)

    eligible, placed_ids = targets.eligible(file), {rule["id"] for rule in placed}
    inside = {key: rule for key, rule in eligible.items() if key in placed_ids}
    moves = []
    for key in render.ordered(inside, file.settings["sort_by"]):
        if not was_shown(key):
            why = "pinned" if inside[key].get("pinned") else "in use, and there is room"
            moves.append(Move("entered", key, inside[key]["rule"], why))
    for key, rule in eligible.items():
        if key not in inside:
            why = _ALREADY_SAID if key in chosen else selection.REASONS[rule.get("left_out", "overflow")]
            moves.append(Move("left" if was_shown(key) else "kept_out", key, rule["rule"], why))
    for key in sorted(file.before.keys() - file.rules.keys()):
        if was_shown(key):
            moves.append(Move("left", key, file.before[key]["rule"], "no longer a rule here"))
    return moves


def publish_changed(change: Change, reselect: bool = True) -> list[Move]:
    changed = [file for file in change.rules_files.values() if file.changed]
    return [move for file in changed for move in publish(change, file, reselect)]
