"""Saves the lines of a block that match no rule. Regenerating would erase them, so each becomes a rule or a pattern."""

import contextlib
import json
import os
import re
import zlib
from collections.abc import Iterable

from claude_memory.core import clock, files, projects, records
from claude_memory.core.errors import Unusable
from claude_memory.core.memory import Memory
from claude_memory.core.models import Pattern, Rule
from claude_memory.rules import render, rule_storage, targets
from claude_memory.rules.rules_file import RulesFile
from claude_memory.rules.targets import Target
from claude_memory.store import journal
from claude_memory.store.change import Change
from claude_memory.store.receipt import RuleMove
from claude_memory.text import globs, redact

_MAX_COMMITS_SEARCHED = 200
_MAX_CHECKSUMS_CACHED = 2000
# How a heading, HTML, a table or a code fence starts.
_NOT_A_RULE_PREFIXES = ("#", "<", "|", "```", "~~~")
# A `rule` field in a rules file. The group is its JSON string, with the quotes.
_RULE_FIELD = r'"rule"\s*:\s*("(?:[^"\\\n]|\\.)*")'


def find_unmatched_lines(lines: list[str], rules: Iterable[Rule]) -> list[str]:
    """Return the lines of a block that match none of these rules, ignoring formatting and lines with no words."""
    rules = list(rules)
    # Comparing the exact texts first usually avoids rendering every rule.
    rule_texts = {rule["rule"] for rule in rules}
    unmatched_lines = [line for line in lines if render.parse_rule_text(line) not in rule_texts]
    if not unmatched_lines:
        return []

    rule_keys = {render.rule_text_key(render.format_rule_line(rule)) for rule in rules}
    return [line for line in unmatched_lines if render.rule_text_key(line) not in rule_keys and _has_words(line)]


def _has_words(text: str) -> bool:
    """True if the text has at least one letter or digit."""
    return any(map(str.isalnum, text))


def find_new_rule_lines(file: RulesFile, unmatched_lines: list[str]) -> list[str]:
    """Return the lines that look like a new rule, and are not left over from a rule that git's history once had."""
    statements = [line for line in unmatched_lines if not line.startswith(_NOT_A_RULE_PREFIXES)]
    candidates = [line for line in statements if len(render.parse_rule_text(line)) <= files.MAX_PATTERN_CHARACTERS]
    if not candidates:
        return []
    return find_unmatched_lines(candidates, _rules_in_git_history(file))


def _rules_in_git_history(file: RulesFile) -> list[Rule]:
    """Return a rule, with only its text, for each wording in the rules file's recent commits and unstaged changes."""
    if not file.root:
        return []
    checkout = projects.find_checkout(file.root)
    if not checkout:
        return []

    patch_options = "--no-color", "--no-ext-diff", "--no-textconv", "-p", "-U0"
    committed = checkout.git("log", *patch_options, "-m", f"-n{_MAX_COMMITS_SEARCHED}", "--", file.path) or ""
    unstaged = checkout.git("diff", *patch_options, "--", file.path) or ""
    rules: list[Rule] = []
    for json_string in set(re.findall(_RULE_FIELD, committed + unstaged)):
        with contextlib.suppress(ValueError):
            rules.append({"rule": json.loads(json_string)})
    return rules


def cache_rendered_lines(change: Change, file: RulesFile, rules: Iterable[Rule]) -> None:
    """Cache a checksum of each rule's rendered line, so that a leftover line is not later taken for a typed one.

    git's history can't tell that for a rule that came and went between commits.
    """
    old_checksums = _read_rendered_checksums(change, file)
    checksums = {_line_checksum(render.format_rule_line(rule)) for rule in rules}
    new_checksums = sorted(checksums.difference(old_checksums))
    if not new_checksums or change.dry_run:
        return

    latest_checksums = (old_checksums + new_checksums)[-_MAX_CHECKSUMS_CACHED:]
    path = _checksum_cache_path(change, file)
    with contextlib.suppress(OSError, Unusable):
        os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
        journal.replace_file(path, " ".join(latest_checksums).encode(), private=True)


def _read_rendered_checksums(change: Change, file: RulesFile) -> list[str]:
    """Return the cached checksums of the lines that this machine has rendered from a rules file, oldest first."""
    try:
        data = files.read(_checksum_cache_path(change, file)) or b""
    except (OSError, Unusable):
        return []
    return data.decode(errors="replace").split()


def _checksum_cache_path(change: Change, file: RulesFile) -> str:
    """Return the path of the cache file that holds the checksums of the lines rendered from this rules file."""
    return change.store.path("cache", f"rendered-{zlib.crc32(os.fsencode(file.path)):08x}")


def _line_checksum(line: str) -> str:
    """Return a checksum of the rule's text in a block's line. Formatting makes no difference to it."""
    return f"{zlib.crc32(render.rule_text_key(line).encode(errors='replace')):08x}"


def save_unmatched_lines(change: Change, file: RulesFile, target: Target, block_lines: list[str]) -> list[RuleMove]:
    """Save each line of a block that matches no rule: as a rule if someone typed it, or else as a pattern."""
    unmatched_lines = find_unmatched_lines(block_lines, (*file.original_rules.values(), *file.rules.values()))
    if not unmatched_lines:
        return []

    rendered_checksums = _read_rendered_checksums(change, file)
    typed_lines = [
        line for line in find_new_rule_lines(file, unmatched_lines) if _line_checksum(line) not in rendered_checksums
    ]
    moves = []
    for line in unmatched_lines:
        move = _save_unmatched_line(change, file, target, line, is_typed=line in typed_lines)
        if move:
            moves.append(move)
    return moves


def _save_unmatched_line(change: Change, file: RulesFile, target: Target, line: str, is_typed: bool) -> RuleMove | None:
    """Save one line of a block as a rule or a pattern, and return what became of it. None if a rule already says it."""
    text = redact.redact_text(render.parse_rule_text(line)).strip()
    if not _has_words(text) or any(rule["rule"] == text for rule in file.rules.values()):
        return None

    project = ""
    if file.root:
        project = projects.key_for_folder(file.root) or ""
    duplicate = _find_duplicate(change, text, project)
    if duplicate and duplicate.id in file.rules:
        return None

    was_demoted = duplicate and not duplicate.is_rule and "promoted_at" in duplicate.fields
    if is_typed and not was_demoted:
        pattern = _load_if_promotable(change, duplicate) or _save_as_new_pattern(change, text, project)
        return _promote_typed_line(change, file, target, line, text, pattern)

    duplicate = duplicate or _find_duplicate(change, text, project="")
    if not duplicate:
        pattern = _save_as_new_pattern(change, text, project)
        why = f"it was in {os.path.basename(target.path)} but not in rules.json; `claude-memory share` puts it back"
        return RuleMove("rescued", pattern["id"], text, why)
    if duplicate.is_rule:
        return None
    return RuleMove("left", duplicate.id, text, "it is not in rules.json, but is still remembered")


def _find_duplicate(change: Change, text: str, project: str) -> Memory | None:
    """Return the first of a project's patterns that has the same wording, or None. The project "" means global."""
    duplicates = change.catalog.find_with_same_wording(text, [project])
    if duplicates:
        return duplicates[0]
    return None


def _load_if_promotable(change: Change, memory: Memory | None) -> Pattern | None:
    """Return the stored pattern of a memory if it is active and not private. Otherwise return None."""
    if memory and memory.is_active and not memory.fields.get("private"):
        return change.stored_pattern(memory.id)
    return None


def _save_as_new_pattern(change: Change, text: str, project: str) -> Pattern:
    """Store text that was found in a block as a new pattern, and note in the history that it was rescued."""
    pattern = records.new_pattern(text)
    # With an id derived from the text, two teammates who each save the line make one rule, not two.
    derived_id = records.id_from_text(text)
    if not change.stored_pattern(derived_id):
        pattern["id"] = derived_id
    if project:
        pattern |= {"project": project, "adopted": True}  # Anyone may have put a line in a repository's block.

    change.history_notes.setdefault("rescued", []).append(pattern["id"])
    return change.put(pattern)


def _promote_typed_line(
    change: Change, file: RulesFile, target: Target, line: str, text: str, pattern: Pattern
) -> RuleMove:
    """Add a rule to the rules file for a line that was typed into a block, with the limits that the line gives."""
    paths, until = _parse_valid_limits(line)
    paths = paths or targets.paths_of_target(file, target)
    rule: Rule = {"id": pattern["id"], "rule": text, "promoted_at": clock.iso_timestamp()}
    if paths:
        rule["paths"] = paths
    if until:
        rule["until"] = until
    file.rules[pattern["id"]] = rule_storage.sanitize_for_rules_file(rule, file)
    change.put(rule_storage.mark_promoted(pattern, file))

    if file.root:
        audience = "shared with the team"
    else:
        audience = "shared with all your projects"
    why = f"typed into {os.path.basename(target.path)}, so now {audience}"
    return RuleMove("promoted", pattern["id"], text, why)


def _parse_valid_limits(line: str) -> tuple[list[str], str]:
    """Return the paths and the last day that a block's line gives. Return neither if any of them is invalid."""
    paths, until = render.parse_rule_limits(line)
    try:
        for path in paths:
            globs.validate_glob(path)
        if until:
            clock.parse(until)
    except ValueError:
        return [], ""
    return paths, until
