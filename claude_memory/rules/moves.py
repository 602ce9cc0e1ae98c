"""What a change did to rules and blocks, for the user to read."""

import difflib
from typing import Any, Literal, NamedTuple

from claude_memory.store.change import Change

Verb = Literal["promoted", "demoted", "held_back", "entered", "left", "kept_out", "rescued"]
VERBS: tuple[Verb, ...] = ("promoted", "demoted", "held_back", "entered", "left", "kept_out", "rescued")


class Move(NamedTuple):
    verb: Verb
    id: str
    rule: str
    why: str


def receipt(change: Change, moves: list[Move]) -> dict[str, Any]:
    """Call it after the change has ended."""
    grouped: dict[str, Any] = {
        verb: [{"id": move.id, "rule": move.rule, "why": move.why} for move in moves if move.verb == verb]
        for verb in VERBS
    }
    result = grouped | {"files": change.written, "dry_run": change.dry_run}
    return result | {"diff": _diff(change)} if change.dry_run else result


def _diff(change: Change) -> str:
    lines: list[str] = []
    for path in change.written:
        old, new = ([line.decode(errors="replace") for line in side.splitlines()] for side in change.sides(path))
        lines += difflib.unified_diff(old, new, path, path, lineterm="")
    return "\n".join(lines)
