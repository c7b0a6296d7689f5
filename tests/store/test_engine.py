import sqlite3

import pytest

from nmemory.records.errors import NMemoryError
from nmemory.store.connection import translated


def test_an_old_sqlite_is_named_and_no_store_is_called_damaged(memory, monkeypatch):
    memory.add("The vendor is Initech")
    memory.close()
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    for transaction in (memory.store.write, memory.store.read, memory.store.private_copy):
        with pytest.raises(NMemoryError, match=r"is too old.*3\.35 or later"), transaction():
            pass


def test_a_sqlite_without_fts5_is_named():
    with pytest.raises(NMemoryError, match="has FTS5"), translated("store"):
        raise sqlite3.OperationalError("no such module: fts5")
