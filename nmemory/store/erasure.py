"""Takes forgotten text out of the bytes of the file, its WAL and its index.

`secure_delete` zeroes a deleted row, but three other copies remain: FTS5 keeps a word until its
segments are merged; the WAL keeps old pages; and when SQLite moves rows between pages it leaves
their old bytes in the unused middle of a page. So the index is merged, the WAL is emptied, and
those gaps are searched. Only if they hold a trace of the text is the whole file rewritten.
"""

import os
import sqlite3
from collections.abc import Iterator

from nmemory.store import index, meta, misses, page_gaps, turns, wordings
from nmemory.store.connection import checkpoint
from nmemory.store.transaction import Transaction
from nmemory.text.words import fold, index_words

# Shorter runs of bytes turn up in any page by chance.
_SHORTEST_TRACE = 4
# In characters. Any remnant twice as long holds a whole passage.
_PASSAGE = 16
# Rewriting a byte of the file takes about as long as searching this many.
_SEARCHES_PER_REWRITE = 20


def is_pending(tx: Transaction) -> bool:
    return meta.get(tx, "erasure") is not None


def ask_for_rewrite(tx: Transaction) -> None:
    """Has the next write end by rewriting the whole file, unless `finish` clears it first."""
    meta.put(tx, "erasure", "pending")


def put_off(tx: Transaction) -> None:
    """For a step of a long removal. Its last step must call `sweep`."""
    tx.forgotten.clear()
    tx.forgotten_vectors.clear()


def sweep(tx: Transaction) -> None:
    """Begins to erase whatever has been removed, without its text. The next write finishes that."""
    index.scrub(tx)
    wordings.scrub(tx)
    turns.scrub(tx)
    ask_for_rewrite(tx)


def begin(tx: Transaction) -> set[str]:
    """The part that commits with the forget. Returns the traces to search for afterwards."""
    words = {word for text in tx.forgotten for word in index_words(text)}
    gone = words - index.frequencies(tx, words).keys()
    misses.forget(tx, words, gone)
    index.scrub(tx)
    wordings.scrub(tx)
    if tx.forgot_turns:
        turns.scrub(tx)
    ask_for_rewrite(tx)
    texts = [*tx.forgotten, *map(page_gaps.as_text, tx.forgotten_vectors)]
    traces = gone.union(*(_passages(fold(text)) for text in texts))
    return {trace for trace in traces if len(trace.encode()) >= _SHORTEST_TRACE}


def finish(connection: sqlite3.Connection, path: str, traces: set[str] | None) -> bool:
    """The part after the commit. False if it must wait for the next write.

    `traces` is None for an erasure left over from earlier, whose text is no longer known.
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


def _passages(text: str) -> Iterator[str]:
    """A text made of words that others hold too is known only by their order."""
    last = max(0, len(text) - _PASSAGE)
    return (text[start : start + _PASSAGE] for start in (*range(0, last, _PASSAGE), last))


def _lingers(tx: Transaction, path: str, traces: set[str]) -> bool:
    stale = fold(page_gaps.read(tx, path))
    # After a bulk forget, a rewrite is quicker than a search for each trace.
    if len(traces) * len(stale) > _SEARCHES_PER_REWRITE * os.path.getsize(path):
        return True
    return any(trace in stale for trace in traces)
