"""A store's vectors in memory, at unit length, so that a search is one matrix product."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from nmemory.store import vectors
from nmemory.store.transaction import Transaction

_BLOCK = 4_096
_FIRST_BATCH = 32


class Matrix:
    """Rows are only appended. One that was replaced or removed has no owner, and is passed over."""

    def __init__(self, dimension: int) -> None:
        self.dimension = dimension
        self._rows = np.empty((0, dimension), np.float32)
        self._ids = np.empty(0, np.int64)
        self._size = self._last = 0

    def catch_up(self, tx: Transaction) -> None:
        newest = vectors.newest(tx)
        if newest <= self._last:
            return
        stored = vectors.count(tx)
        if self._size + min(stored, newest - self._last) > len(self._ids):
            # Room that is never written costs no memory. Starting afresh also drops dead rows.
            self._rows = np.empty((2 * stored + _BLOCK, self.dimension), np.float32)
            self._ids = np.empty(len(self._rows), np.int64)
            self._size = self._last = 0
        news = vectors.written_after(tx, self._last, self.dimension)
        while block := list(islice(news, _BLOCK)):
            end = self._size + len(block)
            self._rows[self._size : end] = self._unit(b"".join(data for _, data in block))
            self._ids[self._size : end] = [number for number, _ in block]
            self._size, self._last = end, block[-1][0]
        self._last = newest

    def nearest(self, tx: Transaction, query: bytes) -> Iterator[list[tuple[int, float]]]:
        """Capsules whose cosine is above 0, best first, in ever larger batches."""
        cosines = self._rows[: self._size] @ self._unit(query)[0]
        wanted, ceiling = _FIRST_BATCH, np.inf
        while ceiling > 0:
            floor = np.partition(cosines, -wanted)[-wanted] if wanted < self._size else 0.0
            places = np.flatnonzero((cosines >= floor) & (cosines < ceiling) & (cosines > 0))
            found = dict(zip(self._ids[places].tolist(), cosines[places].tolist(), strict=True))
            owned = vectors.owners(tx, list(found)).items()
            batch = [(capsule, round(min(1.0, found[number]), 6)) for number, capsule in owned]
            yield sorted(batch, key=lambda pair: (-pair[1], pair[0]))
            wanted, ceiling = wanted * 8, floor

    def _unit(self, data: bytes) -> NDArray[np.float32]:
        # In double precision, since the square of a float32 may not be one.
        rows = np.frombuffer(data, "<f4").reshape(-1, self.dimension).astype(np.float64)
        lengths = np.linalg.norm(rows, axis=1, keepdims=True)
        return np.asarray(rows / np.where(lengths > 0, lengths, 1), np.float32)


def matrix_of(tx: Transaction, dimension: int) -> Matrix:
    """The store's matrix as of this transaction. It is kept for as long as the file is open."""
    matrix = tx.kept.get(Matrix)
    if not isinstance(matrix, Matrix) or matrix.dimension != dimension:
        matrix = tx.kept[Matrix] = Matrix(dimension)
    matrix.catch_up(tx)
    return matrix
