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
    """A store, opened at the first call. Threads may share it: their calls take turns.

    `db` and `project` default as the server's `--db` and `--project` do. A reply is the JSON
    that an agent gets, as a dict. A failed call raises `NMemoryError`.
    """

    def __init__(
        self, db: str | os.PathLike[str] | None = None, *, project: str | None = None
    ) -> None:
        path = None if db is None else os.path.expanduser(db)
        self._connection = Connection(read_settings(path, project, client="nmemory-python"))
        self._turn = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Lets go of the file. A later call opens it again."""
        with self._turn:
            self._connection.store.close()

    def call(self, tool: str, /, **arguments: Any) -> Reply:
        """Any tool, with or without its `memory_` prefix. Write `from_` for `from`."""
        found = TOOLS.get(f"memory_{tool}") or find(tool)
        request = found.parse({name.removesuffix("_"): _plain(v) for name, v in arguments.items()})
        with self._turn:
            reply: Reply = orjson.loads(to_text(found.run(self._connection.context(), request)))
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
        """Stores one fact and returns its id. `more` takes memory_ingest's other arguments."""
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
        """memory_retrieve. There are `results` only when `outcome` is `grounded`."""
        return self.call("retrieve", question=question, terms=terms, limit=limit, **more)

    def get(self, id: str) -> Reply:
        """One capsule in full, or the marker of a forgotten one."""
        return self.call("get", id=id)

    def relate(self, from_: str, kind: EdgeKind, to: str, *, retract: bool = False) -> Reply:
        """Declares an edge, as in `relate("cap-9", "supersedes", "cap-7")`, or takes it back."""
        return self.call("relate", from_=from_, kind=kind, to=to, retract=retract)

    def forget(self, id: str, *, reason: str, mode: ForgetMode = "purged") -> Reply:
        """Erases a capsule's text for good, and returns its marker."""
        return self.call("forget", id=id, mode=mode, reason=reason)


def _plain(value: Any) -> Any:
    """Embedding libraries return arrays, which JSON does not know."""
    return value.tolist() if hasattr(value, "tolist") else value
