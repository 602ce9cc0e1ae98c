"""`drift`: finds memory that may no longer be true. Each finding comes with the command that fixes it."""

import os
from collections.abc import Iterator

from claude_memory.audit import handwritten
from claude_memory.audit.handwritten import HandwrittenLine
from claude_memory.core import clock, decay
from claude_memory.core.finding import Finding, format_command
from claude_memory.core.memory import Memory
from claude_memory.diary.diary import Diary
from claude_memory.guards import project_guards
from claude_memory.learn import contradictions
from claude_memory.recall import staleness
from claude_memory.store import change
from claude_memory.store.index.catalog import Catalog, ContradictingPair
from claude_memory.store.index.entries import EVERY_ENTRY, MAY_HOLD_LESSONS, NEW, EntryFilter
from claude_memory.store.index.filters import ACTIVE_ONLY
from claude_memory.store.store import Store
from claude_memory.text import globs, plain, sameness, shared_words

CONTRADICTION_KINDS = ("conflict", "possible-conflict")
_OLD_CLAIM_DAYS = 30
_UNREFLECTED_DAYS = 7
_ABANDONED_CHECKPOINT_DAYS = 14
_SILENT_PROJECT_DAYS = 90
_MIN_SIMILARITY_OF_A_REWORDING = 0.4


def find_drift(store: Store, all_projects: bool = False) -> list[Finding]:
    """Apply the events in the inbox, then return the findings about memory that may be out of date."""
    change.apply_inbox_events(store)
    return find_without_writing(store, all_projects)


def find_without_writing(store: Store, all_projects: bool = False) -> list[Finding]:
    """Return the findings about memory that may be out of date, the most harmful kinds first.

    Nothing is written, so accesses that still wait in the inbox are not counted.
    """
    catalog = Catalog(store, all_projects)
    diary = Diary(store)
    pairs = sorted(contradictions.find_unresolved_contradictions(catalog), key=_count_rules_in_pair, reverse=True)
    return [
        *(_contradiction_finding(pair) for pair in pairs if pair.is_clear),
        *_find_edited_handwritten_lines(catalog, all_projects),
        *(_contradiction_finding(pair) for pair in pairs if not pair.is_clear),
        *_find_mentions_of_missing_files(catalog),
        *_find_overdue_reviews(catalog),
        *_find_superseded_without_successor(catalog),
        *_find_old_claims(catalog),
        *_find_unreflected_sessions(diary, all_projects),
        *_find_abandoned_checkpoints(diary, all_projects),
        *_find_silent_projects(catalog, diary),
    ]


def _quote(text: str) -> str:
    """Return a text in double quotes, shortened to one line."""
    return f'"{plain.one_line(text, 100)}"'


def date_days_ago(days: int) -> str:
    """Return the UTC date of that many days ago, as YYYY-MM-DD."""
    return clock.utc_date_of(clock.now().timestamp() - days * clock.SECONDS_PER_DAY)


def _count_rules_in_pair(pair: ContradictingPair) -> int:
    """Return how many of two contradicting memories are in a rules file: 0, 1 or 2."""
    return pair.earlier.is_rule + pair.later.is_rule


def _contradiction_finding(pair: ContradictingPair) -> Finding:
    """Return the finding for two memories that contradict each other, with the command that makes the second win."""
    old = pair.earlier
    new = pair.later
    is_new_wider = globs.covers_all_paths_of(new.reach.paths, old.reach.paths) and new.reach.paths != old.reach.paths
    if is_new_wider:
        # The narrower rule is the one that is offered as the exception.
        old = pair.later
        new = pair.earlier

    if pair.is_clear:
        kind = "conflict"
        verb = "contradicts"
    else:
        kind = "possible-conflict"
        verb = "may contradict"

    if old.overriding_rule:
        state = "The second holds for now"
    else:
        state = "Both are in force"

    texts = f"{_quote(old.text)} ({old.short_id}) {verb} {_quote(new.text)} ({new.short_id})"
    fix = format_command("supersede", old.short_id, new.short_id)
    keep_both = format_command("edit", new.short_id, "--alongside", old.short_id)
    return Finding(kind, f"{texts}. {state}.", fix, old.id, keep_both=keep_both)


def _find_edited_handwritten_lines(catalog: Catalog, all_projects: bool) -> Iterator[Finding]:
    """Yield a finding for each guarded line of a hand-written instruction file that has been reworded or deleted."""
    if all_projects:
        memories = catalog.select(ACTIVE_ONLY)
    else:
        memories = project_guards.guarded_memories(catalog)

    memories_by_file: dict[tuple[str | None, str], list[Memory]] = {}
    guarded_wordings_by_project: dict[str | None, set[str]] = {}
    for memory in memories:
        if memory.active_guards and "written_in" in memory.fields:
            project = handwritten.current_project_name(memory)
            memories_by_file.setdefault((project, memory.fields["written_in"]), []).append(memory)
            guarded_wordings_by_project.setdefault(project, set()).add(sameness.duplicate_key(memory.text))

    for (project, _), memories_of_file in memories_by_file.items():
        current = handwritten.read_files_of_origin(catalog.store, memories_of_file[0])
        if not current or current.read_errors:
            continue
        lines_by_wording = {sameness.duplicate_key(line.text): line for line in current.lines}
        guarded_wordings = guarded_wordings_by_project[project]
        unguarded_lines = [line for wording, line in lines_by_wording.items() if wording not in guarded_wordings]
        for memory in memories_of_file:
            if sameness.duplicate_key(memory.text) not in lines_by_wording:
                yield _edited_line_finding(memory, unguarded_lines)


def _edited_line_finding(memory: Memory, candidate_lines: list[HandwrittenLine]) -> Finding:
    """Return the finding for a guarded line that has left its file: reworded if a candidate is similar, or deleted."""
    file_name = memory.fields["written_in"]
    forget_command = format_command("forget", memory.short_id)
    closest_line = max(candidate_lines, key=lambda line: _word_similarity(memory.text, line.text), default=None)

    if not closest_line or _word_similarity(memory.text, closest_line.text) < _MIN_SIMILARITY_OF_A_REWORDING:
        message = f"{file_name} no longer says {_quote(memory.text)}. Its guard holds until you forget it."
        return Finding("deleted-line", message, forget_command, memory.id, file_name)

    message = (
        f"{file_name} said {_quote(memory.text)}, and now says {_quote(closest_line.text)}. Its guard still holds. "
        f"Point it at the new wording, or lift it with `{forget_command}`."
    )
    fix = format_command("edit", memory.short_id, f"--text={closest_line.text}")
    return Finding("changed-line", message, fix, memory.id, closest_line.file, closest_line.number)


def _word_similarity(first_text: str, second_text: str) -> float:
    """Return the fraction of the longer text's significant words that the other text has too, from 0 to 1."""
    first_terms = shared_words.distinctive_terms(first_text)
    second_terms = shared_words.distinctive_terms(second_text)
    return len(first_terms & second_terms) / max(len(first_terms), len(second_terms), 1)


def _find_mentions_of_missing_files(catalog: Catalog) -> Iterator[Finding]:
    """Yield a finding for each project memory that mentions a file, script or make target which no longer exists.

    Global memories are not checked, since they are about no particular repository.
    """
    texts_by_project: dict[str, dict[str, str]] = {}
    for memory in catalog.find_mentioning_files():
        project = memory.project or catalog.store.project_key
        if project and "missing-file" not in memory.fields.get("waive", ()):
            texts_by_project.setdefault(project, {})[memory.id] = memory.text

    for project, texts_by_id in texts_by_project.items():
        checkout = catalog.store.checkout_of(project)
        if not checkout:
            continue
        for memory_id, reason in staleness.find_stale_rules(checkout, texts_by_id).items():
            message = f"{_quote(texts_by_id[memory_id])} may be stale: {reason}."
            yield Finding("missing-file", message, format_command("forget", memory_id[:8]), memory_id)


def _find_overdue_reviews(catalog: Catalog) -> Iterator[Finding]:
    for memory in catalog.overdue_for_review():
        message = f"{_quote(memory.text)} was due for review on {memory.fields.get('review_by', '')[:10]}."
        yield Finding(
            "overdue-review", message, format_command("edit", memory.short_id, "--review-by", "+90d"), memory.id
        )


def _find_superseded_without_successor(catalog: Catalog) -> Iterator[Finding]:
    """Yield a finding for each superseded memory whose successor is missing, or was retired with none of its own."""
    superseded = catalog.superseded()
    successor_ids = [memory.fields["superseded_by"] for memory in superseded]
    # A successor that the actor may not see still counts.
    successors_by_id = {successor.id: successor for successor in catalog.get_including_hidden(successor_ids)}

    for memory in superseded:
        successor = successors_by_id.get(memory.fields["superseded_by"])
        if not successor:
            successor_state = "missing"
        elif successor.is_active or "superseded_by" in successor.fields:
            continue
        else:
            successor_state = "retired"
        message = f"{_quote(memory.text)} was superseded, but its successor is {successor_state}."
        yield Finding(
            "no-successor", message, format_command("edit", memory.short_id, "--clear", "superseded_by"), memory.id
        )


def _find_old_claims(catalog: Catalog) -> Iterator[Finding]:
    """Yield a finding for each claim that has stayed unverified for too long."""
    for memory in catalog.claims():
        days = clock.days_since(memory.fields.get("created_at") or clock.iso_timestamp())
        if days > _OLD_CLAIM_DAYS and memory.fields.get("status") == "claim":
            message = f"{_quote(memory.text)} has been unverified for {days:.0f} days. Confirm it or forget it."
            fix = format_command("verify", memory.short_id, "--evidence", "user_confirmation")
            yield Finding("old-claim", message, fix, memory.id)


def _find_unreflected_sessions(diary: Diary, all_projects: bool) -> Iterator[Finding]:
    """Yield one finding for all the old sessions whose lessons `reflect` has not finished learning, if any."""
    entry_filter = MAY_HOLD_LESSONS._replace(all_projects=all_projects, before=date_days_ago(_UNREFLECTED_DAYS))
    listings = diary.select(entry_filter, oldest_first=True)
    if not listings:
        return

    options = []
    if all(listing.reflected != NEW for listing in listings):
        # Code has already read all of these. What is left in them needs a model.
        options.append("--with-claude")
    if all_projects:
        options.append("--all-projects")

    oldest = listings[0]
    sessions = plain.format_count(len(listings), "session")
    message = f"{sessions} never reflected on, the oldest from {oldest.updated[:10]}. Run /reflect."
    yield Finding("unreflected", message, format_command("reflect", *options), oldest.source)


def _find_abandoned_checkpoints(diary: Diary, all_projects: bool) -> Iterator[Finding]:
    """Yield a finding for each checkpoint in the diary that was left unfinished long ago."""
    for listing in diary.select(EntryFilter(all_projects, only_unfinished=True), oldest_first=True):
        days = clock.days_since(listing.updated)
        if days > _ABANDONED_CHECKPOINT_DAYS:
            task = diary.summary(listing).checkpoint.task
            message = f"The checkpoint {_quote(task)} was left unfinished {days:.0f} days ago."
            fix = format_command("checkpoint", "--session", listing.session or listing.name, "--finished")
            yield Finding("abandoned-checkpoint", message, fix, listing.source)


def _find_silent_projects(catalog: Catalog, diary: Diary) -> Iterator[Finding]:
    """Yield a finding for each project that has active patterns, but has had no session or use for a long time.

    Every project is checked, since the user is never working in a silent one.
    """
    last_session_times = {
        project: latest for project, (_, latest) in diary.count_and_latest_by_project(EVERY_ENTRY).items()
    }
    for stored_name in catalog.project_names():
        project = diary.project_registry.current_name(stored_name)
        last_session_at = last_session_times.get(project)
        if clock.days_since(last_session_at) <= _SILENT_PROJECT_DAYS:
            continue

        memories = [
            memory for memory in catalog.find_in_projects([stored_name]) if memory.is_active and memory.stored_pattern
        ]
        if not memories:
            continue

        activity_times = [decay.last_activity(memory.fields) for memory in memories]
        last_active_at = max(*activity_times, clock.epoch_seconds(last_session_at))
        silent_days = (clock.now().timestamp() - last_active_at) / clock.SECONDS_PER_DAY
        if not last_active_at or silent_days <= _SILENT_PROJECT_DAYS:
            continue

        # Running /reflect on old sessions puts patterns in force long after they were said.
        cutoff = date_days_ago(_SILENT_PROJECT_DAYS)
        has_new_pattern = any(memory.fields.get("in_force_since", "") > cutoff for memory in memories)
        if not has_new_pattern:
            yield _silent_project_finding(diary.store, stored_name, project, silent_days, len(memories))


def _silent_project_finding(
    store: Store, stored_name: str, current_name: str, silent_days: float, pattern_count: int
) -> Finding:
    """Return the finding for a long-unused project, with advice to retire its patterns or relocate its folder."""
    is_missing_folder = not os.path.isdir(current_name) and os.path.isabs(current_name)
    if is_missing_folder and not store.checkout_of(current_name):
        advice = "The folder is gone; if it moved, run this in its new place."
        fix = format_command("relocate", stored_name)
    else:
        advice = "Review them, or retire them all."
        fix = format_command("relocate", stored_name, "--retire")

    patterns = plain.format_count(pattern_count, "pattern")
    message = f"{stored_name} has been silent for {silent_days:.0f} days, and holds {patterns}. {advice}"
    return Finding("silent-project", message, fix, stored_name)
