"""Turns patterns into rules and back."""

import json
import re
import uuid
from typing import Any, cast

from claude_memory import clock, standing
from claude_memory.core import force
from claude_memory.errors import BadInput
from claude_memory.models import Pattern
from claude_memory.rules import membership, selection
from claude_memory.rules.moves import Move, receipt
from claude_memory.rules.publish import publish, publish_changed
from claude_memory.store import project as projects
from claude_memory.store import stacks
from claude_memory.store.cache import PATTERNS
from claude_memory.store.catalog import DOC
from claude_memory.store.change import Change
from claude_memory.store.home import Store
from claude_memory.store.rules_file import RulesFile
from claude_memory.text import conflicts, globs, plain, sameness


def promote(
    store: Store, ids: list[str], *, to_global: bool = False, with_quotes: bool = False, dry_run: bool = False
) -> dict[str, Any]:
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
    change.put(pattern | {"promoted_at": clock.stamp()})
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
            membership.local(change, known[0]["id"])
            if known and known[0]["active"]
            else merged | {"id": str(uuid.uuid4())}
        )
    for twin in change.catalog.worded(pattern["pattern"], change.catalog.projects()):
        stored = change.catalog.pattern(twin["id"])
        if stored and stored["id"] != pattern["id"] and stored["active"] and "promoted_at" not in stored:
            merged["occurrences"] += stored["occurrences"]
            change.put(stored | {"active": False, "superseded_by": pattern["id"]})
    return merged


def demote(store: Store, ids: list[str], dry_run: bool = False) -> dict[str, Any]:
    with Change(store, "demote", dry_run) as change:
        moves = []
        for identifier in ids:
            pattern = membership.local(change, identifier)
            if not (rule := membership.withdraw(change, pattern)):
                raise BadInput(
                    f"{pattern['id'][:8]} is not a rule. To retire the pattern, "
                    f"run `claude-memory forget {pattern['id'][:8]}`."
                )
            change.put(
                pattern | {"promoted_at": pattern.get("promoted_at") or rule.get("promoted_at") or clock.stamp()}
            )
            moves.append(Move("demoted", pattern["id"], rule["rule"], "still a pattern, and will not return by itself"))
        moves += publish_changed(change)
    return receipt(change, moves)


def own_files(change: Change) -> list[RulesFile]:
    here = change.store.project
    return [change.rules(), *([change.rules(here)] if here and here.opted_in else [])]


def sync(store: Store, dry_run: bool = False) -> dict[str, Any]:
    with Change(store, "sync-rules", dry_run) as change:
        for file in own_files(change):
            _refresh_counts(change, file)
        moves = []
        for pattern, objection in ready(change):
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
        pattern = change.catalog.pattern(key)
        if not pattern or pattern.get("adopted"):
            continue
        if "promoted_at" not in pattern:
            change.put(pattern | {"promoted_at": rule.get("promoted_at") or clock.stamp()})
        if pattern["occurrences"] > rule.get("occurrences", pattern["occurrences"]):
            fresh = cast(dict[str, Any], membership.rule_from(pattern, file))
            file.rules[key] = rule | cast(
                Any, {name: fresh[name] for name in ("confidence", "occurrences", "last_seen") if name in fresh}
            )


def ready(change: Change) -> list[tuple[Pattern, str]]:
    """Patterns past the thresholds that were never promoted, each with the reason to hold it back, if any."""
    files = own_files(change)
    sql = (
        f"SELECT {DOC}, stance FROM items JOIN docs USING (n) WHERE +source = ? AND live "
        "AND kind != 'todo' AND scope IN ('', ?) AND confidence >= ? AND occurrences >= ? "
        "AND json_extract(CAST(raw AS TEXT), '$.promoted_at') IS NULL ORDER BY activity DESC, n DESC"
    )
    least = (
        min(file.settings["min_confidence"] for file in files),
        min(file.settings["min_occurrences"] for file in files),
    )
    candidates = []
    for doc, stance in change.store.cache.rows(sql, PATTERNS, change.store.project_key or "", *least):
        pattern: Pattern = json.loads(doc)
        settings = files[-1 if "project" in pattern else 0].settings
        if (
            standing.confidence(pattern) >= settings["min_confidence"]
            and pattern["occurrences"] >= settings["min_occurrences"]
            and not pattern.get("private")
            and not any(pattern["id"] in file.rules for file in files)
        ):
            candidates.append((pattern, conflicts.unpack(stance)))
    if not candidates:
        return []
    scopes, index, texts, paths = change.store.scopes, conflicts.Index(), {}, {}
    for file in files:
        for key, packed in selection.stances(change, file).items():
            if file.root or file.rules[key].get("project", "") in scopes:
                index.add(key, conflicts.unpack(packed))
                texts[key], paths[key] = file.rules[key]["rule"], file.rules[key].get("paths")
    worded = {sameness.key(text): key for key, text in texts.items()}
    rejected = _removed_in_review(files[-1])
    judged = []
    for pattern, held in candidates:
        short, wording = pattern["id"][:8], sameness.key(pattern["pattern"])
        if not force.is_users_own(pattern):
            objection = f"an unverified claim; `claude-memory verify {short} --evidence user_confirmation` lifts it"
        elif name := stacks.project_name(pattern):
            objection = (
                f"it was imported for a project named {name}; "
                f"`claude-memory promote {short}` makes it a rule everywhere"
            )
        elif wording in worded and ("project" in pattern or worded[wording] in files[0].rules):
            objection = f"rule {worded[wording][:8]} already says this"
        elif "project" in pattern and wording in rejected:
            objection = f"it was removed from the checked-in rules; `claude-memory promote {short}` overrides"
        elif opposing := [key for key in index.opposing(held) if globs.may_overlap(paths[key], pattern.get("paths"))]:
            other = opposing[0]
            objection = (
                f"conflicts with rule {other[:8]} ({texts[other]}); "
                f"`claude-memory supersede {other[:8]} {short}` replaces that"
            )
        else:
            objection = ""
            index.add(pattern["id"], held)
            paths[pattern["id"]] = pattern.get("paths")
            texts[pattern["id"]], worded[wording] = pattern["pattern"], pattern["id"]
        judged.append((pattern, objection))
    return judged


def _removed_in_review(file: RulesFile) -> set[str]:
    """The wordings that this branch's history took out of a checked-in file, whoever had put them in."""
    repository = projects.find(file.root) if file.root else None
    log = repository and repository.git(
        "log", "-n300", "-p", "-U0", "--format=", "--no-ext-diff", "--no-textconv", "--no-color", "--", file.path
    )
    return {
        sameness.key(json.loads(text, strict=False))
        for text in re.findall(r'(?m)^-.*?"rule": *("(?:[^"\\\n]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*")', log or "")
    }
