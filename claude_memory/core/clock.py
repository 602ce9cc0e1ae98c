"""The current time, and parsing and formatting of dates."""

import os
import re
from collections.abc import Iterable
from datetime import UTC, date, datetime, timedelta

from claude_memory.core.errors import BadInput

SECONDS_PER_DAY = 86_400.0
_LAST_EPOCH_SECONDS = 253_402_300_000  # late on 9999-12-31, the last day that `datetime` can hold

# Formats for `strptime`.
_TIME_FORMATS = ("", " %H:%M:%S", " %H:%M", " %I:%M:%S %p", " %I:%M %p")
_MONTH_NAME_FORMATS = ("%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y")

# Such as 2027/3/1 10:00. Groups: year, month, day, optional time.
_YEAR_FIRST = r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)([ Tt].+)?"
# Such as 1.3.2027, 10:00. Groups: first number, separator, second number, year, optional time.
_YEAR_LAST = r"(\d\d?)([-/.])(\d\d?)\2(\d{4})(,? .+)?"


def parse(text: str) -> datetime:
    """Parse a date or a date and time, as UTC if it has no zone. Raise ValueError if it is invalid or ambiguous."""
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        moment = _parse_non_iso_date(text.strip())
    if moment.tzinfo:
        return moment
    return moment.replace(tzinfo=UTC)


def _parse_non_iso_date(text: str) -> datetime:
    """Parse a date such as 2027/3/1, 1.3.2027 or March 1, 2027, with an optional time. Raise ValueError otherwise."""
    year_first = re.fullmatch(_YEAR_FIRST, text)
    if year_first:
        year, month, day, time = year_first.groups("")
        return datetime.fromisoformat(f"{year}-{month:0>2}-{day:0>2}{time.upper()}")

    year_last = re.fullmatch(_YEAR_LAST, text)
    if year_last:
        first, separator, second, *_ = year_last.groups()
        date_format = _year_last_format(text, int(first), separator, int(second))
        return _parse_with_formats(text, [date_format])

    if not any(map(str.isdigit, text)):
        return _parse_with_formats(text, ())  # It has no year, and strptime is slow to fail.
    return _parse_with_formats(text, _MONTH_NAME_FORMATS)


def _year_last_format(text: str, first: int, separator: str, second: int) -> str:
    """Return the `strptime` format of a date such as 25/3/2027, by working out whether day or month comes first.

    With dots the day always comes first. Raise ValueError if either could.
    """
    if separator == "." or first > 12 or first == second:
        return f"%d{separator}%m{separator}%Y"
    if second > 12:
        return f"%m{separator}%d{separator}%Y"
    raise ValueError(f"{text[:40]!r} is ambiguous: the day or the month could come first; write it as YYYY-MM-DD")


def _parse_with_formats(text: str, date_formats: Iterable[str]) -> datetime:
    """Parse a date and optional time with the first `strptime` format that fits. Raise ValueError if none does."""
    for date_format in date_formats:
        for time_format in _TIME_FORMATS:
            try:
                return datetime.strptime(text.replace(",", ""), date_format + time_format)
            except ValueError:
                continue
    raise ValueError(f"{text[:40]!r} is not an unambiguous date; write it as YYYY-MM-DD")


def now() -> datetime:
    """Return the current time, or the time in $CLAUDE_MEMORY_NOW if that is set."""
    fixed_time = os.environ.get("CLAUDE_MEMORY_NOW")
    if not fixed_time:
        return datetime.now(UTC)
    try:
        return parse(fixed_time)
    except ValueError as error:
        raise BadInput(f"CLAUDE_MEMORY_NOW: {error}") from None


def iso_timestamp(moment: datetime | None = None) -> str:
    """Format a time, by default the current one, as a UTC timestamp such as 2027-03-01T10:00:00Z."""
    utc_time = (moment or now()).astimezone(UTC)
    return utc_time.replace(tzinfo=None).isoformat(timespec="seconds") + "Z"


def utc_today() -> str:
    """Return today's date in UTC, as YYYY-MM-DD."""
    return iso_timestamp()[:10]


def local_today() -> date:
    """Return today's date in the user's time zone."""
    return now().astimezone().date()


def has_day_passed(last_day: str | None, day: date | None = None) -> bool:
    """True if `last_day` is before `day`, which defaults to today. False if there is no last day."""
    if not last_day:
        return False
    return parse(last_day).date() < (day or local_today())


def epoch_seconds(timestamp: str | None) -> float:
    """Convert a date or timestamp to seconds since the epoch. Return 0 if there is none."""
    if not timestamp:
        return 0.0
    return parse(timestamp).timestamp()


def days_since(timestamp: str | None) -> float:
    return (now().timestamp() - epoch_seconds(timestamp)) / SECONDS_PER_DAY


def parse_deadline(text: str) -> str:
    """Convert a date, "today", "tomorrow", a weekday, or an offset such as +30d or +2w, to YYYY-MM-DD."""
    current_day = local_today()
    days_ahead = _parse_days_ahead(text.strip().lower(), current_day)
    if days_ahead is not None:
        return (current_day + timedelta(days=days_ahead)).isoformat()

    try:
        return parse(text).date().isoformat()
    except ValueError as error:
        raise BadInput(f"{error}, as a weekday, or as an offset such as +30d.") from None


def _parse_days_ahead(text: str, current_day: date) -> int | None:
    """Return how many days after `current_day` a text such as "+2w", "tomorrow" or "fri" is. None for other text."""
    offset = re.fullmatch(r"\+(\d{1,4})([dw])", text)
    if offset:
        count, unit = offset.groups()
        if unit == "w":
            return int(count) * 7
        return int(count)

    if text == "today":
        return 0
    if text == "tomorrow":
        return 1

    for days_ahead in range(7):
        day = current_day + timedelta(days=days_ahead)
        full_and_short_name = f"{day:%A}".lower(), f"{day:%a}".lower()
        if text in full_and_short_name:
            return days_ahead
    return None


def utc_date_of(seconds_since_epoch: float) -> str:
    """Convert seconds since the epoch to a UTC date, as YYYY-MM-DD."""
    moment = datetime.fromtimestamp(min(seconds_since_epoch, _LAST_EPOCH_SECONDS), UTC)
    return moment.date().isoformat()
