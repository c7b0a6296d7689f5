"""One recall in one store: what matches, what is excluded and why, and the rest in order."""

from collections import Counter
from collections.abc import Iterator, Set
from functools import partial
from itertools import islice

from nmemory.model.ids import parse_id
from nmemory.model.records import Capsule
from nmemory.recall.by_terms import TermsLane
from nmemory.recall.lanes import UNVERIFIED, WEAK, Hit, Lane
from nmemory.recall.request import RetrieveRequest
from nmemory.store import capsules, listing, search
from nmemory.store.search import Filter
from nmemory.store.transaction import Transaction
from nmemory.text.words import query_words
from nmemory.workspace.anchors import Checkout

# A match counts once, under the first of these that applies.
REASONS = (
    "corrupt",
    WEAK,
    "quarantined",
    "falsified",
    "archived",
    "superseded",
    "expired",
    "not_yet_valid",
    UNVERIFIED,
    "tombstoned",
)
_NEAR_MISSES = 3
# When nothing is grounded, this many of the excluded are read to see if they are corrupt.
_AUDITED = 16


class Search:
    """Matches are sorted by the index alone. Reading one can still exclude it, so the counts
    are final only once `results` has been taken as far as it will be."""

    def __init__(
        self, tx: Transaction, within: Filter, request: RetrieveRequest, checkout: Checkout
    ) -> None:
        self.tx = tx
        self.within = within
        self._request = request
        self._lane = _lane(tx, within, request, checkout)
        self.eligible, self._excluded = self._lane.matches
        if not self.eligible and not self._excluded:
            asked = " ".join([request.question or "", *request.searchable_terms()])
            search.confirm_absence(tx, query_words(asked))

    def results(self) -> Iterator[tuple[Capsule, Hit]]:
        """The evidence, best first, each capsule checked against its hash."""
        given = 0
        for number in self._lane.order():
            if number not in self.eligible:
                continue
            capsule, hit = capsules.get(self.tx, number), self._lane.hit(number)
            if capsule is None or capsule.corrupt:
                self.exclude(number, "corrupt")
            elif self._is_weak(hit):
                self.exclude(number, WEAK)
            else:
                given += 1
                is_fused = self._request.query_embedding is not None
                yield capsule, hit._replace(fusion_rank=given) if is_fused else hit

    def exclude(self, number: int, reason: str) -> None:
        self.eligible.discard(number)
        self._excluded[number] = reason

    def closest(self) -> list[int]:
        return self._lane.closest()[:_AUDITED]

    def near_misses(self) -> list[tuple[int, Hit]]:
        """The current capsules that lacked only support, for a recall that found no evidence."""
        closest = self.closest()
        suspects = [*closest, *islice(self._excluded, _AUDITED)]
        for capsule in capsules.load(self.tx, suspects):
            if capsule.corrupt:
                self.exclude(capsule.id, "corrupt")
        sound = [number for number in closest if self._excluded[number] == WEAK]
        return [(number, self._lane.hit(number)) for number in sound[:_NEAR_MISSES]]

    def exclusions(self) -> dict[str, int]:
        counts = Counter(self._excluded.values())
        named = filter(None, (parse_id("cap", term) for term in self._request.searchable_terms()))
        counts["tombstoned"] += sum(bool(capsules.tombstone(self.tx, number)) for number in named)
        return {reason: counts[reason] for reason in REASONS if counts[reason]}

    def unmatched_terms(self) -> list[str]:
        """What none of the evidence holds; where there is no evidence, what no match holds."""
        return self._lane.unmatched(self.eligible or self._excluded.keys())

    def _is_weak(self, hit: Hit) -> bool:
        is_similar = hit.similarity is not None and hit.similarity >= self._request.min_similarity
        is_short = hit.support is not None and hit.support < self._request.min_support
        return is_short and not is_similar


def _lane(tx: Transaction, within: Filter, request: RetrieveRequest, checkout: Checkout) -> Lane:
    """Each lane is imported when it is used: a short command pays for every module it loads."""
    lane: Lane
    if question := request.searchable_question():
        from nmemory.recall.question.lane import QuestionLane

        lane = QuestionLane(tx, within, question, request.searchable_terms(), request.min_support)
    else:
        lane = TermsLane(tx, within, request.searchable_terms())
    unverified = partial(_unverified, tx, checkout) if request.verified_only else None
    if unverified:
        for number in unverified(lane.matches.eligible):
            lane.matches.eligible.remove(number)
            lane.matches.excluded[number] = UNVERIFIED
    if request.query_embedding is not None:
        from nmemory.recall.by_vector import FusedLane

        lane = FusedLane(tx, within, request, lane, unverified)
    return lane


def _unverified(tx: Transaction, checkout: Checkout, numbers: Set[int]) -> Set[int]:
    checkable = listing.loaded(tx, search.fingerprinted(tx, numbers))
    return numbers - {each.id for each in checkable if checkout.check(each).drift == "unchanged"}
