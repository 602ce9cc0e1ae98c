"""Lists, totals, the decay report and one pattern in detail. The inbox's waiting events are applied first."""

from collections import Counter
from typing import Final, NamedTuple

from claude_memory.core import decay
from claude_memory.core.memory import Memory
from claude_memory.store import change, history
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.index.entries import EntryFilter, EntryIndex
from claude_memory.store.index.filters import ACTIVE_ONLY, MemoryFilter
from claude_memory.store.store import Store

_TIERS: Final = ("hot", "warm", "cold")


class Stats(NamedTuple):
    """The totals that `stats` prints."""

    total_patterns: int
    active_patterns: int
    tiers: dict[str, int]
    categories: dict[str, int]
    rules: int
    diary_entries: int
    open_todos: int
    last_updated: str | None


class DecayRow(NamedTuple):
    """One pattern in the decay report."""

    id: str
    pattern: str  # its text
    accessCount: int
    cools_on: str | None  # the date on which it drops a tier if it stays unused


class DecayReport(NamedTuple):
    """Active patterns by tier, the longest unused first."""

    hot: list[DecayRow]
    warm: list[DecayRow]
    cold: list[DecayRow]


class PatternDetail(NamedTuple):
    """One pattern with its history."""

    pattern: Memory
    history: list[history.PatternHistoryEvent]


def list_patterns(store: Store, wanted: MemoryFilter, all_projects: bool = False) -> list[Memory]:
    """Return the patterns that match a filter: active ones first, and otherwise in the order that they were added."""
    change.apply_inbox_events(store)
    matches = Catalog(store, all_projects).select(wanted)
    return sorted(matches, key=lambda memory: not memory.is_active)


def count_by_category(catalog: Catalog) -> dict[str, int]:
    """Return the number of active patterns in each category, the largest category first."""
    counts = Counter(memory.fields["category"] for memory in catalog.select(ACTIVE_ONLY) if memory.stored_pattern)
    largest_first = sorted(counts, key=lambda category: (-counts[category], category))
    return {category: counts[category] for category in largest_first}


def stats(store: Store, all_projects: bool = False) -> Stats:
    """Count the store's patterns, rules, diary entries and open todos."""
    change.apply_inbox_events(store)
    catalog = Catalog(store, all_projects)
    stored_patterns = [memory for memory in catalog.select(MemoryFilter()) if memory.stored_pattern]
    active_patterns = [memory for memory in stored_patterns if memory.is_active]
    counts_by_tier = Counter(memory.tier for memory in active_patterns)
    return Stats(
        total_patterns=len(stored_patterns),
        active_patterns=len(active_patterns),
        tiers={tier: counts_by_tier[tier] for tier in _TIERS},
        categories=count_by_category(catalog),
        rules=sum(memory.is_rule for memory in catalog.all_listed()),
        diary_entries=EntryIndex(store).count(EntryFilter(all_projects)),
        open_todos=len(catalog.open_todos()),
        last_updated=store.read_index_json().get("last_updated"),
    )


def decay_report(store: Store, all_projects: bool = False) -> DecayReport:
    """Group the active patterns into Hot, Warm and Cold, each with the date on which it would drop a tier."""
    change.apply_inbox_events(store)
    active_patterns = Catalog(store, all_projects).select(ACTIVE_ONLY)

    rows_by_tier: dict[str, list[DecayRow]] = {tier: [] for tier in _TIERS}
    for memory in sorted(active_patterns, key=lambda memory: decay.last_activity(memory.fields)):
        cools_on = None
        if memory.tier != "cold":
            cools_on = decay.next_tier_drop_date(memory.fields)
        row = DecayRow(memory.id, memory.text, memory.fields.get("accessCount", 0), cools_on)
        rows_by_tier[memory.tier].append(row)
    return DecayReport(**rows_by_tier)


def pattern_detail(store: Store, identifier: str) -> PatternDetail:
    """Return one pattern together with the history of changes to it."""
    change.apply_inbox_events(store)
    memory = Catalog(store).resolve(identifier)
    return PatternDetail(memory, history.events_of_pattern(store, memory.id))
