"""Splits a long list into pages, by the `page` argument in the URL."""

import math
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

from flask import request, url_for

from claude_memory.core.json_data import JsonObject

Item = TypeVar("Item")
_PAGE_SIZE = 50
_FILTER_ARGUMENTS = ("q", "tier", "kind", "status", "category", "all")


class Pager(NamedTuple):
    total_items: int
    page_number: int
    page_count: int
    previous_url: str | None
    next_url: str | None


def paginate(items: Sequence[Item]) -> tuple[list[Item], Pager]:
    """Return the items on the page that the request asks for, and its pager. A page past the end is the last page."""
    page_count = max(1, math.ceil(len(items) / _PAGE_SIZE))
    requested_number = request.args.get("page", 1, type=int)
    page_number = max(1, min(requested_number, page_count))

    previous_url = None
    if page_number > 1:
        previous_url = _url_for_page(page_number - 1)
    next_url = None
    if page_number < page_count:
        next_url = _url_for_page(page_number + 1)

    start = (page_number - 1) * _PAGE_SIZE
    page_items = list(items[start : start + _PAGE_SIZE])
    return page_items, Pager(len(items), page_number, page_count, previous_url, next_url)


def _url_for_page(page_number: int) -> str:
    """Return the URL of another page of the current list, with the same search and filters."""
    filters: JsonObject = {name: value for name, value in request.args.items() if name in _FILTER_ARGUMENTS}
    return url_for(request.endpoint or "", **filters, page=page_number)
