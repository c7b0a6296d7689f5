"""A model's vectors of a store, in memory as they are on disk, at one byte a dimension."""

from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nmemory.embedding import packing
from nmemory.embedding.weights import Floats
from nmemory.store import model_vectors
from nmemory.store.transaction import Transaction

# Capsules whose vectors, once unpacked, still fit in the processor's cache.
_BLOCK = 256


class _Block(NamedTuple):
    """The vectors of some capsules: for each, that of its text and then those of its `asked_as`."""

    capsules: NDArray[np.int64]
    # Where each capsule's rows start.
    starts: NDArray[np.int64]
    rows: NDArray[np.void]

    @classmethod
    def of(cls, stored: list[model_vectors.Row], dimension: int) -> "_Block":
        layout = packing.layout(dimension)
        # A row of any other length is damaged, and its capsule is left to its words.
        sound = [row for row in stored if row[2] and not len(row[2]) % layout.itemsize]
        blobs = [row[2] for row in sound]
        starts = np.cumsum([0, *map(len, blobs)])[:-1] // layout.itemsize
        numbers = np.array([row[1] for row in sound], np.int64)
        return cls(numbers, starts, np.frombuffer(b"".join(blobs), layout))

    def cosines(self, vector: Floats) -> Floats:
        """A capsule counts half by its text and half by its nearest `asked_as`, if it has any."""
        with np.errstate(all="ignore"):
            each = packing.cosines(self.rows, vector)
        # No cosine is that large, unless a vector is damaged.
        each[~(np.abs(each) < 1.01)] = 0
        own = each[self.starts]
        each[self.starts] = -np.inf
        worded = np.maximum.reduceat(each, self.starts)
        return np.where(np.isfinite(worded), (own + worded) / 2, own)


class ModelMatrix:
    def __init__(self, model: int, dimension: int) -> None:
        self.model = model
        self._dimension = dimension
        self._blocks = [_Block.of([], dimension)]
        self._size = self._last = 0

    def catch_up(self, tx: Transaction) -> None:
        news = model_vectors.written_after(tx, self.model, self._last)
        while read := list(islice(news, _BLOCK)):
            self._size, self._last = self._size + len(read), read[-1][0]
            self._blocks.append(_Block.of(read, self._dimension))

    def __len__(self) -> int:
        return self._size

    def cosines(self, vector: Floats) -> tuple[NDArray[np.int64], Floats]:
        """Every capsule that has vectors, and its cosine with this one."""
        numbers = np.concatenate([block.capsules for block in self._blocks])
        return numbers, np.concatenate([block.cosines(vector) for block in self._blocks])


def matrix_of(tx: Transaction, model: int, dimension: int) -> ModelMatrix:
    """The matrix as of this transaction. It is kept while the file is open and only gains rows."""
    kept = tx.kept.get(ModelMatrix)
    if isinstance(kept, ModelMatrix) and kept.model == model:
        kept.catch_up(tx)
        if len(kept) == model_vectors.count(tx, model):
            return kept
    matrix = tx.kept[ModelMatrix] = ModelMatrix(model, dimension)
    matrix.catch_up(tx)
    return matrix
