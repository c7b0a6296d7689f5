"""Keeps `<store>.lock`, which guards the WAL in two ways.

Every write and checkpoint holds the lock. SQLite's own ends at COMMIT, and before 3.51.3 a
checkpoint that races another connection's commit can corrupt the file.

The file also notes which WAL belongs to which store. SQLite finds a WAL by name alone, and would
replay it into another file that was moved over a store that is open, or whose server crashed.
"""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from nmemory.records.errors import NMemoryError
from nmemory.store.connection import store_error
from nmemory.system import debug, os_calls


class Inodes(NamedTuple):
    """The inodes of a store and of its WAL, with 0 for one that does not exist."""

    store: int
    wal: int


def wait_for(attempt: Callable[[], bool], patience: float, path: str) -> None:
    """Call `attempt` until it returns true, or raise `store_busy` after `patience` seconds."""
    deadline = time.monotonic() + patience
    while not attempt():
        if time.monotonic() >= deadline:
            raise store_error("store_busy", path, "another write is in progress")
        time.sleep(0.002)


@contextmanager
def write_lock(path: str, patience: float) -> Iterator[None]:
    """Hold the lock that every write and checkpoint needs, waiting for it so many seconds."""
    handle = os.open(f"{path}.lock", os.O_RDWR | os.O_CREAT, 0o600)
    try:
        wait_for(lambda: os_calls.lock(handle, wait=False), patience, path)
        yield
    finally:
        os.close(handle)


def inode(path: str) -> int:
    """Return a file's inode, or 0 if it does not exist."""
    try:
        return os.stat(path).st_ino
    except FileNotFoundError:
        return 0


def record(path: str, pair: Inodes) -> None:
    """Write the inodes of a store and its WAL to the lock file, ignoring any failure."""
    if pair.wal and _recorded(path) != pair:
        with debug.ignoring(OSError):
            handle = os_calls.open_private(f"{path}.lock", os.O_WRONLY | os.O_CREAT)
            with open(handle, "wb") as file:
                file.write(b"%20d %20d\n" % pair)


def refuse_foreign(path: str) -> None:
    """Raise if a store about to be opened has another file's WAL. Drop such a WAL if empty."""
    present, recorded = Inodes(inode(path), inode(f"{path}-wal")), _recorded(path)
    if recorded is None or present.store == recorded.store:
        return
    with suppress(FileNotFoundError):
        if present.wal == recorded.wal and os.path.getsize(f"{path}-wal"):
            raise NMemoryError(
                "store_replaced",
                f"{path} was replaced or deleted, and its -wal holds changes to the old file.",
                "Stop the servers that use it, which saves the old file's records beside it. If "
                "none runs, delete the -wal and -shm files; or the .lock file, if the -wal did "
                "come with this store.",
            )
    if present.wal == recorded.wal:
        detach(path, recorded)
    else:
        _clear(path)


def detach(path: str, pair: Inodes) -> None:
    """Unlink a store's -wal and -shm files. Processes that have them open can still use them."""
    with suppress(FileNotFoundError), open(f"{path}-wal", "rb") as wal:
        # Of two processes that both noticed, the second must not remove the new file's WAL.
        os_calls.lock(wal.fileno(), wait=True)
        if inode(f"{path}-wal") == pair.wal:
            with suppress(FileNotFoundError):
                os.unlink(f"{path}-shm")
            os_calls.unlink_open(wal)
            _clear(path)


def _clear(path: str) -> None:
    """Empty the lock file, which says which WAL is the store's, before a new WAL is made."""
    with debug.ignoring(OSError):
        os.truncate(f"{path}.lock", 0)


def _recorded(path: str) -> Inodes | None:
    with suppress(OSError, ValueError, TypeError), open(f"{path}.lock", "rb") as file:
        return Inodes(*map(int, file.read(128).split()))
    return None
