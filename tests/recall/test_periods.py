"""Times as callers and questions give them."""

import os
import time
from unittest import mock

import pytest

from nmemory.recall.question.question_words import named_time
from nmemory.records.errors import NMemoryError
from nmemory.records.times import DAY, instant, local_day, parse_bound, timestamp

NOW = instant("2026-06-01T12:00:00Z")


def days(period):
    return timestamp(period.first)[:10], timestamp(period.last)[:10]


@pytest.mark.parametrize(
    ("text", "first", "last"),
    [
        ("2024-02", "2024-02-01T00:00:00Z", "2024-02-29T23:59:59.999999Z"),
        (" 2025-12-31 ", "2025-12-31T00:00:00Z", "2025-12-31T23:59:59.999999Z"),
        ("2026-03-01T09:30:00+01:00", "2026-03-01T08:30:00Z", "2026-03-01T08:30:00Z"),
        ("9999-12-31", "9999-12-31T00:00:00Z", "9999-12-31T23:59:59.999999Z"),
        ("2W", "2026-05-18T12:00:00Z", "2026-05-18T12:00:00Z"),
    ],
)
def test_a_bound_covers_all_that_it_names(text, first, last):
    assert parse_bound("since", text, NOW) == (instant(first), instant(last))


@pytest.mark.parametrize("text", ["2026", "2026-13", "0000-01", "7", "-7d", "03/01/2026", "٧d"])
def test_anything_else_is_refused(text):
    with pytest.raises(NMemoryError, match="since is not a time"):
        parse_bound("since", text, NOW)


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("what broke on 2025-03-04?", ("2025-03-04", "2025-03-04")),
        ("what broke on the 4th of March, 2025", ("2025-03-04", "2025-03-04")),
        ("what broke in May?", ("2026-05-01", "2026-05-31")),
        ("what broke in 2024", ("2024-01-01", "2024-12-31")),
        ("what broke yesterday", ("2026-05-31", "2026-05-31")),
    ],
)
def test_a_question_names_a_period(question, expected):
    assert days(named_time(question, NOW).periods[-1]) == expected


@pytest.mark.parametrize("question", ["may I deploy", "march on", "port 2024", "error 1234-56"])
def test_a_word_that_only_looks_like_a_date_names_none(question):
    assert named_time(question, NOW) is None


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="the zone cannot be changed")
@pytest.mark.parametrize(
    ("zone", "at_first", "at_last"),
    # In the first, the clocks go back on that day.
    [("PST8PDT,M3.2.0,M11.1.0", "-07:00", "-08:00"), ("NZDT-13", "+13:00", "+13:00")],
)
def test_a_day_is_the_users(memory, request, zone, at_first, at_last):
    request.addfinalizer(time.tzset)
    with mock.patch.dict(os.environ, TZ=zone):
        time.tzset()
        first, last = instant(f"2026-11-01T00:00{at_first}"), instant(f"2026-11-02T00:00{at_last}")
        names = []
        for memory.now in (first - 1, first, last - 1, last):
            names.append(memory.add(f"Upgraded library {len(names)}"))
        memory.now += DAY - 2
        for asked, wanted in [
            ({"question": "what happened yesterday?"}, names[1:3]),
            ({"question": "what happened on 1 November?"}, names[1:3]),
            ({"question": "what happened this morning?"}, names[3:]),
            ({"since": "2026-11-01", "until": "2026-11-01"}, names[1:3]),
            ({"since": "2026-11-01 23:59", "until": "9999-12-31"}, names[2:]),
            ({"since": "0001-01-01", "until": "2026-10"}, names[:1]),
        ]:
            results = memory.call("retrieve", **asked)["results"]
            assert sorted(row["id"] for row in results) == wanted, asked
        assert local_day(first) == local_day(timestamp(last - 1)) == "2026-11-01"
