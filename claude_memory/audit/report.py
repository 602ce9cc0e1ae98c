"""Whether each correction stopped."""

from bisect import bisect_right
from collections import Counter, defaultdict
from datetime import timedelta
from typing import Any, NamedTuple

from claude_memory.core import clock
from claude_memory.core.events import ToolKind
from claude_memory.core.memory import Memory
from claude_memory.core.models import Guard, Rule, SyncSettings
from claude_memory.diary.diary import Diary
from claude_memory.guards import replay
from claude_memory.guards.replay import ConcernedCall
from claude_memory.rules import render, targets
from claude_memory.rules.rules_file import RulesFile
from claude_memory.store import change
from claude_memory.store import usage as totals
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.index.entries import EVERY_ENTRY, PENDING, Entries
from claude_memory.store.store import Store
from claude_memory.text import plain

VERDICTS = ("still broken", "holding", "not yet tried", "never applied", "not checked")
BROKEN, HOLDING, NOT_YET_TRIED, NEVER_APPLIED, NOT_CHECKED = VERDICTS
_MENDED_AFTER_SESSIONS = 20


class Counts(NamedTuple):
    """Of the time before a rule came into force, or after."""

    sessions: int
    corrections: int
    violations: int
    corrections_per_session: float | None
    violations_per_session: float | None


class Row(NamedTuple):
    id: str
    rule: str
    verdict: str
    next_step: str | None
    promoted_at: str | None
    in_force_since: str | None
    deliveries: int
    blocks: int
    pauses: int
    overrides: int
    before: Counts
    after: Counts


class Recall(NamedTuple):
    prompts: int
    hits: int
    hit_rate: float | None


class Tokens(NamedTuple):
    block: int
    hooks: int


class Report(NamedTuple):
    rules: list[Row]
    recall: Recall
    tokens_per_session: Tokens
    unreflected_entries: int


class Week(NamedTuple):
    monday: str
    corrections: int
    breaches: int  # calls that broke a guard while it was in force


class Block(NamedTuple):
    is_checked_in: bool
    rules: dict[str, Rule]
    body: str
    settings: SyncSettings


class _PastEvidence:
    """The sessions on record, and the calls in them that concern these memories' guards."""

    def __init__(self, diary: Diary, memories: list[Memory]) -> None:
        store = diary.store
        self.hits: dict[str, list[ConcernedCall]] = defaultdict(list)
        self._times: dict[tuple[str, ...], list[str]] = {}
        self._sessions = {
            one.session or one.name: (one.project, one.updated)
            for one in diary.select(EVERY_ENTRY, oldest_first=True)
            if one.updated
        }
        self._latest_calls: dict[tuple[str, ToolKind], str] = {}  # by project
        guarded = [(one, guards) for one in memories if (guards := _checking(one) or _formerly_checking(one))]
        watched = replay.watches(store, guarded)
        ended = {one.id: one.fields.get("checked_until", "") for one in memories if not _checking(one)}
        for result in replay.replay(store, watched) if watched else ():
            if result.updated:
                self._sessions.setdefault(result.session, (result.project, result.updated))
            for kind, at in result.latest.items():
                self._latest_calls[result.project, kind] = max(at, self._latest_calls.get((result.project, kind), ""))
            for hit in result.hits:
                if hit.id not in ended or hit.at <= ended[hit.id]:
                    self.hits[hit.id].append(hit)

    def latest_chance(self, guard: Guard, projects: tuple[str, ...]) -> str:
        """When a session last made a call of the kind that the guard is about."""
        kind = "shell" if "command" in guard else "finish" if "on" in guard else "other" if "tool" in guard else "write"
        calls = self._latest_calls.items()
        return max(
            (at for (where, one), at in calls if one == kind and (not projects or where in projects)), default=""
        )

    def session_times(self, projects: tuple[str, ...]) -> list[str]:
        """In order. No projects means all."""
        if projects not in self._times:
            self._times[projects] = sorted(
                updated for project, updated in self._sessions.values() if not projects or project in projects
            )
        return self._times[projects]


def _checking(memory: Memory) -> list[Guard]:
    """Its guards that name a breach, which a reminder does not. As pauses, they pass what the user asked for."""
    return [guard | {"mode": "pause"} for guard in memory.guards if guard["mode"] != "remind"]


def _formerly_checking(memory: Memory) -> list[Guard]:
    """To make a guard a reminder does not undo the breaches that it saw."""
    return [guard | {"mode": "pause"} for guard in memory.guards if "checked_until" in memory.fields]


def report(store: Store, all_projects: bool = False, only: list[str] | None = None) -> Report:
    change.settle(store)
    catalog = Catalog(store, all_projects)
    if only is None:
        return on(store, in_force(catalog), all_projects)
    return on(store, catalog.memories(only), all_projects)


def in_force(catalog: Catalog) -> list[Memory]:
    return [memory for memory in catalog.everything() if memory.is_in_force]


def on(store: Store, memories: list[Memory], all_projects: bool = False) -> Report:
    diary, usage = Diary(store), totals.read(store)
    past = _PastEvidence(diary, memories)
    rows = [_row(memory, past, replay.projects_of(store, memory), usage) for memory in memories]
    prompts, recalls = usage.get("prompts", 0), usage.get("recalls", 0)
    return Report(
        rules=sorted(rows, key=lambda row: VERDICTS.index(row.verdict)),
        recall=Recall(prompts, recalls, round(recalls / prompts, 3) if prompts else None),
        tokens_per_session=Tokens(
            block=sum(plain.tokens(block.body) for block in blocks(store)),
            hooks=round(usage.get("tokens", 0) / max(usage.get("sessions", 0), 1)),
        ),
        unreflected_entries=diary.count(Entries(all_projects, states=PENDING)),
    )


def by_week(store: Store, weeks: int = 12) -> list[Week]:
    """Up to this week, for all that is in force here."""
    memories = in_force(Catalog(store))
    past = _PastEvidence(Diary(store), memories)
    corrections = Counter(_monday(seen["at"]) for memory in memories for seen in memory.fields.get("sightings", ()))
    breaches = Counter(
        _monday(at) for memory in memories for at in _violations(past.hits[memory.id]) if at > memory.first_since
    )
    mondays = [_monday(clock.stamp(clock.now() - timedelta(weeks=ago))) for ago in reversed(range(weeks))]
    return [Week(monday, corrections[monday], breaches[monday]) for monday in mondays]


def _monday(at: str) -> str:
    day = clock.parse(at).date()
    return (day - timedelta(days=day.weekday())).isoformat()


def _violations(hits: list[ConcernedCall]) -> list[str]:
    return [hit.at for hit in hits if hit.fired and hit.outcome in ("ok", "failed")]


def blocks(store: Store) -> list[Block]:
    """Those that a session here loads: the user's, then this repository's if it has one."""
    sources = [source for source in store.block_sources if not store.excludes(source.root)]
    with store:
        files = [RulesFile.load(source.path, source.root) for source in sources]
    return [_block(file) for file in files if file.data or not file.root]


def _block(file: RulesFile) -> Block:
    shown = targets.as_shown(file, targets.eligible(file))
    rules = {key: shown[key] for key in render.fitting(shown, file.settings)}
    return Block(bool(file.root), rules, render.body(rules.values()), file.settings)


def _row(memory: Memory, past: _PastEvidence, projects: tuple[str, ...], usage: dict[str, Any]) -> Row:
    def times(counter: str) -> int:
        return int(usage.get(counter, {}).get(memory.id, 0))

    session_times, hits = past.session_times(projects), past.hits[memory.id]
    since, sightings = memory.first_since, memory.fields.get("sightings", [])
    corrections = [clock.stamp(clock.parse(seen["at"])) for seen in sightings]
    violations = _violations(hits)
    later_corrections = [at for at in corrections if at > since]
    later_violations = [at for at in violations if at > since]
    earlier_sessions = bisect_right(session_times, since)
    earlier_corrections = max(memory.fields["occurrences"] - len(later_corrections), 0)
    before = _counts(earlier_sessions, earlier_corrections, len(violations) - len(later_violations))
    after = _counts(len(session_times) - earlier_sessions, len(later_corrections), len(later_violations))
    is_checked, breaches = bool(_checking(memory)), later_corrections + later_violations
    if any(at > memory.since for at in breaches):
        is_mended = len(session_times) - bisect_right(session_times, max(breaches)) >= _MENDED_AFTER_SESSIONS
        verdict = BROKEN if not is_mended else HOLDING if is_checked else NOT_CHECKED
    elif is_checked:
        chances = [hit.at for hit in hits]
        # What used to be broken is put to the test by any call of its kind.
        chances += [past.latest_chance(guard, projects) for guard in _checking(memory) if violations]
        has_stopped_one = (times("blocked") or times("paused")) and memory.since == since
        # Times are whole seconds, and a guard may stop a call in the second in which it was set.
        has_stopped_one = has_stopped_one or usage.get(totals.LAST_STOPPED, {}).get(memory.id, "") >= memory.since > ""
        is_tried = has_stopped_one or max(chances, default="") > memory.since
        verdict = HOLDING if is_tried else NOT_YET_TRIED if breaches else NEVER_APPLIED
    else:
        has_been_used = len(session_times) > bisect_right(session_times, memory.since)
        verdict = NOT_YET_TRIED if later_corrections and not has_been_used else NOT_CHECKED
    return Row(
        id=memory.id,
        rule=memory.text,
        verdict=verdict,
        next_step=_next_step(memory) if verdict == BROKEN else None,
        promoted_at=memory.fields.get("promoted_at"),
        in_force_since=memory.since or None,
        deliveries=times("delivered"),
        blocks=times("blocked"),
        pauses=times("paused"),
        overrides=times("overridden"),
        before=before,
        after=after,
    )


def _counts(sessions: int, corrections: int, violations: int) -> Counts:
    if not sessions:
        return Counts(sessions, corrections, violations, None, None)
    return Counts(sessions, corrections, violations, round(corrections / sessions, 2), round(violations / sessions, 2))


def _next_step(memory: Memory) -> str:
    short = memory.short
    reword = f"reword it (claude-memory edit {short} --text ...)"
    if "guard" not in memory.fields:
        return f"Add a guard (claude-memory guard {short} --mode pause --command ... or --path ...), or {reword}."
    modes = {guard["mode"] for guard in memory.guards}
    if stronger := "deny" if "pause" in modes else "pause" if modes == {"remind"} else None:
        return f"Make its guard stronger (claude-memory guard {short} --mode {stronger}), or {reword}."
    return f"Widen its guard (claude-memory guard {short}), or {reword}."
