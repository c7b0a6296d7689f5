"""Finds the date that a question names, such as "in March" or "yesterday"."""

import re
from typing import NamedTuple

from nmemory.records.times import CALENDAR, DAY, Period, day_or_month, local_time, midnight
from nmemory.text.words import query_words

_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    spelling: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for spelling in (name, name[:3])
}
_DAYS_BACK = {
    "today": (0, 0),
    "yesterday": (1, 1),
    "this week": (6, 0),
    "last week": (13, 1),
    "this month": (30, 0),
    "last month": (61, 1),
}
_DAY = r"([0-9]{1,2})(?:st|nd|rd|th)?"
# A question without a year is taken to mean any of this many, up to the present.
_YEARS_BACK = 10
# What is noted in the days after a date may still be about it.
_HALF_AS_TIMELY = 5 * DAY
_AFTERMATH = 21 * DAY


class NamedTime(NamedTuple):
    """The words of a date in a question, and the periods that it may mean."""

    words: list[str]
    periods: list[Period]

    def reach(self) -> Period:
        """Return the period outside which no moment is near this date."""
        return Period(self.periods[0].first, self.periods[-1].last + _AFTERMATH)

    def nearness(self, moment: int) -> float:
        """Return 1 within a period, less in the days after one, and otherwise 0."""
        begun = (moment - period.last for period in self.periods if period.first <= moment)
        late = max(0, min(begun, default=_AFTERMATH))
        return 0.5 ** (late / _HALF_AS_TIMELY) if late < _AFTERMATH else 0.0


def named_in(question: str, now: int) -> NamedTime | None:
    """Return the first date in a question, if it names one."""
    text = question.lower()
    # Most questions have no digit, and are spared compiling the patterns that need one.
    has_digit = any(map(str.isdigit, text))
    found = re.search(r"\b" + CALENDAR, text) if has_digit else None
    if found and (period := day_or_month(*found.groups())):
        return NamedTime(query_words(found[0]), [period])
    words = query_words(text)
    for month in filter(_MONTHS.__contains__, words):
        if named := _around_month(text, month, now):
            return named
    if has_digit and (found := re.search(r"\b(?:in|during|of) ((?:19|20)[0-9]{2})\b", text)):
        first, last = day_or_month(found[1], 1), day_or_month(found[1], 12)
        return first and last and NamedTime([found[1]], [Period(first.first, last.last)])
    for phrase, (earliest, latest) in _DAYS_BACK.items():
        if phrase in text and set(phrase.split()) <= set(words):
            period = Period(midnight(now, earliest), midnight(now, latest - 1) - 1)
            return NamedTime(phrase.split(), [period])
    return None


def _around_month(text: str, month: str, now: int) -> NamedTime | None:
    pattern = (
        rf"\b(in |during |of )?(?:{_DAY} (?:of )?)?{month}\b(?: {_DAY}\b)?(?:,? ?([0-9]{{4}}))?"
    )
    for found in re.finditer(pattern, text):
        preposition, day_before, day_after, year = found.groups()
        # Alone, "may" and "march" are verbs.
        if (day := day_before or day_after) or preposition or year:
            this_year = int(local_time(now, "%Y"))
            years = [year] if year else range(this_year - _YEARS_BACK, this_year + 1)
            periods = (day_or_month(year, _MONTHS[month], day) for year in years)
            return NamedTime(query_words(found[0]), list(filter(None, periods)))
    return None
