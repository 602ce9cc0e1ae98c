"""The text of a block: a pure function of a rules file."""

import re
from collections.abc import Iterable
from functools import cache

from claude_memory.core import bundled_files, clock
from claude_memory.core.memory import may_clash
from claude_memory.core.models import Rule, SyncSettings
from claude_memory.text import conflicts, plain

_UNVERIFIED = " (unverified)"


def line(rule: Rule) -> str:
    text = rule["rule"]
    if paths := rule.get("paths"):
        text += " (in " + ", ".join(f"`{path.replace('`', '')}`" for path in paths) + ")"
    return "- " + plain.markdown(text + (_UNVERIFIED if rule.get("status") == "claim" else ""))


def text_of(rendered: str) -> str:
    """The rule's text in a line of a block, whether we or a person wrote the line."""
    text = plain.from_markdown(re.sub(r"^\s*(?:[-*+]|\d+[.)])\s+", "", rendered.strip()))
    return re.sub(r" \(in `[^`]*`(?:, `[^`]*`)*\)$", "", text.removesuffix(_UNVERIFIED))


@cache
def frame() -> str:
    return bundled_files.template("block.md", rules="\0")


def body(rules: Iterable[Rule]) -> str:
    lines = "\n".join(map(line, rules))
    return frame().replace("\0", lines) if lines else ""


def ordered(rules: dict[str, Rule], settings: SyncSettings) -> list[str]:
    """Pinned, then Hot, then Warm, each by `sort_by`. A successor's `rank` keeps its predecessor's place."""
    by = settings["sort_by"]

    def key(identifier: str) -> tuple[object, ...]:
        rule = rules[identifier]
        confidence, occurrences = max(rule.get("confidence", 1.0), rule.get("rank", 0)), rule.get("occurrences", 1)
        first: object = {
            "confidence": -confidence,
            "occurrences": -occurrences,
            "category": rule.get("category", "preferences"),
        }.get(by)
        if first is None:
            first = -clock.seconds(rule.get("promoted_at") if by == "promoted_at" else rule.get("last_seen"))
        succeeds = "rank" in rule
        place = (first, not succeeds) if by == "confidence" else (not succeeds, first)
        return not rule.get("pinned"), rule.get("tier") == "warm", *place, -confidence, -occurrences, identifier

    return sorted(rules, key=key)


def fitting(rules: dict[str, Rule], settings: SyncSettings) -> list[str]:
    """The ids in the block, in order.

    After a hand edit or a merge, overflow fills any room, and opposites never meet.
    """
    room = settings["max_chars_in_claude_md"] - len(frame()) + 2
    chosen: list[str] = []
    shown = conflicts.Index()
    for left_out in (None, "overflow"):
        if len(chosen) >= settings["max_rules_in_claude_md"]:
            break
        for identifier in ordered(
            {key: rule for key, rule in rules.items() if rule.get("left_out") == left_out}, settings
        ):
            rule = rules[identifier]
            if len(chosen) >= settings["max_rules_in_claude_md"]:
                break
            if len(rule["rule"]) < room and (size := len(line(rule)) + 1) <= room:
                held = conflicts.stance(rule["rule"])
                if not any(may_clash(rule, rules[other]) for other in shown.opposing(held)):
                    shown.add(identifier, held)
                    chosen.append(identifier)
                    room -= size
    return chosen
