"""Reads the SQLite databases of Engram and MemoryBridge for an import. They are never written."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from nmemory.records.errors import NMemoryError
from nmemory.store import outside_file
from nmemory.store.transaction import Transaction

# Engram's tables, under the names that their rows have in an export.
_ENGRAM_TABLES = {
    "observations": "observations",
    "sessions": "sessions",
    "prompts": "user_prompts",
    "relations": "memory_relations",
}
# MemoryBridge's other columns, such as its vectors, are not worth loading.
_NODE_COLUMNS = ("tags", "scene", "migration", "confidence", "created_at", "kind")


def is_engram(path: str) -> bool:
    try:
        with outside_file.reading(path, path) as tx:
            return bool(_columns(tx, "observations"))
    except NMemoryError:
        return False


def read_engram(path: str) -> dict[str, Any]:
    """Return what `engram export` would write, with the tables and columns of this version."""
    with _reading(path, "an Engram database", "Import the file that `engram export` writes.") as tx:
        tables = _ENGRAM_TABLES.items()
        return {name: _rows(tx, table) for name, table in tables if _columns(tx, table)}


def read_memory_bridge(path: str) -> tuple[list[dict[str, Any]], int]:
    """Return a MemoryBridge store's nodes, oldest first, and the number of its edges."""
    with _reading(path, "a MemoryBridge store", "For an nMEMORY store, use `nmemory merge`.") as tx:
        present = _columns(tx, "nodes")
        names = ["node_id", "content", *(name for name in _NODE_COLUMNS if name in present)]
        nodes = _rows(tx, "nodes", ", ".join(names))
        return nodes, tx.value("SELECT count(*) FROM edges") if _columns(tx, "edges") else 0


@contextmanager
def _reading(path: str, expected: str, hint: str) -> Iterator[Transaction]:
    """Open a database read-only, and report any failure as its not being the `expected` one."""
    try:
        with outside_file.reading(path, path) as tx:
            yield tx
    except NMemoryError as error:
        message = f"{path} is not {expected} that can be read ({error.__cause__})."
        raise NMemoryError("unreadable_file", message, hint) from error


def _columns(tx: Transaction, table: str) -> list[str]:
    return tx.column("SELECT name FROM pragma_table_info(?)", (table,))


def _rows(tx: Transaction, table: str, selected: str = "*") -> list[dict[str, Any]]:
    return list(map(vars, tx.named_rows(f"SELECT {selected} FROM {table} ORDER BY rowid")))
