"""`doctor` calls no store healthy that cannot be written."""

import sqlite3
from contextlib import closing

from nmemory.cli import setup_verbs


def test_a_held_lock_is_a_problem(memory, monkeypatch):
    def statuses():
        return {found.status for found in setup_verbs._check_store(memory.connection.settings)}

    monkeypatch.setattr("nmemory.store.store.PATIENCE_SECONDS", 0.05)
    memory.add("Staging listens on port 8443")
    with closing(sqlite3.connect(memory.db, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert statuses() == {"ok", "problem"}
    assert statuses() == {"ok"}
