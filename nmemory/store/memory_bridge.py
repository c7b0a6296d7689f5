"""Reads a MemoryBridge database, which is another program's and is never written."""

import sqlite3
from contextlib import closing
from typing import Any

from nmemory.model.errors import NMemoryError
from nmemory.store.connection import connect

_WANTED = ("node_id", "content", "tags", "scene", "migration", "confidence", "created_at", "kind")


def read(path: str) -> tuple[list[dict[str, Any]], int]:
    """Its nodes, oldest first, with the columns that its version has; and how many edges."""
    try:
        with closing(connect(path, read_only=True)) as connection:
            connection.execute("BEGIN")
            present = {row[1] for row in connection.execute("PRAGMA table_info(nodes)")}
            names = [name for name in _WANTED if name in present or name in _WANTED[:2]]
            rows = connection.execute(f"SELECT {', '.join(names)} FROM nodes ORDER BY rowid")
            nodes = [dict(zip(names, row, strict=True)) for row in rows]
            if not connection.execute("PRAGMA table_info(edges)").fetchall():
                return nodes, 0
            return nodes, connection.execute("SELECT count(*) FROM edges").fetchone()[0]
    except sqlite3.Error as error:
        raise NMemoryError(
            "unreadable_file",
            f"{path} is not a MemoryBridge store that can be read ({error}).",
            "For an nMEMORY store, use `nmemory merge`.",
        ) from error
