"""Turns patterns into rules and back, and says which have been seen enough to be rules."""

from typing import Any, NamedTuple, cast

from claude_memory.core import clock, decay, projects, stacks
from claude_memory.core.errors import BadInput
from claude_memory.core.memory import Memory, are_settled, may_both_apply
from claude_memory.core.models import Pattern
from claude_memory.rules import in_git, membership, scopes
from claude_memory.rules.publish import publish, publish_changed
from claude_memory.rules.rules_file import RulesFile
from claude_memory.store.change import Change
from claude_memory.store.receipt import Move, Receipt, receipt
from claude_memory.store.store import Store
from claude_memory.text import plain, sameness


def promote(
    store: Store, ids: list[str], *, to_global: bool = False, with_quotes: bool = False, dry_run: bool = False
) -> Receipt:
    with Change(store, "promote", dry_run) as change:
        moves, touched = [], {}
        for identifier in ids:
            pattern = membership.local(change, identifier)
            _refuse_unfit(pattern)
            was_local = to_global and "project" in pattern
            if to_global:
                pattern = scopes.to_global(change, pattern)
            file = membership.destination(change, pattern)
            touched[file.path] = file
            present = file.rules.get(pattern["id"])
            if present and "left_out" not in present and not with_quotes and not was_local:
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
    if clock.is_over(pattern.get("until")):
        raise BadInput(f"{short} has ended. First run `claude-memory edit {short} --clear until`.")
    if not pattern["active"]:
        raise BadInput(f"{short} is retired. First run `claude-memory edit {short} --restore`.")


def _place(file: RulesFile, pattern: Pattern) -> str:
    if file.root:
        return "a checked-in rule of this repository"
    return "a private rule, which hooks deliver in its project" if "project" in pattern else "a rule for every project"


def make_rule(change: Change, pattern: Pattern, with_quotes: bool = False, into: RulesFile | None = None) -> RulesFile:
    """`pattern` is the record as it stands."""
    stored = change.stored(pattern["id"])
    earlier = cast(dict[str, Any], membership.withdraw(change, pattern) or {})
    file = into or membership.destination(change, pattern)
    rule = cast(dict[str, Any], membership.rule_from(pattern, file, with_quotes))
    # What was edited in the rules file by hand outlives a second promotion.
    kept = {name: value for name, value in earlier.items() if name not in ("project", "promoted_at", "left_out")}
    file.rules[pattern["id"]] = cast(Any, rule | membership.shareable(kept, file))
    change.put(membership.promoted(stored if earlier and stored else pattern, file))
    return file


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
            is_in_force = change.catalog.resolve(pattern["id"]).is_in_force
            why = "still in force for you; `forget` ends that" if is_in_force else "no longer in force"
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
        for memory, objection in candidates(change, own_files(change)):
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


class Candidate(NamedTuple):
    memory: Memory
    objection: str  # the reason to hold it back, if there is one


def candidates(change: Change, files: list[RulesFile]) -> list[Candidate]:
    """The patterns seen enough to be rules. `files` are the user's rules, and then this repository's if it has any."""
    fewest = min(file.settings["min_occurrences"] for file in files)
    everything = change.catalog.everything()
    ready = [
        memory
        for memory in reversed(everything)
        if memory.fields["occurrences"] >= fewest
        and _could_be_promoted(change.store, memory)
        and _is_past_thresholds(memory, files[-1] if memory.project else files[0])
    ]
    if not ready:
        return []
    ready.sort(key=lambda memory: decay.last_activity(memory.fields), reverse=True)
    judge = _Objections(change, [memory for memory in everything if memory.is_rule], files[-1])
    return [Candidate(memory, judge.to(memory)) for memory in ready]


def _could_be_promoted(store: Store, memory: Memory) -> bool:
    if memory.is_rule or memory.fields.keys() & {"promoted_at", "written_in"}:
        return False
    return (memory.is_told or memory.off == "other stack") and memory.project in (None, store.project_key)


def _is_past_thresholds(memory: Memory, file: RulesFile) -> bool:
    is_confident = memory.confidence >= file.settings["min_confidence"]
    return is_confident and memory.fields["occurrences"] >= file.settings["min_occurrences"]


class _Objections:
    """Judges candidates in turn. One that passes counts as a rule for those after it."""

    def __init__(self, change: Change, rules: list[Memory], shared: RulesFile) -> None:
        self._rules = {rule.id for rule in rules}
        self._worded = {sameness.key(rule.text): rule for rule in sorted(rules, key=lambda rule: not rule.is_local)}
        self._rejected = in_git.removed_wordings(projects.find(shared.root) if shared.root else None)
        self._opposites: dict[str, list[Memory]] = {}
        for earlier, later, is_clear in change.catalog.clashes():
            if is_clear and may_both_apply(earlier, later) and not are_settled(earlier.fields, later.fields):
                self._opposites.setdefault(earlier.id, []).append(later)
                self._opposites.setdefault(later.id, []).append(earlier)

    def to(self, memory: Memory) -> str:
        short, wording = memory.short, sameness.key(memory.text)
        if not memory.is_users_own:
            return f"an unverified claim; `claude-memory verify {short} --evidence user_confirmation` lifts it"
        if "ready" in memory.fields.get("declined", ()):
            return f"you declined it in review; `claude-memory promote {short}` overrides"
        if name := stacks.project_name(memory.fields):
            return f"it was imported for a project named {name}; `claude-memory promote {short}` makes it global"
        if (twin := self._worded.get(wording)) and (memory.is_local or not twin.is_local):
            return f"rule {twin.short} already says this"
        if memory.is_local and wording in self._rejected:
            return f"it was removed from the checked-in rules; `claude-memory promote {short}` overrides"
        for other in self._opposites.get(memory.id, ()):
            if other.id in self._rules:
                fix = f"claude-memory supersede {other.short} {short}"
                return f"conflicts with rule {other.short} ({other.text}); `{fix}` replaces that"
        self._rules.add(memory.id)
        self._worded[wording] = memory
        return ""
