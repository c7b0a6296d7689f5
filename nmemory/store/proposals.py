"""Staged capsules that wait for approval, and the edges that wait with them."""

from nmemory.model.fences import Fence
from nmemory.model.records import Edge
from nmemory.store import fences, labels, rows
from nmemory.store.transaction import Transaction

_FIRST_STAMP = "(SELECT min(stamp) FROM attestations WHERE capsule = c.id AND {})".format
# Holds where `capsules c` waits. As within one store, the first capture decides: a staged copy
# that a merge brings does not hide a text that was a note already.
WAITS = f"""({labels.is_set("staged", "c.id")} AND NOT {labels.is_set("approved", "c.id")}
    AND NOT ifnull({_FIRST_STAMP("1")} < {_FIRST_STAMP("origin = 'proposal'")}, 0))"""


def waits(tx: Transaction, number: int) -> bool:
    """Unlike `Capsule.proposed`, this holds too while it is archived or superseded."""
    return bool(tx.value(f"SELECT {WAITS} FROM capsules c WHERE id = ?", (number,)))


def count(tx: Transaction, fence: Fence) -> int:
    return fences.total(tx, fence, "standing = 'proposed'")


def inside_of(tx: Transaction, fence: Fence) -> list[int]:
    """The oldest first, since a later one may be a later version."""
    where, params = fences.inside(fence)
    sql = f"SELECT id FROM state s WHERE barred = 'proposed' AND {where} ORDER BY id"
    return tx.column(sql, params)


def waiting_edges(tx: Transaction, number: int) -> list[Edge]:
    """The edges from a proposal that its approval will record."""
    return list(rows.select(tx, Edge, "from_id = ? AND origin = 'proposal'", (number,)))
