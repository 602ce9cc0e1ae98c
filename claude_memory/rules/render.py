"""The text of a block: a pure function of a rules file."""

import re
from collections.abc import Iterable
from functools import cache

from claude_memory.core import bundled_files, clock
from claude_memory.core.models import Rule, SyncSettings
from claude_memory.core.reach import Reach
from claude_memory.text import plain

_UNVERIFIED = " (unverified)"
_LIMIT = r"(?:(?:not )?in `[^`]*`(?:, `[^`]*`)*|until \d{4}-\d\d-\d\d)"
_SCOPE = rf" \({_LIMIT}(?:; {_LIMIT})*\)$"
BULLET = r"\s*(?:[-*+]|\d+[.)])\s+"
# For each `prune_strategy`, the order whose last rules leave a full block.
_STAYING_ORDER = {
    "lowest_confidence": "confidence",
    "least_recently_seen": "last_seen",
    "fewest_occurrences": "occurrences",
    "oldest": "promoted_at",
}


def line(rule: Rule) -> str:
    text = rule["rule"]
    if limits := Reach.of(rule).in_words(quote="`"):
        text += f" ({limits})"
    return "- " + plain.markdown(text + (_UNVERIFIED if rule.get("status") == "claim" else ""))


def text_of(rendered: str) -> str:
    """The rule's text in a line of a block, whether we or a person wrote the line."""
    return re.sub(_SCOPE, "", _unescaped(rendered))


def limits_of(rendered: str) -> tuple[list[str], str]:
    """The paths and the last day that a line gives."""
    scope = "".join(re.findall(_SCOPE, _unescaped(rendered)))
    wanted, _, excluded = scope.partition("not in `")
    paths = re.findall(r"`([^`]+)`", wanted) + [f"!{path}" for path in re.findall(r"`([^`]+)`", f"`{excluded}")]
    return paths, "".join(re.findall(r"until ([\d-]+)\)$", scope))


def _unescaped(rendered: str) -> str:
    return plain.from_markdown(re.sub(f"^{BULLET}", "", rendered.strip())).removesuffix(_UNVERIFIED)


def gist(rendered: str) -> str:
    """What is left of a line whatever a formatter did to its bullet, emphasis, escapes, links and spacing."""
    # An @ or a tag that has lost its escape would act, so those escapes still count.
    text = plain.with_safe_at_signs(re.sub(f"^{BULLET}", "", rendered)).replace("\\<", "&lt;")
    text = re.sub(r"<(\S+[:@]\S+)>", r"\1", text.replace("\\", ""))
    return "".join(text.replace("*", "_").split())


@cache
def frame() -> str:
    return bundled_files.template("block.md", rules="\0")


def body(rules: Iterable[Rule]) -> str:
    lines = "\n".join(map(line, rules))
    return frame().replace("\0", lines) if lines else ""


def ordered(rules: dict[str, Rule], by: str) -> list[str]:
    """The ids: pinned, Hot, then Warm, each by that field. A successor's `rank` keeps its predecessor's place."""

    def key(identifier: str) -> tuple[object, ...]:
        rule = rules[identifier]
        group = not rule.get("pinned"), rule.get("tier") == "warm"
        first, is_no_successor = _sort_value(rule, by), "rank" not in rule
        place = (first, is_no_successor) if by == "confidence" else (is_no_successor, first)
        return *group, *place, _sort_value(rule, "confidence"), _sort_value(rule, "occurrences"), identifier

    return sorted(rules, key=key)


def _sort_value(rule: Rule, by: str) -> float | str:
    """A sort key that puts the highest, the most and the latest first."""
    if by == "category":
        return rule.get("category", "preferences")
    if by == "confidence":
        return -max(rule.get("confidence", 1.0), rule.get("rank", 0))
    if by == "occurrences":
        return -rule.get("occurrences", 1)
    return -clock.seconds(rule.get("promoted_at") if by == "promoted_at" else rule.get("last_seen"))


def fitting(rules: dict[str, Rule], settings: SyncSettings) -> list[str]:
    """The ids in the block. `prune_strategy` chooses them, and `sort_by` orders them.

    After a hand edit or a merge, overflow fills any room.
    """
    room = settings["max_chars_in_claude_md"] - len(frame()) + 2
    staying_order = _STAYING_ORDER.get(settings["prune_strategy"], "confidence")
    chosen: list[str] = []
    for left_out in (None, "overflow"):
        places = settings["max_rules_in_claude_md"] - len(chosen)
        if not places:
            break
        waiting = {key: rule for key, rule in rules.items() if rule.get("left_out") == left_out}
        admitted: dict[str, Rule] = {}
        for identifier in ordered(waiting, staying_order):
            rule = rules[identifier]
            if len(admitted) == places:
                break
            # The first test spares rendering a line that can't fit.
            if len(rule["rule"]) >= room or (size := len(line(rule)) + 1) > room:
                continue
            admitted[identifier] = rule
            room -= size
        chosen += ordered(admitted, settings["sort_by"])
    return chosen
