"""Reads the notes that a lane matched in one source, and counts those that are excluded."""

from collections import Counter, deque
from collections.abc import Iterator, Sequence
from itertools import chain, islice

from nmemory.recall.lanes.lane import WEAK, Lane
from nmemory.recall.recall_request import Query
from nmemory.recall.results import NEAR_MISSES, Recall, Result
from nmemory.recall.sources import Source
from nmemory.records.definitions import Capsule
from nmemory.records.ids import parse_id
from nmemory.store import capsules, fence_sql, imported_files, search
from nmemory.text.words import query_words
from nmemory.workspace.evidence import Evidence, StoredFacts, load_facts

# Notes are loaded this many at a time, which is about as many as the default budget holds.
_BATCH = 10
# When nothing is grounded, this many of the excluded are read to see if they are corrupt.
_AUDITED = 16


class NoteSearch:
    """One source's matching notes, each either eligible or excluded for a reason.

    The lane sorts them by the index alone. Reading one can still exclude it, so ask for the
    `summary` last. `peers` are the earlier searches that count as the same store.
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
        """Yield the lane's order, with imported Markdown after the notes that someone stored."""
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
        """Let go of the lane's order, whose open query would keep the store's view from ending."""
        self._unloaded = iter(())

    def exclude(self, number: int, reason: str) -> None:
        self.eligible.discard(number)
        self._excluded[number] = reason

    def closest(self) -> list[int]:
        """Return every note that could become a near miss, best first."""
        return [number for number in self._lane.closest() if self._excluded.get(number) == WEAK]

    def load_ahead(self) -> bool:
        """Load the next batch if none waits, excluding corrupt notes. Return whether any waits."""
        size = min(self._request.limit or _BATCH, _BATCH)
        while not self._loaded and (numbers := list(islice(self._unloaded, size))):
            intact = [note for note in capsules.load(self._tx, numbers) if not note.corrupt]
            for number in set(numbers).difference(note.id for note in intact):
                self.exclude(number, "corrupt")
            self._loaded.extend(intact)
            self._facts |= load_facts(self._tx, [note.id for note in intact])
        return bool(self._loaded)

    def ranked(self) -> Iterator[Result]:
        """Yield the evidence, best first, checked only against its hash."""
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
        """Return whether an eligible note here has a capsule's text, under any project's name."""
        return not self.eligible.isdisjoint(capsules.copies(self._tx, capsule.key))

    def checked(self, evidence: Evidence) -> Evidence:
        """Return evidence with its anchor checked, and its labels, corrections and conflicts."""
        tx, now, capsule = self._tx, self._within.now, evidence.stored
        evidence = evidence.checked(tx, self.source.checkout, now, self._facts[capsule.id])
        add_conflicts = self.source.add_conflicts
        return self.source.named(add_conflicts(evidence) if add_conflicts else evidence)

    def summary(self) -> Recall:
        """Return the counts, near misses and unmatched words, as a recall with no results."""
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
        """Return the current notes that lacked only support, and exclude any that are corrupt."""
        closest = self.closest()[:_AUDITED]
        suspects = [*closest, *islice(self._excluded, _AUDITED)]
        loaded = {capsule.id: capsule for capsule in capsules.load(self._tx, suspects)}
        self._excluded.update({n: "corrupt" for n, capsule in loaded.items() if capsule.corrupt})
        intact = [loaded[n] for n in closest if n in loaded and not loaded[n].corrupt]
        return [
            Result(self.source.named(Evidence.of(capsule)), self._lane.hit(capsule.id))
            for capsule in intact[:NEAR_MISSES]
        ]
