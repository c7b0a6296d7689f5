"""Keeps derived tables in step with the canonical ones, and rebuilds them from those."""

from collections.abc import Iterator
from contextlib import contextmanager

from nmemory.model.errors import NMemoryError
from nmemory.store import capsules, edges, index, labels, meta, schema, state, turns
from nmemory.store.transaction import Transaction

_CHUNK = 2_000
_STAMPED = ("attestations", "labels", "edges", "tombstones", "aliases", "sessions", "turns")


def settle(tx: Transaction) -> None:
    """Brings up to date what the writes so far have outdated. A commit always does this."""
    index.save_counts(tx)
    if tx.stale:
        stale = sorted(tx.stale)
        tx.stale.clear()
        for start in range(0, len(stale), _CHUNK):
            state.refresh(tx, stale[start : start + _CHUNK])
    if tx.edge_count:
        meta.add(tx, "edges", tx.edge_count)
        tx.edge_count = 0
    if tx.highest_stamp:
        meta.put(tx, "stamp", tx.highest_stamp)


@contextmanager
def savepoint(tx: Transaction) -> Iterator[None]:
    """One item of a batch: if it is refused, it alone is undone."""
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
    """Drops every derived table and fills it again from the canonical rows alone."""
    tx.drop_notes()
    for name in schema.DERIVED:
        for statement in schema.statements(name):
            _drop(tx, statement)
            tx.run(statement)
    edges.rebuild(tx)
    labels.index_all_tags(tx)
    turns.index_all(tx)
    for count, (number, content) in enumerate(capsules.contents(tx), 1):
        index.add(tx, number, content)
        tx.stale.add(number)
        if count % _CHUNK == 0:
            settle(tx)
    settle(tx)
    meta.put(tx, "misses", tx.value("SELECT ifnull(sum(count), 0) FROM misses"))
    _raise_stamp(tx)
    meta.put(tx, "index_version", schema.INDEX_VERSION)


def _raise_stamp(tx: Transaction) -> None:
    """No later change may be stamped below one that a record already has."""
    stamps = [tx.value(f"SELECT max(stamp) FROM {table}") for table in _STAMPED]
    stamps.append(tx.value("SELECT max(forgotten_stamp) FROM turns"))
    noted = meta.get(tx, "stamp")
    highest = int(max(filter(None, stamps), default="0").partition("-")[0])
    meta.put(tx, "stamp", max(highest, noted if isinstance(noted, int) else 0))


def _drop(tx: Transaction, statement: str) -> None:
    """Drops whatever a CREATE statement would make."""
    sort, name = statement[statement.index("CREATE ") :].replace("VIRTUAL ", "").split()[1:3]
    tx.run(f"DROP {sort} IF EXISTS {name}")
