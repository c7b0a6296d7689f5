"""Reads and writes dates, times and periods.

An instant is whole microseconds since 1970. A timestamp is its RFC 3339 text, as on the wire.
A day is the user's: it runs from midnight to midnight in this machine's time zone.
"""

import re
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from typing import NamedTuple

from nmemory.records.errors import NMemoryError, invalid, quoted

Clock = Callable[[], int]

DAY = 86_400_000_000

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_RFC_3339 = r"(?ai)\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:[0-5]\d)"


def system_clock() -> int:
    """Return the current time in microseconds since 1970."""
    return time.time_ns() // 1000


def timestamp(instant: int) -> str:
    """Format microseconds since 1970 as RFC 3339 text in UTC, with no trailing zeros."""
    text = (_EPOCH + instant * _MICROSECOND).isoformat(timespec="microseconds")
    return text.removesuffix("+00:00").rstrip("0").rstrip(".") + "Z"


def instant(text: str) -> int:
    """Convert a timestamp that is known to be valid to microseconds since 1970."""
    return (datetime.fromisoformat(text) - _EPOCH) // _MICROSECOND


def local_time(moment: int | str, pattern: str = "%Y-%m-%d %H:%M %Z") -> str:
    """Format an instant or a timestamp for people, in the user's time zone."""
    micros = instant(moment) if isinstance(moment, str) else moment
    try:
        return _in_local_zone(_EPOCH + micros * _MICROSECOND).strftime(pattern)
    except OverflowError:
        return str(moment)


def local_day(moment: int | str) -> str:
    """Return the user's date at an instant or a timestamp."""
    return local_time(moment, "%Y-%m-%d")


def midnight(now: int, days_back: int = 0) -> int:
    """Return the instant at which the user's day began, today or some days ago."""
    return _start_of(_in_local_zone(_EPOCH + now * _MICROSECOND).date() - timedelta(days_back))


def _start_of(day: date) -> int:
    return instant(_in_local_zone(datetime(day.year, day.month, day.day)).isoformat())


def _in_local_zone(moment: datetime) -> datetime:
    """Put a time in the user's zone, or in UTC in a year whose offset the system does not know."""
    try:
        return moment.astimezone()
    except (ValueError, OverflowError, OSError):
        return moment.replace(tzinfo=UTC)


def is_timestamp(text: str) -> bool:
    """Return whether a text is a valid RFC 3339 time, already in the store's normalised form."""
    try:
        return checked_timestamp("time", text) == text
    except NMemoryError:
        return False


def checked_timestamp(name: str, text: str) -> str:
    """Return a caller's RFC 3339 time in the stored form, or raise if it is none."""
    if re.fullmatch(_RFC_3339, text):
        spelled = text.upper().replace(" ", "T")
        # The offset is kept, and the fraction is cut to nanoseconds.
        if len(spelled) > 30:
            spelled = re.sub(r"(?<=\.\d{9})\d+", "", spelled)
        if spelled[17:19] == "60":
            # A leap second has no instant of its own: it stands for the last one before it.
            spelled = re.sub(r":60(\.\d+)?", ":59.999999999", spelled)
        with suppress(ValueError):
            instant(spelled)
            return spelled
    message = f"{name} is not an RFC 3339 time: {quoted(text)}."
    hint = "Give a date, a time and an offset, as in 2026-03-01T09:30:00Z."
    raise invalid(message, hint)


CALENDAR = r"([0-9]{4})-([0-9]{2})(?:-([0-9]{2}))?"
UNITS = {"h": DAY // 24, "d": DAY, "w": 7 * DAY}
_ISO_8601 = r"(?a)\d{4}-?(?:\d\d-?\d\d|W\d\d-?\d)([T ]\d.*)?"


class Period(NamedTuple):
    """A stretch of time, from its first instant to its last, both included."""

    first: int
    last: int


def parse_range(since: str | None, until: str | None, now: int) -> tuple[int | None, int | None]:
    """Return the first and last instants that `since` and `until` allow; None sets no limit."""
    first = parse_bound("since", since, now).first if since else None
    last = parse_bound("until", until, now).last if until else None
    if first is not None and last is not None and first > last:
        raise invalid("since is later than until.", "Swap them, or leave one out.")
    return first, last


def parse_bound(name: str, text: str, now: int) -> Period:
    """Return the period that a `since` or `until` names: a time, a day, a month or an age."""
    text = text.strip()
    if age := re.fullmatch(r"([0-9]{1,6}) ?([hdw])", text.lower()):
        moment = now - int(age[1]) * UNITS[age[2]]
        return Period(moment, moment)
    if period := _parse_period(text, is_local=True):
        return period
    message = f"{name} is not a time: {quoted(text)}."
    hint = "Give 2026-03-01T09:30:00Z, 2026-03-01, 2026-03, or an age such as 12h, 7d or 2w."
    raise invalid(message, hint)


def parse_date(text: str) -> Period | None:
    """Parse an ISO 8601 month, day or time into its first and last microsecond, or return None."""
    period = _parse_period(text, is_local=False)
    try:
        return period if period and all(map(timestamp, period)) else None
    except OverflowError:
        return None


def _parse_period(text: str, *, is_local: bool) -> Period | None:
    """Read an ISO 8601 month, day or time. A time with no zone is in UTC, unless `is_local`."""
    text, names_utc, rest = text.strip().upper().partition(" UTC")
    if rest:
        return None
    if calendar := re.fullmatch(CALENDAR, text):
        return day_or_month(*calendar.groups())
    if not (written := re.fullmatch(_ISO_8601, text)):
        return None
    with suppress(NMemoryError):
        # Only this knows leap seconds.
        text = checked_timestamp("time", text)
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    if not written[1]:
        return day_or_month(moment.year, moment.month, str(moment.day))
    if not moment.tzinfo:
        is_utc = names_utc or not is_local
        moment = moment.replace(tzinfo=UTC) if is_utc else _in_local_zone(moment)
    return Period(instant(moment.isoformat()), instant(moment.isoformat()))


def day_or_month(year: str | int, month: str | int, day: str | None = None) -> Period | None:
    """Return the period of the user's day or whole month, or None if there is no such date."""
    try:
        first = date(int(year), int(month), int(day or 1))
    except ValueError:
        return None
    days = 31 if first.month == 12 else (date(first.year, first.month + 1, 1) - first).days
    last = first if day else first.replace(day=days)
    # Where the clocks change, a day does not have 24 hours.
    end = _start_of(last + timedelta(1)) if last < date.max else _start_of(last) + DAY
    return Period(_start_of(first), end - 1)
