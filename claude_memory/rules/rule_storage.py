"""Loads and saves a pattern together with its rule, and finds the rules files that hold a rule.

Once a pattern is promoted, a rules file owns most of its fields, so an edit may have to go to both records.
"""

import os
import re
from collections.abc import Iterable, Mapping
from typing import Any, cast

from claude_memory.core import clock, projects, records
from claude_memory.core.errors import NotFound
from claude_memory.core.json_data import Fields
from claude_memory.core.memory import RULE_FIELDS, fields_owned_by_rules_file, is_users_own, merge_rule_into_pattern
from claude_memory.core.models import Pattern, Rule
from claude_memory.core.projects import Checkout
from claude_memory.rules.rules_file import RulesFile
from claude_memory.store.change import Change
from claude_memory.text import redact


def _opted_in_checkout_of(change: Change, pattern: Pattern) -> Checkout | None:
    """Return the checkout of the pattern's project, if it has one and that checkout has a team rules file."""
    project = pattern.get("project")
    if not project:
        return None
    checkout = change.store.checkout_of(project)
    if checkout and checkout.has_team_rules_file:
        return checkout
    return None


def rules_file_for_promotion(change: Change, pattern: Pattern) -> RulesFile:
    """Return the rules file that a pattern is promoted into: its repository's if that has one, or else the user's."""
    return change.load_rules_file(_opted_in_checkout_of(change, pattern))


def rules_files_holding(change: Change, pattern: Pattern) -> list[RulesFile]:
    """Return the rules files that hold a rule with this pattern's id. The user's own file comes first."""
    checkouts = (*change.store.workspace_checkouts, _opted_in_checkout_of(change, pattern))
    checkouts_by_root = {checkout.root: checkout for checkout in checkouts if checkout}

    rules_files = [change.load_rules_file()]
    rules_files += [
        change.load_rules_file(checkout) for checkout in checkouts_by_root.values() if checkout.has_team_rules_file
    ]
    return [file for file in rules_files if pattern["id"] in file.rules]


def load_pattern(change: Change, identifier: str) -> Pattern:
    """Return the pattern that an id or a piece of text names, merged with its rule if it has one. Raise if none."""
    pattern = _load_merged_pattern(change, change.catalog.resolve(identifier).id)
    if pattern is None:
        raise NotFound(f"No rule has the id {identifier!r}. Find it with `claude-memory search TEXT`.")
    return pattern


def load_patterns_by_id(change: Change, identifiers: Iterable[str]) -> dict[str, Pattern]:
    """Return the distinct patterns that these ids or pieces of text name, by full id, each merged with its rule."""
    patterns = [load_pattern(change, identifier) for identifier in identifiers]
    return {pattern["id"]: pattern for pattern in patterns}


def _load_merged_pattern(change: Change, pattern_id: str) -> Pattern | None:
    """Return the pattern with this full id, merged with its rule if it has one. None if there is neither."""
    pattern = change.stored_pattern(pattern_id)
    rules_files = rules_files_holding(change, pattern or {"id": pattern_id, "pattern": ""})
    if not rules_files:
        return pattern

    file = rules_files[0]
    rule = records.rule_to_pattern(pattern_id, file.rules[pattern_id])
    merged = merge_rule_into_pattern(pattern or _new_pattern_for_rule(rule, file), rule, file.rule_location)
    merged["active"] = True
    merged.pop("superseded_by", None)
    return merged


def _new_pattern_for_rule(rule: Pattern, file: RulesFile) -> Pattern:
    """Return a new pattern for a rule that has none, to hold the user's counts and mutes."""
    first_seen = file.rules[rule["id"]].get("first_seen")
    pattern_fields = {name: value for name, value in rule.items() if name in Pattern.__annotations__}
    pattern = records.new_pattern(rule["pattern"], first_seen) | cast(Pattern, pattern_fields)
    pattern = mark_promoted(pattern, file, pattern.get("promoted_at") or pattern["created_at"])
    if file.root:
        pattern |= {"adopted": True, "project": projects.key_for_folder(file.root) or file.root}
    return pattern


def save_pattern(change: Change, edited: Pattern) -> Pattern:
    """Save an edited pattern, and return it as it then stands.

    If it is a rule, only the fields that were changed are written, to its pattern and to each rules file that has it.
    """
    pattern_id = edited["id"]
    original = _load_merged_pattern(change, pattern_id)
    if not original:
        return change.put(edited)
    rules_files = rules_files_holding(change, original)
    if not rules_files:
        return change.put(edited)

    changed_fields = _find_changed_fields(original, edited)
    updated_pattern = _apply_field_changes(change.stored_pattern(pattern_id) or original, changed_fields)
    stored_pattern = change.put(cast(Pattern, updated_pattern))

    for file in rules_files:
        rule_changes = _changes_for_rule(file, stored_pattern, changed_fields)
        if is_users_own(edited) and not is_users_own(original):
            rule_changes["status"] = None
        file.rules[pattern_id] = cast(Rule, _apply_field_changes(file.rules[pattern_id], rule_changes))
    return cast(Pattern, _load_merged_pattern(change, pattern_id))


def _find_changed_fields(old: Mapping[str, Any], new: Mapping[str, Any]) -> Fields:
    """Return the new value of each field that differs between two records. A removed field has None."""
    return {name: new.get(name) for name in {**old, **new} if old.get(name) != new.get(name)}


def _changes_for_rule(file: RulesFile, stored_pattern: Pattern, changed_fields: Fields) -> Fields:
    """Return the changes to make to a rule in this file, given which fields of its pattern were changed."""
    owned_names = fields_owned_by_rules_file(file.rule_location)
    rule_changes = {}
    for name in changed_fields:
        if name in owned_names:
            rule_changes[name] = sanitize_for_rules_file(stored_pattern.get(name) or None, file)

    if "pattern" in rule_changes:
        # The id is written too, since a rule without one derives it from its text.
        rule_changes |= {"id": stored_pattern["id"], "rule": rule_changes.pop("pattern")}
    # A confidence that was set is copied to the rule. One that only rose with a new occurrence is not.
    if "confidence" in changed_fields and "occurrences" not in changed_fields:
        rule_changes["confidence"] = changed_fields["confidence"]
    return rule_changes


def _apply_field_changes(record: Mapping[str, Any], changes: Fields) -> Fields:
    """Return a copy of the record with these fields set. A value of None removes the field."""
    updated = dict(record)
    for name, value in changes.items():
        if value is None:
            updated.pop(name, None)
        else:
            updated[name] = value
    return updated


def mark_promoted(pattern: Pattern, file: RulesFile, promoted_at: str | None = None) -> Pattern:
    """Return the pattern with `promoted_at` set, and `shared_with` saying whether `file` is a team's rules file."""
    shared_with = "nobody"
    if file.root:
        shared_with = "team"
    return pattern | {"promoted_at": promoted_at or clock.iso_timestamp(), "shared_with": shared_with}


def mark_demoted(pattern: Pattern, promoted_at: str | None) -> Pattern:
    """Return the pattern marked as shared with nobody, after its rule was taken out of the rules files.

    It keeps a `promoted_at`, since `sync-rules` never promotes a pattern that has one.
    """
    return pattern | {"promoted_at": promoted_at or clock.iso_timestamp(), "shared_with": "nobody"}


def build_rule(pattern: Pattern, file: RulesFile, with_quotes: bool = False) -> Rule:
    """Return the record to write in a rules file for this pattern. `with_quotes` includes the user's own words."""
    rule: Fields = {
        "id": pattern["id"],
        "category": pattern["category"],
        "rule": pattern["pattern"],
        "confidence": pattern["confidence"],
        "occurrences": pattern["occurrences"],
        "promoted_at": clock.iso_timestamp(),
    }
    rule |= {name: pattern.get(name) for name in RULE_FIELDS if name != "pattern" and pattern.get(name)}
    if "created_at" in pattern:
        rule["first_seen"] = _utc_date(pattern["created_at"])
    if "last_seen" in pattern:
        rule["last_seen"] = _utc_date(pattern["last_seen"])
    if not is_users_own(pattern):
        rule["status"] = "claim"

    if with_quotes:
        quotes = [sighting["quote"] for sighting in pattern.get("sightings", ()) if "quote" in sighting]
        if quotes:
            rule["quotes"] = list(dict.fromkeys(quotes))
    if not file.root and "project" in pattern:
        rule["project"] = pattern["project"]
    return cast(Rule, sanitize_for_rules_file(rule, file))


def _utc_date(timestamp: str) -> str:
    """Return a timestamp's date in UTC, as YYYY-MM-DD."""
    return clock.iso_timestamp(clock.parse(timestamp))[:10]


def sanitize_for_rules_file(value: Any, file: RulesFile) -> Any:
    """Return a JSON value with secrets redacted and, for a checked-in file, this machine's paths made relative."""
    checkout = None
    if file.root:
        checkout = projects.find_checkout(file.root)

    abbreviations = []
    if checkout:
        for root in sorted({checkout.root, checkout.main_root}, key=len, reverse=True):
            abbreviations.append((root, "."))
        abbreviations.append((os.path.expanduser("~"), "~"))
    return _sanitize_strings(value, abbreviations)


def _sanitize_strings(value: Any, abbreviations: list[tuple[str, str]]) -> Any:
    """Redact secrets in every string of a JSON value, and replace each (folder, abbreviation) pair's folder."""
    if isinstance(value, dict):
        return {key: _sanitize_strings(item, abbreviations) for key, item in value.items()}
    if isinstance(value, list):
        return [_sanitize_strings(item, abbreviations) for item in value]
    if not isinstance(value, str):
        return value

    for folder, abbreviation in abbreviations:
        if len(folder) > 1 and folder in value:
            value = _abbreviate_folder(value, folder, abbreviation)
    return redact.redact_text(value)


def _abbreviate_folder(text: str, folder: str, abbreviation: str) -> str:
    """Replace a folder's absolute path in a text with "." or "~". With ".", paths below it become relative."""
    prefix_below_folder = ""
    if abbreviation != ".":
        prefix_below_folder = abbreviation + os.sep
    text = text.replace(os.path.join(folder, ""), prefix_below_folder)

    # The folder itself, but not a longer name that starts the same, such as shop-old or shop.bak.
    return re.sub(re.escape(folder) + r"(?![\w-]|\.\w)", abbreviation, text)


def remove_from_rules_files(change: Change, pattern: Pattern) -> Rule | None:
    """Remove a pattern's rule from every rules file that holds it. Return the first removed rule, or None."""
    removed_rules = [file.rules.pop(pattern["id"]) for file in rules_files_holding(change, pattern)]
    if removed_rules:
        return removed_rules[0]
    return None


def retire(change: Change, pattern: Pattern, successor_id: str | None = None) -> Rule | None:
    """Make a pattern inactive and remove it from the rules files. Return its removed rule, or None if it had none."""
    removed_rule = remove_from_rules_files(change, pattern)
    retired = pattern | {"active": False}
    if removed_rule:
        retired = mark_demoted(retired, pattern.get("promoted_at"))
    if successor_id:
        retired["superseded_by"] = successor_id
    change.put(retired)
    return removed_rule
