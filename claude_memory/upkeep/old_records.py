"""Upgrades the records of earlier releases.

A pattern that would not be in force under today's rules becomes a claim, which the user can confirm.
"""

from __future__ import annotations

import contextlib
import json
import os
import re
from functools import cache, cached_property
from typing import TYPE_CHECKING

from claude_memory.core import actor, files
from claude_memory.core.memory import is_users_own
from claude_memory.core.reach import Reach
from claude_memory.diary import capture, entry
from claude_memory.diary.diary import Diary
from claude_memory.guards.project_guards import ProjectGuards
from claude_memory.store import history
from claude_memory.store.index import freshness, rows
from claude_memory.store.index.entries import PENDING, EntryFilter, IndexedEntry
from claude_memory.store.store import Store

if TYPE_CHECKING:
    from claude_memory.core.models import Pattern, Sighting
    from claude_memory.core.projects import Checkout
    from claude_memory.store.change import Change

_AGENT_NAMES = (actor.CLAUDE.name, actor.MCP_CLIENT.name, "agent")


def turn_doubtful_patterns_into_claims(store: Store) -> list[str]:
    """Demote to claims the old patterns that would not be in force today, and mark whom promoted ones were shared with.

    Return the ids of the patterns that now wait for the user to confirm them.
    """
    provenance = _PatternProvenance(store)
    with store:
        ids_to_upgrade = []
        for candidate in _load_candidates_for_upgrade(store):
            if _was_promoted_by_old_release(candidate) or provenance.reason_to_doubt(candidate):
                ids_to_upgrade.append(candidate["id"])
        if not ids_to_upgrade:
            return []

        from claude_memory.store.change import Change

        with Change(store, None) as change:
            upgraded_patterns = []
            for pattern_id in ids_to_upgrade:
                old_pattern = change.stored_pattern(pattern_id)
                if not old_pattern:
                    continue
                new_pattern = _upgrade_pattern(change, provenance, old_pattern)
                if new_pattern != old_pattern:
                    upgraded_patterns.append(new_pattern)
            for pattern in upgraded_patterns:
                change.put_unchecked(pattern)
    return [pattern["id"] for pattern in upgraded_patterns if "doubt" in pattern]


def _load_candidates_for_upgrade(store: Store) -> list[Pattern]:
    """Return the patterns that were promoted, came from auto memory, or have evidence or a quote."""
    relevant_key = re.compile(rb'"(?:promoted_at|auto_memory|evidence|quote)"')
    pattern_ids = []
    for line in (files.read(store.patterns_file) or b"").split(b"\n"):
        if relevant_key.search(line):
            with contextlib.suppress(ValueError, LookupError, TypeError, RecursionError):
                pattern_ids.append(str(json.loads(line)["id"]))

    # The patterns are taken from the index, where they have been validated.
    patterns = [rows.find_pattern(freshness.current_index(store), pattern_id) for pattern_id in pattern_ids]
    return [pattern for pattern in patterns if pattern]


def _was_promoted_by_old_release(pattern: Pattern) -> bool:
    """True if the pattern was put in a rules file by a release that did not yet write `shared_with`.

    In those releases, deleting the rule from the file also turned the pattern off.
    """
    return "promoted_at" in pattern and "shared_with" not in pattern


def _upgrade_pattern(change: Change, provenance: _PatternProvenance, pattern: Pattern) -> Pattern:
    """Return an old pattern with `shared_with` set if it was promoted, and as a claim if it is in doubt."""
    from claude_memory.rules import rule_storage

    rules_files = rule_storage.rules_files_holding(change, pattern)
    if rules_files:  # It is still a rule, and so is not in doubt.
        if not _was_promoted_by_old_release(pattern):
            return pattern
        is_checked_in = bool(rules_files[0].root)
        if is_checked_in:
            return pattern | {"shared_with": "team"}
        return pattern | {"shared_with": "nobody"}

    doubt = provenance.reason_to_doubt(pattern)
    if not _was_promoted_by_old_release(pattern):
        return _as_claim_if_doubted(pattern, doubt)

    # It was promoted, but no rules file has it now.
    project = pattern.get("project")
    if project:
        repository = change.store.checkout_of(project)
        if not repository and project != change.store.project_key:
            return pattern  # Only its repository can tell what became of the rule.
        if repository and _may_await_merge(provenance, pattern, repository):
            return _as_claim_if_doubted(pattern | {"shared_with": "team"}, doubt)

    if pattern["active"] and is_users_own(pattern) and not pattern.get("adopted"):
        doubt = "it was demoted, or dropped in review"
    return _as_claim_if_doubted(pattern | {"shared_with": "nobody"}, doubt)


def _may_await_merge(provenance: _PatternProvenance, pattern: Pattern, repository: Checkout) -> bool:
    """True if a shared rule that this checkout's rules file lacks may be waiting on an unmerged branch.

    That is so unless the user took the rule back, or git's history shows that the team deleted it.
    """
    from claude_memory.rules import git_history

    if provenance.was_demoted(pattern):
        return False
    return not git_history.find_dropped_rule_ids(repository, {pattern["id"]: pattern["pattern"]})


def _as_claim_if_doubted(pattern: Pattern, doubt: str) -> Pattern:
    """Return the pattern as a claim with this reason for doubt, or unchanged if the reason is empty."""
    if doubt:
        return pattern | {"status": "claim", "doubt": doubt}
    return pattern


class _PatternProvenance:
    """Looks up in history, the diary and the transcripts how a pattern came into force."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.scripted_prompts = cache(self._read_scripted_prompts)

    def reason_to_doubt(self, pattern: Pattern) -> str:
        """Return why an old pattern that counts as the user's own may not be theirs, or "" if there is no doubt."""
        if not pattern["active"] or not is_users_own(pattern) or _is_backed_by_user(pattern):
            return ""

        sightings = pattern.get("sightings", [])
        has_quote = any("quote" in sighting for sighting in sightings)
        if pattern.get("evidence") and "in_force_since" not in pattern and not has_quote:
            if pattern.get("status") == "evidence" or self._first_version(pattern).get("status") == "claim":
                return "only Claude has verified it"
            return ""

        if "auto_memory" in pattern and "auto_memory" in self._first_version(pattern):
            return "it was copied from Claude's auto memory"

        if sightings and all(self._was_said_by_script(sighting) for sighting in sightings):
            has_no_other_occurrence = pattern["occurrences"] <= len(sightings)
            if has_no_other_occurrence:
                return "it was said in an unattended run"
        return ""

    def was_demoted(self, pattern: Pattern) -> bool:
        """True if the latest change in history to the pattern's rule removed that rule."""
        for record in history.read_newest_first(self._store, pattern["id"]):
            for step in record["rules"]:
                if step["id"] == pattern["id"]:
                    return not step["after"]
        return False

    def _first_version(self, pattern: Pattern) -> Pattern:
        """Return the pattern as history says it was first added, or as it is now if history does not say."""
        oldest_version = pattern
        for record in history.read_newest_first(self._store, pattern["id"]):
            for step in record["patterns"]:
                if step["id"] == pattern["id"] and not step["before"]:
                    oldest_version = step["after"]
        return oldest_version

    @cached_property
    def _diary(self) -> Diary:
        """The store's diary, which is opened on first use."""
        return Diary(self._store)

    @cached_property
    def _transcript_path_by_session(self) -> dict[str, str]:
        transcripts = self._store.client.transcripts
        return {transcripts.session_id_of(path): path for path in transcripts.find(subagents=False)}

    def _was_said_by_script(self, sighting: Sighting) -> bool:
        """True if a sighting's quote comes from a prompt that a script sent, in an unattended run."""
        from claude_memory.learn import quotes

        source = sighting.get("source", "")
        quote = sighting.get("quote", "")
        if not source or not quote or not self._transcript_path_by_session:
            return False
        listing = self._diary.find(source)
        if not listing:
            return False
        prompts = self.scripted_prompts(listing)
        return any(
            quotes.normalize_for_comparison(quote) in quotes.normalize_for_comparison(prompt.text) for prompt in prompts
        )

    def _read_scripted_prompts(self, listing: IndexedEntry) -> list[entry.Line]:
        """Return the prompts of a diary entry that a script sent, according to the session's transcript."""
        path = self._transcript_path_by_session.get(listing.session)
        if not path or not self._store.client.transcripts.may_be_scripted(path):
            return []
        lines = capture.read_transcript_digest(self._store.client, path, capture.ResumePoint()).lines
        return [line for line in lines if line.mark and self._store.is_unattended_run(line.scripted_by)]


def _is_backed_by_user(pattern: Pattern) -> bool:
    """True if a person has given evidence for the pattern, made a rule of it, or confirmed it into force."""
    evidence = pattern.get("evidence", [])
    if any(piece.get("by") not in _AGENT_NAMES for piece in evidence):
        return True
    if "shared_with" in pattern:
        return True
    return "in_force_since" in pattern and any(piece["kind"] == "user_confirmation" for piece in evidence)


def mark_scripted_prompts(store: Store) -> None:
    """Mark the diary's prompts from unattended runs as a script's. Earlier releases recorded them as the user's."""
    provenance = _PatternProvenance(store)
    diary = Diary(store)
    for listing in diary.select(EntryFilter(all_projects=True, states=PENDING, only_attended=True)):
        scripted_marks = {prompt.mark for prompt in provenance.scripted_prompts(listing)}
        if not scripted_marks:
            continue
        with store:
            fingerprint = files.fingerprint(os.path.join(diary.folder, listing.name))
            old_text = diary.read_bytes(listing.name).decode(errors="surrogateescape")
            new_text = entry.with_prompts_marked_scripted(old_text, scripted_marks)
            diary.write_captured_entries(
                {listing.name: new_text.encode(errors="surrogateescape")}, {listing.name: fingerprint}
            )


def find_patterns_with_narrowed_guards(store: Store) -> list[str]:
    """Return the ids of the patterns whose guards applied everywhere in an old release, and now only in their paths."""
    ids_with_paths = []
    for memory in ProjectGuards(store).guarded_rules():
        has_guard_with_paths = any(Reach.from_guard(guard).paths for guard in memory.active_guards)
        if has_guard_with_paths and memory.id not in ids_with_paths:
            ids_with_paths.append(memory.id)
    return [pattern_id for pattern_id in ids_with_paths if _was_changed_only_by_old_releases(store, pattern_id)]


def _was_changed_only_by_old_releases(store: Store, pattern_id: str) -> bool:
    """True if history mentions the pattern, but only in records without `release`, which old releases did not write."""
    records = list(history.read_newest_first(store, pattern_id))
    return bool(records) and not any("release" in record for record in records)
