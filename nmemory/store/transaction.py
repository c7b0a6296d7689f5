"""Wraps one transaction: the only handle through which the other store modules reach SQLite."""

import sqlite3
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from types import SimpleNamespace
from typing import Any, NamedTuple, TypeVar

from nmemory.records.fences import EVERYTHING
from nmemory.records.replies import to_text
from nmemory.system.hashes import blake2b

Params = Sequence[Any] | Mapping[str, Any]
Row = TypeVar("Row", bound=NamedTuple)

# `x IN {IDS}` takes any number of values as one parameter, which a query is given as `ids=`.
IDS = "(SELECT value FROM json_each(:ids))"


def as_text(raw: bytes) -> str:
    """Decode a column that was read as bytes, since it may be damaged."""
    return raw.decode(errors="replace")


def text_hash(text: str) -> int:
    """Return a text's 64-bit hash as an integer, for indexes that must not hold the text."""
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest(), signed=True)


class Transaction:
    """Runs statements, and tracks which derived state its writes have left to be updated.

    A statement's parameters are a sequence, or keywords. Two keywords are special: `ids` gives the
    values of `IDS`, and `fence` the parameters of the SQL that fence_sql.py makes from that fence.
    """

    def __init__(
        self, connection: sqlite3.Connection, kept: dict[type, object] | None = None
    ) -> None:
        self._connection = connection
        # What readers keep in memory from one transaction to the next, while the file is open.
        self.kept = {} if kept is None else kept
        # The projects in which references.py looks for what a caller names by id.
        self.reach = EVERYTHING
        self.stale: set[int] = set()
        self.word_counts: Counter[str] = Counter()
        self.highest_stamp: int | None = None
        self.journal_head: tuple[int, str] | None = None
        # By subject, the seals that its next row in the journal will hold.
        self.seals: dict[str, list[str]] = {}
        # Texts that this transaction forgot, and which must then leave the bytes of the file.
        self.forgotten: list[str] = []
        self.forgot_turns = False
        # It is one step of a long removal, whose last step does the erasure for all.
        self.erases_later = False
        # True even if this store never had the text, as when a merge brings only the tombstone.
        self.forgot_capsules = False
        self.forgotten_vectors: list[bytes] = []
        # How many capsules it added or reworded, which a model has yet to encode.
        self.new_texts = 0

    def run(self, sql: str, params: Params = (), /, **named: Any) -> int:
        """Run a write, and return how many rows it changed."""
        return self.stream(sql, params, **named).rowcount

    def run_many(self, sql: str, rows: Iterable[Params]) -> None:
        self._connection.executemany(sql, rows)

    def put(self, table: str, /, **values: Any) -> None:
        """Insert a row, given by column, in place of any that has its key."""
        names, marks = ", ".join(values), ", ".join("?" * len(values))
        self.run(f"INSERT OR REPLACE INTO {table} ({names}) VALUES ({marks})", [*values.values()])

    def insert_many(self, table: str, rows: Sequence[Mapping[str, Any]]) -> None:
        """Insert rows that all name the same columns, in the same order."""
        if rows:
            names, marks = ", ".join(rows[0]), ", ".join("?" * len(rows[0]))
            sql = f"INSERT INTO {table} ({names}) VALUES ({marks})"
            self.run_many(sql, (tuple(row.values()) for row in rows))

    def rows(self, sql: str, params: Params = (), /, **named: Any) -> list[Any]:
        return self.stream(sql, params, **named).fetchall()

    def records(self, kind: type[Row], source: str, params: Params = ()) -> list[Row]:
        """Select a named tuple's fields from `source`, a table and its clauses, as such tuples."""
        sql = f"SELECT {', '.join(kind._fields)} FROM {source}"
        return list(map(kind._make, self.stream(sql, params)))

    def record(self, kind: type[Row], source: str, params: Params = ()) -> Row | None:
        """Return the first row of `source`, a table and its clauses, as a named tuple, or None."""
        return next(iter(self.records(kind, source, params)), None)

    def named_rows(self, sql: str, params: Params = (), /, **named: Any) -> list[SimpleNamespace]:
        """Return all rows of a query, with the columns as attributes."""
        cursor = self.stream(sql, params, **named)
        names = [column[0] for column in cursor.description]
        return [SimpleNamespace(**dict(zip(names, row, strict=True))) for row in cursor]

    def stream(self, sql: str, params: Params = (), /, **named: Any) -> sqlite3.Cursor:
        """Return a query's rows as an iterator that reads them only when asked."""
        if "ids" in named:
            named["ids"] = to_text(list(named["ids"]))
        if fence := named.get("fence"):
            named |= fence._asdict()
        return self._connection.execute(sql, named or params)

    def row(self, sql: str, params: Params = (), /, **named: Any) -> Any:
        """Return a query's first row, or None."""
        return self.stream(sql, params, **named).fetchone()

    def value(self, sql: str, params: Params = (), /, **named: Any) -> Any:
        """Return the first column of a query's first row, or None."""
        row = self.row(sql, params, **named)
        return None if row is None else row[0]

    def column(self, sql: str, params: Params = (), /, **named: Any) -> list[Any]:
        """Return the first column of every row of a query."""
        return [row[0] for row in self.stream(sql, params, **named)]

    def columns_of(self, table: str) -> list[str]:
        """Return the names of a table's columns, or none if there is no such table."""
        return self.column("SELECT name FROM pragma_table_info(?, 'main')", (table,))

    def copy_into(self, target: sqlite3.Connection) -> None:
        """Overwrite another database with every page of this one, as this transaction sees it."""
        # With the view taken first, the copy has no lock left to wait for.
        self.value("PRAGMA schema_version")
        self._connection.backup(target)

    def drop_pending_updates(self) -> None:
        """Discard the queued index and word-count updates and the cached journal head."""
        self.stale.clear()
        self.word_counts.clear()
        self.journal_head = None
