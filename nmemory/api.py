"""`nmemory.Memory`: the tools, called from Python."""

import os
import threading
from collections.abc import Sequence
from typing import Any, Self

import orjson

from nmemory.context import Connection, read_settings
from nmemory.records.definitions import EdgeKind, ForgetMode, Kind
from nmemory.records.errors import NMemoryError
from nmemory.records.replies import Reply, to_text
from nmemory.tools import TOOLS, find


class Memory:
    """A store whose tools can be called from Python. Threads may share it, and take turns.

    It is opened at the first call. `db` and `project` default as the server's `--db` and
    `--project` do. A reply is the JSON that an agent gets, as a dict. A failed call raises
    `NMemoryError`.
    """

    def __init__(
        self, db: str | os.PathLike[str] | None = None, *, project: str | None = None
    ) -> None:
        path = None if db is None else os.path.expanduser(db)
        self._connection = Connection(read_settings(path, project, client="nmemory-python"))
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the store's file. A later call opens it again."""
        with self._lock:
            self._connection.store.close()

    def call(self, tool: str, /, **arguments: Any) -> Reply:
        """Call any tool, named with or without `memory_`. Write `from_` for `from`."""
        row = TOOLS.get(f"memory_{tool}") or find(tool)
        request = row.parse(
            {name.removesuffix("_"): _as_json(value) for name, value in arguments.items()}
        )
        with self._lock:
            reply: Reply = orjson.loads(to_text(row.run(self._connection.context(), request)))
        return reply

    def remember(
        self,
        content: str,
        *,
        source: str,
        anchor: str,
        kind: Kind | None = None,
        tags: Sequence[str] | None = None,
        supersedes: str | None = None,
        **more: Any,
    ) -> str:
        """Store one fact and return its id. `more` takes memory_ingest's other arguments."""
        more |= {"kind": kind, "tags": tags, "supersedes": supersedes}
        reply = self.call("ingest", content=content, source=source, anchor=anchor, **more)
        row = reply["outcomes"][0]
        if row["status"] == "rejected":
            raise NMemoryError(row["code"], row["error"], "Nothing was stored.")
        return str(row["id"])

    def recall(
        self,
        question: str | None = None,
        *,
        terms: Sequence[str] | None = None,
        limit: int | None = None,
        **more: Any,
    ) -> Reply:
        """Search the notes by a question or terms. The reply has `results` only if any answer."""
        return self.call("retrieve", question=question, terms=terms, limit=limit, **more)

    def get(self, id: str) -> Reply:
        """Return one note in full, or the marker of a forgotten one."""
        return self.call("get", id=id)

    def relate(self, from_: str, kind: EdgeKind, to: str, *, retract: bool = False) -> Reply:
        """Link two notes, as in `relate("cap-9", "supersedes", "cap-7")`, or retract the link."""
        return self.call("relate", from_=from_, kind=kind, to=to, retract=retract)

    def forget(self, id: str, *, reason: str, mode: ForgetMode = "purged") -> Reply:
        """Erase a note's text for good, and return the tombstone that is left in its place."""
        return self.call("forget", id=id, mode=mode, reason=reason)


def _as_json(value: Any) -> Any:
    """Turn an array, as embedding libraries return, into a list. Leave other values alone."""
    return value.tolist() if hasattr(value, "tolist") else value
