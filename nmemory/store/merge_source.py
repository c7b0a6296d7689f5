"""Another store's file, which is looked at and never changed."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Literal

from nmemory.records.errors import NMemoryError
from nmemory.records.tables import SYNCED
from nmemory.store import meta, schema, sync_records, wal_guard
from nmemory.store.connection import connect, consistent, uri_of
from nmemory.store.migrations import format2
from nmemory.store.sqlite_errors import fault, translated
from nmemory.store.transaction import Transaction

Sort = Literal["store", "mirror", "rust", "empty", "text"]


@contextmanager
def reading(path: str, shown: str) -> Iterator[Transaction]:
    """One consistent view. Errors name the file as `shown`."""
    path = os.path.realpath(path)
    with translated(shown):
        if has_side_files := any(os.path.exists(path + end) for end in ("-wal", "-journal")):
            wal_guard.refuse_foreign(path)
        # A read-only connection leaves the side files that it makes; a writable one removes
        # them, but would also fold in any that were there before.
        connection = connect(path, read_only=has_side_files)
        with closing(connection), consistent(connection):
            tx = Transaction(connection)
            tx.run("BEGIN")
            if tx.value("PRAGMA application_id") == schema.APPLICATION_ID:
                format2.add_stand_ins(tx, shown)
            tx.run("PRAGMA query_only = ON")
            yield tx


def sort_of(path: str, shown: str) -> Sort:
    """SQLite is asked, since a plain open and close would drop this process's locks on a store."""
    with translated(shown):
        size = os.path.getsize(path)
    if size < 100:
        return "text" if size else "empty"
    try:
        with reading(path, shown) as tx:
            if found := schema.format_of(tx, shown):
                return "mirror" if meta.is_mirror(tx) else "store"
            return "empty" if found is None else "rust"
    except NMemoryError as error:
        if getattr(error.__cause__, "sqlite_errorcode", None) == sqlite3.SQLITE_NOTADB:
            return "text"
        raise


def verify(path: str, shown: str) -> None:
    """Reads every page, to find out a copy that is torn or damaged."""
    with reading(path, shown) as tx:
        if (verdict := tx.value("PRAGMA quick_check(1)")) != "ok":
            raise fault("store_damaged", shown, " ".join(verdict.split()))


def news(path: str, ours: str, shown: str) -> dict[str, list[int]]:
    """By type, the numbers of the records in one store that the other may lack.

    It has its own connection, which ends before the merge writes: without a WAL, a reader of
    `ours` would block the commit.
    """
    with reading(path, shown) as tx:
        tx.run("ATTACH ? AS ours", (f"{uri_of(ours)}?mode=ro",))
        return {sort: sync_records.differing(tx, sort) for sort in SYNCED}
