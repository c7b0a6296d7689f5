"""Reads aliases: further terms to search when one is asked for. They go one way, and one hop."""

from collections.abc import Iterator

from nmemory.records.definitions import Alias
from nmemory.store import rows
from nmemory.store.transaction import Transaction


def get(tx: Transaction, term: str, alias: str) -> Alias | None:
    """Return the record of an alias, whether it stands or was retracted, or None."""
    return rows.one(tx, Alias, "term = ? AND alias = ?", (term, alias))


def of_term(tx: Transaction, term: str) -> list[str]:
    return tx.column("SELECT alias FROM aliases WHERE term = ? AND active ORDER BY alias", (term,))


def in_text(tx: Transaction, text: str) -> list[tuple[str, str]]:
    """Return each term that occurs in a folded text, with an alias. `-` and `_` count as spaces."""
    spaced = "replace(replace({}, '-', ' '), '_', ' ')".format
    sql = f"""SELECT term, alias FROM aliases
        WHERE active AND instr({spaced("?")}, {spaced("term")}) ORDER BY term, alias"""
    return tx.rows(sql, (text,))


def count(tx: Transaction) -> int:
    return rows.count(tx, Alias, "active")


def listing(tx: Transaction, after: int | None) -> Iterator[tuple[int, Alias]]:
    """Yield the standing aliases in alphabetical order, past the one with this number."""
    start = tx.row("SELECT term, alias FROM aliases WHERE id = ?", (after,)) or ("", "")
    return rows.numbered(tx, Alias, "active AND (term, alias) > (?, ?) ORDER BY term, alias", start)
