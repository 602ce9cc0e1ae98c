"""Parses the `--since` and `--until` options into a period of time."""

import re
from datetime import timedelta
from typing import NamedTuple

from claude_memory.core import clock
from claude_memory.core.errors import BadInput

_DAYS_PER_UNIT = {"d": 1, "w": 7}


class Period(NamedTuple):
    """A range of UTC timestamps, which sort as text. Both ends are included."""

    start: str = "0000-01-01T00:00:00Z"
    end: str = "9999-12-31T23:59:59Z"


ALWAYS = Period()


def parse_period(since: str, until: str) -> Period:
    """Parse the values of `--since` and `--until` into a Period. An empty value leaves that end open."""
    start, end = ALWAYS
    if since:
        start = _parse_boundary(since, option_name="since", default_time="00:00:00")
    if until:
        end = _parse_boundary(until, option_name="until", default_time="23:59:59")
    if start > end:
        raise BadInput(f"`since` ({start}) is later than `until` ({end}). Swap them.")
    return Period(start, end)


def _parse_boundary(text: str, option_name: str, default_time: str) -> str:
    """Convert a date, or an offset back such as 7d or 2w, to a timestamp. Use `default_time` if it gives no time."""
    offset = re.fullmatch(r"(\d{1,4})([dw])", text.strip().lower())
    if offset:
        count, unit = offset.groups()
        moment = clock.now() - timedelta(days=int(count) * _DAYS_PER_UNIT[unit])
        return f"{moment.date()}T{default_time}Z"

    try:
        moment = clock.parse(text)
        has_time = ":" in text
        if has_time:
            return clock.iso_timestamp(moment)
        return f"{moment.date()}T{default_time}Z"
    except (ValueError, OverflowError) as error:
        raise BadInput(f"`{option_name}`: {error}, or as an offset back such as 7d or 2w.") from None
