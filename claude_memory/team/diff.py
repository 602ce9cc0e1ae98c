"""A change to the checked-in rules, as Markdown for a pull request."""

import json
from typing import Any

from claude_memory.core.models import Rule
from claude_memory.core.projects import Checkout
from claude_memory.guards import describing, replay
from claude_memory.rules import render, targets
from claude_memory.store.rules_file import RulesFile
from claude_memory.team import repository
from claude_memory.text import plain

_TITLES = {
    "added": "Added",
    "removed": "Removed",
    "reworded": "Reworded",
    "changed": "Otherwise changed",
    "entered": "Entering the block",
    "left": "Leaving the block",
}
_REVIEWED = ("guard", "paths", "why", "pinned", "waive", "status")


def diff(project: Checkout, ref: str | None) -> dict[str, Any]:
    base = repository.fork_point(project, ref)
    old, new = repository.rules_at(project, base), RulesFile.load(project.rules_file, project.root).require_valid()
    kept = [key for key in new.rules if key in old.rules]
    was_in, is_in = targets.in_block(old), targets.in_block(new)
    reworded = [key for key in kept if old.rules[key]["rule"] != new.rules[key]["rule"]]
    groups = {
        "added": [key for key in new.rules if key not in old.rules],
        "removed": [key for key in old.rules if key not in new.rules],
        "reworded": reworded,
        "changed": [
            key
            for key in kept
            if key not in reworded and any(old.rules[key].get(name) != new.rules[key].get(name) for name in _REVIEWED)
        ],
        "entered": [key for key in is_in if key not in was_in],
        "left": [key for key in was_in if key not in is_in],
    }
    watched = {
        key: replay.Watch(new.rules[key]["guard"], (project.key,))
        for name in ("added", "reworded", "changed")
        for key in groups[name]
        if "guard" in new.rules[key]
    }
    # Counts alone: the examples are the user's own commands, and this text is for pasting.
    backtests = {
        key: {name: found[name] for name in ("fired", "sessions")}
        for key, found in (replay.summaries(watched) if watched else {}).items()
        if found["sessions"]
    }
    result: dict[str, Any] = {
        name: [
            {"id": key, "before": old.rules.get(key), "after": new.rules.get(key), "backtest": backtests.get(key)}
            for key in keys
        ]
        for name, keys in groups.items()
    }
    result["tokens"] = {
        side: plain.tokens(render.body(file.rules[key] for key in keys))
        for side, file, keys in (("before", old, was_in), ("after", new, is_in))
    }
    result["settings"] = {
        name: [old.settings.get(name), value] for name, value in new.settings.items() if old.settings.get(name) != value
    }
    return {"base": base, **result, "markdown": _markdown(result)}


def _markdown(result: dict[str, Any]) -> str:
    lines = ["## Rule changes", ""]
    for name, title in _TITLES.items():
        if result[name]:
            lines += [
                f"### {title}",
                "",
                *(line for item in result[name] for line in _item(item, name not in ("entered", "left"))),
                "",
            ]
    if result["settings"]:
        lines += [
            "### Settings",
            "",
            *(f"- {plain.markdown(f'{name}: {old} → {new}')}" for name, (old, new) in result["settings"].items()),
            "",
        ]
    if len(lines) == 2:
        lines += ["No rule has changed.", ""]
    return "\n".join(
        [
            *lines,
            f"The block costs about {result['tokens']['before']} tokens before and {result['tokens']['after']} after.",
        ]
    )


def _item(item: dict[str, Any], in_full: bool) -> list[str]:
    rule: Rule = item["after"] or item["before"]
    before: Rule = item["before"] or rule
    details = []
    if before["rule"] != rule["rule"]:
        details.append(f"Was: {before['rule']}")
    details += [
        f"{name.title()}: {json.dumps(rule.get(name))}, was {json.dumps(before.get(name))}"
        for name in ("paths", "pinned", "status")
        if rule.get(name) != before.get(name)
    ]
    if "why" in rule:
        details.append(f"Why: {rule['why']}")
    if "occurrences" in rule:
        dates = "".join(
            f", {word} {str(rule.get(name))[:10]}"
            for word, name in (("first", "first_seen"), ("last", "last_seen"))
            if name in rule
        )
        details.append(f"Seen {plain.count(rule['occurrences'], 'time')}{dates}.")
    details += [f'Said: "{quote}"' for quote in rule.get("quotes", ())]
    if "guard" in rule:
        details.append(f"Guard: {describing.describe(rule['guard'])}")
    if "guard" in before and before["guard"] != rule.get("guard"):
        details.append(f"Guard was: {describing.describe(before['guard'])}")
    if "waive" in rule:
        details.append(f"Waives: {', '.join(rule['waive'])}")
    if tested := item["backtest"]:
        details.append(
            f"Backtest: would have fired {plain.count(tested['fired'], 'time')} "
            f"in {plain.count(tested['sessions'], 'past session')}."
        )
    return [render.line(rule), *(f"  - {plain.markdown(detail)}" for detail in details if in_full)]
