"""A recall that goes beyond this store's capsules: to other stores, and to transcripts.

Each source is searched alone, under the whole budget, and the answers are then joined.
"""

import heapq
from collections import Counter
from collections.abc import Iterator
from itertools import chain

from nmemory.context import Context
from nmemory.model.errors import NMemoryError
from nmemory.model.ids import parse_id
from nmemory.model.records import Capsule
from nmemory.model.replies import Reply, optional
from nmemory.recall.answer import Answer, answer_of, within_budget
from nmemory.recall.request import RetrieveRequest
from nmemory.recall.search import REASONS, Search
from nmemory.store import capsules, other_stores, overrides
from nmemory.store.search import Filter
from nmemory.store.transaction import Transaction
from nmemory.workspace.anchors import Check, Checkout


class _SomeCheckout(Checkout):
    """In another store, `default` may be any repository: only a match shows that it is this one."""

    def check(self, capsule: Capsule) -> Check:
        found = super().check(capsule)
        is_sure = capsule.project != "default" or capsule.attestation.anchor_session
        return found if is_sure or found.drift == "unchanged" else Check()


def everywhere(context: Context, request: RetrieveRequest, within: Filter) -> tuple[Answer, Reply]:
    """The joined answer, and what the reply must say besides."""
    offered: set[str] = set()
    with context.store.read() as tx:
        checkout = Checkout(context.roots, tx)
        search = Search(tx, within, request, checkout)
        answers = [answer_of(search, checkout, request)]
        spoken = []
        if request.include_transcripts:
            from nmemory.recall.by_turns import among_turns

            spoken.append(among_turns(tx, within, request))
        if context.also:
            offered.update(overrides.keys(tx, search.eligible))
            answers[0] = _marked(answers[0], context.store.path)
            spoken = [_marked(answer, context.store.path) for answer in spoken]
    unreadable = []
    for path in context.also:
        try:
            with other_stores.reading(path) as tx:
                answers.append(_marked(_other(context, tx, within, request, offered), path, True))
        except NMemoryError as error:
            unreadable.append({"store": path, **error.as_reply()["error"]})
    joined = _joined(answers, spoken, request)
    if unreadable and not joined.matched and not joined.excluded:
        # "Nothing is stored" would be a guess.
        raise NMemoryError(
            "store_unreadable",
            f"Nothing matches in the stores that could be read, but {unreadable[0]['message']}",
            "Mend that store, or take it out of --also and NMEMORY_ALSO.",
        )
    return joined, optional(unreadable_stores=unreadable)


def _other(
    context: Context, tx: Transaction, within: Filter, request: RetrieveRequest, offered: set[str]
) -> Answer:
    """Leaves out what this store has ruled out, and what an earlier store has `offered`."""
    checkout = _SomeCheckout(context.roots, tx)
    search = Search(tx, within, request, checkout)
    keys = overrides.keys(tx, [*search.eligible, *search.closest()])
    for key in offered & keys.keys():
        search.eligible.discard(keys.pop(key))
    for key, (_, reason) in other_stores.overruled(context.store, keys, within.fence).items():
        search.exclude(keys[key], reason)
    answer = answer_of(search, checkout, request)
    for result in answer.results:
        result |= optional(
            local_only=capsules.is_local_only(tx, parse_id("cap", result["id"]) or 0)
        )
    offered.update(key for key, number in keys.items() if number in search.eligible)
    return answer


def _marked(answer: Answer, path: str, is_other: bool = False) -> Answer:
    def marked(rows: list[Reply]) -> list[Reply]:
        shown = other_stores.qualified(rows, path) if is_other else rows
        return [{**row, "store": path} for row in shown]

    return answer._replace(results=marked(answer.results), near_misses=marked(answer.near_misses))


def _joined(stores: list[Answer], spoken: list[Answer], request: RetrieveRequest) -> Answer:
    """Each store keeps its own order, the stronger result going first. Turns follow capsules."""
    ranked: Iterator[Reply] = heapq.merge(*(each.results for each in stores), key=_weakness)
    answers = stores + spoken
    excluded = sum((Counter(each.excluded) for each in answers), Counter())
    # Where there is evidence, only evidence can vouch for a term.
    vouching = [each for each in answers if each.matched] or answers
    warnings = [each.warning for each in stores]
    return Answer(
        within_budget(chain(ranked, *(each.results for each in spoken)), request),
        sum(each.matched for each in answers),
        {reason: excluded[reason] for reason in REASONS if excluded[reason]},
        sorted(
            (miss for each in answers for miss in each.near_misses),
            key=lambda miss: len(miss["missing_terms"]),
        )[:3],
        [
            term
            for term in vouching[0].unmatched
            if all(term in each.unmatched for each in vouching)
        ],
        warnings[0] if all(warnings) and not any(each.matched for each in spoken) else None,
    )


def _weakness(result: Reply) -> tuple[float, int]:
    """Scores depend on a store's other capsules; these two can be compared across stores."""
    return -result.get("support", 0), -len(result["matched_terms"])
