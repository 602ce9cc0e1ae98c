"""Lists, totals, the decay report, and one pattern in detail."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from claude_memory.core import decay
from claude_memory.core.memory import Memory
from claude_memory.store import change, history
from claude_memory.store.index import whole_store
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.index.entries import Entries, EntryIndex
from claude_memory.store.index.filters import LIVE, Filter
from claude_memory.store.store import Store

TIERS = ("hot", "warm", "cold")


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


def patterns(
    store: Store, wanted: Filter, all_projects: bool = False, limit: int = -1, offset: int = 0
) -> Iterator[Memory]:
    """The wanted patterns: active ones first, in the order that they were added."""
    change.settle(store)
    wanted.sql()  # A bad filter is refused before anything is printed.
    return Catalog(store, all_projects).select(wanted, limit=limit, offset=offset)


def stats(store: Store, all_projects: bool = False) -> Stats:
    change.settle(store)
    catalog = Catalog(store, all_projects)
    tallies, tiers, categories = whole_store.tallies(catalog), dict.fromkeys(TIERS, 0), Counter[str]()
    for tally in tallies:
        if tally.is_active:
            tiers[tally.tier] += tally.patterns
            categories[tally.category] += tally.patterns
    return Stats(
        total_patterns=sum(tally.patterns for tally in tallies),
        active_patterns=categories.total(),
        tiers=tiers,
        categories=dict(categories.most_common()),
        rules=len(catalog.rule_ids()),
        diary_entries=EntryIndex(store).count(Entries(all_projects)),
        open_todos=catalog.open_todos(0)[1],
        last_updated=store.read_totals().get("last_updated"),
    )


def decay_report(store: Store, all_projects: bool = False) -> Decay:
    change.settle(store)
    tiers: dict[str, list[Cooling]] = {tier: [] for tier in TIERS}
    for memory in Catalog(store, all_projects).select(LIVE, order="least used"):
        cools = None if memory.tier == "cold" else decay.cools_on(memory.fields)
        tiers[memory.tier].append(Cooling(memory.id, memory.text, memory.fields.get("accessCount", 0), cools))
    return Decay(**tiers)


def detail(store: Store, identifier: str) -> Detail:
    change.settle(store)
    memory = Catalog(store).resolve(identifier)
    return Detail(memory, history.of_pattern(store, memory.id))
