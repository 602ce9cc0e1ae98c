"""`claude-memory check`: finds the faults in a repository's checked-in rules and in their blocks, for CI."""

import difflib
import os
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from claude_memory.core import clock, files
from claude_memory.core.errors import Unusable
from claude_memory.core.finding import Finding
from claude_memory.core.memory import guards_of, is_contradiction_resolved
from claude_memory.core.models import Guard, Rule, RulesDocument, SyncSettings
from claude_memory.core.projects import Checkout
from claude_memory.guards import examples, mistakes
from claude_memory.recall import staleness
from claude_memory.rules import hand_edits, publish, render, targets
from claude_memory.rules.rules_file import RulesFile
from claude_memory.sharing.team import repository, violations
from claude_memory.sharing.team.repository import RULES_PATH
from claude_memory.text import conflicts, plain, redact, sameness, stances

# The kind of finding for a rule past its last day. It is only a warning: the date must not fail an unrelated change.
ENDED_RULE_KIND = "ended"
USELESS_GUARD_KIND = "useless-guard"
# Findings of these kinds do not fail the check.
WARNING_KINDS = (ENDED_RULE_KIND, USELESS_GUARD_KIND, violations.SECOND_LOOK_KIND)
# Finding a rule's line takes a pass over the file.
_MAX_FINDINGS_WITH_LINE = 100


class _WaivableFault(NamedTuple):
    """A fault that is not reported if the rule lists its kind under `waive`."""

    kind: str
    rule_id: str
    message: str


def check_checked_in_rules(project: Checkout, against: str | None = None) -> list[Finding]:
    """Return the faults in a repository's checked-in rules and their blocks.

    If `against` names a commit, also return the lines added since that commit that break a guard.
    """
    base_commit = None
    if against:
        base_commit = repository.find_merge_base(project, against)
    if project.holds_personal_rules_file:
        return []

    try:
        rules_file = repository.load_working_tree_rules(project)
    except Unusable as error:
        return [_finding_from_error(project, "invalid", error)]

    findings = [Finding(kind, message, file=RULES_PATH, line=line) for line, message, kind in rules_file.problems]
    findings += _check_top_level_keys(rules_file)
    findings += _check_rule_keys_and_guard_examples(rules_file)

    for fault in _find_waivable_faults(project, rules_file):
        if fault.kind in rules_file.rules[fault.rule_id].get("waive", ()):
            continue
        line = 1
        if len(findings) < _MAX_FINDINGS_WITH_LINE:
            line = rules_file.line_of_rule(fault.rule_id)
        message = f'{fault.message} If that is intended, add "waive": ["{fault.kind}"] to the rule.'
        findings.append(Finding(fault.kind, message, id=fault.rule_id, file=RULES_PATH, line=line))

    findings += _find_ended_rules(rules_file)
    if not rules_file.problems:
        findings += _find_outdated_blocks(project, rules_file)
    if base_commit:
        findings += violations.find_guard_violations(project, rules_file, base_commit)
    return findings


def _finding_from_error(project: Checkout, kind: str, error: Unusable) -> Finding:
    """Convert an error to a finding, at the "FILE:LINE: " that its message starts with, or else in the rules file."""
    text = str(error).replace(os.path.join(project.root, ""), "")
    match = re.match(r"(?P<file>.+?):(?P<line>\d+): (?P<message>.*)", text)
    if not match:
        return Finding(kind, text, file=RULES_PATH, line=1)
    return Finding(kind, match["message"], file=match["file"].replace(os.sep, "/"), line=int(match["line"]))


def _quote_redacted(text: str) -> str:
    """Return the text in double quotes, with secrets redacted and cut to one short line."""
    return f'"{plain.one_line(redact.redact_text(text), 100)}"'


def _check_top_level_keys(rules_file: RulesFile) -> Iterator[Finding]:
    """Yield a finding for a credential or a misspelled key in a rules file, outside its list of rules."""
    document = rules_file.document
    without_rules = {key: value for key, value in document.items() if key != "rules"}
    if redact.redact_json(without_rules) != without_rules:
        message = "The file holds a credential outside its rules. Remove it, and revoke it."
        yield Finding("secret", message, file=RULES_PATH, line=1)

    messages = _describe_misspelled_keys(document, RulesDocument)
    messages += _describe_misspelled_keys(document.get("sync_settings"), SyncSettings)
    for message in messages:
        yield Finding("invalid", message, file=RULES_PATH, line=1)


def _check_rule_keys_and_guard_examples(rules_file: RulesFile) -> Iterator[Finding]:
    """Yield a finding for each misspelled key in a rule or a guard, and for each example that its guard fails."""
    for rule_id, rule in rules_file.rules.items():
        messages = _describe_misspelled_keys(rule, Rule)
        for guard in guards_of(rule):
            messages += _describe_misspelled_keys(guard, Guard)
        for message in messages:
            yield Finding("invalid", message, file=RULES_PATH, line=rules_file.line_of_rule(rule_id))

        for guard in guards_of(rule):
            mistake = mistakes.describe_mistake(guard)
            if mistake:
                line = rules_file.line_of_rule(rule_id)
                yield Finding(USELESS_GUARD_KIND, redact.redact_text(mistake), id=rule_id, file=RULES_PATH, line=line)
            for failure in examples.describe_failing_examples(guard):
                message = f"This guard fails its own example. {redact.redact_text(failure)}"
                yield Finding("guard", message, id=rule_id, file=RULES_PATH, line=rules_file.line_of_rule(rule_id))


def _describe_misspelled_keys(record: object, model: Any) -> list[str]:
    """Return a message for each unknown key that looks like a typo for a key of `model` that the record lacks.

    Other unknown keys are allowed.
    """
    if not isinstance(record, dict):
        return []
    known_keys = model.__annotations__.keys()
    missing_keys = known_keys - record.keys()

    messages = []
    for key in sorted(record.keys() - known_keys):
        similar_keys = difflib.get_close_matches(key.lower(), missing_keys, n=1, cutoff=0.8)
        if similar_keys:
            messages.append(f"{key!r} is not a known key. Did you mean {similar_keys[0]!r}?")
    return messages


def _find_waivable_faults(project: Checkout, rules_file: RulesFile) -> Iterator[_WaivableFault]:
    """Yield a fault for each rule that holds a secret, repeats or contradicts a rule, or names a missing file."""
    texts_by_id = {rule_id: rule["rule"] for rule_id, rule in rules_file.rules.items()}
    yield from _find_secrets_and_duplicates(rules_file)
    yield from _find_contradictions(rules_file, texts_by_id)
    for rule_id, reason in staleness.find_stale_rules(project, texts_by_id, strict=True).items():
        yield _WaivableFault("missing-file", rule_id, f"{_quote_redacted(texts_by_id[rule_id])}: {reason}.")


def _find_secrets_and_duplicates(rules_file: RulesFile) -> Iterator[_WaivableFault]:
    """Yield a fault for each rule that holds a secret, and for each that repeats an earlier rule's words and paths."""
    first_ids: dict[tuple[str, ...], str] = {}
    for rule_id, rule in rules_file.rules.items():
        if redact.redact_json(rule) != rule:
            message = "This rule holds a credential or a private span. Remove it, and revoke the credential."
            yield _WaivableFault("secret", rule_id, message)

        words_and_paths = (sameness.duplicate_key(rule["rule"]), *rule.get("paths", ()))
        first_id = first_ids.setdefault(words_and_paths, rule_id)
        if first_id != rule_id and "duplicate" not in rules_file.rules[first_id].get("waive", ()):
            yield _WaivableFault("duplicate", rule_id, f"{_quote_redacted(rule['rule'])} repeats rule {first_id[:8]}.")


def _find_contradictions(rules_file: RulesFile, texts_by_id: dict[str, str]) -> Iterator[_WaivableFault]:
    """Yield a fault for each pair of rules that look opposed, cover the same paths, and are not marked as intended."""
    packed_stances = {rule_id: stances.parse_stance(text).pack() for rule_id, text in texts_by_id.items()}
    for first_id, second_id in conflicts.find_opposed_pairs(packed_stances):
        patterns = rules_file.as_patterns([first_id, second_id])
        first = patterns[first_id]
        second = patterns[second_id]
        # Opposite rules for different paths are how a team says "here, but not there".
        has_same_paths = set(first.get("paths", ())) == set(second.get("paths", ()))
        if has_same_paths and not is_contradiction_resolved(first, second):
            first_text = _quote_redacted(texts_by_id[first_id])
            second_text = _quote_redacted(texts_by_id[second_id])
            yield _WaivableFault("conflict", second_id, f"{second_text} contradicts {first_text} ({first_id[:8]}).")


def _find_ended_rules(rules_file: RulesFile) -> Iterator[Finding]:
    """Yield a warning for each rule whose `until` date has passed."""
    ended_ids = [rule_id for rule_id, rule in rules_file.rules.items() if clock.has_day_passed(rule.get("until"))]
    for rule_id in ended_ids[:_MAX_FINDINGS_WITH_LINE]:
        rule = rules_file.rules[rule_id]
        message = (
            f"{_quote_redacted(rule['rule'])} ended on {rule['until'][:10]}. "
            f"Run `claude-memory forget {rule_id[:8]}`, or give it a later `until`."
        )
        yield Finding(ENDED_RULE_KIND, message, id=rule_id, file=RULES_PATH, line=rules_file.line_of_rule(rule_id))


def _find_outdated_blocks(project: Checkout, rules_file: RulesFile) -> Iterator[Finding]:
    """Yield findings for each instruction file, such as CLAUDE.md, whose block does not match the rules file."""
    try:
        for target in targets.find_targets(rules_file):
            data = files.read(target.path, files.MAX_TARGET_BYTES)
            if publish.is_target_up_to_date(data, target):
                continue
            block_lines = publish.parse_block_lines(data, target.path)
            for message in _describe_outdated_block(rules_file, block_lines):
                yield Finding("block", message, file=project.relative_path(target.path) or target.path, line=1)
    except Unusable as error:
        yield _finding_from_error(project, "block", error)


def _describe_outdated_block(rules_file: RulesFile, block_lines: list[str]) -> list[str]:
    """Return a message for each rule that was typed into the block by hand, or else one that says it is out of date."""
    fix = "Run `claude-memory resolve` and commit the result."
    unknown_lines = hand_edits.find_unmatched_lines(block_lines, rules_file.rules.values())

    messages = []
    for line in hand_edits.find_new_rule_lines(rules_file, unknown_lines):
        text = _quote_redacted(render.parse_rule_text(line))
        messages.append(f"{text} is in the block but not in rules.json. A typed line becomes a team rule. {fix}")
    return messages or [f"The block is out of date. {fix}"]
