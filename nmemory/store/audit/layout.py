"""Checks the file as SQLite sees it: its pages, and the tables and indexes that it should have."""

import re
from collections.abc import Iterator

from nmemory.records.findings import REPAIR, RESTORE, Finding, finding_for
from nmemory.store import schema
from nmemory.store.transaction import Transaction


def canonical_tables() -> list[str]:
    return [made.name for made in schema.objects(*schema.CANONICAL) if made.sort == "TABLE"]


def derived_names() -> list[str]:
    return [made.name for made in schema.objects(*schema.DERIVED)] + shadow_tables()


def fts_tables() -> list[str]:
    return [made.name for made in schema.objects(*schema.DERIVED) if "VIRTUAL" in made.sql]


def shadow_tables() -> list[str]:
    """The plain tables in which FTS5 keeps its indexes."""
    parts = ("data", "idx", "content", "docsize", "config")
    return [f"{name}_{part}" for name in fts_tables() for part in parts]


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
    yield from (
        it.name for it in schema.objects(*files) if _bare(actual.get(it.name)) != _bare(it.sql)
    )
    # How FTS5 spells its own tables is up to the SQLite that made them.
    yield from (name for name in shadow_tables() if files == schema.DERIVED and name not in actual)


def _bare(sql: object) -> list[str]:
    return re.findall(r"\w+|[^\s;]", re.sub(r"--.*", "", str(sql)))
