"""Records what the store knows of this machine's git clones: their projects and shared notes.

A folder outside git counts as a clone of `default`.
"""

from collections.abc import Iterable
from typing import NamedTuple

from nmemory.store import meta
from nmemory.store.transaction import Transaction, text_hash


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


# The labels that decide when a note comes unasked.
REACH = ("kind", "applies_to", "also_at", "when")


class OwnCopy(NamedTuple):
    """A capsule in the user's own store that has the same text as a shared note."""

    number: int
    is_forgotten: bool
    is_barred: bool
    # It starts or ends at a set time.
    is_timed: bool
    # Its labels among `REACH`, as JSON.
    reach: str


def trusted_for(tx: Transaction, clone: str) -> str | None:
    """Return the project that a clone's shared notes are trusted for, `auto`, or None."""
    project: str | None = meta.get(tx, f"team_trust {clone}")
    return project


def trusted_branches(tx: Transaction, clone: str) -> list[str]:
    """Return the branches of a clone on which trust was given."""
    return str(meta.get(tx, f"team_branches {clone}") or "").splitlines()


def set_trust(tx: Transaction, clone: str, project: str, branches: Iterable[str]) -> None:
    """Trust the shared notes of these branches of a clone, for a project."""
    meta.put(tx, f"team_trust {clone}", project)
    meta.put(tx, f"team_branches {clone}", "\n".join(branches))


def remove_trust(tx: Transaction, clone: str) -> None:
    """Stop trusting a clone's shared notes, on every branch."""
    meta.remove(tx, f"team_trust {clone}")
    meta.remove(tx, f"team_branches {clone}")
    tx.run("DELETE FROM trusted_files WHERE clone = ?", (clone,))


def record_checkout(tx: Transaction, top: str) -> None:
    """Record a checkout that has shared notes, so that a forget can look for files there."""
    if top.isprintable():
        meta.put(tx, f"team_checkout {text_hash(top)}", top)


def is_checkout_recorded(tx: Transaction, top: str) -> bool:
    """Return whether a checkout is known to have had shared notes."""
    return top.isprintable() and meta.get(tx, f"team_checkout {text_hash(top)}") is not None


def checkouts(tx: Transaction) -> list[str]:
    """Return the top folders of the checkouts that are known to have shared notes."""
    return tx.column("SELECT value FROM meta WHERE name GLOB 'team_checkout *'")


def own_copies(tx: Transaction, digests: Iterable[str], project: str) -> dict[str, OwnCopy]:
    """Return the user's own capsule for each text, by digest, if this project sees it.

    A capsule that was forgotten in this project comes first. One that awaits approval, or whose
    import was undone, does not count.
    """
    sql = f"""SELECT j.value, c.id, s.id IS NULL, s.barred IS NOT NULL, s.timed > 0, (
            SELECT json_group_object(name, value) FROM labels
            WHERE capsule = c.id AND name IN {REACH} AND value NOT IN ('', '[]'))
        FROM json_each(:ids) j CROSS JOIN capsules c ON c.key > j.value AND c.key < j.value || '~'
        LEFT JOIN state s ON s.id = c.id
        WHERE (c.project = :project AND
                EXISTS (SELECT 1 FROM tombstones WHERE capsule = c.id AND undone IS NULL))
            OR ((s.project = :project OR s.scope = 'global') AND s.barred IS NOT 'proposed')
        ORDER BY 3, 2"""
    rows = tx.rows(sql, ids=digests, project=project)
    return {row[0]: OwnCopy(*row[1:]) for row in rows}
