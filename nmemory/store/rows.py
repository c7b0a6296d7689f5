"""Reads and writes the rows of any record in records/definitions.py, by the names of its fields."""

from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

from nmemory.records.tables import TABLES
from nmemory.store.transaction import Params, Row, Transaction


@cache
def columns(kind: Any) -> str:
    """Return the SQL column list that selects a record type's fields from a table aliased `r`."""
    hashed = {field.column for field in TABLES[kind].fields if field.role.hashed}
    names = ((name, f'r."{name}"') for name in kind._fields)
    return ", ".join(f"CAST({sql} AS BLOB)" if name in hashed else sql for name, sql in names)


def select(tx: Transaction, kind: type[Row], where: str, params: Params = ()) -> Iterator[Row]:
    """Yield the records that match `where`, a test of `r` that may end in ORDER BY or LIMIT."""
    sql = f"SELECT {columns(kind)} FROM {TABLES[kind].name} r WHERE {where}"
    return map(kind._make, tx.stream(sql, params))


def one(tx: Transaction, kind: type[Row], where: str, params: Params) -> Row | None:
    """Return the first record that matches `where`, or None."""
    return next(select(tx, kind, where, params), None)


def numbered(
    tx: Transaction, kind: type[Row], where: str, params: Params = ()
) -> Iterator[tuple[int, Row]]:
    """Yield the number and the record of each row that matches `where`."""
    table = TABLES[kind]
    sql = f"SELECT r.{table.number}, {columns(kind)} FROM {table.name} r WHERE {where}"
    return ((number, kind._make(values)) for number, *values in tx.stream(sql, params))


def exists(tx: Transaction, kind: type, number: int) -> bool:
    return bool(count(tx, kind, "id = ?", (number,)))


def highest_number(tx: Transaction, kind: type) -> int:
    return tx.value(f"SELECT max(id) FROM {TABLES[kind].name}") or 0


def count(tx: Transaction, kind: type, where: str = "1", params: Params = ()) -> int:
    return int(tx.value(f"SELECT count(*) FROM {TABLES[kind].name} r WHERE {where}", params))


def insert(tx: Transaction, row: NamedTuple, **more: int | None) -> int:
    """Insert a record, with any extra columns given in `more`, and return its row number."""
    return tx.stream(_insert(type(row), *more), (*more.values(), *row)).lastrowid or 0


def put(tx: Transaction, row: NamedTuple, **more: int | None) -> None:
    """Insert a record, or update the synced fields of the existing row with the same key."""
    # It never asks which should win: a write here has the highest stamp, and a merge has asked.
    tx.run(_upsert(type(row), *more), (*more.values(), *row))


def without_text(row: Row) -> Row:
    """Return a copy of a record with the fields that forgetting erases set to placeholders."""
    return row._replace(**{field.column: field.role.stub for field in TABLES[type(row)].erased})


def forget(tx: Transaction, kind: type[Row], number: int) -> None:
    """Blank the text of a record that is not a note, and have the commit erase it from disk."""
    note_forgotten(tx, kind, "id = ?", (number,))
    for row in list(select(tx, kind, "id = ?", (number,))):
        put(tx, without_text(row))


def note_forgotten(
    tx: Transaction, kind: type, where: str, params: Params = (), **named: Any
) -> None:
    """Have the commit erase the text of the matching records from the bytes of the file."""
    table = TABLES[kind]
    texts = (field.column for field in table.erased if field.role.name == "text")
    selected = ", ".join(f'CAST("{column}" AS BLOB)' for column in texts) or "NULL"
    sql = f"SELECT DISTINCT {selected} FROM {table.name} WHERE {where}"
    for row in tx.rows(sql, params, **named):
        if any(row):
            tx.forgotten.append(b" ".join(filter(None, row)).decode(errors="replace"))


@cache
def _insert(kind: Any, *more: str) -> str:
    names = [f'"{name}"' for name in (*more, *kind._fields)]
    marks = ", ".join("?" * len(names))
    # For one row OR FAIL changes nothing but the cost: see the triggers in sql/local.sql.
    return f"INSERT OR FAIL INTO {TABLES[kind].name} ({', '.join(names)}) VALUES ({marks})"


@cache
def _upsert(kind: Any, *more: str) -> str:
    table = TABLES[kind]
    changing = [field.column for field in table.shared if field.name not in table.identity]
    changes = ", ".join(f'"{column}" = excluded."{column}"' for column in changing)
    return f"{_insert(kind, *more)} ON CONFLICT DO UPDATE SET {changes}"
