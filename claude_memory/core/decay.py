"""How patterns age: the tiers Hot, Warm and Cold, by last use, and the fading of temporary patterns."""

from __future__ import annotations

from datetime import date

from claude_memory.core import clock
from claude_memory.light_typing import TYPE_CHECKING

if TYPE_CHECKING:
    from claude_memory.core.models import Pattern, Tier


_HOT_DAYS = 7
_FADE_DAYS = 30  # a temporary pattern's confidence falls to zero over this many days
_FADED_BELOW_CONFIDENCE = 0.3
_PROMOTION_CONFIDENCE = 0.7  # what a pattern needs, by default, to become a rule


def last_activity(pattern: Pattern) -> float:
    """Return when a pattern was last used, seen or promoted, or else created, in epoch seconds. 0 if it is undated."""
    timestamps = pattern.get("lastAccessed"), pattern.get("last_seen"), pattern.get("promoted_at")
    return max(map(clock.epoch_seconds, timestamps)) or clock.epoch_seconds(pattern.get("created_at"))


def _days_until_cold(pattern: Pattern) -> int:
    """Return for how many days a pattern may go unused before it is Cold. A much used pattern gets longer."""
    access_count = pattern.get("accessCount", 0)
    if access_count >= 25:
        return 90
    if access_count >= 10:
        return 60
    return 30


def pattern_tier(pattern: Pattern) -> Tier:
    """Return "hot", "warm" or "cold", by the number of days since the pattern's last activity."""
    last_active = last_activity(pattern)
    now = clock.now().timestamp()
    if not last_active:
        return "hot"  # An undated pattern counts as new.

    idle_days = (now - last_active) // clock.SECONDS_PER_DAY  # Whole days, so a pattern is Hot all through its seventh.
    if idle_days <= _HOT_DAYS:
        return "hot"
    if idle_days <= _days_until_cold(pattern):
        return "warm"
    return "cold"


def rule_tier(pattern: Pattern | None, left_out: str | None) -> Tier:
    """Return a rule's tier, from the user's pattern for it or else from the reason it is `left_out` of the block.

    A teammate's rule does not cool just because this one user has not used it.
    """
    if pattern:
        tier = pattern_tier(pattern)
        if tier == "hot" or not pattern.get("adopted"):
            return tier

    if left_out == "cold":
        return "cold"
    if left_out:
        return "warm"
    return "hot"


def next_tier_drop_date(pattern: Pattern) -> str | None:
    """Return the date on which the pattern drops a tier if it stays unused. None if it is Cold or undated."""
    tier = pattern_tier(pattern)
    last_active = last_activity(pattern)
    if tier == "cold" or not last_active:
        return None

    if tier == "hot":
        days_in_tier = _HOT_DAYS
    else:
        days_in_tier = _days_until_cold(pattern)
    return clock.utc_date_of(last_active + (days_in_tier + 1) * clock.SECONDS_PER_DAY)


def current_confidence(pattern: Pattern) -> float:
    """Return the stored confidence, less what a temporary pattern has lost since it was last seen."""
    stored_confidence = pattern.get("confidence", 0.5)
    last_seen = pattern.get("last_seen") or pattern.get("promoted_at")
    if not last_seen or not is_temporary(pattern):
        return stored_confidence

    fraction_left = 1 - clock.days_since(last_seen) / _FADE_DAYS
    return round(stored_confidence * min(1.0, max(0.0, fraction_left)), 3)


def is_temporary(pattern: Pattern) -> bool:
    """True if the pattern fades with time: it is tagged `temporary` or `experimental`, and is not a decision."""
    tags = {tag.lower() for tag in pattern.get("tags", ())}
    return bool(tags & {"temporary", "experimental"}) and pattern.get("kind") != "decision"


def has_faded(pattern: Pattern, day: date) -> bool:
    """True if the pattern is temporary, and by `day` has gone unseen for so long that it no longer holds."""
    if not is_temporary(pattern):
        return False

    days_unseen = 0
    last_seen = pattern.get("last_seen") or pattern.get("promoted_at")
    if last_seen:
        days_unseen = max((day - clock.parse(last_seen).date()).days, 0)

    confidence = pattern.get("confidence", 0.5)
    if "promoted_at" in pattern or pattern.get("status") != "claim":
        # What the user said once, or promoted by hand, lasts as long as a rule that was promoted for its confidence.
        confidence = max(confidence, _PROMOTION_CONFIDENCE)
    return round(confidence * (1 - days_unseen / _FADE_DAYS), 3) < _FADED_BELOW_CONFIDENCE
