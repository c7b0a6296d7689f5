"""A recall that goes beyond this store's capsules: to shared notes, other stores and transcripts.

Each source is searched alone, under the whole budget, and the findings are then combined.
"""

import heapq
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from typing import TYPE_CHECKING

from nmemory.context import Context
from nmemory.recall.gather import NEAR_MISSES, REASONS, Search
from nmemory.recall.lanes.lane import Hit
from nmemory.recall.recall_request import RetrieveRequest
from nmemory.recall.results import AsLine, Recall, Result, within_budget
from nmemory.records.definitions import Capsule
from nmemory.records.errors import NMemoryError
from nmemory.records.shared_ids import is_shared
from nmemory.store import capsules, other_stores
from nmemory.store.search import Filter
from nmemory.store.transaction import Transaction
from nmemory.team.serving import SharedNotes
from nmemory.workspace.drift import Checkout, OtherStoreCheckout

if TYPE_CHECKING:
    from nmemory.recall.lanes.by_meaning import EncodedQuestion


def everywhere(
    context: Context,
    request: RetrieveRequest,
    within: Filter,
    encoded: "EncodedQuestion | None",
    as_line: AsLine | None,
    shared: SharedNotes | None,
) -> Recall:
    with context.store.read() as tx:
        checkout = Checkout(context.roots, tx)
        if shared:
            search, theirs = _both(tx, shared, within, request, checkout, encoded)
            found = _in_one_order(tx, search, theirs, by_score=not encoded)
            compared = (
                it._replace(evidence=shared.compared(it.evidence, tx, within.now)) for it in found
            )
            results = within_budget(compared, request, as_line)
            both = _combined([search.summed_up([]), theirs.summed_up([])], [], None)
            stores = [both._replace(results=results if encoded else _with_joint_relevance(results))]
        else:
            search = Search(tx, within, request, checkout, encoded)
            stores = [search.recall(as_line)]
        transcripts = []
        if request.include_transcripts:
            from nmemory.recall.lanes.by_turns import among_turns

            transcripts = [among_turns(tx, within, request, as_line)]
        if not context.also:
            return _combined(stores, transcripts, as_line) if transcripts else stores[0]
        offered = set(other_stores.keys(tx, search.eligible))
        if shared:
            offered.update(other_stores.keys(shared.tx, theirs.eligible))
    stores = [_in_store(each, context.store.path) for each in stores]
    transcripts = [_in_store(each, context.store.path) for each in transcripts]
    unreadable = []
    for path in context.also:
        try:
            stores.append(_other(context, path, within, request, encoded, offered, as_line))
        except NMemoryError as error:
            unreadable.append((path, error))
    combined = _combined(stores, transcripts, as_line)
    if unreadable and combined.outcome == "abstain":
        # "Nothing is stored" would be a guess.
        raise NMemoryError(
            "store_unreadable",
            f"Nothing matches in the stores that could be read, but {unreadable[0][1].message}",
            "Mend that store, or take it out of --also and NMEMORY_ALSO.",
        )
    return combined._replace(unreadable=unreadable)


def _both(
    tx: Transaction,
    shared: SharedNotes,
    within: Filter,
    request: RetrieveRequest,
    checkout: Checkout,
    encoded: "EncodedQuestion | None",
) -> tuple[Search, Search]:
    """The search of the user's capsules and that of the shared notes, judged together."""
    joint = None
    if request.searchable_question():
        from nmemory.recall.lanes.by_question import JointQuestion

        joint = JointQuestion(tx, shared.tx)
    own = Search(tx, within, request, checkout, encoded, joint)
    own_best = joint and joint.best_score
    theirs = Search(shared.tx, within, request, shared.checkout, None, joint)
    if joint and own.eligible and joint.best_score != own_best:
        # Beside a better match, some of the user's may no longer have enough support.
        own = Search(tx, within, request, checkout, encoded, joint)
    return own, theirs


def _in_one_order(
    tx: Transaction, own: Search, theirs: Search, *, by_score: bool
) -> Iterator[Result]:
    """As the lanes order their own: by file, match and age.

    Shared notes have no vectors, so where a model has ranked the others, support decides.
    """

    def place(found: tuple[Capsule, Hit]) -> tuple[float, ...]:
        capsule, hit = found
        is_on_file = any(term.startswith("path:") for term in hit.matched_terms)
        is_warning = is_on_file and capsule.kind in ("failure_pattern", "constraint")
        strength = (hit.score if by_score else hit.support) or 0
        return -is_on_file, -is_warning, -strength, -len(hit.matched_terms), -capsule.valid_from

    for capsule, hit in heapq.merge(own.ranked(), theirs.ranked(), key=place):
        if not is_shared(capsule.id):
            yield own.result(capsule, hit)
        elif own.eligible.isdisjoint(capsules.copies(tx, capsule.key)):
            yield theirs.result(capsule, hit)
        else:
            # The user has this text under another name for the project.
            theirs.eligible.discard(capsule.id)


def _with_joint_relevance(results: list[Result]) -> list[Result]:
    """Each search gave a score as a share of its own best."""
    best = max((it.hit.score or 0 for it in results if it.hit.relevance), default=0)

    def scaled(it: Result) -> Result:
        if not (it.hit.relevance and it.hit.score):
            return it
        return it._replace(hit=it.hit._replace(relevance=it.hit.score / best))

    return list(map(scaled, results))


def _other(
    context: Context,
    path: str,
    within: Filter,
    request: RetrieveRequest,
    encoded: "EncodedQuestion | None",
    offered: set[str],
    as_line: AsLine | None,
) -> Recall:
    """Leaves out what this store has ruled out, and the keys that an earlier one has `offered`."""
    with other_stores.reading(path) as tx:
        search = Search(tx, within, request, OtherStoreCheckout(context.roots, tx), encoded)
        keys = other_stores.keys(tx, [*search.eligible, *search.closest()])
        for key in offered & keys.keys():
            search.eligible.discard(keys.pop(key))
        for key, (_, reason) in other_stores.overruled(context.store, keys, within.fence).items():
            search.exclude(keys[key], reason)
        found = search.recall(as_line)
    offered.update(key for key, number in keys.items() if number in search.eligible)
    return _in_store(found, path, other_stores.prefix(path))


def _in_store(found: Recall, path: str, prefix: str = "") -> Recall:
    def moved(results: list[Result]) -> list[Result]:
        return [each._replace(evidence=each.evidence.in_store(path, prefix)) for each in results]

    return found._replace(results=moved(found.results), near_misses=moved(found.near_misses))


def _combined(stores: list[Recall], transcripts: list[Recall], as_line: AsLine | None) -> Recall:
    """Each store keeps its own order, the stronger result going first. Turns follow capsules."""
    sources, request = stores + transcripts, stores[0].request
    ranked = heapq.merge(*(each.results for each in stores), key=_weakness)
    excluded = sum((Counter(each.excluded) for each in sources), Counter())
    near_misses = [miss for each in sources for miss in each.near_misses]
    # Where there is evidence, only evidence can vouch for a term.
    vouching = [each for each in sources if each.matched] or sources
    warnings = [each.warning for each in stores]
    return Recall(
        request,
        within_budget(chain(ranked, *(each.results for each in transcripts)), request, as_line),
        sum(each.matched for each in sources),
        {reason: excluded[reason] for reason in REASONS if excluded[reason]},
        sorted(near_misses, key=lambda miss: len(miss.hit.missing_terms))[:NEAR_MISSES],
        [term for term in vouching[0].unmatched if all(term in v.unmatched for v in vouching)],
        warnings[0] if all(warnings) and not any(each.matched for each in transcripts) else None,
    )


def _weakness(result: Result) -> tuple[float, int]:
    """Scores depend on a store's other capsules; these two can be compared across stores."""
    return -(result.hit.support or 0), -len(result.hit.matched_terms)
