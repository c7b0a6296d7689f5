"""The copies that an upgrade or a rescue left beside a store, which a forget does not reach."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress

from nmemory.records.errors import NMemoryError
from nmemory.records.ids import Series, parse_id
from nmemory.store.store import Store

_ENDING = r"\.(?:(?:format|schema)[0-9.]+bak|rescued-[0-9a-f]+)"
# By series: a table, and a column that tells its rows apart in every format, Rust's included.
_KNOWN_BY: dict[Series, tuple[str, str]] = {
    "cap": ("capsules", "source_hash"),
    "sess": ("sessions", "started_at"),
}


def beside(store: str) -> list[str]:
    folder, name = os.path.split(store)
    with suppress(OSError):
        found = (it for it in os.listdir(folder) if re.fullmatch(re.escape(name) + _ENDING, it))
        return sorted(os.path.join(folder, it) for it in found)
    return []


def warning(paths: Iterable[str]) -> str | None:
    named = " and ".join(dict.fromkeys(paths))
    if not named:
        return None
    return f"The text may remain in {named}, which no forget reaches: delete that."


def holding(store: Store, ids: Iterable[str]) -> dict[str, list[str]]:
    """For each id of a capsule, a session or its turns, the copies that may hold its text."""
    paths = beside(store.path)
    found = {given: list(paths) for given in ids}
    # This runs after a forget has committed, so it must not fail: what cannot be read may hold it.
    for path in paths:
        with suppress(NMemoryError):
            for given in _absent(store, path, found):
                found[given].remove(path)
    return found


def _absent(store: Store, path: str, ids: Iterable[str]) -> list[str]:
    from nmemory.store import merge_source

    absent = []
    with merge_source.reading(path, path) as old, store.read() as tx:
        for series, (table, column) in _KNOWN_BY.items():
            held = set(old.column(f"SELECT {column} FROM {table}"))
            for given in ids:
                number = parse_id(series, given.partition(":")[0])
                sql = f"SELECT {column} FROM {table} WHERE id = ?"
                if number and tx.value(sql, (number,)) not in held:
                    absent.append(given)
    return absent
