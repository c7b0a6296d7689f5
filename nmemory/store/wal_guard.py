"""Keeps a WAL with the file that it was written for.

SQLite finds a WAL by name alone. If another file is moved over a store that is open, or whose
server crashed, it would replay the old file's pages into the new one. So `<store>.lock` notes
which two files belong together.
"""

import fcntl
import os
from contextlib import suppress
from typing import NamedTuple

from nmemory.model.errors import NMemoryError


class Pair(NamedTuple):
    """The inode of a store and of its WAL; 0 for one that does not exist."""

    store: int
    wal: int


def pair_at(path: str) -> Pair:
    return Pair(inode(path), inode(f"{path}-wal"))


def inode(path: str) -> int:
    try:
        return os.stat(path).st_ino
    except FileNotFoundError:
        return 0


def record(path: str, pair: Pair) -> None:
    """A store that cannot be written needs no record."""
    if pair.wal and _recorded(path) != pair:
        with suppress(OSError):
            handle = os.open(f"{path}.lock", os.O_WRONLY | os.O_CREAT, 0o600)
            try:
                os.write(handle, b"%20d %20d\n" % pair)
            finally:
                os.close(handle)


def refuse_foreign(path: str) -> None:
    """Call it before opening. A WAL of another file is dropped if it is empty, and else refused."""
    present, recorded = pair_at(path), _recorded(path)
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


def detach(path: str, pair: Pair) -> None:
    """Frees the names of a pair's side files. Those who have them open can still use them."""
    with suppress(FileNotFoundError), open(f"{path}-wal", "rb") as held:
        # Of two processes that both noticed, the second must not remove the new file's WAL.
        fcntl.flock(held, fcntl.LOCK_EX)
        if inode(f"{path}-wal") == pair.wal:
            with suppress(FileNotFoundError):
                os.unlink(f"{path}-shm")
            os.unlink(f"{path}-wal")
            _clear(path)


def _clear(path: str) -> None:
    """An outdated record must go before a new WAL is made, which may get the old one's inode."""
    with suppress(OSError):
        os.truncate(f"{path}.lock", 0)


def _recorded(path: str) -> Pair | None:
    with suppress(OSError, ValueError, TypeError), open(f"{path}.lock", "rb") as file:
        return Pair(*map(int, file.read(64).split()))
    return None
