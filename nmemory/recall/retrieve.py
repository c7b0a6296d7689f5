"""memory_retrieve: evidence with its source, or a plain statement that there is none."""

from collections.abc import Iterable

from nmemory.gate.anchors import Checkout
from nmemory.gate.context import Context
from nmemory.model.ids import capsule_id, parse_id
from nmemory.model.replies import Reply, optional, to_text, tokens
from nmemory.recall.envelope import envelope
from nmemory.recall.lanes import WEAK
from nmemory.recall.request import RetrieveRequest
from nmemory.recall.search import Search
from nmemory.store import fences, misses, usage
from nmemory.text.words import fold

__all__ = ["RetrieveRequest", "look_up", "retrieve"]


def retrieve(context: Context, request: RetrieveRequest) -> Reply:
    reply = look_up(context, request)
    _record(context, request, reply)
    return reply


def look_up(context: Context, request: RetrieveRequest) -> Reply:
    """A recall that leaves no trace: neither usage nor a miss is recorded."""
    now = context.clock()
    view = request.view(context.fence(request.project_id, request.project_prefix), now)
    checkout = Checkout(context)
    with context.store.read() as tx:
        search = Search(tx, view, request, checkout)
        envelopes = (envelope(tx, capsule, hit, checkout, now) for capsule, hit in search.results())
        results = _within_budget(envelopes, request)
        verdict = _grounded(search, results, request) if search.eligible else _ungrounded(search)
        return {
            **verdict,
            "unmatched_terms": search.unmatched_terms(),
            **optional(warning=fences.unknown_project(tx, view.fence)),
        }


def _within_budget(envelopes: Iterable[Reply], request: RetrieveRequest) -> list[Reply]:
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


def _grounded(search: Search, results: list[Reply], request: RetrieveRequest) -> Reply:
    trimmed = len(search.eligible) - len(results)
    by_limit = trimmed if len(results) == request.limit else 0
    return {
        "outcome": "grounded",
        "results": results,
        "matched": len(search.eligible),
        "returned": len(results),
        "trimmed": trimmed,
        "trimmed_by_limit": by_limit,
        "trimmed_by_budget": trimmed - by_limit,
        "token_budget": request.token_budget,
        **optional(excluded=search.exclusions()),
    }


def _ungrounded(search: Search) -> Reply:
    near_misses = [
        {
            "id": capsule_id(number),
            "matched_terms": hit.matched_terms,
            "missing_terms": list(hit.missing_terms),
        }
        for number, hit in search.near_misses()
    ]
    excluded = search.exclusions()
    if not excluded:
        return {
            "outcome": "abstain",
            "reason": "Nothing stored matches. Do not answer from memory.",
        }
    return {
        "outcome": "missing_evidence",
        "excluded_count": sum(excluded.values()),
        "excluded": excluded,
        "reason": (
            "Stored notes share words with the question, but none covers enough of it."
            if excluded.keys() == {WEAK}
            else "Stored notes match, but none may be offered as current evidence."
        ),
        **optional(near_misses=near_misses),
    }


def _record(context: Context, request: RetrieveRequest, reply: Reply) -> None:
    now = context.clock()
    results = reply.get("results", ())
    used = [number for result in results if (number := parse_id("cap", result["id"]))]
    if used:
        context.store.note(lambda tx: usage.record(tx, used, now))
    if not any(result["matched_terms"] for result in results) and (
        missed := _missed(request, reply)
    ):
        context.store.note(lambda tx: misses.record(tx, missed, now))


def _missed(request: RetrieveRequest, reply: Reply) -> list[str]:
    """The terms, and the words of the question that nothing holds, unless they come with a secret.

    A secret shows only in its setting and before it is folded, so the whole text is judged.
    """
    from nmemory.text.secrets import mask

    terms = request.searchable_terms()
    missed = [term for term in terms if not mask(term)[1]]
    if request.question and not mask(request.question)[1]:
        missed += [word for word in reply["unmatched_terms"] if word not in terms]
    return [fold(term) for term in missed]
