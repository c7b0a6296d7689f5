"""Writes and reads dumps: a store's syncable records as JSON lines, for backup or merging."""

import codecs
from collections.abc import Container, Generator, Iterable, Iterator
from contextlib import nullcontext
from functools import lru_cache
from hashlib import blake2b
from typing import BinaryIO

import orjson

from nmemory.context import Context
from nmemory.exchange.validate import MergeSource, Offer, admit, make_offer, with_texts
from nmemory.gate.fields import Fields
from nmemory.records import limits
from nmemory.records.errors import NMemoryError
from nmemory.records.replies import to_text
from nmemory.records.tables import SYNCED, Record, identity, is_live_capsule, members
from nmemory.safety.secrets.masking import mask
from nmemory.store import schema, sync_records
from nmemory.store.connection import translated
from nmemory.store.store import Store
from nmemory.system import debug

# Neither holds a count or a time, which would make every two git branches conflict.
_FIRST = {"type": "nmemory-dump", "format": schema.FORMAT}
_LAST = {"type": "end"}
_CONFLICT_MARKERS = (b"<<<<<<<", b"|||||||", b"=======", b">>>>>>>")
_NO_DUMP = f"this is no nMEMORY store, and a dump begins with {orjson.dumps(_FIRST).decode()}"
_AGAIN = "Nothing was merged. Write the dump again with `nmemory export --format dump`."


def dump_lines(context: Context) -> Generator[bytes, None, None]:
    """Yield the lines of this store's dump. Stores with the same records give the same bytes."""
    with context.store.read() as tx:
        yield from dump_lines_of(sync_records.everything(tx))


def dump_lines_of(records: Iterable[Record]) -> Iterator[bytes]:
    """Yield the lines of a dump that holds these records."""
    yield _json_line(_FIRST)
    # Projects, sources and branches recur.
    masked_text = lru_cache(1024)(_masked_text)
    for record in records:
        masked = with_texts(
            SYNCED[record["type"]], record, lambda name, part: masked_text(part[name])
        )
        if masked != record and not (offer := make_offer("", record)).flaw:
            # This renews the hash. A record that is refused still goes, for its reader to name.
            with debug.ignoring(NMemoryError):
                masked = admit(offer.record, Fields())
        yield _json_line(masked)
    yield _json_line(_LAST)


def _masked_text(text: str) -> str:
    """Return a text, or a JSON list of texts, with its secrets masked by the current rules."""
    # In a label's list, JSON's escapes could hide a secret.
    items = _json_or_none(text) if text.startswith('["') else None
    if isinstance(items, list) and any(mask(str(item))[1] for item in items):
        text = to_text([mask(str(item))[0] for item in items])
    return mask(text)[0]


def _json_line(record: object) -> bytes:
    # Damage can leave bytes in any column. They become a value that no reader accepts.
    return orjson.dumps(record, default=lambda _: {}, option=orjson.OPT_APPEND_NEWLINE)


def from_dump(
    file: BinaryIO, shown: str, ours: Store | None, known: Container[bytes] = ()
) -> MergeSource:
    """Check a whole dump, and return its records that differ from ours as a merge's source.

    They are read from `file` as they are needed, so it must stay open. `known` has the digests
    of the lines that this store would write itself, which need no parsing.
    """
    waiting, live, file_format = [], 0, _declared_format(_trimmed(file.readline(200)))
    with ours.read() if ours else nullcontext() as tx:
        for number, offset, line in _record_lines(file, shown):
            if known and line_digest(line + b"\n") in known:
                # A known line is in our own spelling, where a capsule ends with its tombstone.
                live += line.startswith(b'{"type":"capsule"') and line.endswith(b":null}")
                continue
            _, record, *problems = _offer_on(line, shown, number)
            live += is_live_capsule(record)
            if any(problems) or not tx or sync_records.by_identity(tx, identity(record)) != record:
                waiting.append((_merge_order(record), number, offset))
    # A dump is in the order of keys; ids are given out in the order of capture.
    waiting.sort()

    def offers() -> Iterator[Offer]:
        with translated(shown):
            for _, number, offset in waiting:
                file.seek(offset)
                yield _offer_on(_trimmed(file.readline()), shown, number)

    return MergeSource(offers(), live, format=file_format or schema.FORMAT)


def line_digest(line: bytes) -> bytes:
    """Return a 16-byte hash of a dump's line, by which unchanged lines are recognized."""
    return blake2b(line, digest_size=16).digest()


def _merge_order(record: Record) -> tuple[int, str, str]:
    """Return a sort key: by type, so that a record follows those it refers to, then by age."""
    if record["type"] not in SYNCED:
        return len(SYNCED), "", ""
    parts = [record, *record.get("attestations", ()), *members(record.get("tombstone"))]
    stamp = min((part["stamp"] for part in parts if "stamp" in part), default="")
    began = record.get("created_at") or record.get("started_at") or stamp or record.get("at", "")
    return list(SYNCED).index(record["type"]), began.removesuffix("Z"), stamp


def _offer_on(line: bytes, shown: str, number: int) -> Offer:
    if isinstance(record := _json_or_none(line), dict):
        return make_offer(f"line {number}", record)
    raise _bad_line(shown, number, "Invalid JSON, or no JSON object")


def _record_lines(file: BinaryIO, shown: str) -> Iterator[tuple[int, int, bytes]]:
    """Yield each record line's number, offset and bytes. Raise if the file is no whole dump."""
    file.seek(0)
    number = 0
    inside = begun = False
    while raw := file.readline(limits.MESSAGE.most + 1):
        number += 1
        limits.MESSAGE.check(f"Line {number} of {shown}, as far as it was read,", len(raw))
        line = _trimmed(raw)
        if line.startswith(_CONFLICT_MARKERS):
            hint = "Nothing was merged. Delete the marker lines and keep the lines of both sides."
            raise _bad_line(shown, number, "a git conflict marker", hint)
        if _declared_format(line):
            inside = begun = True
        elif not inside and line.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise _bad_line(shown, number, "the file is UTF-16", "Save it as UTF-8.")
        elif not inside and line:
            hint = "Nothing was merged. For notes or another tool's data, use `nmemory import`."
            raise _bad_line(shown, number, _NO_DUMP, hint)
        elif len(line) < 40 and _json_or_none(line) == _LAST:
            inside = False
        elif line:
            yield number, file.tell() - len(raw), line
    if inside or not begun:
        raise _bad_line(shown, max(number, 1), "the file ends here, so it was cut short")


def _trimmed(raw: bytes) -> bytes:
    return raw.removeprefix(codecs.BOM_UTF8).strip()


def _bad_line(shown: str, number: int, problem: str, hint: str = _AGAIN) -> NMemoryError:
    return NMemoryError("invalid_dump", f"{shown}, line {number}: {problem}.", hint)


def _declared_format(line: bytes) -> int | None:
    """Return the format that a dump's first line declares, or None for any other line."""
    # A later format is read as far as it is understood.
    first = _json_or_none(line) if b'"nmemory-dump"' in line[:200] else None
    if isinstance(first, dict) and first.get("type") == _FIRST["type"]:
        return number if isinstance(number := first.get("format"), int) else None
    return None


def _json_or_none(line: bytes | str) -> object:
    try:
        return orjson.loads(line)
    except orjson.JSONDecodeError:
        return None
