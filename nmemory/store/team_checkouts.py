"""What the user's own store knows of shared notes: which clones it trusts, and which texts."""

from collections.abc import Iterable
from typing import NamedTuple

from nmemory.store import meta
from nmemory.store.transaction import Transaction, listed, text_hash


class OwnCopy(NamedTuple):
    number: int
    is_forgotten: bool
    is_barred: bool


def trusted_for(tx: Transaction, clone: str) -> str | None:
    """The project that the user named, or `auto`. None if the clone is not trusted."""
    project: str | None = meta.get(tx, f"team_trust {clone}")
    return project


def set_trust(tx: Transaction, clone: str, project: str | None) -> None:
    if project:
        meta.put(tx, f"team_trust {clone}", project)
    else:
        meta.remove(tx, f"team_trust {clone}")


def record(tx: Transaction, top: str) -> None:
    """So that a forget, wherever it is run, can look for files there."""
    if top.isprintable():
        meta.put(tx, f"team_checkout {text_hash(top)}", top)


def recorded(tx: Transaction) -> list[str]:
    return tx.column("SELECT value FROM meta WHERE name GLOB 'team_checkout *'")


def own_copies(tx: Transaction, digests: Iterable[str], project: str) -> dict[str, OwnCopy]:
    """For each text, by its digest: a capsule that was forgotten in any project, or else one that
    this project sees. One that awaits approval, or whose import was undone, does not count."""
    rows = tx.rows(
        """SELECT j.value, c.id, s.id IS NULL, s.barred IS NOT NULL
        FROM json_each(:ids) j CROSS JOIN capsules c ON c.key > j.value AND c.key < j.value || '~'
        LEFT JOIN state s ON s.id = c.id
        WHERE EXISTS (SELECT 1 FROM tombstones WHERE capsule = c.id AND undone IS NULL)
            OR ((s.project = :project OR s.scope = 'global') AND s.barred IS NOT 'proposed')
        ORDER BY 3, 2""",
        {**listed(digests), "project": project},
    )
    return {row[0]: OwnCopy(*row[1:]) for row in rows}
