"""Searches the turns of session transcripts, for `include_transcripts`."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import chain

from nmemory.recall.lanes.lane import WEAK, Hit, MatchReason, choices_of
from nmemory.recall.question.parse import ParsedQuestion, Vocabulary, WordIndex
from nmemory.recall.question.scoring import Neighbours
from nmemory.recall.recall_request import Query
from nmemory.recall.results import Recall, Result
from nmemory.recall.sources import Source
from nmemory.records.definitions import Turn
from nmemory.records.ids import NumberedTurn, turns_id
from nmemory.records.times import instant
from nmemory.safety.taint import scan
from nmemory.store import sessions, turns
from nmemory.store.search import Choices, Words
from nmemory.text.words import index_words
from nmemory.workspace.evidence import Evidence

_READ = 100
_MOST_WORDS = 60


class TurnSearch:
    """Finds the transcript turns that best match a query, and scores how much of it they cover."""

    def __init__(self, source: Source, query: Query) -> None:
        self._source, tx = source, source.tx
        self._request = request = query.request
        known = Vocabulary(sessions.turn_count(tx), [WordIndex(partial(turns.forms, tx))], [])
        question = request.searchable_question() or ""
        self._question = ParsedQuestion(tx, question, query.within.now, known)
        self._terms = {term: choices_of(tx, term) for term in request.searchable_terms()}
        urgent, background = self._question.by_urgency()
        words = [self._question.words[place] for place in (urgent or background)[:_MOST_WORDS]]
        choices = list(chain(*(word.choices() for word in words), *self._terms.values()))
        is_by_date = not (question or self._terms)
        # A turn has no kind or tag, and cites no file.
        is_for_notes = request.kind or request.tags or request.searchable_path()
        can_match = (choices or is_by_date) and not (is_for_notes or request.verified_only)
        best = turns.best_matches(tx, query.within, choices, _READ) if can_match else []
        read = [(placed, self._hit(placed.turn)) for placed in turns.load(tx, best)]
        read.sort(key=lambda pair: (-(pair[1].support or 0), -len(pair[1].matched_terms)))
        # The turns by why they are excluded. The evidence is under None.
        self._by_exclusion: dict[str | None, list[tuple[NumberedTurn, Hit]]] = defaultdict(list)
        for placed, hit in read:
            reason = "corrupt" if placed.corrupt else WEAK if request.is_weak(hit) else None
            self._by_exclusion[reason].append((placed, hit))

    def ranked(self, exclusion: str | None = None) -> Iterator[Result]:
        """Yield the matching turns best first, or those excluded for the given reason."""
        for placed, hit in self._by_exclusion[exclusion]:
            yield Result(self._source.named(as_evidence(placed)), hit)

    def summary(self) -> Recall:
        groups, evidence = self._by_exclusion, self._by_exclusion[None]
        vouching = evidence or chain(*groups.values())
        matched = {reason.text for _, hit in vouching for reason in hit.reasons}
        wanted = dict.fromkeys((*self._question.other_than(0), *self._terms))
        excluded = {reason: len(group) for reason, group in groups.items() if reason}
        unmatched = [word for word in wanted if word not in matched]
        near_misses = list(self.ranked(WEAK))
        return Recall(self._request, [], len(evidence), excluded, near_misses, unmatched)

    def _hit(self, turn: Turn) -> Hit:
        question, words = self._question, index_words(turn.text or "")
        positions, present = question.read(words, len(words)), set(words)
        in_text = positions.present
        for place, word in enumerate(question.words):
            in_text |= bool(_first_present(word.aliases, present)) << place
        nearness = question.time.nearness(instant(turn.at)) if question.time else 0
        covered = question.covered(in_text, nearness)
        reasons = question.reasons(covered, positions, in_text)
        spellings = question.spellings(covered)
        for term, choices in self._terms.items():
            if choice := _first_present(choices, present):
                reasons.append(MatchReason("exact" if choice is choices[0] else "alias", term))
                spellings.update(choice)
        support = None
        if self._request.searchable_question():
            support = round(question.scorer.coverage(covered, positions, Neighbours()).support(), 2)
        return Hit(reasons, spellings, question.other_than(covered), support=support)


def _first_present(choices: Choices, present: set[str]) -> Words | None:
    return next(filter(present.issuperset, choices), None)


def as_evidence(placed: NumberedTurn) -> Evidence:
    """Convert a transcript's turn to the `Evidence` of a search result, sourced to its speaker."""
    turn, text = placed.turn, placed.turn.text or ""
    name = turns_id(placed.session, [placed.number])
    source = turn.role or "", name, turn.hash, turn.at
    return Evidence(name, text, turn.project, bool(scan(text)), *source)
