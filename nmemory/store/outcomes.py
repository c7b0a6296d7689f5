"""Outcomes and preferences: observations that are only ever added to."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from nmemory.store.transaction import Transaction


class Outcome(NamedTuple):
    uid: str
    description: str
    actor: str
    evidence_ref: str | None
    capsule: int | None
    at: str


class Preference(NamedTuple):
    uid: str
    preferred: int
    rejected: int
    context: str
    actor: str
    at: str


def exists(tx: Transaction, number: int) -> bool:
    return tx.row("SELECT 1 FROM outcomes WHERE id = ?", (number,)) is not None


def add_outcome(tx: Transaction, outcome: Outcome) -> int:
    return tx.insert("INSERT INTO outcomes VALUES (NULL, ?, ?, ?, ?, ?, ?)", outcome)


def add_preference(tx: Transaction, preference: Preference) -> int:
    return tx.insert("INSERT INTO preferences VALUES (NULL, ?, ?, ?, ?, ?, ?)", preference)


def outcomes(tx: Transaction, after: int | None) -> Iterator[tuple[int, Outcome]]:
    rows = tx.stream("SELECT * FROM outcomes WHERE id > ? ORDER BY id", (after or 0,))
    return ((row[0], Outcome(*row[1:])) for row in rows)


def preferences(tx: Transaction, after: int | None) -> Iterator[tuple[int, Preference]]:
    rows = tx.stream("SELECT * FROM preferences WHERE id > ? ORDER BY id", (after or 0,))
    return ((row[0], Preference(*row[1:])) for row in rows)


def count(tx: Transaction, table: Literal["outcomes", "preferences"]) -> int:
    return int(tx.value(f"SELECT count(*) FROM {table}"))
