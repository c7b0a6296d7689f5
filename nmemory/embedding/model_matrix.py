"""Packs a model's vectors for the store, and holds a store's in memory for a search.

A packed vector takes one byte a dimension, which moves a cosine by less than 0.002.
"""

from itertools import islice

import numpy as np
from numpy.typing import NDArray

from nmemory.embedding.weights import Floats
from nmemory.store import model_vectors
from nmemory.store.transaction import Transaction

# The vectors of this many notes, once unpacked, still fit in the processor's cache.
_BLOCK = 256


def packed(vectors: Floats) -> bytes:
    """Return each vector as signed bytes, then the float32 that scales them to unit length."""
    rows = np.empty(len(vectors), layout(vectors.shape[1]))
    steps = np.rint(vectors * (127 / np.abs(vectors).max(1, keepdims=True)))
    rows["steps"], rows["size"] = steps, 1 / np.linalg.norm(steps, axis=1)
    return rows.tobytes()


def layout(dimension: int) -> np.dtype[np.void]:
    """Return the NumPy type of one packed vector."""
    return np.dtype([("steps", np.int8, (dimension,)), ("size", "<f4")])


def packed_cosines(rows: NDArray[np.void], vector: Floats) -> Floats:
    """Return each packed row's cosine with a unit vector."""
    products: Floats = rows["steps"].astype(np.float32) @ vector
    products *= rows["size"]
    return products


class _Block:
    """The packed vectors of some notes: for each, that of its text, then those of its wordings."""

    def __init__(self, stored: list[model_vectors.VectorRow], dimension: int) -> None:
        row_type = layout(dimension)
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
            by_row = packed_cosines(self.rows, vector)
        # No cosine is that large, unless a vector is damaged.
        by_row[~(np.abs(by_row) < 1.01)] = 0
        own: Floats = by_row[self.starts]
        by_row[self.starts] = -np.inf
        worded: Floats = np.maximum.reduceat(by_row, self.starts)
        return np.where(np.isfinite(worded), (own + worded) / 2, own)


class ModelMatrix:
    """One model's packed vectors for all the notes of a store, in memory."""

    def __init__(self, model: int, dimension: int) -> None:
        self.model = model
        self._dimension = dimension
        self._blocks = [_Block([], dimension)]
        self.size = self._last = 0

    def catch_up(self, tx: Transaction) -> None:
        """Load the vectors that were written since the last call."""
        written = model_vectors.written_after(tx, self.model, self._last)
        while block := list(islice(written, _BLOCK)):
            self.size, self._last = self.size + len(block), block[-1][0]
            self._blocks.append(_Block(block, self._dimension))

    def cosines(self, vector: Floats) -> tuple[NDArray[np.int64], Floats]:
        """Return the numbers of the notes that have vectors, and their cosines with this one."""
        numbers = np.concatenate([block.capsules for block in self._blocks])
        return numbers, np.concatenate([block.cosines(vector) for block in self._blocks])


def matrix_of(tx: Transaction, model: int, dimension: int) -> ModelMatrix:
    """Return a store's matrix, up to date. It is kept between calls unless a vector is removed."""
    kept = tx.kept.get(ModelMatrix)
    if isinstance(kept, ModelMatrix) and kept.model == model:
        kept.catch_up(tx)
        if kept.size == model_vectors.count(tx, model):
            return kept
    matrix = tx.kept[ModelMatrix] = ModelMatrix(model, dimension)
    matrix.catch_up(tx)
    return matrix
