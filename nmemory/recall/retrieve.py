"""Implements memory_retrieve, which searches for notes and says so plainly if none matches."""

from collections.abc import Container

from nmemory.context import Context, matches_elsewhere
from nmemory.embedding import indexing
from nmemory.recall.gather import gather
from nmemory.recall.recall_request import Query, RetrieveRequest
from nmemory.recall.results import AsLine, Recall, add_links
from nmemory.recall.sources import OtherStoreError, Source, open_sources
from nmemory.records.errors import NMemoryError
from nmemory.records.fences import EVERYTHING
from nmemory.records.replies import counted, one_warning
from nmemory.store import sessions, usage
from nmemory.system import debug
from nmemory.text.words import fold
from nmemory.workspace.drift import Checkout


def retrieve(context: Context, request: RetrieveRequest, as_line: AsLine | None = None) -> Recall:
    """Search for notes, record which were returned or which words missed, and add warnings."""
    unindexed = indexing.before_a_recall(context) if request.question else 0
    recall = look_up(context, request, as_line)
    _record_use(context, recall)
    warning, within = recall.warning, request.within(context)
    elsewhere = 0
    if not recall.matched:
        with context.store.read() as tx:
            has_others = context.has_notes_elsewhere(tx, within.fence)
            if within.fence.may_be_new:
                warning = context.related_notice(tx)
            if not request.include_transcripts and sessions.turn_count(tx):
                from nmemory.recall.lanes.by_turns import TurnSearch

                turns = TurnSearch(Source(tx, Checkout(context.roots, tx)), Query(request, within))
                recall = recall._replace(matching_turns=turns.summary().matched)
        if has_others:
            widened = context._replace(default_fence=EVERYTHING, also=())
            elsewhere = look_up(widened, request).matched
    warning = one_warning(warning, matches_elsewhere(elsewhere), _repeated_miss(context, recall))
    warning = one_warning(warning, recall.team_notice, recall.model_fault)
    if unindexed:
        advice = "can be found only by words until `nmemory model index` has run."
        warning = one_warning(warning, f"{counted(unindexed, 'note')} {advice}")
    return recall._replace(warning=warning)


def look_up(
    context: Context,
    request: RetrieveRequest,
    as_line: AsLine | None = None,
    patience: float | None = None,
) -> Recall:
    """Search for notes without recording their use, and skip unreadable `--also` stores.

    It goes by words alone if a model takes more than `patience` seconds over the question.
    """
    query, model_fault = _query_of(context, request, patience)
    recall = None
    unreadable: dict[str, NMemoryError] = {}
    while recall is None:
        try:
            recall = _search(context, query, as_line, unreadable)
        except OtherStoreError as failure:
            debug.log_exception(failure)
            unreadable[failure.path] = failure.error
    failures = [(path, unreadable[path]) for path in context.also if path in unreadable]
    if failures and recall.outcome == "abstain":
        # "Nothing is stored" would be a guess.
        raise NMemoryError(
            "store_unreadable",
            f"Nothing matches in the stores that could be read, but {failures[0][1].message}",
            "Mend that store, or take it out of --also and NMEMORY_ALSO.",
        )
    return recall._replace(unreadable=failures, model_fault=model_fault)


def _search(
    context: Context, query: Query, as_line: AsLine | None, skipped: Container[str]
) -> Recall:
    with open_sources(context, query.within, skipped) as (sources, team_notice):
        recall = gather(sources, query, as_line)
        if not as_line:
            add_links(context, sources[0].tx, recall.results, query.request.token_budget)
        return recall._replace(team_notice=team_notice)


def _query_of(
    context: Context, request: RetrieveRequest, patience: float | None
) -> tuple[Query, str | None]:
    """Return a query with the question's vector if a model gives one, and any model failure."""
    within, question = request.within(context), request.searchable_question()
    if not (question and (folder := indexing.chosen_folder(context))):
        return Query(request, within), None
    from threading import Thread

    outcome: list[Query | Exception] = []

    def encode() -> None:
        try:
            from nmemory.recall.lanes.by_meaning import EncodedQuestion

            encoded = EncodedQuestion.encode(indexing.load(folder), question)
            outcome.append(Query(request, within, encoded))
        except Exception as error:
            debug.log_exception(error)
            outcome.append(error)

    # It runs in a thread, so that a caller who cannot wait can leave it behind.
    thread = Thread(target=encode, daemon=True)
    thread.start()
    thread.join(patience)
    result = outcome[0] if outcome else TimeoutError("The model was not ready in time.")
    if isinstance(result, Exception):
        return Query(request, within), f"Recall went by words alone. {result}"
    return result, None


def _record_use(context: Context, recall: Recall) -> None:
    now, shown = context.clock(), [result.evidence for result in recall.results]
    if used := [note.capsule.id for note in shown if note.capsule and not note.prefix]:
        context.store.note(lambda tx: usage.record(tx, used, now))
    has_match = any(result.hit.reasons for result in recall.results)
    if not has_match and (missed := _missed_words(recall.request, recall.unmatched)):
        project = context.default_fence.project
        context.store.note(lambda tx: usage.record_misses(tx, missed, now, project))


def _missed_words(request: RetrieveRequest, unmatched: list[str]) -> list[str]:
    """Return the words to log for a failed search, leaving out any that came with a secret."""
    # A secret shows only in its setting and before it is folded, so the whole text is judged.
    from nmemory.safety.secrets.masking import mask

    terms = request.searchable_terms()
    # A private block, or a secret and its name, may be spread over several terms.
    harmless = mask(" ".join(terms))[0]
    missed = [term for term in terms if term in harmless and not mask(term)[1]]
    if request.question and not mask(request.question)[1]:
        missed += [word for word in unmatched if word not in terms]
    return [fold(term) for term in missed]


def _repeated_miss(context: Context, recall: Recall) -> str | None:
    """Return a warning if this same request has now found nothing three or more times."""
    asked, counts = fold(repr(vars(recall.request))), context.last_session.misses
    count = counts.pop(hash(asked), 0) + 1
    if recall.matched:
        return None
    counts[hash(asked)] = count
    advice = "Find the answer elsewhere, and store it."
    return f"This has now found no evidence {count} times. {advice}" if count >= 3 else None
