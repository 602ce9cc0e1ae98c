"""`Receipt`, which tells the user what a change did to the rules in force, to rules files and to blocks."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from claude_memory.core.effect import Difference
from claude_memory.core.json_data import JsonObject
from claude_memory.store.change import Change

MoveVerb = Literal["promoted", "demoted", "held_back", "entered", "left", "kept_out", "rescued"]
_MOVE_VERBS: tuple[MoveVerb, ...] = ("promoted", "demoted", "held_back", "entered", "left", "kept_out", "rescued")
NO_LONGER_SHARED = "it is no longer shared here"  # why a rule leaves a block when it leaves the rules file


class RuleMove(NamedTuple):
    """A rule's move into or out of a rules file or a block, or a move that was refused."""

    verb: MoveVerb
    id: str
    rule: str
    why: str


class Receipt(NamedTuple):
    moves: list[RuleMove]
    files: list[str]  # the paths that were written, or that a dry run would write
    dry_run: bool = False
    diff: str = ""  # only for a dry run
    effect: Sequence[Difference] = ()
    remarks: Sequence[str] = ()  # comments on what the user typed

    def moves_with_verb(self, verb: MoveVerb) -> list[RuleMove]:
        """Return the receipt's moves of one kind, such as the promotions."""
        return [move for move in self.moves if move.verb == verb]

    def as_data(self) -> JsonObject:
        """Return the receipt as `--json` prints it, with the moves grouped by their verb."""
        data: JsonObject = {}
        for verb in _MOVE_VERBS:
            data[verb] = [{"id": move.id, "rule": move.rule, "why": move.why} for move in self.moves_with_verb(verb)]
        data["effect"] = [difference.as_data() for difference in self.effect]
        data["remarks"] = list(self.remarks)
        data["files"] = self.files
        data["dry_run"] = self.dry_run
        if self.dry_run:
            data["diff"] = self.diff
        return data


def make_receipt(change: Change, moves: list[RuleMove]) -> Receipt:
    """Return the receipt for a change that has ended. The receipt of a dry run includes a diff."""
    diff = ""
    if change.dry_run:
        diff = _unified_diff(change)
    return Receipt(moves, change.written_paths, change.dry_run, diff, change.differences, change.store.remarks)


def _unified_diff(change: Change) -> str:
    """Return a unified diff of all the files that a change writes."""
    import difflib

    diff_lines: list[str] = []
    for path in change.written_paths:
        before, after = change.content_before_and_after(path)
        old_lines = [line.decode(errors="replace") for line in before.splitlines()]
        new_lines = [line.decode(errors="replace") for line in after.splitlines()]

        context_lines = 3
        if path == change.store.rules_file:
            context_lines = 0  # In the user's rules file, the surrounding lines may be another project's rules.
        diff_lines += difflib.unified_diff(old_lines, new_lines, path, path, n=context_lines, lineterm="")
    return "\n".join(diff_lines)
