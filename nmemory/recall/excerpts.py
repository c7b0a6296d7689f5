"""Finds the passage of a text that holds the words that matched."""

import re
from collections import Counter
from collections.abc import Iterator, Set

from nmemory.text.words import fold, index_words

_LONGEST = 280
# A sentence or a line; or, of a longer one, as much as ends before a space or between words.
_PIECE = (
    r"\S[^\n]{0,138}?(?:[.!?](?=\s)|[。！？]|(?=\r?\n)|\Z)|\S[^\n]{0,139}(?=\s)"
    r"|\S{1,140}(?<![A-Za-z0-9])|\S{1,140}"
)
# Passages are compared by the distinct words they hold, so a word is sought only this often.
_MOST_REPEATS = 1_000
# A long text is sifted in parts of one to two times this many characters.
_BLOCK = 1_000
# Where a part may end, the best place first: after a line, a sentence, a space, or any word.
_CUTS = (r"(?s).*\n", r".*(?:[.!?] |。)", r".*\s", r".*[^A-Za-z0-9]")


def excerpt(content: str, words: Set[str], shown: str) -> str | None:
    """Return the passage with the most of these words, or None if `shown` has them all."""
    # Without its ellipsis most headlines are ASCII, which needs no Unicode pattern compiled.
    lacking = words - set(index_words(shown.removesuffix("…")))
    if not lacking:
        return None
    pieces = _pieces_holding(content, words)
    best, span = (0, 0), None
    for first, (start, _, _) in enumerate(pieces):
        present: set[str] = set()
        for _, end, piece_words in pieces[first : first + 8]:
            if end - start > _LONGEST:
                break
            present |= piece_words
            worth = (len(present) + len(present & lacking), start - end)
            if present & lacking and worth > best:
                best, span = worth, (start, end)
    return span and content[span[0] : span[1]].rstrip()


def _pieces_holding(content: str, words: Set[str]) -> list[tuple[int, int, Set[str]]]:
    """Return the start and end of each sentence or line that has any of the words, with those."""
    pieces: list[tuple[int, int, Set[str]]] = []
    repeats: Counter[str] = Counter()
    sought = set(words)
    for start, block in _blocks(content):
        for piece in re.finditer(_PIECE, block) if _may_hold(block, sought) else ():
            if _may_hold(piece[0], sought) and (present := words & set(index_words(piece[0]))):
                pieces.append((start + piece.start(), start + piece.end(), present))
                repeats.update(present)
                sought -= {word for word in present if repeats[word] >= _MOST_REPEATS}
        if not sought:
            break
    return pieces


def _may_hold(text: str, words: Set[str]) -> bool:
    """Return whether any word is a substring of a text, which is far quicker than splitting it."""
    return any(map(fold(text).replace("_", "").__contains__, words))


def _blocks(content: str) -> Iterator[tuple[int, str]]:
    """Yield a long text in parts, each with its offset."""
    start = 0
    while start < len(content):
        end = start + 2 * _BLOCK
        if end < len(content):
            cuts = (re.compile(cut).match(content, start + _BLOCK, end) for cut in _CUTS)
            end = next((cut.end() for cut in cuts if cut), end)
        yield start, content[start:end]
        start = end
