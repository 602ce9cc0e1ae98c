"""The stretch of time that `--since` and `--until` name."""

import re
from datetime import timedelta
from typing import NamedTuple

from claude_memory.core import clock
from claude_memory.core.errors import BadInput

_DAYS = {"d": 1, "w": 7}


class Period(NamedTuple):
    """Time stamps, which sort as text. Both ends are included."""

    start: str = "0000-01-01T00:00:00Z"
    end: str = "9999-12-31T23:59:59Z"


ALWAYS = Period()


def between(since: str, until: str) -> Period:
    start = _stamp(since, "since", "00:00:00") if since else ALWAYS.start
    end = _stamp(until, "until", "23:59:59") if until else ALWAYS.end
    if start > end:
        raise BadInput(f"`since` ({start}) is later than `until` ({end}). Swap them.")
    return Period(start, end)


def _stamp(text: str, option: str, usual_time: str) -> str:
    if offset := re.fullmatch(r"(\d{1,4})([dw])", text.strip().lower()):
        day = (clock.now() - timedelta(days=int(offset[1]) * _DAYS[offset[2]])).date()
        return f"{day}T{usual_time}Z"
    try:
        moment = clock.parse(text)
        has_time = ":" in text
        return clock.stamp(moment) if has_time else f"{moment.date()}T{usual_time}Z"
    except (ValueError, OverflowError) as error:
        raise BadInput(f"`{option}`: {error}, or as an offset back such as 7d or 2w.") from None
