"""usage.json: the running totals of what hooks have done, which `report` and `status` show."""

from __future__ import annotations

from claude_memory.core import files
from claude_memory.core.errors import Unusable
from claude_memory.light_typing import TYPE_CHECKING, TypedDict, cast
from claude_memory.store.store import Store

if TYPE_CHECKING:
    from claude_memory.store.inbox import InboxEvent

FILE_NAME = "usage.json"


class UsageTotals(TypedDict, total=False):
    """The content of usage.json. The keys of each dict are the ids of patterns."""

    delivered: dict[str, int]  # how often the pattern was sent to an agent
    blocked: dict[str, int]  # how many calls its ask or deny guard stopped
    paused: dict[str, int]  # how many calls its guard paused
    overridden: dict[str, int]  # how many of those pauses the agent overrode
    last_stopped: dict[str, str]  # when its guard last blocked or paused a call
    last_broken_by_script: dict[str, str]  # when its guard last fired on what a script had edited
    sessions: int
    prompts: int
    recalls: int  # the prompts for which recall had a note
    tokens: int  # in all the text that hooks have sent


def read(store: Store) -> UsageTotals:
    """Return the totals in usage.json, or empty totals if the file is missing or broken."""
    data = store.read(FILE_NAME)
    try:
        return cast(UsageTotals, files.parse_json_object(data, FILE_NAME))
    except Unusable:
        return {}  # Broken counters start again from zero, so that they never block a write.


def add_event(totals: UsageTotals, event: InboxEvent) -> None:
    """Add the counts of one inbox event to the usage totals, in place."""
    blocked_ids = event.get("blocked", [])
    paused_ids = event.get("paused", [])
    for pattern_id in event.get("delivered", ()):
        _increment(totals.setdefault("delivered", {}), pattern_id)
    for pattern_id in blocked_ids:
        _increment(totals.setdefault("blocked", {}), pattern_id)
    for pattern_id in paused_ids:
        _increment(totals.setdefault("paused", {}), pattern_id)
    for pattern_id in event.get("overridden", ()):
        _increment(totals.setdefault("overridden", {}), pattern_id)

    for pattern_id in (*blocked_ids, *paused_ids):
        totals.setdefault("last_stopped", {})[pattern_id] = event["at"]
    for pattern_id in event.get("broken_by_script", ()):
        totals.setdefault("last_broken_by_script", {})[pattern_id] = event["at"]

    totals["sessions"] = totals.get("sessions", 0) + event.get("sessions", 0)
    totals["prompts"] = totals.get("prompts", 0) + event.get("prompts", 0)
    totals["recalls"] = totals.get("recalls", 0) + event.get("recalls", 0)
    totals["tokens"] = totals.get("tokens", 0) + event.get("tokens", 0)


def _increment(counts: dict[str, int], key: str) -> None:
    counts[key] = counts.get(key, 0) + 1
