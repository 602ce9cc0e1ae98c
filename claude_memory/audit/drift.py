"""Finds memory that may no longer be true. Each finding comes with the command that mends it."""

import os
from collections.abc import Iterator

from claude_memory.audit import handwritten
from claude_memory.core import clock, decay
from claude_memory.core.finding import Finding, command
from claude_memory.core.memory import Memory
from claude_memory.diary.diary import Diary
from claude_memory.learn import contradictions
from claude_memory.recall import staleness
from claude_memory.store import change
from claude_memory.store.index.catalog import Catalog, Clash
from claude_memory.store.index.entries import EVERY_ENTRY, MAY_HOLD_LESSONS, NEW, Entries
from claude_memory.store.index.filters import LIVE
from claude_memory.store.store import Store
from claude_memory.text import globs, plain, sameness, shared_words

CONFLICTS = ("conflict", "possible-conflict")
OLD_CLAIM_DAYS = 30
UNREFLECTED_DAYS = 7
ABANDONED_DAYS = 14
SILENT_DAYS = 90
_REWORDED_SHARE = 0.4  # of the telling words of the longer wording


def find(store: Store, all_projects: bool = False) -> list[Finding]:
    change.settle(store)
    return survey(store, all_projects)


def survey(store: Store, all_projects: bool = False) -> list[Finding]:
    """The most harmful kinds first. It writes nothing, so what waits in the inbox is not counted."""
    catalog, diary = Catalog(store, all_projects), Diary(store)
    questions = sorted(contradictions.open_questions(catalog), key=_rules_first)
    return [
        *(_conflict(question) for question in questions if question.is_clear),
        *_edited_lines(catalog, all_projects),
        *(_conflict(question) for question in questions if not question.is_clear),
        *_missing_files(catalog),
        *_overdue_reviews(catalog),
        *_without_successor(catalog),
        *_old_claims(catalog),
        *_unreflected(diary, all_projects),
        *_abandoned_checkpoints(diary, all_projects),
        *_silent_projects(catalog, diary),
    ]


def _quoted(text: str) -> str:
    return f'"{plain.line(text, 100)}"'


def _days_ago(days: int) -> str:
    return clock.day_of(clock.now().timestamp() - days * clock.DAY)


def _rules_first(question: Clash) -> int:
    return -(question.earlier.is_rule + question.later.is_rule)


def _conflict(question: Clash) -> Finding:
    old, new = question.earlier, question.later
    if globs.include_all_of(new.reach.paths, old.reach.paths) and new.reach.paths != old.reach.paths:
        old, new = new, old  # The rule for a folder is offered as the exception.
    noun = "Rules" if old.is_rule and new.is_rule else "Patterns"
    pair = " and ".join(f"{_quoted(memory.text)} ({memory.short})" for memory in (old, new))
    keeping = command("edit", new.short, "--alongside", old.short)
    state = "The second holds for now" if old.winner else "Both stay in force until one supersedes the other"
    verb = "disagree" if question.is_clear else "may disagree"
    message = f"{noun} {verb}: {pair}. {state}. If both are right: `{keeping}`"
    kind = "conflict" if question.is_clear else "possible-conflict"
    return Finding(kind, message, command("supersede", old.short, new.short), old.id)


def _edited_lines(catalog: Catalog, all_projects: bool) -> Iterator[Finding]:
    by_file: dict[tuple[str | None, str], list[Memory]] = {}
    memories = catalog.select(LIVE) if all_projects else handwritten.guarded(catalog)
    guarded = [memory for memory in memories if memory.guards and "written_in" in memory.fields]
    for memory in guarded:
        by_file.setdefault((handwritten.project_of(memory), memory.fields["written_in"]), []).append(memory)
    for (project, _), of_file in by_file.items():
        found = handwritten.beside(catalog.store, of_file[0])
        if not found or found.unread:
            continue
        lines = {sameness.key(line.text): line for line in found.lines}
        taken = {sameness.key(memory.text) for memory in guarded if handwritten.project_of(memory) == project}
        free = [line for wording, line in lines.items() if wording not in taken]
        yield from (_edited_line(memory, free) for memory in of_file if sameness.key(memory.text) not in lines)


def _edited_line(memory: Memory, free: list[handwritten.HandwrittenLine]) -> Finding:
    """`free` are the lines that it may have become."""
    file, forget = memory.fields["written_in"], command("forget", memory.short)
    now = max(free, key=lambda line: _likeness(memory.text, line.text), default=None)
    if not now or _likeness(memory.text, now.text) < _REWORDED_SHARE:
        message = f"{file} no longer says {_quoted(memory.text)}. Its guard holds until you forget it."
        return Finding("deleted-line", message, forget, memory.id, file)
    message = (
        f"{file} said {_quoted(memory.text)}, and now says {_quoted(now.text)}. Its guard still holds. "
        f"Point it at the new wording, or lift it with `{forget}`."
    )
    fix = command("edit", memory.short, f"--text={now.text}")
    return Finding("changed-line", message, fix, memory.id, now.file, now.number)


def _likeness(one: str, other: str) -> float:
    first, second = shared_words.telling_terms(one), shared_words.telling_terms(other)
    return len(first & second) / max(len(first), len(second), 1)


def _missing_files(catalog: Catalog) -> Iterator[Finding]:
    """A global rule speaks of no one repository, so only a project's own are checked."""
    by_project: dict[str, dict[str, str]] = {}
    for memory in catalog.naming_files():
        project = memory.project or catalog.store.project_key
        if project and "missing-file" not in memory.fields.get("waive", ()):
            by_project.setdefault(project, {})[memory.id] = memory.text
    for project, texts in by_project.items():
        if checkout := catalog.store.checkout_of(project):
            for identifier, reason in staleness.gone(checkout, texts).items():
                message = f"{_quoted(texts[identifier])} may be stale: {reason}."
                yield Finding("missing-file", message, command("forget", identifier[:8]), identifier)


def _overdue_reviews(catalog: Catalog) -> Iterator[Finding]:
    for memory in catalog.overdue():
        message = f"{_quoted(memory.text)} was due for review on {memory.fields.get('review_by', '')[:10]}."
        yield Finding("overdue-review", message, command("edit", memory.short, "--review-by", "+90d"), memory.id)


def _without_successor(catalog: Catalog) -> Iterator[Finding]:
    superseded = catalog.superseded()
    # A successor that the actor may not see still counts.
    heirs = {heir.id: heir for heir in catalog.with_hidden(old.fields["superseded_by"] for old in superseded)}
    for memory in superseded:
        heir = heirs.get(memory.fields["superseded_by"])
        if heir and (heir.is_active or "superseded_by" in heir.fields):
            continue
        message = f"{_quoted(memory.text)} was superseded, but its successor is {'retired' if heir else 'missing'}."
        yield Finding("no-successor", message, command("edit", memory.short, "--clear", "superseded_by"), memory.id)


def _old_claims(catalog: Catalog) -> Iterator[Finding]:
    for memory in catalog.claims():
        days = clock.days_since(memory.fields.get("created_at") or clock.stamp())
        if days > OLD_CLAIM_DAYS and memory.fields.get("status") == "claim":
            message = f"{_quoted(memory.text)} has been unverified for {days:.0f} days. Confirm it or forget it."
            fix = command("verify", memory.short, "--evidence", "user_confirmation")
            yield Finding("old-claim", message, fix, memory.id)


def _unreflected(diary: Diary, all_projects: bool) -> Iterator[Finding]:
    waiting = diary.select(
        MAY_HOLD_LESSONS._replace(all_projects=all_projects, before=_days_ago(UNREFLECTED_DAYS)), oldest_first=True
    )
    if not waiting:
        return
    options = []
    if all(listing.reflected != NEW for listing in waiting):
        options.append("--with-claude")
    if all_projects:
        options.append("--all-projects")
    oldest, sessions = waiting[0], plain.count(len(waiting), "session")
    message = f"{sessions} never reflected on, the oldest from {oldest.updated[:10]}. Run /reflect."
    yield Finding("unreflected", message, command("reflect", *options), oldest.source)


def _abandoned_checkpoints(diary: Diary, all_projects: bool) -> Iterator[Finding]:
    for listing in diary.select(Entries(all_projects, only_unfinished=True), oldest_first=True):
        if (days := clock.days_since(listing.updated)) > ABANDONED_DAYS:
            task = diary.summary(listing).checkpoint.task
            message = f"The checkpoint {_quoted(task)} was left unfinished {days:.0f} days ago."
            fix = command("checkpoint", "--session", listing.session or listing.name, "--finished")
            yield Finding("abandoned-checkpoint", message, fix, listing.source)


def _silent_projects(catalog: Catalog, diary: Diary) -> Iterator[Finding]:
    """One is never in a silent project, so those are looked for everywhere."""
    last_session = {project: latest for project, (_, latest) in diary.by_project(EVERY_ENTRY).items()}
    for name in catalog.projects():
        project = diary.known.current(name)
        if clock.days_since(last_session.get(project)) <= SILENT_DAYS:
            continue
        memories = [memory for memory in catalog.of_projects([name]) if memory.is_active and memory.pattern]
        used = [decay.last_activity(memory.fields) for memory in memories]
        latest = max([*used, clock.seconds(last_session.get(project))])
        days = (clock.now().timestamp() - latest) / clock.DAY
        if not memories or not latest or days <= SILENT_DAYS:
            continue
        if any(memory.fields.get("in_force_since", "") > _days_ago(SILENT_DAYS) for memory in memories):
            continue  # as after /reflect on an old history
        if os.path.isdir(project) or not os.path.isabs(project) or diary.store.checkout_of(project):
            advice, fix = "Review them, or retire them all.", command("relocate", name, "--retire")
        else:
            advice, fix = "The folder is gone; if it moved, run this in its new place.", command("relocate", name)
        message = f"{name} has been silent for {days:.0f} days, and holds {plain.count(len(memories), 'pattern')}."
        yield Finding("silent-project", f"{message} {advice}", fix, name)
