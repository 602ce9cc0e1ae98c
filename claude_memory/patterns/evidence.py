"""Records evidence for a pattern, which lifts a claim."""

from typing import get_args

from claude_memory.core import clock, projects
from claude_memory.core.errors import BadInput, NotFound
from claude_memory.core.memory import as_users_own, endorsed, is_users_own
from claude_memory.core.models import Evidence, EvidenceKind, Pattern, Status
from claude_memory.patterns import editing, links
from claude_memory.rules import membership
from claude_memory.rules.publish import publish_changed
from claude_memory.store.change import Change
from claude_memory.store.store import Store

KINDS: tuple[EvidenceKind, ...] = get_args(EvidenceKind)


def verify(store: Store, identifiers: list[str], kind: str, link: str | None = None) -> editing.Several:
    chosen = next((known for known in KINDS if known == kind.strip().lower().replace("-", "_")), None)
    if not chosen:
        raise BadInput(f"{kind!r} is not a kind of evidence. Use one of: {', '.join(KINDS)}.")
    with Change(store, "verify") as change:
        patterns = {one["id"]: one for one in (membership.local(change, name) for name in identifiers)}
        moves = []
        for identifier in patterns:
            pattern = membership.local(change, identifier)
            _add_evidence(change, pattern, chosen, link)
            if "doubt" in pattern and store.actor.speaks_for_user:
                moves += links.carry_out_waiting(change, identifier)
        moves += publish_changed(change)
    return editing.several(change, list(patterns), moves)


def note_agreement(change: Change, identifier: str) -> None:
    """Records that the user was asked about a lesson, and agreed."""
    pattern = membership.local(change, identifier)
    piece: Evidence = {"kind": "user_confirmation", "at": clock.stamp(), "by": change.store.actor.name}
    membership.save(change, pattern | {"evidence": [*pattern.get("evidence", ()), piece]})


def _add_evidence(change: Change, pattern: Pattern, kind: EvidenceKind, link: str | None) -> None:
    actor = change.store.actor
    piece: Evidence = {"kind": kind, "at": clock.stamp(), "by": actor.name}
    if kind == "git_commit":
        piece["link"] = _commit(change.store, pattern, link)
    elif link:
        piece["link"] = link
    pieces = pattern.get("evidence", [])
    if not any((known["kind"], known.get("link")) == (kind, piece.get("link")) for known in pieces):
        pieces = [*pieces, piece]
    status = _status(pattern, pieces)
    if not is_users_own(pattern) and actor.speaks_for_user:
        pattern = as_users_own(pattern) | {"in_force_since": clock.stamp()}
    elif not is_users_own(pattern):
        # Evidence makes an inference likelier. It does not make it the user's.
        pattern = pattern | {"inferred": True}
    if actor.speaks_for_user and kind == "user_confirmation":
        pattern = endorsed(pattern)
    editing.apply(change, pattern, {"evidence": pieces, "status": status})


def _status(pattern: Pattern, pieces: list[Evidence]) -> Status:
    """The status that this evidence earns. What a person typed never stood below evidence, so any confirms it."""
    kinds = {piece["kind"] for piece in pieces}
    on_top = "user_confirmation" in kinds and (
        len(pieces) > 1 or pattern.get("status") == "evidence" and not pattern.get("evidence")
    )
    return "confirmed" if len(kinds) > 1 or on_top or pattern.get("status", "confirmed") == "confirmed" else "evidence"


def _commit(store: Store, pattern: Pattern, link: str | None) -> str:
    if not link:
        raise BadInput("Name the commit with --link.")
    name = link.rpartition("/commit/")[2]
    for repository in (store.checkout, projects.find(pattern["project"]) if "project" in pattern else None):
        if found := repository and repository.commit(name):
            return found
    raise NotFound(
        f"No commit {link!r} in this repository or the pattern's. Nothing was saved; check it with `git show`."
    )
