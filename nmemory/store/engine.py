"""What the SQLite library in this Python can do."""

import sqlite3

VERSION = sqlite3.sqlite_version
OLDEST = (3, 35)


def is_too_old() -> bool:
    return sqlite3.sqlite_version_info < OLDEST


def has_checkpoint_race(version: tuple[int, int, int] = sqlite3.sqlite_version_info) -> bool:
    """Whether a checkpoint beside another connection's commit can corrupt a file in WAL mode."""
    backports = {(3, 44): (3, 44, 6), (3, 50): (3, 50, 7), (3, 51): (3, 51, 3)}
    return version < backports.get(version[:2], (3, 53, 0))
