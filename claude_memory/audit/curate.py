"""Regenerates the blocks, and lists what needs a person's decision."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from claude_memory.audit import drift, handwritten
from claude_memory.core import clock
from claude_memory.core.errors import BadInput
from claude_memory.core.finding import Finding, command, confirming
from claude_memory.core.memory import Memory, guards_of
from claude_memory.core.models import Guard
from claude_memory.guards import describing, suggesting
from claude_memory.learn import contradictions
from claude_memory.patterns import editing
from claude_memory.rules import promotion
from claude_memory.rules.publish import publish
from claude_memory.store.change import Change
from claude_memory.store.index import whole_store
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.receipt import Receipt, receipt
from claude_memory.store.store import Store
from claude_memory.text import plain

OFFERS = ("still-broken", "guard", "global", "ready", "held-back")
_BY_WEIGHT = ("still-broken", "ready", "global", "guard", "held-back")
_MAX_FINDINGS = 10
_RULES_REVIEWED = 200
_FORBIDS_EDITING = re.compile(
    r"(?i)\b(?:never|don't|do not) (?:edit|modify|touch|change) (?:files in |anything in )?"
    r"`?(?P<path>[\w.*-]+/[\w./*-]*[\w*/]|[\w.*-]+/)"
)
_RUNS_FIRST = re.compile(
    r"(?i)^(?:always )?run `(?P<required>[a-z][\w .:-]*)` before (?:every |each |you )?(?P<step>commit|push)"
)


class Curated(NamedTuple):
    decisions: list[Finding]
    findings: list[Finding]
    more_findings: int
    lines: list[handwritten.HandwrittenLine]  # hand-written, and with no guard yet
    lines_skipped: int
    unread: list[str]
    receipt: Receipt


def curate(store: Store, dry_run: bool = False, skip: int = 0) -> Curated:
    with Change(store, "curate", dry_run) as change:
        moves = [move for file in promotion.own_files(change) for move in publish(change, file)]
        to_decide = _decisions(change)
    findings = drift.survey(store)
    shown, more = findings[:_MAX_FINDINGS], len(findings[_MAX_FINDINGS:])
    lines, unread = handwritten.unguarded(store)
    return Curated(to_decide, shown, more, lines[skip:], skip, unread, receipt(change, moves))


def decisions(store: Store) -> list[Finding]:
    with Change(store, None, dry_run=True) as change:
        return _decisions(change)


def queue(store: Store) -> list[Finding]:
    """The decisions, then the claims. A claim is confirmed before anything else is asked about it."""
    catalog = Catalog(store)
    claims = {
        claim.id: Finding("claim", _why_it_waits(catalog, claim), confirming(claim.short), claim.id)
        for claim in catalog.claims()
        if claim.fields.get("status") == "claim"
    }
    return [*(one for one in decisions(store) if one.id not in claims), *claims.values()]


def _why_it_waits(catalog: Catalog, claim: Memory) -> str:
    if "doubt" not in claim.fields:
        return "Claude inferred this, and nobody has confirmed it."
    return f"Not in force: {'; '.join([claim.fields['doubt'], *contradictions.if_confirmed(catalog, claim)])}."


def decline(store: Store, identifier: str, offer: str) -> editing.Edited:
    """The pattern stays as it is, and the offer is not made again. A broken rule returns if it is said again."""
    if offer not in OFFERS:
        raise BadInput(f"{offer!r} is not an offer. Use one of: {', '.join(OFFERS)}.")
    with store:
        declined = _declined(Catalog(store).resolve(identifier)) | {offer: clock.stamp()}
        return editing.edit(store, identifier, {"declined": declined}, "decline")


def _declined(memory: Memory) -> dict[str, str]:
    return memory.fields.get("declined", {})


def _decisions(change: Change) -> list[Finding]:
    catalog = change.catalog
    candidates = promotion.candidates(change, promotion.own_files(change))
    offered = [one for one in candidates if not _declined(one.memory).keys() & {"ready", "held-back"}]
    found = [*_of_rules(catalog), *_across_projects(catalog), *map(_of_candidate, offered)]
    times = {one.id: one.fields["occurrences"] for one in catalog.memories([one.id for one in found if one.id])}
    return sorted(found, key=lambda one: (_BY_WEIGHT.index(one.kind), -times.get(one.id or "", 0)))


def _quoted(memory: Memory) -> str:
    return f'"{plain.line(memory.text, 200)}"'


def _of_candidate(candidate: promotion.Candidate) -> Finding:
    memory, objection = candidate
    seen = f"{_quoted(memory)} was seen {plain.count(memory.fields['occurrences'], 'time')}"
    fix = command("promote", memory.short)
    if objection:
        return Finding("held-back", f"{seen}, but is held back: {objection}.", fix, memory.id)
    return Finding("ready", f"{seen}.", fix, memory.id)


def _of_rules(catalog: Catalog) -> Iterator[Finding]:
    for memory in catalog.rules()[:_RULES_REVIEWED]:
        declined = _declined(memory)
        since = max(clock.seconds(memory.since or clock.stamp()), clock.seconds(declined.get("still-broken")))
        if repeats := sum(clock.seconds(seen["at"]) > since for seen in memory.fields.get("sightings", ())):
            again = plain.count(repeats, "more time")
            message = f"{_quoted(memory)} was said {again} since it came into force. Reword it, or guard it."
            yield Finding("still-broken", message, command("edit", memory.short, "--text", "TEXT"), memory.id)
        if "guard" not in declined and not guards_of(memory.fields) and (guard := suggested_guard(memory.text)):
            message = f"{_quoted(memory)} can be checked. {describing.describe(guard)}"
            yield Finding("guard", message, command("guard", memory.short, *describing.options(guard)), memory.id)


def suggested_guard(text: str) -> Guard | None:
    """For the few wordings that spell out their own check. Claude proposes the rest in /curate."""
    if guard := suggesting.guard_for(text):
        return guard | {"mode": "remind"}
    if found := _FORBIDS_EDITING.search(text):
        return {"mode": "remind", "paths": [found["path"]]}
    if found := _RUNS_FIRST.search(text):
        return {"mode": "remind", "command": f"git {found['step'].lower()}", "requires": found["required"]}
    return None


def _across_projects(catalog: Catalog) -> Iterator[Finding]:
    offered = set()
    for twins in whole_store.twins_across_projects(catalog):
        best = next(filter(_is_confirmed, twins), None)
        if best and best.id not in offered and not any("global" in _declined(twin) for twin in twins):
            offered.add(best.id)
            message = f"{_quoted(best)} was seen in {len(twins)} projects, and is confirmed in one."
            yield Finding("global", message, command("promote", best.short, "--global"), best.id)


def _is_confirmed(memory: Memory) -> bool:
    """What the user said or typed needs no further confirming."""
    return memory.fields.get("status", "confirmed") == "confirmed" and memory.is_in_force
