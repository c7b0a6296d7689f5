"""memory_retrieve: evidence with its source, or a plain statement that there is none."""

from nmemory.context import Context
from nmemory.model.ids import parse_id
from nmemory.model.replies import Reply, optional
from nmemory.recall.answer import Answer, answer_of
from nmemory.recall.lanes import WEAK
from nmemory.recall.request import RetrieveRequest
from nmemory.recall.search import Search
from nmemory.store import misses, usage
from nmemory.text.words import fold
from nmemory.workspace.anchors import Checkout

__all__ = ["RetrieveRequest", "look_up", "retrieve"]


def retrieve(context: Context, request: RetrieveRequest) -> Reply:
    reply = look_up(context, request)
    _record(context, request, reply)
    return reply


def look_up(context: Context, request: RetrieveRequest) -> Reply:
    """A recall that leaves no trace: neither usage nor a miss is recorded."""
    now = context.clock()
    within = request.within(context.fence(request.project_id, request.project_prefix), now)
    besides: Reply = {}
    if context.also or request.include_transcripts:
        from nmemory.recall.multi_source import everywhere

        answer, besides = everywhere(context, request, within)
    else:
        with context.store.read() as tx:
            checkout = Checkout(context.roots, tx)
            answer = answer_of(Search(tx, within, request, checkout), checkout, request)
    return {
        **(_grounded(answer, request) if answer.matched else _ungrounded(answer)),
        "unmatched_terms": answer.unmatched,
        **optional(warning=answer.warning),
        **besides,
    }


def _grounded(answer: Answer, request: RetrieveRequest) -> Reply:
    results = answer.results
    trimmed = answer.matched - len(results)
    by_limit = trimmed if len(results) == request.limit else 0
    return {
        "outcome": "grounded",
        "results": results,
        "matched": answer.matched,
        "returned": len(results),
        "trimmed": trimmed,
        "trimmed_by_limit": by_limit,
        "trimmed_by_budget": trimmed - by_limit,
        "token_budget": request.token_budget,
        **optional(excluded=answer.excluded),
    }


def _ungrounded(answer: Answer) -> Reply:
    excluded = answer.excluded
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
        **optional(near_misses=answer.near_misses),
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
