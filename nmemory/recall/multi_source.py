"""A recall that goes beyond this store's capsules: to other stores, and to transcripts.

Each source is searched alone, under the whole budget, and the findings are then combined.
"""

import heapq
from collections import Counter
from itertools import chain
from typing import TYPE_CHECKING

from nmemory.context import Context
from nmemory.model.errors import NMemoryError
from nmemory.recall.request import RetrieveRequest
from nmemory.recall.results import AsLine, Recall, Result, within_budget
from nmemory.recall.search import NEAR_MISSES, REASONS, Search
from nmemory.store import other_stores
from nmemory.store.search import Filter
from nmemory.workspace.anchors import Checkout, OtherStoreCheckout

if TYPE_CHECKING:
    from nmemory.recall.by_meaning import EncodedQuestion


def everywhere(
    context: Context,
    request: RetrieveRequest,
    within: Filter,
    encoded: "EncodedQuestion | None",
    as_line: AsLine | None,
) -> Recall:
    with context.store.read() as tx:
        search = Search(tx, within, request, Checkout(context.roots, tx), encoded)
        stores, transcripts = [search.recall(as_line)], []
        if request.include_transcripts:
            from nmemory.recall.by_turns import among_turns

            transcripts = [among_turns(tx, within, request, as_line)]
        if not context.also:
            return _combined(stores, transcripts, as_line)
        offered = set(other_stores.keys(tx, search.eligible))
    stores = [_in_store(found, context.store.path) for found in stores]
    transcripts = [_in_store(found, context.store.path) for found in transcripts]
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
