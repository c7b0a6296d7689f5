"""The further stores that `--also` names: read, never written, and overruled by this one.

An id from one is shown as `@team-3f9c2a/cap-7`, which no tool can take for a local id.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from typing import Any

from nmemory.model.errors import NMemoryError, quoted
from nmemory.model.fences import Fence
from nmemory.model.ids import content_hash, parse_id
from nmemory.model.turns import parse_span
from nmemory.store import meta, overrides, schema
from nmemory.store.store import Store
from nmemory.store.transaction import Transaction

_ID_FIELDS = {"id", "from", "to", "session_id", "conflicts_with", "corrected_by"}
_ANCHOR_FIELDS = {"anchor", "anchor_now"}


def prefix(path: str) -> str:
    """The same for a path whatever other stores are named, and in whichever order."""
    stem = "".join(filter(str.isalnum, os.path.basename(path).partition(".")[0]))[:20]
    return f"@{stem}-{content_hash(ascii(path))[:6]}/"


def owner(paths: Iterable[str], given: str) -> str:
    """The path of the store that a prefixed id is from."""
    for path in paths:
        if given.startswith(prefix(path)):
            return path
    raise NMemoryError(
        "unknown_capsule",
        f"{quoted(given)} is from a store that is not being read.",
        "Name that store with --also or NMEMORY_ALSO.",
    )


@contextmanager
def reading(path: str) -> Iterator[Transaction]:
    """Opened anew for each call, since a sync may replace the file at any time."""
    with closing(Store(path, "read")) as store, store.read() as tx:
        if not store.is_on_disk:
            raise NMemoryError("no_store", f"{path} is empty.", "Check the path.")
        if meta.get(tx, "index_version") != schema.INDEX_VERSION:
            raise NMemoryError(
                "outdated_index",
                f"{path} was indexed by another version.",
                "Run `nmemory digest --db` on it once.",
            )
        yield tx


def overruled(store: Store, keys: Iterable[str], fence: Fence) -> dict[str, tuple[int, str]]:
    """For the keys whose text this store has forgotten or barred: its capsule, and why."""
    with store.read() as tx:
        return overrides.against(tx, keys, fence)


def qualified(value: Any, path: str, field: str = "") -> Any:
    """A reply with the store's prefix on each of its ids."""
    if isinstance(value, dict):
        return {name: qualified(part, path, name) for name, part in value.items()}
    if isinstance(value, list):
        return [qualified(part, path, field) for part in value]
    if field in _ID_FIELDS or (field in _ANCHOR_FIELDS and _names_a_record(value)):
        return prefix(path) + value
    return value


def _names_a_record(anchor: str) -> bool:
    return bool(parse_span(anchor.partition(":")[0]) or parse_id("cap", anchor))
