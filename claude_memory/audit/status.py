"""Gathers what `claude-memory status` shows: what is in force, what is broken, and what waits for the user.

To add a line to `status`:

1. Add a field to `Status` below, or to `Waiting` for a count under "Waiting for you". Its name becomes a key of
   `status --json`.
2. Compute the field where this module builds that tuple, with a small function of its own if it needs one.
3. Print it in cli/commands/status.py, which holds all the wording. The web page is web/templates/overview.html.
"""

from typing import NamedTuple

from claude_memory.audit import curate, drift, in_force, report
from claude_memory.core import clock
from claude_memory.core.finding import Finding
from claude_memory.core.memory import Memory
from claude_memory.diary.diary import Diary
from claude_memory.recall import brief
from claude_memory.recall.expiry import find_unreported_expired_rules
from claude_memory.rules import git_history
from claude_memory.store import change, usage
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.index.entries import MAY_HOLD_LESSONS
from claude_memory.store.index.filters import ACTIVE_ONLY
from claude_memory.store.store import Store
from claude_memory.text import plain

RECENT_DAYS = 14
_MIN_OVERRIDES_TO_REPORT = 3


class Waiting(NamedTuple):
    """The counts under "Waiting for you"."""

    sessions: int  # that may hold lessons, and have not been reflected on
    decisions: int  # proposals about rules, which `curate` lists
    claims: int  # that nobody has verified
    findings: int  # of `drift`, other than contradictions


class Status(NamedTuple):
    """Everything that `status` shows, with one field for each line or section."""

    project: str | None
    in_force: int  # the number of rules in force here
    guarded: int  # how many of those have a guard
    tokens: report.SessionTokens  # what a session would be given if it started here now
    learned: list[Memory]  # the rules that were learned recently, the latest first
    stopped: list[Memory]  # the rules whose guard stopped a call recently, the latest first
    broken: list[report.RuleReport]  # the rules that are still being broken
    overridden: list[report.RuleReport]  # the rules whose pauses are mostly overridden
    unconfirmed: list[Memory]  # the claims that a confirmation would put in force
    dropped: list[Memory]  # the rules that the team has dropped, and that are still in force for the user
    questions: list[Finding]  # the pairs of rules that are both in force, and may contradict each other
    ended: list[Memory]  # the rules that have ended since the user was last notified
    waiting: Waiting
    elsewhere: int  # the number of active patterns in other projects

    @property
    def unconfirmed_count(self) -> int:
        """Return how many rules wait for confirmation: those in `unconfirmed`, and the other unverified claims."""
        counted_twice = sum(memory.fields.get("status") == "claim" for memory in self.unconfirmed)
        return len(self.unconfirmed) + self.waiting.claims - counted_twice


def gather_status(store: Store) -> Status:
    """Gather everything that the `status` command shows for the current project."""
    change.apply_inbox_events(store)  # Hooks leave their counts of stops and uses there.
    rules = in_force.list_rules_here(store).rules  # Only those in force. Its `not_in_force` has the others.
    rules_report = report.report_on_memories(store, rules)
    catalog = Catalog(store)
    last_stop_times = usage.read(store).get("last_stopped", {})
    findings = drift.find_without_writing(store)
    brief_tokens = plain.estimate_tokens(brief.compose_brief(store).text)

    return Status(
        project=store.project_key,
        in_force=len(rules),
        guarded=sum(bool(rule.active_guards) for rule in rules),
        tokens=report.SessionTokens(block=rules_report.tokens_per_session.block, hooks=brief_tokens),
        learned=_recently_learned_rules(rules),
        stopped=_rules_that_recently_stopped_a_call(rules, last_stop_times),
        broken=[row for row in rules_report.rules if row.verdict == report.BROKEN],
        overridden=_mostly_overridden_rules(rules, rules_report.rules, last_stop_times),
        unconfirmed=catalog.claims_to_confirm(),
        dropped=_rules_dropped_by_team(store, rules),
        questions=[finding for finding in findings if finding.kind in drift.CONTRADICTION_KINDS],
        ended=find_unreported_expired_rules(catalog),
        waiting=_count_waiting_for_user(catalog, findings),
        elsewhere=_count_patterns_in_other_projects(catalog),
    )


def _recently_learned_rules(rules: list[Memory]) -> list[Memory]:
    """Return the rules that were learned in the last two weeks, the latest first."""
    cutoff = drift.date_days_ago(RECENT_DAYS)
    recent_rules = [rule for rule in rules if _learned_at(rule) >= cutoff]
    return sorted(recent_rules, key=_learned_at, reverse=True)


def _learned_at(memory: Memory) -> str:
    """Return when a memory was created, in UTC, or else when it came into force."""
    created_at = memory.fields.get("created_at")
    if not created_at:
        return memory.in_force_since
    return clock.iso_timestamp(clock.parse(created_at))


def _rules_that_recently_stopped_a_call(rules: list[Memory], last_stop_times: dict[str, str]) -> list[Memory]:
    """Return the rules whose guard blocked or paused a call in the last two weeks, the latest first."""
    cutoff = drift.date_days_ago(RECENT_DAYS)
    recent_rules = [rule for rule in rules if last_stop_times.get(rule.id, "") >= cutoff]
    return sorted(recent_rules, key=lambda rule: last_stop_times[rule.id], reverse=True)


def _mostly_overridden_rules(
    rules: list[Memory], report_rows: list[report.RuleReport], last_stop_times: dict[str, str]
) -> list[report.RuleReport]:
    """Return the report's rows for the rules whose pause guard the agent usually overrides.

    A guard that has been changed since its last pause gets a fresh start, and is left out.
    """
    pausing_ids = set()
    for rule in rules:
        has_pause_guard = any(guard["mode"] == "pause" for guard in rule.active_guards)
        if has_pause_guard and last_stop_times.get(rule.id, "") >= rule.in_force_since:
            pausing_ids.add(rule.id)
    return [row for row in report_rows if row.id in pausing_ids and _is_mostly_overridden(row)]


def _is_mostly_overridden(row: report.RuleReport) -> bool:
    """True if the agent overrode more than half of a rule's pauses, and did so several times."""
    return row.overrides >= _MIN_OVERRIDES_TO_REPORT and 2 * row.overrides > row.pauses


def _rules_dropped_by_team(store: Store, rules: list[Memory]) -> list[Memory]:
    """Return the rules that the user shared and the repository has since removed, not those on another branch."""
    if not store.checkout:
        return []
    missing_rules = {rule.id: rule for rule in rules if rule.is_missing_from_team_file}
    texts_by_id = {rule.id: rule.text for rule in missing_rules.values()}
    return [missing_rules[rule_id] for rule_id in git_history.find_dropped_rule_ids(store.checkout, texts_by_id)]


def _count_waiting_for_user(catalog: Catalog, findings: list[Finding]) -> Waiting:
    """Count the unreflected sessions, pending decisions, unverified claims and drift findings."""
    return Waiting(
        sessions=Diary(catalog.store).count(MAY_HOLD_LESSONS),
        decisions=len(curate.pending_decisions(catalog.store)),
        claims=sum(claim.fields.get("status") == "claim" for claim in catalog.claims()),
        findings=sum(finding.kind not in drift.CONTRADICTION_KINDS for finding in findings),
    )


def _count_patterns_in_other_projects(catalog: Catalog) -> int:
    """Count the active patterns, other than todos, of the projects that do not apply here."""
    other_projects = [project for project in catalog.project_names() if project not in catalog.store.scopes]
    return sum(ACTIVE_ONLY.matches(memory) for memory in catalog.find_in_projects(other_projects))
