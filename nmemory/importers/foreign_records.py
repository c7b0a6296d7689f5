"""Another program's records and dates. What does not fit is noted in its document."""

from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

from pydantic import ConfigDict, TypeAdapter, ValidationError

from nmemory.importers.documents import Document
from nmemory.records.errors import quoted
from nmemory.records.periods import parse_date
from nmemory.records.times import timestamp

T = TypeVar("T")

SQLITE_HEADER = b"SQLite format 3\0"
GZIP_HEADER = b"\x1f\x8b"


class ForeignRecord:
    """The base of a dataclass that describes another program's record. Extra keys are fine."""

    __pydantic_config__ = ConfigDict(coerce_numbers_to_str=True)


def checked(kind: type[T], value: object, where: str, document: Document) -> T | None:
    """The value as a record of this kind; or None, with the reason noted as a problem."""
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


def date(value: str | float | None, where: str, document: Document) -> str | None:
    """ISO 8601 text or seconds since 1970 as a timestamp. Without an offset it is in UTC."""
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


def first_bytes(path: Path) -> bytes:
    """Enough to tell what a file is. Of a pipe nothing, since looking would use it up."""
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(4096)


@cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)
