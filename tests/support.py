"""Calls the tools in process, on a real file."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

from conformance.harness import Caller
from nmemory.context import Connection, read_settings
from nmemory.records.errors import NMemoryError
from nmemory.records.replies import to_text
from nmemory.records.times import instant
from nmemory.tools import find


class InProcess(Caller):
    """The clock stands at `now`, in microseconds. The store's folder is the anchor root."""

    def __init__(self, db, project=None, *, tolerant=False, cwd=None, **environ):
        # Only a test that damages the file may meet `internal_error`; elsewhere it is a bug.
        self.tolerant = tolerant
        self.db = Path(db)
        self.now = instant("2026-06-01T12:00:00Z")
        # Variables that are read for each call, such as NMEMORY_ANCHOR_ROOT, can be set here.
        self.environ = environ
        cwd = str(cwd or self.db.parent)
        settings = read_settings(str(db), project, client="tester", environ=environ, cwd=cwd)
        self.connection = Connection(settings._replace(clock=lambda: self.now))
        self.store = self.connection.store
        self.close = self.store.close

    @property
    def context(self):
        return self.connection.context()

    def raw(self, tool, arguments):
        try:
            return json.loads(to_text(find(f"memory_{tool}").call(self.context, arguments))), False
        except NMemoryError as error:
            if error.code == "internal_error" and not self.tolerant:
                raise
            return error.as_reply(), True


def notes(count, word, **more):
    """Items for a batch, each with `word` in it, where `{n}` stands for its number from 0."""
    texts = (f"Note {n} is about {word.format(n=n)} and the build" for n in range(count))
    return [{"content": text, "source": "user", "anchor": "a chat", **more} for text in texts]


def tables(db):
    """Every row of a store, for comparing one moment with another."""
    with closing(sqlite3.connect(db)) as connection:
        names = connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
        return {n: connection.execute(f"SELECT * FROM {n}").fetchall() for (n,) in names.fetchall()}
