"""What every way of finding capsules gives: the matches, their order, and why each matched."""

from collections.abc import Iterable, Iterator, Set
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple, Protocol

from nmemory.store import aliases, search, wordings
from nmemory.store.search import Filter, Matches, Words
from nmemory.store.transaction import Transaction
from nmemory.text.words import fold, query_words

WEAK = "weak_support"
UNVERIFIED = "unverified_source"
_OPERATORS = ("AND", "OR")


class Hit(NamedTuple):
    """Why one capsule matched."""

    matched_terms: list[str]
    # The indexed words behind those terms.
    words: Set[str] = frozenset()
    missing_terms: tuple[str, ...] = ()
    # Its score as a share of the first result's.
    relevance: float | None = None
    bm25: float | None = None
    support: float | None = None
    similarity: float | None = None
    fusion_rank: int | None = None
    # By the words of a question. It can be compared only among stores that are judged together.
    score: float | None = None


class Lane(Protocol):
    # A capsule that is taken out of `eligible` has no rank, and is no other's reference.
    matches: Matches

    def order(self) -> Iterator[int]:
        """The eligible capsules, best first. The work is done as they are asked for."""

    def hit(self, number: int) -> Hit:
        """Why a capsule matched, once `order` has given it."""

    def unmatched(self, numbers: Set[int]) -> list[str]:
        """The terms that none of these capsules matches."""

    def closest(self) -> list[int]:
        """The current capsules that came nearest to enough support, best first."""


class Term:
    """A caller's term, and the capsules that match it: by their text, an alias or `asked_as`."""

    def __init__(self, tx: Transaction, within: Filter, text: str) -> None:
        self.text = text
        own, *others = choices_of(tx, text)
        self.words = [*own, *(word for alias in others for word in alias)]
        self.matches = search.matching(tx, within, [own])
        self.direct = self.matches.eligible
        if others:
            self.matches = united([self.matches, search.matching(tx, within, others)])
        self.in_text = self.matches.eligible
        if wordings.exist(tx):
            self.matches = united([self.matches, search.matching_wordings(tx, within, [own])])

    def label(self, number: int) -> str | None:
        if number in self.direct:
            return self.text
        if number in self.in_text:
            return f"alias:{self.text}"
        return f"asked_as:{self.text}" if number in self.matches.eligible else None


def choices_of(tx: Transaction, term: str) -> list[Words]:
    """A term's own words, then those of each of its aliases."""
    return [_words_of(term), *filter(None, map(query_words, aliases.of(tx, fold(term))))]


def _words_of(term: str) -> list[str]:
    """There is no query syntax, but an AND or OR left dangling on a term is no word of it."""
    parts = term.split()
    kept = parts[parts[0] in _OPERATORS : len(parts) - (parts[-1] in _OPERATORS)]
    return query_words(" ".join(kept)) or query_words(term)


def united(parts: Iterable[Matches]) -> Matches:
    whole = Matches(set(), {})
    for part in parts:
        whole.eligible.update(part.eligible)
        whole.excluded.update(part.excluded)
    return whole


def touches(matches: Matches, numbers: Set[int]) -> bool:
    return not (
        matches.eligible.isdisjoint(numbers) and matches.excluded.keys().isdisjoint(numbers)
    )


def ties_settled(
    tx: Transaction, scored: Iterable[tuple[int, float]]
) -> Iterator[tuple[int, float]]:
    """Capsules that come in order of score, with those of equal score in order of standing."""
    for score, tied in groupby(scored, itemgetter(1)):
        for number in search.by_standing(tx, [number for number, _ in tied]):
            yield number, score
