"""What one search found, before it is put as a verdict."""

from collections.abc import Iterable
from typing import NamedTuple

from nmemory.model.ids import capsule_id
from nmemory.model.replies import Reply, to_text, tokens
from nmemory.recall.envelope import envelope
from nmemory.recall.request import RetrieveRequest
from nmemory.recall.search import Search
from nmemory.store import fences
from nmemory.workspace.anchors import Checkout


class Answer(NamedTuple):
    results: list[Reply]
    # How much evidence there is, of which `results` is what fits.
    matched: int
    excluded: dict[str, int]
    near_misses: list[Reply]
    unmatched: list[str]
    warning: str | None = None


def answer_of(search: Search, checkout: Checkout, request: RetrieveRequest) -> Answer:
    tx, within = search.tx, search.within
    envelopes = (envelope(tx, *found, checkout, within.now) for found in search.results())
    results = within_budget(envelopes, request)
    near_misses = [
        {
            "id": capsule_id(number),
            "matched_terms": hit.matched_terms,
            "missing_terms": list(hit.missing_terms),
        }
        for number, hit in ([] if search.eligible else search.near_misses())
    ]
    return Answer(
        results,
        len(search.eligible),
        search.exclusions(),
        near_misses,
        search.unmatched_terms(),
        fences.unknown_project(tx, within.fence),
    )


def within_budget(envelopes: Iterable[Reply], request: RetrieveRequest) -> list[Reply]:
    """The first is admitted whatever it costs, unless the budget is 0. It is always read."""
    results: list[Reply] = []
    spent = 0
    for result in envelopes:
        spent += tokens(to_text(result))
        if 0 in (request.limit, request.token_budget) or (results and spent > request.token_budget):
            break
        results.append(result)
        if len(results) == request.limit:
            break
    return results
