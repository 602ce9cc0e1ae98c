"""Which patterns a listing or a search is about."""

from __future__ import annotations

from collections.abc import Callable

from claude_memory.core import known_projects
from claude_memory.core.errors import BadInput
from claude_memory.core.memory import Memory
from claude_memory.light_typing import NamedTuple

KINDS = ("preference", "lesson", "decision", "fact", "workflow", "todo")
_STATUSES: dict[str, Callable[[Memory], bool]] = {
    "claim": lambda memory: memory.fields.get("status") == "claim",
    "evidence": lambda memory: memory.fields.get("status") == "evidence",
    "confirmed": lambda memory: memory.fields.get("status") == "confirmed",
    "active": lambda memory: memory.is_active,
    "retired": lambda memory: not memory.is_active,
    "superseded": lambda memory: "superseded_by" in memory.fields,
    "rule": lambda memory: memory.is_rule,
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

    def checked(self) -> Filter:
        """The same in lower case. Refuses a kind or a status that does not exist."""
        return self._replace(
            category=self.category and self.category.strip().lower(),
            kind=self.kind and _one_of(KINDS, self.kind, "kind"),
            tag=self.tag and self.tag.strip().lower(),
            status=self.status and _one_of(STATUSES, self.status, "status"),
            tier=self.tier and self.tier.strip().lower(),
        )

    def matches(self, memory: Memory) -> bool:
        """For a filter that has been checked."""
        fields = memory.fields
        if self.active_only and not fields["active"]:
            return False
        if self.kind and fields.get("kind") != self.kind:
            return False
        if not self.kind and not self.with_todos and fields.get("kind") == "todo":
            return False
        if self.status and not _STATUSES[self.status](memory):
            return False
        if self.category and fields["category"] != self.category:
            return False
        if self.min_confidence and memory.confidence < self.min_confidence:
            return False
        if self.tier and memory.tier != self.tier:
            return False
        if self.tag and self.tag not in map(str.lower, fields.get("tags", ())):
            return False
        return self.project is None or (memory.project or "") in known_projects.load().names(self.project)


LIVE = Filter(active_only=True)
RETIRED = Filter(status="retired", with_todos=True)
EVERYTHING = Filter(with_todos=True)


def _one_of(choices: tuple[str, ...], given: str, noun: str) -> str:
    if given.strip().lower() not in choices:
        raise BadInput(f"{given!r} is not a {noun}. Use one of: {', '.join(choices)}.")
    return given.strip().lower()
