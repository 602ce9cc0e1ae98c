"""`claude-memory diff`: describes the changes to the checked-in rules, as Markdown for a pull request."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from claude_memory.core.memory import guards_of
from claude_memory.core.models import Rule
from claude_memory.core.projects import Checkout
from claude_memory.guards import describing, replay
from claude_memory.rules import render, targets
from claude_memory.rules.rules_file import RulesFile
from claude_memory.sharing.team import repository
from claude_memory.store.store import Store
from claude_memory.text import plain

# A rule is listed as changed if one of these fields differs.
_REVIEWED_FIELDS = (
    "guard", "paths", "until", "exception_to", "supersedes", "alongside", "why", "pinned", "waive", "status",
)  # fmt: skip
_FIELDS_SHOWN_WITH_OLD_VALUE = ("paths", "until", "exception_to", "supersedes", "alongside", "pinned", "status")


class RuleBacktestCounts(NamedTuple):
    """How often a guard would have fired. It has no examples: those are the user's commands, and a diff is public."""

    fired: int
    sessions: int


class RuleChange(NamedTuple):
    id: str
    before: Rule | None
    after: Rule | None
    backtest: RuleBacktestCounts | None


class TokenChange(NamedTuple):
    """The size of the block, in tokens."""

    before: int
    after: int


class RulesDiff(NamedTuple):
    """How the checked-in rules in the working tree differ from those at a base commit."""

    base: str
    added: list[RuleChange]
    removed: list[RuleChange]
    reworded: list[RuleChange]
    changed: list[RuleChange]  # in a reviewed field, but not in wording
    entered: list[RuleChange]  # the block
    left: list[RuleChange]  # the block
    tokens: TokenChange
    settings: dict[str, tuple[Any, Any]]  # the old and the new value of each changed setting
    markdown: str = ""


def diff_checked_in_rules(store: Store, project: Checkout, ref: str | None) -> RulesDiff:
    """Compare the checked-in rules in the working tree with those at the commit where this branch left `ref`."""
    base_commit = repository.find_merge_base(project, ref)
    old_file = repository.load_rules_at(project, base_commit)
    new_file = repository.load_working_tree_rules(project).require_valid()
    old_block_ids = targets.ids_in_block(old_file)
    new_block_ids = targets.ids_in_block(new_file)

    added_ids = []
    reworded_ids = []
    changed_ids = []
    for rule_id, rule in new_file.rules.items():
        if rule_id not in old_file.rules:
            added_ids.append(rule_id)
        elif old_file.rules[rule_id]["rule"] != rule["rule"]:
            reworded_ids.append(rule_id)
        elif _differs_in_reviewed_field(old_file.rules[rule_id], rule):
            changed_ids.append(rule_id)

    rules_to_test = {rule_id: new_file.rules[rule_id] for rule_id in (*added_ids, *reworded_ids, *changed_ids)}
    backtests = _backtest_guards(store, project, rules_to_test)

    def as_rule_changes(rule_ids: list[str]) -> list[RuleChange]:
        return [
            RuleChange(rule_id, old_file.rules.get(rule_id), new_file.rules.get(rule_id), backtests.get(rule_id))
            for rule_id in rule_ids
        ]

    result = RulesDiff(
        base_commit,
        added=as_rule_changes(added_ids),
        removed=as_rule_changes([rule_id for rule_id in old_file.rules if rule_id not in new_file.rules]),
        reworded=as_rule_changes(reworded_ids),
        changed=as_rule_changes(changed_ids),
        entered=as_rule_changes([rule_id for rule_id in new_block_ids if rule_id not in old_block_ids]),
        left=as_rule_changes([rule_id for rule_id in old_block_ids if rule_id not in new_block_ids]),
        tokens=TokenChange(_count_block_tokens(old_file, old_block_ids), _count_block_tokens(new_file, new_block_ids)),
        settings=_find_changed_settings(old_file, new_file),
    )
    return result._replace(markdown=_format_diff_as_markdown(result))


def _differs_in_reviewed_field(before: Rule, after: Rule) -> bool:
    """True if two versions of a rule differ in a field that a pull request's reviewer should see."""
    return any(before.get(name) != after.get(name) for name in _REVIEWED_FIELDS)


def _count_block_tokens(rules_file: RulesFile, rule_ids: list[str]) -> int:
    """Return the size in tokens of a block that holds these rules."""
    return plain.estimate_tokens(render.format_block_body(rules_file.rules[rule_id] for rule_id in rule_ids))


def _find_changed_settings(old_file: RulesFile, new_file: RulesFile) -> dict[str, tuple[Any, Any]]:
    """Return the old and the new value of each setting that differs between two rules files."""
    changed_settings = {}
    for name, new_value in new_file.settings.items():
        old_value = old_file.settings.get(name)
        if old_value != new_value:
            changed_settings[name] = (old_value, new_value)
    return changed_settings


def _backtest_guards(store: Store, project: Checkout, rules: dict[str, Rule]) -> dict[str, RuleBacktestCounts]:
    """Replay the rules' guards on the project's past sessions, and return the counts by rule id."""
    watches = {}
    for rule_id, rule in rules.items():
        if rule.get("guard"):
            watches[rule_id] = replay.WatchedRule(guards_of(rule), (project.key,))

    counts = {}
    for rule_id, summary in replay.summarize_replay(store, watches).items():
        if summary.sessions:
            counts[rule_id] = RuleBacktestCounts(summary.fired, summary.sessions)
    return counts


def _format_diff_as_markdown(result: RulesDiff) -> str:
    setting_lines = [
        "- " + plain.escape_markdown(f"{name}: {old} → {new}") for name, (old, new) in result.settings.items()
    ]
    lines_by_title = {
        "Added": _format_rules_with_details(result.added),
        "Removed": _format_rules_with_details(result.removed),
        "Reworded": _format_rules_with_details(result.reworded),
        "Otherwise changed": _format_rules_with_details(result.changed),
        "Entering the block": _format_rule_bullets(result.entered),
        "Leaving the block": _format_rule_bullets(result.left),
        "Settings": setting_lines,
    }
    sections = ["\n".join([f"### {title}", "", *lines]) for title, lines in lines_by_title.items() if lines]
    if not sections:
        sections = ["No rule has changed."]

    cost = f"The block costs about {result.tokens.before} tokens before and {result.tokens.after} after."
    return "\n\n".join(["## Rule changes", *sections, cost])


def _format_rule_bullets(rule_changes: list[RuleChange]) -> list[str]:
    """Return a Markdown bullet for each changed rule, in its new wording unless it was removed."""
    lines = []
    for rule_change in rule_changes:
        rule = rule_change.after or rule_change.before
        if rule:
            lines.append(render.format_rule_line(rule))
    return lines


def _format_rules_with_details(rule_changes: list[RuleChange]) -> list[str]:
    """Return a Markdown bullet for each changed rule, with nested bullets that give the details."""
    lines = []
    for rule_change in rule_changes:
        rule = rule_change.after or rule_change.before
        if not rule:
            continue
        lines.append(render.format_rule_line(rule))
        for detail in _describe_rule_change(rule, rule_change.before or rule, rule_change.backtest):
            lines.append(f"  - {plain.escape_markdown(detail)}")
    return lines


def _describe_rule_change(rule: Rule, old_rule: Rule, backtest: RuleBacktestCounts | None) -> Iterator[str]:
    """Yield lines for a reviewer: what changed in the rule, its reason, its evidence, its guards and their backtest."""
    if old_rule["rule"] != rule["rule"]:
        yield f"Was: {old_rule['rule']}"
    for name in _FIELDS_SHOWN_WITH_OLD_VALUE:
        if rule.get(name) != old_rule.get(name):
            yield f"{name.title()}: {json.dumps(rule.get(name))}, was {json.dumps(old_rule.get(name))}"

    if "why" in rule:
        yield f"Why: {rule['why']}"
    if "occurrences" in rule:
        yield _describe_occurrences(rule)
    for quote in rule.get("quotes", ()):
        yield f'Said: "{quote}"'

    for guard in guards_of(rule):
        yield f"Guard: {describing.describe(guard)}"
        yield from describing.describe_examples(guard)
    if guards_of(old_rule) != guards_of(rule):
        for guard in guards_of(old_rule):
            yield f"Guard was: {describing.describe(guard)}"

    if "waive" in rule:
        yield f"Waives: {', '.join(rule['waive'])}"
    if backtest:
        times = plain.format_count(backtest.fired, "time")
        sessions = plain.format_count(backtest.sessions, "past session")
        yield f"Backtest: would have fired {times} in {sessions}."


def _describe_occurrences(rule: Rule) -> str:
    """Return a sentence that says how many times the rule was seen, and on which first and last days."""
    text = f"Seen {plain.format_count(rule['occurrences'], 'time')}"
    if "first_seen" in rule:
        text += f", first {rule['first_seen'][:10]}"
    if "last_seen" in rule:
        text += f", last {rule['last_seen'][:10]}"
    return f"{text}."
