"""Long lists, a page at a time."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from flask import request, url_for

SIZE = 50
_KEPT = ("q", "tier", "kind", "status", "category", "all")


class Pager(NamedTuple):
    total: int
    number: int
    last: int
    previous: str | None
    next: str | None

    @property
    def offset(self) -> int:
        return (self.number - 1) * SIZE


def pager(total: int) -> Pager:
    """A page past the end is the last page."""
    last = max(1, math.ceil(total / SIZE))
    number = max(1, min(request.args.get("page", 1, type=int), last))
    previous = _link(number - 1) if number > 1 else None
    return Pager(total, number, last, previous, _link(number + 1) if number < last else None)


def paged(items: Sequence[Any]) -> dict[str, Any]:
    found = pager(len(items))
    return {"items": items[found.offset : found.offset + SIZE], "pager": found}


def _link(number: int) -> str:
    arguments: dict[str, Any] = {name: value for name, value in request.args.items() if name in _KEPT}
    return url_for(request.endpoint or "", **arguments, page=number)
