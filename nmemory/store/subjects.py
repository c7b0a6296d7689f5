"""Files each capsule under its subject as it is written, so that conflicts need no search."""

from collections.abc import Sequence
from zlib import crc32

from nmemory.store.transaction import Transaction, text_hash


def add(tx: Transaction, capsule: int, content: str, words: Sequence[str]) -> None:
    # Only a write needs it, and the hook should not pay for loading it.
    from nmemory.text.claims import subjects

    for names, wording in subjects(content, words):
        tx.run(
            "INSERT OR REPLACE INTO subjects (capsule, names, wording) VALUES (?, ?, ?)",
            (capsule, text_hash(" ".join(sorted(names))), _sort_key(wording)),
        )


def remove(tx: Transaction, capsule: int) -> None:
    tx.run("DELETE FROM subjects WHERE capsule = ?", (capsule,))


def _sort_key(words: set[str]) -> int:
    """The four lowest of the words' short hashes. Sets that are much alike sort close together."""
    lowest = sorted(crc32(word.encode()) & 0x7FFF for word in words)[:4]
    return sum(each << 15 * (3 - place) for place, each in enumerate(lowest))
