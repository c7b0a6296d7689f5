"""Measures one capsule against a question: its `coverage` for the judge, its `score` for the order.

Both weigh each word of the question by how much it tells, from 0 to 1. Sets of those words are
bit masks. The constants were tuned with benchmarks/recall.py.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from nmemory.text.english import Commonness

DEFAULT_MIN_SUPPORT = 0.5

# Rarity is judged as if the store held this many more notes, since a few prove nothing.
_IMAGINED_NOTES = 35
# Below 1, so that a word the store often uses still has to be there.
_RARITY_POWER = 0.8
# A word in every note is what the store is about, and must outweigh a stray "use".
_LEAST_RARITY = 0.2
_TO_SUPPORT: dict[Commonness, float] = {"everyday": 0.28, "familiar": 0.77, "rare": 1.0}
_TO_RANK: dict[Commonness, float] = {"everyday": 0.7, "familiar": 1.0, "rare": 1.0}

# Distances and lengths, in words.
_OPENING = 16
_CLOSE = 5
_PASSAGE = 80
_SHORT_NOTE = 30
# Added to every length, or a note of two words would beat any that says more.
_PADDING = 6

# The part of a word that is covered when the capsule does not hold it in its best passage.
_ELSEWHERE = 0.5
_BY_SYNONYM = 0.5
_BY_NEIGHBOUR = 0.5
# What a covered word counts for as evidence: said once in passing, or close to another.
_IN_PASSING = 0.65
_TOGETHER = 0.4
_LENGTH_DISCOUNT = 0.16
# How much evidence a missing word cancels. It puts the default threshold at one half.
_MISSING_PENALTY = 2.85
_MOST_LOG_ODDS = 5.0

# BM25's constant, then what a word adds to the score besides, as a part of its weight.
_K1 = 2.0
_RANK_WORDING = 1.2
_RANK_SESSION = 0.3
_RANK_BEFORE = (0.7, 0.6)
_RANK_ASKED_BEFORE = (1.4, 0.6)
_RANK_AFTER = (0.5, 0.3)
# What the capsule as a whole gains.
_RANK_LENGTH = 0.1
_RANK_ANSWERING = 0.15
_RANK_LEAD = 0.7
RANK_DATE = 1.6
RANK_CODE_NAME = 1.0
RANK_TERM = 0.5


class Weight(NamedTuple):
    support: float
    rank: float


class TermPositions(NamedTuple):
    """Where a question's words stand in one capsule."""

    length: int
    # For each word of the question that it has in some form, where in its text.
    places: Mapping[int, Sequence[int]]
    held: int
    # The words spelled just as they were asked; and those it has a synonym or abbreviation of.
    exact: int
    synonyms: int
    # 1 if it gives the time that was asked for, -1 if it only asks something itself, else 0.
    answering: int


class Coverage(NamedTuple):
    """The weight of a question's words that speaks for a capsule, and the weight that it lacks."""

    evidence: float
    missing: float

    def support(self) -> float:
        # Each further word that matches makes chance a poorer explanation of the others.
        found = self.evidence * (1 + self.evidence)
        return found / (found + _MISSING_PENALTY * max(0.0, self.missing)) if found else 0.0

    def log_odds(self) -> float:
        least = 1 / (1 + math.exp(_MOST_LOG_ODDS))
        support = min(max(self.support(), least), 1 - least)
        return math.log(support / (1 - support))


class Neighbours(NamedTuple):
    """The question's words in the capsules around one: the nearest first, then its session."""

    before: Sequence[int] = ()
    after: Sequence[int] = ()
    session: int = 0
    # The capsule before it ends in a question.
    is_reply: bool = False


def weight(commonness: Commonness, holders: int, size: int) -> Weight:
    """A word that no capsule holds weighs as much as the rarest that one does."""
    rarity = _rarity(holders, size + _IMAGINED_NOTES) ** _RARITY_POWER
    return Weight(
        _TO_SUPPORT[commonness] * max(_LEAST_RARITY, rarity),
        _TO_RANK[commonness] * _rarity(holders, size + 2),
    )


def bits(mask: int) -> Iterator[int]:
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest


class Scorer:
    """Judges capsules against one question. Covering any one of its `clauses` is enough."""

    def __init__(self, weights: Sequence[Weight], clauses: Iterable[int]) -> None:
        self._weights = weights
        self.worth = cache(self._worth_of)
        self._clauses = [(mask, self.worth(mask)) for mask in dict.fromkeys(clauses)]

    def rough_score(self, held: int) -> float:
        return sum(self._weights[word].rank for word in bits(held))

    def rough_support(self, held: int) -> float:
        """The support of a short note with these words, before it is read."""
        parts = ((self.worth(held & clause), asked) for clause, asked in self._clauses)
        return round(max(Coverage(worth, asked - worth).support() for worth, asked in parts), 2)

    def support(self, held: int, positions: TermPositions, neighbours: Neighbours) -> float:
        """By coverage alone, for a text that the judge does not see."""
        return round(self.coverage(held, positions, neighbours).support(), 2)

    def coverage(self, held: int, positions: TermPositions, neighbours: Neighbours) -> Coverage:
        """That of the clause best covered. `held` has words for which an alias or a date stands."""
        covered = dict.fromkeys(bits(positions.synonyms), _BY_SYNONYM)
        for neighbour in (*neighbours.before, *neighbours.after):
            # Notes of one session are often unrelated: only one on the same subject lends words.
            if neighbour & held:
                covered.update(dict.fromkeys(bits(neighbour), _BY_NEIGHBOUR))
        covered.update(dict.fromkeys(bits(held), 1.0))
        evidence = dict(covered)
        passage, together = self._best_passage(positions), _close_together(positions.places)
        discount = max(1.0, positions.length / _SHORT_NOTE) ** -_LENGTH_DISCOUNT
        for word, places in positions.places.items():
            if not passage >> word & 1 and places[0] >= _OPENING:
                covered[word] = _ELSEWHERE
            stressed = places[0] < _OPENING or len(places) > 1
            evidence[word] = covered[word] * (1.0 if stressed else _IN_PASSING)
            evidence[word] += _TOGETHER * (together >> word & 1)
        by_clause = []
        for clause, asked in self._clauses:
            words = [(self._weights[word].support, word) for word in covered if clause >> word & 1]
            found = sum(worth * evidence[word] for worth, word in words) * discount
            missing = asked - sum(worth * covered[word] for worth, word in words)
            by_clause.append(Coverage(found, missing))
        return max(by_clause, key=Coverage.support)

    def wording_score(self, reworded: int) -> float:
        """What the words in a capsule's `asked_as` add to its `score`."""
        return _RANK_WORDING * self.rough_score(reworded)

    def score(
        self, held: int, positions: TermPositions, neighbours: Neighbours, usual_length: float
    ) -> float:
        """BM25, raised for words that come early, and for those said nearby."""
        nearby: dict[int, float] = {}
        lenders = zip(
            _RANK_ASKED_BEFORE if neighbours.is_reply else _RANK_BEFORE,
            neighbours.before,
            strict=False,
        )
        for part, mask in sorted((*lenders, *zip(_RANK_AFTER, neighbours.after, strict=False))):
            nearby.update(dict.fromkeys(bits(mask), part))
        parts = nearby | dict.fromkeys(bits(held | positions.synonyms), 1.0)
        length = (positions.length + _PADDING) / (usual_length + _PADDING)
        for word, places in positions.places.items():
            bm25 = len(places) * (_K1 + 1) / (len(places) + _K1 * length)
            parts[word] = bm25 + 1 / (1 + places[0] / (_OPENING / 2))
        total = sum(self._weights[word].rank * part for word, part in parts.items())
        total += _RANK_SESSION * self.rough_score(neighbours.session | held)
        # A note that opens with a word, as in "auth: ...", is about it, however common it is.
        if any(places[0] == 0 for places in positions.places.values()):
            total += _RANK_LEAD
        total *= 1 + _RANK_ANSWERING * positions.answering
        return total * float(min(length, 2.0) ** _RANK_LENGTH)

    def _worth_of(self, mask: int) -> float:
        return sum(self._weights[word].support for word in bits(mask))

    def _best_passage(self, positions: TermPositions) -> int:
        """The weightiest set of words that stand within one passage."""
        if positions.length <= _PASSAGE or len(positions.places) < 2:
            return positions.held
        occurrences = _in_order(positions.places)
        counts = dict.fromkeys(positions.places, 0)
        first = within = best = 0
        worth = best_worth = 0.0
        for place, word in occurrences:
            if not counts[word]:
                within, worth = within | 1 << word, worth + self._weights[word].support
            counts[word] += 1
            while place - occurrences[first][0] >= _PASSAGE:
                left = occurrences[first][1]
                counts[left] -= 1
                if not counts[left]:
                    within, worth = within ^ 1 << left, worth - self._weights[left].support
                first += 1
            if worth > best_worth:
                best, best_worth = within, worth
        return best


def _rarity(holders: int, size: int) -> float:
    held = min(max(holders, 1), size)
    return math.log(1 + (size - held + 0.5) / (held + 0.5)) / math.log(1 + (size - 0.5) / 1.5)


def _close_together(places: Mapping[int, Sequence[int]]) -> int:
    """The words that stand near another of the question's."""
    mask = 0
    for (place, word), (next_place, next_word) in pairwise(_in_order(places)):
        if word != next_word and next_place - place <= _CLOSE:
            mask |= 1 << word | 1 << next_word
    return mask


def _in_order(places: Mapping[int, Sequence[int]]) -> list[tuple[int, int]]:
    return sorted([(place, word) for word, each in places.items() for place in each])
