"""Writes and reads a dump: each shared record as a line of JSON, between two marker lines."""

import codecs
from collections.abc import Generator, Iterable, Iterator
from typing import BinaryIO

import orjson

from nmemory.context import Context
from nmemory.exchange.validate import admit, make_offer
from nmemory.gate.fields import Fields
from nmemory.records import limits
from nmemory.records.errors import NMemoryError
from nmemory.records.tables import Record, is_live_capsule
from nmemory.store import schema, sync_records
from nmemory.store.migrations import rust11
from nmemory.system import debug

# Neither holds a count or a time, which would make every two git branches conflict.
_FIRST = {"type": "nmemory-dump", "format": schema.FORMAT}
_LAST = {"type": "end"}
_CONFLICT_MARKERS = (b"<<<<<<<", b"|||||||", b"=======", b">>>>>>>")
_AGAIN = "Nothing was merged. Write the dump again with `nmemory export --format dump`."


def dump_lines(context: Context) -> Generator[bytes, None, None]:
    """Yield the lines of this store's dump. Stores with the same records give the same bytes."""
    with context.store.read() as tx:
        yield from dump_lines_of(sync_records.everything(tx))


def dump_lines_of(records: Iterable[Record]) -> Iterator[bytes]:
    """Yield the lines of a dump that holds these records."""
    yield _json_line(_FIRST)
    yield from (_json_line(_masked(record)) for record in records)
    yield _json_line(_LAST)


def _json_line(record: object) -> bytes:
    # Damage can leave bytes in any column. They become a value that no reader accepts.
    return orjson.dumps(record, default=lambda _: {}, option=orjson.OPT_APPEND_NEWLINE)


def parse_line(line: bytes, shown: str, number: int) -> Record:
    """Return the record on a dump's line, or raise an error that names the line."""
    if isinstance(record := _json_or_none(line), dict):
        return record
    raise _bad_line(shown, number, "Invalid JSON, or no JSON object")


def format_of(file: BinaryIO) -> int:
    """Return the format number of a dump that `record_lines` has accepted."""
    file.seek(0)
    return _declared_format(next(filter(None, map(trimmed, file)))) or 0


def record_lines(file: BinaryIO, shown: str) -> Iterator[tuple[int, int, bytes]]:
    """Yield each record line's number, offset and bytes. Raise if the file is no whole dump."""
    file.seek(0)
    number = offset = 0
    inside = begun = False
    while raw := file.readline(limits.MESSAGE.most + 1):
        number += 1
        limits.MESSAGE.check(f"Line {number} of {shown}, as far as it was read,", len(raw))
        line = trimmed(raw)
        if line.startswith(_CONFLICT_MARKERS):
            hint = "Nothing was merged. Delete the marker lines and keep the lines of both sides."
            raise _bad_line(shown, number, "a git conflict marker", hint)
        if _declared_format(line):
            inside = begun = True
        elif line and not inside:
            raise _no_dump(line, shown, number)
        elif len(line) < 40 and _json_or_none(line) == _LAST:
            inside = False
        elif line:
            yield number, offset, line
        offset += len(raw)
    if inside or not begun:
        raise _bad_line(shown, max(number, 1), "the file ends here, so it was cut short")


def trimmed(raw: bytes) -> bytes:
    """Return a line without its byte order mark and the white space around it."""
    return raw.removeprefix(codecs.BOM_UTF8).strip()


def _bad_line(shown: str, number: int, problem: str, hint: str = _AGAIN) -> NMemoryError:
    return NMemoryError("invalid_dump", f"{shown}, line {number}: {problem}.", hint)


def _masked(record: Record) -> Record:
    """Return a record with its secrets masked, if it may have come from a Rust store."""
    # Conversion from Rust keeps secrets, which must not reach a repository or a synced folder.
    if is_live_capsule(record):
        authors = (attestation["by"] for attestation in record["attestations"])
        may_be_converted = rust11.CLIENT in authors
    else:
        # Rust had no turns, and an edge holds no text. The others do not say where they began.
        may_be_converted = record["type"] not in ("turn", "edge")
    # One that is refused is written as it is, for its reader to skip and name.
    if may_be_converted and not (offer := make_offer("", record)).flaw:
        with debug.ignoring(NMemoryError):
            admitted = admit(offer.record, fields := Fields())
            return admitted if fields.masked else record
    return record


def _declared_format(line: bytes) -> int | None:
    """Return the format that a dump's first line declares, or None for any other line."""
    # A later format is read as far as it is understood.
    first = _json_or_none(line) if b'"nmemory-dump"' in line[:200] else None
    if isinstance(first, dict) and first.get("type") == _FIRST["type"]:
        return number if isinstance(number := first.get("format"), int) else None
    return None


def _no_dump(line: bytes, shown: str, number: int) -> NMemoryError:
    if line.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return _bad_line(shown, number, "the file is UTF-16", "Save it as UTF-8.")
    return _bad_line(
        shown,
        number,
        f"this is no nMEMORY store, and a dump begins with {orjson.dumps(_FIRST).decode()}",
        "Nothing was merged. For notes or another tool's data, use `nmemory import`.",
    )


def _json_or_none(line: bytes) -> object:
    try:
        return orjson.loads(line)
    except orjson.JSONDecodeError:
        return None
