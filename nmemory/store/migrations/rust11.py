"""Converts a store of the Rust nMEMORY (schema 11): in place after a backup, or into a copy."""

import filecmp
import logging
import os
from contextlib import closing, suppress
from itertools import count

from nmemory.store import derived, erasure, schema
from nmemory.store.connection import connect, copy_to, create_file
from nmemory.store.errors import fault, translated
from nmemory.store.rust_records import RustRecords
from nmemory.store.transaction import Transaction

_log = logging.getLogger("nmemory")


def convert(tx: Transaction, path: str) -> None:
    """Replaces the file's tables inside `tx`, so a crash at any point leaves the Rust store."""
    backup = _back_up(path)
    # A virtual table goes first, and takes its shadow tables along.
    tables = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
    for name in tx.column(f"{tables} ORDER BY rootpage"):
        tx.run('DROP TABLE IF EXISTS "{}"'.format(name.replace('"', '""')))
    _fill(tx, backup, path)
    # The old index may still spell words that were forgotten, and its pages are now free.
    erasure.ask_for_rewrite(tx)
    _log.warning("nmemory: converting the Rust store %s; the original is kept as %s", path, backup)


def converted_copy(path: str, destination: str) -> None:
    """Writes the converted store to a new file. The same records get the same stamps and uids."""
    with translated(destination):
        create_file(destination)
        with closing(connect(destination)) as connection:
            connection.execute("BEGIN")
            _fill(Transaction(connection), path, path)
            connection.commit()


def _fill(tx: Transaction, source: str, shown_as: str) -> None:
    schema.create(tx)
    with translated(shown_as), closing(connect(source, read_only=True)) as connection:
        connection.execute("BEGIN")
        try:
            broken = RustRecords(Transaction(connection), tx).copy()
            derived.settle(tx)
        except (ValueError, KeyError, TypeError) as error:
            detail = f"a record cannot be converted: {error!r}; the file was not changed"
            raise fault("store_damaged", shown_as, detail) from error
    if broken is not None:
        _log.warning("nmemory: the audit chain of %s was broken at row %d", shown_as, broken)


def _back_up(path: str) -> str:
    """A whole copy beside the store, commits in its WAL included. It replaces no other backup."""
    partial = f"{path}.schema11.partial"
    for leftover in (partial, f"{partial}-journal", f"{partial}-wal", f"{partial}-shm"):
        with suppress(FileNotFoundError):
            os.unlink(leftover)
    with closing(connect(path, read_only=True)) as connection:
        copy_to(connection, partial)
    names = (f"{path}.schema11{f'.{n}' if n > 1 else ''}.bak" for n in count(1))
    backup = next(n for n in names if not os.path.exists(n) or filecmp.cmp(n, partial, False))
    os.replace(partial, backup)
    folder = os.open(os.path.dirname(path), os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
    return backup
