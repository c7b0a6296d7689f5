"""Calls the tools in process, on a real file."""

import json
from pathlib import Path

from conformance.harness import Caller
from nmemory.gate.context import Context
from nmemory.model.errors import NMemoryError
from nmemory.model.replies import to_text
from nmemory.model.times import instant
from nmemory.tools import find


class InProcess(Caller):
    """The clock stands at `now`, in microseconds. The store's folder is the anchor root."""

    def __init__(self, db, project=None, **environ):
        self.db = Path(db)
        self.now = instant("2026-06-01T12:00:00Z")
        self.context = Context(
            str(db),
            project,
            client="tester",
            clock=lambda: self.now,
            environ=environ,
            cwd=str(self.db.parent),
        )
        self.store = self.context.store
        self.close = self.store.close

    def raw(self, tool, arguments):
        try:
            return json.loads(to_text(find(f"memory_{tool}").call(self.context, arguments))), False
        except NMemoryError as error:
            if error.code == "internal_error":
                raise
            return error.as_reply(), True
