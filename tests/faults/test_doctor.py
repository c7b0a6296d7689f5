"""`doctor` calls no store healthy that cannot be written."""

import json
import sqlite3
from contextlib import closing

from nmemory.cli import setup_verbs
from nmemory.cli.verbs import entry_point


def test_a_held_lock_is_a_problem(memory, monkeypatch, capsys):
    def problems():
        entry_point("doctor")(["--db", str(memory.db), "--json"])
        findings = json.loads(capsys.readouterr().out)["findings"]
        return [finding["subject"] for finding in findings if finding["status"] == "problem"]

    monkeypatch.setattr("nmemory.store.store.PATIENCE_SECONDS", 0.05)
    monkeypatch.setattr(setup_verbs, "examine_hosts", lambda path: [])
    memory.db.touch()
    assert problems() == []
    memory.add("Staging listens on port 8443")
    with closing(sqlite3.connect(memory.db, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert problems() == ["store"]
    assert problems() == []
