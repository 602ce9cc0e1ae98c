"""Hot, Warm and Cold: how lately a pattern was used, and how a temporary one fades."""

from __future__ import annotations

from datetime import date

from claude_memory.core import clock
from claude_memory.light_typing import TYPE_CHECKING

if TYPE_CHECKING:
    from claude_memory.core.models import Pattern, Tier


HOT_DAYS = 7
FADE_DAYS = 30
FADED_BELOW = 0.3


def last_activity(pattern: Pattern) -> float:
    dates = pattern.get("lastAccessed"), pattern.get("last_seen"), pattern.get("promoted_at")
    return max(map(clock.seconds, dates)) or clock.seconds(pattern.get("created_at"))


def warm_days(pattern: Pattern) -> int:
    accesses = pattern.get("accessCount", 0)
    return 90 if accesses >= 25 else 60 if accesses >= 10 else 30


def tier_of(activity: float, warm_for: int, now: float) -> Tier:
    """The tier by whole days since `activity`, so a pattern is Hot all through its seventh. An undated one is new."""
    days = (now - activity) // clock.DAY if activity else 0
    return "hot" if days <= HOT_DAYS else "warm" if days <= warm_for else "cold"


def tier(pattern: Pattern) -> Tier:
    return tier_of(last_activity(pattern), warm_days(pattern), clock.now().timestamp())


def rule_tier(pattern: Pattern | None, left_out: str | None) -> Tier:
    """A rule's tier. One that is not the user's own keeps its place: one person's silence does not cool it."""
    own = tier(pattern) if pattern else None
    if pattern and own and (own == "hot" or not pattern.get("adopted")):
        return own
    return "cold" if left_out == "cold" else "warm" if left_out else "hot"


def cools_on(pattern: Pattern) -> str | None:
    """The day on which an unused pattern drops a tier."""
    current, activity = tier(pattern), last_activity(pattern)
    if current == "cold" or not activity:
        return None
    days = (HOT_DAYS if current == "hot" else warm_days(pattern)) + 1
    return clock.day_of(activity + days * clock.DAY)


def confidence(pattern: Pattern) -> float:
    """The stored confidence, less what a temporary pattern has lost since it was last seen."""
    stored, seen = pattern.get("confidence", 0.5), pattern.get("last_seen") or pattern.get("promoted_at")
    if not seen or not fades(pattern):
        return stored
    return round(stored * min(1.0, max(0.0, 1 - clock.days_since(seen) / FADE_DAYS)), 3)


def fades(pattern: Pattern) -> bool:
    tags = {tag.lower() for tag in pattern.get("tags", ())}
    return bool(tags & {"temporary", "experimental"}) and pattern.get("kind") != "decision"


def faded(pattern: Pattern, day: date) -> bool:
    if not fades(pattern):
        return False
    seen = pattern.get("last_seen") or pattern.get("promoted_at")
    days = max((day - clock.parse(seen).date()).days, 0) if seen else 0
    # What the user said once, or promoted by hand, lasts as long as a rule that earned its place.
    is_wanted = "promoted_at" in pattern or pattern.get("status") != "claim"
    earned = max(pattern.get("confidence", 0.5), 0.7 if is_wanted else 0)
    return round(earned * (1 - days / FADE_DAYS), 3) < FADED_BELOW
