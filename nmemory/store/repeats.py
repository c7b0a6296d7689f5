"""What an import holds its records against, when they may have come by way of another file."""

from collections import defaultdict

from nmemory.records.definitions import IMPORT_UNDONE
from nmemory.store.transaction import Transaction


def capsules_by_key(tx: Transaction) -> dict[int, list[int]]:
    """Return the capsules that any imported file holds, by the hash of their names in that file."""
    capsules = defaultdict(list)
    for key, capsule in tx.stream("SELECT key, capsule FROM imported WHERE key IS NOT NULL"):
        capsules[key].append(capsule)
    return capsules


def sessions_by_turn(tx: Transaction) -> dict[str, int]:
    """Return the session of each turn, by its uid. Forgotten turns count, but not undone ones."""
    return dict(tx.stream("SELECT uid, session FROM turns WHERE reason IS NOT ?", (IMPORT_UNDONE,)))
