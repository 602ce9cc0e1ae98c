"""Where memory stands: what a session gets, and whether each correction stopped."""

from typing import Any

from claude_memory.audit import curate, delivered, in_force, report, status
from claude_memory.clients.claude_code import plugin_check
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.index.filters import LIVE
from claude_memory.store.store import Store
from claude_memory.text import plain
from claude_memory.web.rendering import page, paged, site


@site.get("/")
def overview() -> str:
    def work(store: Store) -> dict[str, Any]:
        standing, start = status.status(store), delivered.at_start(store)
        return {
            "status": standing,
            "start": start,
            "is_installed": plugin_check.is_loaded(),
            "tokens": sum(map(plain.tokens, [start.brief, *(block.text for block in start.blocks)])),
            "patterns": len(Catalog(store).select(LIVE)),
            "to_review": len(curate.queue(store)),
            "weeks": report.by_week(store),
        }

    return page("overview.html", work)


@site.get("/rules")
def rules() -> str:
    def work(store: Store) -> dict[str, Any]:
        # All are judged before any is cut, so that the broken ones come first.
        found = paged(report.report(store).rules)
        views = {memory.id: memory for memory in Catalog(store).memories(row.id for row in found["items"])}
        is_last_page = found["pager"].number == found["pager"].last
        return found | {"views": views, "not_in_force": in_force.here(store).not_in_force if is_last_page else []}

    return page("rules.html", work)
