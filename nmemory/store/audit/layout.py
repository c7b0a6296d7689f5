"""Checks the file as SQLite sees it: its pages, and the tables and indexes that it should have."""

import re
from collections.abc import Iterator
from contextlib import closing
from functools import cache
from typing import NamedTuple

from nmemory.model.findings import REPAIR, RESTORE, Finding, finding_for
from nmemory.store import schema
from nmemory.store.connection import connect_in_memory
from nmemory.store.transaction import Transaction


class Object(NamedTuple):
    sort: str
    name: str
    sql: str | None

    @property
    def is_fts(self) -> bool:
        return (self.sql or "").startswith("CREATE VIRTUAL")


@cache
def expected(files: tuple[str, ...]) -> list[Object]:
    """What these files in sql/ create, with the tables and indexes that SQLite adds to it."""
    with closing(connect_in_memory()) as connection:
        tx = Transaction(connection)
        for made in schema.objects(*files):
            tx.run(made.sql)
        return [Object(*row) for row in tx.rows("SELECT type, name, sql FROM sqlite_master")]


def canonical_tables() -> list[str]:
    return [made.name for made in expected(schema.CANONICAL) if made.sort == "table"]


def fts_tables() -> list[str]:
    return [made.name for made in expected(schema.DERIVED) if made.is_fts]


def shadow_tables() -> list[str]:
    """The plain tables in which FTS5 keeps its indexes."""
    prefixes = tuple(f"{name}_" for name in fts_tables())
    return [made.name for made in expected(schema.DERIVED) if made.name.startswith(prefixes)]


def pages(tx: Transaction, only: str = "3") -> Iterator[Finding]:
    """`only` is a table, or else how many problems to list."""
    problems = tx.column(f"PRAGMA main.integrity_check({only})")
    if problems != ["ok"]:
        listed = "; ".join(map(str, problems)).replace("*** in database main ***\n", "")
        yield Finding("sqlite", f"SQLite reports: {listed}", RESTORE)


def canonical_pages(tx: Transaction) -> Iterator[Finding]:
    for table in canonical_tables():
        yield from pages(tx, table)


def objects(tx: Transaction) -> Iterator[Finding]:
    message = "Tables or indexes are missing or altered."
    yield from finding_for(_altered(tx, schema.CANONICAL), "schema", message, RESTORE)
    if schema.is_indexed(tx):
        yield from finding_for(_altered(tx, schema.DERIVED), "derived_schema", message, REPAIR)


def _altered(tx: Transaction, files: tuple[str, ...]) -> Iterator[str]:
    actual = dict(tx.rows("SELECT name, sql FROM sqlite_master"))
    # How FTS5 spells its own tables is up to the SQLite that made them.
    any_spelling = shadow_tables()
    for _, name, sql in expected(files):
        if name not in actual or (name not in any_spelling and _bare(actual[name]) != _bare(sql)):
            yield name


def _bare(sql: object) -> list[str]:
    return re.findall(r"\w+|\S", re.sub(r"--.*", "", str(sql)))
