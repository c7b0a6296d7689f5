"""Reads and writes the store's key-value settings, such as its uid, role and logical clock."""

import json
from typing import Any

from nmemory.store.transaction import Transaction

# Every import's id starts with this, so that any store can tell which changes an import made.
IMPORT_MARK = "f11e"
# The id under which a followed file is imported again. No undo takes that back by itself.
FOLLOWING = f"{IMPORT_MARK}00000000"


def get(tx: Transaction, name: str) -> Any:
    return tx.value("SELECT value FROM meta WHERE name = ?", (name,))


def put(tx: Transaction, name: str, value: str | int) -> None:
    tx.put("meta", name=name, value=value)


def remove(tx: Transaction, name: str) -> None:
    tx.run("DELETE FROM meta WHERE name = ?", (name,))


def is_mirror(tx: Transaction) -> bool:
    """Return whether the store is a sync mirror, which only a push may write."""
    return bool(get(tx, "role") == "mirror")


def snapshots(tx: Transaction) -> dict[str, str]:
    """Map each file to which this store was exported for sync to where the store then was."""
    return dict(json.loads(get(tx, "snapshots") or "{}"))


def next_stamp(tx: Transaction, now: int, writer: str) -> str:
    """Return a `time-writer` logical timestamp that is later than any this store has seen."""
    tx.highest_stamp = max(now, _highest_stamp(tx) + 1)
    return f"{tx.highest_stamp:017d}-{writer}"


def saw_stamp(tx: Transaction, stamp: str) -> None:
    """Advance the logical clock to a timestamp from another store, if that is later."""
    tx.highest_stamp = max(_highest_stamp(tx), int(stamp.partition("-")[0]))


def _highest_stamp(tx: Transaction) -> int:
    return tx.highest_stamp or get(tx, "stamp") or 0
