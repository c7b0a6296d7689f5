"""Stretches of time, as callers give them in `since` and `until`."""

import re
from datetime import date
from typing import NamedTuple

from nmemory.records.errors import NMemoryError, invalid, quoted
from nmemory.records.times import DAY, checked_timestamp, instant

CALENDAR = r"([0-9]{4})-([0-9]{2})(?:-([0-9]{2}))?"
UNITS = {"h": DAY // 24, "d": DAY, "w": 7 * DAY}
_EPOCH = date(1970, 1, 1)


class Period(NamedTuple):
    """From the first instant to the last, both included."""

    first: int
    last: int


def between(since: str | None, until: str | None, now: int) -> tuple[int | None, int | None]:
    """The first and the last instant that a caller allows."""
    first = bound("since", since, now).first if since else None
    last = bound("until", until, now).last if until else None
    if first is not None and last is not None and first > last:
        raise invalid("since is later than until.", "Swap them, or leave one out.")
    return first, last


def bound(name: str, text: str, now: int) -> Period:
    """What a `since` or `until` stands for: an instant, a whole day or month in UTC, or an age."""
    text = text.strip()
    if age := re.fullmatch(r"([0-9]{1,6}) ?([hdw])", text.lower()):
        moment = now - int(age[1]) * UNITS[age[2]]
        return Period(moment, moment)
    if (day := re.fullmatch(CALENDAR, text)) and (period := day_or_month(*day.groups())):
        return period
    try:
        moment = instant(checked_timestamp(name, text))
    except NMemoryError:
        raise invalid(
            f"{name} is not a time: {quoted(text)}.",
            "Give 2026-03-01T09:30:00Z, 2026-03-01, 2026-03, or an age such as 12h, 7d or 2w.",
        ) from None
    return Period(moment, moment)


def day_or_month(year: str | int, month: str | int, day: str | None = None) -> Period | None:
    """A day or a whole month, or None if the calendar has no such thing."""
    try:
        first = date(int(year), int(month), int(day or 1))
    except ValueError:
        return None
    days = 31 if first.month == 12 else (date(first.year, first.month + 1, 1) - first).days
    start = (first - _EPOCH).days * DAY
    return Period(start, start + (1 if day else days) * DAY - 1)
