"""Which capsules the hook has already put in front of a host's session."""

from collections.abc import Iterable

from nmemory.model.times import DAY
from nmemory.store.transaction import Transaction, text_hash

_KEPT = 14 * DAY


def to(tx: Transaction, session: str) -> set[int]:
    return set(tx.column("SELECT capsule FROM shown WHERE host_session = ?", (text_hash(session),)))


def record(tx: Transaction, session: str, capsules: Iterable[int], now: int) -> None:
    sql = "INSERT OR IGNORE INTO shown (host_session, capsule, at) VALUES (?, ?, ?)"
    tx.run_many(sql, ((text_hash(session), capsule, now) for capsule in capsules))


def restart(tx: Transaction, session: str, now: int) -> None:
    """The session has lost its context. Sessions long over are dropped on the way."""
    tx.run("DELETE FROM shown WHERE host_session = ? OR at < ?", (text_hash(session), now - _KEPT))
