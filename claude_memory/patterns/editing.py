"""Changes, retires and replaces patterns. A rule follows its pattern."""

from typing import Any, NamedTuple, cast

from claude_memory.core import clock, reach
from claude_memory.core.errors import BadInput
from claude_memory.core.memory import Memory, changed_now, endorsed, is_narrower, is_users_own
from claude_memory.core.models import Pattern
from claude_memory.patterns.adding import clean_text
from claude_memory.rules import membership, promotion, scopes
from claude_memory.rules.publish import publish_changed
from claude_memory.store.change import Change
from claude_memory.store.receipt import Move, Receipt, receipt
from claude_memory.store.store import Store
from claude_memory.text import conflicts, shared_words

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
    """Fields as typed, with whole ids for prefixes and dates for offsets."""
    result = dict(fields)
    for name, value in fields.items():
        if value is not None and name in LINKS:
            result[name] = [change.catalog.resolve(link).id for link in value]
        elif value is not None and name in ("review_by", "due", "until"):
            result[name] = clock.deadline(value)
        elif value is not None and name == "paths":
            result[name] = reach.from_root(change.store.root, value)
    return result


def result(change: Change, identifier: str, moves: list[Move]) -> Edited:
    """The outcome of an edit. Call it after the change has ended: the pattern is read back."""
    # An agent that has made a pattern private can no longer look it up, but knows what it says.
    memory = change.catalog.get(identifier) or Memory(change.stored(identifier))
    return Edited(memory, receipt(change, moves))


def edit(store: Store, identifier: str, fields: dict[str, Any], action: str = "edit") -> Edited:
    """Sets a pattern's fields. A field set to None is removed."""
    first, _, made = edit_several(store, [identifier], fields, action=action)
    return Edited(first, made)


def edit_several(
    store: Store, names: list[str], fields: dict[str, Any], scope: str | None = None, action: str = "edit"
) -> Several:
    """As one change. `scope` is "global" or "project"."""
    with Change(store, action) as change:
        ids = []
        for identifier in dict.fromkeys(change.catalog.resolve(name).id for name in names):
            pattern = membership.local(change, identifier)
            if not change.store.actor.speaks_for_user:
                _refuse_putting_words_in_mouth(pattern, fields)
            elif fields.get("active") and not pattern["active"]:
                pattern = endorsed(pattern)  # To restore a teammate's rule is to want it.
            pattern = scopes.moved(change, pattern, scope) if scope else pattern
            ids.append(apply(change, pattern, fields)["id"])
        moves = publish_changed(change)
    return several(change, ids, moves)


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
    updated = cast(dict[str, Any], pattern.copy())
    for name, value in resolved(change, fields).items():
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
    stored = change.put(cast(Pattern, updated))
    if stored.get("private") and membership.holders(change, stored):
        raise BadInput(f"A rule can't be private. First run `claude-memory demote {stored['id'][:8]}`.")
    membership.hand_on(change, stored, list(fields))
    return stored


def forget(store: Store, *identifiers: str) -> Several:
    with Change(store, "forget") as change:
        patterns = {one["id"]: one for one in (membership.local(change, name) for name in identifiers)}
        for pattern in patterns.values():
            retired = pattern | {"active": False}
            if membership.withdraw(change, pattern):
                retired = membership.promoted(retired, None, retired.get("promoted_at"))
            change.put(retired)
        moves = publish_changed(change)
    return several(change, list(patterns), moves)


def several(change: Change, ids: list[str], moves: list[Move]) -> Several:
    first, *others = (result(change, key, moves) for key in ids)
    return Several(first.pattern, [one.pattern for one in others], first.receipt)


def supersede(store: Store, old_id: str, new_id: str | None, revert: bool = False) -> Superseded:
    """Replaces one record with another. With `revert`, the old one takes its place back from its successor."""
    with Change(store, "supersede") as change:
        old = membership.local(change, old_id)
        if revert:
            if "superseded_by" not in old:
                raise BadInput(f"{old['id'][:8]} was not superseded, so there is nothing to revert.")
            old, new = membership.local(change, old["superseded_by"]), old
        elif new_id:
            new = membership.local(change, new_id)
        else:
            raise BadInput("Name the successor: `claude-memory supersede OLD NEW`.")
        moves = (replace if revert else prevail)(change, old, new) + publish_changed(change)
    return Superseded(change.catalog.resolve(new["id"]), change.catalog.resolve(old["id"]), receipt(change, moves))


def prevail(change: Change, old: Pattern, new: Pattern) -> list[Move]:
    """The new one replaces the old, or if it is narrower becomes an exception to it."""
    if not (is_narrower(new, old) and is_users_own(new) and is_users_own(old)):
        return replace(change, old, new)
    stored = change.put(new | {"exception_to": old["id"]})
    membership.hand_on(change, stored, ["exception_to"], checked_in=change.store.actor.speaks_for_user)
    return []


def replace(change: Change, old: Pattern, new: Pattern) -> list[Move]:
    if old["id"] == new["id"]:
        raise BadInput("A pattern can't supersede itself. To reword it, use `claude-memory edit`.")
    if new.get("status") == "claim" and old.get("status") != "claim":
        raise BadInput(
            "An unverified claim can't replace what the user said. Nothing was saved; quote the user, "
            "or save the claim alone, ask them, and verify it with --yes."
        )
    if not change.store.actor.speaks_for_user and is_users_own(old) and not is_users_own(new):
        raise BadInput(
            "Only the user's word replaces the user's word. Ask them, and record it as user_confirmation with --yes."
        )
    if (
        not old["active"]
        and old.get("superseded_by") not in (None, new["id"])
        and change.catalog.get(old["superseded_by"])
    ):
        raise BadInput(f"{old['id'][:8]} was already superseded by {old['superseded_by'][:8]}. Supersede that one.")
    holders = membership.holders(change, old)
    rule = membership.withdraw(change, old)
    retired = membership.promoted(old, None, old.get("promoted_at")) if rule else old
    change.put(retired | {"active": False, "superseded_by": new["id"]})
    membership.hand_on_exceptions(change, old["id"], new["id"])
    successor = new | {"active": True}
    successor.pop("superseded_by", None)
    if not rule:
        change.put(successor)
        return []
    if successor.get("private"):
        raise BadInput(f"{new['id'][:8]} is private, so it can't take a rule's place.")
    if rule.get("pinned"):
        successor["pinned"] = True
    file = promotion.make_rule(change, successor, into=holders[-1])
    if "left_out" not in rule:
        file.rules[new["id"]] = file.rules[new["id"]] | {"rank": max(rule.get("confidence", 1.0), rule.get("rank", 0))}
    lost = (
        ", whose guard is now off; set a new one with `claude-memory guard`"
        if "guard" in rule and "guard" not in new
        else ""
    )
    return [Move("promoted", new["id"], new["pattern"], f"takes the place of {old['id'][:8]}{lost}")]
