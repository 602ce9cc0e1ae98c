"""Which rules file holds a pattern's rule, and what the rule takes from the pattern."""

import os
import re
from typing import Any, cast

from claude_memory.core import clock, projects, records
from claude_memory.core.errors import NotFound
from claude_memory.core.memory import as_users_own, is_users_own
from claude_memory.core.models import Pattern, Rule
from claude_memory.core.projects import Checkout
from claude_memory.rules.rules_file import RulesFile
from claude_memory.store.change import Change
from claude_memory.store.index.catalog import Catalog
from claude_memory.text import redact

HANDED_ON = ("kind", "severity", "why", "tags", "cues", "paths", "until", "exception_to", "pinned", "guard")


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


def local(change: Change, identifier: str) -> Pattern:
    """The stored pattern for an id or prefix. A rule that has none gets one, not yet put."""
    memory = change.catalog.resolve(identifier)
    key = memory.id
    if pattern := change.stored(key):
        if memory.is_rule and memory.is_users_own and "doubt" in pattern:
            pattern = as_users_own(pattern)
        if memory.is_rule:
            # What was edited in the rule, by hand or in review, must outlive the rule.
            pattern.pop("guard", None)
            pattern.pop("until", None)
            pattern |= cast(
                Pattern,
                {
                    name: value
                    for name, value in memory.fields.items()
                    if name in ("pattern", "why", "cues", "paths", "until", "guard")
                },
            )
        return pattern
    for file in holders(change, {"id": key, "pattern": ""}):
        rule = file.rules[key]
        shared = {
            name: value for name, value in records.as_pattern(key, rule).items() if name in Pattern.__annotations__
        }
        adopted = records.new_pattern(rule["rule"], rule.get("first_seen")) | cast(Pattern, shared)
        adopted = promoted(adopted, file, adopted.get("promoted_at") or adopted["created_at"])
        if file.root:
            adopted |= {"adopted": True, "project": projects.key_for(file.root) or file.root}
        return adopted
    raise NotFound(f"No pattern has the id {identifier!r}. Find it with `claude-memory query TEXT`.")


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
    rule |= {name: fields[name] for name in HANDED_ON if fields.get(name)}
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


def hand_on(change: Change, pattern: Pattern, names: list[str], checked_in: bool = True) -> None:
    """Copies fields that were edited to the pattern's rule, if it has one."""
    fields = cast(dict[str, Any], pattern)
    for file in holders(change, pattern):
        if file.root and not checked_in:
            continue
        rule = cast(dict[str, Any], file.rules[pattern["id"]].copy())
        for name in names:
            if name == "pattern":
                rule |= {"id": pattern["id"], "rule": shareable(pattern["pattern"], file)}
            elif name in (*HANDED_ON, "category", "confidence") and fields.get(name) not in (None, False, [], ""):
                rule[name] = shareable(fields[name], file)
            elif name in HANDED_ON or (name == "status" and is_users_own(pattern)):
                rule.pop(name, None)
            elif name == "confidence":
                rule[name] = fields[name]
        file.rules[pattern["id"]] = cast(Rule, rule)


def withdraw(change: Change, pattern: Pattern) -> Rule | None:
    rules = [file.rules.pop(pattern["id"]) for file in holders(change, pattern)]
    return rules[0] if rules else None


def hand_on_exceptions(change: Change, old: str, heir: str) -> None:
    """What was an exception to a pattern is one to its successor."""
    for memory in Catalog(change.store, all_projects=True).exceptions_to([old]):
        if memory.id != heir and (pattern := change.stored(memory.id)):
            stored = change.put(pattern | {"exception_to": heir})
            hand_on(change, stored, ["exception_to"], checked_in=change.store.actor.speaks_for_user)
