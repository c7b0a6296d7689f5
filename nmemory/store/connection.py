"""Opens a SQLite connection with the settings that the promises rest on."""

import os
import sqlite3

from nmemory.model.limits import PATIENCE_SECONDS

VERSION = sqlite3.sqlite_version
_URI_ESCAPES = str.maketrans({"%": "%25", "?": "%3F", "#": "%23"})


def is_too_old() -> bool:
    return sqlite3.sqlite_version_info < (3, 35)


def has_checkpoint_race(version: tuple[int, int, int] = sqlite3.sqlite_version_info) -> bool:
    """Whether a checkpoint beside another connection's commit can corrupt a file in WAL mode."""
    backports = {(3, 44): (3, 44, 6), (3, 50): (3, 50, 7), (3, 51): (3, 51, 3)}
    return version < backports.get(version[:2], (3, 53, 0))


def connect(path: str, *, read_only: bool = False) -> sqlite3.Connection:
    """A connection to a file that exists. It changes nothing in the file by itself."""
    uri = uri_of(path)
    try:
        return _configured(f"{uri}?mode={'ro' if read_only else 'rw'}")
    except sqlite3.OperationalError:
        # Reading in WAL mode needs side files. Where none can be made, nobody is writing.
        if os.path.exists(f"{path}-wal") or os.access(os.path.dirname(path) or ".", os.W_OK):
            raise
        return _configured(f"{uri}?mode=ro&immutable=1")


def uri_of(path: str) -> str:
    return f"file://{os.path.abspath(path).translate(_URI_ESCAPES)}"


def connect_to_scratch() -> sqlite3.Connection:
    """A temporary database, from which text that is not UTF-8 comes back as bytes."""
    connection = _configured("file:")
    connection.text_factory = _text_or_bytes
    return connection


def attempt(connection: sqlite3.Connection, sql: str) -> bool:
    """Runs a statement that needs a lock, without waiting. False if another process has it."""
    connection.execute("PRAGMA busy_timeout = 0")
    try:
        connection.execute(sql)
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY:
            raise
        return False
    finally:
        connection.execute(f"PRAGMA busy_timeout = {PATIENCE_SECONDS * 1000:.0f}")
    return True


def checkpoint(connection: sqlite3.Connection) -> bool:
    """Moves the WAL into the file and empties it. False if a reader stays in the way."""
    connection.execute("PRAGMA busy_timeout = 250")
    try:
        return not connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
    finally:
        connection.execute(f"PRAGMA busy_timeout = {PATIENCE_SECONDS * 1000:.0f}")


def create_file(path: str) -> None:
    """A new, empty file that only its owner can read, in a folder that is made if need be."""
    os.makedirs(os.path.dirname(path) or ".", mode=0o700, exist_ok=True)
    os.close(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600))


def copy_to(connection: sqlite3.Connection, path: str) -> None:
    """A consistent copy in a new file. With no WAL, it stays one file wherever it is read."""
    create_file(path)
    target = sqlite3.connect(path)
    try:
        connection.backup(target)
        target.execute("PRAGMA journal_mode = DELETE")
    finally:
        target.close()


def _text_or_bytes(raw: bytes) -> str | bytes:
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return raw


def _configured(uri: str) -> sqlite3.Connection:
    connection = sqlite3.connect(
        uri,
        uri=True,
        timeout=PATIENCE_SECONDS,
        isolation_level=None,
        check_same_thread=False,
        cached_statements=256,
    )
    # See the triggers in sql/local.sql.
    connection.create_function("no damage: nMEMORY was upgraded, so restart this server", 0, int)
    try:
        # Deleted text is overwritten, not merely unlinked.
        connection.execute("PRAGMA secure_delete = ON")
        # macOS reports a sync as done before the drive has the data, unless asked this way.
        connection.execute("PRAGMA fullfsync = ON")
        connection.execute("PRAGMA cache_size = -24000")
        # A long import would otherwise leave a WAL of its own size behind.
        connection.execute(f"PRAGMA journal_size_limit = {16 << 20}")
    except sqlite3.Error:
        connection.close()
        raise
    except UnicodeDecodeError as error:
        # SQLite quoted a damaged schema in its message, which Python then could not decode.
        connection.close()
        raise sqlite3.DatabaseError("malformed database schema") from error
    return connection
