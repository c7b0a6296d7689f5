"""Searches by `question`: any form of a word matches, and notes that answer poorly are excluded."""

from collections.abc import Iterator, Mapping, Sequence, Set
from functools import reduce
from heapq import nlargest
from itertools import groupby, islice
from operator import or_

from nmemory.recall.lanes.lane import WEAK, Hit, Lane, Term, ties_settled, touches
from nmemory.recall.question import judge
from nmemory.recall.question.candidates import Candidates, Reading
from nmemory.recall.question.judge import Rivals
from nmemory.recall.question.parse import ParsedQuestion, Vocabulary
from nmemory.recall.recall_request import Query
from nmemory.recall.sources import Source
from nmemory.store.search import Filter, Matches

# So many of the most promising matches are read and judged.
_SHORTLIST = 80
# Shared notes are few and have no sessions, so the index alone ranks them well enough.
_SHARED_LIST = 24
# So many excluded matches are read, so that what would have been evidence is counted under its
# own reason, and not as weak.
_EXCLUDED_READ = 12
# A note too far down to be read has no lead, so it must cover a task this many times better.
_UNREAD_BAR = 1.6


def judged_lanes(
    sources: Sequence[Source], filters: Mapping[Source, Filter], query: Query
) -> dict[Source, "QuestionLane"]:
    """Search each store for a question, and score how well its best matches answer it.

    `filters` has every source of notes. In those with the same prefix a word weighs the same, and
    each match is compared with the best of them all.
    """
    lanes: dict[Source, QuestionLane] = {}
    for prefix, (first, *others) in groupby(sources, lambda source: source.prefix):
        with first.reading():
            known = Vocabulary.of_notes([peer.tx for peer in filters if peer.prefix == prefix])
            prompt, project = query.request.question or "", first.checkout.roots.repository_project
            question = ParsedQuestion(first.tx, prompt, query.within.now, known, project or "")
            peers = {s: QuestionLane(s, filters[s], query, question) for s in (first, *others)}
        shortlisted = [lane.readings[n] for lane in peers.values() for n in lane.shortlist]
        for lane in peers.values():
            lane.judge(Rivals.among(shortlisted))
        lanes |= peers
    return lanes


class QuestionLane(Lane):
    """A search of one store for a question. Its `matches` are set once `judge` is called."""

    def __init__(
        self, source: Source, within: Filter, query: Query, question: ParsedQuestion
    ) -> None:
        self._tx, self.prompt = source.tx, question
        self._min_support = query.request.min_support
        self._terms = [Term(source.tx, within, text) for text in query.request.searchable_terms()]
        encoded = None if source.is_shared else query.encoded
        self._meaning = encoded.search_store(source.tx, within) if encoded else None
        near = self._meaning.matches if self._meaning else Matches(set(), {})
        self._candidates = candidates = Candidates(
            source.tx, within, question, self._terms, self._min_support, near
        )
        self.shortlist = candidates.most_promising(_SHARED_LIST if source.is_shared else _SHORTLIST)
        self.shortlist += sorted(near.eligible.difference(self.shortlist))
        self.readings: dict[int, Reading] = {}
        barred = nlargest(_EXCLUDED_READ, candidates.excluded, candidates.score.__getitem__)
        self._read({*self.shortlist, *barred, *islice(near.excluded, _EXCLUDED_READ)})

    def judge(self, rivals: Rivals) -> None:
        """Score how well each note read answers the question, and exclude the weak matches."""
        self.rivals, candidates, least = rivals, self._candidates, self._min_support
        self._support = {n: judge.support(self.prompt, r, rivals) for n, r in self.readings.items()}
        bar = least if self.prompt.is_question else min(1.0, _UNREAD_BAR * least)
        strong = candidates.supported(bar).difference(self.readings)
        strong.update(n for n, support in self._support.items() if support >= least)
        excluded = dict.fromkeys(candidates.in_text.keys() - strong, WEAK)
        excluded.update({n: candidates.excluded[n] for n in strong - candidates.current})
        self.matches = Matches(strong & candidates.current, excluded)
        self._ranks = {n: self._rank(n) for n in self.shortlist if n in strong}

    def order(self) -> Iterator[int]:
        yield from self._best_first(self._ranks)
        unread = self.matches.eligible.difference(self._ranks)
        yield from self._best_first({number: self._candidates.score[number] for number in unread})

    def hit(self, number: int) -> Hit:
        if number not in self.readings:
            self._read({number})
            self._support[number] = judge.support(self.prompt, self.readings[number], self.rivals)
        question, reading = self.prompt, self.readings[number]
        in_text = self._candidates.in_text[number]
        reasons = question.reasons(reading.covered, reading.positions, in_text, reading.reworded)
        if self._meaning:
            reasons += self._meaning.reasons(reading.closeness)
        by_term = {term: reason for term in self._terms if (reason := term.reason(number))}
        return Hit(
            [*reasons, *by_term.values()],
            question.spellings(reading.covered).union(*(term.words for term in by_term)),
            question.other_than(reading.covered),
            support=self._support[number],
            score=self._rank(number),
        )

    def unmatched(self, numbers: Set[int]) -> list[str]:
        masks = set(map(self._candidates.matched.get, numbers))
        masks.update(self.readings[number].covered for number in self.readings.keys() & numbers)
        words = self.prompt.other_than(reduce(or_, filter(None, masks), 0))
        terms = [term.text for term in self._terms if not touches(term.matches, numbers)]
        return list(dict.fromkeys([*words, *terms]))

    def closest(self) -> list[int]:
        weak = [n for n in self.shortlist if self.matches.excluded.get(n) == WEAK]
        return sorted(weak, key=lambda n: (self._support[n], self._rank(n)), reverse=True)

    def _rank(self, number: int) -> float:
        """Return a note's ranking score: by words, blended with meaning if a model is in use."""
        reading = self.readings[number]
        if self._meaning is None:
            return reading.score
        return self._meaning.rank(reading.score, self._support[number], reading.closeness)

    def _best_first(self, scores: dict[int, float]) -> Iterator[int]:
        ranked = sorted(scores.items(), key=lambda pair: -pair[1])
        return (number for number, _ in ties_settled(self._tx, ranked))

    def _read(self, numbers: Set[int]) -> None:
        self.readings |= self._candidates.read(numbers)
        for number, closeness in self._meaning.closeness(numbers) if self._meaning else ():
            self.readings[number].closeness = closeness
