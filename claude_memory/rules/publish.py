"""Regenerates the blocks of a rules file."""

import os
import re

from claude_memory.changes.change import Change
from claude_memory.changes.receipt import Move
from claude_memory.core import files, limits, projects
from claude_memory.core.errors import Unusable
from claude_memory.core.models import Rule
from claude_memory.rules import block, render, selection, targets
from claude_memory.rules.targets import Target
from claude_memory.store import records
from claude_memory.store.rules_file import RulesFile
from claude_memory.text import plain, redact


def publish(change: Change, file: RulesFile, reselect: bool = True) -> list[Move]:
    if reselect:
        selection.select(change, file)
    shown: set[str] = set()
    placed: list[Rule] = []
    moves = []
    for target in targets.of(file):
        lines, rescued = publish_target(change, file, target)
        shown.update(map(render.text_of, lines))
        placed += target.rules
        moves += rescued
    return moves + _moves(file, shown, placed)


def publish_target(change: Change, file: RulesFile, target: Target) -> tuple[list[str], list[Move]]:
    """Returns the lines that its block held, and what became of those that no rule says."""
    data = change.read(target.path, limits.TARGET_BYTES)
    lines = body_lines(data, target.path)
    if not lines and target.rules and not block.split(data or b"", target.path):
        added = {"path": target.path, "opening": target.opening, "new": data is None}
        change.notes.setdefault("blocks_added", []).append(added)
    change.write(target.path, updated(data, target))
    return lines, rescue(change, file, target.path, lines)


def updated(data: bytes | None, target: Target) -> bytes | None:
    """What a target should hold. No file or block is made for nothing to say."""
    parts = block.split(data or b"", target.path)
    if not target.rules:
        if data is None or not parts:
            return data
        if target.ours and not re.sub(rb"(?s)\A---.*?\n---", b"", block.without(data, target.path)).strip():
            return None
    current = data or b""
    needs_opening = target.opening and not (parts and parts.body.strip()) and _says_nothing(current)
    if needs_opening:
        newline = b"\r\n" if b"\r\n" in current else b"\n"
        bom = files.BOM if current.startswith(files.BOM) else b""
        current = bom + target.opening.encode().replace(b"\n", newline) + current[len(bom) :]
    return block.with_body(current, render.body(target.rules), target.path)


def is_current(data: bytes | None, target: Target) -> bool:
    """A block that differs only in how it escapes @ is current: a teammate may have an older release."""
    found, wanted = (
        None if version is None else plain.with_safe_at_signs(version.decode(errors="surrogateescape"))
        for version in (data, updated(data, target))
    )
    return found == wanted


def _says_nothing(data: bytes) -> bool:
    return not re.sub(r"(?s)<!--.*?(?:-->|\Z)", "", data.decode("utf-8-sig", errors="replace")).strip()


def body_lines(data: bytes | None, path: str) -> list[str]:
    parts = block.split(data or b"", path)
    if not parts:
        return []
    files.refuse_conflict(parts.body, path, parts.line)
    frame = render.frame().splitlines()
    lines = []
    for number, raw in enumerate(parts.body.splitlines(), parts.line + 1):
        try:
            line = raw.decode().strip()
        except UnicodeDecodeError:
            raise Unusable(f"{path}:{number}: this line of the block is not UTF-8. Move it out of the block.") from None
        if len(line) > 3 * limits.PATTERN_CHARACTERS:
            raise Unusable(f"{path}:{number}: this line is too long to keep as a pattern. Move it out of the block.")
        if line and line not in frame:
            lines.append(plain.with_safe_at_signs(line))
    return lines


def rescue(change: Change, file: RulesFile, path: str, lines: list[str]) -> list[Move]:
    """A line that someone typed into the block becomes a pattern, since regenerating would erase it."""
    if not lines:
        return []
    known = {rule["rule"] for rule in (*file.before.values(), *file.rules.values())}
    unknown = [line for line in lines if render.text_of(line) not in known]
    if unknown:
        rendered = {render.line(rule) for rule in (*file.before.values(), *file.rules.values())}
        unknown = [line for line in unknown if line not in rendered]
    owner = projects.key_for(file.root) if file.root else None
    moves = []
    for line in unknown:
        text = redact.text(render.text_of(line)).strip()
        if not any(map(str.isalnum, text)):
            continue
        if existing := change.catalog.worded(text, ["", owner or ""]):
            if not existing[0].is_rule:
                moves.append(Move("left", existing[0].id, text, "not in rules.json; it is still a pattern"))
            continue
        pattern = records.new_pattern(text)
        if owner:
            pattern["project"] = owner
        change.put(pattern)
        change.notes.setdefault("rescued", []).append(pattern["id"])
        why = f"found in the block of {os.path.basename(path)} but not in rules.json; promote it to put it back"
        moves.append(Move("rescued", pattern["id"], text, why))
    return moves


def _moves(file: RulesFile, shown: set[str], placed: list[Rule]) -> list[Move]:
    """`shown` is what the blocks said before, and `placed` is the rules that they hold now."""

    def was_shown(key: str) -> bool:
        versions = [rules[key] for rules in (file.before, file.rules) if key in rules]
        return any(rule["rule"] in shown or render.text_of(render.line(rule)) in shown for rule in versions)

    eligible = targets.eligible(file)
    inside = {key: rule for key, rule in eligible.items() if rule in placed}
    moves = []
    for key in render.ordered(inside, file.settings["sort_by"]):
        if not was_shown(key):
            why = "pinned" if inside[key].get("pinned") else "in use, and there is room"
            moves.append(Move("entered", key, inside[key]["rule"], why))
    for key, rule in eligible.items():
        if key not in inside:
            why = selection.REASONS[rule.get("left_out", "overflow")]
            moves.append(Move("left" if was_shown(key) else "kept_out", key, rule["rule"], why))
    for key in sorted(file.before.keys() - file.rules.keys()):
        if was_shown(key):
            moves.append(Move("left", key, file.before[key]["rule"], "no longer a rule here"))
    return moves


def publish_changed(change: Change, reselect: bool = True) -> list[Move]:
    changed = [file for file in change.rules_files.values() if file.changed]
    return [move for file in changed for move in publish(change, file, reselect)]
