"""Measures how alike two texts are, and tells whether one only repeats the other."""

from collections.abc import Set

SIMILAR = 0.5

_FEWEST_WORDS = 4
_FILLER = frozenset({"a", "an", "the", "is", "are", "also", "again", "still", "please"})
# Quotes and sentence punctuation, at the ends of a word. Signs such as - < and % say something.
_OPENERS = "\"'`“‘("
_CLOSERS = "\"'`”’).,;:!。"


def is_comparable(words: Set[str]) -> bool:
    """Return whether a text has enough words to compare. A few short ones match by chance."""
    return sum(len(word) >= 3 or not word.isascii() for word in words) >= _FEWEST_WORDS


def similarity(first: Set[str], second: Set[str]) -> float:
    """Return the share of the larger set's words that both have, capped at 0.99."""
    if not (is_comparable(first) and is_comparable(second)):
        return 0.0
    return min(0.99, len(first & second) / max(len(first), len(second)))


def only_repeats(new: str, old: str) -> bool:
    """Return whether two texts differ only in filler words, spacing, punctuation and capitals.

    The rule is narrow, since a wrong yes hides a correction.
    """
    return telling_words(new) == telling_words(old)


def telling_words(text: str) -> list[str]:
    """List a text's words in order, without filler words, punctuation or initial capitals."""
    words = (word.lstrip(_OPENERS).rstrip(_CLOSERS) or word for word in text.split())
    # In a path or an identifier, letter case is part of the value.
    levelled = (word.lower() if word.isalpha() and word.istitle() else word for word in words)
    return [word for word in levelled if word not in _FILLER]
