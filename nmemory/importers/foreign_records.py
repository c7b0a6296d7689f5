"""Validates another program's records and dates, and notes what is wrong in their document."""

from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from typing import Any, TypeVar, cast

from pydantic import ConfigDict, TypeAdapter, ValidationError

from nmemory.importers.documents import Document
from nmemory.records.errors import quoted
from nmemory.records.periods import parse_date
from nmemory.records.times import timestamp

T = TypeVar("T")


class ForeignRecord:
    """The base of a dataclass that describes another program's record. Extra keys are fine."""

    __pydantic_config__ = ConfigDict(coerce_numbers_to_str=True)


def validate(kind: type[T], value: object, where: str, document: Document) -> T | None:
    """Convert parsed JSON to the dataclass `kind`, or note why it does not fit and return None."""
    if isinstance(value, ValueError):
        document.problems.append(f"{where}: {value}.")
        return None
    if isinstance(value, dict):
        value = {name: given for name, given in value.items() if given is not None}
    try:
        return cast(T, _adapter(cast(type, kind)).validate_python(value))
    except ValidationError as error:
        fault = error.errors(include_url=False)[0]
        field = ".".join(map(str, fault["loc"]))
        reason = f"{field}: {fault['msg']}" if field else "not an object"
        document.problems.append(f"{where}: {reason}.")
        return None


def read_date(value: str | float | None, where: str, document: Document) -> str | None:
    """Convert ISO 8601 text or seconds since 1970 to a timestamp, or warn and return None."""
    if not value:
        return None
    with suppress(ValueError, OverflowError, OSError):
        text = value if isinstance(value, str) else datetime.fromtimestamp(value, UTC).isoformat()
        if period := parse_date(text):
            return timestamp(period.first)
    document.warnings.append(
        f"{where}: the date {quoted(value)} is not like 2026-03-01, so today's stands in for it."
    )
    return None


@cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)
