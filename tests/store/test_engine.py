import sqlite3

import pytest

from nmemory.records.errors import NMemoryError
from nmemory.store.connection import has_checkpoint_race, translated


def test_the_race_is_fixed_in_new_versions_and_three_older_branches():
    assert all(map(has_checkpoint_race, [(3, 40, 1), (3, 44, 5), (3, 45, 9), (3, 51, 2)]))
    assert not any(map(has_checkpoint_race, [(3, 44, 6), (3, 50, 7), (3, 51, 3), (3, 53, 0)]))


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
