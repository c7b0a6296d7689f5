"""Recall among the turns of transcripts, for `include_transcripts`.

The index gives the best few by bm25. Those are read, and held to the same support as capsules.
"""

import os
from collections import Counter

from nmemory.model.replies import FRAMED, Reply, headline, optional
from nmemory.model.turns import Placed, turns_id
from nmemory.recall import scoring
from nmemory.recall.answer import Answer, within_budget
from nmemory.recall.lanes import WEAK, Hit, aliases_of
from nmemory.recall.request import RetrieveRequest
from nmemory.store import turn_search
from nmemory.store.search import View
from nmemory.store.transaction import Transaction
from nmemory.text import english, questions
from nmemory.text.excerpts import excerpt
from nmemory.text.taint import scan
from nmemory.text.words import index_words, query_words

_READ = 100
_MOST_WORDS = 60
_SHORTEST_BEGINNING = 3


class _Sought:
    """A request's question and terms, as the turns can answer them."""

    def __init__(self, tx: Transaction, request: RetrieveRequest) -> None:
        subject = questions.subject_words(request.searchable_question() or "")[:_MOST_WORDS]
        shares = questions.shares(subject, lambda word: turn_search.holders(tx, _forms(word)) > 0)
        self.words = list({english.stems_of(word)[0]: word for word in shares}.values())
        self.terms = {
            term: [query_words(term), *aliases_of(tx, term)] for term in request.searchable_terms()
        }
        queries = [*map(_forms, self.words), *map(turn_search.query, self.terms.values())]
        self.query = " OR ".join(queries)
        self._places = {english.stems_of(word)[0]: at for at, word in enumerate(self.words)}
        self._is_question = request.searchable_question() is not None
        size, weights = turn_search.size(tx), []
        for word in self.words:
            holders = turn_search.holders(tx, _forms(word))
            support, rank = scoring.weight(english.commonness(word), holders, size)
            weights.append(scoring.Weight(support * shares[word], rank))
        self._scale = scoring.Scale(weights, [(1 << len(weights)) - 1])

    def hit(self, text: str) -> Hit:
        words = index_words(text)
        asked = {word: self._places.get(english.stems_of(word)[0]) for word in set(words)}
        found: dict[int, list[int]] = {}
        for at, word in enumerate(words):
            if (place := asked[word]) is not None:
                found.setdefault(place, []).append(at)
        spelled = [self.words[place] for place in sorted(found)]
        labels = [word if word in asked else f"form:{word}" for word in spelled]
        seen = {word for word, place in asked.items() if place is not None}
        for term, choices in self.terms.items():
            if choice := next((each for each in choices if asked.keys() >= set(each)), None):
                labels.append(term if choice is choices[0] else f"alias:{term}")
                seen.update(choice)
        held = sum(1 << place for place in found)
        reading = scoring.Reading(len(words), found, held, exact=0, kin=0, answering=0)
        support = self._scale.support(held, reading, scoring.Company())
        return Hit(
            list(dict.fromkeys(labels)),
            seen,
            tuple(word for word in self.words if word not in spelled),
            support=support if self._is_question else None,
        )


def among_turns(tx: Transaction, view: View, request: RetrieveRequest) -> Answer:
    sought = _Sought(tx, request)
    # A turn has no kind or tag, and cites nothing that could be verified.
    can_match = sought.query and not (view.kind or view.tags or request.verified_only)
    names = turn_search.best(tx, view, sought.query, _READ) if can_match else []
    read = [(placed, sought.hit(placed.turn.text or "")) for placed in turn_search.load(tx, names)]
    read.sort(key=lambda pair: (-(pair[1].support or 0), -len(pair[1].matched_terms)))
    matches = [(placed, hit, _exclusion(placed, hit, request)) for placed, hit in read]
    matches = [match for match in matches if match[1].matched_terms or match[0].corrupt]
    evidence = [(placed, hit) for placed, hit, reason in matches if reason is None]
    held = {
        label.removeprefix("form:").removeprefix("alias:")
        for _, hit, reason in matches
        if reason is None or not evidence
        for label in hit.matched_terms
    }
    return Answer(
        within_budget((_envelope(placed, hit) for placed, hit in evidence), request),
        len(evidence),
        Counter(reason for _, _, reason in matches if reason),
        [
            {"id": _id(placed), "matched_terms": hit.matched_terms}
            | {"missing_terms": list(hit.missing_terms)}
            for placed, hit, reason in matches
            if reason == WEAK
        ],
        [each for each in dict.fromkeys((*sought.words, *sought.terms)) if each not in held],
    )


def _forms(word: str) -> str:
    """A query that the forms of a word match, with others that reading then rules out."""
    stems = english.stems_of(word)
    beginning = os.path.commonprefix((word, stems[0]))  # noqa: RUF071
    # The stem of "copy" is "copi", and that of "copies" too.
    beginning = beginning.removesuffix("i").removesuffix("y")
    is_long = len(beginning) >= _SHORTEST_BEGINNING
    return turn_search.query(zip(dict.fromkeys((word, *stems))), [beginning] if is_long else [])


def _exclusion(placed: Placed, hit: Hit, request: RetrieveRequest) -> str | None:
    if placed.corrupt:
        return "corrupt"
    return WEAK if hit.support is not None and hit.support < request.min_support else None


def _id(placed: Placed) -> str:
    return turns_id(placed.session, [placed.number])


def _envelope(placed: Placed, hit: Hit) -> Reply:
    turn, text = placed.turn, placed.turn.text or ""
    shown = headline(text)
    return {
        **FRAMED,
        "id": _id(placed),
        "project_id": turn.project,
        "headline": shown,
        **optional(excerpt=shown.endswith("…") and excerpt(text, hit.words, shown)),
        "instruction_taint": bool(scan(text)),
        "provenance": {"source": turn.role, "anchor": _id(placed), "source_hash": turn.hash},
        "freshness": {"valid_from": turn.at, "valid_to": None},
        "matched_terms": hit.matched_terms,
        **({} if hit.support is None else {"support": hit.support}),
    }
