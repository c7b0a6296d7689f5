"""Reads a MemoryBridge database, which is another program's and is never written."""

from typing import Any

from nmemory.records.errors import NMemoryError
from nmemory.store import merge_source

_WANTED = ("node_id", "content", "tags", "scene", "migration", "confidence", "created_at", "kind")


def read(path: str) -> tuple[list[dict[str, Any]], int]:
    """Its nodes, oldest first, with the columns that its version has; and how many edges."""
    try:
        with merge_source.reading(path, path) as tx:
            present = tx.column("SELECT name FROM pragma_table_info('nodes')")
            names = [name for name in _WANTED if name in present or name in _WANTED[:2]]
            rows = tx.stream(f"SELECT {', '.join(names)} FROM nodes ORDER BY rowid")
            nodes = [dict(zip(names, row, strict=True)) for row in rows]
            has_edges = tx.row("PRAGMA table_info(edges)")
            return nodes, tx.value("SELECT count(*) FROM edges") if has_edges else 0
    except NMemoryError as error:
        raise NMemoryError(
            "unreadable_file",
            f"{path} is not a MemoryBridge store that can be read ({error.__cause__}).",
            "For an nMEMORY store, use `nmemory merge`.",
        ) from error
