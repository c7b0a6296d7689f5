"""Finds a query's matches in every source, and makes one order and one set of counts of them.

A lane is imported when it is used, since a short command pays for every module that it loads.
"""

import heapq
from collections import Counter
from collections.abc import Iterator, Sequence, Set
from contextlib import contextmanager
from functools import partial
from itertools import chain, groupby
from typing import TYPE_CHECKING

from nmemory.recall.lanes.lane import UNVERIFIED, WEAK, Lane, TermsLane
from nmemory.recall.note_search import NoteSearch
from nmemory.recall.recall_request import Query
from nmemory.recall.results import NEAR_MISSES, Recall, Result
from nmemory.recall.sources import Source
from nmemory.records.eligibility import STATES
from nmemory.store import capsules, listing, other_stores, search
from nmemory.store.search import Filter, Matches
from nmemory.text.path_mentions import find_paths

if TYPE_CHECKING:
    from nmemory.recall.lanes.by_turns import TurnSearch

# Why a match may be excluded, in the order in which a reply lists the counts.
_EXCLUSIONS = ("corrupt", WEAK, *(state.reason for state in STATES[1:]), UNVERIFIED, "tombstoned")

# A result that is not yet checked, and the search that it came from.
Match = tuple[NoteSearch, Result]


class Searches:
    """The searches of one query: of the notes in each source, and of transcripts if asked for."""

    def __init__(self, query: Query, notes: list[NoteSearch], turns: "TurnSearch | None") -> None:
        self._query, self._notes, self._turns = query, notes, turns

    def results(self) -> Iterator[Result]:
        """Yield the evidence in one order, checking each as it is asked for. Turns follow notes."""
        turns = self._turns.ranked() if self._turns else ()
        return map(Result.with_excerpt, chain(self._note_results(), turns))

    def summed_up(self, results: list[Result]) -> Recall:
        """Return the whole recall: these results, with all sources' counts and near misses."""
        parts = []
        for notes in self._notes:
            with notes.source.reading():
                parts.append(notes.summary())
        # A project is unknown only if no source knows it. Transcripts know it if a turn matches.
        is_known = not all(part.warning for part in parts)
        if self._turns:
            parts.append(self._turns.summary())
            is_known |= bool(parts[-1].matched)
        excluded = sum((Counter(part.excluded) for part in parts), Counter())
        near_misses = [miss for part in parts for miss in part.near_misses]
        if len(parts) > 1:
            near_misses.sort(key=lambda miss: len(miss.hit.missing_terms))
        # Where there is evidence, only evidence can vouch for a word.
        first, *others = [part for part in parts if part.matched] or parts
        return Recall(
            self._query.request,
            results,
            sum(part.matched for part in parts),
            {reason: excluded[reason] for reason in _EXCLUSIONS if excluded[reason]},
            near_misses[:NEAR_MISSES],
            [word for word in first.unmatched if all(word in part.unmatched for part in others)],
            None if is_known else parts[0].warning,
        )

    def _note_results(self) -> Iterator[Result]:
        """Merge the sources' rankings, each of which keeps its own order."""
        stores = [
            heapq.merge(*map(_matches, peers), key=self._place_in_a_store)
            for _, peers in groupby(self._notes, lambda notes: notes.source.prefix)
        ]
        first_scores: dict[object, float] = {}
        for notes, result in heapq.merge(*stores, key=_place_among_stores):
            hit = result.hit
            if (score := hit.bm25 if hit.score is None else hit.score) is not None:
                # Only a question's scores by words compare among the sources of one store.
                scale = notes.source.prefix if hit.score and not self._query.encoded else notes
                first = first_scores[scale] = first_scores.get(scale) or score
                hit = hit._replace(relevance=min(1.0, abs(score / first)) if first else 1.0)
            with notes.source.reading():
                result = result._replace(evidence=notes.checked(result.evidence), hit=hit)
            yield result

    def _place_in_a_store(self, match: Match) -> tuple[float, ...]:
        """Order the notes of sources that were judged together as a lane does."""
        # Not every source has vectors, so where a model has had a say, support replaces the score.
        capsule, hit = match[1].evidence.stored, match[1].hit
        is_on_file = hit.matched_by("path")
        is_warning = is_on_file and capsule.kind in ("failure_pattern", "constraint")
        strength = (hit.support if self._query.encoded else hit.score) or 0
        return -is_on_file, -is_warning, -strength, -len(hit.matched_terms), -capsule.valid_from


def _place_among_stores(match: Match) -> tuple[float, int]:
    """Order by support and by how many terms match, since scores compare only within a store."""
    hit = match[1].hit
    return -(hit.support or 0), -len(hit.matched_terms)


def _matches(notes: NoteSearch) -> Iterator[Match]:
    with notes.source.reading():
        yield from ((notes, result) for result in notes.ranked())


@contextmanager
def gather(sources: Sequence[Source], query: Query) -> Iterator[Searches]:
    """Search each source, leaving out the notes that an earlier one offers."""
    filters: dict[Source, Filter] = {}
    lanes: dict[Source, Lane] = {}
    for source in sources:
        with source.reading():
            filters[source], lane = _unjudged_lane(source, query)
            if lane:
                lanes[source] = lane
    if to_judge := [source for source in sources if source not in lanes]:
        from nmemory.recall.lanes.by_question import judged_lanes

        lanes |= judged_lanes(to_judge, filters, query)
    searches: list[NoteSearch] = []
    try:
        for source, within in filters.items():
            peers = [other for other in searches if other.source.prefix == source.prefix]
            with source.reading():
                lane = _widened(source, within, query, lanes[source])
                searches.append(NoteSearch(source, query, lane, peers))
        _leave_out_repeats(searches, query)
        turns = search_turns(sources[0], query) if query.request.include_transcripts else None
        yield Searches(query, searches, turns)
    finally:
        for notes in searches:
            notes.close()


def search_turns(source: Source, query: Query) -> "TurnSearch":
    """Search the transcripts of a source."""
    from nmemory.recall.lanes.by_turns import TurnSearch

    return TurnSearch(source, query)


def _unjudged_lane(source: Source, query: Query) -> tuple[Filter, Lane | None]:
    """Return a source's filter, and its lane by path, time or terms unless it needs the judge."""
    tx, request, within = source.tx, query.request, query.within
    question, terms = request.searchable_question(), request.searchable_terms()
    if path := request.searchable_path():
        from nmemory.recall.lanes.by_path import on_path

        within, lane = on_path(tx, within, source.checkout.roots, path)
        if not (question or terms):
            return within, lane
    if terms:
        return within, None if question else TermsLane(tx, within, terms)
    from nmemory.recall.lanes.by_period import period_lane

    return within, period_lane(tx, within, question, source.checkout)


def _widened(source: Source, within: Filter, query: Query, lane: Lane) -> Lane:
    """Add to a lane the notes on files that the query names, and those near its embedding."""
    request = query.request
    # Beside a question, terms only help rank.
    text = request.searchable_question() or "\n".join(request.searchable_terms())
    if find_paths(text):
        from nmemory.recall.lanes.by_path import MentionLane

        lane = MentionLane(
            source.tx, within, source.checkout.roots, lane, text, request.min_support
        )
    find_unverified = partial(_unverified, source) if request.verified_only else None
    if find_unverified:
        unverified = dict.fromkeys(find_unverified(lane.matches.eligible), UNVERIFIED)
        verified = lane.matches.eligible.difference(unverified)
        lane.matches = Matches(verified, lane.matches.excluded | unverified)
    if request.query_embedding is not None:
        from nmemory.recall.lanes.by_vector import FusedLane

        lane = FusedLane(source.tx, within, request, lane, find_unverified)
    return lane


def _unverified(source: Source, numbers: Set[int]) -> Set[int]:
    """Return those of these notes whose cited lines are not known to be unchanged."""
    checkable = listing.loaded(source.tx, search.fingerprinted(source.tx, numbers))
    check = source.checkout.check
    return numbers - {capsule.id for capsule in checkable if check(capsule).drift == "unchanged"}


def _leave_out_repeats(searches: list[NoteSearch], query: Query) -> None:
    """Keep one copy of each note: the shared one, else the user's, else the first store's.

    What the user has ruled out is excluded in the `--also` stores too.
    """
    own, *shared = (notes for notes in searches if not notes.source.prefix)
    for notes in shared:
        for key in other_stores.keys(notes.source.tx, notes.eligible):
            own.eligible.discard(capsules.by_key(own.source.tx, key) or 0)
    if not searches[-1].source.prefix:
        return
    offered: set[str] = set()
    for notes in searches:
        with notes.source.reading():
            keys = other_stores.keys(notes.source.tx, [*notes.eligible, *notes.closest()])
        if notes.source.prefix:
            for key in offered & keys.keys():
                notes.eligible.discard(keys.pop(key))
            overruled = other_stores.overruled(own.source.tx, keys, query.within.fence)
            for key, (_, reason) in overruled.items():
                notes.exclude(keys[key], reason)
        with notes.source.reading():
            # A corrupt note must not hide another store's intact copy.
            notes.load_ahead()
        offered.update(key for key, number in keys.items() if number in notes.eligible)
