"""Measures how alike two texts are, and groups those that say nearly the same."""

import math
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence, Set
from itertools import chain, combinations
from typing import NamedTuple

SIMILAR = 0.5

_FEWEST_WORDS = 4
_FILLER = frozenset({"a", "an", "the", "is", "are", "also", "again", "still", "please"})
# Quotes and sentence punctuation, at the ends of a word. Signs such as - < and % say something.
_OPENERS = "\"'`“‘("
_CLOSERS = "\"'`”’).,;:!。"
# How many words, holders of each, and candidates a text is given for its grouping: a few, or
# among few texts its share of a fixed effort.
_LEAST_WIDTH = 8
_EFFORT = 80_000


def is_comparable(words: Set[str]) -> bool:
    """Return whether a text has at least four words that are not too short to compare by."""
    return sum(len(word) >= 3 or not word.isascii() for word in words) >= _FEWEST_WORDS


def similarity(first: Set[str], second: Set[str]) -> float:
    """Return the share of the larger set's words that both have, capped at 0.99."""
    if not (is_comparable(first) and is_comparable(second)):
        return 0.0
    return min(0.99, len(first & second) / max(len(first), len(second)))


def only_repeats(new: str, old: str) -> bool:
    """Return whether two texts differ only in filler words, spacing, punctuation and capitals."""
    # The rule is narrow, since a wrong yes hides a correction.
    return telling_words(new) == telling_words(old)


def telling_words(text: str) -> list[str]:
    """List a text's words in order, without filler words, punctuation or initial capitals."""
    words = (word.lstrip(_OPENERS).rstrip(_CLOSERS) or word for word in text.split())
    # In a path or an identifier, letter case is part of the value.
    levelled = (word.lower() if word.isalpha() and word.istitle() else word for word in words)
    return [word for word in levelled if word not in _FILLER]


class Group(NamedTuple):
    """The ids of a group of near-duplicate texts, with the similarity of its closest pair."""

    members: list[int]
    score: float


class Grouping:
    """Clusters near-duplicate texts, each given as an id and its distinct words.

    To keep the cost linear, a text is compared only with the latest holders of its rarest words.
    """

    def __init__(self, texts: Mapping[int, Sequence[str]]) -> None:
        # Whether every pair that could be similar was compared.
        self.exhaustive = True
        self._sizes = {number: len(words) for number, words in texts.items()}
        self._shared = _shared_words(texts)
        self._parent: dict[int, int] = {}
        self._best: dict[int, float] = {}
        for number, others in self._holders(max(_LEAST_WIDTH, _EFFORT // max(1, len(texts)))):
            self._compare(number, others)
        if not self.exhaustive:
            self._compare_near_copies()

    def groups(self) -> list[Group]:
        members = defaultdict(list)
        for number in sorted(self._best):
            members[self._root(number)].append(number)
        return [Group(group, max(map(self._best.__getitem__, group))) for group in members.values()]

    def _holders(self, width: int) -> Iterator[tuple[int, list[int]]]:
        """Yield each text's id, with the earlier texts that share most of its rarest words."""
        holders: dict[int, deque[int]] = defaultdict(lambda: deque(maxlen=width + 1))
        for number, words in self._shared.items():
            # A similar text holds at least half of this one's words, so one of these.
            telling = max(0, len(words) + 1 - math.ceil(SIMILAR * self._sizes[number]))
            lists = [holders[word] for word in words[: min(telling, width)]]
            hits = Counter(chain.from_iterable(lists))
            if telling > width or len(hits) > width:
                self.exhaustive = False
            yield number, sorted(hits, key=hits.__getitem__)[-width:]
            for numbers in lists:
                numbers.append(number)

    def _compare_near_copies(self) -> None:
        """Group the texts that differ by about one word, even if they have no rare word."""
        # Templated notes have no rare word. Changing one word for another touches two lots at most.
        for lots in combinations(range(4), 2):
            latest: dict[tuple[int, ...], int] = {}
            for number, words in self._shared.items():
                kept = tuple([word for word in words if word % 4 in lots])
                if kept in latest:
                    self._compare(number, [latest[kept]])
                latest[kept] = number

    def _compare(self, number: int, others: list[int]) -> None:
        words, size = set(self._shared[number]), self._sizes[number]
        for other in others:
            score = len(words.intersection(self._shared[other])) / max(size, self._sizes[other])
            if score >= SIMILAR:
                self._parent[self._root(number)] = self._root(other)
                for end in (number, other):
                    self._best[end] = max(self._best.get(end, 0), min(score, 0.99))

    def _root(self, number: int) -> int:
        parent = self._parent
        while (above := parent.setdefault(number, number)) != number:
            parent[number] = number = parent[above]
        return number


def _shared_words(texts: Mapping[int, Sequence[str]]) -> dict[int, tuple[int, ...]]:
    """Map each text's id to its words that other texts have too, as ranks with the rarest first."""
    counts = Counter(chain.from_iterable(texts.values()))
    by_rarity = sorted((count, word) for word, count in counts.items() if count > 1)
    rank = {word: place for place, (_, word) in enumerate(by_rarity, 1)}
    return {
        number: tuple(sorted(filter(None, map(rank.get, words)))) for number, words in texts.items()
    }
