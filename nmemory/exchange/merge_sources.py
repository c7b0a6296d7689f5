"""What a merge reads from: a store, a Rust store or a dump, each as a stream of records."""

import os
from collections.abc import Callable, Container, Iterator
from contextlib import ExitStack, contextmanager
from hashlib import blake2b
from typing import BinaryIO, NamedTuple

from nmemory.exchange import dump
from nmemory.exchange.validate import Offer, understood
from nmemory.records.errors import NMemoryError
from nmemory.records.ids import node_id
from nmemory.records.tables import SYNCED, Record, identity, is_live_capsule, members
from nmemory.store import merge_source, schema, sync_records
from nmemory.store.sqlite_errors import translated
from nmemory.store.store import Store


class MergeSource(NamedTuple):
    # Each record comes after those that it refers to. Those that change nothing may be missing.
    offers: Callable[[], Iterator[Offer]]
    live_capsules: int
    local_only: int = 0
    format: int = schema.FORMAT


@contextmanager
def opened(path: str, shown: str, store: Store, *, sift: bool) -> Iterator[MergeSource]:
    """With `sift`, what `store` holds already is left out first, while no writer has to wait."""
    ours = store if sift else None
    if not os.path.isfile(path):
        problem = "is not a file" if os.path.exists(path) else "does not exist"
        raise NMemoryError("no_store", f"{shown} {problem}.", "Name a store or a dump.")
    sort = merge_source.sort_of(path, shown)
    with ExitStack() as stack:
        if sort == "empty":
            raise NMemoryError("no_store", f"{shown} is empty.", "Name a store or a dump.")
        if sort == "text":
            with translated(shown):
                file = stack.enter_context(open(path, "rb"))
            yield from_dump(file, shown, ours)
            return
        path, file_format = stack.enter_context(merge_source.upgraded(path, shown, store.path))
        # The view is older than the sifting, so whatever a record refers to is in it.
        tx = stack.enter_context(merge_source.reading(path, shown))
        news = merge_source.news(path, ours.path, shown) if ours and _can_compare(ours) else {}

        def offers() -> Iterator[Offer]:
            with translated(shown):
                for name in SYNCED:
                    for number, record in sync_records.numbered(tx, name, news.get(name)):
                        yield understood(_place(name, number), record)

        yield MergeSource(offers, *sync_records.capsule_counts(tx), file_format)


def from_dump(
    file: BinaryIO, shown: str, ours: Store | None, known: Container[bytes] = ()
) -> MergeSource:
    """Checks the whole file first. `known` has the `line_digest` of lines that are no news."""
    waiting, live = [], 0
    with ExitStack() as stack:
        tx = stack.enter_context(ours.read()) if ours else None
        for number, offset, line in dump.record_lines(file, shown):
            if known and line_digest(line) in known:
                # A known line is in our own spelling, where a capsule ends with its tombstone.
                live += line.startswith(b'{"type":"capsule"') and line.endswith(b":null}")
                continue
            _, record, *problems = understood("", dump.parse(line, shown, number))
            live += is_live_capsule(record)
            if any(problems) or tx is None or sync_records.held(tx, identity(record)) != record:
                waiting.append((_order(record), number, offset))
    # A dump is in the order of keys; ids are given out in the order of capture.
    waiting.sort()

    def offers() -> Iterator[Offer]:
        for _, number, offset in waiting:
            with translated(shown):
                file.seek(offset)
                line = dump.trimmed(file.readline())
            yield understood(f"line {number}", dump.parse(line, shown, number))

    return MergeSource(offers, live, format=dump.format_of(file))


def line_digest(line: bytes) -> bytes:
    return blake2b(line.strip(), digest_size=16).digest()


def _order(record: Record) -> tuple[int, str, str]:
    """By type, so that a record follows those that it refers to; then by age."""
    if record["type"] not in SYNCED:
        return len(SYNCED), "", ""
    parts = [record, *record.get("attestations", ()), *members(record.get("tombstone"))]
    stamp = min((each["stamp"] for each in parts if "stamp" in each), default="")
    began = record.get("created_at") or record.get("started_at") or stamp or record.get("at", "")
    return list(SYNCED).index(record["type"]), began.removesuffix("Z"), stamp


def _place(sort: str, number: int) -> str:
    if sort == "edge":
        return f"an edge from {node_id(number)}"
    return f"{series}-{number}" if (series := SYNCED[sort].series) else f"{sort} {number}"


def _can_compare(store: Store) -> bool:
    store.open()
    return store.is_on_disk and not store.is_outdated
