"""Finds the capsules that say nearly the same as a text, by way of its rarest words."""

from nmemory.store import index
from nmemory.store.transaction import Transaction
from nmemory.text.similarity import SIMILAR, is_comparable, similarity

_CANDIDATES = 24


def similar(tx: Transaction, words: set[str], least: float = SIMILAR) -> list[tuple[int, float]]:
    """Live capsules and their scores, the most alike first, then the oldest."""
    if not is_comparable(words):
        return []
    counts = index.frequencies(tx, words)
    if len(counts) < least * len(words):
        return []
    candidates = index.words_of(tx, index.sharing_rare_words(tx, counts, _CANDIDATES))
    scores = ((number, similarity(words, set(other))) for number, other in candidates.items())
    return sorted((hit for hit in scores if hit[1] >= least), key=lambda hit: (-hit[1], hit[0]))
