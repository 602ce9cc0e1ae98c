"""How results that several commands share are put into words."""

import os
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from claude_memory.cli.output import pattern_lines, styled
from claude_memory.core import places, projects
from claude_memory.core.effect import Difference
from claude_memory.core.finding import Finding
from claude_memory.core.memory import Memory
from claude_memory.store.receipt import Receipt, Verb
from claude_memory.text import plain

if TYPE_CHECKING:
    from claude_memory.guards.replay import Trial

_MAX_LISTED = 20
_MOVES: dict[Verb, tuple[str, str]] = {
    "promoted": ("Promoted", "green"),
    "demoted": ("Demoted", "yellow"),
    "held_back": ("Held back", "yellow"),
    "entered": ("Entered the block", "green"),
    "left": ("Left the block", "yellow"),
    "kept_out": ("Kept out of the block", "dim"),
    "rescued": ("Kept as a pattern", "yellow"),
}


def capped(lines: list[str], limit: int = _MAX_LISTED) -> list[str]:
    return (
        lines if len(lines) <= limit else [*lines[:limit], f"  and {len(lines) - limit:,} more; --json lists them all"]
    )


def written(files: list[str], dry_run: bool = False) -> Iterator[str]:
    """The files that are the user's own, and not the store's bookkeeping."""
    home = places.store_folder()
    files = [
        one
        for one in files
        if not projects.is_within(one, home) or projects.is_within(one, os.path.join(home, "diary"))
    ]

    def verb(path: str) -> str:
        return "Would write" if dry_run else "Wrote" if os.path.lexists(path) else "Deleted"

    yield from capped([styled(f"{verb(path)} {path}", "dim") for path in files])


def unread(unknown_records: int, invalid_lines: int) -> Iterator[str]:
    if unknown_records or invalid_lines:
        unknown, broken = plain.count(unknown_records, "record"), plain.count(invalid_lines, "broken line")
        yield f"Skipped {unknown} of unknown types and {broken}."


def effect(differences: Sequence[Difference]) -> list[str]:
    return capped([f"{styled(difference.id[:8], 'dim')}  {difference.in_words()}" for difference in differences], 100)


def moves(receipt: Receipt) -> Iterator[str]:
    if receipt.diff:
        for line in receipt.diff.split("\n"):
            yield styled(line, "green" if line[0] == "+" else "red") if line[:1] in ("+", "-") else line
        yield styled("A dry run, so nothing was written. If it were:", "bold")
    yield from receipt.remarks
    yield from effect(receipt.effect)
    for verb, (title, colour) in _MOVES.items():
        if made := receipt.of(verb):
            yield styled(f"{title}:", colour)
            yield from capped([f"  {move.id[:8]}  {plain.line(move.rule, 200)} ({move.why})" for move in made], 100)
    yield from written(receipt.files, receipt.dry_run)


def receipt(receipt: Receipt) -> Iterator[str]:
    yield from moves(receipt)
    if not receipt.files:
        yield "Nothing to change."


def changed(title: str, memories: list[Memory], receipt: Receipt) -> Iterator[str]:
    yield f"{title}:" if receipt.files else "Unchanged:"
    for memory in memories:
        yield from pattern_lines(memory, with_project=True)
    yield from moves(receipt)


def findings(found: list[Finding], limit: int = 100) -> list[str]:
    return capped([f"{styled(one.kind, 'yellow')}: {one.message}\n  {styled(one.fix, 'dim')}" for one in found], limit)


def waiting(by_project: dict[str, int], where: str) -> Iterator[str]:
    if by_project:
        yield f"{plain.count(sum(by_project.values()), 'prompt waits', 'prompts wait')} {where}:"
        yield from capped([f"{number:>8,}  {project or 'no project'}" for project, number in by_project.items()], 8)


def trial(tried: "Trial") -> Iterator[str]:
    if tried.sessions:
        which = "recent session" if tried.is_partial else "past session"
        yield f"It would have fired {plain.count(tried.fired, 'time')} in {plain.count(tried.sessions, which)}."
        yield from (f"  {example}" for example in tried.examples)
    if tried.matches_corrected_call is not None:
        yield f"It {'matches' if tried.matches_corrected_call else 'does not match'} the call that was corrected."
