"""Finds a query's matches in every source, and has those of a question judged together.

Each lane is imported when it is used, since a short command pays for every module that it loads.
"""

from collections.abc import Iterator, Sequence, Set
from contextlib import contextmanager
from functools import partial

from nmemory.recall.combine import Search
from nmemory.recall.lanes.lane import Lane, VerifiedLane
from nmemory.recall.note_search import NoteSearch
from nmemory.recall.recall_request import Query
from nmemory.recall.sources import Source
from nmemory.store import capsules, listing, other_stores, search
from nmemory.store.search import Filter
from nmemory.text.path_mentions import find_paths


@contextmanager
def gather(sources: Sequence[Source], query: Query) -> Iterator[list[Search]]:
    """Yield each source's search, with the notes that an earlier source offers left out."""
    filters: dict[Source, Filter] = {}
    lanes: dict[Source, Lane] = {}
    for source in sources:
        if not source.is_transcripts:
            with source.reading():
                filters[source] = _narrowed_to_path(source, query)
                if lane := _unjudged_lane(source, filters[source], query):
                    lanes[source] = lane
    if to_judge := [source for source in filters if source not in lanes]:
        from nmemory.recall.lanes.by_question import judged_lanes

        lanes |= judged_lanes(to_judge, filters, query)
    searches: list[NoteSearch] = []
    try:
        for source, within in filters.items():
            with source.reading():
                searches.append(_note_search(source, within, query, lanes[source], searches))
        if searches:
            _leave_out_own_copies(searches)
        _leave_out_repeats(searches, query)
        yield [*searches, *(_turn_search(s, query) for s in sources if s.is_transcripts)]
    finally:
        for notes in searches:
            notes.close()


def _narrowed_to_path(source: Source, query: Query) -> Filter:
    """Return the query's filter, confined to the notes on its `path` if it has one."""
    if not (path := query.request.searchable_path()):
        return query.within
    from nmemory.workspace.path_lookup import notes_on

    on_path = notes_on(source.tx, query.within.fence, source.checkout.roots, path)
    return query.within._replace(only=on_path)


def _unjudged_lane(source: Source, within: Filter, query: Query) -> Lane | None:
    """Return the lane by path, time or terms, or None for a question that needs the judge."""
    tx, request = source.tx, query.request
    question, terms = request.searchable_question(), request.searchable_terms()
    if (path := request.searchable_path()) and not (question or terms):
        from nmemory.recall.lanes.by_path import PathLane

        return PathLane(tx, within, path)
    if not terms:
        from nmemory.recall.lanes.by_period import period_lane

        return period_lane(tx, within, question, source.checkout)
    if question:
        return None
    from nmemory.recall.lanes.by_terms import TermsLane

    return TermsLane(tx, within, terms)


def _note_search(
    source: Source, within: Filter, query: Query, lane: Lane, earlier: list[NoteSearch]
) -> NoteSearch:
    """Add to a lane the notes on files that the query names, and those near its embedding."""
    request = query.request
    # Beside a question, terms only help rank.
    text = request.searchable_question() or "\n".join(request.searchable_terms())
    if paths := find_paths(text):
        from nmemory.recall.lanes.by_path import with_mentions

        roots = source.checkout.roots
        lane = with_mentions(source.tx, within, roots, lane, text, paths, request.min_support)
    find_unverified = partial(_unverified, source) if request.verified_only else None
    if find_unverified:
        lane = VerifiedLane(lane, find_unverified(lane.matches.eligible))
    if request.query_embedding is not None:
        from nmemory.recall.lanes.by_vector import FusedLane

        lane = FusedLane(source.tx, within, request, lane, find_unverified)
    peers = [other for other in earlier if other.source.prefix == source.prefix]
    return NoteSearch(source, query, lane, peers)


def _turn_search(source: Source, query: Query) -> Search:
    from nmemory.recall.lanes.by_turns import TurnSearch

    return TurnSearch(source, query)


def _unverified(source: Source, numbers: Set[int]) -> Set[int]:
    """Return those of these notes whose cited lines are not known to be unchanged."""
    checkable = listing.loaded(source.tx, search.fingerprinted(source.tx, numbers))
    check = source.checkout.check
    return numbers - {capsule.id for capsule in checkable if check(capsule).drift == "unchanged"}


def _leave_out_own_copies(searches: list[NoteSearch]) -> None:
    """Take from the user's store what the shared notes offer too."""
    own, *shared = (notes for notes in searches if not notes.source.prefix)
    for notes in shared:
        for key in other_stores.keys(notes.source.tx, notes.eligible):
            own.drop(capsules.by_key(own.source.tx, key) or 0)


def _leave_out_repeats(searches: list[NoteSearch], query: Query) -> None:
    """Take from each `--also` store what an earlier source offers or the user has ruled out."""
    if not any(notes.source.prefix for notes in searches):
        return
    own_tx, offered = searches[0].source.tx, set[str]()
    for notes in searches:
        with notes.source.reading():
            keys = other_stores.keys(notes.source.tx, [*notes.eligible, *notes.closest()])
        if notes.source.prefix:
            for key in offered & keys.keys():
                notes.drop(keys.pop(key))
            overruled = other_stores.overruled(own_tx, keys, query.within.fence)
            for key, (_, reason) in overruled.items():
                notes.exclude(keys[key], reason)
        with notes.source.reading():
            # A corrupt note must not hide another store's intact copy.
            notes.load_ahead()
        offered.update(key for key, number in keys.items() if number in notes.eligible)
