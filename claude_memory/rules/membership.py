"""Which rules file holds a rule, and reading and writing a rule through its owner."""

import os
import re
from collections.abc import Mapping
from typing import Any, cast

from claude_memory.core import clock, projects, records
from claude_memory.core.errors import NotFound
from claude_memory.core.memory import RULE_FIELDS, is_users_own, owned_fields, with_rule
from claude_memory.core.models import Pattern, Rule
from claude_memory.core.projects import Checkout
from claude_memory.rules.rules_file import RulesFile
from claude_memory.store.change import Change
from claude_memory.text import redact


def _repository(change: Change, pattern: Pattern) -> Checkout | None:
    """The opted-in repository of a pattern."""
    key = pattern.get("project")
    found = change.store.checkout_of(key) if key else None
    return found if found and found.opted_in else None


def destination(change: Change, pattern: Pattern) -> RulesFile:
    return change.rules(_repository(change, pattern))


def holders(change: Change, pattern: Pattern) -> list[RulesFile]:
    repositories = {found.root: found for found in (*change.store.members, _repository(change, pattern)) if found}
    candidates = [change.rules(), *(change.rules(found) for found in repositories.values() if found.opted_in)]
    return [file for file in candidates if pattern["id"] in file.rules]


def local(change: Change, name: str) -> Pattern:
    """The record for an id or a part of a text, as it stands: its pattern, saying what its rule says."""
    record = _standing(change, change.catalog.resolve(name).id)
    if record is None:
        raise NotFound(f"No pattern has the id {name!r}. Find it with `claude-memory query TEXT`.")
    return record


def _standing(change: Change, identifier: str) -> Pattern | None:
    pattern = change.stored(identifier)
    files = holders(change, pattern or {"id": identifier, "pattern": ""})
    if not files:
        return pattern
    rule = records.as_pattern(identifier, files[0].rules[identifier])
    record = with_rule(pattern or _copy_of(rule, files[0]), rule, files[0].held)
    record["active"] = True
    record.pop("superseded_by", None)
    return record


def _copy_of(rule: Pattern, file: RulesFile) -> Pattern:
    """A pattern for a rule that has none, to hold the user's counts and mutes."""
    known = cast(Pattern, {name: value for name, value in rule.items() if name in Pattern.__annotations__})
    copy = records.new_pattern(rule["pattern"], file.rules[rule["id"]].get("first_seen")) | known
    copy = promoted(copy, file, copy.get("promoted_at") or copy["created_at"])
    if file.root:
        copy |= {"adopted": True, "project": projects.key_for(file.root) or file.root}
    return copy


def save(change: Change, record: Pattern) -> Pattern:
    """Stores a record that `local` gave. Only what was changed in it is written, to its pattern and to its rule."""
    identifier = record["id"]
    before = _standing(change, identifier)
    files = holders(change, before) if before else []
    if not before or not files:
        return change.put(record)
    old, new = cast(dict[str, Any], before), cast(dict[str, Any], record)
    changed = {name: new.get(name) for name in old | new if old.get(name) != new.get(name)}
    stored = cast(dict[str, Any], change.put(cast(Pattern, _with(change.stored(identifier) or before, changed))))
    for file in files:
        owned = owned_fields(file.held)
        said = {name: shareable(stored.get(name) or None, file) for name in changed if name in owned}
        if "pattern" in said:
            said |= {"id": identifier, "rule": said.pop("pattern")}
        if "confidence" in changed and "occurrences" not in changed:
            said["confidence"] = changed["confidence"]
        if is_users_own(record) and not is_users_own(before):
            said["status"] = None
        file.rules[identifier] = cast(Rule, _with(file.rules[identifier], said))
    return cast(Pattern, _standing(change, identifier))


def _with(record: Mapping[str, Any], changed: dict[str, Any]) -> dict[str, Any]:
    """None removes a field."""
    return {name: value for name, value in {**record, **changed}.items() if value is not None or name not in changed}


def promoted(pattern: Pattern, file: RulesFile | None, at: str | None = None) -> Pattern:
    """The pattern, noting that it has been a rule, and which file holds it now. `sync-rules` then leaves it be."""
    return pattern | {"promoted_at": at or clock.stamp(), "shared_with": "team" if file and file.root else "nobody"}


def rule_from(pattern: Pattern, file: RulesFile, with_quotes: bool = False) -> Rule:
    rule: dict[str, Any] = {
        "id": pattern["id"],
        "category": pattern["category"],
        "rule": pattern["pattern"],
        "confidence": pattern["confidence"],
        "occurrences": pattern["occurrences"],
        "promoted_at": clock.stamp(),
    }
    fields = cast(dict[str, Any], pattern)
    rule |= {name: fields[name] for name in RULE_FIELDS if name != "pattern" and fields.get(name)}
    rule |= {
        name: clock.stamp(clock.parse(fields[own]))[:10]
        for name, own in (("first_seen", "created_at"), ("last_seen", "last_seen"))
        if own in fields
    }
    if not is_users_own(pattern):
        rule["status"] = "claim"
    if with_quotes and (quotes := [seen["quote"] for seen in pattern.get("sightings", ()) if "quote" in seen]):
        rule["quotes"] = list(dict.fromkeys(quotes))
    if not file.root and "project" in pattern:
        rule["project"] = pattern["project"]
    return cast(Rule, shareable(rule, file))


def shareable(value: Any, file: RulesFile) -> Any:
    """A value fit for the file: with no secret, and in a checked-in file with no path of this machine."""
    found = projects.find(file.root) if file.root else None
    roots = sorted({found.root, found.main}, key=len, reverse=True) if found else []
    folders = [*((root, ".") for root in roots), (os.path.expanduser("~"), "~")] if roots else []
    return _shortened(value, folders)


def _shortened(value: Any, folders: list[tuple[str, str]]) -> Any:
    if isinstance(value, dict):
        return {key: _shortened(item, folders) for key, item in value.items()}
    if isinstance(value, list):
        return [_shortened(item, folders) for item in value]
    if not isinstance(value, str):
        return value
    for folder, short in folders:
        if len(folder) > 1 and folder in value:
            below = "" if short == "." else short + os.sep
            value = re.sub(re.escape(folder) + r"(?![\w-]|\.\w)", short, value.replace(os.path.join(folder, ""), below))
    return redact.text(value)


def withdraw(change: Change, pattern: Pattern) -> Rule | None:
    rules = [file.rules.pop(pattern["id"]) for file in holders(change, pattern)]
    return rules[0] if rules else None


def retire(change: Change, pattern: Pattern, successor: str | None = None) -> Rule | None:
    """Returns the rule that it was, if a rules file held it."""
    rule = withdraw(change, pattern)
    retired = pattern | {"active": False}
    if rule:
        retired = promoted(retired, None, pattern.get("promoted_at"))
    if successor:
        retired["superseded_by"] = successor
    change.put(retired)
    return rule
