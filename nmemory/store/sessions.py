"""Sessions, and the handoffs that they leave."""

from nmemory.model.fences import Fence
from nmemory.model.records import Capsule, Session
from nmemory.model.times import instant
from nmemory.store import capsules
from nmemory.store.fences import eligible, inside, projects
from nmemory.store.transaction import Transaction


def get(tx: Transaction, number: int) -> Session | None:
    row = tx.row("SELECT * FROM sessions WHERE id = ?", (number,))
    return None if row is None else Session(*row[1:])


def by_uid(tx: Transaction, uid: str) -> int | None:
    return tx.value("SELECT id FROM sessions WHERE uid = ?", (uid,))  # type: ignore[no-any-return]


def put(tx: Transaction, session: Session, number: int | None = None) -> int:
    """Adds or updates a session, and returns its number. A summary wins, then the higher stamp."""
    tx.run(
        """INSERT INTO sessions VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (uid) DO UPDATE
        SET started_at = excluded.started_at, finished_at = excluded.finished_at,
            summary = excluded.summary, stamp = excluded.stamp
        WHERE (excluded.summary NOTNULL, excluded.stamp) > (summary NOTNULL, stamp)""",
        (number, *session),
    )
    return by_uid(tx, session.uid) or 0


def still_open(tx: Transaction, most: int) -> tuple[list[int], int]:
    """The first `most` open sessions by start time, and how many there are in all."""
    source = "FROM sessions WHERE finished_at IS NULL"
    first = tx.column(f"SELECT id {source} ORDER BY julianday(started_at), id LIMIT ?", (most,))
    return first, tx.value(f"SELECT count(*) {source}")


def open_since(tx: Transaction, before: int) -> list[int]:
    """The open sessions that started before an instant."""
    rows = tx.rows("SELECT id, started_at FROM sessions WHERE finished_at IS NULL ORDER BY id")
    return [number for number, started_at in rows if instant(started_at) < before]


def handoffs(tx: Transaction, fence: Fence, now: int) -> list[tuple[Capsule, int]]:
    """Each project's latest eligible handoff and the instant it was left, newest first."""
    where, params = inside(fence)
    sql = f"""SELECT id, handoff FROM state s INDEXED BY state_handoffs
        WHERE project = :name AND handoff IS NOT NULL AND {where} AND {eligible()}
        ORDER BY handoff DESC, id DESC LIMIT 1"""
    latest = (tx.row(sql, {**params, "name": name, "now": now}) for name in projects(tx, fence))
    left = dict(filter(None, latest))
    numbers = sorted(left, key=lambda number: (left[number], number), reverse=True)
    return [(found, left[found.id]) for found in capsules.load(tx, numbers) if not found.corrupt]
