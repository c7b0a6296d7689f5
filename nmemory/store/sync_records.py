"""Reads records in the form that syncs, where they refer to each other by key and not by number.

All the SQL here is made from the declarations in records/tables.py. A local-only note or turn,
and whatever refers to one, is withheld here.
"""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

from nmemory.records import tables
from nmemory.records.tables import SYNCED, Field, Identity, Record, Table
from nmemory.store import aliases
from nmemory.store.transaction import IDS, Params, Transaction, as_text


def everything(tx: Transaction) -> Iterator[Record]:
    """Yield every record that may sync, in an order that is the same in any store."""
    for sort, table in SYNCED.items():
        order = ", ".join(f'"{name}"' for name in table.order)
        for _, record in _read(tx, sort, f"NOT ({_is_private(table, 'r')}) ORDER BY {order}"):
            yield record


def numbered(
    tx: Transaction, sort: str, numbers: Iterable[int] | None
) -> Iterator[tuple[int, Record]]:
    """Yield (row number, dict to sync) for all or some records of a type, except local-only."""
    table = SYNCED[sort]
    chosen = "1" if numbers is None else f"r.{table.number} IN {IDS}"
    order = "r.id" if table.number == "id" else "r.stamp"
    where = f"{chosen} AND NOT ({_is_private(table, 'r')}) ORDER BY {order}"
    return _read(tx, sort, where, ids=numbers or ())


def by_identity(tx: Transaction, identity: Identity) -> Record | None:
    """Return the record with a given type and key in its synced form, even if local-only."""
    if identity[0] == "alias" and aliases.get(tx, *(marker := aliases.marker_of(*identity[1:]))):
        identity = ("alias", *marker)
    first = next(_read(tx, identity[0], _is_identified(identity[0]), identity[1:]), None)
    return first and first[1]


def number_of(tx: Transaction, identity: Identity) -> int | None:
    """Return this store's row number for the record with a given type and key, or None."""
    number: int | None = tx.value(f"SELECT {_number(identity[0], '?')}", identity[1:])
    return number


def as_row(tx: Transaction, table: Table, record: Record) -> Any:
    """Convert a synced record to a table row, turning the keys it refers to into row numbers."""
    values = {field.column: record.get(field.name) for field in table.shared}
    for field in table.with_role("reference"):
        if values[field.column] is not None:
            named = tables.referenced_identity(field, record)
            number = number_of(tx, named) or 0
            values[field.column] = -number if named[0] == "outcome" else number
    return table.row(**values)


def capsule_counts(tx: Transaction) -> tuple[int, int]:
    """Return how many unforgotten notes may sync, and how many are local-only."""
    sql = "SELECT count(*), total(local_only) FROM capsules WHERE typeof(content) <> 'null'"
    live, withheld = tx.row(sql)
    return live - int(withheld), int(withheld)


def differing(tx: Transaction, sort: str) -> list[int]:
    """Return the numbers of another store's records that the local store lacks or differs on."""
    # The merge rules decide which copy wins, so naming too many only costs time.
    table = SYNCED[sort]
    queries = [f"SELECT r.{table.number} FROM {table.name} r WHERE {_has_no_twin(table)}"]
    owner = f"o.{sort} = {_in_ours(sort, f'r.{sort}')}"
    for part in table.parts.values():
        queries.append(f"SELECT r.{sort} FROM {part.name} r WHERE {_has_no_twin(part, owner)}")
    return tx.column(" UNION ".join(queries))


def _read(
    tx: Transaction, sort: str, where: str, params: Params = (), **named: Any
) -> Iterator[tuple[int, Record]]:
    """Yield (row number, dict to sync) for each record matching `where`, with its child rows."""
    table = SYNCED[sort]
    sql = f"SELECT r.{table.number}, {_columns(table)} FROM {table.name} r WHERE {where}"
    for number, *values in tx.stream(sql, params, **named):
        record = {"type": sort, **_record(table, values)}
        for name, part in table.parts.items():
            part_rows = tx.rows(_parts_query(sort, part), (number,))
            record[name] = tables.as_field_value(part, [_record(part, row) for row in part_rows])
        yield number, record


def _record(table: Table, values: Iterable[Any]) -> Record:
    record: Record = {}
    for field, value in zip(table.shared, values, strict=True):
        if field.type is bool:
            record[field.name] = bool(value)
        elif value is not None:
            record[field.name] = as_text(value) if field.role.hashed else value
        elif not field.optional:
            record[field.name] = None
    return record


@cache
def _parts_query(sort: str, part: Table) -> str:
    order = ", ".join(part.identity) or "1"
    return f"SELECT {_columns(part)} FROM {part.name} r WHERE r.{sort} = ? ORDER BY {order}"


@cache
def _columns(table: Table) -> str:
    return ", ".join(f'{_sent(field)} AS "{field.name}"' for field in table.shared)


def _sent(field: Field) -> str:
    """Return SQL that selects a field for sync, with row numbers turned into portable keys."""
    column = f'r."{field.column}"'
    if field.role.target:
        keys = [_key(sort, number) for sort, number in targets(field.role.target, column)]
        return f"coalesce({', '.join(keys)}, NULL)"
    if field.name.endswith("_type") and field.name != field.column:
        return f"iif({column} > 0, 'capsule', 'outcome')"
    return f"CAST({column} AS BLOB)" if field.role.hashed else column


def targets(named: str, column: str) -> list[tuple[str, str]]:
    """Return each record type that a reference column may point to, with SQL for its row id."""
    if named == "node":
        return [("capsule", column), ("outcome", f"-{column}")]
    return [(named, column)]


def _key(sort: str, number: str) -> str:
    """Return SQL that looks up a record's cross-store id from its local row number."""
    return f"(SELECT {SYNCED[sort].identity[0]} FROM {SYNCED[sort].name} WHERE id = {number})"


def _number(sort: str, key: str, schema: str = "") -> str:
    """Return SQL that looks up a record's local row number from its cross-store id."""
    return f"(SELECT id FROM {schema}{SYNCED[sort].name} WHERE {SYNCED[sort].identity[0]} = {key})"


def _in_ours(sort: str, number: str) -> str:
    """Return SQL that maps a row number in a store being merged to that in the local store."""
    return _number(sort, _key(sort, number), "ours.")


@cache
def _is_identified(sort: str) -> str:
    """Return a WHERE clause that finds a record of a type by its key, given as parameters."""
    table, tests = SYNCED[sort], []
    for field in (field for field in table.shared if field.name in table.identity):
        value = f"?{table.identity.index(field.name) + 1}"
        if field.role.target == "node":
            negated, plain = _number("outcome", value), _number("capsule", value)
            value = f"iif(?1 = 'outcome', -{negated}, {plain})"
        elif field.role.target:
            value = _number(field.role.target, value)
        elif field.name != field.column:
            continue
        tests.append(f'r."{field.column}" = {value}')
    return " AND ".join(tests)


def _is_private(table: Table, alias: str) -> str:
    """Return SQL that holds for a record that is local-only, or refers to one that is."""
    tests = [f"{alias}.local_only"] if "local_only" in table.row._fields else []
    for field in table.with_role("reference"):
        for sort, number in targets(field.role.target, f"{alias}.{field.column}"):
            if (test := _is_private(SYNCED[sort], inner := f"{alias}_")) != "0":
                source = f"{SYNCED[sort].name} {inner} WHERE {inner}.id = {number}"
                tests.append(f"EXISTS (SELECT 1 FROM {source} AND ({test}))")
    return " OR ".join(tests) or "0"


def _has_no_twin(table: Table, *tests: str) -> str:
    """Return SQL that holds if the local store has no exact copy of another store's row `r`."""
    same = {field.column: f'r."{field.column}"' for field in table.shared}
    for field in table.with_role("reference"):
        column = same[field.column]
        numbers = (
            f"{'-' * (sort == 'outcome')}{_in_ours(sort, number)}"
            for sort, number in targets(field.role.target, column)
        )
        # A record that `ours` lacks counts as number 0, which nothing there refers to.
        same[field.column] = f"coalesce({', '.join(numbers)}, 0 * {column})"
    equal = " AND ".join((*tests, *(f'o."{name}" IS {value}' for name, value in same.items())))
    return f"NOT EXISTS (SELECT 1 FROM ours.{table.name} o WHERE {equal})"
