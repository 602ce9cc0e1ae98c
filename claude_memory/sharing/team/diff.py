"""A change to the checked-in rules, as Markdown for a pull request."""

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

_REVIEWED = ("guard", "paths", "until", "exception_to", "supersedes", "alongside", "why", "pinned", "waive", "status")


class Tested(NamedTuple):
    """Counts alone: a backtest's examples are the user's own commands, and this text is for pasting."""

    fired: int
    sessions: int


class RuleChange(NamedTuple):
    id: str
    before: Rule | None
    after: Rule | None
    backtest: Tested | None


class TokenChange(NamedTuple):
    before: int
    after: int


class Diff(NamedTuple):
    base: str
    added: list[RuleChange]
    removed: list[RuleChange]
    reworded: list[RuleChange]
    changed: list[RuleChange]
    entered: list[RuleChange]
    left: list[RuleChange]
    tokens: TokenChange
    settings: dict[str, tuple[Any, Any]]
    markdown: str = ""


def diff(store: Store, project: Checkout, ref: str | None) -> Diff:
    base = repository.fork_point(project, ref)
    old, new = repository.rules_at(project, base), repository.rules_now(project).require_valid()
    was_in, is_in = targets.in_block(old), targets.in_block(new)
    added = [key for key in new.rules if key not in old.rules]
    kept = [key for key in new.rules if key in old.rules]
    reworded = [key for key in kept if old.rules[key]["rule"] != new.rules[key]["rule"]]
    changed = [key for key in kept if key not in reworded and _needs_review(old.rules[key], new.rules[key])]
    backtests = _backtests(store, project, {key: new.rules[key] for key in (*added, *reworded, *changed)})

    def items(keys: list[str]) -> list[RuleChange]:
        return [RuleChange(key, old.rules.get(key), new.rules.get(key), backtests.get(key)) for key in keys]

    settings = {name: (old.settings.get(name), value) for name, value in new.settings.items()}
    result = Diff(
        base,
        added=items(added),
        removed=items([key for key in old.rules if key not in new.rules]),
        reworded=items(reworded),
        changed=items(changed),
        entered=items([key for key in is_in if key not in was_in]),
        left=items([key for key in was_in if key not in is_in]),
        tokens=TokenChange(_tokens(old, was_in), _tokens(new, is_in)),
        settings={name: (was, now) for name, (was, now) in settings.items() if was != now},
    )
    return result._replace(markdown=_markdown(result))


def _needs_review(before: Rule, after: Rule) -> bool:
    return any(before.get(name) != after.get(name) for name in _REVIEWED)


def _tokens(file: RulesFile, in_block: list[str]) -> int:
    return plain.tokens(render.body(file.rules[key] for key in in_block))


def _backtests(store: Store, project: Checkout, rules: dict[str, Rule]) -> dict[str, Tested]:
    watched = {key: replay.Watch(guards_of(rule), (project.key,)) for key, rule in rules.items() if rule.get("guard")}
    summaries = replay.summaries(store, watched)
    return {key: Tested(found.fired, found.sessions) for key, found in summaries.items() if found.sessions}


def _markdown(result: Diff) -> str:
    sections = {
        "Added": _listed(result.added),
        "Removed": _listed(result.removed),
        "Reworded": _listed(result.reworded),
        "Otherwise changed": _listed(result.changed),
        "Entering the block": _listed(result.entered, in_full=False),
        "Leaving the block": _listed(result.left, in_full=False),
        "Settings": ["- " + plain.markdown(f"{name}: {old} → {new}") for name, (old, new) in result.settings.items()],
    }
    parts = ["\n".join([f"### {title}", "", *lines]) for title, lines in sections.items() if lines]
    cost = f"The block costs about {result.tokens.before} tokens before and {result.tokens.after} after."
    return "\n\n".join(["## Rule changes", *(parts or ["No rule has changed."]), cost])


def _listed(items: list[RuleChange], in_full: bool = True) -> list[str]:
    lines = []
    for item in items:
        if rule := item.after or item.before:
            lines.append(render.line(rule))
            details = _details(rule, item.before or rule, item.backtest) if in_full else ()
            lines += [f"  - {plain.markdown(detail)}" for detail in details]
    return lines


def _details(rule: Rule, before: Rule, tested: Tested | None) -> Iterator[str]:
    if before["rule"] != rule["rule"]:
        yield f"Was: {before['rule']}"
    for name in ("paths", "until", "exception_to", "supersedes", "alongside", "pinned", "status"):
        if rule.get(name) != before.get(name):
            yield f"{name.title()}: {json.dumps(rule.get(name))}, was {json.dumps(before.get(name))}"
    if "why" in rule:
        yield f"Why: {rule['why']}"
    if "occurrences" in rule:
        first = f", first {rule['first_seen'][:10]}" if "first_seen" in rule else ""
        last = f", last {rule['last_seen'][:10]}" if "last_seen" in rule else ""
        yield f"Seen {plain.count(rule['occurrences'], 'time')}{first}{last}."
    yield from (f'Said: "{quote}"' for quote in rule.get("quotes", ()))
    for guard in guards_of(rule):
        yield f"Guard: {describing.describe(guard)}"
        yield from describing.examples(guard)
    if guards_of(before) != guards_of(rule):
        yield from (f"Guard was: {describing.describe(guard)}" for guard in guards_of(before))
    if "waive" in rule:
        yield f"Waives: {', '.join(rule['waive'])}"
    if tested:
        times, sessions = plain.count(tested.fired, "time"), plain.count(tested.sessions, "past session")
        yield f"Backtest: would have fired {times} in {sessions}."
