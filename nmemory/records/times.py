"""Reads and writes dates, times and periods.

An instant is whole microseconds since 1970. A timestamp is its RFC 3339 text, as on the wire.
"""

import re
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from nmemory.records.errors import NMemoryError, invalid, quoted

Clock = Callable[[], int]

DAY = 86_400_000_000

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_RFC_3339 = r"(?ai)\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:[0-5]\d)"


def system_clock() -> int:
    """Return the present instant."""
    return time.time_ns() // 1000


def timestamp(instant: int) -> str:
    """Write an instant as RFC 3339 text in UTC, with no trailing zeros in its fraction."""
    text = (_EPOCH + instant * _MICROSECOND).isoformat(timespec="microseconds")
    return text.removesuffix("+00:00").rstrip("0").rstrip(".") + "Z"


def instant(text: str) -> int:
    """Convert a timestamp that is known to be valid to microseconds since 1970."""
    return (datetime.fromisoformat(text) - _EPOCH) // _MICROSECOND


def is_timestamp(text: str) -> bool:
    """Return whether a text is in the form in which times are stored."""
    try:
        return checked_timestamp("time", text) == text
    except NMemoryError:
        return False


def checked_timestamp(name: str, text: str) -> str:
    """Return a caller's RFC 3339 time in the stored form, or raise if it is none.

    The offset is kept, and the fraction is cut to nanoseconds.
    """
    if re.fullmatch(_RFC_3339, text):
        spelled = text.upper().replace(" ", "T")
        if len(spelled) > 30:
            spelled = re.sub(r"(?<=\.\d{9})\d+", "", spelled)
        if spelled[17:19] == "60":
            # A leap second has no instant of its own: it stands for the last one before it.
            spelled = re.sub(r":60(\.\d+)?", ":59.999999999", spelled)
        try:
            instant(spelled)
        except ValueError:
            pass
        else:
            return spelled
    raise invalid(
        f"{name} is not an RFC 3339 time: {quoted(text)}.",
        "Give a date, a time and an offset, as in 2026-03-01T09:30:00Z.",
    )
