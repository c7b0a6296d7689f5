"""What the hook has put in front of each session, and when each host was last here."""

from collections.abc import Iterable

from nmemory.records.eligibility import ELIGIBLE
from nmemory.records.fences import Fence
from nmemory.records.times import DAY
from nmemory.store import meta
from nmemory.store.fence_sql import inside
from nmemory.store.transaction import Transaction, text_hash

_KEPT = 14 * DAY
# News are looked for among this many of the store's latest capsules.
_LATEST = 5_000


def to(tx: Transaction, session: str) -> set[int]:
    return set(tx.column("SELECT capsule FROM shown WHERE host_session = ?", (text_hash(session),)))


def record(tx: Transaction, session: str, capsules: Iterable[int], now: int) -> None:
    sql = "INSERT OR IGNORE INTO shown (host_session, capsule, at) VALUES (?, ?, ?)"
    tx.run_many(sql, ((text_hash(session), capsule, now) for capsule in capsules))


def restart(tx: Transaction, session: str, now: int) -> None:
    """The session has lost its context. Sessions long over are dropped on the way."""
    tx.run("DELETE FROM shown WHERE host_session = ? OR at < ?", (text_hash(session), now - _KEPT))


def last_run(tx: Transaction, host: str) -> int | None:
    found: int | None = meta.get(tx, f"hook_ran {host}")
    return found


def record_run(tx: Transaction, host: str, now: int) -> None:
    meta.put(tx, f"hook_ran {host}", now)


def newest(tx: Transaction) -> int:
    """The number of the latest capsule. Numbers only grow, for merged capsules too."""
    return tx.value("SELECT max(id) FROM capsules") or 0


def newest_seen(tx: Transaction, host: str, project: str) -> int | None:
    """What `newest` was when the host last started a session in this project."""
    found: int | None = meta.get(tx, f"hook_saw {host} {text_hash(project)}")
    return found


def record_newest(tx: Transaction, host: str, project: str, number: int) -> None:
    meta.put(tx, f"hook_saw {host} {text_hash(project)}", number)


def added_by_others(
    tx: Transaction, fence: Fence, now: int, after: int, client: str, most: int
) -> dict[int, str | None]:
    """Current capsules past a number, newest first, but for those of a client with such a name.

    Each has the client that added it, or None if a merge brought it.
    """
    where, params = inside(fence)
    sql = f"""SELECT s.id, iif(j.action = 'memory_merge', NULL, j.actor) AS author
        FROM state s NOT INDEXED CROSS JOIN journal j
        ON j.seq = (SELECT min(seq) FROM journal WHERE subject = 'cap-' || s.id)
        WHERE s.id > :after AND {ELIGIBLE} AND {where}
        AND (author IS NULL OR NOT instr(lower(author), :client))
        ORDER BY s.id DESC LIMIT :most"""
    params |= {"after": max(after, newest(tx) - _LATEST), "client": client, "most": most}
    return dict(tx.rows(sql, params | {"now": now}))
