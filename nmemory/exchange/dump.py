"""The dump: every shared record as a line of JSON, between a first and a last line."""

import codecs
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Annotated, BinaryIO

import orjson
from pydantic import Field, TypeAdapter, ValidationError

from nmemory.context import Context
from nmemory.exchange.validate import admit
from nmemory.gate.fields import Fields
from nmemory.model import limits
from nmemory.model.errors import NMemoryError
from nmemory.model.shared import Record, SharedCapsule
from nmemory.store import rust_records, sync_records

# Neither holds a count or a time, which would make every two git branches conflict.
_FIRST = {"type": "nmemory-dump", "format": 1}
_LAST = {"type": "end"}
_CONFLICT_MARKERS = (b"<<<<<<<", b"|||||||", b"=======", b">>>>>>>")
_AGAIN = "Nothing was merged. Write the dump again with `nmemory export --format dump`."


def write_dump(context: Context, out: BinaryIO) -> None:
    """Stores with the same shared records write the same bytes."""
    out.writelines(dump_lines(context))


def dump_lines(context: Context) -> Iterator[bytes]:
    with context.store.read() as tx:
        yield spelled(_FIRST)
        yield from (spelled(_masked(record)) for record in sync_records.everything(tx))
        yield spelled(_LAST)


def spelled(record: object) -> bytes:
    # Damage can leave bytes in any column. They become a value that no reader accepts.
    return orjson.dumps(record, default=lambda _: {}, option=orjson.OPT_APPEND_NEWLINE)


def parsed(line: bytes) -> Record:
    """Raises ValueError, saying what is wrong."""
    try:
        return _adapter().validate_json(line, strict=True)
    except ValidationError as error:
        fault = error.errors(include_url=False)[0]
        place = ".".join(map(str, fault["loc"]))
        raise ValueError(f"{place}: {fault['msg']}" if place else fault["msg"][:200]) from None


def record_lines(file: BinaryIO, shown: str) -> Iterator[tuple[int, int, bytes]]:
    """The number, offset and bytes of each record's line. At the end, it checks for a cut."""
    file.seek(0)
    number = offset = 0
    inside = begun = False
    while raw := file.readline(limits.MESSAGE.most + 1):
        number += 1
        limits.MESSAGE.check(f"Line {number} of {shown}, as far as it was read,", len(raw))
        line = trimmed(raw)
        if line.startswith(_CONFLICT_MARKERS):
            hint = "Nothing was merged. Delete the marker lines and keep the lines of both sides."
            raise bad_line(shown, number, "a git conflict marker", hint)
        if line and not inside:
            _check_first(line, shown, number)
            inside = begun = True
        elif len(line) < 40 and _json(line) == _LAST:
            inside = False
        elif line:
            yield number, offset, line
        offset += len(raw)
    if inside or not begun:
        raise bad_line(shown, max(number, 1), "the file ends here, so it was cut short")


def trimmed(raw: bytes) -> bytes:
    return raw.removeprefix(codecs.BOM_UTF8).strip()


def bad_line(shown: str, number: int, problem: str, hint: str = _AGAIN) -> NMemoryError:
    return NMemoryError("invalid_dump", f"{shown}, line {number}: {problem}.", hint)


def _masked(record: Record) -> Record:
    """Conversion from Rust keeps secrets, which must not reach a repository or a synced folder."""
    if isinstance(record, SharedCapsule) and not record.tombstone:
        may_be_converted = any(each.by == rust_records.CLIENT for each in record.attestations)
    else:
        # Rust had no turns, and an edge holds no text. The others do not say where they began.
        may_be_converted = record.type not in ("turn", "edge")
    if may_be_converted:
        fields = Fields()
        # One that is refused is written as it is, for its reader to skip and name.
        with suppress(NMemoryError, ValueError):
            admitted = admit(parsed(spelled(record)), fields)
            return admitted if fields.masked else record
    return record


def _check_first(line: bytes, shown: str, number: int) -> None:
    first = _json(line)
    if first == _FIRST:
        return
    version = first.get("format") if isinstance(first, dict) else None
    if isinstance(version, int) and version > 1 and b'"nmemory-dump"' in line:
        problem = f"the dump has format {version}, and this nMEMORY reads 1"
        raise bad_line(shown, number, problem, "Upgrade nMEMORY on this machine.")
    if line.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise bad_line(shown, number, "the file is UTF-16", "Save it as UTF-8.")
    raise bad_line(
        shown,
        number,
        f"this is no nMEMORY store, and a dump begins with {orjson.dumps(_FIRST).decode()}",
        "Nothing was merged. For notes or another tool's data, use `nmemory import`.",
    )


def _json(line: bytes) -> object:
    try:
        return orjson.loads(line)
    except orjson.JSONDecodeError:
        return None


@cache
def _adapter() -> TypeAdapter[Record]:
    return TypeAdapter(Annotated[Record, Field(discriminator="type")])
