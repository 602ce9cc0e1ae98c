"""Lists and totals."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from claude_memory import clock, standing
from claude_memory.errors import BadInput
from claude_memory.models import View
from claude_memory.store import catalog as catalogs
from claude_memory.store import change, history
from claude_memory.store.cache import PATTERNS
from claude_memory.store.catalog import Catalog
from claude_memory.store.diary import Diary
from claude_memory.store.home import Store

STATUSES = ("claim", "evidence", "confirmed", "active", "retired", "superseded", "rule")
KINDS = ("preference", "lesson", "decision", "fact", "workflow", "todo")
TIERS = ("hot", "warm", "cold")


def tier_sql() -> str:
    """`standing.tier_of`, for counting and filtering without loading records."""
    days = f"CASE activity WHEN 0 THEN 0 ELSE ({clock.now().timestamp()} - activity) / {clock.DAY} END"
    return (
        f"CASE WHEN {days} < {standing.HOT_DAYS + 1} THEN 'hot' WHEN {days} < warm_days + 1 THEN 'warm' ELSE 'cold' END"
    )


@dataclass
class Filter:
    category: str | None = None
    min_confidence: float = 0.0
    active_only: bool = False
    kind: str | None = None
    tag: str | None = None
    status: str | None = None
    tier: str | None = None

    def sql(self) -> str:
        """A condition on `items`."""
        status = (self.status or "").lower()
        if status and status not in STATUSES:
            raise BadInput(f"{self.status!r} is not a status. Use one of: {', '.join(STATUSES)}.")
        if self.kind and self.kind.lower() not in KINDS:
            raise BadInput(f"{self.kind!r} is not a kind. Use one of: {', '.join(KINDS)}.")
        doc = f"(SELECT {catalogs.DOC} FROM docs d WHERE d.n = items.n)"

        def text(value: str) -> str:
            return catalogs.literal(value.strip().lower())

        conditions = [
            f"kind = {text(self.kind)}" if self.kind else "kind != 'todo'",
            self.category and f"category = {text(self.category)}",
            self.min_confidence > 0 and f"confidence >= {min(self.min_confidence, 2.0)}",
            (self.active_only or status == "active") and "live",
            self.tier and f"{tier_sql()} = {text(self.tier)}",
            self.tag and f"EXISTS (SELECT 1 FROM json_each({doc}, '$.tags') WHERE lower(value) = {text(self.tag)})",
            status == "retired" and "NOT live",
            status == "superseded" and f"json_extract({doc}, '$.superseded_by') IS NOT NULL",
            status == "rule" and f"id IN (SELECT id FROM items WHERE {catalogs.IS_RULE})",
            status in STATUSES[:3] and f"json_extract({doc}, '$.status') = {text(status)}",
        ]
        return " AND ".join(condition for condition in conditions if isinstance(condition, str) and condition)


def patterns(
    store: Store, wanted: Filter, all_projects: bool = False, limit: int = -1, offset: int = 0
) -> Iterator[View]:
    """Active ones first, in the order that they were added."""
    change.settle(store)
    views = Catalog(store, all_projects).scan(wanted.sql(), order=f"live DESC, n LIMIT {limit} OFFSET {offset}")
    return (view for view in views if view["confidence"] >= wanted.min_confidence and store.may_show(view))


def count(catalog: Catalog, where: str) -> int:
    return int(
        catalog.cache.one(f"SELECT count(*) FROM items WHERE {catalog.visible} AND {catalogs.ONE_PER_ID} AND {where}")
    )


def stats(store: Store, all_projects: bool = False) -> dict[str, Any]:
    change.settle(store)
    catalog, diary = Catalog(store, all_projects), Diary(store)
    sql = (
        f"SELECT category, live, {tier_sql()}, count(*) FROM items WHERE "
        f"+source = ? AND kind != 'todo' AND {catalog.visible} GROUP BY 1, 2, 3"
    )
    tiers, categories, total = dict.fromkeys(TIERS, 0), dict[str, int](), 0
    for category, live, tier, number in store.cache.rows(sql, PATTERNS):
        total += number
        if live:
            tiers[tier] += number
            categories[category] = categories.get(category, 0) + number
    return {
        "total_patterns": total,
        "active_patterns": sum(tiers.values()),
        "tiers": tiers,
        "categories": dict(sorted(categories.items(), key=lambda pair: -pair[1])),
        "rules": len(catalog.rule_ids()),
        "diary_entries": diary.count(diary.visible(all_projects)),
        "open_todos": count(catalog, "kind = 'todo' AND live"),
        "last_updated": store.index().get("last_updated"),
    }


def decay(store: Store, all_projects: bool = False) -> dict[str, list[dict[str, Any]]]:
    """Active patterns by tier, the longest unused first."""
    change.settle(store)
    tiers: dict[str, list[dict[str, Any]]] = {tier: [] for tier in TIERS}
    for view in filter(store.may_show, Catalog(store, all_projects).scan("live AND kind != 'todo'", order="activity")):
        cools = None if view["tier"] == "cold" else standing.cools_on(view)
        tiers[view["tier"]].append(
            {"id": view["id"], "pattern": view["pattern"], "accessCount": view.get("accessCount", 0), "cools_on": cools}
        )
    return tiers


def detail(store: Store, identifier: str) -> dict[str, Any]:
    change.settle(store)
    view = Catalog(store).resolve(identifier)
    if not store.may_show(view):
        raise BadInput(f"{view['id'][:8]} is private. The user can see it in their own terminal.")
    return {"pattern": view, "history": history.of_pattern(store, view["id"])}
