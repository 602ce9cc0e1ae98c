"""Promotes patterns into rules files and demotes them again, and finds those seen often enough to be promoted."""

from typing import NamedTuple, cast

from claude_memory.core import clock, decay, projects, stacks
from claude_memory.core.errors import BadInput
from claude_memory.core.memory import Memory, is_contradiction_resolved, may_both_apply
from claude_memory.core.models import Pattern, Rule
from claude_memory.rules import git_history, rule_storage, scopes
from claude_memory.rules.publish import publish, publish_changed
from claude_memory.rules.rules_file import RulesFile
from claude_memory.store.change import Change
from claude_memory.store.receipt import Receipt, RuleMove, make_receipt
from claude_memory.store.store import Store
from claude_memory.text import plain, sameness


def promote(
    store: Store, ids: list[str], *, to_global: bool = False, with_quotes: bool = False, dry_run: bool = False
) -> Receipt:
    """Put these patterns into their rules files, and regenerate the blocks. `to_global` first makes them global."""
    with Change(store, "promote", dry_run) as change:
        moves = []
        destination_paths = set()
        for identifier in ids:
            pattern = rule_storage.load_pattern(change, identifier)
            _refuse_unpromotable(pattern)
            changes_scope = to_global and "project" in pattern
            if to_global:
                pattern = scopes.make_global(change, pattern)

            file = rule_storage.rules_file_for_promotion(change, pattern)
            destination_paths.add(file.path)
            existing_rule = file.rules.get(pattern["id"])
            is_already_promoted = existing_rule and "left_out" not in existing_rule
            if is_already_promoted and not with_quotes and not changes_scope:
                continue
            add_to_rules_file(change, pattern, with_quotes=with_quotes)
            moves.append(RuleMove("promoted", pattern["id"], pattern["pattern"], _describe_rule_scope(file, pattern)))

        for file in list(change.rules_files.values()):
            if file.is_modified or file.path in destination_paths:
                moves += publish(change, file)
    return make_receipt(change, moves)


def _refuse_unpromotable(pattern: Pattern) -> None:
    """Raise BadInput if the pattern can't become a rule: it is a todo, private, past its last day or retired."""
    short_id = pattern["id"][:8]
    if pattern.get("kind") == "todo":
        raise BadInput(f"{short_id} is a todo, which can't be shared.")
    if pattern.get("private"):
        raise BadInput(f"{short_id} is private. First run `claude-memory edit {short_id} --clear private`.")
    if clock.has_day_passed(pattern.get("until")):
        raise BadInput(f"{short_id} has ended. First run `claude-memory edit {short_id} --clear until`.")
    if not pattern["active"]:
        raise BadInput(f"{short_id} was forgotten or replaced. First run `claude-memory edit {short_id} --restore`.")


def _describe_rule_scope(file: RulesFile, pattern: Pattern) -> str:
    """Return a phrase that says where a pattern holds, and for whom, once it is in this rules file."""
    if file.root:
        return "shared with the team"
    if "project" in pattern:
        return "not shared with the team, since its project has no rules.json here; see `claude-memory init --project`"
    return "shared with all your projects"


def add_to_rules_file(
    change: Change, pattern: Pattern, *, with_quotes: bool = False, into: RulesFile | None = None
) -> RulesFile:
    """Write a pattern as a rule in `into` or its usual rules file, removing it from any other. Return that file.

    If the pattern is a rule already, it must have been merged with that rule.
    """
    stored_pattern = change.stored_pattern(pattern["id"])
    old_rule = rule_storage.remove_from_rules_files(change, pattern)
    file = into or rule_storage.rules_file_for_promotion(change, pattern)
    rule = rule_storage.build_rule(pattern, file, with_quotes=with_quotes)

    if old_rule:
        # What was edited in the rules file by hand survives a second promotion.
        reset_names = ("project", "promoted_at", "left_out")
        kept_fields = {name: value for name, value in old_rule.items() if name not in reset_names}
        rule |= rule_storage.sanitize_for_rules_file(kept_fields, file)
    file.rules[pattern["id"]] = rule

    if old_rule and stored_pattern:
        change.put(rule_storage.mark_promoted(stored_pattern, file))
    else:
        change.put(rule_storage.mark_promoted(pattern, file))
    return file


def demote(store: Store, ids: list[str], dry_run: bool = False) -> Receipt:
    """Stop sharing these rules: remove them from rules.json and CLAUDE.md. They go on applying to this user."""
    with Change(store, "demote", dry_run) as change:
        moves = []
        for identifier in ids:
            pattern = rule_storage.load_pattern(change, identifier)
            rule = rule_storage.remove_from_rules_files(change, pattern)
            if not rule:
                short_id = pattern["id"][:8]
                raise BadInput(f"{short_id} is not shared. To end it, run `claude-memory forget {short_id}`.")
            promoted_at = pattern.get("promoted_at") or rule.get("promoted_at")
            change.put(rule_storage.mark_demoted(pattern, promoted_at))

            if change.catalog.resolve(pattern["id"]).is_in_force:
                why = "no longer shared, but still in force for you (`forget` ends that)"
            else:
                why = "no longer shared, and no longer in force"
            moves.append(RuleMove("demoted", pattern["id"], rule["rule"], why))
        moves += publish_changed(change)
    return make_receipt(change, moves)


def rules_files_here(change: Change) -> list[RulesFile]:
    """Return the user's rules file, followed by the current repository's if it has one."""
    checkout = change.store.checkout
    rules_files = [change.load_rules_file()]
    if checkout and checkout.has_team_rules_file:
        rules_files.append(change.load_rules_file(checkout))
    return rules_files


def sync_rules(store: Store, dry_run: bool = False) -> Receipt:
    """Update the rules' counts, promote the patterns that have been seen often enough, and regenerate the blocks."""
    with Change(store, "sync-rules", dry_run) as change:
        for file in rules_files_here(change):
            _copy_counts_from_patterns(change, file)

        moves = []
        for memory, objection in find_promotion_candidates(change, rules_files_here(change)):
            pattern = rule_storage.load_pattern(change, memory.id)
            if objection:
                moves.append(RuleMove("held_back", pattern["id"], pattern["pattern"], objection))
                continue
            file = add_to_rules_file(change, pattern)
            times = plain.format_count(pattern["occurrences"], "time")
            why = f"said {times}, so now {_describe_rule_scope(file, pattern)}"
            moves.append(RuleMove("promoted", pattern["id"], pattern["pattern"], why))

        for file in rules_files_here(change):
            moves += publish(change, file)
    return make_receipt(change, moves)


def _copy_counts_from_patterns(change: Change, file: RulesFile) -> None:
    """Update the counts of each rule whose pattern has been seen again, and mark each rule's pattern as promoted."""
    for rule_id, rule in file.rules.items():
        pattern = change.stored_pattern(rule_id)
        if not pattern or pattern.get("adopted"):
            continue
        if "promoted_at" not in pattern:
            change.put(rule_storage.mark_promoted(pattern, file, rule.get("promoted_at")))

        if "occurrences" in rule and pattern["occurrences"] > rule["occurrences"]:
            new_rule = rule_storage.build_rule(pattern, file)
            counts = {
                name: new_rule.get(name) for name in ("confidence", "occurrences", "last_seen") if name in new_rule
            }
            file.rules[rule_id] = rule | cast(Rule, counts)


class PromotionCandidate(NamedTuple):
    """A pattern that has been seen often enough to be promoted."""

    memory: Memory
    objection: str  # the reason not to promote it, or ""


def find_promotion_candidates(change: Change, rules_files: list[RulesFile]) -> list[PromotionCandidate]:
    """Return the patterns seen often enough to be rules, most recently used first, each with any reason against it.

    `rules_files` are the user's rules file, and then this repository's if it has one.
    """
    global_file = rules_files[0]
    project_file = rules_files[-1]
    fewest_occurrences = min(file.settings["min_occurrences"] for file in rules_files)
    all_memories = change.catalog.all_listed()

    ready_memories = []
    for memory in reversed(all_memories):
        if memory.fields["occurrences"] < fewest_occurrences or not _may_be_promoted_automatically(
            change.store, memory
        ):
            continue
        file = global_file
        if memory.project:
            file = project_file
        if _meets_promotion_thresholds(memory, file):
            ready_memories.append(memory)
    if not ready_memories:
        return []

    ready_memories.sort(key=lambda memory: decay.last_activity(memory.fields), reverse=True)
    existing_rules = [memory for memory in all_memories if memory.is_rule]
    checker = _PromotionChecker(change, existing_rules, project_file)
    results = []
    for memory in ready_memories:
        objection = checker.find_objection(memory)
        if not objection:
            checker.count_as_rule(memory)
        results.append(PromotionCandidate(memory, objection))
    return results


def _may_be_promoted_automatically(store: Store, memory: Memory) -> bool:
    """True if `sync-rules` may put a pattern in a rules file without being told to.

    It must never have been a rule or a hand-written line, must be delivered to agents unless it is for another stack,
    and must be global or belong to this project.
    """
    if memory.is_rule or "promoted_at" in memory.fields or "written_in" in memory.fields:
        return False
    if not memory.is_delivered and memory.off_reason != "other stack":
        return False
    return memory.project in (None, store.project_key)


def _meets_promotion_thresholds(memory: Memory, file: RulesFile) -> bool:
    """True if a pattern has the confidence and the occurrences that the rules file's settings ask for."""
    is_confident = memory.confidence >= file.settings["min_confidence"]
    return is_confident and memory.fields["occurrences"] >= file.settings["min_occurrences"]


class _PromotionChecker:
    """Finds reasons not to promote a pattern automatically."""

    def __init__(self, change: Change, rules: list[Memory], project_file: RulesFile) -> None:
        """Index the existing rules by id and wording, and look up removed rules and contradictions once."""
        self._rule_ids = {rule.id for rule in rules}
        # Of two rules with one wording, the global one is kept.
        global_rules_last = sorted(rules, key=lambda rule: not rule.is_project_scoped)
        self._rules_by_wording = {sameness.duplicate_key(rule.text): rule for rule in global_rules_last}

        self._wordings_removed_by_team: set[str] = set()
        if project_file.root:
            checkout = projects.find_checkout(project_file.root)
            if checkout:
                self._wordings_removed_by_team = git_history.removed_wordings(checkout)

        self._contradicting_by_id: dict[str, list[Memory]] = {}
        for earlier, later, is_clear in change.catalog.contradicting_pairs():
            if (
                is_clear
                and may_both_apply(earlier, later)
                and not is_contradiction_resolved(earlier.fields, later.fields)
            ):
                self._contradicting_by_id.setdefault(earlier.id, []).append(later)
                self._contradicting_by_id.setdefault(later.id, []).append(earlier)

    def find_objection(self, memory: Memory) -> str:
        """Return, for the user, the reason why this pattern should not be promoted automatically. "" if none."""
        short_id = memory.short_id
        if not memory.is_users_own:
            return f"it is unconfirmed; `claude-memory verify {short_id} --evidence user_confirmation` confirms it"
        if "ready" in memory.fields.get("declined", ()):
            return f"you declined it in review; `claude-memory share {short_id}` overrides"
        name = stacks.tagged_project_name(memory.fields)
        if name:
            return f"it was imported for a project named {name}; `claude-memory share {short_id}` makes it global"

        wording = sameness.duplicate_key(memory.text)
        duplicate = self._rules_by_wording.get(wording)
        if duplicate:
            is_wider_than_duplicate = duplicate.is_project_scoped and not memory.is_project_scoped
            if not is_wider_than_duplicate:
                return f"rule {duplicate.short_id} already says this"
        if memory.is_project_scoped and wording in self._wordings_removed_by_team:
            return f"it was removed from the shared rules; `claude-memory share {short_id}` overrides"

        for contradicting in self._contradicting_by_id.get(memory.id, ()):
            if contradicting.id in self._rule_ids:
                fix = f"claude-memory supersede {contradicting.short_id} {short_id}"
                return f"conflicts with rule {contradicting.short_id} ({contradicting.text}); `{fix}` replaces that"
        return ""

    def count_as_rule(self, memory: Memory) -> None:
        """Treat this pattern as a rule from now on, so that later patterns are checked against it too."""
        self._rule_ids.add(memory.id)
        self._rules_by_wording[sameness.duplicate_key(memory.text)] = memory
