"""What a change did to what holds, to rules files and to blocks, for the user to read."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from claude_memory.core.effect import Difference
from claude_memory.store.change import Change

Verb = Literal["promoted", "demoted", "held_back", "entered", "left", "kept_out", "rescued"]
VERBS: tuple[Verb, ...] = ("promoted", "demoted", "held_back", "entered", "left", "kept_out", "rescued")


class Move(NamedTuple):
    verb: Verb
    id: str
    rule: str
    why: str


class Receipt(NamedTuple):
    moves: list[Move]
    files: list[str]  # that were written, or would be
    dry_run: bool = False
    diff: str = ""  # of a dry run
    effect: Sequence[Difference] = ()
    remarks: Sequence[str] = ()  # on what the user typed

    def of(self, verb: Verb) -> list[Move]:
        return [move for move in self.moves if move.verb == verb]

    def as_data(self) -> dict[str, Any]:
        moves: dict[str, Any] = {
            verb: [{"id": move.id, "rule": move.rule, "why": move.why} for move in self.of(verb)] for verb in VERBS
        }
        data = {**moves, "effect": [difference.as_data() for difference in self.effect], "remarks": list(self.remarks)}
        return {**data, "files": self.files, "dry_run": self.dry_run, **({"diff": self.diff} if self.dry_run else {})}


def receipt(change: Change, moves: list[Move]) -> Receipt:
    """The receipt for a change. Call it after the change has ended."""
    diff = _diff(change) if change.dry_run else ""
    return Receipt(moves, change.written, change.dry_run, diff, change.differences, change.store.remarks)


def _diff(change: Change) -> str:
    import difflib

    lines: list[str] = []
    for path in change.written:
        old, new = ([line.decode(errors="replace") for line in side.splitlines()] for side in change.sides(path))
        # The lines around a change to the user's rules may be another project's.
        context = 0 if path == change.store.rules_file else 3
        lines += difflib.unified_diff(old, new, path, path, n=context, lineterm="")
    return "\n".join(lines)
