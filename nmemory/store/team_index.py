"""The index of one checkout's shared notes: a derived file with a store's tables, beside the store.

The file is never changed. An update is made on a copy in memory, which then replaces it, so
neither a reader nor a writer takes a lock. It may be deleted at any time.
"""

import os
import sqlite3
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from nmemory import __version__
from nmemory.store import meta, schema
from nmemory.store.connection import connect_immutable, connect_in_memory, copy_to
from nmemory.store.transaction import IDS, Transaction, listed

_ENDING = ".team-"
_FILES = """CREATE TABLE files (name INTEGER PRIMARY KEY, version TEXT NOT NULL,
    digest TEXT NOT NULL, capsule INTEGER, problem TEXT)"""


class File(NamedTuple):
    """What was found in a file when it was last read."""

    # A hash, since a name holds the first words of a text that may have been forgotten.
    name: int
    version: str
    # Of its text. Empty if the file has a problem.
    digest: str = ""
    # None if its note is not served.
    capsule: int | None = None
    problem: str | None = None


class TeamIndex:
    def __init__(self, store: str, checkout: str, project: str) -> None:
        self._store, self._path = store, f"{store}{_ENDING}{checkout}"
        self._made_by = f"{__version__} {schema.FORMAT} {schema.INDEXED_BY} {project}"
        self._connection: sqlite3.Connection | None = None
        self.files: dict[int, File] = {}
        # One that is missing, damaged or another version's counts as empty.
        with suppress(sqlite3.Error):
            self._connection = connect_immutable(self._path)
            if meta.get(self.tx, "made_by") == self._made_by:
                rows = self.tx.rows(f"SELECT {', '.join(File._fields)} FROM files")
                self.files = {row[0]: File._make(row) for row in rows}

    @property
    def tx(self) -> Transaction:
        assert self._connection
        return Transaction(self._connection)

    def begin(self) -> Transaction:
        """Goes on with a copy in memory, which can be written."""
        copy = connect_in_memory()
        if self._connection and self.files:
            self._connection.backup(copy)
        self.close()
        self._connection, tx = copy, Transaction(copy)
        tx.run("BEGIN")
        if not self.files:
            schema.create(tx)
            tx.run(_FILES)
            meta.put(tx, "made_by", self._made_by)
        return tx

    def commit(self, tx: Transaction) -> None:
        """If the file cannot be written, the copy still serves this call."""
        from nmemory import atomic_file

        tx.run("DELETE FROM files")
        tx.insert_many("files", [it._asdict() for it in self.files.values()])
        tx.run("COMMIT")
        assert self._connection
        with (
            suppress(OSError, sqlite3.Error),
            atomic_file.partial_file(self._path, self._store) as partial,
        ):
            copy_to(self._connection, partial)
            atomic_file.publish(partial, self._path)

    def delete(self) -> None:
        with suppress(OSError):
            os.unlink(self._path)

    def close(self) -> None:
        if self._connection:
            self._connection.close()


def remove(tx: Transaction, numbers: Iterable[int]) -> None:
    """Unlike a forgotten capsule, a note whose file is gone leaves no row."""
    from nmemory.store import index, wordings

    if not (gone := list(numbers)):
        return
    for number in gone:
        index.remove(tx, number)
        wordings.remove(tx, number)
    for table in ("attestations", "labels", "tagged"):
        tx.run(f"DELETE FROM {table} WHERE capsule IN {IDS}", listed(gone))
    tx.run(f"DELETE FROM capsules WHERE id IN {IDS}", listed(gone))
    tx.stale.update(gone)


def delete_all(store: str) -> None:
    """After a forget. Each index is made again when it is next needed, without that text."""
    folder, name = os.path.split(store)
    with suppress(OSError):
        for other in os.listdir(folder):
            if other.startswith(name + _ENDING):
                with suppress(FileNotFoundError):
                    os.unlink(os.path.join(folder, other))
