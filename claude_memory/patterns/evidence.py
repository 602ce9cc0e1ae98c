"""Evidence lifts a claim."""

from typing import get_args

from claude_memory.changes.change import Change
from claude_memory.core import clock, projects
from claude_memory.core.errors import BadInput, NotFound
from claude_memory.core.memory import is_users_own
from claude_memory.core.models import Evidence, EvidenceKind, Pattern, Status
from claude_memory.patterns import editing
from claude_memory.rules import membership
from claude_memory.rules.publish import publish_changed
from claude_memory.store.store import Store

KINDS: tuple[EvidenceKind, ...] = get_args(EvidenceKind)


def verify(store: Store, identifier: str, kind: str, link: str | None = None) -> editing.Edited:
    chosen = next((known for known in KINDS if known == kind.strip().lower().replace("-", "_")), None)
    if not chosen:
        raise BadInput(f"{kind!r} is not a kind of evidence. Use one of: {', '.join(KINDS)}.")
    with Change(store, "verify") as change:
        pattern = membership.local(change, identifier)
        piece: Evidence = {"kind": chosen, "at": clock.stamp(), "by": store.actor.name}
        if chosen == "git_commit":
            piece["link"] = _commit(store, pattern, link)
        elif link:
            piece["link"] = link
        pieces = pattern.get("evidence", [])
        if not any((known["kind"], known.get("link")) == (chosen, piece.get("link")) for known in pieces):
            pieces = [*pieces, piece]
        status = _status(pattern, pieces)
        if not is_users_own(pattern) and change.store.actor.speaks_for_user:
            pattern = pattern | {"in_force_since": clock.stamp()}
            pattern.pop("inferred", None)
        elif not is_users_own(pattern):
            # Evidence makes an inference likelier. It does not make it the user's.
            pattern = pattern | {"inferred": True}
        editing.apply(change, pattern, {"evidence": pieces, "status": status})
        moves = publish_changed(change)
    return editing.result(change, pattern["id"], moves)


def _status(pattern: Pattern, pieces: list[Evidence]) -> Status:
    """What a person typed never stood below evidence, so any evidence confirms it."""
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
