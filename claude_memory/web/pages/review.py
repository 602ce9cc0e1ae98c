"""What waits for a person: the decisions in Review, and the findings in Drift."""

import shlex
from typing import Any, NamedTuple

from claude_memory.audit import curate, drift
from claude_memory.core.finding import Finding
from claude_memory.core.memory import Memory
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.store import Store
from claude_memory.web import chosen_project
from claude_memory.web.rendering import page, paged, site


class ReviewItem(NamedTuple):
    finding: Finding
    pattern: Memory | None
    rival: Memory | None  # in a conflict


@site.get("/review")
def review() -> str:
    return page("review.html", lambda store: _items(store, curate.queue(store)))


@site.get("/drift")
def drifted() -> str:
    return page("drift.html", lambda store: _items(store, drift.find(store)))


def _items(store: Store, findings: list[Finding]) -> dict[str, Any]:
    found, catalog = paged(findings), Catalog(store)
    memories = chosen_project.as_at_home(store, catalog.memories([one.id for one in found["items"] if one.id]))
    by_id = {memory.id: memory for memory in memories}
    return found | {"items": [ReviewItem(one, by_id.get(one.id), _rival(catalog, one)) for one in found["items"]]}


def _rival(catalog: Catalog, finding: Finding) -> Memory | None:
    """A conflict's fix is `supersede LOSER WINNER`."""
    is_conflict = finding.kind in drift.CONFLICTS
    return catalog.resolve(shlex.split(finding.fix)[-1]) if is_conflict else None
