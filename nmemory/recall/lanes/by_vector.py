"""Recall by `query_embedding`, fused by rank with recall by words."""

from collections.abc import Callable, Iterator, Set

from nmemory.recall.lanes.lane import UNVERIFIED, Hit, Lane
from nmemory.recall.lanes.vector_matrix import matrix_of
from nmemory.recall.recall_request import RetrieveRequest
from nmemory.records.errors import invalid
from nmemory.store import search, vectors
from nmemory.store.search import Filter, Matches
from nmemory.store.transaction import Transaction

# The usual constant of reciprocal rank fusion: it keeps a first place from outweighing the rest.
_DAMPING = 60

# Gives those of some capsules that `verified_only` rules out.
Unverified = Callable[[Set[int]], Set[int]]


class FusedLane(Lane):
    """The `vector_k` nearest eligible capsules join those that matched by words.

    Any cosine above 0 raises a match by words; only `min_similarity` makes a match by itself.
    """

    def __init__(
        self,
        tx: Transaction,
        within: Filter,
        request: RetrieveRequest,
        words: Lane,
        unverified: Unverified | None,
    ) -> None:
        self._words = words
        self._by_words = frozenset(words.matches.eligible)
        self.matches = Matches(set(self._by_words), dict(words.matches.excluded))
        self._cosines: dict[int, float] = {}
        passed_over = 0
        for number, cosine, reason in _nearest(tx, within, request, unverified):
            is_similar = cosine >= request.min_similarity
            if len(self._cosines) + passed_over == request.vector_k:
                break
            if reason and is_similar:
                self.matches.excluded[number] = reason
            elif not reason and (is_similar or number in self._by_words):
                self._cosines[number] = cosine
                self.matches.eligible.add(number)
                self.matches.excluded.pop(number, None)
            elif not reason:
                passed_over += 1

    def order(self) -> Iterator[int]:
        scores = {number: 1 / (_DAMPING + rank) for rank, number in enumerate(self._cosines, 1)}
        # The order by words is needed only as far as the last capsule that is in both lanes,
        # and as far as a capsule in it could still outrank one found by vector alone.
        awaited = set(self._by_words.intersection(scores))
        by_words = self._words.order()
        for rank, number in enumerate(by_words, 1):
            scores[number] = scores.get(number, 0) + 1 / (_DAMPING + rank)
            awaited.discard(number)
            if not awaited and rank >= len(self._cosines):
                break
        yield from sorted(scores, key=lambda number: (-scores[number], number))
        yield from by_words

    def hit(self, number: int, eligible: Set[int]) -> Hit:
        is_known = number in self._by_words or number in self._words.matches.excluded
        hit = self._words.hit(number, self._by_words) if is_known else Hit([])
        return hit._replace(similarity=self._cosines.get(number))

    def unmatched(self, numbers: Set[int]) -> list[str]:
        return self._words.unmatched(numbers)

    def closest(self) -> list[int]:
        return [number for number in self._words.closest() if number in self.matches.excluded]


def _nearest(
    tx: Transaction, within: Filter, request: RetrieveRequest, unverified: Unverified | None
) -> Iterator[tuple[int, float, str | None]]:
    """Each capsule in view, nearest first, with its cosine and why it is excluded, if it is."""
    embedding = request.query_embedding or []
    query = vectors.packed("query_embedding", embedding)
    model = vectors.model(tx)
    if model is None:
        return
    if model.dimension != len(embedding):
        raise invalid(
            f"query_embedding has {len(embedding)} dimensions; stored vectors have "
            f"{model.dimension}.",
            "Embed the query with the model that memory_vector lists.",
        )
    for batch in matrix_of(tx, model.dimension).nearest(tx, query):
        eligible, excluded = search.among(tx, within, [number for number, _ in batch])
        if unverified:
            similar = {number for number, cosine in batch if cosine >= request.min_similarity}
            excluded.update(dict.fromkeys(unverified(similar & eligible), UNVERIFIED))
        for number, cosine in batch:
            if number in eligible or number in excluded:
                yield number, cosine, excluded.get(number)
