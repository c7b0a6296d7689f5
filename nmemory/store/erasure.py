"""Takes forgotten text out of the bytes of the file, its WAL and its index.

`secure_delete` zeroes a deleted row, but three other copies remain: FTS5 keeps a word until its
segments are merged; the WAL keeps old pages; and when SQLite moves rows between pages it leaves
their old bytes in the unused middle of a page. So the index is merged, the WAL is emptied, and
those gaps are searched. Only if they hold a forgotten word is the whole file rewritten.
"""

import os
import sqlite3
import struct
from collections.abc import Iterator
from functools import cache

from nmemory.store import index, meta, misses, turns
from nmemory.store.connection import checkpoint
from nmemory.store.transaction import Transaction
from nmemory.text.words import fold, index_words

# Large tables of numbers and hashes, which are not worth searching.
_WITHOUT_TEXT = {"state", "forms", "edges", "journal", "tagged", "usage", "vectors"}
_INTERIOR_PAGES = (0x02, 0x05)
# Shorter runs of bytes turn up in any page by chance.
_SHORTEST_TRACE = 4


def is_pending(tx: Transaction) -> bool:
    return meta.get(tx, "erasure") is not None


def ask_for_rewrite(tx: Transaction) -> None:
    """Has the next write end by rewriting the whole file, unless `finish` clears it first."""
    meta.put(tx, "erasure", "pending")


def begin(tx: Transaction) -> set[str]:
    """The part that commits with the forget. Returns the words that no live capsule holds."""
    words = {word for text in tx.forgotten for word in index_words(text)}
    gone = words - index.frequencies(tx, words).keys()
    misses.forget(tx, words, gone)
    index.scrub(tx)
    if tx.forgot_turns:
        turns.scrub(tx)
    ask_for_rewrite(tx)
    return {word for word in gone if len(word.encode()) >= _SHORTEST_TRACE}


def finish(connection: sqlite3.Connection, path: str, traces: set[str] | None) -> bool:
    """The part after the commit. False if it must wait for the next write.

    `traces` is None for an erasure left over from earlier, whose words are no longer known.
    """
    tx = Transaction(connection)
    try:
        if not checkpoint(connection):
            return False
        if traces is None or _lingers(tx, path, traces):
            tx.run("VACUUM")
            if not checkpoint(connection):
                return False
        meta.remove(tx, "erasure")
    except (sqlite3.Error, OSError):
        # The forget itself is committed, so a full disk here must not report it as failed.
        return False
    return True


def _lingers(tx: Transaction, path: str, traces: set[str]) -> bool:
    if not traces:
        return False
    status = os.stat(path)
    handle = _handle(path, status.st_dev, status.st_ino)
    size = tx.value("PRAGMA page_size")
    tables = tx.rows("SELECT name, rootpage FROM sqlite_master WHERE type = 'table' AND rootpage")
    roots = [root for name, root in tables if name not in _WITHOUT_TEXT]
    stale = fold(b" ".join(_gaps(handle, size, roots)).decode(errors="ignore"))
    return any(word in stale for word in traces)


def _gaps(handle: int, size: int, roots: list[int]) -> Iterator[bytes]:
    """What lies between the cell pointers and the cells, on every page of these b-trees."""
    blank = bytes(size)
    waiting, seen = roots, set()
    while waiting:
        number = waiting.pop()
        page = os.pread(handle, size, (number - 1) * size) if number else b""
        if number in seen or len(page) < size:
            continue
        seen.add(number)
        sort, _, cells, start = struct.unpack_from(">BHHH", page)
        header = 12 if sort in _INTERIOR_PAGES else 8
        gap = page[header + 2 * cells : start or size]
        if not blank.startswith(gap):
            yield gap.replace(b"\0", b"")
        if sort in _INTERIOR_PAGES and header + 2 * cells <= size:
            pointers = (8, *struct.unpack_from(f">{cells}H", page, header))
            waiting += [int.from_bytes(page[at : at + 4]) for at in pointers]


@cache
def _handle(path: str, device: int, inode: int) -> int:
    """Kept open for good: closing any descriptor of the file drops this process's locks on it."""
    return os.open(path, os.O_RDONLY)
