"""The time, and dates as people spell them."""

import os
import re
from collections.abc import Iterable
from datetime import UTC, date, datetime, timedelta

from claude_memory.core.errors import BadInput

DAY = 86_400.0
_TIMES = ("", " %H:%M:%S", " %H:%M", " %I:%M:%S %p", " %I:%M %p")
_NEAR_DAYS = ("today", "tomorrow")
_SPELLED = ("%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y")


def parse(text: str) -> datetime:
    """The time that a text names, in UTC if it has no zone. Raises ValueError for what is no date, or could be two."""
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        moment = _parse_spelled(text.strip())
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _parse_spelled(text: str) -> datetime:
    if year_first := re.fullmatch(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)([ Tt].+)?", text):
        year, month, day, time = year_first.groups("")
        return datetime.fromisoformat(f"{year}-{month:0>2}-{day:0>2}{time.upper()}")
    if year_last := re.fullmatch(r"(\d\d?)([-/.])(\d\d?)\2(\d{4})(,? .+)?", text):
        first, separator, second, *_ = year_last.groups()
        order = _order(text, int(first), separator, int(second))
        return _parse_as(text, [separator.join([*order, "%Y"])])
    has_year = any(map(str.isdigit, text))  # strptime is slow to fail
    return _parse_as(text, _SPELLED if has_year else ())


def _order(text: str, first: int, separator: str, second: int) -> tuple[str, str]:
    """Which of a date's two numbers is the day. With dots, it is always the first."""
    if separator == "." or first > 12 or first == second:
        return "%d", "%m"
    if second > 12:
        return "%m", "%d"
    raise ValueError(f"{text[:40]!r} is ambiguous: the day or the month could come first; write it as YYYY-MM-DD")


def _parse_as(text: str, spellings: Iterable[str]) -> datetime:
    for spelling in (day + time for day in spellings for time in _TIMES):
        try:
            return datetime.strptime(text.replace(",", ""), spelling)
        except ValueError:
            continue
    raise ValueError(f"{text[:40]!r} is not an unambiguous date; write it as YYYY-MM-DD")


def now() -> datetime:
    pinned = os.environ.get("CLAUDE_MEMORY_NOW")
    try:
        return parse(pinned) if pinned else datetime.now(UTC)
    except ValueError as error:
        raise BadInput(f"CLAUDE_MEMORY_NOW: {error}") from None


def stamp(moment: datetime | None = None) -> str:
    return (moment or now()).astimezone(UTC).replace(tzinfo=None).isoformat(timespec="seconds") + "Z"


def today() -> str:
    return stamp()[:10]


def local_day() -> date:
    """The day where the user is."""
    return now().astimezone().date()


def is_over(last_day: str | None, day: date | None = None) -> bool:
    """Whether that day has ended by `day`, or else by now."""
    return parse(last_day).date() < (day or local_day()) if last_day else False


def seconds(text: str | None) -> float:
    return parse(text).timestamp() if text else 0.0


def days_since(text: str | None) -> float:
    return (now().timestamp() - seconds(text)) / DAY


def deadline(text: str) -> str:
    """A date, a day of the coming week, or an offset such as +30d or +2w, as YYYY-MM-DD."""
    wanted, today = text.strip().lower(), local_day()
    if offset := re.fullmatch(r"\+(\d{1,4})([dw])", wanted):
        return (today + timedelta(days=int(offset[1]) * (7 if offset[2] == "w" else 1))).isoformat()
    if wanted in _NEAR_DAYS:
        return (today + timedelta(days=_NEAR_DAYS.index(wanted))).isoformat()
    for day in (today + timedelta(days=ahead) for ahead in range(7)):
        if wanted in (f"{day:%A}".lower(), f"{day:%a}".lower()):
            return day.isoformat()
    try:
        return parse(text).date().isoformat()
    except ValueError as error:
        raise BadInput(f"{error}, as a weekday, or as an offset such as +30d.") from None


def day_of(epoch_seconds: float) -> str:
    return datetime.fromtimestamp(min(epoch_seconds, 253_402_300_000), UTC).date().isoformat()
