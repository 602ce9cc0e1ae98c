"""The state that hooks keep between runs: that of a session, and notices that wait to be shown to the user.

Each piece of state is a file in inbox/sessions/ with one fact on each line, such as `used 1a2b3c`. Parallel hooks only
append to the file, so a fact is removed by a line `-PREFIX`, which cancels every earlier fact that starts with PREFIX.
Only this module knows how a fact is spelled. The spellings must stay as they are: a session may span an upgrade.
"""

from __future__ import annotations

import contextlib
import json
import os
import zlib
from itertools import islice

from claude_memory.core import files
from claude_memory.core.events import HookEvent, ToolCall
from claude_memory.light_typing import TYPE_CHECKING, Literal, NamedTuple
from claude_memory.store.store import Store

if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from claude_memory.core.effect import Difference

MAX_SESSIONS = 200
_MAX_PRUNED_AT_ONCE = 10
_MAX_FILE_BYTES = 4 * 1024 * 1024

# These files in inbox/sessions/ belong to no session. They hold notices that must be shown once,
# so they are never pruned.
_PROJECT_FILE_PREFIX = "project-"
_ENDED_RULES_FILE_PREFIX = "ends-"
_UPGRADE_FILE = "upgrade"
_SYNC_FILE = "sync"
_LASTING_FILES = (_PROJECT_FILE_PREFIX, _ENDED_RULES_FILE_PREFIX, _UPGRADE_FILE, _SYNC_FILE)

# What is known of a run of a command that a guard `requires`.
CheckResult = Literal[
    "passed",  # its exit code was 0
    "seen",  # its exit code was hidden, but its output suggests that it passed
    "hidden",  # its exit code was hidden. Only a session that began before an upgrade has this
    "running",  # it is still running in the background
    "failed",
]


class EditEffect(NamedTuple):
    """What one edit of a file means for one guard's check."""

    check_id: str
    kind: Literal[
        "voids",  # earlier results of the check no longer count
        "owes",  # the check is due as this turn ends
        "meets_for_turn",  # the edit is what the guard requires
        "meets_for_session",
    ]
    path: str
    position: int  # of the command in its line
    line_digests: Sequence[str] = ()  # of the added lines that match the guard
    text_digest_before: str = ""  # for a script's edit, which no longer owes once it has been taken back
    creates: bool = False
    removes: bool = False


def digest(text: str) -> str:
    """Return the CRC-32 of the text as eight hex digits, to recognize the text later without storing it."""
    return f"{zlib.crc32(text.encode(errors='replace')):08x}"


class FactLog:
    """A set of facts, each a line of text, kept only in memory."""

    def __init__(self) -> None:
        self._facts: set[str] = set()

    def __contains__(self, fact: str) -> bool:
        return fact in self._facts

    def starting_with(self, prefix: str) -> list[str]:
        return [fact for fact in self._facts if fact.startswith(prefix)]

    def add(self, facts: Iterable[str]) -> None:
        """Append to the log those of the facts that it does not hold yet."""
        new_facts = [fact for fact in facts if fact not in self._facts]
        if new_facts:
            self._append(new_facts)

    def remove_starting_with(self, prefix: str) -> None:
        """Remove all facts that start with the prefix, by appending a `-PREFIX` line to the log."""
        if self.starting_with(prefix):
            self._append([f"-{prefix}"])

    def clear(self) -> None:
        self._facts.clear()

    def _append(self, lines: list[str]) -> None:
        """Add lines to the log."""
        self._apply(lines)

    def _apply(self, lines: list[str]) -> None:
        """Apply log lines to the facts in memory: `-PREFIX` removes the matching facts, and any other line is added."""
        for line in lines:
            if line.startswith("-"):
                self._facts.difference_update(self.starting_with(line[1:]))
            elif line:
                self._facts.add(line)


class FactFile(FactLog):
    """A set of facts that is loaded from a file in inbox/sessions/, and appends every change to that file."""

    def __init__(self, store: Store, name: str) -> None:
        super().__init__()
        self._store = store
        self._path = store.path("inbox", "sessions", files.safe_file_name(name))
        with contextlib.suppress(OSError):
            data = files.read(self._path) or b""
            self._apply(data.decode(errors="replace").split("\n"))

    def clear(self) -> None:
        """Remove all facts, by deleting the file."""
        super().clear()
        with contextlib.suppress(OSError):
            os.remove(self._path)

    def _append(self, lines: list[str]) -> None:
        """Apply log lines to the facts in memory, and append the lines to the file."""
        self._apply(lines)

        text = "".join(f"{line}\n" for line in lines)
        with contextlib.suppress(OSError):  # A read-only home must not stop delivery.
            files.append(self._path, text.encode(errors="replace"), _MAX_FILE_BYTES)

        # Any new fact may give the hook after the current tool call something to do.
        _remove_skip_marker(self._store)


def _skip_marker_path(store: Store) -> str:
    """Return the path of the file that tells hooks/skip.sh which tool call needs no hook after it."""
    return store.path("inbox", "settled-call")


def _remove_skip_marker(store: Store) -> None:
    """Delete the marker file that lets the launcher skip the hook after a tool call, so that the hook runs."""
    with contextlib.suppress(OSError):
        os.remove(_skip_marker_path(store))


class FactSet:
    """A set of strings, stored in a fact log as one line `NAME VALUE` for each."""

    def __init__(self, log: FactLog, name: str) -> None:
        self._log = log
        self._prefix = f"{name} "

    def __contains__(self, value: str) -> bool:
        return self._prefix + value in self._log

    def __bool__(self) -> bool:
        return bool(self._log.starting_with(self._prefix))

    def sorted_values(self) -> list[str]:
        return sorted(fact.removeprefix(self._prefix) for fact in self._log.starting_with(self._prefix))

    def value_after(self, key: str) -> str | None:
        """Return the rest of a value that starts with the key and a space, or None if the set has no such value."""
        prefix = f"{self._prefix}{key} "
        for fact in self._log.starting_with(prefix):
            return fact.removeprefix(prefix)
        return None

    def add(self, *values: str) -> None:
        self._log.add(self._prefix + value for value in values)

    def add_if_new(self, value: str) -> bool:
        """Add the value to the set, and return True if it was not there before."""
        is_new = value not in self
        self.add(value)
        return is_new

    def replace_if_different(self, value: str) -> bool:
        """Make the value the set's only member, and return True if that changed the set."""
        if self.sorted_values() == [value]:
            return False
        self.clear()
        self.add(value)
        return True

    def remove_starting_with(self, value_prefix: str) -> None:
        self._log.remove_starting_with(self._prefix + value_prefix)

    def clear(self) -> None:
        self._log.remove_starting_with(self._prefix)

    def pop_all(self) -> list[str]:
        """Empty the set, and return the values that it held, sorted."""
        values = self.sorted_values()
        self.clear()
        return values


class FactFlag:
    """A boolean, stored in a fact log as a line that is present or absent."""

    def __init__(self, log: FactLog, name: str) -> None:
        self._log = log
        self._fact = f"{name} "

    @property
    def is_set(self) -> bool:
        return self._fact in self._log

    def set(self) -> None:
        self._log.add([self._fact])

    def clear(self) -> None:
        self._log.remove_starting_with(self._fact)


class SaveNotice:
    """What saving a pattern did. It holds ids and no text, so that a purge before it is shown leaves nothing behind."""

    def __init__(self, pattern_id: str, outcome: str) -> None:
        self.pattern_id = pattern_id
        self.outcome = outcome  # such as "reinforced"
        self.cause_by_rule_id: dict[str, str] = {}  # how it affected other rules: "replaced", "excepted" or "resumed"


class PendingSaveNotices:
    """The saves that the user has yet to see a "Learned" line for.

    Each is stored as `OUTCOME PATTERN_ID`, then a tab and `CAUSE:RULE_ID` for each rule that the save affected.
    """

    def __init__(self, log: FactLog) -> None:
        self._encoded_notices = FactSet(log, "news")

    def __bool__(self) -> bool:
        return bool(self._encoded_notices)

    def add(self, pattern_id: str, outcome: str, effect: Sequence[Difference]) -> None:
        """Queue a notice for the user that a pattern was saved, with the ids of the other rules that this affected."""
        causes = [f"{difference.cause}:{difference.id}" for difference in effect if difference.cause]
        self._encoded_notices.add("\t".join([f"{outcome} {pattern_id}", *dict.fromkeys(causes)]))

    def pop_all(self) -> list[SaveNotice]:
        """Remove and return the pending notices. A pattern that was saved twice, as after a doubt, gets one notice."""
        notice_by_id: dict[str, SaveNotice] = {}
        for encoded_notice in self._encoded_notices.pop_all():
            save, *encoded_causes = encoded_notice.split("\t")
            outcome, _, pattern_id = save.partition(" ")
            notice = notice_by_id.setdefault(pattern_id, SaveNotice(pattern_id, outcome))
            for encoded_cause in encoded_causes:
                cause, _, rule_id = encoded_cause.partition(":")
                notice.cause_by_rule_id[rule_id] = cause
        return list(notice_by_id.values())

    def move_to(self, destination: PendingSaveNotices) -> None:
        """Move all pending notices from this queue to another."""
        destination._encoded_notices.add(*self._encoded_notices.sorted_values())
        self._encoded_notices.clear()


class GuardState:
    """What guards remember of a session: the latest prompt, the required checks, and the paused calls.

    A `check_id` identifies what one guard `requires`. A `call_identity` is the same whenever a call is repeated.
    Facts that name the user's files are kept in `turn_log`, which is deleted as the turn ends.
    """

    def __init__(self, log: FactLog, turn_log: FactLog) -> None:
        self._log = log
        self._turn_log = turn_log

        self._prompt_digests = FactSet(log, "prompt")
        self._requests = FactSet(log, "asked")
        self.prompt_is_yes = FactFlag(log, "agreed")

        self._check_results = FactSet(log, "check")  # since the last edit
        self.permanently_met_check_ids = FactSet(log, "met")  # no edit invalidates these
        self.turn_met_check_ids = FactSet(log, "turn met")  # by a required edit
        self._owing_edits = FactSet(turn_log, "owes")
        self._previews = FactSet(turn_log, "preview")  # the effects that calls will have once they have run

        self._snapshots = FactSet(log, "snapshot")  # the files that say how things were before a script ran
        self._written_names = FactSet(log, "wrote name")  # of the files that the agent wrote whole, as checksums
        self._written_paths = FactSet(log, "wrote path")
        self._edits_that_take_back = FactSet(log, "undo")  # as checksums

        self.reminded_ids = FactSet(log, "turn reminded")  # each after the id of the agent that was reminded
        self._paused_calls = FactSet(log, "turn paused")
        self._allowed_acts = FactSet(log, "turn allowed")

    def end_turn(self) -> None:
        """Forget every fact that lasts for only one turn. In the session's log, their names start with `turn`."""
        self._log.remove_starting_with("turn ")
        self._turn_log.clear()

    def delete_snapshots(self, *, of_subagents_too: bool) -> None:
        """Delete the snapshots of scripts that never ran. A subagent's script may outlast the main agent's turn."""
        for snapshot in self._snapshots.sorted_values():
            call_digest, encoded_snapshot = snapshot.split(" ", 1)
            agent, path = json.loads(encoded_snapshot)
            if of_subagents_too or not agent:
                self._snapshots.remove_starting_with(call_digest)
                with contextlib.suppress(OSError):
                    os.remove(path)

    def replace_latest_prompt(self, prompt: str) -> None:
        """Forget what was known of the previous prompt, and store a checksum of the new one, never its text."""
        self._prompt_digests.clear()
        self._requests.clear()
        self.prompt_is_yes.clear()
        self._prompt_digests.add(digest(prompt))

    @property
    def has_recorded_prompt(self) -> bool:
        return bool(self._prompt_digests)

    def is_latest_prompt(self, text: str) -> bool:
        return digest(text) in self._prompt_digests

    def record_prompt_request(self, request_key: str) -> None:
        self._requests.add(digest(request_key))

    def has_prompt_request(self, request_key: str) -> bool:
        """True if the latest prompt was recorded as making the request."""
        return digest(request_key) in self._requests

    @property
    def has_any_check_result(self) -> bool:
        return bool(self._check_results)

    def has_check_result(self, check_id: str, result: CheckResult) -> bool:
        return f"{check_id} {result}" in self._check_results

    def add_check_result(self, check_id: str, result: CheckResult) -> None:
        self._check_results.add(f"{check_id} {result}")

    def clear_check_results(self, check_id: str) -> None:
        self._check_results.remove_starting_with(check_id)

    def apply_edit_effects(self, effects: Iterable[EditEffect]) -> None:
        for effect in effects:
            if effect.kind == "voids":
                self.clear_check_results(effect.check_id)
            elif effect.kind == "owes":
                self._owing_edits.add(json.dumps(effect))
            elif effect.kind == "meets_for_turn":
                self.turn_met_check_ids.add(effect.check_id)
            else:
                self.permanently_met_check_ids.add(effect.check_id)

    def owing_edits(self, check_id: str) -> list[EditEffect]:
        """Return the edits of this turn that made the check due."""
        effects = [EditEffect(*json.loads(encoded)) for encoded in self._owing_edits.sorted_values()]
        return [effect for effect in effects if effect.check_id == check_id]

    def forget_owing_edits(self) -> None:
        """Let the turn go on with nothing due, so that each edit sends the agent back only once."""
        self._owing_edits.clear()

    def record_preview(self, call_identity: str, effects: list[EditEffect]) -> None:
        """Keep the effects that a call's edits will have. Once it has run, it is too late to tell what it changed."""
        self._previews.remove_starting_with(digest(call_identity))
        self._previews.add(f"{digest(call_identity)} {json.dumps(effects)}")

    def previewed_effects(self, call_identity: str) -> list[EditEffect] | None:
        """Return the effects that were kept for the call, or None if no hook looked at it before it ran."""
        encoded_effects = self._previews.value_after(digest(call_identity))
        if encoded_effects is None:
            return None
        return [EditEffect(*fields) for fields in json.loads(encoded_effects)]

    def record_snapshot(self, call_identity: str, agent: str, path: str) -> None:
        self._snapshots.add(f"{digest(call_identity)} {json.dumps([agent, path])}")

    def pop_snapshot_path(self, call_identity: str) -> str | None:
        """Remove and return the path of the snapshot that was taken before the call, if there is one."""
        encoded_snapshot = self._snapshots.value_after(digest(call_identity))
        if encoded_snapshot is None:
            return None
        self._snapshots.remove_starting_with(digest(call_identity))
        _agent, path = json.loads(encoded_snapshot)
        return str(path)

    def has_snapshot(self, call_identity: str) -> bool:
        return self._snapshots.value_after(digest(call_identity)) is not None

    def record_written_file(self, real_path: str) -> None:
        """Record that the agent wrote the whole file, so that running it counts as a script of the agent's."""
        self._written_names.add(digest(os.path.basename(real_path).lower()))
        self._written_paths.add(digest(real_path))

    def wrote_file_named_by(self, lower_case_words: Iterable[str]) -> bool:
        """True if any of the words is the name of a file that the agent wrote whole."""
        return bool(self._written_names) and any(digest(word) in self._written_names for word in lower_case_words)

    def wrote_file(self, real_path: str) -> bool:
        return digest(real_path) in self._written_paths

    def allow_taking_back(self, real_path: str, text_now: str | None, text_before: str | None) -> None:
        """Allow the one edit that undoes a script's breach in a file. A text of None means that there is no file."""
        self._edits_that_take_back.add(digest(repr((real_path, text_now, text_before))))

    def takes_back_a_breach(self, real_path: str, text_now: str | None, new_text: str | None) -> bool:
        return digest(repr((real_path, text_now, new_text))) in self._edits_that_take_back

    @property
    def has_breaches_to_take_back(self) -> bool:
        return bool(self._edits_that_take_back)

    def record_pause_if_new(self, agent: str, pattern_id: str, call_identity: str) -> bool:
        """Record that a pattern's guard paused an agent's call. Return False if it had already done so in this turn."""
        return self._paused_calls.add_if_new(f"{agent} {pattern_id} {digest(call_identity)}")

    def allow_acts(self, agent: str, pattern_id: str, acts: list[str]) -> None:
        """Let the agent do these acts for the rest of the turn without the pattern's guard pausing them."""
        self._allowed_acts.add(*(f"{agent} {pattern_id} {digest(act)}" for act in acts))

    def are_acts_allowed(self, agent: str, pattern_id: str, acts: list[str]) -> bool:
        """True if, in this turn, the agent has already overridden the pattern's pause for all of these acts."""
        return all(f"{agent} {pattern_id} {digest(act)}" in self._allowed_acts for act in acts)


class Session:
    """What hooks remember within one session of an agent. An `agent` is a subagent's id, or "" for the main agent."""

    def __init__(self, store: Store, session_id: str) -> None:
        self._store = store
        log = FactFile(store, session_id)

        self.guard_state = GuardState(log, turn_log=FactFile(store, f"turn-{session_id}"))
        self.save_notices = PendingSaveNotices(log)
        self.shown_warnings = FactSet(log, "warned")
        self.used_pattern_ids = FactSet(log, "used")  # whose use has been counted
        self.handled_note_paths = FactSet(log, "noted")  # the client's own notes that have been considered for saving
        self._deliveries = FactSet(log, "told")
        self._facts_about_last_brief = FactSet(log, "briefed")  # the transcript's size then, and perhaps "early"

        # These last until the turn ends.
        self.ids_saved_this_turn = FactSet(log, "turn saved")
        self.turn_may_change_rules = FactFlag(log, "turn delegated")  # it began with /rules or /curate
        self.turn_had_save_reminder = FactFlag(log, "turn noted")  # about a note in the client's own memory
        self._deferred_contexts = FactSet(log, "turn later")

    def end_turn(self) -> None:
        """Forget every fact of the session that lasts for only one turn."""
        self.guard_state.end_turn()

    def was_delivered(self, agent: str, pattern_id: str) -> bool:
        return f"{agent} {pattern_id}" in self._deliveries

    def mark_delivered(self, agent: str, pattern_ids: list[str]) -> None:
        self._deliveries.add(*(f"{agent} {pattern_id}" for pattern_id in pattern_ids))

    def forget_delivery(self, agent: str, pattern_id: str) -> None:
        """Forget that the pattern was sent to the agent, so that it can be sent again."""
        self._deliveries.remove_starting_with(f"{agent} {pattern_id}")

    def forget_all_deliveries(self, agent: str) -> None:
        """Forget which patterns were sent to the agent, so that all of them can be sent again."""
        self._deliveries.remove_starting_with(f"{agent} ")

    def record_save(self, pattern_id: str, outcome: str, effect: Sequence[Difference]) -> None:
        """Record that this turn saved a pattern. Unless `outcome` is empty, also queue a notice for the user."""
        self.ids_saved_this_turn.add(pattern_id)
        # The main agent need not be sent what it has just saved.
        self.mark_delivered("", [pattern_id])
        if outcome:
            self.save_notices.add(pattern_id, outcome, effect)

    def defer_context(self, context: str) -> None:
        """Keep text for the model until the tool call has run, for a client that takes no context before a call."""
        self._deferred_contexts.add(json.dumps(context))

    def pop_deferred_context(self) -> str:
        """Remove and return the text for the model that was kept until after a tool call."""
        return "\n".join(json.loads(encoded) for encoded in self._deferred_contexts.pop_all())

    def record_brief_sent(self, transcript_bytes: int) -> None:
        """Record how large the transcript was when the brief was sent, in place of what was known of earlier briefs."""
        self._facts_about_last_brief.clear()
        self._facts_about_last_brief.add(str(transcript_bytes))

    @property
    def transcript_bytes_at_last_brief(self) -> int:
        sizes = [int(value) for value in self._facts_about_last_brief.sorted_values() if value.isdigit()]
        return max(sizes, default=0)

    def record_brief_preceded_first_sync(self) -> None:
        """Record that the last brief was sent before the store's first sync had fetched the rules."""
        self._facts_about_last_brief.add("early")

    @property
    def brief_preceded_first_sync(self) -> bool:
        """True if the last brief was sent before the store's first sync had fetched the rules."""
        return "early" in self._facts_about_last_brief

    def skip_hook_after_call(self, call: ToolCall, guard_source_paths: list[str]) -> None:
        """Write the marker file that tells hooks/skip.sh to start no Python for the hook that follows this tool call.

        The marker names a single call. It is void if the call's folder or a guard source file changes meanwhile.
        """
        _remove_skip_marker(self._store)
        if not call.id:
            return

        marker = "\n".join([call.id, call.cwd, *guard_source_paths, ""])
        with contextlib.suppress(OSError):
            files.append(_skip_marker_path(self._store), os.fsencode(marker), _MAX_FILE_BYTES)


def prune_old_sessions(store: Store) -> None:
    """Delete a few of the oldest session files, if there are more than MAX_SESSIONS.

    Only a sample of the folder is read, so that no single hook pays for a long backlog.
    """
    with contextlib.suppress(OSError), os.scandir(store.path("inbox", "sessions")) as entries:
        sample = list(islice(entries, MAX_SESSIONS + 1))
        if len(sample) <= MAX_SESSIONS:
            return

        session_files = [entry for entry in sample if not entry.name.startswith(_LASTING_FILES)]
        session_files.sort(key=lambda entry: entry.stat().st_mtime)
        for entry in session_files[:_MAX_PRUNED_AT_ONCE]:
            os.remove(entry.path)


class ProjectNotices:
    """What one project remembers between sessions: which notices are pending, and which the user has already seen."""

    def __init__(self, store: Store) -> None:
        log = FactFile(store, _PROJECT_FILE_PREFIX + store.project_digest)

        self.save_notices = PendingSaveNotices(log)  # left over from sessions that have ended

        # Each of these holds a single value.
        self.reported_fault_log_fingerprint = FactSet(log, "fault")
        self.reflect_suggestion_day = FactSet(log, "backlog")
        self._state_at_last_git_check = FactSet(log, "compared")

        # Former names of this project, which the user has been told still hold rules.
        self.reported_missing_folders = FactSet(log, "warned left")
        self.reported_former_remotes = FactSet(log, "warned stayed")
        self.reported_moved_remotes = FactSet(log, "warned moved")

        self._reported_dropped_rules = FactSet(log, "warned dropped")

    def was_dropped_rule_reported(self, rule_id: str, off_reason: str | None) -> bool:
        """True if the user has been told that the team dropped or replaced the rule, while it was in this state."""
        return f"{rule_id} {off_reason}" in self._reported_dropped_rules

    def mark_dropped_rule_reported(self, rule_id: str, off_reason: str | None) -> None:
        self._reported_dropped_rules.add(f"{rule_id} {off_reason}")

    def record_git_check_if_new(self, day: str, branch: str, rules_fingerprint: str, rule_ids: list[str]) -> bool:
        """Record the state in which git is asked about dropped rules. Return False if it is the same as last time."""
        return self._state_at_last_git_check.replace_if_different(" ".join([day, branch, rules_fingerprint, *rule_ids]))


class UpgradeNotices:
    """The ids of the rules that an upgrade changed, which the user is told of as a session starts."""

    def __init__(self, store: Store) -> None:
        log = FactFile(store, _UPGRADE_FILE)
        self.new_claim_ids = FactSet(log, "news")  # now claims, until the user confirms them
        self.lifted_guard_ids = FactSet(log, "opened")  # a team's exception now lifts their ask or deny guards
        self.narrowed_guard_ids = FactSet(log, "narrowed")  # their guards now act only in the rule's paths
        self.reported_narrowed_guard_ids = FactSet(log, "warned")


class SyncNotices:
    """The background syncs that removed rules or guards, which the user is told of as a session starts."""

    def __init__(self, store: Store) -> None:
        self._removals = FactSet(FactFile(store, _SYNC_FILE), "news")

    def add_removal(self, change_id: str | None, removed_count: int) -> None:
        """Queue a notice that a sync, which history lists under this change id, removed so many rules or guards."""
        self._removals.add(f"{change_id} {removed_count}")

    def pop_removals(self) -> list[tuple[str, int]]:
        """Remove the pending notices, and return each sync's change id with how many rules or guards it removed."""
        removals = []
        for encoded_removal in self._removals.pop_all():
            change_id, removed_count = encoded_removal.split()
            removals.append((change_id, int(removed_count)))
        return removals


class ReportedExpiries:
    """The expired rules that the user has been told of. `status` and the start of a session each keep their own."""

    def __init__(self, store: Store, reporter: Literal["status", "session"]) -> None:
        self._expiries = FactSet(FactFile(store, _ENDED_RULES_FILE_PREFIX + reporter), "warned")

    def was_reported(self, rule_id: str, limits: str) -> bool:
        """True if the rule's expiry was reported. With other `limits`, such as a later last day, it is a new expiry."""
        return f"{rule_id} {limits}" in self._expiries

    def mark_reported(self, limits_by_rule_id: dict[str, str]) -> None:
        """Record that the user has been told that these rules ended, each under the limits that it has now."""
        self._expiries.add(*(f"{rule_id} {limits}" for rule_id, limits in limits_by_rule_id.items()))


class ReflectRun:
    """What the pages of one day's /reflect in one project have taught so far."""

    def __init__(self, store: Store, day: str) -> None:
        self.learned_ids = FactSet(FactFile(store, f"reflect-{day}-{store.project_digest}"), "learned")


class Hook:
    """One run of a hook: its event, the store, and what its session remembers."""

    def __init__(self, store: Store, event: HookEvent, session: Session | None = None) -> None:
        self.store = store
        self.event = event
        self.session = session or Session(store, event.session)

    @property
    def call(self) -> ToolCall:
        """The event's tool call, with the store's folder as its working folder if the client gave none."""
        assert self.event.call
        if self.event.call.cwd:
            return self.event.call
        return self.event.call._replace(cwd=self.store.folder)

    @property
    def is_unattended(self) -> bool:
        """True if a script, and no person, drives the session."""
        return bool(self.store.is_unattended_run(self.event.scripted_by))

    def notice_if_new(self, warning: str) -> str:
        """Return a warning as a notice for the user, or "" if it is empty or this session has already shown it."""
        if warning and self.session.shown_warnings.add_if_new(warning):
            return f"claude-memory: {warning}."
        return ""

    def record_usage(
        self, text: str, *, used_ids: Sequence[str] = (), delivered_ids: Sequence[str] = (), **counts: int | list[str]
    ) -> None:
        """Record which patterns this hook used and delivered, and the tokens of the text that it sends to the agent.

        The statistics, with any further `counts`, are posted to the inbox for the next write to fold in.
        A pattern's use counts as an access only once in a session.
        """
        from claude_memory.store import inbox
        from claude_memory.text import plain

        accessed_ids = [pattern_id for pattern_id in used_ids if pattern_id not in self.session.used_pattern_ids]
        self.session.used_pattern_ids.add(*accessed_ids)
        self.session.mark_delivered(self.event.agent, list(delivered_ids))

        totals = {"accessed": accessed_ids, "delivered": delivered_ids, "tokens": plain.estimate_tokens(text), **counts}
        nonzero_totals = {name: value for name, value in totals.items() if value}
        if nonzero_totals:
            with contextlib.suppress(OSError):  # Bookkeeping must not cost the answer.
                inbox.post_event(self.store, **nonzero_totals)
