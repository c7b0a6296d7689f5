"""Holds the reads of a whole store or fence, which are for export, diagrams and upkeep alone."""

from collections.abc import Iterator

from nmemory.records.definitions import Kind, Tombstone
from nmemory.records.eligibility import EXPIRED
from nmemory.records.fences import Fence
from nmemory.store import rows, task_graph
from nmemory.store.fence_sql import in_project, inside
from nmemory.store.transaction import Transaction


def live(tx: Transaction, fence: Fence) -> list[int]:
    """Return the numbers of all live capsules inside the fence, the oldest first."""
    return tx.column(f"SELECT id FROM state s WHERE {inside(fence)} ORDER BY id", fence=fence)


def projects_and_kinds(
    tx: Transaction, fence: Fence
) -> Iterator[tuple[int, str, Kind | None, bool]]:
    """Yield each live capsule's number, project, kind and if it is superseded, oldest first."""
    sql = f"SELECT id, project, kind, superseded FROM state s WHERE {inside(fence)} ORDER BY id"
    return tx.stream(sql, fence=fence)


def tombstones(tx: Transaction, fence: Fence) -> dict[int, Tombstone]:
    """Return the tombstones inside the fence, by capsule."""
    # Forgetting removes a capsule's scope, so only its project can place it.
    where = f"capsule IN (SELECT id FROM capsules s WHERE id = r.capsule AND {in_project(fence)})"
    # What an undone import added was never meant to be there, so no view shows it.
    return dict(rows.numbered(tx, Tombstone, f"undone IS NULL AND {where}", fence._asdict()))


def local_only(tx: Transaction) -> set[int]:
    """Return the numbers of the local-only capsules, live or forgotten."""
    return set(tx.column("SELECT id FROM capsules WHERE local_only"))


def statuses(tx: Transaction, fence: Fence, now: int) -> dict[int, task_graph.Status]:
    """Return the status of every node of the dependency graph, the oldest first."""
    where = inside(fence)
    sql = f"SELECT id, {task_graph.STATUS} FROM state s WHERE work NOTNULL AND {where} ORDER BY id"
    return dict(tx.rows(sql, fence=fence, now=now))


def words(tx: Transaction, fence: Fence) -> Iterator[tuple[int, str, bool, bool]]:
    """Yield each live capsule's number, indexed words, taint, and whether it is in active use."""
    sql = f"""SELECT id, c0, taint, tier = 'active' AND NOT superseded AND barred IS NOT 'proposed'
        FROM state s JOIN search_content USING (id) JOIN capsules USING (id)
        WHERE {inside(fence)} ORDER BY s.id"""
    return tx.stream(sql, fence=fence)


def duplicates(tx: Transaction, fence: Fence) -> list[tuple[int, int, str]]:
    """Return each live capsule that repeats one in its project: first, repeat and hash."""
    sql = f"""SELECT * FROM (
            SELECT min(id) OVER (PARTITION BY source_hash, project) AS first, id, source_hash
            FROM capsules s WHERE typeof(content) <> 'null' AND {in_project(fence)}
        ) WHERE id > first ORDER BY id"""
    return tx.rows(sql, fence=fence)


def tainted_imports(tx: Transaction) -> list[int]:
    """Return the imported, tainted capsules that are not in quarantine."""
    sql = """SELECT id FROM state JOIN capsules USING (id)
        WHERE authority = 'externally-imported' AND taint AND tier <> 'quarantined'"""
    return tx.column(sql)


def archivable(tx: Transaction, now: int) -> list[tuple[int, bool]]:
    """Return the capsules that are due for the archive, and whether each has expired."""
    sql = f"SELECT id, {EXPIRED.sql} FROM state s WHERE archive_after <= :now"
    return tx.rows(sql, now=now)
