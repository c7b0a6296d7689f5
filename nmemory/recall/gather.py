"""One recall in one store: what matches, what is excluded and why, and the rest in order."""

from collections import Counter
from collections.abc import Iterator, Set
from functools import partial
from itertools import islice, starmap
from typing import TYPE_CHECKING

from nmemory.recall.lanes.by_period import period_lane
from nmemory.recall.lanes.lane import UNVERIFIED, WEAK, Hit, Lane
from nmemory.recall.recall_request import RetrieveRequest
from nmemory.recall.results import AsLine, Recall, Result, within_budget
from nmemory.records.definitions import Capsule
from nmemory.records.eligibility import STATES
from nmemory.records.ids import capsule_id, parse_id
from nmemory.store import capsules, conflicts, fence_sql, listing, search
from nmemory.store.search import Filter
from nmemory.store.transaction import Transaction
from nmemory.text.path_mentions import mentions
from nmemory.text.words import query_words
from nmemory.workspace.drift import Checkout
from nmemory.workspace.evidence import Evidence

if TYPE_CHECKING:
    from nmemory.recall.lanes.by_meaning import EncodedQuestion
    from nmemory.recall.lanes.by_question import JointQuestion

# A match counts once, under the first of these that applies.
REASONS = ("corrupt", WEAK, *(state.reason for state in STATES[1:]), UNVERIFIED, "tombstoned")
NEAR_MISSES = 3
# When nothing is grounded, this many of the excluded are read to see if they are corrupt.
_AUDITED = 16


class Search:
    """Matches are sorted by the index alone. Reading one can still exclude it, so the counts
    are taken only after the results have been read."""

    def __init__(
        self,
        tx: Transaction,
        within: Filter,
        request: RetrieveRequest,
        checkout: Checkout,
        encoded: "EncodedQuestion | None",
        joint: "JointQuestion | None" = None,
    ) -> None:
        self._tx = tx
        self._within = within
        self._checkout = checkout
        self._request = request
        self._lane = _lane(tx, within, request, checkout, encoded, joint)
        self.eligible, self._excluded = self._lane.matches
        if not self.eligible and not self._excluded:
            asked = " ".join([request.question or "", *request.searchable_terms()])
            search.confirm_absence(tx, query_words(asked))

    def recall(self, as_line: AsLine | None) -> Recall:
        results = within_budget(starmap(self.result, self.ranked()), self._request, as_line)
        return self.summed_up(results)

    def summed_up(self, results: list[Result]) -> Recall:
        near_misses = [] if self.eligible else self._near_misses()
        return Recall(
            self._request,
            results,
            len(self.eligible),
            self._exclusions(),
            near_misses,
            # What none of the evidence holds; where there is no evidence, what no match holds.
            self._lane.unmatched(self.eligible or self._excluded.keys()),
            fence_sql.unknown_project(self._tx, self._within.fence),
        )

    def exclude(self, number: int, reason: str) -> None:
        self.eligible.discard(number)
        self._excluded[number] = reason

    def closest(self) -> list[int]:
        """Every capsule that could become a near miss: as some are excluded, others move up."""
        return self._lane.closest()

    def ranked(self) -> Iterator[tuple[Capsule, Hit]]:
        """The evidence, best first, each capsule checked against its hash."""
        given = 0
        for number in self._lane.order():
            if number not in self.eligible:
                continue
            capsule, hit = capsules.get(self._tx, number), self._lane.hit(number)
            if capsule is None or capsule.corrupt:
                self.exclude(number, "corrupt")
            elif self._request.is_weak(hit):
                self.exclude(number, WEAK)
            else:
                given += 1
                is_fused = self._request.query_embedding is not None
                yield capsule, hit._replace(fusion_rank=given) if is_fused else hit

    def result(self, capsule: Capsule, hit: Hit) -> Result:
        tx, now = self._tx, self._within.now
        others = list(map(capsule_id, conflicts.of(tx, capsule, now)))
        evidence = (
            Evidence.of(capsule).checked(tx, self._checkout, now)._replace(conflicts_with=others)
        )
        return Result(evidence, hit, capsule.decayed_weight(now)).with_excerpt()

    def _near_misses(self) -> list[Result]:
        """The current capsules that lacked only support, for a recall that found no evidence."""
        closest = self.closest()[:_AUDITED]
        suspects = [*closest, *islice(self._excluded, _AUDITED)]
        loaded = {capsule.id: capsule for capsule in capsules.load(self._tx, suspects)}
        self._excluded.update({n: "corrupt" for n, capsule in loaded.items() if capsule.corrupt})
        sound = [n for n in closest if self._excluded[n] == WEAK and n in loaded]
        return [Result(Evidence.of(loaded[n]), self._lane.hit(n)) for n in sound[:NEAR_MISSES]]

    def _exclusions(self) -> dict[str, int]:
        counts = Counter(self._excluded.values())
        named = filter(None, (parse_id("cap", term) for term in self._request.searchable_terms()))
        counts["tombstoned"] += sum(bool(capsules.tombstone(self._tx, number)) for number in named)
        return {reason: counts[reason] for reason in REASONS if counts[reason]}


def _lane(
    tx: Transaction,
    within: Filter,
    request: RetrieveRequest,
    checkout: Checkout,
    encoded: "EncodedQuestion | None",
    joint: "JointQuestion | None",
) -> Lane:
    """Each lane is imported when it is used: a short command pays for every module it loads."""
    lane: Lane
    question, terms = request.searchable_question(), request.searchable_terms()
    if path := request.searchable_path():
        from nmemory.workspace.path_lookup import notes_on

        within = within._replace(only=notes_on(tx, within.fence, checkout.roots, path))
    if path and not (question or terms):
        from nmemory.recall.lanes.by_path import PathLane

        lane = PathLane(tx, within, path)
    elif not terms and (by_time := period_lane(tx, within, question, checkout)):
        lane = by_time
    elif question:
        from nmemory.recall.lanes.by_question import QuestionLane

        meaning = encoded.put_to(tx, within) if encoded else None
        lane = QuestionLane(tx, within, question, terms, request.min_support, meaning, joint)
    else:
        from nmemory.recall.lanes.by_terms import TermsLane

        lane = TermsLane(tx, within, terms)
    # Beside a question, terms only help rank.
    if named := mentions(text := question or "\n".join(terms)):
        from nmemory.recall.lanes.by_path import with_mentions

        lane = with_mentions(tx, within, checkout.roots, lane, text, named, request.min_support)
    unverified = partial(_unverified, tx, checkout) if request.verified_only else None
    if unverified:
        for number in unverified(lane.matches.eligible):
            lane.matches.eligible.remove(number)
            lane.matches.excluded[number] = UNVERIFIED
    if request.query_embedding is not None:
        from nmemory.recall.lanes.by_vector import FusedLane

        lane = FusedLane(tx, within, request, lane, unverified)
    return lane


def _unverified(tx: Transaction, checkout: Checkout, numbers: Set[int]) -> Set[int]:
    checkable = listing.loaded(tx, search.fingerprinted(tx, numbers))
    return numbers - {each.id for each in checkable if checkout.check(each).drift == "unchanged"}
