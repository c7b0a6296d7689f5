"""How alike two texts are: the share of the larger one's distinct words that both hold."""

from collections.abc import Set

SIMILAR = 0.5

_FEWEST_WORDS = 4


def is_comparable(words: Set[str]) -> bool:
    """Texts of a few short words look alike by chance."""
    return sum(len(word) >= 3 or not word.isascii() for word in words) >= _FEWEST_WORDS


def similarity(first: Set[str], second: Set[str]) -> float:
    """From 0 to 0.99: only identical text, which is one capsule, would be 1."""
    if not (is_comparable(first) and is_comparable(second)):
        return 0.0
    return min(0.99, len(first & second) / max(len(first), len(second)))
