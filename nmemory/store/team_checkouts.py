"""What the user's own store knows of shared notes: which checkouts it trusts, and which texts."""

from collections.abc import Iterable
from typing import NamedTuple

from nmemory.store import meta
from nmemory.store.transaction import Transaction, listed, text_hash


class OwnCopy(NamedTuple):
    number: int
    is_forgotten: bool
    is_barred: bool


def trusted_for(tx: Transaction, checkout: str) -> str | None:
    """The project that the user named, or `auto`. None if the checkout is not trusted."""
    project: str | None = meta.get(tx, f"team_trust {checkout}")
    return project


def set_trust(tx: Transaction, checkout: str, project: str | None) -> None:
    if project:
        meta.put(tx, f"team_trust {checkout}", project)
    else:
        meta.remove(tx, f"team_trust {checkout}")


def record(tx: Transaction, top: str) -> None:
    """So that a forget, wherever it is run, can look for files there."""
    if top.isprintable():
        meta.put(tx, f"team_checkout {text_hash(top)}", top)


def recorded(tx: Transaction) -> list[str]:
    return tx.column("SELECT value FROM meta WHERE name GLOB 'team_checkout *'")


def own_copies(tx: Transaction, digests: Iterable[str], project: str) -> dict[str, OwnCopy]:
    """For each text, by its digest: a capsule that was forgotten in any project, or else one that
    this project sees. One that still awaits approval does not count."""
    rows = tx.rows(
        """SELECT j.value, c.id, s.id IS NULL, s.barred IS NOT NULL
        FROM json_each(:ids) j CROSS JOIN capsules c ON c.key > j.value AND c.key < j.value || '~'
        LEFT JOIN state s ON s.id = c.id
        WHERE s.id IS NULL
            OR ((s.project = :project OR s.scope = 'global') AND s.barred IS NOT 'proposed')
        ORDER BY 3""",
        {**listed(digests), "project": project},
    )
    return {row[0]: OwnCopy(*row[1:]) for row in rows}
