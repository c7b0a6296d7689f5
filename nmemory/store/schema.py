"""Defines the file format: what marks a file as a store, and the tables that a new one gets."""

import os
import re
import sqlite3
from collections.abc import Iterator
from typing import NamedTuple

from nmemory.records.errors import NMemoryError
from nmemory.store import meta
from nmemory.store.transaction import Transaction
from nmemory.text import words

APPLICATION_ID = int.from_bytes(b"nMEM")
FORMAT = 3
# A store of the Rust nMEMORY, of one of these schemas, counts as format 0.
RUST, RUST_SCHEMAS = 0, range(11, 22)
# The Rust program shares our default path, and would "upgrade" a file whose version is below 11.
VERSION_OFFSET = 1000
# Raise it when the word splitter or a derived table changes: every store is then indexed again.
INDEX_VERSION = 7
INDEXED_BY: dict[str, str | int] = {
    "index_version": INDEX_VERSION,
    "stemmer": words.STEMMER_VERSION,
}

CANONICAL = ("shared", "turns", "local")
# A plain table must be made last: after a view, SQLite 3.40's integrity check misses lost pages.
DERIVED = ("state", "index")

_CREATE = r"(?m)^CREATE (?:VIRTUAL )?(\w+) (\w+)(?:\s[\w\s]*?\bON (\w+))?"


class SchemaObject(NamedTuple):
    """One table, view, index or trigger in sql/, with the statement that creates it."""

    sort: str
    name: str
    table: str
    sql: str


def format_of(tx: Transaction, path: str) -> int | None:
    """Return a file's format number, or None if it is empty. Raise if it cannot be read here."""
    application = tx.value("PRAGMA application_id")
    version: int = tx.value("PRAGMA user_version")
    if application == APPLICATION_ID:
        if 1 <= (number := version - VERSION_OFFSET) <= FORMAT:
            return number
        message = f"{path} has format {number}; this nMEMORY reads up to {FORMAT}."
        raise _refusal("newer_store", message, "Upgrade nMEMORY on this machine.")
    tables = set(tx.column("SELECT name FROM sqlite_master"))
    if not (application or version or tables):
        return None
    if application or not {"capsules", "audit_events"} <= tables:
        message = f"{path} is another program's SQLite database."
        raise _refusal("foreign_store", message, "Point --db at an nMEMORY store or a new path.")
    if version in RUST_SCHEMAS:
        return RUST
    hint = "Open it once with Rust nMEMORY 0.1.2, which upgrades it."
    # The successor of the Rust program counts its schemas from 1 again.
    if version > RUST_SCHEMAS[-1] or "verification_events" in tables:
        hint = (
            "It is from a later program than Rust nMEMORY 0.3.0. "
            "Keep that program for this file, and give this one another --db."
        )
    message = f"{path} is another nMEMORY's store, of schema {version}; only 11 to 21 convert."
    raise _refusal("unsupported_store", message, hint)


def _refusal(code: str, message: str, hint: str) -> NMemoryError:
    return NMemoryError(code, message, f"{hint} The file was not changed.")


def create(tx: Transaction) -> None:
    """Make an empty database a store of the present format."""
    for statement in objects(*CANONICAL, *DERIVED):
        tx.run(statement.sql)
    meta.put(tx, "uid", os.urandom(16).hex())
    tx.run(f"PRAGMA application_id = {APPLICATION_ID}")
    tx.run(f"PRAGMA user_version = {VERSION_OFFSET + FORMAT}")
    mark_indexed(tx)


def mark_indexed(tx: Transaction) -> None:
    for name, value in INDEXED_BY.items():
        meta.put(tx, name, value)


def mark_unindexed(tx: Transaction) -> None:
    """Flag the search index and other derived tables for a rebuild at the next open or write."""
    meta.put(tx, "index_version", 0)


def is_outdated(tx: Transaction, path: str) -> bool:
    """Return whether a store has an earlier format, or indexes that another version built."""
    return format_of(tx, path) != FORMAT or not is_indexed(tx)


def is_indexed(tx: Transaction) -> bool:
    """Return whether this version, with this stemmer, built the search index and like tables."""
    return all(meta.get(tx, name) == value for name, value in INDEXED_BY.items())


def is_searchable(tx: Transaction) -> bool:
    """Return whether a store's index, even an earlier version's, can be searched as it is."""
    has_our_stems = meta.get(tx, "stemmer") in (None, words.STEMMER_VERSION)
    return has_our_stems and meta.get(tx, "index_version") in range(1, INDEX_VERSION + 1)


def objects(*files: str) -> Iterator[SchemaObject]:
    """Yield each CREATE statement of the named files in sql/, with the name of what it makes."""
    for name in files:
        statement = ""
        with open(f"{os.path.dirname(__file__)}/sql/{name}.sql", encoding="utf-8") as script:
            for line in script:
                statement += line
                head = sqlite3.complete_statement(statement) and re.search(_CREATE, statement)
                if head:
                    sort, made, table = head.groups()
                    yield SchemaObject(sort, made, table or made, statement[head.start() :])
                    statement = ""
