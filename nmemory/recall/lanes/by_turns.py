"""Recall among the turns of transcripts, for `include_transcripts`.

The index gives the best few by bm25. Those are read, and held to the same support as capsules.
"""

from collections import Counter
from functools import partial

from nmemory.recall.lanes.lane import WEAK, Hit, choices_of
from nmemory.recall.question.parse import ParsedQuestion, Vocabulary
from nmemory.recall.question.scoring import Neighbours, bits
from nmemory.recall.recall_request import RetrieveRequest
from nmemory.recall.results import AsLine, Recall, Result, within_budget
from nmemory.records.definitions import Turn
from nmemory.records.times import instant
from nmemory.records.turn_ids import Placed, turns_id
from nmemory.safety.taint import scan
from nmemory.store import turns
from nmemory.store.search import Choices, Filter, Words
from nmemory.store.transaction import Transaction
from nmemory.text.words import index_words
from nmemory.workspace.evidence import Evidence

_READ = 100
_MOST_WORDS = 60


class _Sought:
    """A request's question and terms, as the turns can answer them."""

    def __init__(self, tx: Transaction, request: RetrieveRequest, now: int) -> None:
        self._question = request.searchable_question()
        known = Vocabulary(partial(turns.forms, tx), turns.size(tx))
        self._asked = asked = ParsedQuestion(tx, self._question or "", now, known)
        self._terms = {term: choices_of(tx, term) for term in request.searchable_terms()}
        self.wanted = list(dict.fromkeys((*asked.other_than(0), *self._terms)))
        urgent, background = asked.by_urgency()
        of_words = [asked.words[place].choices() for place in (urgent or background)[:_MOST_WORDS]]
        self.choices = [each for some in (*of_words, *self._terms.values()) for each in some]

    def hit(self, turn: Turn) -> Hit:
        asked, words = self._asked, index_words(turn.text or "")
        positions, present = asked.read(words, asks=False), set(words)
        held = positions.held
        for place, word in enumerate(asked.words):
            held |= bool(_first_held(word.aliases, present)) << place
        covered = asked.covered(held, asked.time.nearness(instant(turn.at)) if asked.time else 0)
        labels = [asked.label(place, positions, held) for place in bits(covered)]
        seen = asked.spellings(covered)
        for term, choices in self._terms.items():
            if choice := _first_held(choices, present):
                labels.append(term if choice is choices[0] else f"alias:{term}")
                seen.update(choice)
        support = asked.scorer.support(covered, positions, Neighbours()) if self._question else None
        return Hit(list(dict.fromkeys(labels)), seen, asked.other_than(covered), support=support)


def among_turns(
    tx: Transaction, within: Filter, request: RetrieveRequest, as_line: AsLine | None
) -> Recall:
    sought = _Sought(tx, request, within.now)
    # A turn has no kind or tag, and cites no file.
    by_date = not (request.searchable_question() or request.searchable_terms())
    can_match = (sought.choices or by_date) and not (
        within.kind or within.tags or request.searchable_path() or request.verified_only
    )
    names = turns.best(tx, within, sought.choices, _READ) if can_match else []
    read = [(placed, sought.hit(placed.turn)) for placed in turns.load(tx, names)]
    read.sort(key=lambda pair: (-(pair[1].support or 0), -len(pair[1].matched_terms)))
    matches = [(placed, hit, _exclusion(placed, hit, request)) for placed, hit in read]
    evidence = [(placed, hit) for placed, hit, reason in matches if reason is None]
    held = {
        label if label in sought.wanted else label.partition(":")[2]
        for _, hit, reason in matches
        if reason is None or not evidence
        for label in hit.matched_terms
    }
    return Recall(
        request,
        within_budget((_result(*found).with_excerpt() for found in evidence), request, as_line),
        len(evidence),
        Counter(reason for _, _, reason in matches if reason),
        [_result(placed, hit) for placed, hit, reason in matches if reason == WEAK],
        [each for each in sought.wanted if each not in held],
    )


def _first_held(choices: Choices, present: set[str]) -> Words | None:
    return next(filter(present.issuperset, choices), None)


def _exclusion(placed: Placed, hit: Hit, request: RetrieveRequest) -> str | None:
    return "corrupt" if placed.corrupt else WEAK if request.is_weak(hit) else None


def _result(placed: Placed, hit: Hit) -> Result:
    return Result(as_evidence(placed), hit)


def as_evidence(placed: Placed) -> Evidence:
    turn, text = placed.turn, placed.turn.text or ""
    name = turns_id(placed.session, [placed.number])
    source = turn.role or "", name, turn.hash, turn.at
    return Evidence(name, text, turn.project, bool(scan(text)), *source)
