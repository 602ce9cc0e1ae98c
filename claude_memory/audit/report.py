"""`report`: whether each rule has worked, judged by the corrections and violations before and after it took effect.

A correction is the user saying the rule again. A violation is a tool call that ran although the rule's guard fires on
it. A breach is either of those, after the rule came into force.
"""

from bisect import bisect_right
from collections import Counter, defaultdict
from datetime import timedelta
from typing import NamedTuple

from claude_memory.core import clock
from claude_memory.core.events import ToolKind
from claude_memory.core.memory import Memory
from claude_memory.core.models import Guard
from claude_memory.diary.diary import Diary
from claude_memory.guards import replay
from claude_memory.guards.replay import JudgedCall
from claude_memory.rules import render, targets
from claude_memory.rules.rules_file import RulesFile
from claude_memory.store import change, usage
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.index.entries import EVERY_ENTRY, PENDING, EntryFilter
from claude_memory.store.store import Store
from claude_memory.store.usage import UsageTotals
from claude_memory.text import plain

# The verdicts on a rule.
BROKEN = "still broken"  # it was breached lately
HOLDING = "holding"  # its guard has met calls that it covers, and there is no recent breach
NOT_YET_TRIED = "not yet tried"  # it was breached before its last change, and has not been tested since
NEVER_APPLIED = "never applied"  # no call has concerned its guard
NOT_CHECKED = "not checked"  # it has no guard that could detect a breach
_VERDICT_ORDER = (BROKEN, HOLDING, NOT_YET_TRIED, NEVER_APPLIED, NOT_CHECKED)
_CLEAN_SESSIONS_TO_COUNT_AS_FIXED = 20


class PeriodCounts(NamedTuple):
    """The counts for the time before a rule came into force, or for the time after."""

    sessions: int
    corrections: int
    violations: int
    corrections_per_session: float | None
    violations_per_session: float | None


class RuleReport(NamedTuple):
    """The report on one rule."""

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
    before: PeriodCounts
    after: PeriodCounts


class RecallRate(NamedTuple):
    prompts: int
    hits: int  # the prompts for which recall had a note
    hit_rate: float | None


class SessionTokens(NamedTuple):
    """How many tokens a session is given: in the blocks of its instruction files, and by hooks."""

    block: int
    hooks: int


class Report(NamedTuple):
    rules: list[RuleReport]
    recall: RecallRate
    tokens_per_session: SessionTokens
    unreflected_entries: int


class Week(NamedTuple):
    monday: str
    corrections: int
    breaches: int  # only the calls that violated a guard while it was in force


class _RuleTimeline(NamedTuple):
    """When things that concern one rule happened. "Later" means after the rule first came into force."""

    projects: tuple[str, ...]  # where the rule applies; empty means everywhere
    sessions: list[str]  # sorted
    judged_calls: list[str]  # the calls that its guards concern, whether they fire or not
    violations: list[str]
    later_violations: list[str]
    later_corrections: list[str]

    @property
    def breaches(self) -> list[str]:
        """The times of the corrections and violations since the rule first came into force."""
        return self.later_corrections + self.later_violations

    def count_sessions_after(self, time: str) -> int:
        return len(self.sessions) - bisect_right(self.sessions, time)


class _PastSessions:
    """The sessions in the diary and in transcripts, with the calls in them that some memories' guards concern."""

    def __init__(self, diary: Diary, memories: list[Memory]) -> None:
        self.calls_by_rule_id: dict[str, list[JudgedCall]] = defaultdict(list)
        self._project_and_time_by_session: dict[str, tuple[str, str]] = {}
        self._last_call_time_by_project_and_kind: dict[tuple[str, ToolKind], str] = {}
        self._session_times_cache: dict[tuple[str, ...], list[str]] = {}

        for listing in diary.select(EVERY_ENTRY, oldest_first=True):
            if listing.updated:
                self._project_and_time_by_session[listing.session or listing.name] = (listing.project, listing.updated)
        self._replay_guards(diary.store, memories)

    def _replay_guards(self, store: Store, memories: list[Memory]) -> None:
        """Replay past transcripts against the memories' guards, and record the sessions and the calls found."""
        guarded_memories = []
        # A guard that has been turned into a reminder still counts the calls made until then.
        checked_until_by_id = {}
        for memory in memories:
            guards = _guards_that_detect_breaches(memory)
            if not guards and "checked_until" in memory.fields:
                guards = [guard | {"mode": "pause"} for guard in memory.active_guards]
                checked_until_by_id[memory.id] = memory.fields["checked_until"]
            if guards:
                guarded_memories.append((memory, guards))

        watches = replay.build_watched_rules(store, guarded_memories)
        if not watches:
            return

        for replayed in replay.replay_sessions(store, watches):
            self._record_replayed_session(replayed)
            for call in replayed.hits:
                if call.id not in checked_until_by_id or call.at <= checked_until_by_id[call.id]:
                    self.calls_by_rule_id[call.id].append(call)

    def _record_replayed_session(self, replayed: replay.ReplayedSession) -> None:
        """Record a transcript's session if the diary lacks it, and when it last made each kind of tool call."""
        if replayed.updated:
            self._project_and_time_by_session.setdefault(replayed.session, (replayed.project, replayed.updated))

        last_call_times = self._last_call_time_by_project_and_kind
        for kind, time in replayed.latest.items():
            key = (replayed.project, kind)
            last_call_times[key] = max(time, last_call_times.get(key, ""))

    def last_call_time(self, kind: ToolKind, projects: tuple[str, ...]) -> str:
        """Return when a tool call of this kind was last made in these projects, or "". No projects means all."""
        latest = ""
        for (project, call_kind), time in self._last_call_time_by_project_and_kind.items():
            is_in_projects = not projects or project in projects
            if call_kind == kind and is_in_projects:
                latest = max(latest, time)
        return latest

    def session_times(self, projects: tuple[str, ...]) -> list[str]:
        """Return the sorted times of the sessions in these projects. No projects means all."""
        if projects not in self._session_times_cache:
            sessions = self._project_and_time_by_session.values()
            times = [time for project, time in sessions if not projects or project in projects]
            self._session_times_cache[projects] = sorted(times)
        return self._session_times_cache[projects]


def build_report(store: Store, all_projects: bool = False, only: list[str] | None = None) -> Report:
    """Return the report on whether each rule in force has worked, or on just the rules whose ids are in `only`."""
    change.apply_inbox_events(store)
    catalog = Catalog(store, all_projects)
    if only is None:
        memories = _memories_in_force(catalog)
    else:
        memories = catalog.get_many(only)
    return report_on_memories(store, memories, all_projects)


def report_on_memories(store: Store, memories: list[Memory], all_projects: bool = False) -> Report:
    """Return a verdict on each of these memories, the broken ones first, with the totals of recall and of tokens."""
    diary = Diary(store)
    totals = usage.read(store)
    past = _PastSessions(diary, memories)
    rows = [_report_on_rule(memory, past, replay.guarded_projects(store, memory), totals) for memory in memories]

    prompts = totals.get("prompts", 0)
    recalls = totals.get("recalls", 0)
    hit_rate = None
    if prompts:
        hit_rate = round(recalls / prompts, 3)

    hook_tokens_per_session = round(totals.get("tokens", 0) / max(totals.get("sessions", 0), 1))
    return Report(
        rules=sorted(rows, key=lambda row: _VERDICT_ORDER.index(row.verdict)),
        recall=RecallRate(prompts, recalls, hit_rate),
        tokens_per_session=SessionTokens(block=_count_block_tokens(store), hooks=hook_tokens_per_session),
        unreflected_entries=diary.count(EntryFilter(all_projects, states=PENDING)),
    )


def weekly_counts(store: Store, weeks: int = 12) -> list[Week]:
    """Return the corrections and guard violations of the rules in force here for each recent week, oldest first."""
    memories = _memories_in_force(Catalog(store))
    past = _PastSessions(Diary(store), memories)

    corrections = Counter[str]()
    violations = Counter[str]()
    for memory in memories:
        for sighting in memory.fields.get("sightings", ()):
            corrections[_monday_of_week(sighting["at"])] += 1
        for time in _violation_times(past.calls_by_rule_id[memory.id]):
            if time > memory.first_in_force_at:
                violations[_monday_of_week(time)] += 1

    recent_weeks = []
    for weeks_ago in reversed(range(weeks)):
        monday = _monday_of_week(clock.iso_timestamp(clock.now() - timedelta(weeks=weeks_ago)))
        recent_weeks.append(Week(monday, corrections[monday], violations[monday]))
    return recent_weeks


def _memories_in_force(catalog: Catalog) -> list[Memory]:
    return [memory for memory in catalog.all_listed() if memory.is_in_force]


def _monday_of_week(timestamp: str) -> str:
    """Return the date of the Monday that starts the week of this time, as YYYY-MM-DD."""
    day = clock.parse(timestamp).date()
    return (day - timedelta(days=day.weekday())).isoformat()


def _violation_times(calls: list[JudgedCall]) -> list[str]:
    """Return the times of the calls that a guard fires on and that were run all the same."""
    return [call.at for call in calls if call.fired and call.outcome in ("ok", "failed")]


def _guards_that_detect_breaches(memory: Memory) -> list[Guard]:
    """Return a memory's pause, ask and deny guards, each with its mode set to "pause".

    A reminder is left out, since a call that it fires on is no violation. A pause allows what the user asked for.
    """
    return [guard | {"mode": "pause"} for guard in memory.active_guards if guard["mode"] != "remind"]


def _tool_kind_checked_by(guard: Guard) -> ToolKind:
    """Return the kind of tool call that a guard is about."""
    if "command" in guard:
        return "shell"
    if "on" in guard:
        return "finish"
    if "tool" in guard:
        return "other"
    return "write"


def _count_block_tokens(store: Store) -> int:
    """Return the tokens in the blocks that a session here loads: the user's, and the repository's if it has one."""
    sources = [source for source in store.block_sources if not store.is_excluded(source.root)]
    with store:
        rules_files = [RulesFile.load(source.path, source.root) for source in sources]
    return sum(plain.estimate_tokens(_render_block_body(file)) for file in rules_files if file.data or not file.root)


def _render_block_body(file: RulesFile) -> str:
    """Return the text of the block for a rules file, with as many of its rules as fit."""
    rules_by_id = targets.exclude_exception_paths(file, targets.rules_eligible_for_block(file))
    fitting_ids = render.ids_that_fit_in_block(rules_by_id, file.settings)
    return render.format_block_body([rules_by_id[rule_id] for rule_id in fitting_ids])


def _report_on_rule(memory: Memory, past: _PastSessions, projects: tuple[str, ...], totals: UsageTotals) -> RuleReport:
    """Return one rule's verdict and usage, with its corrections and violations before and after it came into force."""
    script_breach_time = totals.get("last_broken_by_script", {}).get(memory.id, "")
    timeline = _build_rule_timeline(memory, past, projects, script_breach_time)
    sessions_after = timeline.count_sessions_after(memory.first_in_force_at)
    before = _counts_with_rates(
        sessions=len(timeline.sessions) - sessions_after,
        corrections=max(memory.fields["occurrences"] - len(timeline.later_corrections), 0),
        violations=len(timeline.violations) - len(timeline.later_violations),
    )
    after = _counts_with_rates(sessions_after, len(timeline.later_corrections), len(timeline.later_violations))

    verdict = _decide_verdict(memory, timeline, past, totals)
    next_step = None
    if verdict == BROKEN:
        next_step = _advice_for_broken_rule(memory)
        if script_breach_time == max(timeline.breaches):
            next_step = "A script broke it, and the agent was told to take that back. Check that it did."

    return RuleReport(
        id=memory.id,
        rule=memory.text,
        verdict=verdict,
        next_step=next_step,
        promoted_at=memory.fields.get("promoted_at"),
        in_force_since=memory.in_force_since or None,
        deliveries=int(totals.get("delivered", {}).get(memory.id, 0)),
        blocks=int(totals.get("blocked", {}).get(memory.id, 0)),
        pauses=int(totals.get("paused", {}).get(memory.id, 0)),
        overrides=int(totals.get("overridden", {}).get(memory.id, 0)),
        before=before,
        after=after,
    )


def _build_rule_timeline(
    memory: Memory, past: _PastSessions, projects: tuple[str, ...], script_breach_time: str
) -> _RuleTimeline:
    """Return the times of the sessions, guarded calls, violations and corrections that concern one rule.

    No transcript shows what a script edited, so `script_breach_time` is the last such violation that a hook saw.
    """
    first_in_force = memory.first_in_force_at
    calls = past.calls_by_rule_id[memory.id]
    violations = _violation_times(calls)
    later_violations = [time for time in violations if time > first_in_force]
    if script_breach_time:
        violations.append(script_breach_time)
        later_violations.append(script_breach_time)
    corrections = [clock.iso_timestamp(clock.parse(sighting["at"])) for sighting in memory.fields.get("sightings", [])]
    return _RuleTimeline(
        projects=projects,
        sessions=past.session_times(projects),
        judged_calls=[call.at for call in calls],
        violations=violations,
        later_violations=later_violations,
        later_corrections=[time for time in corrections if time > first_in_force],
    )


def _decide_verdict(memory: Memory, timeline: _RuleTimeline, past: _PastSessions, totals: UsageTotals) -> str:
    """Return the verdict on a rule as it is now: still broken, holding, not yet tried, never applied or not checked."""
    has_stopping_guard = bool(_guards_that_detect_breaches(memory))

    was_breached_in_present_form = any(time > memory.in_force_since for time in timeline.breaches)
    # Times are whole seconds, and a hook may see a breach in the second in which the guard was set.
    if totals.get("last_broken_by_script", {}).get(memory.id) == memory.in_force_since:
        was_breached_in_present_form = True
    if was_breached_in_present_form:
        if timeline.count_sessions_after(max(timeline.breaches)) < _CLEAN_SESSIONS_TO_COUNT_AS_FIXED:
            return BROKEN
        if has_stopping_guard:
            return HOLDING
        return NOT_CHECKED

    if has_stopping_guard:
        if _has_guard_stopped_a_call(memory, totals) or _was_guard_put_to_the_test(memory, timeline, past):
            return HOLDING
        if timeline.breaches:
            return NOT_YET_TRIED
        return NEVER_APPLIED

    if timeline.later_corrections and timeline.count_sessions_after(memory.in_force_since) == 0:
        return NOT_YET_TRIED
    return NOT_CHECKED


def _has_guard_stopped_a_call(memory: Memory, totals: UsageTotals) -> bool:
    """True if a rule's guard has blocked or paused a call since the rule's wording or guard last changed."""
    has_ever_stopped_a_call = totals.get("blocked", {}).get(memory.id) or totals.get("paused", {}).get(memory.id)
    has_never_changed = memory.in_force_since == memory.first_in_force_at
    if has_ever_stopped_a_call and has_never_changed:
        return True

    last_stopped_at = totals.get("last_stopped", {}).get(memory.id, "")
    # Times are whole seconds, and a guard may stop a call in the second in which it was set.
    return bool(memory.in_force_since) and last_stopped_at >= memory.in_force_since


def _was_guard_put_to_the_test(memory: Memory, timeline: _RuleTimeline, past: _PastSessions) -> bool:
    """True if, since a rule last changed, a session made a call that could have violated the rule's guard."""
    call_times = list(timeline.judged_calls)
    if timeline.violations:
        # For a rule that used to be violated, any call of the guard's kind counts.
        for guard in _guards_that_detect_breaches(memory):
            call_times.append(past.last_call_time(_tool_kind_checked_by(guard), timeline.projects))
    return max(call_times, default="") > memory.in_force_since


def _counts_with_rates(sessions: int, corrections: int, violations: int) -> PeriodCounts:
    """Return the counts with corrections and violations per session. The rates are None if there were no sessions."""
    if not sessions:
        return PeriodCounts(sessions, corrections, violations, None, None)
    return PeriodCounts(
        sessions, corrections, violations, round(corrections / sessions, 2), round(violations / sessions, 2)
    )


def _advice_for_broken_rule(memory: Memory) -> str:
    """Return advice to add, strengthen or widen a broken rule's guard, or to reword the rule."""
    guard_command = f"claude-memory guard {memory.short_id}"
    reword = f"reword it (claude-memory edit {memory.short_id} --text ...)"
    if "guard" not in memory.fields:
        return f"Add a guard ({guard_command} --mode pause --command ... or --path ...), or {reword}."

    modes = {guard["mode"] for guard in memory.active_guards}
    if "pause" in modes:
        return f"Make its guard stronger ({guard_command} --mode deny), or {reword}."
    if modes == {"remind"}:
        return f"Make its guard stronger ({guard_command} --mode pause), or {reword}."
    return f"Widen its guard ({guard_command}), or {reword}."
