"""Recall by file: by `path` alone, or by the paths that a question or a term names."""

import os
from collections.abc import Iterator, Set
from itertools import chain, filterfalse, islice

from nmemory.recall.lanes.lane import Hit, Lane, ListedLane, MatchReason, touches, united
from nmemory.recall.question.prompt_parts import split_prompt
from nmemory.recall.question.question_words import subject_words
from nmemory.recall.sources import Source
from nmemory.store import paths, search
from nmemory.store.search import Filter, Matches
from nmemory.text.path_mentions import find_paths
from nmemory.text.words import query_words
from nmemory.workspace.path_lookup import notes_on, notes_on_mention

# The first places go to notes on a named file that answer the question, then to its traps and
# constraints. They are few, so that a file with many notes does not hide the other answers.
_ANSWERS_FIRST = 2
_WARNINGS_FIRST = 3
_COMPARED = 20


def on_path(source: Source, within: Filter, path: str) -> tuple[Filter, Lane]:
    """Return a filter for the notes about a file, and a search listing them, warnings first."""
    tx = source.tx
    numbers = notes_on(tx, within.fence, source.checkout.roots, path)
    matches, hit = search.among(tx, within, numbers), Hit([MatchReason("path", path)])
    lane = ListedLane(matches, lambda found: (n for n, _ in paths.warnings_first(tx, found)), hit)
    return within._replace(only=numbers), lane


class MentionLane(Lane):
    """A search that adds the notes on files named in the query to those that match its words.

    A bare file name, or a path in the body of a bug report, may be the reporter's own `models.py`,
    so its notes are added only if their words reach half of `min_support`.
    """

    def __init__(
        self, source: Source, within: Filter, words: Lane, text: str, least: float
    ) -> None:
        tx, roots = source.tx, source.checkout.roots
        self._tx, self._words, self._min_support = tx, words, least
        mentions, parts = find_paths(text), split_prompt(text)
        # Whether the text has no subject but those files.
        self._is_alone = set(subject_words(text)) <= set(query_words(" ".join(mentions)))
        named = find_paths(parts.request) if parts.is_report else mentions
        self._files: dict[str, Matches] = {}
        for path in mentions:
            numbers = notes_on_mention(tx, within.fence, roots, path, is_alone=self._is_alone)
            is_whole = "/" in path or os.path.isfile(os.path.join(roots.top or "", path))
            if numbers and not (self._is_alone or (is_whole and path in named)):
                numbers &= self._half_supported()
            if numbers:
                self._files[path] = search.among(tx, within, numbers)
        self._on_file, barred = united(self._files.values())
        excluded = {n: why for n, why in words.matches.excluded.items() if n not in self._on_file}
        self.matches = Matches(words.matches.eligible | self._on_file, excluded | barred)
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
        given = dict.fromkeys([*first, *best])
        return chain(given, filterfalse(given.__contains__, by_words))

    def hit(self, number: int) -> Hit:
        is_judged = number in self._judged or number not in self._on_file
        hit = self._words.hit(number) if is_judged else Hit([])
        if number not in self._on_file:
            return hit
        files = [path for path, matches in self._files.items() if number in matches.eligible]
        if hit.support is not None and hit.support < self._min_support:
            hit = hit._replace(support=None, score=None)
        return hit._replace(reasons=[MatchReason("path", path) for path in files] + hit.reasons)

    def unmatched(self, numbers: Set[int]) -> list[str]:
        files = [path for path, matches in self._files.items() if touches(matches, numbers)]
        named, unmatched = set(query_words(" ".join(files))), self._words.unmatched(numbers)
        return [term for term in unmatched if not named >= set(query_words(term))]

    def closest(self) -> list[int]:
        return self._words.closest()

    def _half_supported(self) -> set[int]:
        supports = {n: self._words.hit(n).support or 0 for n in self._words.closest()[:_COMPARED]}
        enough = {n for n, support in supports.items() if 2 * support >= self._min_support}
        return self._words.matches.eligible | enough
