"""Picks the passage of a note that matches a search, with context such as a "Rejected" label."""

import re
from collections import Counter
from collections.abc import Set

from nmemory.records.replies import headline
from nmemory.text.patterns import VERDICT
from nmemory.text.words import fold, index_words

_LONGEST = 240
# A passage comes with its whole paragraph or list item, if that has at most this many characters.
_LONGEST_ITEM = 320
_LONGEST_LEAD_IN = 80
# So far before a passage, its item's start and the line that introduces it are looked for.
_LOOK_BACK = 4_000
# A line break, unless the sentence goes on in lower case.
_ITEM_START = r"\n(?![ \t]*[a-z])|(?<=[.!?:\n])\n"
# A sentence or a line; or, of a longer one, as much as ends before a space or between words.
_PIECE = (
    r"\S[^\n]{0,138}?(?:[.!?](?=\s)|[。！？]|(?=\r?\n)|\Z)|\S[^\n]{0,139}(?=\s)"
    r"|\S{1,140}(?<![A-Za-z0-9])|\S{1,140}"
)
# Passages are compared by the distinct words they hold, so a word is sought only this often.
_MOST_REPEATS = 1_000
# A long text is sifted in parts, which end after a line, or else a sentence, or else any word.
_BLOCK = (
    r"(?s).{1,2000}\Z|.{1000,2000}\n|.{1000,2000}(?:[.!?] |。)|.{1000,2000}[^A-Za-z0-9]|.{2000}"
)


def excerpt(content: str, words: Set[str]) -> str | None:
    """Return a note's passage that best matches a search, or None if its headline is enough."""
    shown = headline(content)
    # Without its ellipsis most headlines are ASCII, which needs no Unicode pattern compiled.
    lacking = words - set(index_words(shown[:-1])) if shown.endswith("…") else None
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
    return span and _with_context(content, *span)


def _with_context(content: str, start: int, end: int) -> str:
    """Extend a passage to its paragraph or list item, and put its heading or lead-in first."""
    # Any of those may say "Rejected" or "Forbidden". Of a long item, only such verdicts are kept.
    before = content[max(0, start - _LOOK_BACK) : start + 1]
    above = before[: max((cut.start() + 1 for cut in re.finditer(_ITEM_START, before)), default=0)]
    head = before[len(above) : -1].lstrip()
    tail = re.split(_ITEM_START, content[end - 1 : end + _LOOK_BACK], maxsplit=1)[0][1:]
    parts = [head + content[start:end] + tail]
    if len(parts[0]) > _LONGEST_ITEM:
        first = re.findall(VERDICT, head.lstrip("-*+ ")[:_LONGEST_LEAD_IN])
        last = re.findall(VERDICT, tail.lstrip())
        parts = [*first[:1], content[start:end], *last[-2:]]
    for line in reversed(above.splitlines()):
        if line.startswith("#") or line.rstrip("* ").endswith(":"):
            parts.insert(0, line[-_LONGEST_LEAD_IN:])
            break
    return " … ".join(part.strip() for part in parts)


def _pieces_holding(content: str, words: Set[str]) -> list[tuple[int, int, Set[str]]]:
    """Return the start, end and matching words of each sentence or line with a sought word."""
    pieces: list[tuple[int, int, Set[str]]] = []
    repeats: Counter[str] = Counter()
    sought = set(words)
    for block in re.finditer(_BLOCK, content):
        for piece in re.finditer(_PIECE, block[0]) if _may_hold(block[0], sought) else ():
            if _may_hold(piece[0], sought) and (present := words & set(index_words(piece[0]))):
                pieces.append((block.start() + piece.start(), block.start() + piece.end(), present))
                repeats.update(present)
                sought -= {word for word in present if repeats[word] >= _MOST_REPEATS}
        if not sought:
            break
    return pieces


def _may_hold(text: str, words: Set[str]) -> bool:
    """Return whether any word is a substring of a text, which is far quicker than splitting it."""
    return any(map(fold(text).replace("_", "").__contains__, words))
