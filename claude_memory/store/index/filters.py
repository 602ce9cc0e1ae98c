"""`MemoryFilter`, which says which memories a listing or a search should return."""

from __future__ import annotations

from collections.abc import Callable

from claude_memory.core import known_projects
from claude_memory.core.errors import BadInput
from claude_memory.core.memory import Memory
from claude_memory.light_typing import NamedTuple

_KINDS = ("preference", "lesson", "decision", "fact", "workflow", "todo")
_STATUS_TESTS: dict[str, Callable[[Memory], bool]] = {
    "claim": lambda memory: memory.fields.get("status") == "claim",
    "evidence": lambda memory: memory.fields.get("status") == "evidence",
    "confirmed": lambda memory: memory.fields.get("status") == "confirmed",
    "active": lambda memory: memory.is_active,
    "retired": lambda memory: not memory.is_active,
    "superseded": lambda memory: "superseded_by" in memory.fields,
    "rule": lambda memory: memory.is_rule,
}


class MemoryFilter(NamedTuple):
    """The conditions that a memory must meet. The defaults match every memory but todos."""

    category: str | None = None
    min_confidence: float = 0.0
    active_only: bool = False
    kind: str | None = None
    tag: str | None = None
    status: str | None = None
    tier: str | None = None
    with_todos: bool = False  # matters only if no kind is given
    project: str | None = None

    def normalised(self) -> MemoryFilter:
        """Return this filter with its texts trimmed and in lower case. Raise BadInput for an unknown kind or status."""
        return self._replace(
            category=_trim_and_lower(self.category),
            kind=_validate_choice(self.kind, _KINDS, "kind"),
            tag=_trim_and_lower(self.tag),
            status=_validate_choice(self.status, tuple(_STATUS_TESTS), "status"),
            tier=_trim_and_lower(self.tier),
        )

    def matches(self, memory: Memory) -> bool:
        """True if a memory meets all the conditions of this filter, whose texts must already be normalised."""
        fields = memory.fields
        if self.active_only and not fields["active"]:
            return False
        if self.kind and fields.get("kind") != self.kind:
            return False
        if not self.kind and not self.with_todos and fields.get("kind") == "todo":
            return False
        if self.status and not _STATUS_TESTS[self.status](memory):
            return False
        if self.category and fields["category"] != self.category:
            return False
        if self.min_confidence and memory.confidence < self.min_confidence:
            return False
        if self.tier and memory.tier != self.tier:
            return False
        if self.tag and self.tag not in map(str.lower, fields.get("tags", ())):
            return False
        if self.project is None:
            return True
        return (memory.project or "") in known_projects.load().all_names(self.project)


ACTIVE_ONLY = MemoryFilter(active_only=True)
RETIRED = MemoryFilter(status="retired", with_todos=True)
EVERYTHING = MemoryFilter(with_todos=True)


def _trim_and_lower(text: str | None) -> str | None:
    if text is None:
        return None
    return text.strip().lower()


def _validate_choice(value: str | None, choices: tuple[str, ...], option_name: str) -> str | None:
    """Return an optional value trimmed and in lower case. Raise BadInput if it is not one of the choices."""
    if not value:
        return value
    choice = value.strip().lower()
    if choice not in choices:
        raise BadInput(f"{value!r} is not a {option_name}. Use one of: {', '.join(choices)}.")
    return choice
