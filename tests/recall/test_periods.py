"""Times as callers and questions give them."""

import pytest

from nmemory.recall.question.date_phrases import named_in
from nmemory.records.errors import NMemoryError
from nmemory.records.times import instant, parse_bound, timestamp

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
    assert days(named_in(question, NOW).periods[-1]) == expected


@pytest.mark.parametrize("question", ["may I deploy", "march on", "port 2024", "error 1234-56"])
def test_a_word_that_only_looks_like_a_date_names_none(question):
    assert named_in(question, NOW) is None
