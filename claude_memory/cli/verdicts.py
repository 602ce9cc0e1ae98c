"""The rows of `report`, in words."""

from collections.abc import Iterator
from typing import Any

from claude_memory.cli.output import styled
from claude_memory.text import plain


def lines(rules: list[dict[str, Any]]) -> Iterator[str]:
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
