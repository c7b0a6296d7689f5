"""Packs a model's vectors for the store, and holds a store's in memory for a search.

A packed vector takes one byte a dimension, which moves a cosine by less than 0.002.
"""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from nmemory.embedding.bert import Floats
from nmemory.store import model_vectors
from nmemory.store.transaction import Transaction

# The vectors of this many notes, once unpacked, still fit in the processor's cache.
_BLOCK = 256


def packed(vectors: Floats) -> bytes:
    """Return each vector as signed bytes, then the float32 that scales them to unit length."""
    rows = np.empty(len(vectors), _layout(vectors.shape[1]))
    steps = np.rint(vectors * (127 / np.abs(vectors).max(1, keepdims=True)))
    rows["steps"], rows["size"] = steps, 1 / np.linalg.norm(steps, axis=1)
    return rows.tobytes()


def _layout(dimension: int) -> np.dtype[np.void]:
    """Return the NumPy type of one packed vector."""
    return np.dtype([("steps", np.int8, (dimension,)), ("size", "<f4")])


class _Block:
    """The packed vectors of some notes: for each, that of its text, then those of its wordings."""

    def __init__(self, stored: list[model_vectors.VectorRow], dimension: int) -> None:
        self.size, self.last_id = len(stored), stored[-1][0]
        row_type = _layout(dimension)
        # A row of any other length is damaged, and its note is left to its words.
        intact = [row for row in stored if row[2] and not len(row[2]) % row_type.itemsize]
        blobs = [row[2] for row in intact]
        self.capsules = np.array([row[1] for row in intact], np.int64)
        self.rows = np.frombuffer(b"".join(blobs), row_type)
        # Where each note's rows start.
        self.starts = np.cumsum([0, *map(len, blobs)])[:-1] // row_type.itemsize

    def cosines(self, vector: Floats) -> Floats:
        """Return each note's cosine: half by its text and half by its nearest wording, if any."""
        with np.errstate(all="ignore"):
            by_row = self.rows["steps"].astype(np.float32) @ vector * self.rows["size"]
        # No cosine is that large, unless a vector is damaged.
        by_row[~(np.abs(by_row) < 1.01)] = 0
        own: Floats = by_row[self.starts]
        by_row[self.starts] = -np.inf
        worded: Floats = np.maximum.reduceat(by_row, self.starts)
        return np.where(np.isfinite(worded), (own + worded) / 2, own)


def cosines(tx: Transaction, model: int, vector: Floats) -> tuple[NDArray[np.int64], Floats]:
    """Return the numbers of the notes that a model has encoded, and their cosines with a vector."""
    # The store's vectors stay in memory between calls, unless one of them is removed.
    kept = tx.kept.get(_Block)
    blocks: list[_Block] = kept[1] if isinstance(kept, tuple) and kept[0] == model else []
    blocks += _blocks_after(tx, model, blocks[-1].last_id if blocks else 0, len(vector))
    if sum(block.size for block in blocks) != model_vectors.count(tx, model):
        blocks = list(_blocks_after(tx, model, 0, len(vector)))
    tx.kept[_Block] = model, blocks
    if not blocks:
        return np.empty(0, np.int64), np.empty(0, np.float32)
    numbers = np.concatenate([block.capsules for block in blocks])
    return numbers, np.concatenate([block.cosines(vector) for block in blocks])


def _blocks_after(tx: Transaction, model: int, last_id: int, dimension: int) -> Iterator[_Block]:
    written = model_vectors.written_after(tx, model, last_id)
    while stored := list(islice(written, _BLOCK)):
        yield _Block(stored, dimension)
