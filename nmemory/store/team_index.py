"""Keeps a search index, in a file beside the store, of the team notes in a checkout.

The file is never changed. An update is made on a copy in memory, which then replaces it, so
neither a reader nor a writer takes a lock. It may be deleted at any time.
"""

import json
import os
import re
import sqlite3
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from nmemory import __version__
from nmemory.store import index, labels, meta, schema
from nmemory.store.connection import StoreConnection, connect_immutable
from nmemory.store.transaction import IDS, Transaction
from nmemory.system import debug, scratch

_ENDING, _HASH = ".team-", "[0-9a-f]{32}"
# Of all checkouts, the indexes that were written last. Those of deleted worktrees drop out.
_KEPT = 24
_FILES = """CREATE TABLE files (name INTEGER PRIMARY KEY, version TEXT NOT NULL, saved INTEGER,
    digest TEXT NOT NULL, capsule INTEGER, problem TEXT, reach INTEGER, is_rule INTEGER)"""


class IndexedFile(NamedTuple):
    """What the index records of one team note's file: its hashes, its note and any problem."""

    # A hash, since a name holds the first words of a text that may have been forgotten.
    name: int
    version: str
    # A hash of all that it holds.
    saved: int | None = None
    # Of its note's text. Empty if the file has a problem.
    digest: str = ""
    # None if its note is not served.
    capsule: int | None = None
    problem: str | None = None
    # A hash of the labels that make it come unasked, if it has any, and whether it is a constraint.
    reach: int | None = None
    is_rule: bool = False


class IndexSummary(NamedTuple):
    """Hashes that tell if an index of team notes is up to date, and what it holds and skips."""

    # Hashes of what it was made from: the listing of the files, and the user's own copies of the
    # texts with these digests. The first is 0 if some file must be read again.
    listing: int
    own_copies: int
    digests: list[str]
    served: int
    # The number of each note that was edited in its file, with that of the user's original.
    edits: list[tuple[int, int]]
    # Why files are skipped, each with its place in the listing.
    problems: list[tuple[int, str]]
    # How many files there was no time to read.
    waiting: int
    # How many are not served because no trusted branch has them.
    untrusted: int


class TeamIndex:
    """The index file of one worktree's shared notes, open for reading or for an update."""

    def __init__(self, store: str, clone: str, worktree: str, project: str) -> None:
        self.project = project
        self._store, self._clone = store, clone
        self._path = f"{store}{_ENDING}{clone}-{worktree}"
        self._made_by = f"{__version__} {schema.FORMAT} {schema.INDEXED_BY} {project}"
        self._connection: StoreConnection | None = None
        # None if the file is missing, damaged or another version's.
        self.state = self._open(self._path)

    @property
    def tx(self) -> Transaction:
        assert self._connection
        return Transaction(self._connection)

    def begin(self) -> tuple[Transaction, dict[int, IndexedFile]]:
        """Copy the index to memory for an update, and return a transaction and the files in it."""
        # A new worktree starts from the index of another, which has mostly the same notes.
        copy = StoreConnection("file::memory:")
        if has_start := self.state or any(map(self._open, _paths(self._store, self._clone))):
            self.tx.copy_into(copy)
        self.close()
        self._connection, tx = copy, Transaction(copy)
        tx.run("BEGIN")
        if not has_start:
            schema.create(tx)
            tx.run(_FILES)
            meta.put(tx, "made_by", self._made_by)
        return tx, {file.name: file for file in tx.records(IndexedFile, "files")}

    def commit(self, tx: Transaction, files: Iterable[IndexedFile], state: IndexSummary) -> None:
        """End an update and replace the index file. If that fails, the copy serves this call."""
        tx.run("DELETE FROM files")
        tx.insert_many("files", [file._asdict() for file in files])
        meta.put(tx, "state", json.dumps(state))
        tx.run("COMMIT")
        if tx.forgot_capsules:
            tx.run("VACUUM")
        assert self._connection
        new_file = scratch.partial_file(self._path, self._store)
        with debug.ignoring(OSError, sqlite3.Error), new_file as partial:
            self._connection.copy_to(partial)
            scratch.publish(partial, self._path)
        _delete(_paths(self._store)[_KEPT:])

    def delete(self) -> None:
        _delete([self._path])

    def close(self) -> None:
        if self._connection:
            self._connection.close()

    def _open(self, path: str) -> IndexSummary | None:
        """Open an index file and return its summary, or None if this version cannot use it."""
        self.close()
        if not os.path.exists(path):
            return None
        with debug.ignoring(sqlite3.Error, TypeError, ValueError):
            self._connection = connect_immutable(path)
            if meta.get(self.tx, "made_by") == self._made_by:
                return IndexSummary(*json.loads(meta.get(self.tx, "state")))
        return None


def remove(tx: Transaction, numbers: Iterable[int]) -> None:
    """Delete shared notes from an index. Unlike a forget, this leaves no tombstone."""
    gone = list(numbers)
    index.remove(tx, *gone)
    for number in gone:
        labels.remove_wordings(tx, number)
    for table in ("attestations", "labels", "tagged"):
        tx.run(f"DELETE FROM {table} WHERE capsule IN {IDS}", ids=gone)
    tx.run(f"DELETE FROM capsules WHERE id IN {IDS}", ids=gone)
    tx.stale.update(gone)
    if gone:
        # A note that the team has deleted must leave the file's bytes too.
        index.scrub(tx)
        index.scrub(tx, "wording_search")
        tx.forgot_capsules = True


def delete_all(store: str, clone: str = "") -> None:
    """Delete a store's indexes of shared notes, or one clone's. Each is made again when needed."""
    _delete(_paths(store, clone))


def _paths(store: str, clone: str = "") -> list[str]:
    """Return the paths of the indexes beside a store, or of one clone's, the newest first."""
    (folder, name), written = os.path.split(store), {}
    with debug.ignoring(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if re.fullmatch(f"{re.escape(name + _ENDING)}{clone or _HASH}-{_HASH}", entry.name):
                with suppress(FileNotFoundError):
                    written[entry.path] = entry.stat().st_mtime_ns
    return sorted(written, key=written.__getitem__, reverse=True)


def _delete(paths: Iterable[str]) -> None:
    for path in paths:
        with debug.ignoring(OSError), suppress(FileNotFoundError):
            os.unlink(path)
