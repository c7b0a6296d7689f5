"""Reads Engram's database, which is another program's and is never written."""

from typing import Any

from nmemory.records.errors import NMemoryError
from nmemory.store import merge_source

# Its tables, under the names that their rows have in an export.
_TABLES = {
    "observations": "observations",
    "sessions": "sessions",
    "prompts": "user_prompts",
    "relations": "memory_relations",
}


def is_one(path: str) -> bool:
    try:
        with merge_source.reading(path, path) as tx:
            return bool(tx.row("PRAGMA table_info(observations)"))
    except NMemoryError:
        return False


def read(path: str) -> dict[str, Any]:
    """What `engram export` would write, with the tables and columns that its version has."""
    export = {}
    try:
        with merge_source.reading(path, path) as tx:
            for name, table in _TABLES.items():
                if columns := tx.column("SELECT name FROM pragma_table_info(?)", (table,)):
                    rows = tx.stream(f"SELECT * FROM {table} ORDER BY rowid")
                    export[name] = [dict(zip(columns, row, strict=False)) for row in rows]
    except NMemoryError as error:
        raise NMemoryError(
            "unreadable_file",
            f"{path} is not an Engram database that can be read ({error.__cause__}).",
            "Import the file that `engram export` writes.",
        ) from error
    return export
