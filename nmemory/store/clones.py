"""Records what the store knows of this machine's git clones: their projects and shared notes.

A folder outside git counts as a clone of `default`.
"""

from nmemory.store.transaction import Transaction


def project(tx: Transaction, clone: str, remote: str | None) -> str | None:
    """Return the clone's own project, or else that of the first known clone of its remote."""
    sql = """SELECT project FROM clones WHERE clone = :clone OR remote = :remote
        ORDER BY clone <> :clone, id LIMIT 1"""
    return tx.value(sql, clone=clone, remote=remote)  # type: ignore[no-any-return]


def projects(tx: Transaction) -> list[str]:
    """Return the projects of this machine's clones, the latest to be recorded first."""
    return tx.column("SELECT project FROM clones GROUP BY project ORDER BY max(id) DESC")


def is_recorded(tx: Transaction, clone: str, remote: str | None) -> bool:
    """Return whether this clone is on record with this remote."""
    sql = "SELECT 1 FROM clones WHERE clone = ? AND remote IS ?"
    return tx.row(sql, (clone, remote)) is not None


def has_other_remote(tx: Transaction, clone: str, remote: str | None) -> bool:
    """Return whether this clone is on record with a different remote."""
    sql = "SELECT 1 FROM clones WHERE clone = ? AND remote IS NOT ?"
    return tx.row(sql, (clone, remote)) is not None


def record(tx: Transaction, clone: str, remote: str | None, name: str) -> None:
    """Record a clone's project. A known clone keeps its own, and only its remote is updated."""
    sql = """INSERT INTO clones (clone, remote, project) VALUES (?, ?, ?)
        ON CONFLICT (clone) DO UPDATE SET remote = excluded.remote
        WHERE remote IS NOT excluded.remote"""
    tx.run(sql, (clone, remote, name))


def rebind(tx: Transaction, clone: str, remote: str | None, name: str) -> None:
    """Move this clone, and the others of its remote, to a project."""
    record(tx, clone, remote, name)
    tx.run("UPDATE clones SET project = ? WHERE clone = ? OR remote = ?", (name, clone, remote))
