"""Takes forgotten text out of the copies that nMEMORY made of a store.

Those are the files that an upgrade or a rescue left beside it, and its snapshots in synced folders.
This runs after a forget has committed, so it must not fail: what cannot be read is kept and named.
"""

import glob
import json
import os
import re
from collections.abc import Iterator

from nmemory.records.definitions import FORGOTTEN
from nmemory.records.errors import NMemoryError
from nmemory.records.replies import one_warning, to_text
from nmemory.records.tables import identity, is_forgotten, merged
from nmemory.store import connection, meta, outside_file, sync_records
from nmemory.store.store import Store
from nmemory.store.transaction import Transaction
from nmemory.system import debug, scratch

_ENDING = r"\.(?:(?:format|schema)[0-9.]+bak|rescued-[0-9a-f]+)"
# By table: the column that names a record in every store, and the test that it has its text.
_WITH_TEXT = {
    "capsules": ("key", "content IS NOT NULL"),
    "turns": ("uid", "text IS NOT NULL"),
    "sessions": ("uid", "summary IS NOT NULL"),
    "outcomes": ("uid", f"actor <> '{FORGOTTEN}'"),
    "preferences": ("uid", f"actor <> '{FORGOTTEN}'"),
}


def beside(store: str) -> list[str]:
    """Return the paths of the backups and rescued files beside a store."""
    folder, name = os.path.split(store)
    endings = (entry[len(name) :] for entry in glob.glob(f"{glob.escape(name)}.*", root_dir=folder))
    return sorted(store + ending for ending in endings if re.fullmatch(_ENDING, ending))


def erase(store: Store) -> str | None:
    """Delete the backups beside a store that hold forgotten text, and return a warning or None.

    One with records that the store lacks is kept. The warning names those deleted and those kept.
    """
    kept, deleted = beside(store.path), []
    for path in list(kept):
        with debug.ignoring(NMemoryError, OSError):
            holds_forgotten, has_more = _compare(store, path)
            if holds_forgotten and has_more:
                continue
            if holds_forgotten:
                for name in (*connection.side_files(path), path):
                    os.unlink(name)
                deleted.append(path)
            kept.remove(path)
    gone, left = " and ".join(deleted), " and ".join(kept)
    return one_warning(
        gone and f"Deleted {gone}, an old copy of this store that held forgotten text.",
        left and f"The text may remain in {left}: merge that into this store, or delete it.",
    )


def erase_in_snapshots(store: Store) -> list[str]:
    """Rewrite the store's sync snapshots without forgotten text; return the paths not rewritten."""
    left: list[str] = []
    with debug.ignoring(NMemoryError), store.read() as tx:
        # If a store is still at the place that wrote one, this is a copy, and it is not ours.
        places = meta.snapshots(tx).items()
        left = [path for path, place in places if place == store.path or not os.path.exists(place)]
        for path in [path for path in left if path.endswith(".jsonl")]:
            with debug.ignoring(OSError, ValueError, LookupError, TypeError, AttributeError):
                # A sync service may have made conflicted copies of it.
                for copy in {path, *glob.glob(f"{glob.escape(path.rpartition('.nm')[0])}*.jsonl")}:
                    scratch.write_atomically(copy, _lines_after_forget(tx, copy), store=store.path)
                left.remove(path)
    return left


def _compare(store: Store, path: str) -> tuple[bool, bool]:
    """Return whether a backup holds forgotten text, and whether it has records the store lacks."""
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
            for record in sync_records.everything(old):
                own = sync_records.by_identity(tx, identity(record))
                has_more |= merged(own, record) != own
    return holds_forgotten, has_more


def _lines_after_forget(tx: Transaction, path: str) -> Iterator[bytes]:
    """Yield a JSONL snapshot's lines, replacing each now forgotten record with its tombstone."""
    suspects = set()
    for table, (name, has_text) in _WITH_TEXT.items():
        suspects.update(tx.column(f"SELECT {name} FROM {table} WHERE NOT ({has_text})"))
    with open(path, "rb") as snapshot:
        for line in snapshot:
            record = json.loads(line)
            is_suspect = "alias" in record or record.get("key", record.get("uid")) in suspects
            own = is_suspect and sync_records.by_identity(tx, identity(record))
            yield f"{to_text(own)}\n".encode() if own and is_forgotten(own) else line
