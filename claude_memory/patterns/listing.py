"""Lists, totals, the decay report, and one pattern in detail."""

from collections import Counter
from typing import Final, NamedTuple

from claude_memory.core import decay
from claude_memory.core.memory import Memory
from claude_memory.store import change, history
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.index.entries import Entries, EntryIndex
from claude_memory.store.index.filters import LIVE, Filter
from claude_memory.store.store import Store

TIERS: Final = ("hot", "warm", "cold")


class Stats(NamedTuple):
    total_patterns: int
    active_patterns: int
    tiers: dict[str, int]
    categories: dict[str, int]
    rules: int
    diary_entries: int
    open_todos: int
    last_updated: str | None


class Cooling(NamedTuple):
    id: str
    pattern: str
    accessCount: int
    cools_on: str | None


class Decay(NamedTuple):
    """Active patterns by tier, the longest unused first."""

    hot: list[Cooling]
    warm: list[Cooling]
    cold: list[Cooling]


class Detail(NamedTuple):
    pattern: Memory
    history: list[history.Happening]


def patterns(store: Store, wanted: Filter, all_projects: bool = False) -> list[Memory]:
    """The wanted patterns: active ones first, in the order that they were added."""
    change.settle(store)
    return sorted(Catalog(store, all_projects).select(wanted), key=lambda memory: not memory.is_active)


def categories(catalog: Catalog) -> dict[str, int]:
    """How many active patterns each has, the largest first."""
    counts = Counter(memory.fields["category"] for memory in catalog.select(LIVE) if memory.pattern)
    return dict(sorted(counts.items(), key=lambda pair: (-pair[1], pair[0])))


def stats(store: Store, all_projects: bool = False) -> Stats:
    change.settle(store)
    catalog = Catalog(store, all_projects)
    stored = [memory for memory in catalog.select(Filter()) if memory.pattern]
    active = [memory for memory in stored if memory.is_active]
    tiers = Counter(memory.tier for memory in active)
    return Stats(
        total_patterns=len(stored),
        active_patterns=len(active),
        tiers={tier: tiers[tier] for tier in TIERS},
        categories=categories(catalog),
        rules=sum(memory.is_rule for memory in catalog.everything()),
        diary_entries=EntryIndex(store).count(Entries(all_projects)),
        open_todos=len(catalog.open_todos()),
        last_updated=store.read_totals().get("last_updated"),
    )


def decay_report(store: Store, all_projects: bool = False) -> Decay:
    change.settle(store)
    tiers: dict[str, list[Cooling]] = {tier: [] for tier in TIERS}
    live = Catalog(store, all_projects).select(LIVE)
    for memory in sorted(live, key=lambda memory: decay.last_activity(memory.fields)):
        cools = None if memory.tier == "cold" else decay.cools_on(memory.fields)
        tiers[memory.tier].append(Cooling(memory.id, memory.text, memory.fields.get("accessCount", 0), cools))
    return Decay(**tiers)


def detail(store: Store, identifier: str) -> Detail:
    change.settle(store)
    memory = Catalog(store).resolve(identifier)
    return Detail(memory, history.of_pattern(store, memory.id))
