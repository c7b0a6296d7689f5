"""Counts the recalls of each capsule, and the terms that recall could not answer.

The counts never sync, and may miss a recall.
"""

from collections.abc import Iterable

from nmemory.records.fences import Fence
from nmemory.store.fence_sql import inside
from nmemory.store.transaction import IDS, Transaction


def record(tx: Transaction, capsules: Iterable[int], now: int) -> None:
    """Count one more recall of each of these capsules."""
    # Another process may have forgotten or barred a capsule since it was read.
    sql = f"""INSERT INTO usage (capsule, recalls, last_at)
        SELECT id, 1, :now FROM state WHERE id IN {IDS} AND barred IS NULL
        ON CONFLICT DO UPDATE SET recalls = recalls + 1, last_at = :now"""
    tx.run(sql, ids=capsules, now=now)


def recall_counts(tx: Transaction, capsules: Iterable[int]) -> dict[int, tuple[int, int]]:
    """Return the count and the last instant of recall, for those that were ever recalled."""
    sql = f"SELECT capsule, recalls, last_at FROM usage WHERE capsule IN {IDS}"
    rows = tx.rows(sql, ids=capsules)
    return {capsule: (recalls, last_at) for capsule, recalls, last_at in rows}


def most_recalled(tx: Transaction, fence: Fence, most: int) -> list[int]:
    """Return the capsules inside the fence that were recalled most often."""
    sql = f"""SELECT capsule FROM usage CROSS JOIN state s ON s.id = capsule WHERE {inside(fence)}
        ORDER BY recalls DESC, last_at DESC, capsule LIMIT :most"""
    return tx.column(sql, fence=fence, most=most)
