"""Formats rules as the lines of a block, parses such lines back, and orders rules and fits them into a block."""

import re
from collections.abc import Iterable
from functools import cache

from claude_memory.core import clock, places
from claude_memory.core.models import Rule, SyncSettings
from claude_memory.core.reach import Reach
from claude_memory.text import plain

_UNVERIFIED_SUFFIX = " (unverified)"
# One limit in a line: "in `a`, `b`", "not in `a`" or "until 2027-03-01".
_LIMIT = r"(?:(?:not )?in `[^`]*`(?:, `[^`]*`)*|until \d{4}-\d\d-\d\d)"
# The limits at the end of a line, in brackets and separated by semicolons.
_LIMITS_SUFFIX = rf" \({_LIMIT}(?:; {_LIMIT})*\)$"
# The start of a Markdown list item: -, *, + or a number.
BULLET = r"\s*(?:[-*+]|\d+[.)])\s+"
_RULES_PLACEHOLDER = "\0"
# The rules that sort last by this field are the ones that leave a full block.
_SORT_FIELD_BY_PRUNE_STRATEGY = {
    "lowest_confidence": "confidence",
    "least_recently_seen": "last_seen",
    "fewest_occurrences": "occurrences",
    "oldest": "promoted_at",
}


def format_rule_line(rule: Rule) -> str:
    """Format a rule as a Markdown list item, with its paths and last day, and "(unverified)" if it is a claim."""
    text = rule["rule"]
    limits = Reach.from_record(rule).describe(quote="`")
    if limits:
        text += f" ({limits})"
    if rule.get("status") == "claim":
        text += _UNVERIFIED_SUFFIX
    return "- " + plain.escape_markdown(text)


def parse_rule_text(block_line: str) -> str:
    """Return the rule's own text in a block's line, generated or typed, without its bullet, escapes and limits."""
    return re.sub(_LIMITS_SUFFIX, "", _text_with_limits(block_line))


def parse_rule_limits(block_line: str) -> tuple[list[str], str]:
    """Parse the brackets at the end of a block's line into paths, with ! before each excluded one, and a last day."""
    limits = "".join(re.findall(_LIMITS_SUFFIX, _text_with_limits(block_line)))
    included_part, _, excluded_part = limits.partition("not in `")
    included_paths = re.findall(r"`([^`]+)`", included_part)
    excluded_paths = re.findall(r"`([^`]+)`", f"`{excluded_part}")
    last_day = "".join(re.findall(r"until ([\d-]+)\)$", limits))
    return included_paths + [f"!{path}" for path in excluded_paths], last_day


def _text_with_limits(block_line: str) -> str:
    """Return a block's line without its bullet, its Markdown escapes and any "(unverified)" at its end."""
    without_bullet = re.sub(f"^{BULLET}", "", block_line.strip())
    return plain.unescape_markdown(without_bullet).removesuffix(_UNVERIFIED_SUFFIX)


def strip_formatting(block_line: str) -> str:
    """Normalise a line for comparison, so that its bullet, emphasis, escapes, link brackets and spaces don't count."""
    text = re.sub(f"^{BULLET}", "", block_line)
    # Without its escape, an @ would import a file and a < would open a tag, so those two escapes still count.
    text = plain.encode_escaped_at_signs(text).replace("\\<", "&lt;")
    text = text.replace("\\", "")
    text = re.sub(r"<(\S+[:@]\S+)>", r"\1", text)  # the angle brackets around a URL or an email address
    text = text.replace("*", "_")
    return "".join(text.split())


def rule_text_key(block_line: str) -> str:
    """Return a key that is equal for two block lines with the same rule text, whatever their limits and formatting."""
    return strip_formatting(parse_rule_text(block_line))


@cache
def block_template() -> str:
    """Return the text of a block's template, with a NUL character in the place where the rules go."""
    return places.fill_template("block.md", rules=_RULES_PLACEHOLDER)


def format_block_body(rules: Iterable[Rule]) -> str:
    """Return the text between a block's markers: its heading and a line for each rule. "" if there are no rules."""
    lines = "\n".join(map(format_rule_line, rules))
    if not lines:
        return ""
    return block_template().replace(_RULES_PLACEHOLDER, lines)


def sort_rule_ids(rules: dict[str, Rule], sort_field: str) -> list[str]:
    """Return the rules' ids in a block's order: pinned rules, then Hot, then Warm, each group by `sort_field`."""
    return sorted(rules, key=lambda rule_id: (*_rule_sort_key(rules[rule_id], sort_field), rule_id))


def _rule_sort_key(rule: Rule, sort_field: str) -> tuple[object, ...]:
    """Return the key that orders a rule in a block. A rule with a `rank` keeps the place of the rule it replaced."""
    group = not rule.get("pinned"), rule.get("tier") == "warm"
    tie_breakers = _field_sort_value(rule, "confidence"), _field_sort_value(rule, "occurrences")
    field_value = _field_sort_value(rule, sort_field)
    has_no_rank = "rank" not in rule
    if sort_field == "confidence":
        return *group, field_value, has_no_rank, *tie_breakers
    return *group, has_no_rank, field_value, *tie_breakers


def _field_sort_value(rule: Rule, field: str) -> float | str:
    """Return a value that sorts rules by one field: categories by name, and otherwise the highest or latest first."""
    if field == "category":
        return rule.get("category", "preferences")
    if field == "confidence":
        return -max(rule.get("confidence", 1.0), rule.get("rank", 0))
    if field == "occurrences":
        return -rule.get("occurrences", 1)
    if field == "promoted_at":
        return -clock.epoch_seconds(rule.get("promoted_at"))
    return -clock.epoch_seconds(rule.get("last_seen"))


def ids_that_fit_in_block(rules: dict[str, Rule], settings: SyncSettings) -> list[str]:
    """Return, in order, the ids of the rules that fit in a block's limits on rules and characters.

    `prune_strategy` chooses them, and `sort_by` orders them. Rules marked as overflow fill any room that is left, as
    there may be after a hand edit or a merge.
    """
    # The template's placeholder takes no room, and the last line needs no newline.
    characters_left = settings["max_chars_in_claude_md"] - len(block_template()) + 2
    priority_field = _SORT_FIELD_BY_PRUNE_STRATEGY.get(settings["prune_strategy"], "confidence")

    chosen_ids: list[str] = []
    for left_out in (None, "overflow"):
        free_slots = settings["max_rules_in_claude_md"] - len(chosen_ids)
        if not free_slots:
            break

        candidates = {rule_id: rule for rule_id, rule in rules.items() if rule.get("left_out") == left_out}
        admitted: dict[str, Rule] = {}
        for rule_id in sort_rule_ids(candidates, priority_field):
            if len(admitted) == free_slots:
                break
            rule = rules[rule_id]
            if len(rule["rule"]) >= characters_left:
                continue  # It can't fit, so its line need not be rendered.
            line_length = len(format_rule_line(rule)) + 1
            if line_length <= characters_left:
                admitted[rule_id] = rule
                characters_left -= line_length
        chosen_ids += sort_rule_ids(admitted, settings["sort_by"])
    return chosen_ids
