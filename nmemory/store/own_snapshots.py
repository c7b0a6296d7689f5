"""Takes forgotten text out of the snapshots that this store wrote into synced folders."""

import glob
import os
from collections.abc import Iterator

from nmemory.records.errors import NMemoryError
from nmemory.records.tables import identity, is_forgotten
from nmemory.store import meta, old_copies, sync_records
from nmemory.store.store import Store
from nmemory.store.transaction import Transaction
from nmemory.system import atomic_file, debug


def erase(store: Store) -> list[str]:
    """Rewrite each snapshot without forgotten text, and return the paths that are out of reach.

    This runs after a forget has committed, so it must not fail.
    """
    left: list[str] = []
    with debug.ignoring(NMemoryError), store.read() as tx:
        # If a store is still at the place that wrote one, this is a copy, and it is not ours.
        places = meta.snapshots(tx).items()
        left = [path for path, place in places if place == store.path or not os.path.exists(place)]
        for path in [path for path in left if path.endswith(".jsonl")]:
            with debug.ignoring(OSError, ValueError, LookupError, TypeError, AttributeError):
                # A sync service may have made conflicted copies of it.
                for copy in {path, *glob.glob(f"{glob.escape(path.rpartition('.nm')[0])}*.jsonl")}:
                    atomic_file.write(copy, _lines_after_forget(tx, copy), store=store.path)
                left.remove(path)
    return left


def _lines_after_forget(tx: Transaction, path: str) -> Iterator[bytes]:
    """Yield a snapshot's lines, with its stub in place of each record that is now forgotten."""
    import orjson

    suspects = old_copies.without_text(tx)
    with open(path, "rb") as snapshot:
        for line in snapshot:
            record = orjson.loads(line)
            is_suspect = "alias" in record or record.get("key", record.get("uid")) in suspects
            own = is_suspect and sync_records.by_identity(tx, identity(record))
            yield orjson.dumps(own) + b"\n" if own and is_forgotten(own) else line
