"""Turns what SQLite and the file system report into errors that say what to do."""

import errno
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from nmemory.records.errors import NMemoryError

_BY_SQLITE_CODE = {
    sqlite3.SQLITE_BUSY: "store_busy",
    sqlite3.SQLITE_LOCKED: "store_busy",
    sqlite3.SQLITE_PROTOCOL: "store_busy",
    sqlite3.SQLITE_FULL: "disk_full",
    sqlite3.SQLITE_IOERR_SHMSIZE: "disk_full",
    sqlite3.SQLITE_READONLY: "store_read_only",
    sqlite3.SQLITE_PERM: "store_read_only",
    sqlite3.SQLITE_NOTADB: "foreign_store",
    sqlite3.SQLITE_CANTOPEN: "store_unavailable",
    sqlite3.SQLITE_IOERR: "store_unavailable",
}
_BY_ERRNO = {
    errno.ENOSPC: "disk_full",
    errno.EDQUOT: "disk_full",
    errno.EROFS: "store_read_only",
    errno.EACCES: "store_read_only",
    errno.EPERM: "store_read_only",
}
_WORDING = {
    "store_busy": ("is locked by another process", "Nothing was saved. Try again in a moment."),
    "disk_full": ("is on a full disk", "Nothing was saved. Free some space and try again."),
    "store_read_only": (
        "cannot be written",
        "Nothing was saved. Give this user write access to the file and its folder.",
    ),
    "foreign_store": (
        "is not an SQLite database, or its header is damaged",
        "Point --db at an nMEMORY store, or restore a backup. The file was not changed.",
    ),
    "store_unavailable": (
        "cannot be read or written",
        "Nothing was saved. Check the path, its permissions and the free space on its disk.",
    ),
    "store_damaged": (
        "is damaged",
        "Run `nmemory check --repair`; if damage remains, restore a backup.",
    ),
}


def store_error(code: str, path: str, detail: object) -> NMemoryError:
    """Return the error of this code for a store, with its usual message and hint."""
    problem, hint = _WORDING[code]
    return NMemoryError(code, f"{path} {problem} ({detail}).", hint)


def code_of(error: sqlite3.Error) -> str:
    """Return nMEMORY's error code for a SQLite error. One that is not known counts as damage."""
    exact = getattr(error, "sqlite_errorcode", 0)
    return _BY_SQLITE_CODE.get(exact) or _BY_SQLITE_CODE.get(exact & 0xFF, "store_damaged")


def is_damage(error: Exception) -> bool:
    """Return whether an error in reading a private copy of a store shows that it is damaged.

    A damaged length can show as a lack of memory.
    """
    if isinstance(error, sqlite3.Error):
        return code_of(error) not in ("disk_full", "store_unavailable")
    return isinstance(error, ValueError | TypeError | OverflowError | MemoryError)


@contextmanager
def translated(path: str) -> Iterator[None]:
    """Turn the block's SQLite and file system errors into `NMemoryError`s about this path."""
    try:
        yield
    except sqlite3.Error as error:
        raise store_error(code_of(error), path, error) from error
    except OSError as error:
        code = _BY_ERRNO.get(error.errno or 0, "store_unavailable")
        raise store_error(code, path, error.strerror or error) from error
