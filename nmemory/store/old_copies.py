"""Finds the copies that an upgrade or a rescue left beside a store, which no forget reaches."""

import os
import re
from collections.abc import Iterable

from nmemory.records.errors import NMemoryError
from nmemory.records.ids import Series, parse_id
from nmemory.store import outside_file
from nmemory.store.store import Store
from nmemory.system import debug

_ENDING = r"\.(?:(?:format|schema)[0-9.]+bak|rescued-[0-9a-f]+)"
# By series: a table, and a column that tells its rows apart in every format, Rust's included.
_KNOWN_BY: dict[Series, tuple[str, str]] = {
    "cap": ("capsules", "source_hash"),
    "sess": ("sessions", "started_at"),
}


def beside(store: str) -> list[str]:
    """Return the paths of the backups and rescued files beside a store."""
    folder, name = os.path.split(store)
    with debug.ignoring(OSError):
        copies = (
            entry for entry in os.listdir(folder) if re.fullmatch(re.escape(name) + _ENDING, entry)
        )
        return sorted(os.path.join(folder, entry) for entry in copies)
    return []


def warning(paths: Iterable[str]) -> str | None:
    """Return the warning that forgotten text may remain in these copies, or None for no copies."""
    named = " and ".join(dict.fromkeys(paths))
    if not named:
        return None
    return f"The text may remain in {named}, which no forget reaches: delete that."


def holding(store: Store, ids: Iterable[str]) -> dict[str, list[str]]:
    """Return, for each id of a capsule, session or turn, the copies that may hold its text."""
    paths = beside(store.path)
    copies = {given: list(paths) for given in ids}
    # This runs after a forget has committed, so it must not fail: what cannot be read may hold it.
    for path in paths:
        with debug.ignoring(NMemoryError):
            for given in _absent(store, path, copies):
                copies[given].remove(path)
    return copies


def _absent(store: Store, path: str, ids: Iterable[str]) -> list[str]:
    """Return the ids whose records are certainly not in the copy at `path`."""
    absent = []
    with outside_file.reading(path, path) as old, store.read() as tx:
        for series, (table, column) in _KNOWN_BY.items():
            in_copy = set(old.column(f"SELECT {column} FROM {table}"))
            for given in ids:
                number = parse_id(series, given.partition(":")[0])
                sql = f"SELECT {column} FROM {table} WHERE id = ?"
                if number and tx.value(sql, (number,)) not in in_copy:
                    absent.append(given)
    return absent
