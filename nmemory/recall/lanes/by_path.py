"""Recall by file: by `path` alone, or by the paths that a question or a term names."""

import os
from collections.abc import Iterator, Sequence, Set
from itertools import chain, islice

from nmemory.recall.lanes.lane import Hit, Lane, MatchReason, WrappingLane, touches
from nmemory.recall.question.prompt_parts import split_prompt
from nmemory.recall.question.question_words import subject_words
from nmemory.store import paths, search
from nmemory.store.search import Filter, Matches
from nmemory.store.transaction import Transaction
from nmemory.text.path_mentions import find_paths
from nmemory.text.words import query_words
from nmemory.workspace.path_lookup import notes_on_mention
from nmemory.workspace.repositories import Roots

# The first places go to notes on a named file that answer the question, then to its traps and
# constraints. They are few, so that a file with many notes does not hide the other answers.
_ANSWERS_FIRST = 2
_WARNINGS_FIRST = 3
_COMPARED = 20


class PathLane(Lane):
    """The notes on one file or folder, traps and constraints first. Each matches in full."""

    def __init__(self, tx: Transaction, within: Filter, path: str) -> None:
        self._tx, self._path = tx, path
        self.matches = search.among(tx, within._replace(only=None), within.only or ())

    def order(self) -> Iterator[int]:
        return (number for number, _ in paths.warnings_first(self._tx, self.matches.eligible))

    def hit(self, number: int, eligible: Set[int]) -> Hit:
        return Hit([MatchReason("path", self._path)])

    def unmatched(self, numbers: Set[int]) -> list[str]:
        return [] if touches(self.matches, numbers) else [self._path]


class MentionLane(WrappingLane):
    """Adds the notes on the files that a text names to those that match its words.

    Naming its file is all the support that such a note needs. `is_alone` says that the text has
    no subject but those files.
    """

    def __init__(
        self,
        tx: Transaction,
        words: Lane,
        files: dict[str, Matches],
        min_support: float,
        is_alone: bool,
    ) -> None:
        self._tx, self._words, self._files = tx, words, files
        self._min_support, self._is_alone = min_support, is_alone
        self._on_file = {n for matches in files.values() for n in matches.eligible}
        excluded = {n: why for n, why in words.matches.excluded.items() if n not in self._on_file}
        for matches in files.values():
            excluded.update(matches.excluded)
        self.matches = Matches(words.matches.eligible | self._on_file, excluded)
        # The notes that the lane of words has judged, and so can say more about.
        self._judged: set[int] = set()

    def order(self) -> Iterator[int]:
        by_words = self._words.order()
        best, close = list(islice(by_words, _COMPARED)), self._words.closest()
        self._judged.update(best, close)
        # The place by words of each note that is on a file and shares words with the text.
        sharing = {n: place for place, n in enumerate((*best, *close)) if n in self._on_file}
        is_warning = dict(paths.warnings_first(self._tx, self._on_file))
        first = list(is_warning)
        if not self._is_alone:
            by_sharing = sorted(is_warning, key=lambda n: sharing.get(n, len(self._judged)))
            answers = [n for n in best if n in sharing][:_ANSWERS_FIRST]
            warnings = [n for n in by_sharing if is_warning[n]][:_WARNINGS_FIRST]
            first = [*answers, *warnings, *list(sharing)[:1], *best, *by_sharing]
        given: set[int] = set()
        for number in chain(first, best, by_words):
            if number not in given:
                given.add(number)
                yield number

    def hit(self, number: int, eligible: Set[int]) -> Hit:
        # Relevance is by words, so its reference is the best match by words.
        is_judged = number in self._judged or number not in self._on_file
        hit = self._words.hit(number, self._words.matches.eligible) if is_judged else Hit([])
        if number not in self._on_file:
            return hit
        files = [path for path, matches in self._files.items() if number in matches.eligible]
        if hit.support is not None and hit.support < self._min_support:
            hit = hit._replace(support=None, relevance=None)
        return hit._replace(reasons=[MatchReason("path", path) for path in files] + hit.reasons)

    def unmatched(self, numbers: Set[int]) -> list[str]:
        files = [path for path, matches in self._files.items() if touches(matches, numbers)]
        named, unmatched = set(query_words(" ".join(files))), self._words.unmatched(numbers)
        return [term for term in unmatched if not named >= set(query_words(term))]


def with_mentions(
    tx: Transaction,
    within: Filter,
    roots: Roots,
    words: Lane,
    text: str,
    mentions: Sequence[str],
    min_support: float,
) -> Lane:
    """Return a lane of words joined by the notes on the paths that its text mentions, if any.

    A bare file name, or a path in the body of a report, is weak evidence: it may be the reporter's
    own `models.py`. It brings only the notes that have half the support that they need.
    """
    is_alone = set(subject_words(text)) <= set(query_words(" ".join(mentions)))
    parts, files = split_prompt(text), {}
    named = find_paths(parts.request) if parts.is_report else mentions
    for path in mentions:
        numbers = notes_on_mention(tx, within.fence, roots, path, is_alone=is_alone)
        is_whole = "/" in path or os.path.isfile(os.path.join(roots.top or "", path))
        if numbers and not (is_alone or (is_whole and path in named)):
            numbers &= _half_supported(words, min_support)
        if numbers:
            files[path] = search.among(tx, within, numbers)
    return MentionLane(tx, words, files, min_support, is_alone) if files else words


def _half_supported(words: Lane, min_support: float) -> set[int]:
    """Return the notes that match by their words, or have half the support that they need to."""
    eligible = words.matches.eligible
    closest = {n: words.hit(n, eligible).support or 0 for n in words.closest()[:_COMPARED]}
    return eligible | {n for n, support in closest.items() if 2 * support >= min_support}
