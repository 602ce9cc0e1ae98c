"""Turns patterns into rules and back."""

import uuid
from typing import Any, cast

from claude_memory.changes.change import Change
from claude_memory.changes.receipt import Move, Receipt, receipt
from claude_memory.core.errors import BadInput
from claude_memory.core.memory import Memory
from claude_memory.core.models import Pattern
from claude_memory.rules import membership, readiness
from claude_memory.rules.publish import publish, publish_changed
from claude_memory.store.rules_file import RulesFile
from claude_memory.store.store import Store
from claude_memory.text import plain


def promote(
    store: Store, ids: list[str], *, to_global: bool = False, with_quotes: bool = False, dry_run: bool = False
) -> Receipt:
    with Change(store, "promote", dry_run) as change:
        moves, touched = [], {}
        for identifier in ids:
            pattern = membership.local(change, identifier)
            _refuse_unfit(pattern)
            if to_global:
                pattern = _made_global(change, pattern)
            file = membership.destination(change, pattern)
            touched[file.path] = file
            present = file.rules.get(pattern["id"])
            if present and "left_out" not in present and not with_quotes and not (to_global and "project" in present):
                continue
            make_rule(change, pattern, with_quotes)
            moves.append(Move("promoted", pattern["id"], pattern["pattern"], _place(file, pattern)))
        for file in list(change.rules_files.values()):
            if file.changed or file.path in touched:
                moves += publish(change, file)
    return receipt(change, moves)


def _refuse_unfit(pattern: Pattern) -> None:
    short = pattern["id"][:8]
    if pattern.get("kind") == "todo":
        raise BadInput(f"{short} is a todo, which can't be a rule.")
    if pattern.get("private"):
        raise BadInput(f"{short} is private. First run `claude-memory edit {short} --clear private`.")
    if not pattern["active"]:
        raise BadInput(f"{short} is retired. First run `claude-memory edit {short} --restore`.")


def _place(file: RulesFile, pattern: Pattern) -> str:
    if file.root:
        return "a checked-in rule of this repository"
    return "a private rule, which hooks deliver in its project" if "project" in pattern else "a rule for every project"


def make_rule(change: Change, pattern: Pattern, with_quotes: bool = False, into: RulesFile | None = None) -> RulesFile:
    earlier = cast(dict[str, Any], membership.withdraw(change, pattern) or {})
    file = into or membership.destination(change, pattern)
    rule = cast(dict[str, Any], membership.rule_from(pattern, file, with_quotes))
    # What was edited in the rules file by hand outlives a second promotion.
    kept = {name: value for name, value in earlier.items() if name not in ("project", "promoted_at", "left_out")}
    file.rules[pattern["id"]] = cast(Any, rule | membership.shareable(kept, file))
    change.put(membership.promoted(pattern, file))
    return file


def _made_global(change: Change, pattern: Pattern) -> Pattern:
    """The same pattern learned in other projects is merged into it."""
    merged = pattern.copy()
    merged.pop("project", None)
    merged.pop("adopted", None)
    if any(file.root for file in membership.holders(change, pattern)):
        # The team keeps its rule, and the user gets a copy.
        known = change.catalog.worded(pattern["pattern"], [""])
        return (
            membership.local(change, known[0].id)
            if known and known[0].is_active
            else merged | {"id": str(uuid.uuid4())}
        )
    for twin in change.catalog.worded(pattern["pattern"], change.catalog.projects()):
        stored = change.stored(twin.id)
        if stored and stored["id"] != pattern["id"] and stored["active"] and "promoted_at" not in stored:
            merged["occurrences"] += stored["occurrences"]
            change.put(stored | {"active": False, "superseded_by": pattern["id"]})
    return merged


def demote(store: Store, ids: list[str], dry_run: bool = False) -> Receipt:
    with Change(store, "demote", dry_run) as change:
        moves = []
        for identifier in ids:
            pattern = membership.local(change, identifier)
            if not (rule := membership.withdraw(change, pattern)):
                raise BadInput(
                    f"{pattern['id'][:8]} is not a rule. To retire the pattern, "
                    f"run `claude-memory forget {pattern['id'][:8]}`."
                )
            change.put(membership.promoted(pattern, None, pattern.get("promoted_at") or rule.get("promoted_at")))
            why = "still in force for you; `forget` ends that" if Memory(pattern).is_in_force else "no longer in force"
            moves.append(Move("demoted", pattern["id"], rule["rule"], why))
        moves += publish_changed(change)
    return receipt(change, moves)


def own_files(change: Change) -> list[RulesFile]:
    here = change.store.checkout
    return [change.rules(), *([change.rules(here)] if here and here.opted_in else [])]


def sync(store: Store, dry_run: bool = False) -> Receipt:
    with Change(store, "sync-rules", dry_run) as change:
        for file in own_files(change):
            _refresh_counts(change, file)
        moves = []
        for memory, objection in readiness.candidates(change, own_files(change)):
            pattern = membership.local(change, memory.id)
            if objection:
                moves.append(Move("held_back", pattern["id"], pattern["pattern"], objection))
            else:
                file = make_rule(change, pattern)
                seen = f"seen {plain.count(pattern['occurrences'], 'time')}"
                moves.append(
                    Move("promoted", pattern["id"], pattern["pattern"], f"{seen}; now {_place(file, pattern)}")
                )
        for file in own_files(change):
            moves += publish(change, file)
    return receipt(change, moves)


def _refresh_counts(change: Change, file: RulesFile) -> None:
    for key, rule in file.rules.items():
        pattern = change.stored(key)
        if not pattern or pattern.get("adopted"):
            continue
        if "promoted_at" not in pattern:
            change.put(membership.promoted(pattern, file, rule.get("promoted_at")))
        if pattern["occurrences"] > rule.get("occurrences", pattern["occurrences"]):
            fresh = cast(dict[str, Any], membership.rule_from(pattern, file))
            file.rules[key] = rule | cast(
                Any, {name: fresh[name] for name in ("confidence", "occurrences", "last_seen") if name in fresh}
            )
