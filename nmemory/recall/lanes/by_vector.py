"""Searches by a caller's `query_embedding`, and fuses that ranking with the one by words."""

from collections.abc import Iterator, Set
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from nmemory.recall.lanes.lane import UNVERIFIED, Hit, Lane
from nmemory.recall.recall_request import Query, RetrieveRequest
from nmemory.recall.sources import Source
from nmemory.records.errors import invalid
from nmemory.store import search, vectors
from nmemory.store.search import Filter, Matches
from nmemory.store.transaction import Transaction

# The usual constant of reciprocal rank fusion: it keeps a first place from outweighing the rest.
_DAMPING = 60
# Vectors are read this many at a time, and a search first takes this many of the nearest.
_BLOCK = 4_096
_FIRST_BATCH = 32


class FusedLane(Lane):
    """Adds the `vector_k` eligible notes nearest to an embedding to those that match by words.

    Any cosine above 0 raises a match by words; only `min_similarity` makes a match by itself.
    """

    def __init__(self, source: Source, within: Filter, query: Query, words: Lane) -> None:
        self._words, request = words, query.request
        self._by_words = frozenset(words.matches.eligible)
        self.matches = Matches(set(self._by_words), dict(words.matches.excluded))
        self._cosines: dict[int, float] = {}
        places = request.vector_k
        for number, cosine, reason in _nearest(source, within, request):
            if not places:
                break
            places -= not reason
            is_similar = cosine >= request.min_similarity
            if reason and is_similar:
                self.matches.excluded[number] = reason
            elif not reason and (is_similar or number in self._by_words):
                self._cosines[number] = cosine
                self.matches.eligible.add(number)
                self.matches.excluded.pop(number, None)

    def order(self) -> Iterator[int]:
        scores = {number: 1 / (_DAMPING + rank) for rank, number in enumerate(self._cosines, 1)}
        # The order by words is needed only as far as the last note that is in both lanes,
        # and as far as a note in it could still outrank one found by vector alone.
        awaited = set(self._by_words.intersection(scores))
        by_words = filter(self._by_words.__contains__, self._words.order())
        for rank, number in enumerate(by_words, 1):
            scores[number] = scores.get(number, 0) + 1 / (_DAMPING + rank)
            awaited.discard(number)
            if not awaited and rank >= len(self._cosines):
                break
        yield from sorted(scores, key=lambda number: (-scores[number], number))
        yield from by_words

    def hit(self, number: int) -> Hit:
        is_known = number in self._by_words or number in self._words.matches.excluded
        hit = self._words.hit(number) if is_known else Hit([])
        return hit._replace(similarity=self._cosines.get(number))

    def unmatched(self, numbers: Set[int]) -> list[str]:
        return self._words.unmatched(numbers)

    def closest(self) -> list[int]:
        return self._words.closest()


def _nearest(
    source: Source, within: Filter, request: RetrieveRequest
) -> Iterator[tuple[int, float, str | None]]:
    """Yield the notes nearest to the query's embedding: id, cosine, and why excluded if so."""
    tx, embedding = source.tx, request.query_embedding or []
    query = vectors.packed("query_embedding", embedding)
    if (model := vectors.model(tx)) is None:
        return
    if model.dimension != len(embedding):
        raise invalid(
            f"query_embedding has {len(embedding)} dimensions; stored vectors have "
            f"{model.dimension}.",
            "Embed the query with the model that memory_vector lists.",
        )
    # The matrix is kept for as long as the file is open.
    matrix = tx.kept.get(VectorMatrix)
    if not isinstance(matrix, VectorMatrix) or matrix.dimension != model.dimension:
        matrix = tx.kept[VectorMatrix] = VectorMatrix(model.dimension)
    for batch in matrix.nearest(tx, query):
        eligible, excluded = search.among(tx, within, [number for number, _ in batch])
        if request.verified_only:
            similar = {number for number, cosine in batch if cosine >= request.min_similarity}
            excluded.update(dict.fromkeys(source.unverified(similar & eligible), UNVERIFIED))
        for number, cosine in batch:
            if number in eligible or number in excluded:
                yield number, cosine, excluded.get(number)


class VectorMatrix:
    """An in-memory matrix of the stored note vectors, for finding those nearest to a query.

    Rows are only appended. One that was replaced or removed has no owner, and is passed over.
    """

    def __init__(self, dimension: int) -> None:
        self.dimension = dimension
        self._rows = np.empty((0, dimension), np.float32)
        self._ids = np.empty(0, np.int64)
        self._size = self._last = 0

    def _catch_up(self, tx: Transaction) -> None:
        newest = vectors.newest(tx)
        if newest <= self._last:
            return
        stored = vectors.count(tx)
        if self._size + min(stored, newest - self._last) > len(self._ids):
            # Room that is never written costs no memory. Starting afresh also drops dead rows.
            self._rows = np.empty((2 * stored + _BLOCK, self.dimension), np.float32)
            self._ids = np.empty(len(self._rows), np.int64)
            self._size = self._last = 0
        written = vectors.written_after(tx, self._last, self.dimension)
        while block := list(islice(written, _BLOCK)):
            end = self._size + len(block)
            self._rows[self._size : end] = self._unit_rows(b"".join(data for _, data in block))
            self._ids[self._size : end] = [number for number, _ in block]
            self._size, self._last = end, block[-1][0]
        self._last = newest

    def nearest(self, tx: Transaction, query: bytes) -> Iterator[list[tuple[int, float]]]:
        """Yield the notes whose cosine is above 0, best first, in ever larger batches."""
        self._catch_up(tx)
        cosines = self._rows[: self._size] @ self._unit_rows(query)[0]
        wanted, ceiling = _FIRST_BATCH, np.inf
        while ceiling > 0:
            floor = np.partition(cosines, -wanted)[-wanted] if wanted < self._size else 0.0
            places = np.flatnonzero((cosines >= floor) & (cosines < ceiling) & (cosines > 0))
            by_row = dict(zip(self._ids[places].tolist(), cosines[places].tolist(), strict=True))
            owned = vectors.owners(tx, list(by_row)).items()
            batch = [(capsule, round(min(1.0, by_row[number]), 6)) for number, capsule in owned]
            yield sorted(batch, key=lambda pair: (-pair[1], pair[0]))
            wanted, ceiling = wanted * 8, floor

    def _unit_rows(self, data: bytes) -> NDArray[np.float32]:
        # This needs double precision, since the square of a float32 may not be one.
        rows = np.frombuffer(data, "<f4").reshape(-1, self.dimension).astype(np.float64)
        lengths = np.linalg.norm(rows, axis=1, keepdims=True)
        return np.asarray(rows / np.where(lengths > 0, lengths, 1), np.float32)
