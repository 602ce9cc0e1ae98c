"""Records evidence for a pattern, which raises its status from "claim" to "evidence" or "confirmed"."""

from typing import get_args

from claude_memory.core import clock, projects
from claude_memory.core.errors import BadInput, NotFound
from claude_memory.core.memory import as_users_own, is_users_own, mark_endorsed
from claude_memory.core.models import Evidence, EvidenceKind, Pattern, Status
from claude_memory.patterns import editing, links
from claude_memory.rules import rule_storage
from claude_memory.rules.publish import publish_changed
from claude_memory.store.change import Change
from claude_memory.store.store import Store

_EVIDENCE_KINDS: tuple[EvidenceKind, ...] = get_args(EvidenceKind)


def verify(store: Store, identifiers: list[str], kind: str, link: str | None = None) -> editing.EditedPatterns:
    """Add a piece of evidence to each pattern. On the user's word, also carry out any supersede that it waited for."""
    evidence_kind = _parse_evidence_kind(kind)
    with Change(store, "verify") as change:
        pattern_ids = list(rule_storage.load_patterns_by_id(change, identifiers))
        moves = []
        for pattern_id in pattern_ids:
            # Verifying an earlier pattern may have changed this one.
            pattern = rule_storage.load_pattern(change, pattern_id)
            _add_evidence(change, pattern, evidence_kind, link)
            if "doubt" in pattern and store.actor.has_user_authority:
                moves += links.apply_pending_supersedes(change, pattern_id)
        moves += publish_changed(change)
    return editing.read_edit_results(change, pattern_ids, moves)


def _parse_evidence_kind(typed_kind: str) -> EvidenceKind:
    """Return the kind of evidence that the text names, ignoring case and - or _. Raise BadInput if it names none."""
    normalised = typed_kind.strip().lower().replace("-", "_")
    for kind in _EVIDENCE_KINDS:
        if kind == normalised:
            return kind
    raise BadInput(f"{typed_kind!r} is not a kind of evidence. Use one of: {', '.join(_EVIDENCE_KINDS)}.")


def record_user_confirmation(change: Change, identifier: str) -> None:
    """Add a `user_confirmation` to a pattern's evidence, to record that the user was asked about it and agreed."""
    pattern = rule_storage.load_pattern(change, identifier)
    confirmation: Evidence = {"kind": "user_confirmation", "at": clock.iso_timestamp(), "by": change.store.actor.name}
    rule_storage.save_pattern(change, pattern | {"evidence": [*pattern.get("evidence", ()), confirmation]})


def _add_evidence(change: Change, pattern: Pattern, kind: EvidenceKind, link: str | None) -> None:
    """Save the pattern with one more piece of evidence and its new status. On the user's word it becomes their own."""
    actor = change.store.actor
    new_piece: Evidence = {"kind": kind, "at": clock.iso_timestamp(), "by": actor.name}
    if kind == "git_commit":
        new_piece["link"] = _resolve_commit_link(change.store, pattern, link)
    elif link:
        new_piece["link"] = link

    evidence = pattern.get("evidence", [])
    is_recorded = any(piece["kind"] == kind and piece.get("link") == new_piece.get("link") for piece in evidence)
    if not is_recorded:
        evidence = [*evidence, new_piece]
    status = _status_for_evidence(pattern, evidence)

    if not is_users_own(pattern):
        if actor.has_user_authority:
            pattern = as_users_own(pattern) | {"in_force_since": clock.iso_timestamp()}
        else:
            # Evidence makes an inference likelier. It does not make it the user's.
            pattern = pattern | {"inferred": True}
    if actor.has_user_authority and kind == "user_confirmation":
        pattern = mark_endorsed(pattern)
    editing.save_with_fields(change, pattern, {"evidence": evidence, "status": status})


def _status_for_evidence(pattern: Pattern, evidence: list[Evidence]) -> Status:
    """Return "confirmed" or "evidence": the status that the pattern has once this is its list of evidence."""
    # A pattern with no status was typed by a person. It already ranks as "evidence", so any evidence confirms it.
    if pattern.get("status", "confirmed") == "confirmed":
        return "confirmed"

    kinds = {piece["kind"] for piece in evidence}
    if len(kinds) > 1:
        return "confirmed"

    had_unlisted_evidence = pattern.get("status") == "evidence" and not pattern.get("evidence")
    has_earlier_evidence = len(evidence) > 1 or had_unlisted_evidence
    if "user_confirmation" in kinds and has_earlier_evidence:
        return "confirmed"
    return "evidence"


def _resolve_commit_link(store: Store, pattern: Pattern, link: str | None) -> str:
    """Return the full id of the commit that a revision or URL names, in the current repository or the pattern's."""
    if not link:
        raise BadInput("Name the commit with --link.")
    revision = link.rpartition("/commit/")[2]

    repositories = [store.checkout]
    if "project" in pattern:
        repositories.append(projects.find_checkout(pattern["project"]))
    for repository in repositories:
        if repository:
            commit_id = repository.resolve_commit(revision)
            if commit_id:
                return commit_id
    raise NotFound(f"No commit {link!r} in this repository or the rule's. Nothing was saved; check it with `git show`.")
