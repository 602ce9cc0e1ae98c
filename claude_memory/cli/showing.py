"""How results that several commands share are put into words."""

import os
from collections.abc import Iterator
from typing import Any

from claude_memory.cli.output import pattern_lines, styled
from claude_memory.text import plain

_MAX_LISTED = 20
_MOVES = {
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


def written(result: dict[str, Any]) -> Iterator[str]:
    verb = "Would write" if result.get("dry_run") else "Wrote"
    done = [(verb if result.get("dry_run") or os.path.lexists(path) else "Deleted", path) for path in result["files"]]
    yield from capped([styled(f"{what} {path}", "dim") for what, path in done])


def unread(result: dict[str, Any]) -> Iterator[str]:
    if result["unknown_records"] or result["invalid_lines"]:
        unknown, broken = (
            plain.count(result["unknown_records"], "record"),
            plain.count(result["invalid_lines"], "broken line"),
        )
        yield f"Skipped {unknown} of unknown types and {broken}."


def moves(result: dict[str, Any]) -> Iterator[str]:
    if result.get("diff"):
        for line in result["diff"].split("\n"):
            yield styled(line, "green" if line[0] == "+" else "red") if line[:1] in ("+", "-") else line
        yield styled("A dry run, so nothing was written. If it were:", "bold")
    for verb, (title, colour) in _MOVES.items():
        if result[verb]:
            yield styled(f"{title}:", colour)
            yield from capped(
                [f"  {move['id'][:8]}  {plain.line(move['rule'], 200)} ({move['why']})" for move in result[verb]], 100
            )
    yield from written(result)


def receipt(result: dict[str, Any]) -> Iterator[str]:
    yield from moves(result)
    if not result["files"]:
        yield "Nothing to change."


def changed(title: str, result: dict[str, Any]) -> Iterator[str]:
    yield f"{title}:" if result["files"] else "Unchanged:"
    yield from pattern_lines(result["pattern"], with_project=True)
    yield from moves(result)


def findings(found: list[dict[str, Any]], limit: int = 100) -> list[str]:
    return capped(
        [f"{styled(one['kind'], 'yellow')}: {one['message']}\n  {styled(one['fix'], 'dim')}" for one in found], limit
    )


def verdicts(rules: list[dict[str, Any]]) -> Iterator[str]:
    colours = {"holding": "green", "still broken": "red"}
    for row in rules:
        yield (
            f"{styled(row['verdict'].ljust(13), colours.get(row['verdict'], 'dim'))} "
            f" {row['id'][:8]}  {plain.line(row['rule'], 200)}"
        )
        for name in ("before", "after"):
            period = row[name]
            counts = (
                f"{plain.count(period['corrections'], 'correction')}, {plain.count(period['violations'], 'violation')}"
            )
            extra = _guarding(row) if name == "after" else ""
            yield f"  {name + ':':<7} {counts} in {plain.count(period['sessions'], 'session')}{extra}"
        if row["next_step"]:
            yield f"  {row['next_step']}"


def _guarding(row: dict[str, Any]) -> str:
    counts = {"delivered": "deliveries", "paused": "pauses", "overridden": "overrides", "blocked": "blocks"}
    told = ", ".join(f"{word} {row[name]}" for word, name in counts.items() if row[name])
    return told and f"; {told}"


def waiting(by_project: dict[str, int], where: str) -> Iterator[str]:
    if by_project:
        yield f"{plain.count(sum(by_project.values()), 'prompt waits', 'prompts wait')} {where}:"
        yield from capped([f"{number:>8,}  {project or 'no project'}" for project, number in by_project.items()], 8)
