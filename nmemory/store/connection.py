"""Opens SQLite connections with the store's pragmas, and turns SQLite errors into clear ones."""

import errno
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from nmemory.records.errors import NMemoryError
from nmemory.records.limits import PATIENCE_SECONDS
from nmemory.system.slash_paths import abspath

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
    "old_sqlite": (
        "needs a newer SQLite",
        "Install nMEMORY with a Python whose SQLite is 3.35 or later and has FTS5, such as one "
        "from `uv python install`. The store is not damaged.",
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
    if str(error) == "no such module: fts5":
        return "old_sqlite"
    exact = getattr(error, "sqlite_errorcode", 0)
    return _BY_SQLITE_CODE.get(exact) or _BY_SQLITE_CODE.get(exact & 0xFF, "store_damaged")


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


VERSION = sqlite3.sqlite_version
_URI_ESCAPES = str.maketrans({"%": "%25", "?": "%3F", "#": "%23"})
_NO_SIDE_FILES = ("disk_full", "store_read_only", "store_unavailable")


class StoreConnection(sqlite3.Connection):
    """A connection with the pragmas that every store needs, by default to a temporary database."""

    # Set if it is read-only because the -wal and -shm files cannot be made, as on a full disk:
    # the code of the error that a write must report, and what SQLite said. It then serves one
    # transaction only, since by the next the file may have changed or become writable.
    obstacle: tuple[str, str] | None = None
    # If it reads without locks: the file's path, and its `_version` from before the first read.
    unlocked: tuple[str, tuple[int, ...]] | None = None

    def __init__(self, uri: str = "file:") -> None:
        refuse_old_sqlite()
        super().__init__(
            uri,
            uri=True,
            timeout=PATIENCE_SECONDS,
            isolation_level=None,
            check_same_thread=False,
            cached_statements=256,
        )
        # See the triggers in sql/local.sql.
        self.create_function("no damage: nMEMORY was upgraded, so restart this server", 0, int)
        try:
            # Deleted text is overwritten, not merely unlinked.
            self.execute("PRAGMA secure_delete = ON")
            # macOS reports a sync as done before the drive has the data, unless asked this way.
            self.execute("PRAGMA fullfsync = ON")
            self.execute("PRAGMA cache_size = -24000")
            # A long import would otherwise leave a WAL of its own size behind.
            self.execute(f"PRAGMA journal_size_limit = {16 << 20}")
        except sqlite3.Error:
            self.close()
            raise
        except UnicodeDecodeError as error:
            # SQLite quoted a damaged schema in its message, which Python then could not decode.
            self.close()
            raise sqlite3.DatabaseError("malformed database schema") from error

    @contextmanager
    def view(self) -> Iterator[None]:
        """Run the block in one read transaction, so that it sees a consistent snapshot."""
        self.execute("BEGIN")
        try:
            yield
        finally:
            # An interrupted generator may end its read only after the connection was closed.
            with suppress(sqlite3.ProgrammingError):
                self.rollback()
            self._refuse_changed()

    def _refuse_changed(self) -> None:
        """Raise if a file that is read without locks has changed since it was opened."""
        if self.unlocked and _version(self.unlocked[0]) != self.unlocked[1]:
            raise store_error("store_busy", self.unlocked[0], "it changed while it was read")

    def try_briefly(self, sql: str, milliseconds: int = 0) -> bool:
        """Run a statement that needs a lock, waiting only so long, and return whether it got it."""
        self.execute(f"PRAGMA busy_timeout = {milliseconds}")
        try:
            row = self.execute(sql).fetchone()
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY:
                raise
            return False
        finally:
            self.execute(f"PRAGMA busy_timeout = {PATIENCE_SECONDS * 1000:.0f}")
        # A checkpoint does not raise, but gives 1.
        return row is None or row[0] != 1

    def checkpoint(self) -> bool:
        """Move the WAL into the file and empty it. Return False if a reader stays in the way."""
        return self.try_briefly("PRAGMA wal_checkpoint(TRUNCATE)", 250)

    def copy_to(self, path: str) -> None:
        """Write a consistent copy of the database to a new file, which has no WAL."""
        create_file(path)
        with closing(sqlite3.connect(path)) as target:
            self.backup(target)
            self._refuse_changed()
            target.execute("PRAGMA journal_mode = DELETE")


def refuse_old_sqlite() -> None:
    """Raise if SQLite is too old, since its errors would then look like damage."""
    if sqlite3.sqlite_version_info < (3, 35):
        raise store_error("old_sqlite", "nMEMORY", f"this Python's {VERSION} is too old")


def connect(path: str, *, read_only: bool = False) -> StoreConnection:
    """Open an existing SQLite file, falling back to read-only if its WAL files cannot be made."""
    try:
        return StoreConnection(f"{uri_of(path)}?mode={'ro' if read_only else 'rw'}")
    except sqlite3.OperationalError as error:
        if code_of(error) not in _NO_SIDE_FILES or (connection := _fallback(path)) is None:
            raise
        is_writable = os.access(os.path.dirname(path) or ".", os.W_OK)
        connection.obstacle = code_of(error) if is_writable else "store_read_only", str(error)
        return connection


def side_files(path: str) -> list[str]:
    """Return the paths of a database's `-wal` and `-journal` files, if they exist."""
    return list(filter(os.path.exists, (f"{path}-wal", f"{path}-journal")))


def uri_of(path: str) -> str:
    # A path that starts with a Windows drive needs a slash before it.
    return f"file:///{abspath(path).removeprefix('/').translate(_URI_ESCAPES)}"


def connect_immutable(path: str) -> StoreConnection:
    """Open a SQLite file read-only and without locks, assuming that it never changes in place."""
    return StoreConnection(f"{uri_of(path)}?mode=ro&immutable=1")


def create_file(path: str) -> None:
    """Create an empty file that only its owner can read, and its folder if need be."""
    os.makedirs(os.path.dirname(path) or ".", mode=0o700, exist_ok=True)
    os.close(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600))


def _fallback(path: str) -> StoreConnection | None:
    """Open a SQLite file read-only without creating -wal or -shm files, or return None."""
    # With `readonly_shm`, SQLite takes its usual locks and indexes the WAL in memory.
    with suppress(sqlite3.OperationalError):
        return StoreConnection(f"{uri_of(path)}?mode=ro&readonly_shm=1")
    # That needs both side files to exist. `immutable` needs neither, but ignores what they hold.
    with suppress(sqlite3.OperationalError, OSError):
        version = _version(path)
        if not any(os.path.getsize(name) for name in side_files(path)):
            connection = connect_immutable(path)
            connection.unlocked = path, version
            return connection
    return None


def _version(path: str) -> tuple[int, ...]:
    """Return the inode, size and time of a file, one of which changes when it is written."""
    status = os.stat(path)
    return status.st_ino, status.st_size, status.st_mtime_ns
