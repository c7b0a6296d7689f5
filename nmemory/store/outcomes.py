"""Outcomes and preferences: observations that are only ever added to."""

from nmemory.store.transaction import Transaction


def exists(tx: Transaction, number: int) -> bool:
    return tx.row("SELECT 1 FROM outcomes WHERE id = ?", (number,)) is not None
