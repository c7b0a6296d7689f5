"""Measures one note against a prompt: coverage and similarity for the judge, and a score to rank.

All weigh each word of the question by how much it tells, from 0 to 1. Sets of those words are
bit masks. The constants were tuned with benchmarks/recall.py.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import pairwise
from typing import Literal, NamedTuple

from nmemory.text.english import Commonness

DEFAULT_MIN_SUPPORT = 0.5

# Rarity is judged as if the store matched this many more notes, since a few prove nothing.
_IMAGINED_NOTES = 35
# Below 1, so that a word the store often uses still has to be there.
_RARITY_POWER = 0.8
# A word in every note is what the store is about, and must outweigh a stray "use".
_LEAST_RARITY = 0.2
# A word of another language that no note holds may be of any class, so it weighs their mean.
WordClass = Commonness | Literal["foreign"]
_TO_SUPPORT: dict[WordClass, float] = {"everyday": 0.28, "foreign": 0.6, "familiar": 0.77}
_TO_RANK: dict[WordClass, float] = {"everyday": 0.7}
# The part of its weight that a word keeps, for similarity, if it was only pasted.
_PASTED = 0.25

# Distances and lengths, in words.
_OPENING = 16
_CLOSE = 5
_PASSAGE = 80
_NEARBY = 40
_SHORT_NOTE = 30
# Added to every length, or a note of two words would beat any that says more.
_PADDING = 6

# The part of a word that is covered when a long note holds it far from the others, or not at all.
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
_RANK_SESSION = 0.3
_RANK_BEFORE = (0.7, 0.6)
_RANK_ASKED_BEFORE = (1.4, 0.6)
_RANK_AFTER = (0.5, 0.3)
# What the note as a whole gains.
_RANK_LENGTH = 0.1
_RANK_ASKING = 0.85
_RANK_LEAD = 0.7


class Weight(NamedTuple):
    """A prompt word's two weights: for deciding whether a note answers, and for ranking it."""

    support: float
    rank: float


class TermPositions(NamedTuple):
    """Where a question's words stand in one note."""

    length: int
    # For each word of the question that it has in some form, where in its text.
    places: Mapping[int, Sequence[int]]
    present: int
    # The words spelled just as they were asked; and those it has a synonym or a longer form of.
    exact: int
    synonyms: int


class Coverage(NamedTuple):
    """The total weight of the question's words that a note matches, and of those it lacks."""

    evidence: float
    missing: float

    def support(self) -> float:
        """Score from 0 to 1 how much of the question a note matches, by the words' weights."""
        # Each further word that matches makes chance a poorer explanation of the others.
        found = self.evidence * (1 + self.evidence)
        return found / (found + _MISSING_PENALTY * max(0.0, self.missing)) if found else 0.0

    def log_odds(self) -> float:
        """Return the 0 to 1 coverage score as log odds, clamped at both ends."""
        least = 1 / (1 + math.exp(_MOST_LOG_ODDS))
        support = min(max(self.support(), least), 1 - least)
        return math.log(support / (1 - support))


class Neighbours(NamedTuple):
    """Bit masks of the question's words in the notes before and after one, and in its session."""

    before: Sequence[int] = ()
    after: Sequence[int] = ()
    session: int = 0
    # Whether the note itself ends in a question, and whether the one before it does.
    asks: bool = False
    is_reply: bool = False


def weight(commonness: WordClass, holders: int, size: int) -> Weight:
    """Weigh a word by how common it is in English, and by how few of the store's notes hold it."""
    rarity = _rarity(holders, size + _IMAGINED_NOTES) ** _RARITY_POWER
    return Weight(
        _TO_SUPPORT.get(commonness, 1.0) * max(_LEAST_RARITY, rarity),
        _TO_RANK.get(commonness, 1.0) * _rarity(holders, size + 2),
    )


def bits(mask: int) -> Iterator[int]:
    """Yield the place of each bit that is set in a mask, the lowest first."""
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest


class Scorer:
    """Computes a note's word coverage, similarity and ranking score against one prompt."""

    def __init__(
        self, weights: Sequence[Weight], clauses: list[int], sentences: list[int], prose: int
    ) -> None:
        # `prose` has the words that were not pasted. Covering any one of `clauses` is enough.
        self._weights, self._prose = weights, prose
        self.worth = cache(self._worth_of)
        self._clauses = [(mask, self.worth(mask)) for mask in dict.fromkeys(clauses)]
        self._sentences = [(mask, self.worth(mask)) for mask in dict.fromkeys(sentences) if mask]
        self._all_words = (1 << len(weights)) - 1

    def similarities(self, matched: int, distinct_words: int) -> tuple[float, float]:
        """Score a note's word overlap with the prompt's closest sentence, and with all of it."""
        # Each is the square root of a cosine, so neither grows with the length of the prompt.

        def similarity(shared: float, asked: float) -> float:
            return math.sqrt(shared / math.sqrt(asked * (distinct_words + _PADDING) or 1))

        def with_pasted(mask: int) -> float:
            return self.worth(mask & self._prose) + _PASTED * self.worth(mask & ~self._prose)

        by_sentence = [similarity(self.worth(matched & s), worth) for s, worth in self._sentences]
        to_prompt = similarity(with_pasted(matched), with_pasted(self._all_words))
        return max(by_sentence, default=0.0), to_prompt

    def rough_score(self, matched: int) -> float:
        """Return the sum of the ranking weights of the prompt's words in a bit mask."""
        return sum(self._weights[word].rank for word in bits(matched))

    def rough_support(self, matched: int) -> float:
        """Estimate from 0 to 1 how well a note with these words would answer the prompt."""
        parts = ((self.worth(matched & clause), asked) for clause, asked in self._clauses)
        return round(max(Coverage(worth, asked - worth).support() for worth, asked in parts), 2)

    def coverage(self, matched: int, positions: TermPositions, neighbours: Neighbours) -> Coverage:
        """Return a note's matched and missing word weight for the clause that it covers best."""
        covered = dict.fromkeys(bits(positions.synonyms), _BY_SYNONYM)
        for neighbour in (*neighbours.before, *neighbours.after):
            # Notes of one session are often unrelated: only one on the same subject lends words.
            if neighbour & matched:
                covered.update(dict.fromkeys(bits(neighbour), _BY_NEIGHBOUR))
        covered.update(dict.fromkeys(bits(matched), 1.0))
        evidence = dict(covered)
        together = _within(_CLOSE, positions.places)
        is_spread = positions.length > _PASSAGE and len(positions.places) > 1
        passage = _within(_NEARBY, positions.places) if is_spread else positions.present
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

    def score(
        self, matched: int, positions: TermPositions, usual_length: float, neighbours: Neighbours
    ) -> float:
        """Return a note's BM25 score, raised if query words open it or are in adjacent notes."""
        nearby: dict[int, float] = {}
        before = _RANK_ASKED_BEFORE if neighbours.is_reply else _RANK_BEFORE
        lenders = zip(before, neighbours.before, strict=False)
        for part, mask in sorted((*lenders, *zip(_RANK_AFTER, neighbours.after, strict=False))):
            nearby.update(dict.fromkeys(bits(mask), part))
        parts = nearby | dict.fromkeys(bits(matched | positions.synonyms), 1.0)
        length = (positions.length + _PADDING) / (usual_length + _PADDING)
        for word, places in positions.places.items():
            bm25 = len(places) * (_K1 + 1) / (len(places) + _K1 * length)
            parts[word] = bm25 + 1 / (1 + places[0] / (_OPENING / 2))
        total = sum(self._weights[word].rank * part for word, part in parts.items())
        total += _RANK_SESSION * self.rough_score(neighbours.session | matched)
        # A note that opens with a word, as in "auth: ...", is about it, however common it is.
        if any(places[0] == 0 for places in positions.places.values()):
            total += _RANK_LEAD
        total *= _RANK_ASKING if neighbours.asks else 1
        return total * float(min(length, 2.0) ** _RANK_LENGTH)

    def _worth_of(self, mask: int) -> float:
        return sum(self._weights[word].support for word in bits(mask))


def _rarity(holders: int, size: int) -> float:
    holders = min(max(holders, 1), size)
    return math.log(1 + (size - holders + 0.5) / (holders + 0.5)) / math.log(1 + (size - 0.5) / 1.5)


def _within(distance: int, places: Mapping[int, Sequence[int]]) -> int:
    """Return a bit mask of the question's words that occur within `distance` words of another."""
    mask = 0
    in_order = sorted([(place, word) for word in places for place in places[word]])
    for (place, word), (next_place, next_word) in pairwise(in_order):
        if word != next_word and next_place - place <= distance:
            mask |= 1 << word | 1 << next_word
    return mask
