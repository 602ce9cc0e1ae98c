"""`curate`: regenerates the blocks, and lists the decisions that wait for the user."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from claude_memory.audit import drift, handwritten
from claude_memory.core import clock
from claude_memory.core.errors import BadInput
from claude_memory.core.finding import Finding, format_command, format_confirm_command
from claude_memory.core.memory import Memory, explain_doubt_to_user, guards_of
from claude_memory.core.models import Guard
from claude_memory.guards import describing, suggesting
from claude_memory.learn import contradictions
from claude_memory.patterns import editing
from claude_memory.rules import promotion
from claude_memory.rules.publish import publish
from claude_memory.store.change import Change
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.receipt import Receipt, RuleMove, make_receipt
from claude_memory.store.store import Store
from claude_memory.text import plain

# The kinds of decision that are offered to the user, who may decline each.
_OFFER_KINDS = ("still-broken", "guard", "global", "ready", "held-back")
_OFFER_KINDS_BY_PRIORITY = ("still-broken", "ready", "global", "guard", "held-back")
_MAX_FINDINGS = 10
_MAX_RULES_REVIEWED = 200
# For example "Never edit files in `src/generated/`". The path must contain a slash.
_FORBIDS_EDITING_A_PATH = re.compile(
    r"(?i)\b(?:never|don't|do not) (?:edit|modify|touch|change) (?:files in |anything in )?"
    r"`?(?P<path>[\w.*-]+/[\w./*-]*[\w*/]|[\w.*-]+/)"
)
# For example "Always run `make test` before you commit".
_REQUIRES_A_COMMAND_FIRST = re.compile(
    r"(?i)^(?:always )?run `(?P<required>[a-z][\w .:-]*)` before (?:every |each |you )?(?P<step>commit|push)"
)


class CurateResult(NamedTuple):
    decisions: list[Finding]
    findings: list[Finding]  # the first few of drift
    more_findings: int
    lines: list[handwritten.HandwrittenLine]  # hand-written lines that have no guard yet
    lines_skipped: int
    unread: list[str]  # an error message for each instruction file that could not be read
    receipt: Receipt


def curate(store: Store, dry_run: bool = False, skip: int = 0) -> CurateResult:
    """Regenerate the blocks, and return pending decisions, drift, and the hand-written lines that have no guard.

    The first `skip` of those lines are left out.
    """
    moves: list[RuleMove] = []
    with Change(store, "curate", dry_run) as change:
        for rules_file in promotion.rules_files_here(change):
            moves += publish(change, rules_file)
        decisions = _find_decisions(change)

    findings = drift.find_without_writing(store)
    unguarded_lines, read_errors = handwritten.read_unguarded_lines(store)
    return CurateResult(
        decisions=decisions,
        findings=findings[:_MAX_FINDINGS],
        more_findings=len(findings[_MAX_FINDINGS:]),
        lines=unguarded_lines[skip:],
        lines_skipped=skip,
        unread=read_errors,
        receipt=make_receipt(change, moves),
    )


def pending_decisions(store: Store) -> list[Finding]:
    """Return the proposals about rules that wait for the user's decision, without writing anything."""
    with Change(store, None, dry_run=True) as change:
        return _find_decisions(change)


def review_queue(store: Store) -> list[Finding]:
    """Return everything that the user is to review: the pending decisions, then the unconfirmed claims.

    A decision about a claim is left out, since the claim must be confirmed first.
    """
    catalog = Catalog(store)
    claim_findings = {}
    for claim in catalog.claims():
        if claim.fields.get("status") == "claim":
            message = _explain_why_claim_is_unconfirmed(catalog, claim)
            claim_findings[claim.id] = Finding("claim", message, format_confirm_command(claim.short_id), claim.id)

    decisions = [decision for decision in pending_decisions(store) if decision.id not in claim_findings]
    return [*decisions, *claim_findings.values()]


def _explain_why_claim_is_unconfirmed(catalog: Catalog, claim: Memory) -> str:
    """Return a sentence for the user on why a pattern awaits their confirmation.

    Either Claude inferred it, or a check failed when it was saved. That check's reason is stored in `doubt`.
    """
    if "doubt" not in claim.fields:
        return "Claude inferred this, and nobody has confirmed it."
    reasons = [
        explain_doubt_to_user(claim.fields["doubt"]),
        *contradictions.describe_effects_of_confirming(catalog, claim),
    ]
    return f"Not in force: {'; '.join(reasons)}."


def decline_offer(store: Store, identifier: str, offer: str) -> editing.Edited:
    """Record that the user declined one kind of offer about a pattern, so that it is not made again.

    A "still-broken" offer returns if the user has to say the rule again.
    """
    if offer not in _OFFER_KINDS:
        raise BadInput(f"{offer!r} is not an offer. Use one of: {', '.join(_OFFER_KINDS)}.")
    with store:
        memory = Catalog(store).resolve(identifier)
        declined = _declined_offers(memory) | {offer: clock.iso_timestamp()}
        return editing.edit(store, identifier, {"declined": declined}, "decline")


def _declined_offers(memory: Memory) -> dict[str, str]:
    """Return each kind of offer that the user has declined for this memory, with the time of declining."""
    return memory.fields.get("declined", {})


def _find_decisions(change: Change) -> list[Finding]:
    """Return the offers to fix, guard or promote rules: by priority of their kind, then the most often seen first."""
    catalog = change.catalog
    candidates = promotion.find_promotion_candidates(change, promotion.rules_files_here(change))

    offers = [*_offers_to_fix_or_guard_rules(catalog), *_offers_to_make_global(catalog)]
    for candidate in candidates:
        was_declined = _declined_offers(candidate.memory).keys() & {"ready", "held-back"}
        if not was_declined:
            offers.append(_offer_to_promote(candidate))

    memories = catalog.get_many([offer.id for offer in offers if offer.id])
    occurrences_by_id = {memory.id: memory.fields["occurrences"] for memory in memories}

    def priority(offer: Finding) -> tuple[int, int]:
        return _OFFER_KINDS_BY_PRIORITY.index(offer.kind), -occurrences_by_id.get(offer.id or "", 0)

    return sorted(offers, key=priority)


def _quoted_text(memory: Memory) -> str:
    """Return a memory's text in double quotes, shortened to one line."""
    return f'"{plain.one_line(memory.text, 200)}"'


def _offer_to_promote(candidate: promotion.PromotionCandidate) -> Finding:
    """Return the offer to promote a pattern that was seen often enough, with the objection to that if there is one."""
    memory, objection = candidate
    message = f"{_quoted_text(memory)} was seen {plain.format_count(memory.fields['occurrences'], 'time')}"
    fix = format_command("share", memory.short_id)
    if objection:
        return Finding("held-back", f"{message}, but is held back: {objection}.", fix, memory.id)
    return Finding("ready", f"{message}.", fix, memory.id)


def _offers_to_fix_or_guard_rules(catalog: Catalog) -> Iterator[Finding]:
    """Yield an offer to reword each rule that the user had to repeat, and to guard each rule that can be checked."""
    for rule in catalog.rules()[:_MAX_RULES_REVIEWED]:
        repeats = _count_repeats_since_in_force(rule)
        if repeats:
            times = plain.format_count(repeats, "more time")
            message = f"{_quoted_text(rule)} was said {times} since it came into force. Reword it, or guard it."
            yield Finding("still-broken", message, format_command("edit", rule.short_id, "--text", "TEXT"), rule.id)

        if "guard" in _declined_offers(rule) or guards_of(rule.fields):
            continue
        guard = suggested_guard(rule.text)
        if guard:
            message = f"{_quoted_text(rule)} can be checked. {describing.describe(guard)}"
            yield Finding(
                "guard", message, format_command("guard", rule.short_id, *describing.as_cli_options(guard)), rule.id
            )


def _count_repeats_since_in_force(rule: Memory) -> int:
    """Return how often the user said a rule again after it came into force, and after any declined offer to fix it."""
    in_force_at = clock.epoch_seconds(rule.in_force_since or clock.iso_timestamp())
    declined_at = clock.epoch_seconds(_declined_offers(rule).get("still-broken"))
    start = max(in_force_at, declined_at)
    return sum(clock.epoch_seconds(sighting["at"]) > start for sighting in rule.fields.get("sightings", ()))


def suggested_guard(text: str) -> Guard | None:
    """Return a reminder guard for a rule whose wording spells out what to check, or else None.

    Only a few wordings do. Claude proposes guards for the rest in /curate.
    """
    guard = suggesting.suggest_guard(text)
    if guard:
        return guard | {"mode": "remind"}

    match = _FORBIDS_EDITING_A_PATH.search(text)
    if match:
        return {"mode": "remind", "paths": [match["path"]]}

    match = _REQUIRES_A_COMMAND_FIRST.search(text)
    if match:
        return {"mode": "remind", "command": f"git {match['step'].lower()}", "requires": match["required"]}
    return None


def _offers_to_make_global(catalog: Catalog) -> Iterator[Finding]:
    """Yield an offer to make global each pattern that was learned in several projects and is confirmed in one."""
    offered_ids = set()
    for duplicates in catalog.duplicates_across_projects():
        confirmed = [memory for memory in duplicates if _is_confirmed_and_in_force(memory)]
        if not confirmed:
            continue
        memory = confirmed[0]
        was_declined = any("global" in _declined_offers(duplicate) for duplicate in duplicates)
        if was_declined or memory.id in offered_ids:
            continue

        offered_ids.add(memory.id)
        message = f"{_quoted_text(memory)} was seen in {len(duplicates)} projects, and is confirmed in one."
        yield Finding("global", message, format_command("share", memory.short_id, "--global"), memory.id)


def _is_confirmed_and_in_force(memory: Memory) -> bool:
    # A memory with no status was said or typed by the user, and so needs no confirming.
    return memory.fields.get("status", "confirmed") == "confirmed" and memory.is_in_force
