"""Opens another store or a dump as a stream of records for a merge to read."""

import os
from collections.abc import Callable, Container, Iterator
from contextlib import ExitStack, contextmanager
from hashlib import blake2b
from typing import BinaryIO, NamedTuple

from nmemory.exchange import dump
from nmemory.exchange.validate import Offer, make_offer
from nmemory.records.errors import NMemoryError
from nmemory.records.ids import node_id
from nmemory.records.tables import SYNCED, Record, identity, is_live_capsule, members
from nmemory.store import outside_file, schema, sync_records
from nmemory.store.sqlite_errors import translated
from nmemory.store.store import Store


class MergeSource(NamedTuple):
    """The records that another store or a dump offers to a merge, with its totals and format."""

    # Each record comes after those that it refers to. Those that change nothing may be missing.
    offers: Callable[[], Iterator[Offer]]
    live_capsules: int
    local_only: int = 0
    format: int = schema.FORMAT


@contextmanager
def open_source(path: str, shown: str, store: Store, *, sift: bool) -> Iterator[MergeSource]:
    """Open the store or the dump at `path` as the source of a merge.

    With `sift`, what `store` holds already is left out first, while no writer has to wait.
    """
    ours = store if sift else None
    if not os.path.isfile(path):
        problem = "is not a file" if os.path.exists(path) else "does not exist"
        raise NMemoryError("no_store", f"{shown} {problem}.", "Name a store or a dump.")
    sort = outside_file.sort_of(path, shown)
    with ExitStack() as stack:
        if sort == "empty":
            raise NMemoryError("no_store", f"{shown} is empty.", "Name a store or a dump.")
        if sort == "text":
            with translated(shown):
                file = stack.enter_context(open(path, "rb"))
            yield from_dump(file, shown, ours)
            return
        path, file_format = stack.enter_context(outside_file.upgraded(path, shown, store.path))
        # The view is older than the sifting, so whatever a record refers to is in it.
        tx = stack.enter_context(outside_file.reading(path, shown))
        news = (
            outside_file.differing_records(path, ours.path, shown)
            if ours and _can_compare(ours)
            else {}
        )

        def offers() -> Iterator[Offer]:
            with translated(shown):
                for name in SYNCED:
                    for number, record in sync_records.numbered(tx, name, news.get(name)):
                        yield make_offer(_place(name, number), record)

        yield MergeSource(offers, *sync_records.capsule_counts(tx), file_format)


def from_dump(
    file: BinaryIO, shown: str, ours: Store | None, known: Container[bytes] = ()
) -> MergeSource:
    """Check a whole dump, and return its records that differ from ours as a merge's source.

    `known` has the `line_digest` of each line that this store would write itself.
    """
    waiting, live = [], 0
    with ExitStack() as stack:
        tx = stack.enter_context(ours.read()) if ours else None
        for number, offset, line in dump.record_lines(file, shown):
            if known and line_digest(line) in known:
                # A known line is in our own spelling, where a capsule ends with its tombstone.
                live += line.startswith(b'{"type":"capsule"') and line.endswith(b":null}")
                continue
            _, record, *problems = make_offer("", dump.parse_line(line, shown, number))
            live += is_live_capsule(record)
            if (
                any(problems)
                or tx is None
                or sync_records.by_identity(tx, identity(record)) != record
            ):
                waiting.append((_merge_order(record), number, offset))
    # A dump is in the order of keys; ids are given out in the order of capture.
    waiting.sort()

    def offers() -> Iterator[Offer]:
        for _, number, offset in waiting:
            with translated(shown):
                file.seek(offset)
                line = dump.trimmed(file.readline())
            yield make_offer(f"line {number}", dump.parse_line(line, shown, number))

    return MergeSource(offers, live, format=dump.format_of(file))


def line_digest(line: bytes) -> bytes:
    """Return a short hash of a dump's line."""
    return blake2b(line.strip(), digest_size=16).digest()


def _merge_order(record: Record) -> tuple[int, str, str]:
    """Return a sort key: by type, so that a record follows those it refers to, then by age."""
    if record["type"] not in SYNCED:
        return len(SYNCED), "", ""
    parts = [record, *record.get("attestations", ()), *members(record.get("tombstone"))]
    stamp = min((part["stamp"] for part in parts if "stamp" in part), default="")
    began = record.get("created_at") or record.get("started_at") or stamp or record.get("at", "")
    return list(SYNCED).index(record["type"]), began.removesuffix("Z"), stamp


def _place(record_type: str, number: int) -> str:
    """Return how a report names a source's record, such as `cap-7`."""
    if record_type == "edge":
        return f"an edge from {node_id(number)}"
    return (
        f"{series}-{number}"
        if (series := SYNCED[record_type].series)
        else f"{record_type} {number}"
    )


def _can_compare(store: Store) -> bool:
    store.open()
    return store.is_on_disk and not store.is_outdated
