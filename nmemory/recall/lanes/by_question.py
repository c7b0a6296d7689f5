"""Recall by `question`: any form of a word matches, and a match needs enough support.

The index gives every match a rough score and support. The most promising are then read and
judged in full, and any other is read before it is returned.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from functools import reduce
from heapq import nlargest
from itertools import chain, islice
from operator import or_

from nmemory.recall.lanes.lane import WEAK, Hit, Lane, Term, ties_settled, touches
from nmemory.recall.question import judge
from nmemory.recall.question.candidates import SHORTLIST, Candidates
from nmemory.recall.question.judge import Reading, Rivals
from nmemory.recall.question.parse import ParsedQuestion, Vocabulary
from nmemory.recall.question.scoring import RANK_CODE_NAME, RANK_DATE, RANK_TERM, Neighbours, bits
from nmemory.recall.recall_request import Query
from nmemory.recall.sources import Source
from nmemory.store import index, search, sessions, wordings
from nmemory.store.search import Filter, Matches, SessionPosition

# So many excluded matches are read, so that what would have been evidence is counted under its
# own reason, and not as weak.
_EXCLUDED_READ = 12
# A note too far down to be read has no lead, so it must cover a task this many times better.
_UNREAD_BAR = 1.6


def judged_lanes(
    sources: Sequence[Source], filters: Mapping[Source, Filter], query: Query
) -> dict[Source, "QuestionLane"]:
    """Read a question's best matches in these sources, then judge them all and return the lanes.

    `filters` has every source of notes. In those with the same prefix a word weighs the same, and
    each match is compared with the best of them all.
    """
    questions: dict[str, ParsedQuestion] = {}
    readers = []
    for source in sources:
        with source.reading():
            if source.prefix not in questions:
                peers = [peer for peer in filters if peer.prefix == source.prefix]
                questions[source.prefix] = _parsed_for(peers, query)
            readers.append(MatchReader(source, filters[source], query, questions[source.prefix]))
    lanes = {}
    for reader in readers:
        fellows = [other for other in readers if other.question is reader.question]
        rivals = Rivals.among([r.readings[n] for r in fellows for n in r.candidates.shortlist])
        lanes[reader.source] = QuestionLane(reader, rivals, query.request.min_support)
    return lanes


def _parsed_for(sources: Sequence[Source], query: Query) -> ParsedQuestion:
    """Parse the question as if the notes of these sources were all in the first."""
    known = reduce(Vocabulary.joined, (Vocabulary.of_capsules(source.tx) for source in sources))
    tx, roots = sources[0].tx, sources[0].checkout.roots
    project = roots.repository_project or ""
    return ParsedQuestion(tx, query.request.question or "", query.within.now, known, project)


class MatchReader:
    """Finds a question's matches in one source, and reads the most promising for the judge."""

    def __init__(
        self, source: Source, within: Filter, query: Query, question: ParsedQuestion
    ) -> None:
        self.source, self.question = source, question
        tx, request = source.tx, query.request
        self.terms = [Term(tx, within, text) for text in request.searchable_terms()]
        encoded = query.encoded if source.has_vectors else None
        self.meaning = encoded.search_store(tx, within) if encoded else None
        near = self.meaning.matches if self.meaning else Matches(set(), {})
        most_read = source.most_read or SHORTLIST
        self.candidates = candidates = Candidates(
            tx, within, question, self.terms, request.min_support, near, most_read
        )
        self.readings: dict[int, Reading] = {}
        self._usual_length = 0.0
        barred = nlargest(_EXCLUDED_READ, candidates.excluded, candidates.score.__getitem__)
        self.read([*candidates.shortlist, *barred, *islice(near.excluded, _EXCLUDED_READ)])

    def read(self, wanted: Iterable[int]) -> None:
        """Add these notes to `readings`, unless they are there already."""
        if not (numbers := [n for n in dict.fromkeys(wanted) if n not in self.readings]):
            return
        tx = self.source.tx
        texts = index.words_near(tx, numbers, self.question.sought)
        places = search.session_positions(tx, numbers)
        asked_as = wordings.words_of(tx, numbers) if self.question.has_wordings else {}
        if not self._usual_length:
            self._usual_length = max(
                1.0, sum(size for _, size in texts.values()) / max(1, len(texts))
            )
        for n in numbers:
            self.readings[n] = self._read(
                n, *texts.get(n, ([], 0)), asked_as.get(n, []), places.get(n)
            )
        for n in sessions.replaced_handoffs(tx, numbers):
            self.readings[n] = self.readings[n]._replace(is_old_handoff=True)
        if self.meaning:
            for n, closeness in self.meaning.closeness(numbers):
                self.readings[n] = self.readings[n]._replace(closeness=closeness)

    def _read(
        self,
        number: int,
        words: list[str],
        length: int,
        asked_as: list[list[str]],
        place: SessionPosition | None,
    ) -> Reading:
        """Measure one note against the question, given its words and those of its wordings."""
        candidates, question, scorer = self.candidates, self.question, self.question.scorer
        positions = question.read(words, bool(place and place.asks))
        if length > len(words):
            positions = positions._replace(length=length)
        neighbours = candidates.neighbours(place)
        shares = list(map(question.read_wording, asked_as))
        reworded = reduce(or_, (mask for mask, _ in shares), 0)
        code_name = question.code_name_in(words)
        matched = positions.present | candidates.in_text[number] | reworded
        by_words = alone = scorer.score(matched, positions, neighbours, self._usual_length)
        if place and (asked_as or not question.facts.is_question):
            alone = scorer.score(matched, positions, Neighbours(), self._usual_length)
        score = (
            by_words
            + scorer.wording_score(reworded)
            + RANK_CODE_NAME * code_name
            + RANK_DATE * candidates.timely.get(number, 0)
            + RANK_TERM * sum(number in term.matches.eligible for term in self.terms)
        )
        covered = positions.present | candidates.covered(number)
        own = both = scorer.coverage(covered, positions, neighbours)
        if reworded & ~covered:
            both = scorer.coverage(covered | reworded, positions, neighbours)
        distinct_words, to_sentence, to_prompt = 0, 0.0, 0.0
        if not question.facts.is_question:
            distinct_words = question.count_subject_words(chain(words, *asked_as))
            to_sentence, to_prompt = scorer.similarities(covered | reworded, distinct_words)
        return Reading(
            positions=positions,
            covered=covered | reworded,
            reworded=reworded,
            own_coverage=own,
            coverage=both,
            distinct_words=distinct_words,
            sentence_similarity=to_sentence,
            prompt_similarity=to_prompt,
            wording_share=max((share for _, share in shares), default=None),
            code_name=code_name,
            has_other_number=question.is_about_another_number(words),
            is_old_handoff=False,
            score=score,
            own_score=score - by_words + alone,
        )


class QuestionLane(Lane):
    """One source's matches for a question, with the support that the judge gives each."""

    def __init__(self, reader: MatchReader, rivals: Rivals, min_support: float) -> None:
        self._reader, self._candidates = reader, reader.candidates
        candidates, self.prompt = reader.candidates, reader.question.facts
        self.readings, self.rivals = reader.readings, rivals
        self._support = {number: self._judge(number) for number in self.readings}
        least = min_support if self.prompt.is_question else min(1.0, _UNREAD_BAR * min_support)
        strong = candidates.supported(least).difference(self.readings)
        strong.update(n for n, support in self._support.items() if support >= min_support)
        excluded = dict.fromkeys(candidates.in_text.keys() - strong, WEAK)
        excluded.update({n: candidates.excluded[n] for n in strong - candidates.current})
        self.matches = Matches(strong & candidates.current, excluded)
        self._ranks = {n: self._rank(n) for n in candidates.shortlist if n in strong}

    def order(self) -> Iterator[int]:
        yield from self._best_first(self._ranks)
        unread = self.matches.eligible.difference(self._ranks)
        yield from self._best_first({number: self._candidates.score[number] for number in unread})

    def hit(self, number: int, eligible: Set[int]) -> Hit:
        reader, question = self._reader, self._reader.question
        if number not in self._support:
            reader.read([number])
            self._support[number] = self._judge(number)
        reading, indexed = self.readings[number], self._candidates.in_text[number]
        reasons = [
            question.reason(place, reading.positions, indexed, reading.reworded)
            for place in bits(reading.covered)
        ]
        if reader.meaning:
            reasons += reader.meaning.reasons(reading.closeness)
        by_term = {term: reason for term in reader.terms if (reason := term.reason(number))}
        best = max((rank for n, rank in self._ranks.items() if n in eligible), default=0.0)
        return Hit(
            [*reasons, *by_term.values()],
            question.spellings(reading.covered).union(*(term.words for term in by_term)),
            question.other_than(reading.covered),
            relevance=min(1.0, self._rank(number) / best) if best else 1.0,
            support=self._support[number],
            score=reading.score,
        )

    def unmatched(self, numbers: Set[int]) -> list[str]:
        covered = 0
        for number in self.readings.keys() & numbers:
            covered |= self.readings[number].covered
        for mask in set(map(self._candidates.matched.get, numbers)):
            covered |= mask or 0
        terms = [term.text for term in self._reader.terms if not touches(term.matches, numbers)]
        return list(dict.fromkeys([*self._reader.question.other_than(covered), *terms]))

    def closest(self) -> list[int]:
        weak = [n for n in self._candidates.shortlist if self.matches.excluded.get(n) == WEAK]
        return sorted(weak, key=lambda n: (self._support[n], self._rank(n)), reverse=True)

    def _judge(self, number: int) -> float:
        return judge.support(self.prompt, self.readings[number], self.rivals)

    def _rank(self, number: int) -> float:
        """Return what a note that was read is ordered by: its score, and its closeness if any."""
        reading, meaning = self.readings[number], self._reader.meaning
        if meaning is None:
            return reading.score
        return meaning.rank(reading.score, self._support[number], reading.closeness)

    def _best_first(self, scores: dict[int, float]) -> Iterator[int]:
        ranked = sorted(scores.items(), key=lambda pair: -pair[1])
        return (number for number, _ in ties_settled(self._reader.source.tx, ranked))
