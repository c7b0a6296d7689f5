"""Opens a store file, and runs reads and writes on it as whole transactions."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import Literal

from nmemory.records.errors import NMemoryError
from nmemory.records.limits import PATIENCE_SECONDS
from nmemory.store import meta, schema, wal_guard
from nmemory.store.connection import StoreConnection, connect, create_file, store_error, translated
from nmemory.store.transaction import Transaction
from nmemory.store.wal_guard import wait_for, write_lock
from nmemory.system import debug, os_calls, scratch
from nmemory.system.slash_paths import realpath

# own: creates the file if it is missing, and migrates or reindexes it if it needs that.
# visit: for a quick look. A missing file reads as empty, and an outdated one stays as it is.
# read: another store, which must exist and is never written.
# push: as own, but it may write to a mirror, and a file that it creates is one.
# scratch: as own, for a throwaway copy that needs no backup.
Mode = Literal["own", "visit", "read", "push", "scratch"]
# With less free space than this, a disk counts as full.
LEAST_FREE_BYTES = 1 << 20


class Store:
    """One SQLite file, opened at first use. It serves one thread at a time."""

    def __init__(self, path: str, mode: Mode = "own", journal: str = "wal") -> None:
        # Through a link, the lock and the key must still be those beside the real file.
        self.path = realpath(path)
        self.mode = mode
        self.journal = journal
        self.patience = PATIENCE_SECONDS
        # Breaks ties between stamps. A copied file must not inherit it, so it is never stored.
        self.writer = os.urandom(6).hex()
        # Whether forgotten text may still be in the file's bytes after the last write.
        self.erasure_pending = False
        self._connection: StoreConnection | None = None
        # The files that the connection has open; None while it stands in for a missing store.
        self._files: wal_guard.Inodes | None = None
        # Whether the file had an earlier format or another version's index, when last seen.
        self.is_outdated = False
        # What is read in place of an outdated file, by that file's `data_version` when copied.
        self._upgraded: dict[int, StoreConnection] = {}
        self._kept: dict[type, object] = {}
        # How many capsules were added or reworded since a model last encoded them.
        self.new_texts = 0

    @property
    def is_on_disk(self) -> bool:
        """Return whether the opened path holds a store, and is not missing or empty."""
        return self._files is not None

    def open(self) -> StoreConnection:
        """Return the connection to the store, first opening and upgrading its file if need be."""
        with translated(self.path):
            if self._connection and self._connection.obstacle:
                if not self._connection.in_transaction:
                    self._disconnect()
            elif self._connection and self._files is None and os.path.exists(self.path):
                self._disconnect()
            elif self._connection:
                self._refuse_replaced(self._connection)
            if self._connection:
                return self._connection
            connection = self._connection = self._connect()
        if self.is_outdated and self.mode not in ("visit", "read") and not connection.obstacle:
            # If it cannot be written, a copy is read, and a write says why.
            with debug.ignoring(NMemoryError), self.write():
                pass
        return connection

    @contextmanager
    def read(self) -> Iterator[Transaction]:
        """Yield one consistent view of the store, without waiting for a writer."""
        # An outdated file that was not upgraded is read through an upgraded temporary copy.
        # Another's store is opened anew for each call, so a large one is searched in place, by its
        # own index.
        with self._view() as tx:
            self.is_outdated = self.is_outdated and schema.is_outdated(tx, self.path)
            yield self._upgraded_view(tx, in_place=self.mode == "read") if self.is_outdated else tx

    @contextmanager
    def write(self) -> Iterator[Transaction]:
        """Yield a write transaction, which commits whole and durably or not at all.

        The commit updates the derived tables, and erases any forgotten text from the file.
        """
        from nmemory.store import derived, erasure, team_index

        connection = self.open()
        with translated(self.path), self._locked(connection):
            if self.is_outdated:
                self._drop_upgraded_copy()
                self._migrate(connection)
            with self._transaction(connection) as tx:
                self._refuse_unwritable(tx)
                # A repair comes as a visit, and rebuilds with care what may be torn.
                if self.mode != "visit" and not schema.is_indexed(tx):
                    derived.rebuild(tx)
                unfinished = erasure.is_pending(tx)
                yield tx
                derived.settle(tx)
                must_erase = bool(unfinished or tx.forgotten or tx.erases_later)
                traces = erasure.begin(tx) if must_erase and schema.is_indexed(tx) else set()
            # A file swapped in mid-write does not hold this commit: never acknowledge it.
            self._refuse_replaced(connection)
            self.is_outdated &= self.mode == "visit"
            self.new_texts += tx.new_texts
            if unfinished or tx.forgot_capsules:
                team_index.delete_all(self.path)
            self.erasure_pending = must_erase
            if must_erase and not tx.erases_later:
                sought = None if unfinished else traces
                self.erasure_pending = not erasure.finish(connection, self.path, sought)
            if must_erase:
                scratch.clear(self.path)

    def try_write(self) -> None:
        """Test that the store can be written, by taking its write locks, and raise if not."""
        connection = self.open()
        with translated(self.path), self._locked(connection), self._transaction(connection):
            pass

    def note(self, record: Callable[[Transaction], None]) -> bool:
        """Try an optional write, with no wait, fsync or error, and return whether it was made."""
        connection = self._connection
        if connection is None or self._files is None or self.mode == "read" or self.is_outdated:
            return False
        lock = self._locked(connection, optional=True)
        with debug.ignoring(NMemoryError), translated(self.path), lock:
            with self._transaction(connection, optional=True) as tx:
                self._refuse_unwritable(tx)
                record(tx)
            return True
        return False

    def copy_to(self, path: str) -> None:
        """Write a consistent copy of the store to a new file, even while others write."""
        with translated(path):
            self.open().copy_to(path)

    @contextmanager
    def private_copy(self) -> Iterator[Transaction]:
        """Yield a temporary copy of the store, which may be examined and altered."""
        with translated(self.path), closing(StoreConnection()) as copy:
            copy.text_factory = _text_or_bytes
            # An audit must see the file's own pages, unless they are another program's.
            with self._view() as tx:
                is_rust = schema.format_of(tx, self.path) == schema.RUST
                (self._upgraded_view(tx) if is_rust else tx).copy_into(copy)
            yield Transaction(copy)

    def close(self) -> None:
        """Close the store. If its file was replaced meanwhile, first copy it to a rescue file."""
        if self._connection and not self._connection.obstacle:
            with debug.ignoring(NMemoryError), translated(self.path):
                # A file that was only deleted is not brought back behind its owner's back.
                self._refuse_replaced(self._connection, rescue=os.path.exists(self.path))
        self._disconnect()

    @contextmanager
    def _view(self) -> Iterator[Transaction]:
        """Yield one consistent view of the file itself, whatever its format."""
        connection = self.open()
        with translated(self.path), connection.view():
            yield Transaction(connection, self._kept)

    def _upgraded_view(self, tx: Transaction, *, in_place: bool = False) -> Transaction:
        """Return a transaction that reads an outdated store in the present format."""
        from nmemory.store import upgrade

        if in_place and upgrade.add_stand_ins(tx):
            return tx
        version = tx.value("PRAGMA data_version")
        if version not in self._upgraded:
            self._drop_upgraded_copy()
            with ExitStack() as on_error:
                copy = on_error.enter_context(closing(StoreConnection()))
                upgrade.copy_upgraded(tx, copy, self.path, with_index=True)
                on_error.pop_all()
            self._upgraded[version] = copy
        return Transaction(self._upgraded[version], self._kept)

    def _drop_upgraded_copy(self) -> None:
        while self._upgraded:
            self._upgraded.popitem()[1].close()

    def _disconnect(self) -> None:
        self._drop_upgraded_copy()
        if self._connection is not None:
            self._connection.close()
        self._connection = self._files = None
        self._kept.clear()

    def _connect(self) -> StoreConnection:
        """Connect to the file, creating it if the mode allows, or else to an empty store."""
        wal_guard.refuse_foreign(self.path)
        if self.mode in ("own", "push"):
            scratch.clear(self.path)
        if not os.path.exists(self.path):
            if self.mode == "visit":
                return _empty_store()
            if self.mode == "read":
                raise NMemoryError("no_store", f"{self.path} does not exist.", "Check the path.")
            # Only a file that this call made is opened: closing another would drop SQLite's locks.
            with suppress(FileExistsError):
                create_file(self.path)
        elif not os.path.isfile(self.path):
            raise NMemoryError("no_store", f"{self.path} is not a file.", "Name the store's file.")
        inode = wal_guard.inode(self.path)
        connection = connect(self.path, read_only=self.mode == "read")
        with ExitStack() as unless_kept:
            unless_kept.callback(connection.close)
            if not self._prepare(connection):
                return _empty_store()
            unless_kept.pop_all()
        self._files = wal_guard.Inodes(inode, wal_guard.inode(f"{self.path}-wal"))
        if self.mode != "read":
            wal_guard.record(self.path, self._files)
        return connection

    def _prepare(self, connection: StoreConnection) -> bool:
        """Set up a new connection's tables and journal mode, and return whether it has a store."""
        tx = Transaction(connection)
        with connection.view():
            file_format = schema.format_of(tx, self.path)
            is_mirror = bool(file_format) and meta.is_mirror(tx)
            self.is_outdated = file_format is not None and schema.is_outdated(tx, self.path)
        if self.mode in ("visit", "read"):
            return file_format is not None
        if not file_format:
            with self._locked(connection):
                self._migrate(connection)
                for name in (self.path, f"{self.path}-wal", f"{self.path}-shm"):
                    with debug.ignoring(PermissionError), suppress(FileNotFoundError):
                        os.chmod(name, 0o600)
        if self.mode != "push" and not is_mirror:
            self._set_journal(connection)
            # After a switch to WAL, it is the next read that makes the file.
            tx.value("PRAGMA schema_version")
        return True

    def _migrate(self, connection: StoreConnection) -> None:
        """Give an empty or older file the present format. The caller holds the write lock."""
        with self._transaction(connection) as tx:
            # Another process may have done the work while this one waited for the lock.
            file_format = schema.format_of(tx, self.path)
            if file_format is None:
                schema.create(tx)
                if self.mode == "push":
                    meta.put(tx, "role", "mirror")
            elif file_format != schema.FORMAT:
                from nmemory.store import upgrade

                if is_mirror := file_format != schema.RUST and meta.is_mirror(tx):
                    self._refuse_unwritable(tx)
                # A backup of a mirror or a scratch copy would only keep forgotten text.
                keep_backup = not is_mirror and self.mode != "scratch"
                upgrade.upgrade_file(tx, self.path, keep_backup=keep_backup)

    def _refuse_unwritable(self, tx: Transaction) -> None:
        """Raise if the format is too new, or if anything but a push writes the shared sync copy."""
        schema.format_of(tx, self.path)
        if self.mode != "push" and meta.is_mirror(tx):
            message = f"{self.path} is a sync mirror, which the next push replaces."
            hint = "Keep your own store elsewhere, and fill it with `nmemory sync --remote`."
            raise NMemoryError("store_is_mirror", message, hint)

    def _set_journal(self, connection: StoreConnection) -> None:
        """Switch the file to the configured journal mode, if it can be written."""
        if connection.execute("PRAGMA journal_mode").fetchone()[0] == self.journal:
            return
        # A file that cannot be written can still be read, in whichever mode it has.
        folder = os.path.dirname(self.path)
        is_writable = os.access(self.path, os.W_OK) and os.access(folder, os.W_OK)
        if is_writable and os_calls.free_bytes(self.path) >= LEAST_FREE_BYTES:
            # The switch ignores the busy timeout, so it is tried until it goes through.
            switch = f"PRAGMA journal_mode = {self.journal}"
            wait_for(lambda: connection.try_briefly(switch), self.patience, self.path)

    @contextmanager
    def _locked(self, connection: StoreConnection, optional: bool = False) -> Iterator[None]:
        """Hold the write lock, or raise if this store cannot be written or stays busy."""
        if self.mode == "read" or (self._connection is connection and self._files is None):
            hint = "Check the path. `nmemory remember` or the server creates a new store."
            raise NMemoryError("no_store", f"{self.path} is not open for writing.", hint)
        if connection.obstacle:
            code, cause = connection.obstacle
            raise store_error(code, self.path, cause)
        with write_lock(self.path, 0 if optional else self.patience):
            yield

    @contextmanager
    def _transaction(
        self, connection: StoreConnection, optional: bool = False
    ) -> Iterator[Transaction]:
        """Run the block in one SQLite write transaction. The caller holds the write lock."""
        # EXTRA also syncs the folder after a rollback journal is deleted; in WAL it is FULL.
        connection.execute(f"PRAGMA synchronous = {'NORMAL' if optional else 'EXTRA'}")
        try:
            if optional:
                # It reads before it writes, and SQLite then never waits for the lock.
                connection.execute("BEGIN")
            else:
                begin = "BEGIN IMMEDIATE"
                wait_for(lambda: connection.try_briefly(begin), self.patience, self.path)
            yield Transaction(connection)
            connection.execute("COMMIT")
        finally:
            connection.rollback()

    def _refuse_replaced(self, connection: StoreConnection, *, rescue: bool = True) -> None:
        """Raise if the open file was replaced or deleted, first copying it to a rescue file."""
        if self._files is None or wal_guard.inode(self.path) == self._files.store:
            return
        hint = "The next call opens the file that is there now."
        try:
            if self.mode != "read":
                # The old file may only have been moved, and must then be whole where it went.
                connection.checkpoint()
                wal_guard.detach(self.path, self._files)
            if self.mode != "read" and rescue:
                rescued = f"{self.path}.rescued-{os.urandom(4).hex()}"
                with scratch.partial_file(rescued, self.path) as partial:
                    connection.copy_to(partial)
                    scratch.publish(partial, rescued)
                hint += (
                    f" To keep what the old one held, run `nmemory merge --from {rescued}`."
                    " Its local-only notes stay in that file."
                )
        finally:
            self._disconnect()
        message = f"{self.path} was replaced or deleted while it was open."
        raise NMemoryError("store_replaced", message, hint)


def _empty_store() -> StoreConnection:
    """Return a temporary store with no records, to be read in place of a missing one."""
    connection = StoreConnection()
    schema.create(Transaction(connection))
    return connection


def _text_or_bytes(raw: bytes) -> str | bytes:
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return raw
