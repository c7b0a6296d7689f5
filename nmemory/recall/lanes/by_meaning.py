"""Finds the notes that are near a question in meaning, whatever their words, by a local model.

Every measure here is a closeness: a cosine on the model's own scale, from 0 for unrelated texts
to 1 for a note and a prompt that needs it. A prompt in the note's own words comes to about 2.
"""

from collections.abc import Iterable, Iterator
from heapq import nlargest
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nmemory.embedding.encoder import Encoder, Floats, packed_type
from nmemory.recall.lanes.lane import MatchReason
from nmemory.recall.question.prompt_parts import split_prompt
from nmemory.store import model_vectors, search
from nmemory.store.search import Filter, Matches
from nmemory.store.transaction import Transaction
from nmemory.text import languages

# So many of the nearest current notes are read and judged, if they are close enough to match.
_NEAREST = 20
_MATCH = 0.6
# What a point of the score by words is worth in closeness. Where the ten nearest notes are all
# close, as in a long conversation, meaning tells them apart less well, and words count for more.
_WORDS_WORTH = 0.1
_WORDS_WORTH_IN_A_CROWD = 0.25
_CROWD = 10
# In characters. The request comes first, and the vector of more would be close to no one note.
_MOST_ENCODED = 600
# The vectors of this many notes, once unpacked, still fit in the processor's cache.
_BLOCK = 256


class EncodedQuestion(NamedTuple):
    """A question's embedding vector, with the fingerprint of the model that made it."""

    model: int
    vector: Floats

    @classmethod
    def encode(cls, encoder: Encoder, prompt: str) -> "EncodedQuestion | None":
        """Embed a prompt's prose, or return None if the model does not know its language."""
        # In such a language, all texts seem alike to it.
        parts = split_prompt(prompt)
        question = "\n".join(dict.fromkeys((parts.request, parts.prose)))[:_MOST_ENCODED]
        if is_foreign(question) and not encoder.is_multilingual():
            return None
        return cls(encoder.fingerprint, encoder.encode([question])[0])

    def search_store(self, tx: Transaction, within: Filter) -> "Meaning | None":
        """Compare the question with a store's note vectors; None if this model made none."""
        scale = model_vectors.scale(tx, self.model)
        return Meaning(tx, within, self, scale) if scale else None


class Meaning:
    """How close in meaning each stored note is to a question. `matches` has the nearest ones."""

    def __init__(
        self, tx: Transaction, within: Filter, question: EncodedQuestion, scale: tuple[float, float]
    ) -> None:
        self._numbers, cosines = stored_cosines(tx, question.model, question.vector)
        unrelated, related = scale
        self._closeness = (cosines - unrelated) / (related - unrelated)
        close = dict(self.closeness(self._numbers[self._closeness >= _MATCH].tolist()))
        eligible, excluded = search.among(tx, within, close)
        nearest = nlargest(_NEAREST, sorted(eligible), close.__getitem__)
        # An excluded note counts only if it would have been among the nearest.
        floor = close[nearest[-1]] if len(nearest) == _NEAREST else _MATCH
        barred = sorted((n for n in excluded if close[n] >= floor), key=lambda n: -close[n])
        self.matches = Matches(set(nearest), {number: excluded[number] for number in barred})
        crowd = sum(close[number] for number in nearest[1 : _CROWD + 1]) / _CROWD
        self._words_worth = _WORDS_WORTH + _WORDS_WORTH_IN_A_CROWD * crowd

    def closeness(self, numbers: Iterable[int]) -> Iterator[tuple[int, float]]:
        """Return (id, closeness to the question) for each given note that has a vector."""
        places = np.isin(self._numbers, list(numbers))
        return zip(self._numbers[places].tolist(), self._closeness[places].tolist(), strict=True)

    def reasons(self, closeness: float | None) -> list[MatchReason]:
        """Return `meaning` as a reason for a match if a note's embedding is near the query's."""
        return [MatchReason("meaning")] if closeness is not None and closeness >= _MATCH else []

    def rank(self, score: float, support: float, closeness: float | None) -> float:
        """Return a note's ranking score: its closeness in meaning plus part of its word score."""
        # A note with no vector is as close as its words suggest.
        return max(0.0, 2 * support if closeness is None else closeness) + self._words_worth * score


def is_foreign(text: str) -> bool:
    """Return whether a text is plainly not English, by its letters or its grammar words."""
    letters = [char for char in text if char.isalpha()]
    has_other_letters = 3 * sum(not letter.isascii() for letter in letters) > len(letters)
    return has_other_letters or bool(languages.languages_of(text))


class _Block:
    """The quantized embeddings of a batch of notes: of each one's text and sample questions."""

    def __init__(self, stored: list[model_vectors.VectorRow], dimension: int) -> None:
        self.size, self.last_id = len(stored), stored[-1][0]
        row_type = packed_type(dimension)
        # A row of any other length is damaged, and its note is left to its words.
        intact = [row for row in stored if row[2] and not len(row[2]) % row_type.itemsize]
        blobs = [row[2] for row in intact]
        self.capsules = np.array([row[1] for row in intact], np.int64)
        self.rows = np.frombuffer(b"".join(blobs), row_type)
        # Where each note's rows start.
        self.starts = np.cumsum([0, *map(len, blobs)])[:-1] // row_type.itemsize

    def cosines(self, vector: Floats) -> Floats:
        """Return each note's cosine to a vector, averaged with its nearest sample question's."""
        with np.errstate(all="ignore"):
            by_row = self.rows["steps"].astype(np.float32) @ vector * self.rows["size"]
        # No cosine is that large, unless a vector is damaged.
        by_row[~(np.abs(by_row) < 1.01)] = 0
        own: Floats = by_row[self.starts]
        by_row[self.starts] = -np.inf
        worded: Floats = np.maximum.reduceat(by_row, self.starts)
        return np.where(np.isfinite(worded), (own + worded) / 2, own)


def stored_cosines(tx: Transaction, model: int, vector: Floats) -> tuple[NDArray[np.int64], Floats]:
    """Return the ids of the notes that a model has embedded, and their cosines with a vector."""
    # The store's vectors stay in memory between calls, unless one of them is removed.
    kept = tx.kept.get(_Block)
    blocks: list[_Block] = kept[1] if isinstance(kept, tuple) and kept[0] == model else []
    blocks += _blocks_after(tx, model, blocks[-1].last_id if blocks else 0, len(vector))
    if sum(block.size for block in blocks) != model_vectors.count(tx, model):
        blocks = list(_blocks_after(tx, model, 0, len(vector)))
    tx.kept[_Block] = model, blocks
    if not blocks:
        return np.empty(0, np.int64), np.empty(0, np.float32)
    numbers = np.concatenate([block.capsules for block in blocks])
    return numbers, np.concatenate([block.cosines(vector) for block in blocks])


def _blocks_after(tx: Transaction, model: int, last_id: int, dimension: int) -> Iterator[_Block]:
    written = model_vectors.written_after(tx, model, last_id)
    while stored := list(islice(written, _BLOCK)):
        yield _Block(stored, dimension)
