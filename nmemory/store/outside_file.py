"""Reads another SQLite file, such as a merge's source or a database to import, without change."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import Any, Literal

from nmemory.records.errors import NMemoryError
from nmemory.records.tables import SYNCED
from nmemory.store import connection, meta, schema, sync_records, wal_guard
from nmemory.store.connection import connect, store_error, translated
from nmemory.store.transaction import Transaction
from nmemory.system import scratch
from nmemory.system.slash_paths import realpath

# An old mirror has an earlier format. Any Rust file counts as one, since Rust marked no mirrors.
Sort = Literal["store", "mirror", "old mirror", "empty", "text"]


@contextmanager
def reading(path: str, shown: str) -> Iterator[Transaction]:
    """Yield one consistent, read-only view of any SQLite file. Errors name it as `shown`."""
    path = realpath(path)
    with translated(shown):
        if has_side_files := bool(connection.side_files(path)):
            wal_guard.refuse_foreign(path)
        # A read-only connection leaves the side files that it makes; a writable one removes
        # them, but would also fold in any that were there before.
        opened = connect(path, read_only=has_side_files)
        with closing(opened), opened.view():
            tx = Transaction(opened)
            tx.run("PRAGMA query_only = ON")
            yield tx


@contextmanager
def upgraded(path: str, shown: str, ours: str) -> Iterator[tuple[str, int]]:
    """Yield a path at which a store is readable in the current format, and its original format.

    For an earlier format, that is a temporary copy, which the store `ours` cleans up after a kill.
    """
    with ExitStack() as stack:
        with reading(path, shown) as tx:
            file_format = schema.format_of(tx, shown) or 0
            if file_format != schema.FORMAT:
                from nmemory.store import upgrade

                path = os.path.join(stack.enter_context(scratch.folder(ours)), "copy")
                connection.create_file(path)
                with closing(connect(path)) as copy:
                    upgrade.copy_upgraded(tx, copy, shown, with_index=False)
        yield path, file_format


def sort_of(path: str, shown: str) -> Sort:
    """Classify a file as a store, a sync mirror (current or old format), empty, or not SQLite."""
    # SQLite is asked, since a plain open and close would drop this process's locks on a store.
    with translated(shown):
        size = os.path.getsize(path)
    if size < 100:
        return "text" if size else "empty"
    try:
        with reading(path, shown) as tx:
            file_format = schema.format_of(tx, shown)
            if file_format is None:
                return "empty"
            if file_format != schema.RUST and not meta.is_mirror(tx):
                return "store"
            return "mirror" if file_format == schema.FORMAT else "old mirror"
    except NMemoryError as error:
        if getattr(error.__cause__, "sqlite_errorcode", None) == sqlite3.SQLITE_NOTADB:
            return "text"
        raise


def verify(path: str, shown: str) -> None:
    """Read every page of a SQLite file, and raise if it is torn or damaged."""
    with reading(path, shown) as tx:
        if (verdict := tx.value("PRAGMA quick_check(1)")) != "ok":
            raise store_error("store_damaged", shown, " ".join(verdict.split()))


def differing_records(path: str, ours: str, shown: str) -> dict[str, list[int]]:
    """Compare two store files, and return by type the first's records that `ours` may lack."""
    # It has its own connection, which ends before the merge writes: without a WAL, a reader of
    # `ours` would block the commit.
    with reading(path, shown) as tx:
        tx.run("ATTACH ? AS ours", (f"{connection.uri_of(ours)}?mode=ro",))
        return {sort: sync_records.differing(tx, sort) for sort in SYNCED}


def read_tables(path: str, *names: str) -> dict[str, list[dict[str, Any]]]:
    """Read the named tables of another program's SQLite file as dicts, skipping missing tables."""
    try:
        with reading(path, path) as tx:
            return {
                name: list(map(vars, tx.named_rows(f"SELECT * FROM {name} NOT INDEXED")))
                for name in filter(tx.columns_of, names)
            }
    except NMemoryError as error:
        message = f"{path} is not a database that can be read ({error.__cause__})."
        raise NMemoryError("unreadable_file", message, "Import that program's export.") from error


def has_table(path: str, name: str) -> bool:
    with suppress(NMemoryError), reading(path, path) as tx:
        return bool(tx.columns_of(name))
    return False
