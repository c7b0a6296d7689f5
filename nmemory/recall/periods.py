"""Stretches of time: those given as `since` and `until`, and those that a question names."""

import re
from datetime import UTC, date, datetime
from typing import NamedTuple

from nmemory.model.errors import NMemoryError, invalid, quoted
from nmemory.model.times import DAY, checked_timestamp, instant
from nmemory.text.words import query_words

_EPOCH = date(1970, 1, 1)
_UNITS = {"h": DAY // 24, "d": DAY, "w": 7 * DAY}
_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    spelling: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for spelling in (name, name[:3])
}
_OTHER_TIME_WORDS = """
    monday tuesday wednesday thursday friday saturday sunday today tonight tomorrow yesterday ago
    last next since recently minutes hours days week weeks weekend month months year years
    hourly daily nightly weekly monthly
"""
# A note with one of these may say when.
TIME_WORDS = frozenset(f"{_MONTH_NAMES}{_OTHER_TIME_WORDS}".split()) - {"may"}
_DAYS_BACK = {
    "today": (0, 0),
    "yesterday": (1, 1),
    "this week": (6, 0),
    "last week": (13, 1),
    "this month": (30, 0),
    "last month": (61, 1),
}
_CALENDAR = r"([0-9]{4})-([0-9]{2})(?:-([0-9]{2}))?"
_DAY = r"([0-9]{1,2})(?:st|nd|rd|th)?"
# A question without a year is taken to mean any of this many, up to the present.
_YEARS_BACK = 10
# What is noted in the days after a date may still be about it.
_HALF_AS_TIMELY = 5 * DAY
_AFTERMATH = 21 * DAY


class Period(NamedTuple):
    """From the first instant to the last, both included."""

    first: int
    last: int


class NamedTime(NamedTuple):
    words: list[str]
    periods: list[Period]

    def reach(self) -> Period:
        """Nothing outside it is near."""
        return Period(self.periods[0].first, self.periods[-1].last + _AFTERMATH)

    def nearness(self, moment: int) -> float:
        """1 within a period, less in the days after one, and otherwise 0."""
        begun = (moment - period.last for period in self.periods if period.first <= moment)
        late = max(0, min(begun, default=_AFTERMATH))
        return 0.5 ** (late / _HALF_AS_TIMELY) if late < _AFTERMATH else 0.0


def bound(name: str, text: str, now: int) -> Period:
    """What a `since` or `until` stands for: an instant, a whole day or month in UTC, or an age."""
    text = text.strip()
    if age := re.fullmatch(r"([0-9]{1,6}) ?([hdw])", text.lower()):
        moment = now - int(age[1]) * _UNITS[age[2]]
        return Period(moment, moment)
    if (day := re.fullmatch(_CALENDAR, text)) and (period := _calendar(*day.groups())):
        return period
    try:
        moment = instant(checked_timestamp(name, text))
    except NMemoryError:
        raise invalid(
            f"{name} is not a time: {quoted(text)}.",
            "Give 2026-03-01T09:30:00Z, 2026-03-01, 2026-03, or an age such as 12h, 7d or 2w.",
        ) from None
    return Period(moment, moment)


def named_in(question: str, now: int) -> NamedTime | None:
    """The first date in a question, if it names one."""
    text = question.lower()
    if (found := re.search(r"\b" + _CALENDAR, text)) and (period := _calendar(*found.groups())):
        return NamedTime(query_words(found[0]), [period])
    words = query_words(text)
    for month in filter(_MONTHS.__contains__, words):
        if named := _around_month(text, month, now):
            return named
    if found := re.search(r"\b(?:in|during|of) ((?:19|20)[0-9]{2})\b", text):
        first, last = _calendar(found[1], 1), _calendar(found[1], 12)
        return first and last and NamedTime([found[1]], [Period(first.first, last.last)])
    today = now - now % DAY
    for phrase, (earliest, latest) in _DAYS_BACK.items():
        if phrase in text and set(phrase.split()) <= set(words):
            period = Period(today - earliest * DAY, today - (latest - 1) * DAY - 1)
            return NamedTime(phrase.split(), [period])
    return None


def _around_month(text: str, month: str, now: int) -> NamedTime | None:
    pattern = (
        rf"\b(in |during |of )?(?:{_DAY} (?:of )?)?{month}\b(?: {_DAY}\b)?(?:,? ?([0-9]{{4}}))?"
    )
    for found in re.finditer(pattern, text):
        preposition, day_before, day_after, year = found.groups()
        # Alone, "may" and "march" are verbs.
        if preposition or day_before or day_after or year:
            this_year = datetime.fromtimestamp(now / 1e6, UTC).year
            years = [year] if year else range(this_year - _YEARS_BACK, this_year + 1)
            periods = (_calendar(each, _MONTHS[month], day_before or day_after) for each in years)
            return NamedTime(query_words(found[0]), list(filter(None, periods)))
    return None


def _calendar(year: str | int, month: str | int, day: str | None = None) -> Period | None:
    """A day or a whole month, or None if the calendar has no such thing."""
    try:
        first = date(int(year), int(month), int(day or 1))
    except ValueError:
        return None
    days = 31 if first.month == 12 else (date(first.year, first.month + 1, 1) - first).days
    start = (first - _EPOCH).days * DAY
    return Period(start, start + (1 if day else days) * DAY - 1)
