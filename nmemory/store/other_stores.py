"""Reads the extra, read-only stores named by `--also`, hiding notes that the main store retired.

An id from one is shown as `@team-3f9c2a/cap-7`, which no tool can take for a local id.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager

from nmemory.records.errors import NMemoryError, quoted
from nmemory.records.fences import Fence
from nmemory.records.ids import KEY_PREFIX, content_hash
from nmemory.store.fence_sql import admits, inside
from nmemory.store.store import Store
from nmemory.store.transaction import IDS, Transaction


def prefix(path: str) -> str:
    """Return the prefix of a store's ids, such as `@team-3f9c2a/`. It depends only on the path."""
    stem = "".join(filter(str.isalnum, os.path.basename(path).partition(".")[0]))[:20]
    return f"@{stem}-{content_hash(ascii(path))[:6]}/"


def owner(paths: Iterable[str], given: str) -> str:
    """Return the path of the store that a prefixed id is from."""
    for path in paths:
        if given.startswith(prefix(path)):
            return path
    message = f"{quoted(given)} is from a store that is not being read."
    raise NMemoryError("unknown_capsule", message, "Name that store with --also or NMEMORY_ALSO.")


@contextmanager
def reading(path: str) -> Iterator[Transaction]:
    """Open another store for one read. It is never kept open, since a sync may replace it."""
    with closing(Store(path, "read")) as store, store.read() as tx:
        if not store.is_on_disk:
            raise NMemoryError("no_store", f"{path} is empty.", "Check the path.")
        yield tx


def keys(tx: Transaction, numbers: Iterable[int]) -> dict[str, int]:
    """Map the key of each of these notes, a hash of its text and project, to its number."""
    return dict(tx.rows(f"SELECT key, id FROM capsules WHERE id IN {IDS}", ids=numbers))


def overruled(tx: Transaction, wanted: Iterable[str], fence: Fence) -> dict[str, tuple[int, str]]:
    """Find which of another store's notes this store has forgotten, archived or otherwise retired.

    Return the local number and the reason, by key. The note with that very key decides, or else any
    with the same text in the given projects. Proposals and undone imports do not count.
    """
    sql = f"""SELECT j.value, c.key = j.value, c.id, iif(s.id IS NULL, 'tombstoned', s.barred)
        FROM json_each(:ids) j CROSS JOIN capsules c
            ON c.key > substr(j.value, 1, {KEY_PREFIX})
            AND c.key < substr(j.value, 1, {KEY_PREFIX}) || '~'
        LEFT JOIN state s ON s.id = c.id
        WHERE (c.key = j.value OR (s.id IS NULL AND {admits("c.project")})
                OR (s.barred IS NOT NULL AND {inside(fence)}))
            AND s.barred IS NOT 'proposed'
            AND NOT EXISTS (SELECT 1 FROM tombstones WHERE capsule = c.id AND undone IS NOT NULL)
        ORDER BY 2, s.id IS NULL"""
    rows = tx.rows(sql, fence=fence, ids=wanted)
    last_word = {key: (number, reason) for key, _, number, reason in rows}
    return {key: verdict for key, verdict in last_word.items() if verdict[1]}
