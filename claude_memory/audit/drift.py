"""Finds memory that may no longer be true. Each finding comes with the command that mends it."""

import os
import shlex
from collections.abc import Iterator
from typing import TypedDict

from claude_memory.changes import change
from claude_memory.core import clock, projects
from claude_memory.core.memory import Memory, may_clash
from claude_memory.index.catalog import Catalog
from claude_memory.index.diary import DONE, Diary
from claude_memory.recall import staleness
from claude_memory.store.store import Store
from claude_memory.text import conflicts, plain

OLD_CLAIM_DAYS = 30
UNREFLECTED_DAYS = 7
ABANDONED_DAYS = 14
SILENT_DAYS = 90
BUSY_SESSIONS, BUSY_DAYS = 10, 30


class Finding(TypedDict):
    kind: str
    id: str
    message: str
    fix: str


def _finding(kind: str, identifier: str, message: str, *command: str) -> Finding:
    return {"kind": kind, "id": identifier, "message": message, "fix": "claude-memory " + shlex.join(command)}


def _quoted(text: str) -> str:
    return f'"{plain.line(text, 100)}"'


def _named(memory: Memory) -> str:
    return "A private pattern" if memory.is_private else _quoted(memory.text)


def find(store: Store, all_projects: bool = False) -> list[Finding]:
    """The most harmful kinds first."""
    change.settle(store)
    catalog, diary = Catalog(store, all_projects), Diary(store)
    return [
        *_conflicts(catalog),
        *_missing(catalog),
        *_records(catalog),
        *_sessions(diary, all_projects),
        *_projects(diary, all_projects),
    ]


def _conflicts(catalog: Catalog) -> Iterator[Finding]:
    # A rule's row comes after its pattern's, and so wins.
    sql = (
        "SELECT id, stance FROM items JOIN docs USING (n) WHERE live AND kind "
        f"!= 'todo' AND {catalog.visible} ORDER BY source = 'patterns' DESC"
    )
    stances = dict(catalog.cache.rows(sql))
    found = []
    for pair in conflicts.pairs(stances):
        old, new = sorted(
            catalog.memories(list(pair)),
            key=lambda memory: (memory.fields.get("status") != "claim", clock.seconds(memory.fields.get("last_seen"))),
        )
        owners = {memory.project for memory in (old, new)} - {None}
        apart = len(owners) > 1 and not owners <= set(catalog.store.scopes)
        if apart or not may_clash(old, new) or old.is_private or new.is_private:
            continue
        noun = "Rules" if old.is_rule and new.is_rule else "Patterns"
        message = f"{noun} disagree: {_quoted(old.text)} ({old.short}) and {_quoted(new.text)} ({new.short})."
        found.append(
            (-old.is_rule - new.is_rule, _finding("conflict", old.id, message, "supersede", old.short, new.short))
        )
    return (finding for _, finding in sorted(found, key=lambda pair: pair[0]))


def _missing(catalog: Catalog) -> Iterator[Finding]:
    """A global rule speaks of no one repository, so only a project's own are checked."""
    texts: dict[str, dict[str, str]] = {}
    for memory in catalog.memories(
        catalog.ids(
            "t.kind = 'mention' AND live AND items.kind != 'todo' AND (scope != '' OR source NOT IN ('patterns', "
            "'rules'))",
            joined="triggers t",
        )
    ):
        owner = memory.project or catalog.store.project_key
        if owner and "missing-file" not in memory.fields.get("waive", ()) and not memory.is_private:
            texts.setdefault(owner, {})[memory.id] = memory.text
    for owner, own in texts.items():
        project = catalog.store.checkout_of(owner)
        for identifier, reason in (staleness.gone(project, own) if project else {}).items():
            yield _finding(
                "missing-file",
                identifier,
                f"{_quoted(own[identifier])} may be stale: {reason}.",
                "forget",
                identifier[:8],
            )


def _records(catalog: Catalog) -> Iterator[Finding]:
    for memory in catalog.overdue():
        message = f"{_named(memory)} was due for review on {memory.fields.get('review_by', '')[:10]}."
        yield _finding("overdue-review", memory.id, message, "edit", memory.short, "--review-by", "+90d")
    for memory in catalog.scan("""NOT live AND instr(doc_text, '"superseded_by"')"""):
        successor = catalog.get(memory.fields.get("superseded_by", ""))
        if not memory.is_active and not (successor and (successor.is_active or "superseded_by" in successor)):
            message = f"{_named(memory)} was superseded, but its successor is {'retired' if successor else 'missing'}."
            yield _finding("no-successor", memory.id, message, "edit", memory.short, "--clear", "superseded_by")
    for memory in catalog.scan("""live AND instr(doc_text, '"claim"')"""):
        if (
            memory.fields.get("status") == "claim"
            and (days := clock.days_since(memory.fields.get("created_at") or clock.stamp())) > OLD_CLAIM_DAYS
        ):
            message = f"{_named(memory)} has been unverified for {days:.0f} days. Confirm it or forget it."
            yield _finding("old-claim", memory.id, message, "verify", memory.short, "--evidence", "user_confirmation")


def _sessions(diary: Diary, all_projects: bool) -> Iterator[Finding]:
    visible = diary.visible(all_projects)
    old = clock.day_of(clock.now().timestamp() - UNREFLECTED_DAYS * clock.DAY)
    if waiting := diary.listed(
        f"{visible} AND reflected != '{DONE}' AND updated != '' AND updated < ?", old, order="updated"
    ):
        message = (
            f"{plain.count(len(waiting), 'session')} never reflected on, "
            f"the oldest from {waiting[0]['updated'][:10]}. Run /reflect."
        )
        needs_model = all(one["reflected"] != "new" for one in waiting)
        yield _finding(
            "unreflected",
            f"diary/{waiting[0]['name']}",
            message,
            "reflect",
            *["--with-claude"][:needs_model],
            *["--all-projects"][:all_projects],
        )
    for one in diary.listed(f"{visible} AND json_extract(summary, '$.checkpoint.finished') = 0"):
        if (days := clock.days_since(one["updated"])) > ABANDONED_DAYS:
            message = f"The checkpoint {_quoted(one['checkpoint']['task'])} was left unfinished {days:.0f} days ago."
            yield _finding(
                "abandoned-checkpoint",
                f"diary/{one['name']}",
                message,
                "checkpoint",
                "--session",
                one["session"] or one["name"],
                "--finished",
            )


def _projects(diary: Diary, all_projects: bool) -> Iterator[Finding]:
    cache, now = diary.cache, clock.now().timestamp()
    last_session = dict(cache.rows("SELECT project, max(updated) FROM entries GROUP BY project"))
    sql = (
        "SELECT scope, max(activity), count(*), sum(kind = 'decision') FROM "
        "items WHERE +source = 'patterns' AND scope != '' AND live GROUP BY scope"
    )
    held = {row[0]: row[1:] for row in cache.rows(sql)}
    # One is never in a silent project, so those are looked for everywhere.
    for project, (activity, patterns, _) in held.items():
        latest = max(activity, clock.seconds(last_session.get(project)))
        if latest and (days := (now - latest) / clock.DAY) > SILENT_DAYS:
            message = f"{project} has been silent for {days:.0f} days, and holds {plain.count(patterns, 'pattern')}."
            if os.path.isdir(project):
                yield _finding(
                    "silent-project",
                    project,
                    message + " Review them, or retire them all.",
                    "relocate",
                    project,
                    "--retire",
                )
            else:
                yield _finding(
                    "silent-project",
                    project,
                    message + " The folder is gone; if it moved, run this in its new place.",
                    "relocate",
                    project,
                )
    recent = clock.day_of(now - BUSY_DAYS * clock.DAY)
    sql = (
        "SELECT project, count(*) FROM entries WHERE project != '' AND "
        f"updated >= ? AND {diary.visible(all_projects)} GROUP BY project"
    )
    for project, sessions in cache.rows(sql, recent):
        shared = cache.one(
            "SELECT 1 FROM items WHERE source = ? AND kind = 'decision'", os.path.join(project, projects.RULES_FILE)
        )
        if sessions >= BUSY_SESSIONS and not (held.get(project, (0, 0, 0))[2] or shared):
            message = f"{project} had {sessions} sessions in {BUSY_DAYS} days, and has no decision on record."
            yield _finding(
                "no-decisions",
                project,
                message,
                "add-pattern",
                "DECISION",
                "--kind",
                "decision",
                "--why",
                "REASON",
                "--project",
            )
