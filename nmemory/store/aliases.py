"""Aliases: further terms to search when one is asked for. One direction, one hop."""

from collections.abc import Iterator

from nmemory.model.records import Alias
from nmemory.store.transaction import Transaction

_COLUMNS = ", ".join(Alias._fields)


def get(tx: Transaction, term: str, alias: str) -> Alias | None:
    row = tx.row(f"SELECT {_COLUMNS} FROM aliases WHERE term = ? AND alias = ?", (term, alias))
    return None if row is None else Alias(*row)


def of(tx: Transaction, term: str) -> list[str]:
    return tx.column("SELECT alias FROM aliases WHERE term = ? AND active ORDER BY alias", (term,))


def within(tx: Transaction, text: str) -> list[tuple[str, str]]:
    """Each term that occurs in a folded text, with an alias. Hyphens and underscores are spaces."""
    spaced = "replace(replace({}, '-', ' '), '_', ' ')".format
    sql = f"""SELECT term, alias FROM aliases
        WHERE active AND instr({spaced("?")}, {spaced("term")}) ORDER BY term, alias"""
    return tx.rows(sql, (text,))


def put(tx: Transaction, alias: Alias) -> bool:
    """Records or retracts an alias, unless the record that stands has a stamp at least as high."""
    return bool(
        tx.run(
            """INSERT INTO aliases VALUES (NULL, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE
            SET active = excluded.active, at = excluded.at, stamp = excluded.stamp
            WHERE excluded.stamp > stamp""",
            alias,
        )
    )


def count(tx: Transaction) -> int:
    return int(tx.value("SELECT count(*) FROM aliases WHERE active"))


def listing(tx: Transaction, after: int | None) -> Iterator[tuple[int, Alias]]:
    """The standing aliases in alphabetical order, past the one with this number."""
    start = tx.row("SELECT term, alias FROM aliases WHERE id = ?", (after,)) or ("", "")
    sql = f"""SELECT id, {_COLUMNS} FROM aliases
        WHERE active AND (term, alias) > (?, ?) ORDER BY term, alias"""
    return ((row[0], Alias(*row[1:])) for row in tx.stream(sql, start))
