"""Keeps derived tables in step with the canonical ones, and rebuilds them from those."""

from collections.abc import Iterator
from contextlib import contextmanager

from nmemory.records.errors import NMemoryError
from nmemory.records.tables import TABLES
from nmemory.store import capsules, edges, index, labels, meta, paths, schema, state, turns
from nmemory.store.transaction import Transaction

_CHUNK = 2_000
# A rebuild saves word counts seldom, since each save writes most of the common words again.
_MOST_UNSAVED_WORDS = 200_000


def settle(tx: Transaction) -> None:
    """Update the derived tables for the writes so far. A commit always does this."""
    index.save_counts(tx)
    _refresh_stale(tx)
    if tx.edge_count:
        meta.put(tx, "edges", edges.count(tx) + tx.edge_count)
        tx.edge_count = 0
    if tx.highest_stamp:
        meta.put(tx, "stamp", tx.highest_stamp)


@contextmanager
def savepoint(tx: Transaction) -> Iterator[None]:
    """Run one item of a batch so that, if it is refused, only its writes are undone."""
    settle(tx)
    tx.run("SAVEPOINT item")
    try:
        yield
    except NMemoryError:
        tx.run("ROLLBACK TO item")
        tx.run("RELEASE item")
        tx.drop_notes()
        raise
    settle(tx)
    tx.run("RELEASE item")


def rebuild(tx: Transaction) -> None:
    """Drop every derived table, and fill it again from the canonical rows alone."""
    tx.drop_notes()
    for statement in schema.objects(*schema.DERIVED):
        tx.run(f"DROP {statement.sort} IF EXISTS {statement.name}")
        tx.run(statement.sql)
    edges.rebuild(tx)
    labels.index_all(tx)
    turns.index_all(tx)
    for count, (number, content) in enumerate(capsules.contents(tx), 1):
        index.add(tx, number, content)
        tx.stale.add(number)
        if count % _CHUNK == 0:
            _refresh_stale(tx)
        if len(tx.word_counts) > _MOST_UNSAVED_WORDS:
            index.save_counts(tx)
    settle(tx)
    _raise_stamp(tx)
    schema.mark_indexed(tx)


def _refresh_stale(tx: Transaction) -> None:
    stale = sorted(tx.stale)
    tx.stale.clear()
    for start in range(0, len(stale), _CHUNK):
        state.refresh(tx, stale[start : start + _CHUNK])
        paths.refresh(tx, stale[start : start + _CHUNK])


def _raise_stamp(tx: Transaction) -> None:
    """Raise the recorded highest stamp to that of any record, so that later changes come after."""
    stamps = [
        tx.value(f"SELECT max({field.column}) FROM {table.name}")
        for table in TABLES.values()
        for field in table.with_role("stamp")
    ]
    noted = meta.get(tx, "stamp")
    highest = int(max(filter(None, stamps), default="0").partition("-")[0])
    meta.put(tx, "stamp", max(highest, noted if isinstance(noted, int) else 0))
