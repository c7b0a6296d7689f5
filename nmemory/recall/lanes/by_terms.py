"""Recall by `terms`: word-exact, and any one term is enough."""

from collections import Counter
from collections.abc import Iterator, Sequence, Set
from itertools import takewhile

from nmemory.recall.lanes.lane import Hit, Lane, Term, ties_settled, touches, united
from nmemory.store import search
from nmemory.store.search import Filter
from nmemory.store.transaction import Transaction


class TermsLane(Lane):
    """The notes that match any term, ranked by how many terms, then bm25, then weight and age."""

    def __init__(self, tx: Transaction, within: Filter, terms: Sequence[str]) -> None:
        self._tx = tx
        self._terms = [Term(tx, within, text) for text in terms]
        self._words = list(dict.fromkeys(word for term in self._terms for word in term.words))
        self._bm25: dict[int, float] = {}
        self.matches = united(term.matches for term in self._terms)

    def order(self) -> Iterator[int]:
        for tier in self._tiers():
            for number, bm25 in ties_settled(self._tx, search.by_bm25(self._tx, self._words, tier)):
                self._bm25[number] = bm25
                yield number
            # What is left matched by `asked_as` alone, and so has no bm25.
            if rest := tier - self._bm25.keys():
                self._bm25 |= dict.fromkeys(rest, 0.0)
                yield from search.by_standing(self._tx, list(rest))

    def hit(self, number: int, eligible: Set[int]) -> Hit:
        reasons = {term: reason for term in self._terms if (reason := term.reason(number))}
        words = {word for term in reasons for word in term.words}
        bm25 = self._bm25.get(number, 0.0)
        earlier = takewhile(number.__ne__, self._bm25)
        first = next((self._bm25[n] for n in earlier if n in eligible and self._bm25[n]), bm25)
        relevance = min(1.0, bm25 / first) if first else 1.0
        return Hit(list(reasons.values()), words, relevance=relevance, bm25=bm25 or None)

    def unmatched(self, numbers: Set[int]) -> list[str]:
        return [term.text for term in self._terms if not touches(term.matches, numbers)]

    def _tiers(self) -> Iterator[Set[int]]:
        """Yield the eligible notes in groups by how many terms they match, most first.

        bm25 is most of the cost of a search, and a lower tier often never needs it.
        """
        sets = [term.matches.eligible for term in self._terms if term.matches.eligible]
        seen: set[int] = set()
        coverage: Counter[int] = Counter()
        for numbers in sets:
            coverage.update(seen & numbers)
            seen |= numbers
        for further in sorted(set(coverage.values()), reverse=True):
            yield {number for number, count in coverage.items() if count == further}
        if seen := seen.difference(coverage):
            yield seen
