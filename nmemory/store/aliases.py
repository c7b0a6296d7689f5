"""Stores search aliases: extra terms to search for when a query has a given term.

Aliases go one way, and one hop. A forgotten one leaves a marker with only a hash of its words.
"""

from collections.abc import Iterator

from nmemory.records.definitions import FORGOTTEN, Alias
from nmemory.records.ids import content_hash
from nmemory.store import rows
from nmemory.store.fence_sql import admits
from nmemory.store.transaction import Transaction

_STANDING = f"active AND (project IS NULL OR {admits('project')})"


def get(tx: Transaction, term: str, alias: str) -> Alias | None:
    """Return the record of a term's search alias, whether active or retracted, or None."""
    return rows.one(tx, Alias, "term = ? AND alias = ?", (term, alias))


def marker_of(term: str, alias: str) -> tuple[str, str]:
    """Return the placeholder term and the hash that are stored in place of a forgotten alias."""
    return FORGOTTEN, content_hash(f"{term}\0{alias}")[:16]


def put(tx: Transaction, alias: Alias) -> None:
    """Add or replace a search alias, or delete the one whose hash a forget placeholder holds."""
    rows.put(tx, alias)
    if alias.term == FORGOTTEN:
        for number, *words in tx.rows("SELECT id, term, alias FROM aliases"):
            if marker_of(*words) == (alias.term, alias.alias):
                tx.run("DELETE FROM aliases WHERE id = ?", (number,))
                tx.forgotten += words


def of_term(tx: Transaction, term: str) -> list[str]:
    sql = f"SELECT alias FROM aliases WHERE term = :term AND {_STANDING} ORDER BY alias"
    return tx.column(sql, fence=tx.reach, term=term)


def in_text(tx: Transaction, text: str) -> list[tuple[str, str]]:
    """Return the (term, alias) pairs whose term is in a text. `-` and `_` count as spaces."""
    spaced = "replace(replace({}, '-', ' '), '_', ' ')".format
    sql = f"""SELECT term, alias FROM aliases
        WHERE {_STANDING} AND instr({spaced(":text")}, {spaced("term")}) ORDER BY term, alias"""
    return tx.rows(sql, fence=tx.reach, text=text)


def count(tx: Transaction) -> int:
    return rows.count(tx, Alias, _STANDING, tx.reach._asdict())


def listing(tx: Transaction, after: int | None) -> Iterator[tuple[int, Alias]]:
    """Yield the caller's active aliases with their ids, alphabetically, after the id `after`."""
    term, alias = tx.row("SELECT term, alias FROM aliases WHERE id = ?", (after,)) or ("", "")
    where = f"{_STANDING} AND (term, alias) > (:term, :alias) ORDER BY term, alias"
    return rows.numbered(tx, Alias, where, tx.reach._asdict() | {"term": term, "alias": alias})
