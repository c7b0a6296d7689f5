"""Makes one order and one set of counts from the searches of all sources."""

import heapq
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, groupby
from typing import Protocol

from nmemory.recall.lanes.lane import UNVERIFIED, WEAK
from nmemory.recall.recall_request import Query
from nmemory.recall.results import NEAR_MISSES, Recall, Result
from nmemory.recall.sources import Source
from nmemory.records.eligibility import STATES
from nmemory.records.replies import rounded
from nmemory.workspace.evidence import Evidence

# Why a match may be excluded, in the order in which a reply lists the counts.
_EXCLUSIONS = ("corrupt", WEAK, *(state.reason for state in STATES[1:]), UNVERIFIED, "tombstoned")


class Search(Protocol):
    """The matches of one query in one source: a `NoteSearch` or a `TurnSearch`."""

    source: Source

    def ranked(self) -> Iterator[Result]:
        """Yield the evidence, best first, checked only against its hash."""

    def checked(self, evidence: Evidence) -> Evidence:
        """Return evidence with its anchor checked, and its labels, corrections and conflicts."""

    def summary(self) -> Recall:
        """Return the counts, near misses and unmatched words, as a recall with no results."""


# A result that is not yet checked, and the search that it came from.
Match = tuple[Search, Result]


def in_one_order(searches: Sequence[Search], query: Query) -> Iterator[Match]:
    """Merge the sources' rankings, each of which keeps its own order. Turns follow notes."""
    notes = [search for search in searches if not search.source.is_transcripts]
    place = partial(_place_in_a_store, by_score=not query.encoded)
    stores = [
        heapq.merge(*map(_matches, peers), key=place)
        for _, peers in groupby(notes, lambda search: search.source.prefix)
    ]
    turns = [_matches(search) for search in searches if search.source.is_transcripts]
    return chain(heapq.merge(*stores, key=_place_among_stores), *turns)


def checked(matches: Iterable[Match]) -> Iterator[Result]:
    """Complete each match as it is asked for: check its evidence, and find its excerpt."""
    for search, result in matches:
        with search.source.reading():
            evidence = search.checked(result.evidence)
        yield result._replace(evidence=search.source.named(evidence)).with_excerpt()


def summed_up(searches: Sequence[Search], results: list[Result], query: Query) -> Recall:
    """Return the whole recall: these results, with the counts and near misses of all sources."""
    parts = [_summary(search) for search in searches]
    excluded = sum((Counter(part.excluded) for part in parts), Counter())
    near_misses = [miss for part in parts for miss in part.near_misses]
    if len(parts) > 1:
        near_misses.sort(key=lambda miss: len(miss.hit.missing_terms))
    # Where there is evidence, only evidence can vouch for a word.
    vouching = [part.unmatched for part in parts if part.matched]
    first, *others = vouching or [part.unmatched for part in parts]
    # A project is unknown only if no source knows it. Transcripts know it if a turn matches.
    is_known = any(
        part.matched if search.source.is_transcripts else not part.warning
        for search, part in zip(searches, parts, strict=True)
    )
    has_peers = sum(not (s.source.prefix or s.source.is_transcripts) for s in searches) > 1
    if has_peers and not query.encoded:
        _set_joint_relevance(results)
    return Recall(
        query.request,
        results,
        sum(part.matched for part in parts),
        {reason: excluded[reason] for reason in _EXCLUSIONS if excluded[reason]},
        near_misses[:NEAR_MISSES],
        [word for word in first if all(word in unmatched for unmatched in others)],
        None if is_known else parts[0].warning,
    )


def _matches(search: Search) -> Iterator[Match]:
    with search.source.reading():
        yield from ((search, result) for result in search.ranked())


def _summary(search: Search) -> Recall:
    with search.source.reading():
        part = search.summary()
    named = search.source.named
    misses = [miss._replace(evidence=named(miss.evidence)) for miss in part.near_misses]
    return part._replace(near_misses=misses)


def _place_in_a_store(match: Match, *, by_score: bool) -> tuple[float, ...]:
    """Order the notes of sources that were judged together as a lane does: by file, match and age.

    Not every source has vectors, so where a model has had a say, support takes the score's place.
    """
    capsule, hit = match[1].evidence.capsule, match[1].hit
    assert capsule
    is_on_file = hit.matched_by("path")
    is_warning = is_on_file and capsule.kind in ("failure_pattern", "constraint")
    strength = (hit.score if by_score else hit.support) or 0
    return -is_on_file, -is_warning, -strength, -len(hit.matched_terms), -capsule.valid_from


def _place_among_stores(match: Match) -> tuple[float, int]:
    """Order by support and by how many terms match, since scores compare only within a store."""
    hit = match[1].hit
    return -(hit.support or 0), -len(hit.matched_terms)


def _set_joint_relevance(results: list[Result]) -> None:
    """Make the relevance of the user's results a share of the best score in all their sources."""
    scored = [
        (result.entry, result.hit.score)
        for result in results
        if result.entry and result.hit.score and result.hit.relevance and not result.evidence.prefix
    ]
    best = max((score for _, score in scored), default=0)
    for entry, score in scored:
        entry["relevance"] = rounded(score / best)
