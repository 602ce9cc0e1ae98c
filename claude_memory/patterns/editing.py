"""Changes, retires and replaces rules."""

from collections.abc import Sequence
from typing import Any, NamedTuple, cast

from claude_memory.core import clock
from claude_memory.core.errors import BadInput
from claude_memory.core.memory import Memory, changed_now, endorsed, is_users_own
from claude_memory.core.models import Pattern
from claude_memory.patterns import links, typed_paths
from claude_memory.patterns.adding import clean_text
from claude_memory.rules import membership, scopes
from claude_memory.rules.publish import publish_changed
from claude_memory.store.change import Change
from claude_memory.store.receipt import Move, Receipt, receipt
from claude_memory.store.store import Store
from claude_memory.text import conflicts, globs, shared_words

LINKS = ("triggered_by", "caused", "relates_to")
_ESSENTIAL = (
    "id",
    "pattern",
    "category",
    "confidence",
    "occurrences",
    "active",
    "project",
    "status",
    "inferred",
    "doubt",
    "adopted",
    "endorsed",
    "shared_with",
    "promoted_at",
)


class Edited(NamedTuple):
    pattern: Memory
    receipt: Receipt


class Several(NamedTuple):
    pattern: Memory
    others: list[Memory]  # if several were named
    receipt: Receipt


class Superseded(NamedTuple):
    pattern: Memory
    superseded: Memory
    receipt: Receipt


def resolved(change: Change, fields: dict[str, Any]) -> dict[str, Any]:
    """Fields as typed, with whole ids for prefixes, dates for offsets, and paths from the repository's root."""
    result = dict(fields)
    for name, value in fields.items():
        if value is not None and name in LINKS:
            result[name] = [change.catalog.resolve(link).id for link in value]
        elif value is not None and name in ("review_by", "due", "until"):
            result[name] = clock.deadline(value)
        elif value is not None and name == "paths":
            result[name] = typed_paths.resolved(change.store, value) or None
    return result


def result(change: Change, identifier: str, moves: list[Move]) -> Edited:
    """The outcome of an edit. Call it after the change has ended: the pattern is read back."""
    # An agent that has made a pattern private can no longer look it up, but knows what it says.
    (memory,) = change.catalog.with_hidden([identifier])
    return Edited(memory, receipt(change, moves))


def edit(store: Store, identifier: str, fields: dict[str, Any], action: str = "edit") -> Edited:
    """Sets a pattern's fields. A field set to None is removed."""
    first, _, made = edit_several(store, [identifier], fields, action=action)
    return Edited(first, made)


def edit_several(
    store: Store,
    names: list[str],
    fields: dict[str, Any],
    scope: str | None = None,
    action: str = "edit",
    alongside: Sequence[str] = (),
) -> Several:
    """As one change. `scope` is "global" or "project". Paths that only exclude are added, and any others replace."""
    with Change(store, action) as change:
        ids = []
        for identifier in dict.fromkeys(change.catalog.resolve(name).id for name in names):
            for other in alongside:
                links.keep_both(change, identifier, change.catalog.resolve(other).id)
            pattern = membership.local(change, identifier)
            if not change.store.actor.speaks_for_user:
                _refuse_putting_words_in_mouth(pattern, fields)
            elif fields.get("active") and not pattern["active"]:
                pattern = endorsed(pattern)  # To restore a teammate's rule is to want it.
            pattern = scopes.moved(change, pattern, scope) if scope else pattern
            ids.append(apply(change, pattern, _with_exclusions_added(pattern, resolved(change, fields)))["id"])
        moves = publish_changed(change)
    return several(change, ids, moves)


def _with_exclusions_added(pattern: Pattern, fields: dict[str, Any]) -> dict[str, Any]:
    paths = fields.get("paths")
    if not paths or globs.including(paths):
        return fields
    narrowed = list(dict.fromkeys([*pattern.get("paths", ()), *paths]))
    if not globs.may_overlap(narrowed, []):
        raise BadInput(f"That excludes all of {pattern['id'][:8]}'s paths. Nothing was saved. To end it, forget it.")
    return fields | {"paths": narrowed}


def set_limits(store: Store, identifier: str, paths: list[str], until: str) -> Edited:
    """Gives a rule just these paths and this last day. The paths that it has already stay as they are written."""
    with Change(store, "edit") as change:
        pattern = membership.local(change, identifier)
        kept = [path for path in paths if path in pattern.get("paths", ())]
        typed = typed_paths.resolved(store, [path for path in paths if path not in kept])
        apply(change, pattern, {"paths": kept + typed or None, "until": clock.deadline(until) if until else None})
        moves = publish_changed(change)
    return result(change, pattern["id"], moves)


def _refuse_putting_words_in_mouth(pattern: Pattern, fields: dict[str, Any]) -> None:
    """Refuses an edit that makes the user's words say something else. An agent may only reword them."""
    if not is_users_own(pattern):
        return
    said = [pattern["pattern"], *(seen["quote"] for seen in pattern.get("sightings", ()) if "quote" in seen)]
    text = fields.get("pattern") or pattern["pattern"]
    strays = not any(shared_words.shares_a_telling_word(text, words) for words in said)
    reverses = conflicts.opposed(conflicts.stance(text), conflicts.stance(pattern["pattern"]))
    if strays or reverses or shared_words.brings_an_address(f"{text} {fields.get('why')}", " ".join(said)):
        raise BadInput(
            "The new wording does not follow from what the user said. Nothing was saved. "
            "Keep their key words, or ask them and add --yes."
        )


def apply(change: Change, pattern: Pattern, fields: dict[str, Any]) -> Pattern:
    """For fields that have been resolved."""
    updated = cast(dict[str, Any], pattern.copy())
    for name, value in fields.items():
        if value is not None:
            updated[name] = clean_text(value) if name == "pattern" else value
        elif name in _ESSENTIAL or (name not in Pattern.__annotations__ and name not in updated):
            raise BadInput(
                f"{name!r} is not a field that can be cleared. `claude-memory show ID --json` lists the fields."
            )
        else:
            updated.pop(name, None)
    old, new = pattern["pattern"], updated["pattern"]
    quoted = any("quote" in seen for seen in pattern.get("sightings", ()))
    if old != new and quoted and not conflicts.opposed(conflicts.stance(old), conflicts.stance(new)):
        # The user may say it in the old words again, and that must count as a repeat.
        updated["wordings"] = list(dict.fromkeys([*updated.get("wordings", ()), old]))
    if any(updated.get(name) != cast(Any, pattern).get(name) for name in ("pattern", "guard", "active")):
        updated |= changed_now(pattern)
    stored = membership.save(change, cast(Pattern, updated))
    if stored.get("private") and membership.holders(change, stored):
        raise BadInput(f"A rule can't be private. First run `claude-memory demote {stored['id'][:8]}`.")
    return stored


def forget(store: Store, *identifiers: str) -> Several:
    with Change(store, "forget") as change:
        patterns = {one["id"]: one for one in (membership.local(change, name) for name in identifiers)}
        for pattern in patterns.values():
            membership.retire(change, pattern)
        moves = publish_changed(change)
    return several(change, list(patterns), moves)


def several(change: Change, ids: list[str], moves: list[Move]) -> Several:
    first, *others = (result(change, key, moves) for key in ids)
    return Several(first.pattern, [one.pattern for one in others], first.receipt)


def supersede(store: Store, old_id: str, new_id: str | None, revert: bool = False) -> Superseded:
    """Has one record give way to another. With `revert`, the old one takes its place back, and the other is retired."""
    with Change(store, "supersede") as change:
        old = membership.local(change, old_id)
        if revert:
            old, new = membership.local(change, _successor_of(change, old)), old
        elif new_id:
            new = membership.local(change, new_id)
        else:
            raise BadInput("Name the successor: `claude-memory supersede OLD NEW`.")
        if revert and new["active"]:
            moves = []
            membership.retire(change, old)  # It was an exception, and has no place to hand back.
        elif revert:
            moves = links.replace(change, old, new)
        else:
            moves = links.give_way(change, old["id"], new["id"])
        moves += publish_changed(change)
    return Superseded(change.catalog.resolve(new["id"]), change.catalog.resolve(old["id"]), receipt(change, moves))


def _successor_of(change: Change, old: Pattern) -> str:
    """The id of the rule that replaced it, or of the one exception to it here."""
    if "superseded_by" in old:
        successor = change.stored(old["superseded_by"])
        if successor and "superseded_by" in successor:
            first = successor["id"][:8]
            raise BadInput(
                f"Its successor {first} was replaced too. First run `claude-memory supersede {first} --revert`."
            )
        return old["superseded_by"]
    exceptions = sorted(set(change.catalog.resolve(old["id"]).exception_ids))
    if not exceptions:
        raise BadInput(f"{old['id'][:8]} was not superseded here, so there is nothing to revert.")
    if len(exceptions) > 1:
        names = ", ".join(name[:8] for name in exceptions)
        raise BadInput(f"{old['id'][:8]} has several exceptions here: {names}. Forget the one that should end.")
    return exceptions[0]
