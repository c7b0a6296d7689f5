"""Tells an edited note from one that was removed while another was added."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from nmemory.text.words import query_words

# The share of words that makes two notes versions of one, wherever they stand.
_ALIKE = 0.5
# A word in more notes than this picks none out, and would make the search quadratic.
_COMMON = 32


class Version(NamedTuple):
    """A note that left a file, or one that came into it."""

    capsule: int
    content: str
    # The hash of its name at the origin, if it has one.
    key: int | None
    context: str = ""
    # The capsule of the last unchanged note before it, or 0 at the top of the file.
    after: int = 0


def pair(gone: Sequence[Version], new: Sequence[Version]) -> dict[int, int]:
    """For each old capsule that was edited, the capsule that it became."""
    successors: dict[int, int] = {}
    taken: set[int] = set()
    for _, old, fresh in sorted(_candidates(gone, new), key=lambda found: -found[0]):
        if old not in successors and fresh not in taken:
            successors[old] = fresh
            taken.add(fresh)
    return successors


def _candidates(
    gone: Sequence[Version], new: Sequence[Version]
) -> Iterator[tuple[float, int, int]]:
    # Places, names and words, each with the old notes that have it.
    having: dict[tuple[str, object], list[Version]] = defaultdict(list)
    words = {version.capsule: set(query_words(version.content)) for version in (*gone, *new)}
    for rank, old in enumerate(gone):
        for trait in _traits(old, rank, words[old.capsule]):
            having[trait].append(old)
    arrivals = Counter(fresh.after for fresh in new)
    for rank, fresh in enumerate(new):
        context = set(query_words(fresh.context))
        own = words[fresh.capsule] - context
        near = (having.get(trait, ()) for trait in _traits(fresh, rank, own))
        for old in dict.fromkeys(o for olds in near if len(olds) <= _COMMON for o in olds):
            former = words[old.capsule] - context
            likeness = 2 * len(own & former) / (len(own) + len(former) or 1)
            in_place = old.after == fresh.after
            alone = in_place and arrivals[old.after] == len(having["after", old.after]) == 1
            named = fresh.key is not None and fresh.key == old.key
            # The same words under another heading are another note, unless nothing moved.
            alike = likeness >= _ALIKE and (in_place or old.content.startswith(fresh.context))
            if named or alike or (alone and likeness > 0):
                yield named + likeness + in_place / 100, old.capsule, fresh.capsule


def _traits(version: Version, rank: int, words: set[str]) -> list[tuple[str, object]]:
    fixed = ("key", version.key), ("after", version.after), ("rank", rank)
    return [*fixed, *(("word", word) for word in sorted(words))]
