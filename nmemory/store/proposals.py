"""Finds the notes that await the owner's approval, and the links that wait with them."""

from nmemory.records.definitions import Edge
from nmemory.records.fences import Fence
from nmemory.store import fence_sql, labels, rows
from nmemory.store.transaction import Transaction

# Holds where `capsules c` waits. Until the owner has spoken, a text that some store holds as a
# plain note does not: a staged copy that a merge brings must not hide it.
WAITS = f"""({labels.is_set("staged", "c.id")} AND ifnull(
    (SELECT value = 'false' FROM labels WHERE capsule = c.id AND name = 'approved'),
    NOT EXISTS (SELECT 1 FROM attestations WHERE capsule = c.id AND origin <> 'proposal')))"""


def waits(tx: Transaction, number: int) -> bool:
    """Return whether a note awaits approval, even if it is archived or superseded."""
    return bool(tx.value(f"SELECT {WAITS} FROM capsules c WHERE id = ?", (number,)))


def keys(tx: Transaction) -> set[str]:
    """Return the cross-store ids of all notes that await approval, even the archived."""
    staged = "SELECT capsule FROM labels WHERE name = 'staged'"
    return set(tx.column(f"SELECT key FROM capsules c WHERE id IN ({staged}) AND {WAITS}"))


def count(tx: Transaction, fence: Fence) -> int:
    return fence_sql.total(tx, fence, "standing = 'proposed'")


def oldest_first(tx: Transaction, fence: Fence) -> list[int]:
    """Return the notes of the given projects that await approval, oldest first."""
    where = fence_sql.inside(fence)
    sql = f"SELECT id FROM state s WHERE barred = 'proposed' AND {where} ORDER BY id"
    return tx.column(sql, fence=fence)


def waiting_edges(tx: Transaction, number: int) -> list[Edge]:
    """Return the links from a proposed note that take effect only once it is approved."""
    return list(rows.select(tx, Edge, "from_id = ? AND origin = 'proposal'", (number,)))
