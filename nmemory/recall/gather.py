"""Runs a search in every store, and merges the matches into one ranking and one set of counts."""

import heapq
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, groupby, islice

from nmemory.recall.lanes.lane import UNVERIFIED, WEAK, Lane, TermsLane
from nmemory.recall.recall_request import Query
from nmemory.recall.results import NEAR_MISSES, AsLine, Recall, Result, within_budget
from nmemory.recall.sources import Source
from nmemory.records.definitions import Capsule
from nmemory.records.eligibility import STATES
from nmemory.records.ids import parse_id
from nmemory.store import capsules, fence_sql, imported_files, other_stores, search
from nmemory.store.search import Filter, Matches
from nmemory.text.path_mentions import find_paths
from nmemory.text.words import query_words
from nmemory.workspace.evidence import Evidence, StoredFacts, load_facts

# Notes are loaded this many at a time, which is about as many as the default budget holds.
_BATCH = 10
# When nothing is grounded, this many of the excluded are read to see if they are corrupt.
_AUDITED = 16
# Why a match may be excluded, in the order in which a reply lists the counts.
_EXCLUSIONS = ("corrupt", WEAK, *(state.reason for state in STATES[1:]), UNVERIFIED, "tombstoned")


class NoteSearch:
    """Loads one store's matching notes in rank order, and tracks which are excluded and why.

    Loading a note can still exclude it, so ask for the `summary` last. `peers` are the earlier
    searches that count as the same store.
    """

    def __init__(
        self, source: Source, query: Query, lane: Lane, peers: Sequence["NoteSearch"]
    ) -> None:
        self.source, self._tx, self._lane, self._peers = source, source.tx, lane, peers
        self._request, self._within = query.request, query.within
        self.eligible, self._excluded = set(lane.matches.eligible), dict(lane.matches.excluded)
        for number in source.withheld:
            self.eligible.discard(number)
            self._excluded.pop(number, None)
        self._unloaded: Iterator[int] = filter(self.eligible.__contains__, self._stored_first())
        self._loaded: deque[Capsule] = deque()
        self._facts: dict[int, StoredFacts] = {}
        if not self.eligible and not self._excluded:
            asked = " ".join([self._request.question or "", *self._request.searchable_terms()])
            search.confirm_absence(self._tx, query_words(asked))

    def _stored_first(self) -> Iterator[int]:
        """Yield the matches' ids in rank order, but with notes imported from Markdown last."""
        imported = imported_files.notes_of(self._tx) & self.eligible
        stored = self.eligible - imported if imported else set()
        order, waiting = self._lane.order(), []
        while stored and (number := next(order, None)):
            stored.discard(number)
            if number in imported:
                waiting.append(number)
            else:
                yield number
        yield from chain(waiting, order)

    def close(self) -> None:
        """Drop the iterator of matches, whose open query would keep the read from ending."""
        self._unloaded = iter(())

    def exclude(self, number: int, reason: str) -> None:
        self.eligible.discard(number)
        self._excluded[number] = reason

    def closest(self) -> list[int]:
        """Return the ids of the notes excluded only for matching too weakly, best first."""
        return [number for number in self._lane.closest() if self._excluded.get(number) == WEAK]

    def load_ahead(self) -> bool:
        """Load the next batch of matching notes if needed, and return whether any are left."""
        size = min(self._request.limit or _BATCH, _BATCH)
        while not self._loaded and (numbers := list(islice(self._unloaded, size))):
            intact = [note for note in capsules.load(self._tx, numbers) if not note.corrupt]
            for number in set(numbers).difference(note.id for note in intact):
                self.exclude(number, "corrupt")
            self._loaded.extend(intact)
            self._facts |= load_facts(self._tx, [note.id for note in intact])
        return bool(self._loaded)

    def ranked(self) -> Iterator[Result]:
        """Yield results best first, skipping corrupt, weak and duplicate notes."""
        rank = 0
        while self.load_ahead():
            capsule = self._loaded.popleft()
            hit = self._lane.hit(capsule.id)
            if self._request.is_weak(hit):
                self.exclude(capsule.id, WEAK)
                continue
            rank += 1
            if self._request.query_embedding is not None:
                hit = hit._replace(fusion_rank=rank)
            if any(peer.offers_text_of(capsule) for peer in self._peers):
                self.eligible.discard(capsule.id)
            else:
                yield Result(Evidence.of(capsule), hit, capsule.decayed_weight(self._within.now))

    def offers_text_of(self, capsule: Capsule) -> bool:
        """Return whether one of this search's valid matches has the same text as a note."""
        return not self.eligible.isdisjoint(capsules.copies(self._tx, capsule.key))

    def checked(self, evidence: Evidence) -> Evidence:
        """Check a found note's anchor, and add its labels, corrections and conflicts."""
        tx, now, capsule = self._tx, self._within.now, evidence.stored
        evidence = evidence.checked(tx, self.source.checkout, now, self._facts[capsule.id])
        add_conflicts = self.source.add_conflicts
        return self.source.named(add_conflicts(evidence) if add_conflicts else evidence)

    def summary(self) -> Recall:
        """Return this store's match counts, near misses and unmatched words, but no results."""
        near_misses = [] if self.eligible else self._near_misses()
        excluded = Counter(self._excluded.values())
        named = filter(None, (parse_id("cap", term) for term in self._request.searchable_terms()))
        excluded["tombstoned"] += sum(bool(capsules.tombstone(self._tx, n)) for n in named)
        # The words that none of the evidence holds; with no evidence, those that no match holds.
        unmatched = self._lane.unmatched(self.eligible or self._excluded.keys())
        warning = fence_sql.unknown_project(self._tx, self._within.fence)
        matched = len(self.eligible)
        return Recall(self._request, [], matched, excluded, near_misses, unmatched, warning)

    def _near_misses(self) -> list[Result]:
        """Return the best few notes that matched too weakly, and mark any corrupt ones."""
        closest = self.closest()[:_AUDITED]
        suspects = [*closest, *islice(self._excluded, _AUDITED)]
        loaded = {capsule.id: capsule for capsule in capsules.load(self._tx, suspects)}
        self._excluded.update({n: "corrupt" for n, capsule in loaded.items() if capsule.corrupt})
        intact = [loaded[n] for n in closest if n in loaded and not loaded[n].corrupt]
        return [
            Result(self.source.named(Evidence.of(capsule)), self._lane.hit(capsule.id))
            for capsule in intact[:NEAR_MISSES]
        ]


# A result that is not yet checked, and the search that it came from.
Match = tuple[NoteSearch, Result]


def gather(sources: Sequence[Source], query: Query, as_line: AsLine | None) -> Recall:
    """Search every store, and return the best results that fit the budget, with match counts."""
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
        ranked, of_turns = _in_one_order(searches, query), None
        if query.request.include_transcripts:
            from nmemory.recall.lanes.by_turns import TurnSearch

            turns = TurnSearch(sources[0], query)
            ranked, of_turns = chain(ranked, turns.ranked()), turns.summary()
        results = within_budget(map(Result.with_excerpt, ranked), query.request, as_line)
        return _summed_up(searches, of_turns, results)
    finally:
        for notes in searches:
            notes.close()


def _unjudged_lane(source: Source, query: Query) -> tuple[Filter, Lane | None]:
    """Return a store's filter and its search by path, date or terms, or None for a question."""
    request, within = query.request, query.within
    question, terms = request.searchable_question(), request.searchable_terms()
    if path := request.searchable_path():
        from nmemory.recall.lanes.by_path import on_path

        within, lane = on_path(source, within, path)
        if not (question or terms):
            return within, lane
    if terms:
        return within, None if question else TermsLane(source.tx, within, terms)
    from nmemory.recall.lanes.by_period import period_lane

    return within, period_lane(source, within, question)


def _widened(source: Source, within: Filter, query: Query, lane: Lane) -> Lane:
    """Add to a search the notes on files that the query names, or near to its embedding."""
    request = query.request
    # Beside a question, terms only help rank.
    text = request.searchable_question() or "\n".join(request.searchable_terms())
    if find_paths(text):
        from nmemory.recall.lanes.by_path import MentionLane

        lane = MentionLane(source, within, lane, text, request.min_support)
    if request.verified_only:
        unverified = dict.fromkeys(source.unverified(lane.matches.eligible), UNVERIFIED)
        verified = lane.matches.eligible.difference(unverified)
        lane.matches = Matches(verified, lane.matches.excluded | unverified)
    if request.query_embedding is not None:
        from nmemory.recall.lanes.by_vector import FusedLane

        lane = FusedLane(source, within, query, lane)
    return lane


def _leave_out_repeats(searches: list[NoteSearch], query: Query) -> None:
    """Keep one copy of a note found in several stores: the team's, the user's or the first."""
    # What the user has ruled out is excluded in the `--also` stores too.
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


def _in_one_order(searches: list[NoteSearch], query: Query) -> Iterator[Result]:
    """Merge the stores' rankings into one, and check each result's anchor as it is yielded."""
    stores = [
        heapq.merge(*map(_matches, peers), key=partial(_place_in_a_store, query))
        for _, peers in groupby(searches, lambda notes: notes.source.prefix)
    ]
    first_scores: dict[object, float] = {}
    for notes, result in heapq.merge(*stores, key=_place_among_stores):
        hit = result.hit
        if (score := hit.bm25 if hit.score is None else hit.score) is not None:
            # Only a question's scores by words compare among the sources of one store.
            scale = notes.source.prefix if hit.score and not query.encoded else notes
            first = first_scores[scale] = first_scores.get(scale) or score
            hit = hit._replace(relevance=min(1.0, abs(score / first)) if first else 1.0)
        with notes.source.reading():
            result = result._replace(evidence=notes.checked(result.evidence), hit=hit)
        yield result


def _place_in_a_store(query: Query, match: Match) -> tuple[float, ...]:
    """Return the sort key that merges own and team notes: file matches first, then by score."""
    # Not every source has vectors, so where a model has had a say, support replaces the score.
    capsule, hit = match[1].evidence.stored, match[1].hit
    is_on_file = hit.matched_by("path")
    is_warning = is_on_file and capsule.kind in ("failure_pattern", "constraint")
    strength = (hit.support if query.encoded else hit.score) or 0
    return -is_on_file, -is_warning, -strength, -len(hit.matched_terms), -capsule.valid_from


def _place_among_stores(match: Match) -> tuple[float, int]:
    """Return the sort key across stores: how well a note answers, then how many terms match."""
    hit = match[1].hit
    return -(hit.support or 0), -len(hit.matched_terms)


def _matches(notes: NoteSearch) -> Iterator[Match]:
    with notes.source.reading():
        yield from ((notes, result) for result in notes.ranked())


def _summed_up(searches: list[NoteSearch], turns: Recall | None, results: list[Result]) -> Recall:
    parts = []
    for notes in searches:
        with notes.source.reading():
            parts.append(notes.summary())
    # A project is unknown only if no source knows it. Transcripts know it if a turn matches.
    is_known = not all(part.warning for part in parts)
    if turns:
        parts.append(turns)
        is_known |= bool(turns.matched)
    excluded = sum((Counter(part.excluded) for part in parts), Counter())
    near_misses = [miss for part in parts for miss in part.near_misses]
    if len(parts) > 1:
        near_misses.sort(key=lambda miss: len(miss.hit.missing_terms))
    # Where there is evidence, only evidence can vouch for a word.
    first, *others = [part for part in parts if part.matched] or parts
    return Recall(
        first.request,
        results,
        sum(part.matched for part in parts),
        {reason: excluded[reason] for reason in _EXCLUSIONS if excluded[reason]},
        near_misses[:NEAR_MISSES],
        [word for word in first.unmatched if all(word in part.unmatched for part in others)],
        None if is_known else parts[0].warning,
    )
