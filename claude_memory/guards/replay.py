"""Replays guards over past tool calls, for `backtest`, `report` and a guard that has just been set."""

import os
from collections.abc import Iterator
from functools import cache, partial
from typing import NamedTuple

from claude_memory.core import guard_fields, json_data, known_projects, projects
from claude_memory.core.client import Client
from claude_memory.core.errors import BadInput
from claude_memory.core.events import ToolCall, ToolKind
from claude_memory.core.json_data import JsonObject
from claude_memory.core.memory import Memory, guards_of
from claude_memory.core.models import Guard
from claude_memory.core.transcript import Act, Transcript, map_in_parallel
from claude_memory.diary import entry
from claude_memory.diary.diary import Diary
from claude_memory.guards import check_tracking, describing, matches
from claude_memory.guards.judge import Judge, Verdict
from claude_memory.guards.transcript_context import TranscriptContext
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.session import GuardState
from claude_memory.store.store import Store
from claude_memory.text import plain, redact

_MAX_EXAMPLES = 5
_MAX_CALLS_SEARCHED_FOR_EXAMPLES = 200
_MAX_CALL_CHARACTERS = 2000


class WatchedRule(NamedTuple):
    """The guards of one rule that are to be replayed, and the projects in which they act."""

    guards: list[Guard]
    projects: tuple[str, ...]  # none means every project

    def covers(self, project: str) -> bool:
        """True if the guards act in this project."""
        return not self.projects or project in self.projects


class JudgedCall(NamedTuple):
    """A past tool call that a rule's guards apply to, whether or not they fire on it."""

    id: str  # of the rule
    call: str  # the call's id in the transcript
    session: str
    at: str
    verdict: Verdict
    outcome: str
    text: str  # the call's path, command or tool, if a guard fired
    folders: tuple[str, ...]  # where it ran, and where it wrote
    stops: bool  # A guard fires, and no override in this turn would have let the call through.

    @property
    def fired(self) -> bool:
        return self.verdict is Verdict.FIRED


class ReplayedSession(NamedTuple):
    session: str
    folder: str
    project: str
    updated: str
    hits: list[JudgedCall]
    latest: dict[ToolKind, str]  # when the session last made a call of each kind


class Example(NamedTuple):
    """A past call on which a guard would have fired."""

    at: str
    session: str
    call: str
    outcome: str


class ReplaySummary(NamedTuple):
    """What one rule's guards would have done in past sessions."""

    sessions: int  # in the projects where the guards act
    concerned: int  # calls that the guards apply to
    fired: int
    fired_in_sessions: int
    examples: list[Example]
    unproven: int  # calls before which the required check had run, with its result hidden


class Backtest(NamedTuple):
    id: str
    rule: str
    guard: Guard | list[Guard]
    description: str
    past: ReplaySummary

    def as_data(self) -> JsonObject:
        """Return the backtest as JSON data, with the fields of its summary at the top level."""
        fields: JsonObject = json_data.to_json_data(self._asdict())
        summary_fields: JsonObject = fields.pop("past")
        return fields | summary_fields


class GuardTrial(NamedTuple):
    """What a guard that has just been set would have done in past sessions."""

    fired: int
    sessions: int
    is_partial: bool  # only the latest sessions were read
    matches_corrected_call: bool | None  # None if no call is known to have been corrected
    examples: list[str]


def guarded_projects(store: Store, memory: Memory) -> tuple[str, ...]:
    """Return the projects in which the rule's guards act: its own, or all of its workspace. () means every project."""
    project = memory.project
    if not project and memory.is_checked_in:
        project = store.project_key
    if not project:
        return ()

    current_name = known_projects.load().current_name(project)
    workspace = tuple(scope for scope in store.scopes if scope)
    if current_name in workspace:
        return workspace
    return (current_name,)


def build_watched_rules(store: Store, rules_with_guards: list[tuple[Memory, list[Guard]]]) -> dict[str, WatchedRule]:
    """Return, by rule id, each rule's guards ready for a replay: limited to the rule's reach and projects."""
    return {
        rule.id: WatchedRule(rule.limit_guards_to_reach(guards), guarded_projects(store, rule))
        for rule, guards in rules_with_guards
    }


@cache
def _project_key_and_root(folder: str) -> tuple[str, str]:
    """Return the key and the root folder of the project that the folder is in. Outside git, it is its own root."""
    if folder:
        checkout = projects.find_checkout(folder)
        if checkout:
            return checkout.key, checkout.root
    return projects.key_for_folder(folder) or "", folder


def judge_transcript(watched: dict[str, WatchedRule], transcript: Transcript) -> Iterator[JudgedCall]:
    """Judge a transcript's calls in order, as the hooks would have, and yield each that a rule's guards apply to."""

    @cache
    def select_guards(project: str) -> tuple[dict[str, WatchedRule], list[Guard]]:
        """Return the rules that act in the project, and those of their guards that depend on earlier calls."""
        rules = {rule_id: watch for rule_id, watch in watched.items() if watch.covers(project)}
        stateful_guards: list[Guard] = []
        for watch in rules.values():
            stateful_guards += filter(_depends_on_earlier_calls, watch.guards)
        return rules, stateful_guards

    context = TranscriptContext()
    for act in transcript.acts:
        project, root = _project_key_and_root(act.cwd)
        project_rules, stateful_guards = select_guards(project)

        context.requests.add_act(act)
        if act.opens_turn:
            context.state.end_turn()
            check_tracking.record_prompt(context.required_checks, stateful_guards, act.text)

        call = act.call
        if act.ends_turn:
            call = ToolCall.finish(act.cwd, act.text)
        if not call or not project_rules:
            continue

        context.root = context.session_root = root or None
        context.call_time = entry.to_timestamp(act.at)
        context.recorded_branch = act.branch or context.recorded_branch
        writes_whole_file = any(edit.old is None for edit in call.edits)
        if not writes_whole_file:
            # A file that is read, or edited in part, was there already.
            context.known_files.add(os.path.normpath(os.path.join(call.cwd, call.path)))

        judge = Judge(call, context)
        for rule_id, watch in project_rules.items():
            concerned_call = _judge_past_call(rule_id, watch, transcript.session, act, judge)
            if concerned_call:
                yield concerned_call
        _record_effects_of_call(context, judge, act, stateful_guards)


def _depends_on_earlier_calls(guard: Guard) -> bool:
    is_about_carried_files = guard_fields.is_about_carried_files(guard) and ("paths" in guard or "reach" in guard)
    return check_tracking.has_check(guard) or "new_files" in guard or is_about_carried_files


def _record_effects_of_call(context: TranscriptContext, judge: Judge, act: Act, stateful_guards: list[Guard]) -> None:
    """Update a replay's context with what a past call did: the checks that it ran, and the files that it edited."""
    call = judge.call
    is_failed_command = act.outcome == "failed" and bool(call.command)
    if act.ends_turn:
        context.state.forget_owing_edits()
    elif stateful_guards and (act.outcome == "ok" or is_failed_command):
        effects = check_tracking.find_edit_effects(judge, stateful_guards, with_scripts=True)
        context.state.apply_edit_effects(effects)
        outcome = act.outcome
        if call.outcome == "running":
            outcome = "running"
        check_tracking.record_runs(judge, stateful_guards, outcome, effects)

    # A shell command is parsed for its writes only if some guard needs them.
    if act.outcome == "ok" and (call.edits or stateful_guards):
        context.apply_call(judge)


def _judge_past_call(rule_id: str, watch: WatchedRule, session: str, act: Act, judge: Judge) -> JudgedCall | None:
    """Return what one rule's guards make of a past call, or None if none of them applies to it."""
    act_verdicts: list[tuple[str, Verdict]] = []
    owing_edits: list[matches.MatchedText] = []
    for guard in watch.guards:
        verdict_by_act = judge.verdict_by_act(guard, is_project_scoped=bool(watch.projects))
        act_verdicts += verdict_by_act.items()
        if guard_fields.judges_edits_of_turn(guard) and Verdict.FIRED in verdict_by_act.values():
            owing_edits += matches.find_matches(judge, guard, fired_acts=[])
    verdict = max((act_verdict for _, act_verdict in act_verdicts), default=Verdict.NOT_APPLICABLE)
    if verdict is Verdict.NOT_APPLICABLE:
        return None

    call = judge.call
    path = os.path.join(act.cwd, call.path)
    folders = [act.cwd]
    if call.path:
        folders.append(os.path.dirname(path))

    if verdict is not Verdict.FIRED:
        text = ""
    elif owing_edits:
        text = f"finished after editing {', '.join(map(str, owing_edits))}"[:_MAX_CALL_CHARACTERS]
    elif call.path:
        text = judge.context.paths_for_matching(path)[0]
    else:
        text = act.text[:_MAX_CALL_CHARACTERS] or call.tool

    stops = verdict >= Verdict.CHECK_UNPROVEN
    if stops and call.kind != "finish" and all(guard["mode"] == "pause" for guard in watch.guards):
        fired_acts = [name for name, act_verdict in act_verdicts if act_verdict >= Verdict.CHECK_UNPROVEN]
        stops = _replay_pause(judge.context.state, rule_id, call, fired_acts)

    at = entry.to_timestamp(act.at)
    return JudgedCall(rule_id, act.uuid, session, at, verdict, act.outcome, text, tuple(folders), stops)


def _replay_pause(state: GuardState, rule_id: str, call: ToolCall, fired_acts: list[str]) -> bool:
    """Return True if a rule's pause would have stopped a past call, and record the pause as overridden.

    The call did run, so had it been paused, the agent would have made it again.
    """
    main_agent = ""
    if state.are_acts_allowed(main_agent, rule_id, fired_acts):
        return False
    is_paused = state.record_pause_if_new(main_agent, rule_id, call.identity)
    state.allow_acts(main_agent, rule_id, fired_acts)
    return is_paused


def _replay_transcript_file(client: Client, watched: dict[str, WatchedRule], path: str) -> ReplayedSession:
    """Read one transcript file, and judge its calls by the watched guards."""
    transcript = client.transcripts.read(path, calls=True, in_bulk=True)
    hits = list(judge_transcript(watched, transcript))

    last_act_by_kind = {act.tool_kind or "finish": act for act in transcript.acts if act.tool_kind or act.ends_turn}
    last_time_by_kind = {kind: entry.to_timestamp(act.at) for kind, act in last_act_by_kind.items()}

    project, _ = _project_key_and_root(transcript.cwd)
    updated = entry.to_timestamp(transcript.updated)
    return ReplayedSession(transcript.session, transcript.cwd, project, updated, hits, last_time_by_kind)


def replay_sessions(
    store: Store, watched: dict[str, WatchedRule], paths: list[str] | None = None
) -> Iterator[ReplayedSession]:
    """Replay guards over the transcripts in these paths, or over all, and yield the result for each session.

    A call that a forked session copied is reported once. Excluded projects are dropped here, since transcripts are not
    indexed.
    """
    is_excluded = cache(store.is_excluded)
    seen_calls: set[tuple[str, str]] = set()  # the ids of the rule and of the call

    replay_file = partial(_replay_transcript_file, store.client, watched)
    for session in map_in_parallel(replay_file, store.client.transcripts.find(paths)):
        if is_excluded(session.folder):
            continue
        new_hits = [hit for hit in session.hits if not hit.call or (hit.id, hit.call) not in seen_calls]
        seen_calls.update((hit.id, hit.call) for hit in new_hits)
        included_hits = [hit for hit in new_hits if not any(map(is_excluded, hit.folders))]
        yield session._replace(hits=included_hits)


def summarize_replay(
    store: Store, watched: dict[str, WatchedRule], paths: list[str] | None = None, since: str = ""
) -> dict[str, ReplaySummary]:
    """Replay guards over past sessions, from the time `since` on, and return a summary for each rule's id."""
    if not watched:
        return {}

    sessions = []
    for session in replay_sessions(store, watched, paths):
        if session.updated >= since:
            sessions.append(session._replace(hits=[hit for hit in session.hits if hit.at >= since]))
    return {rule_id: _summarize_rule(rule_id, watch, sessions) for rule_id, watch in watched.items()}


def _summarize_rule(rule_id: str, watch: WatchedRule, sessions: list[ReplayedSession]) -> ReplaySummary:
    """Count how often one rule's guards applied and fired in the replayed sessions, and pick recent examples."""
    session_ids = {session.session for session in sessions if session.updated and watch.covers(session.project)}
    hits = []
    for session in sessions:
        hits += [hit for hit in session.hits if hit.id == rule_id]
    fired_hits = [hit for hit in hits if hit.fired]
    fired_hits.sort(key=lambda hit: hit.at, reverse=True)

    latest_hits = fired_hits[:_MAX_CALLS_SEARCHED_FOR_EXAMPLES]
    hit_by_text = {plain.one_line(redact.redact_text(hit.text), 200): hit for hit in latest_hits}
    examples = [Example(hit.at, hit.session, text, hit.outcome) for text, hit in hit_by_text.items()]

    return ReplaySummary(
        sessions=len(session_ids),
        concerned=len(hits),
        fired=len(fired_hits),
        fired_in_sessions=len({hit.session for hit in fired_hits}),
        examples=examples[:_MAX_EXAMPLES],
        unproven=sum(hit.verdict is Verdict.CHECK_UNPROVEN for hit in hits),
    )


def backtest(
    store: Store, identifier: str, proposed: Guard | list[Guard] | None = None, paths: list[str] | None = None
) -> Backtest:
    """Replay a pattern's guards, or proposed ones in their place, over the transcripts in these paths or over all."""
    memory = Catalog(store).resolve(identifier)
    guard_field = proposed or memory.fields.get("guard")
    if not guard_field:
        raise BadInput(
            f"{memory.short_id} has no guard. Try one out: `claude-memory backtest {memory.short_id} --command '...'`."
        )

    guards = guards_of({"guard": guard_field})
    summary = summarize_replay(store, build_watched_rules(store, [(memory, guards)]), paths)[memory.id]
    description = " ".join(describing.describe(guard) for guard in guards)
    return Backtest(memory.id, memory.text, guard_field, description, summary)


def try_new_guard(store: Store, memory: Memory, max_bytes: int | None = None) -> GuardTrial:
    """Return what the rule's guards would have done in past sessions, reading at most `max_bytes` of transcripts."""
    return try_new_guards(store, [memory], max_bytes)[memory.id]


def try_new_guards(store: Store, memories: list[Memory], max_bytes: int | None = None) -> dict[str, GuardTrial]:
    """Return, by id, what each rule's guards would have done in past sessions.

    The transcripts are read once for all the rules. With `max_bytes`, only the latest that fit in that size are read.
    """
    if not memories:
        return {}
    watched = build_watched_rules(store, [(memory, guards_of(memory.fields)) for memory in memories])

    all_paths = store.client.transcripts.find()
    replayed_paths = all_paths
    if max_bytes:
        replayed_paths = _last_files_within_size(all_paths, max_bytes)

    if replayed_paths:
        summary_by_id = summarize_replay(store, watched, replayed_paths)
    else:
        empty_summary = ReplaySummary(sessions=0, concerned=0, fired=0, fired_in_sessions=0, examples=[], unproven=0)
        summary_by_id = dict.fromkeys(watched, empty_summary)

    trial_by_id = {}
    for memory in memories:
        summary = summary_by_id[memory.id]
        trial_by_id[memory.id] = GuardTrial(
            fired=summary.fired,
            sessions=summary.sessions,
            is_partial=len(replayed_paths) < len(all_paths),
            matches_corrected_call=_matches_corrected_call(store, memory, watched[memory.id]),
            examples=[example.call for example in summary.examples],
        )
    return trial_by_id


def _last_files_within_size(paths: list[str], max_bytes: int) -> list[str]:
    """Return as many paths from the end of the list as have a total file size within `max_bytes`, last first."""
    fitting_paths = []
    total_bytes = 0
    for path in reversed(paths):
        total_bytes += os.path.getsize(path)
        if total_bytes > max_bytes:
            break
        fitting_paths.append(path)
    return fitting_paths


def _matches_corrected_call(store: Store, memory: Memory, watch: WatchedRule) -> bool | None:
    """True if the rule's guards fire on a call that the agent made just before the user last stated the rule.

    False if they miss a call that the user stopped there, and None if no call is known to have been corrected.
    """
    sightings = memory.fields.get("sightings", ())
    quoted_sightings = [sighting for sighting in sightings if "quote" in sighting and "source" in sighting]
    if not quoted_sightings:
        return None
    last_sighting = quoted_sightings[-1]

    transcript = _read_transcript_of_entry(store, last_sighting["source"])
    if transcript is None:
        return None

    preceding_calls = _calls_before_user_message(transcript, last_sighting["at"])
    hits = judge_transcript({memory.id: watch}, transcript)
    caught_call_ids = {hit.call for hit in hits if hit.verdict >= Verdict.CHECK_UNPROVEN}
    if any(call.uuid in caught_call_ids for call in preceding_calls):
        return True

    # Most corrections are about no call. Only a call that the user stopped is known to be meant.
    if preceding_calls and preceding_calls[-1].outcome in ("rejected", "interrupted"):
        return False
    return None


def _read_transcript_of_entry(store: Store, entry_name: str) -> Transcript | None:
    """Return the transcript of the session that a diary entry records, or None if there is none."""
    listing = Diary(store).find(entry_name)
    if not listing or not listing.session:
        return None
    path = store.client.transcripts.find_for_session(listing.session)
    if not path:
        return None
    return store.client.transcripts.read(path, calls=True, in_bulk=True)


def _calls_before_user_message(transcript: Transcript, message_time: str) -> list[Act]:
    """Return the tool calls between the user's last message up to that time, and their message before it."""
    calls_before_message: list[Act] = []
    calls_since_message: list[Act] = []
    for act in transcript.acts:
        if act.call:
            calls_since_message.append(act)
        elif act.is_user_message and entry.to_timestamp(act.at) <= message_time:
            calls_before_message = calls_since_message
            calls_since_message = []
    return calls_before_message
