"""Deletes the copies that an upgrade or a rescue left beside a store, when a forget asks."""

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from nmemory.records.definitions import FORGOTTEN
from nmemory.records.errors import NMemoryError
from nmemory.records.replies import one_warning
from nmemory.records.tables import identity, merged
from nmemory.store import connection, outside_file, sync_records
from nmemory.store.store import Store
from nmemory.store.transaction import Transaction
from nmemory.system import debug

_ENDING = r"\.(?:(?:format|schema)[0-9.]+bak|rescued-[0-9a-f]+)"
# By table: the column that names a record in every store, and the test that it has its text.
_WITH_TEXT = {
    "capsules": ("key", "content IS NOT NULL"),
    "turns": ("uid", "text IS NOT NULL"),
    "sessions": ("uid", "summary IS NOT NULL"),
    "outcomes": ("uid", f"actor <> '{FORGOTTEN}'"),
    "preferences": ("uid", f"actor <> '{FORGOTTEN}'"),
}


class OldCopy(NamedTuple):
    """A file beside the store that held forgotten text, or may still do so."""

    path: str
    is_deleted: bool


def beside(store: str) -> list[str]:
    """Return the paths of the backups and rescued files beside a store."""
    folder, name = os.path.split(store)
    with debug.ignoring(OSError):
        copies = (
            entry for entry in os.listdir(folder) if re.fullmatch(re.escape(name) + _ENDING, entry)
        )
        return sorted(os.path.join(folder, entry) for entry in copies)
    return []


def warning(copies: Sequence[OldCopy]) -> str | None:
    """Return what to tell of these copies: which were deleted, and which may keep the text."""
    deleted = " and ".join(copy.path for copy in copies if copy.is_deleted)
    kept = " and ".join(copy.path for copy in copies if not copy.is_deleted)
    return one_warning(
        deleted and f"Deleted {deleted}, an old copy of this store that held forgotten text.",
        kept and f"The text may remain in {kept}: merge that into this store, or delete it.",
    )


def erase(store: Store) -> list[OldCopy]:
    """Delete each copy that holds forgotten text, unless it has records that the store lacks.

    This runs after a forget has committed, so it must not fail: what cannot be read is kept.
    """
    copies = {path: OldCopy(path, is_deleted=False) for path in beside(store.path)}
    for path in list(copies):
        with debug.ignoring(NMemoryError, OSError):
            holds_forgotten, has_more = _compare(store, path)
            if not holds_forgotten:
                del copies[path]
            elif not has_more:
                for name in (*connection.side_files(path), path):
                    os.unlink(name)
                copies[path] = OldCopy(path, is_deleted=True)
    return list(copies.values())


def without_text(tx: Transaction) -> set[str]:
    """Return the key or uid of each record that has no text, as every forgotten one is."""
    sql = "SELECT {1} FROM {0} WHERE NOT ({2})".format
    return {name for table, parts in _WITH_TEXT.items() for name in tx.column(sql(table, *parts))}


def _compare(store: Store, path: str) -> tuple[bool, bool]:
    """Return whether a copy holds text that the store has forgotten, and anything that it lacks."""
    holds_forgotten = has_more = False
    with (
        outside_file.upgraded(path, path, store.path) as (readable, _),
        outside_file.reading(readable, path) as old,
        store.read() as tx,
    ):
        for table, (name, has_text) in _WITH_TEXT.items():
            in_copy = set(old.column(f"SELECT {name} FROM {table} WHERE {has_text}"))
            here = tx.rows(f"SELECT {name}, {has_text} FROM {table}")
            holds_forgotten |= any(key in in_copy and not is_live for key, is_live in here)
            has_more |= bool(in_copy.difference(key for key, _ in here))
        if holds_forgotten and not has_more and ".rescued-" in os.path.basename(path):
            has_more = _would_change(tx, old)
    return holds_forgotten, has_more


def _would_change(tx: Transaction, old: Transaction) -> bool:
    """Return whether a merge of the copy would change any record of the store."""
    for record in sync_records.everything(old):
        own = sync_records.by_identity(tx, identity(record))
        if merged(own, record) != own:
            return True
    return False
