"""memory_retrieve: evidence with its source, or a plain statement that there is none.

A recall parses the request (`request`), gathers candidates from each lane and judges them
(`search`), then fits the evidence into the budget and renders it (`results`).
"""

from typing import TYPE_CHECKING

from nmemory.context import Context
from nmemory.embedding import indexing
from nmemory.recall.gather import Search
from nmemory.recall.recall_request import RetrieveRequest
from nmemory.recall.results import AsLine, Recall
from nmemory.records.replies import counted, one_warning
from nmemory.store import misses, usage
from nmemory.store.search import Filter
from nmemory.team import serving
from nmemory.text.words import fold
from nmemory.workspace.drift import Checkout

if TYPE_CHECKING:
    from nmemory.recall.lanes.by_meaning import EncodedQuestion


def retrieve(context: Context, request: RetrieveRequest, as_line: AsLine | None = None) -> Recall:
    unindexed = indexing.before_a_recall(context) if request.question else 0
    found, now = look_up(context, request, as_line), context.clock()
    shown = [result.evidence for result in found.results]
    if used := [each.capsule.id for each in shown if each.capsule and not each.prefix]:
        context.store.note(lambda tx: usage.record(tx, used, now))
    by_words = any(result.hit.matched_terms for result in found.results)
    if not by_words and (missed := _missed(request, found.unmatched)):
        context.store.note(lambda tx: misses.record(tx, missed, now))
    if not found.matched and _filter(context, request).fence.may_be_new:
        with context.store.read() as tx:
            found = found._replace(warning=context.related_notice(tx))
    warnings = (found.warning, found.team_notice, found.model_fault, _still_unindexed(unindexed))
    found = found._replace(warning=one_warning(*warnings))
    if not (found.matched or request.include_transcripts):
        return found._replace(matching_turns=_matching_turns(context, request))
    return found


def look_up(
    context: Context,
    request: RetrieveRequest,
    as_line: AsLine | None = None,
    patience: float | None = None,
) -> Recall:
    """A recall that leaves no trace: neither usage nor a miss is recorded.

    It goes by words alone if a model takes more than `patience` seconds over the question.
    """
    within = _filter(context, request)
    encoded, fault = _encoded(context, request, patience)
    with serving.reading(context, within.fence) as team:
        if team.notes or context.also or request.include_transcripts:
            from nmemory.recall.multi_source import everywhere

            found = everywhere(context, request, within, encoded, as_line, team.notes)
        else:
            with context.store.read() as tx:
                search = Search(tx, within, request, Checkout(context.roots, tx), encoded)
                found = search.recall(as_line)
    return found._replace(model_fault=fault, team_notice=team.notice)


def _encoded(
    context: Context, request: RetrieveRequest, patience: float | None
) -> "tuple[EncodedQuestion | None, str | None]":
    """The question's vector, if a model is in use; or else why that model gave none."""
    question = request.searchable_question()
    if not question or len(question) > indexing.LONGEST_QUESTION:
        return None, None
    if not (folder := indexing.chosen_folder(context)):
        return None, None
    from threading import Thread

    outcome: list[EncodedQuestion | Exception | None] = []

    def encode() -> None:
        try:
            from nmemory.recall.lanes.by_meaning import EncodedQuestion

            outcome.append(EncodedQuestion.of(indexing.load(folder), question))
        except Exception as error:
            outcome.append(error)

    # In a thread, so that a caller who cannot wait can leave it behind.
    thread = Thread(target=encode, daemon=True)
    thread.start()
    thread.join(patience)
    result = outcome[0] if outcome else TimeoutError("The model was not ready in time.")
    if isinstance(result, Exception):
        return None, f"Recall went by words alone. {result}"
    return result, None


def _still_unindexed(count: int) -> str:
    advice = "can be found only by words until `nmemory model index` has run."
    return f"{counted(count, 'capsule')} {advice}" if count else ""


def _filter(context: Context, request: RetrieveRequest) -> Filter:
    fence = context.fence(request.project_id, request.project_prefix)
    return request.within(fence, context.clock())


def _matching_turns(context: Context, request: RetrieveRequest) -> int:
    """How many turns of transcripts would have been evidence, had the caller asked for them."""
    from nmemory.store import turns

    with context.store.read() as tx:
        if not turns.size(tx):
            return 0
        from nmemory.recall.lanes.by_turns import among_turns

        return among_turns(tx, _filter(context, request), request, None).matched


def _missed(request: RetrieveRequest, unmatched: list[str]) -> list[str]:
    """The terms, and the words of the question that nothing holds, unless they come with a secret.

    A secret shows only in its setting and before it is folded, so the whole text is judged.
    """
    from nmemory.safety.secrets.masking import mask

    terms = request.searchable_terms()
    # A private block, or a secret and its name, may be spread over several terms.
    harmless = mask(" ".join(terms))[0]
    missed = [term for term in terms if term in harmless and not mask(term)[1]]
    if request.question and not mask(request.question)[1]:
        missed += [word for word in unmatched if word not in terms]
    return [fold(term) for term in missed]
