"""What a merge reads from: a store, a Rust store or a dump, each as a stream of records."""

import os
from collections import Counter
from collections.abc import Callable, Container, Iterator
from contextlib import ExitStack, contextmanager
from hashlib import blake2b
from tempfile import TemporaryDirectory
from typing import BinaryIO, NamedTuple

from nmemory.exchange import dump
from nmemory.model.errors import NMemoryError
from nmemory.model.ids import node_id
from nmemory.model.shared import TYPES, Identity, Record, SharedCapsule, identity
from nmemory.store import merge_source, sync_records
from nmemory.store.errors import translated
from nmemory.store.migrations import rust11
from nmemory.store.store import Store


class Offer(NamedTuple):
    # Where the source has it, for a report: `cap-7`, `line 12`.
    place: str
    record: Record
    # Why it must be left out, if that is known already.
    flaw: str | None = None


class Source(NamedTuple):
    # Each record comes after those that it refers to. Those that change nothing may be missing.
    offers: Callable[[], Iterator[Offer]]
    live_capsules: int
    local_only: int = 0
    # Records that are offered more than once, as after git has joined two dumps.
    repeated: Container[Identity] = ()


@contextmanager
def opened(path: str, shown: str, ours: Store | None) -> Iterator[Source]:
    """Given `ours`, what it holds already is sifted out first, while no writer has to wait."""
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
        if sort == "rust":
            copy = os.path.join(stack.enter_context(TemporaryDirectory(prefix="nmemory-")), "copy")
            # While this view is open, the side files are its own, and go when it ends.
            with merge_source.reading(path, shown):
                rust11.converted_copy(path, copy)
            path = copy
        # The view is older than the sifting, so whatever a record refers to is in it.
        tx = stack.enter_context(merge_source.reading(path, shown))
        news = merge_source.news(path, ours.path, shown) if ours and _is_on_disk(ours) else {}

        def offers() -> Iterator[Offer]:
            with translated(shown):
                for name in TYPES:
                    for number, record in sync_records.numbered(tx, name, news.get(name)):
                        yield _typed(_place(name, number), record)

        yield Source(offers, *sync_records.capsule_counts(tx))


def from_dump(
    file: BinaryIO, shown: str, ours: Store | None, known: Container[bytes] = ()
) -> Source:
    """Checks the whole file first. `known` has the `line_digest` of lines that are no news."""
    waiting, live = [], 0
    times: Counter[Identity] = Counter()
    with ExitStack() as stack:
        tx = stack.enter_context(ours.read()) if ours else None
        for number, offset, line in dump.record_lines(file, shown):
            if known and line_digest(line) in known:
                # A known line is in our own spelling, where a capsule ends with its tombstone.
                live += line.startswith(b'{"type":"capsule"') and line.endswith(b":null}")
                continue
            record = _parsed(line, shown, number)
            live += isinstance(record, SharedCapsule) and record.tombstone is None
            if tx is None or sync_records.held(tx, identity(record)) != record:
                waiting.append((TYPES.index(record.type), _age(record), number, offset))
                times[identity(record)] += 1
    # A dump is in the order of keys; ids are given out in the order of capture.
    waiting.sort()

    def offers() -> Iterator[Offer]:
        for *_, number, offset in waiting:
            with translated(shown):
                file.seek(offset)
                line = dump.trimmed(file.readline())
            yield Offer(f"line {number}", _parsed(line, shown, number))

    return Source(offers, live, repeated={name for name, count in times.items() if count > 1})


def line_digest(line: bytes) -> bytes:
    return blake2b(line.strip(), digest_size=16).digest()


def _parsed(line: bytes, shown: str, number: int) -> Record:
    try:
        return dump.parsed(line)
    except ValueError as error:
        raise dump.bad_line(shown, number, str(error)) from None


def _age(record: Record) -> str:
    if isinstance(record, SharedCapsule):
        stamps = [each.stamp for each in (*record.attestations, record.tombstone) if each]
        return f"{record.created_at.removesuffix('Z')} {min(stamps, default='')}"
    if record.type == "session":
        return record.started_at.removesuffix("Z")
    return getattr(record, "stamp", None) or record.at.removesuffix("Z")


def _typed(place: str, record: Record) -> Offer:
    """SQLite lets any column hold anything, so a row passes the same check as a dump's line."""
    try:
        return Offer(place, dump.parsed(dump.spelled(record)))
    except ValueError as error:
        return Offer(place, record, str(error))


def _place(sort: str, number: int) -> str:
    if sort == "edge":
        return f"an edge from {node_id(number)}"
    series = {"capsule": "cap", "session": "sess", "outcome": "out", "preference": "pref"}
    return f"{series[sort]}-{number}" if sort in series else f"{sort} {number}"


def _is_on_disk(store: Store) -> bool:
    with store.read():
        return store.is_on_disk
