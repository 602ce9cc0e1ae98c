"""Where memory stands here, in one look."""

from typing import NamedTuple

from claude_memory.audit import curate, drift, in_force, report
from claude_memory.core import clock
from claude_memory.core.finding import Finding
from claude_memory.core.memory import Memory
from claude_memory.diary.diary import Diary
from claude_memory.recall import brief
from claude_memory.recall.ends import untold_ends
from claude_memory.rules import in_git
from claude_memory.store import change, usage
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.index.entries import MAY_HOLD_LESSONS
from claude_memory.store.index.filters import LIVE
from claude_memory.store.store import Store
from claude_memory.text import plain

LATELY_DAYS = 14
_SEVERAL_OVERRIDES = 3


class Waiting(NamedTuple):
    sessions: int  # not yet reflected on
    decisions: int
    claims: int
    findings: int


class Status(NamedTuple):
    project: str | None
    in_force: int
    guarded: int
    tokens: report.Tokens  # of a session that starts here now
    learned: list[Memory]  # lately, the latest first
    stopped: list[Memory]  # likewise
    broken: list[report.Row]
    overridden: list[report.Row]  # whose pauses are mostly overridden
    unconfirmed: list[Memory]  # claims that one step puts in force
    dropped: list[Memory]  # by the team, and still in force for the user
    questions: list[Finding]  # pairs that both hold, and may contradict each other
    ended: list[Memory]  # since the user was last told
    waiting: Waiting
    elsewhere: int  # patterns of other projects


def status(store: Store) -> Status:
    change.settle(store)
    memories = in_force.here(store).rules
    verdicts = report.on(store, memories)
    catalog, lately = Catalog(store), clock.day_of(clock.now().timestamp() - LATELY_DAYS * clock.DAY)
    stopped_at = usage.read(store).get(usage.LAST_STOPPED, {})
    learned = [memory for memory in memories if _learned_at(memory) >= lately]
    stopped = [memory for memory in memories if stopped_at.get(memory.id, "") >= lately]
    # A guard that has been changed since its last pause gets a fresh start.
    pausing = {
        one.id
        for one in memories
        if any(guard["mode"] == "pause" for guard in one.guards) and stopped_at.get(one.id, "") >= one.since
    }
    other_projects = [project for project in catalog.projects() if project not in store.scopes]
    findings = drift.survey(store)
    return Status(
        project=store.project_key,
        in_force=len(memories),
        guarded=sum(bool(memory.guards) for memory in memories),
        tokens=report.Tokens(verdicts.tokens_per_session.block, plain.tokens(brief.compose(store).text)),
        learned=sorted(learned, key=_learned_at, reverse=True),
        stopped=sorted(stopped, key=lambda memory: stopped_at[memory.id], reverse=True),
        broken=[row for row in verdicts.rules if row.verdict == report.BROKEN],
        overridden=[row for row in verdicts.rules if row.id in pausing and _is_mostly_overridden(row)],
        unconfirmed=catalog.unconfirmed(),
        dropped=_dropped(store, memories),
        questions=[finding for finding in findings if finding.kind in drift.CONFLICTS],
        ended=untold_ends(catalog),
        waiting=Waiting(
            sessions=Diary(store).count(MAY_HOLD_LESSONS),
            decisions=len(curate.decisions(store)),
            claims=sum(claim.fields.get("status") == "claim" for claim in catalog.claims()),
            findings=sum(finding.kind not in drift.CONFLICTS for finding in findings),
        ),
        elsewhere=sum(map(LIVE.matches, catalog.of_projects(other_projects))),
    )


def _is_mostly_overridden(row: report.Row) -> bool:
    return row.overrides >= _SEVERAL_OVERRIDES and 2 * row.overrides > row.pauses


def _dropped(store: Store, memories: list[Memory]) -> list[Memory]:
    absent = {one.id: one for one in memories if one.is_missing_from_team}
    texts = {key: memory.text for key, memory in absent.items()}
    return [absent[key] for key in in_git.dropped(store.checkout, texts)] if store.checkout else []


def _learned_at(memory: Memory) -> str:
    at = memory.fields.get("created_at")
    return clock.stamp(clock.parse(at)) if at else memory.since
