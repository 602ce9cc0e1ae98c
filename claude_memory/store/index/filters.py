"""Which patterns a listing or a search is about."""

from __future__ import annotations

from claude_memory.core import clock, decay, known_projects
from claude_memory.core.errors import BadInput
from claude_memory.core.places import PATTERNS
from claude_memory.light_typing import NamedTuple
from claude_memory.store.index.database import DOC, literal

KINDS = ("preference", "lesson", "decision", "fact", "workflow", "todo")
_DOC = f"(SELECT {DOC} FROM docs d WHERE d.n = items.n)"
_STATUSES = {
    **{name: f"json_extract({_DOC}, '$.status') = '{name}'" for name in ("claim", "evidence", "confirmed")},
    "active": "live",
    "retired": "NOT live",
    "superseded": f"json_extract({_DOC}, '$.superseded_by') IS NOT NULL",
    "rule": f"id IN (SELECT id FROM items WHERE source != '{PATTERNS}')",
}
STATUSES = tuple(_STATUSES)


class Filter(NamedTuple):
    category: str | None = None
    min_confidence: float = 0.0
    active_only: bool = False
    kind: str | None = None  # with none, every kind but todos
    tag: str | None = None
    status: str | None = None
    tier: str | None = None
    with_todos: bool = False
    project: str | None = None

    def sql(self) -> str:
        """A condition on `items`."""
        conditions = ["live"] if self.active_only else []
        if self.kind:
            conditions.append(f"kind = {literal(_one_of(KINDS, self.kind, 'kind'))}")
        elif not self.with_todos:
            conditions.append("kind != 'todo'")
        if self.status:
            conditions.append(_STATUSES[_one_of(STATUSES, self.status, "status")])
        if self.category:
            conditions.append(f"category = {_lower(self.category)}")
        if self.min_confidence > 0:
            conditions.append(f"confidence >= {min(self.min_confidence, 2.0)}")
        if self.tier:
            conditions.append(f"{tier_sql()} = {_lower(self.tier)}")
        if self.tag:
            conditions.append(
                f"EXISTS (SELECT 1 FROM json_each({_DOC}, '$.tags') WHERE lower(value) = {_lower(self.tag)})"
            )
        if self.project is not None:
            conditions.append(f"scope IN ({literal(*known_projects.load().names(self.project))})")
        return " AND ".join(conditions) or "1"


LIVE = Filter(active_only=True)
RETIRED = Filter(status="retired", with_todos=True)
EVERYTHING = Filter(with_todos=True)


def _lower(text: str) -> str:
    return literal(text.strip().lower())


def _one_of(choices: tuple[str, ...], given: str, noun: str) -> str:
    if given.strip().lower() not in choices:
        raise BadInput(f"{given!r} is not a {noun}. Use one of: {', '.join(choices)}.")
    return given.strip().lower()


def tier_sql() -> str:
    """`warmth.tier_of`, for counting and filtering without loading records."""
    days = f"CASE activity WHEN 0 THEN 0 ELSE ({clock.now().timestamp()} - activity) / {clock.DAY} END"
    return f"CASE WHEN {days} < {decay.HOT_DAYS + 1} THEN 'hot' WHEN {days} < warm_days + 1 THEN 'warm' ELSE 'cold' END"
