"""Text, JSON, records and dates out of users' files, with errors that name the place."""

import os
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import orjson
from pydantic import ConfigDict, TypeAdapter, ValidationError

from nmemory.exchange.importers.notes import Document
from nmemory.model import limits
from nmemory.model.errors import NMemoryError, quoted
from nmemory.model.times import instant, timestamp

T = TypeVar("T")

BOM = b"\xef\xbb\xbf"
MARKDOWN_SUFFIXES = (".md", ".markdown", ".mdc")
# The file that marks a folder as Claude Code's memory.
MEMORY_INDEX = "MEMORY.md"


class Record:
    """The base of a dataclass that describes another program's record. Extra keys are fine."""

    __pydantic_config__ = ConfigDict(coerce_numbers_to_str=True)


def unreadable(path: Path, problem: str, hint: str) -> NMemoryError:
    return NMemoryError("unreadable_file", f"{path} {problem}.", hint)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        raise unreadable(path, "is not UTF-8 text", "Save it as UTF-8 and try again.") from error
    except OSError as error:
        problem = f"cannot be read ({error.strerror})"
        raise unreadable(path, problem, "Check the path and its permissions.") from error


def files_in(folder: Path, suffixes: tuple[str, ...] = (".md",)) -> list[Path]:
    """The regular files directly in a folder, by name. A link could lead anywhere."""
    with reading(folder), os.scandir(folder) as entries:
        return sorted(
            folder / entry.name
            for entry in entries
            if entry.name.lower().endswith(suffixes)
            # macOS leaves binary `._name.md` files on foreign disks.
            and not entry.name.startswith("._")
            and entry.is_file(follow_symlinks=False)
        )


def read_text(path: Path, limit: limits.Limit) -> str:
    with reading(path):
        limit.check(str(path), path.stat().st_size)
        # Opening a named pipe would wait for ever.
        if not path.is_file():
            raise unreadable(path, "is not a regular file", "Name a file that holds the text.")
        text = path.read_text("utf-8-sig")
    if "\0" in text:
        raise unreadable(path, "holds NUL bytes, so it is not UTF-8 text", "Save it as UTF-8.")
    return text


def read_object(path: Path) -> dict[str, Any]:
    hint = "Export it again, or name another --format."
    try:
        value = orjson.loads(read_text(path, limits.EXPORT))
    except orjson.JSONDecodeError as error:
        raise unreadable(path, f"is not JSON ({error})", hint) from None
    if not isinstance(value, dict):
        raise unreadable(path, "does not hold a JSON object", hint)
    return value


def json_lines(path: Path) -> Generator[tuple[int, Any, int], None, None]:
    """Each line that is not blank: its number, its value or what is wrong with it, and its size.

    Only one line is held at a time, and never more of it than a message may have.
    """
    most = limits.MESSAGE.most
    with reading(path), path.open("rb") as file:
        for number, line in enumerate(iter(lambda: file.readline(most + 1), b""), 1):
            size = len(line)
            if number == 1 and b"\0" in line[:4]:
                raise UnicodeError
            while size > most and line and not line.endswith(b"\n"):
                line = file.readline(most)
                size += len(line)
            if size > most:
                yield number, ValueError(f"longer than {most:,} bytes"), size
            elif line := line.removeprefix(BOM).strip():
                yield number, _parsed(line), size


def record(kind: type[T], value: object, where: str, document: Document) -> T | None:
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
        if isinstance(value, str):
            moment = datetime.fromisoformat(value.strip().upper().removesuffix(" UTC"))
        else:
            moment = datetime.fromtimestamp(value, UTC)
        return timestamp(instant(moment.replace(tzinfo=moment.tzinfo or UTC).isoformat()))
    document.warnings.append(
        f"{where}: the date {quoted(value)} is not like 2026-03-01, so today's stands in for it."
    )
    return None


def _parsed(line: bytes) -> Any:
    try:
        return orjson.loads(line)
    except orjson.JSONDecodeError as error:
        return ValueError(f"not JSON in UTF-8 ({error.msg}, at column {error.colno})")


@cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)
