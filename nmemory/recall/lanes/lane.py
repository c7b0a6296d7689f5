"""Defines a lane, one way of finding notes, and the lanes for exact terms and ready-made lists."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from itertools import groupby, islice
from operator import itemgetter
from typing import Literal, NamedTuple, Protocol

from nmemory.store import aliases, labels, search
from nmemory.store.search import Filter, Matches, Words
from nmemory.store.transaction import Transaction
from nmemory.text.words import fold, query_words

WEAK = "weak_support"
UNVERIFIED = "unverified_source"
_OPERATORS = ("AND", "OR")
_TIES_AT_ONCE = 10


ReasonKind = Literal["exact", "form", "alias", "asked_as", "date", "kind", "path", "meaning"]


class MatchReason(NamedTuple):
    """One way in which a note matched, and the word, term, path or kind that it matched."""

    kind: ReasonKind
    text: str = ""

    @property
    def label(self) -> str:
        """The entry in a reply's `matched_terms`: `port`, `form:port` or `meaning`."""
        if self.kind == "exact":
            return self.text
        return f"{self.kind}:{self.text}" if self.text else self.kind


class Hit(NamedTuple):
    """Why one note matched, and how well."""

    reasons: list[MatchReason]
    # The indexed words behind those reasons.
    words: Set[str] = frozenset()
    missing_terms: tuple[str, ...] = ()
    # Its score as a share of the first result's. `gather` sets it.
    relevance: float | None = None
    # It is 0 for a match by `asked_as` alone.
    bm25: float | None = None
    support: float | None = None
    similarity: float | None = None
    fusion_rank: int | None = None
    # What a question's matches are ordered by. It compares only among sources judged together.
    score: float | None = None

    @property
    def matched_terms(self) -> list[str]:
        """The labels of the ways in which the note matched, such as `port` or `form:port`."""
        return list(dict.fromkeys(reason.label for reason in self.reasons))

    def matched_by(self, kind: ReasonKind) -> bool:
        return any(reason.kind == kind for reason in self.reasons)


class Lane(Protocol):
    """The interface of a search strategy, which finds and ranks the notes of one store."""

    matches: Matches

    def order(self) -> Iterator[int]:
        """Yield the ids of the matching notes that are not excluded, best first and lazily."""

    def hit(self, number: int) -> Hit:
        """Return why a note matched."""

    def unmatched(self, numbers: Set[int]) -> list[str]:
        """Return the terms, or the words of the question, that none of these notes matches."""
        return []

    def closest(self) -> list[int]:
        """Return the ids of current notes that matched too weakly to be results, best first."""
        return []


class ListedLane(Lane):
    """A search over a ready-made list of notes, such as a file's, that all match equally well."""

    def __init__(
        self, matches: Matches, in_order: Callable[[set[int]], Iterable[int]], hit: Hit
    ) -> None:
        self.matches, self._in_order, self._hit = matches, in_order, hit

    def order(self) -> Iterator[int]:
        return iter(self._in_order(self.matches.eligible))

    def hit(self, number: int) -> Hit:
        return self._hit

    def unmatched(self, numbers: Set[int]) -> list[str]:
        paths = [reason.text for reason in self._hit.reasons if reason.kind == "path"]
        return [] if touches(self.matches, numbers) else paths


class Term:
    """A search term, and the notes that match it by their text, an alias or a sample question."""

    def __init__(self, tx: Transaction, within: Filter, text: str) -> None:
        self.text = text
        own, *others = choices_of(tx, text)
        self.words = [*own, *(word for alias in others for word in alias)]
        self.matches = search.matching(tx, within, [own])
        self._exact = self.matches.eligible
        if others:
            self.matches = united([self.matches, search.matching(tx, within, others)])
        self._in_text = self.matches.eligible
        if labels.any_wordings(tx):
            self.matches = united([self.matches, search.matching_wordings(tx, within, [own])])

    def reason(self, number: int) -> MatchReason | None:
        """Return how a note matches this term, or None if it does not."""
        if number in self._exact:
            return MatchReason("exact", self.text)
        if number in self._in_text:
            return MatchReason("alias", self.text)
        return MatchReason("asked_as", self.text) if number in self.matches.eligible else None


class TermsLane(Lane):
    """A search for notes with any of the terms, ranked by how many, then bm25, weight and age."""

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
                yield from search.by_standing(self._tx, list(rest))

    def hit(self, number: int) -> Hit:
        reasons = {term: reason for term in self._terms if (reason := term.reason(number))}
        words = {word for term in reasons for word in term.words}
        return Hit(list(reasons.values()), words, bm25=self._bm25.get(number, 0.0))

    def unmatched(self, numbers: Set[int]) -> list[str]:
        return [term.text for term in self._terms if not touches(term.matches, numbers)]

    def _tiers(self) -> Iterator[Set[int]]:
        """Yield the eligible notes in groups by how many terms they match, most first."""
        # bm25 is most of the cost of a search, and a lower tier often never needs it.
        seen: set[int] = set()
        coverage: Counter[int] = Counter()
        for term in self._terms:
            coverage.update(seen & term.matches.eligible)
            seen |= term.matches.eligible
        for further in sorted(set(coverage.values()), reverse=True):
            yield {number for number, count in coverage.items() if count == further}
        if seen := seen.difference(coverage):
            yield seen


def choices_of(tx: Transaction, term: str) -> list[Words]:
    """Return the lists of words that can match a search term: its own, then each alias's."""
    # An AND or OR at either end was meant as query syntax.
    parts = term.split()
    kept = parts[parts[0] in _OPERATORS : len(parts) - (parts[-1] in _OPERATORS)]
    own = query_words(" ".join(kept)) or query_words(term)
    return [own, *filter(None, map(query_words, aliases.of_term(tx, fold(term))))]


def united(parts: Iterable[Matches]) -> Matches:
    """Return the union of several sets of matches."""
    whole = Matches(set(), {})
    for part in parts:
        whole.eligible.update(part.eligible)
        whole.excluded.update(part.excluded)
    return whole


def touches(matches: Matches, numbers: Set[int]) -> bool:
    """Return whether any of the given note ids is among the matches, excluded ones included."""
    return not all(part.isdisjoint(numbers) for part in (matches.eligible, matches.excluded.keys()))


def ties_settled(
    tx: Transaction, scored: Iterable[tuple[int, float]]
) -> Iterator[tuple[int, float]]:
    """Yield sorted (note id, score) pairs, breaking ties by the notes' importance, age and use."""
    ties = (dict(tied) for _, tied in groupby(scored, itemgetter(1)))
    while batch := list(islice(ties, _TIES_AT_ONCE)):
        tied = [number for scores in batch if len(scores) > 1 for number in scores]
        places = {number: place for place, number in enumerate(search.by_standing(tx, tied))}
        for scores in batch:
            yield from sorted(scores.items(), key=lambda pair: places.get(pair[0], 0))
