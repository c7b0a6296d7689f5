"""The interface of a lane, which is one way of finding notes, and the parts that lanes share."""

from collections.abc import Iterable, Iterator, Set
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
    # Its score as a share of the first result's.
    relevance: float | None = None
    bm25: float | None = None
    support: float | None = None
    similarity: float | None = None
    fusion_rank: int | None = None
    # Its score by the words of a question, which compares only among sources judged together.
    score: float | None = None

    @property
    def matched_terms(self) -> list[str]:
        """The reasons as a reply shows them."""
        return list(dict.fromkeys(reason.label for reason in self.reasons))

    def matched_by(self, kind: ReasonKind) -> bool:
        return any(reason.kind == kind for reason in self.reasons)


class Lane(Protocol):
    """One way of finding and ranking the notes of one source. Callers never change `matches`."""

    matches: Matches

    def order(self) -> Iterator[int]:
        """Yield the eligible notes, best first, doing the work only as they are asked for."""

    def hit(self, number: int, eligible: Set[int]) -> Hit:
        """Return why a note matched, with its relevance beside the best still `eligible`."""

    def unmatched(self, numbers: Set[int]) -> list[str]:
        """Return the terms, or the words of the question, that none of these notes matches."""
        return []

    def closest(self) -> list[int]:
        """Return the current notes that came nearest to enough support, best first."""
        return []


class WrappingLane(Lane):
    """A lane that changes the matches of another, and otherwise answers as that one does."""

    _words: Lane

    def hit(self, number: int, eligible: Set[int]) -> Hit:
        return self._words.hit(number, eligible)

    def unmatched(self, numbers: Set[int]) -> list[str]:
        return self._words.unmatched(numbers)

    def closest(self) -> list[int]:
        return self._words.closest()


class VerifiedLane(WrappingLane):
    """Another lane, less the notes that `verified_only` rules out."""

    def __init__(self, words: Lane, unverified: Set[int]) -> None:
        self._words = words
        excluded = words.matches.excluded | dict.fromkeys(unverified, UNVERIFIED)
        self.matches = Matches(words.matches.eligible - unverified, excluded)

    def order(self) -> Iterator[int]:
        return filter(self.matches.eligible.__contains__, self._words.order())


class Term:
    """A caller's term, and the notes that match it: by their text, an alias or `asked_as`."""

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


def choices_of(tx: Transaction, term: str) -> list[Words]:
    """Return the sets of words that match a term: its own, then those of each of its aliases."""
    return [_words_of(term), *filter(None, map(query_words, aliases.of_term(tx, fold(term))))]


def _words_of(term: str) -> list[str]:
    """Return a term's words, less an AND or OR left at either end as if it were query syntax."""
    parts = term.split()
    kept = parts[parts[0] in _OPERATORS : len(parts) - (parts[-1] in _OPERATORS)]
    return query_words(" ".join(kept)) or query_words(term)


def united(parts: Iterable[Matches]) -> Matches:
    """Return the union of several sets of matches."""
    whole = Matches(set(), {})
    for part in parts:
        whole.eligible.update(part.eligible)
        whole.excluded.update(part.excluded)
    return whole


def touches(matches: Matches, numbers: Set[int]) -> bool:
    """Return whether any of these notes is among the matches, eligible or not."""
    return not (
        matches.eligible.isdisjoint(numbers) and matches.excluded.keys().isdisjoint(numbers)
    )


def ties_settled(
    tx: Transaction, scored: Iterable[tuple[int, float]]
) -> Iterator[tuple[int, float]]:
    """Yield notes that are sorted by score, with ties ordered by weight, age and use."""
    ties = (dict(tied) for _, tied in groupby(scored, itemgetter(1)))
    while batch := list(islice(ties, _TIES_AT_ONCE)):
        tied = [number for scores in batch if len(scores) > 1 for number in scores]
        places = {number: place for place, number in enumerate(search.by_standing(tx, tied))}
        for scores in batch:
            yield from sorted(scores.items(), key=lambda pair: places.get(pair[0], 0))
