"""Takes forgotten text out of the bytes of the file, its WAL and its index.

`secure_delete` zeroes a deleted row, but three other copies remain: FTS5 keeps a word until its
segments are merged; the WAL keeps old pages; and when SQLite moves rows between pages it leaves
their old bytes in the unused middle of a page. So the index is merged, the WAL is emptied, and
those gaps are searched. Only if they hold a trace of the text is the whole file rewritten.
"""

import os
import sqlite3
import struct
from collections.abc import Iterator

from nmemory.store import index, meta, usage
from nmemory.store.connection import StoreConnection
from nmemory.store.transaction import Transaction
from nmemory.system import debug, os_calls
from nmemory.text.words import fold, index_words

# By the first byte of a page that holds rows or index entries: the length of its header.
_HEADER_BYTES = {0x02: 12, 0x05: 12, 0x0A: 8, 0x0D: 8}
# Shorter runs of bytes turn up in any page by chance.
_SHORTEST_TRACE = 4
# In characters. Any remnant twice as long holds a whole passage.
_PASSAGE = 16
# Rewriting a byte of the file takes about as long as searching this many.
_SEARCHES_PER_REWRITE = 20


def is_pending(tx: Transaction) -> bool:
    """Return whether forgotten text may still be in the bytes of the file."""
    return meta.get(tx, "erasure") is not None


def ask_for_rewrite(tx: Transaction) -> None:
    """Flag an erasure as pending, so that the next write ends with a VACUUM of the file."""
    meta.put(tx, "erasure", "pending")


def begin(tx: Transaction) -> set[str]:
    """Purge forgotten words from the indexes, and return text fragments to search the file for."""
    # A step of a long removal only records that an erasure is due. The next write that is no such
    # step does it, be that the last step or, after an interruption, any other.
    distinct = set(" ".join(tx.forgotten).split())
    words = set(index_words(" ".join(distinct)))
    gone = words - index.frequencies(tx, words).keys()
    usage.forget_misses(tx, words, gone)
    with_turns = tx.forgot_turns or is_pending(tx)
    ask_for_rewrite(tx)
    if tx.erases_later:
        return set()
    index.scrub(tx)
    index.scrub(tx, "wording_search")
    if with_turns:
        index.scrub(tx, "turn_search")
    texts = [*tx.forgotten, *map(_as_gap_text, tx.forgotten_vectors)]
    traces = gone.union(*(_passages(fold(text)) for text in texts))
    return {trace for trace in traces if len(trace.encode()) >= _SHORTEST_TRACE}


def finish(connection: StoreConnection, path: str, traces: set[str] | None) -> bool:
    """Clear forgotten text from the file's bytes, and return False if that must wait for a write.

    `traces` is None for an erasure left over from earlier, whose text is no longer known.
    """
    tx = Transaction(connection)
    # The forget itself is committed, so a full disk here must not report it as failed.
    with debug.ignoring(sqlite3.Error, OSError):
        if not connection.checkpoint():
            return False
        if traces is None or _lingers(path, tx.value("PRAGMA page_size"), traces):
            tx.run("VACUUM")
            if not connection.checkpoint():
                return False
        meta.remove(tx, "erasure")
        return True
    return False


def _passages(text: str) -> Iterator[str]:
    """Split a text into 16-character pieces, by which its remnants in the file can be found."""
    last = max(0, len(text) - _PASSAGE)
    return (text[start : start + _PASSAGE] for start in (*range(0, last, _PASSAGE), last))


def _lingers(path: str, page_size: int, traces: set[str]) -> bool:
    """Return whether unused page space holds forgotten text, or would take too long to search."""
    stale = fold(_as_gap_text(b" ".join(_gaps(path, page_size))))
    # After a bulk forget, a rewrite is quicker than a search for each trace.
    if len(traces) * len(stale) > _SEARCHES_PER_REWRITE * os.path.getsize(path):
        return True
    return any(trace in stale for trace in traces)


def _as_gap_text(data: bytes) -> str:
    """Decode bytes as UTF-8, dropping NUL bytes and invalid sequences."""
    return data.replace(b"\0", b"").decode(errors="ignore")


def _gaps(path: str, size: int) -> Iterator[bytes]:
    """Yield the leftover non-zero bytes in the unused middle of each SQLite b-tree page."""
    blank = bytes(size)
    with os_calls.reading_beside_sqlite(path) as file:
        file.seek(0)
        while len(page := file.read(size)) == size:
            sort, _, cells, start = struct.unpack_from(">BHHH", page)
            if sort in _HEADER_BYTES:
                gap = page[_HEADER_BYTES[sort] + 2 * cells : start or size]
                if not blank.startswith(gap):
                    yield gap.replace(b"\0", b"")
