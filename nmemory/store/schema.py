"""The file format: what marks a file as a store, and the tables that a new one gets."""

import os
import sqlite3
from collections.abc import Iterator

from nmemory.model.errors import NMemoryError
from nmemory.store import meta
from nmemory.store.transaction import Transaction

APPLICATION_ID = int.from_bytes(b"nMEM")
FORMAT = 1
RUST_SCHEMA = 11
# The Rust program shares our default path, and would "upgrade" a file whose version is below 11.
USER_VERSION = 1000 + FORMAT
# Raised when the word splitter changes. A store indexed by another version is indexed again.
INDEX_VERSION = 1

CANONICAL = ("shared", "turns", "local")
DERIVED = ("index", "state")


def identify(tx: Transaction, path: str) -> str:
    """Whether the file is `ours`, `empty` or a `rust` store. Anything else is refused."""
    application = tx.value("PRAGMA application_id")
    version = tx.value("PRAGMA user_version")
    if application == APPLICATION_ID and version == USER_VERSION:
        return "ours"
    if application == APPLICATION_ID:
        raise NMemoryError(
            "newer_store",
            f"{path} has user_version {version}; this nMEMORY reads {USER_VERSION}.",
            "Upgrade nMEMORY on this machine. The file was not changed.",
        )
    tables = set(tx.column("SELECT name FROM sqlite_master"))
    if not (application or version or tables):
        return "empty"
    if not application and {"capsules", "audit_events"} <= tables:
        if version == RUST_SCHEMA:
            return "rust"
        raise NMemoryError(
            "unsupported_store",
            f"{path} is a Rust nMEMORY store of schema {version}; only {RUST_SCHEMA} converts.",
            "Open an older store once with Rust nMEMORY 0.1.2, which upgrades it. "
            "The file was not changed.",
        )
    raise NMemoryError(
        "foreign_store",
        f"{path} is another program's SQLite database.",
        "Point --db at an nMEMORY store or a new path. The file was not changed.",
    )


def create(tx: Transaction) -> None:
    for name in CANONICAL + DERIVED:
        for statement in statements(name):
            tx.run(statement)
    meta.put(tx, "uid", os.urandom(16).hex())
    meta.put(tx, "index_version", INDEX_VERSION)
    tx.run(f"PRAGMA application_id = {APPLICATION_ID}")
    tx.run(f"PRAGMA user_version = {USER_VERSION}")


def statements(name: str) -> Iterator[str]:
    """The statements of one file in sql/. `executescript` would commit the transaction."""
    statement = ""
    with open(f"{os.path.dirname(__file__)}/sql/{name}.sql", encoding="utf-8") as script:
        for line in script:
            statement += line
            if sqlite3.complete_statement(statement):
                yield statement
                statement = ""
