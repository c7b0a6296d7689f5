"""What an import holds its records against, when they may have come by way of another file."""

from collections import defaultdict

from nmemory.records.definitions import IMPORT_UNDONE
from nmemory.store.transaction import Transaction


def capsules_by_key(tx: Transaction) -> dict[int, list[int]]:
    """The capsules that imported files hold, by the hash of their names at the origin."""
    found = defaultdict(list)
    for key, capsule in tx.stream("SELECT key, capsule FROM imported WHERE key IS NOT NULL"):
        found[key].append(capsule)
    return found


def sessions_by_turn(tx: Transaction) -> dict[str, int]:
    """The session of each turn, by its uid. A forgotten turn counts, but not an undone one."""
    return dict(tx.stream("SELECT uid, session FROM turns WHERE reason IS NOT ?", (IMPORT_UNDONE,)))
