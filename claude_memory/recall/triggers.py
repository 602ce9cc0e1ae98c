"""Finds the patterns and guards that a tool call could set off, without loading the others."""

from __future__ import annotations

import re

from claude_memory.core import force
from claude_memory.recall import delivery

TYPE_CHECKING = False
if TYPE_CHECKING:
    from claude_memory.models import View
    from claude_memory.store.catalog import Catalog


def for_command(catalog: Catalog, kind: str, command: str) -> list[View]:
    """`kind` is "command" or "requires"."""
    return _views(catalog, kind, [identifier for identifier, _ in _rows(catalog, kind, command)])


def for_path(catalog: Catalog, kind: str, path: str) -> list[View]:
    """`kind` is "path" for a pattern's own paths, or "write" for its guard's."""
    return _views(
        catalog,
        kind,
        [identifier for identifier, expression in _rows(catalog, kind, path) if re.match(expression, path)],
    )


def _rows(catalog: Catalog, kind: str, text: str) -> list[tuple[str, str]]:
    # A pattern's own row counts only while it has no rule, whose file then decides.
    sql = (
        "SELECT id, expression FROM triggers t CROSS JOIN items USING (n) WHERE t.kind = ? AND instr(?, needle) "
        f"AND live AND items.kind != 'todo' AND {catalog.visible} AND (source != 'patterns' OR NOT EXISTS "
        f"(SELECT 1 FROM items r WHERE r.id = items.id AND r.{catalog.rule_sources}))"
    )
    return catalog.cache.rows(sql, kind, text.encode(errors="replace").decode())


def _views(catalog: Catalog, kind: str, ids: list[str]) -> list[View]:
    views = catalog.views(list(dict.fromkeys(ids)))
    if kind != "path":
        views = [view for view in views if force.guard_of(view)]
    return [view for view in views if delivery.applies_here(catalog.store, view)]
