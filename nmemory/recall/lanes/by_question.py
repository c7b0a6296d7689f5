"""Recall by `question`: any form of a word matches, and a match needs enough support.

The index gives every match a rough score and support. The most promising are then read and
judged in full, and any other is read before it is returned.
"""

from collections.abc import Iterator, Sequence, Set
from heapq import nlargest
from itertools import islice
from typing import TYPE_CHECKING

from nmemory.recall.lanes.lane import WEAK, Hit, Term, ties_settled, touches
from nmemory.recall.question import judge
from nmemory.recall.question.candidates import SHORTLIST, Candidates
from nmemory.recall.question.intents import TASKS
from nmemory.recall.question.judge import Reading
from nmemory.recall.question.parse import ParsedQuestion, Vocabulary
from nmemory.recall.question.scoring import RANK_CODE_NAME, RANK_DATE, RANK_TERM, Neighbours, bits
from nmemory.store import index, search, wordings
from nmemory.store.search import Filter, Matches, SessionPosition
from nmemory.store.transaction import Transaction

if TYPE_CHECKING:
    from nmemory.recall.lanes.by_meaning import Meaning

# So that what would have been evidence is counted under its own reason, and not as weak.
_EXCLUDED_READ = 12
# Of shared notes, which are few and have no sessions, the index alone ranks well enough.
_SHARED_READ = 24


class JointQuestion:
    """One question put to two stores, whose capsules are judged as if they were in one.

    A word weighs the same in both, and each match is held against the best one so far.
    """

    def __init__(self, own: Transaction, shared: Transaction) -> None:
        self._own, self.shared = own, shared
        self._asked: ParsedQuestion | None = None
        self.best_score = 0.0
        # A store that is judged again, beside a better match, need not be read again.
        self.lanes: dict[Transaction, QuestionLane] = {}

    def parsed(self, question: str, now: int) -> ParsedQuestion:
        if self._asked is None:
            known = Vocabulary.of_capsules(self._own).joined(Vocabulary.of_capsules(self.shared))
            self._asked = ParsedQuestion(self._own, question, now, known)
        return self._asked


class QuestionLane:
    def __init__(
        self,
        tx: Transaction,
        within: Filter,
        question: str,
        terms: Sequence[str],
        min_support: float,
        meaning: "Meaning | None" = None,
        joint: JointQuestion | None = None,
    ) -> None:
        self._tx = tx
        self._meaning = meaning
        self._joint = joint
        now = within.now
        self._asked = joint.parsed(question, now) if joint else ParsedQuestion(tx, question, now)
        self.prompt = judge.PromptFacts(
            self._asked.intent, len(self._asked.words), self._asked.store_size
        )
        self._terms = [Term(tx, within, text) for text in terms]
        near = meaning.matches if meaning else Matches(set(), {})
        before = joint.lanes.setdefault(tx, self) if joint else self
        self._found: Candidates
        self.readings: dict[int, Reading] = {}
        self._usual_length: float = 0.0
        if before is self:
            most = _SHARED_READ if joint and tx is joint.shared else SHORTLIST
            self._found = Candidates(tx, within, self._asked, self._terms, min_support, near, most)
        else:
            self._found, self.readings = before._found, before.readings
            self._usual_length = before._usual_length
        found = self._found
        self._support: dict[int, float] = {}
        # That of the best current capsule.
        self.best_score = 0.0
        barred = nlargest(_EXCLUDED_READ, found.excluded, found.score.__getitem__)
        barred += islice(near.excluded, _EXCLUDED_READ)
        self._judge([*found.shortlist, *dict.fromkeys(barred)])

        strong = found.supported(min_support).difference(self.readings)
        strong.update(n for n, support in self._support.items() if support >= min_support)
        excluded = dict.fromkeys(found.held.keys() - strong, WEAK)
        excluded.update({number: found.excluded[number] for number in strong - found.current})
        self.matches = Matches(strong & found.current, excluded)
        self._scores = {n: self._rank(n) for n in found.shortlist if n in strong}

    def order(self) -> Iterator[int]:
        yield from self._best_first(self._still_eligible())
        unread = self.matches.eligible.difference(self._scores)
        yield from self._best_first({number: self._found.score[number] for number in unread})

    def hit(self, number: int) -> Hit:
        if number not in self.readings:
            self._judge([number])
        reading = self.readings[number]
        terms = [(label, term) for term in self._terms if (label := term.label(number))]
        held = self._found.held[number]
        labels = [
            self._asked.label(place, reading.positions, held, reading.reworded)
            for place in bits(reading.covered)
        ]
        if self._meaning:
            labels += self._meaning.labels(reading.closeness)
        sought = self._asked.spellings(reading.covered)
        best = max(self._still_eligible().values(), default=0.0)
        return Hit(
            list(dict.fromkeys(labels + [label for label, _ in terms])),
            sought.union(*(term.words for _, term in terms)),
            self._asked.other_than(reading.covered),
            relevance=min(1.0, self._rank(number) / best) if best else 1.0,
            support=self._support[number],
            score=reading.score,
        )

    def unmatched(self, numbers: Set[int]) -> list[str]:
        covered = 0
        for number in self.readings.keys() & numbers:
            covered |= self.readings[number].covered
        for held in set(map(self._found.matched.get, numbers)):
            covered |= held or 0
        terms = [term.text for term in self._terms if not touches(term.matches, numbers)]
        return list(dict.fromkeys([*self._asked.other_than(covered), *terms]))

    def closest(self) -> list[int]:
        weak = [n for n in self._found.shortlist if self.matches.excluded.get(n) == WEAK]
        return sorted(weak, key=lambda n: (self._support[n], self._rank(n)), reverse=True)

    def _rank(self, number: int) -> float:
        reading = self.readings[number]
        if self._meaning is None:
            return reading.score
        return self._meaning.rank(reading.score, self._support[number], reading.closeness)

    def _judge(self, numbers: list[int]) -> None:
        if unread := [n for n in numbers if n not in self.readings]:
            self._read_all(unread)
        if not self.best_score:
            current = (self.readings[n].score for n in numbers if n in self._found.current)
            self.best_score = max(current, default=0.0)
            if joint := self._joint:
                self.best_score = joint.best_score = max(self.best_score, joint.best_score)
        for n in numbers:
            self._support[n] = judge.support(self.prompt, self.readings[n], self.best_score)

    def _read_all(self, numbers: list[int]) -> None:
        texts = index.words_near(self._tx, numbers, self._asked.sought)
        places = search.places(self._tx, numbers)
        asked_as = wordings.of(self._tx, numbers) if self._asked.has_wordings else {}
        if not self._usual_length:
            self._usual_length = max(
                1.0, sum(size for _, size in texts.values()) / max(1, len(texts))
            )
        for n in numbers:
            self.readings[n] = self._read(
                n, *texts.get(n, ([], 0)), asked_as.get(n, []), places.get(n)
            )
        if self._meaning:
            for n, closeness in self._meaning.closeness(numbers):
                self.readings[n] = self.readings[n]._replace(closeness=closeness)

    def _read(
        self,
        number: int,
        words: list[str],
        length: int,
        asked_as: list[list[str]],
        place: SessionPosition | None,
    ) -> Reading:
        found, asked, scorer = self._found, self._asked, self._asked.scorer
        positions = asked.read(words, bool(place and place.asks))
        if length > len(words):
            positions = positions._replace(length=length)
        neighbours = found.neighbours(place)
        reworded, closest = 0, 0.0
        for held, share in map(asked.read_wording, asked_as):
            reworded |= held
            closest = max(closest, share * scorer.worth(held))
        code_name = asked.code_name_in(words)
        held = positions.held | found.held[number] | reworded
        by_words = alone = scorer.score(held, positions, neighbours, self._usual_length)
        if place and (asked_as or asked.intent in TASKS):
            alone = scorer.score(held, positions, Neighbours(), self._usual_length)
        score = (
            by_words
            + scorer.wording_score(reworded)
            + RANK_CODE_NAME * code_name
            + RANK_DATE * found.timely.get(number, 0)
            + RANK_TERM * sum(number in term.matches.eligible for term in self._terms)
        )
        covered = positions.held | found.covered(number)
        own = both = scorer.coverage(covered, positions, neighbours)
        if reworded & ~covered:
            both = scorer.coverage(covered | reworded, positions, neighbours)
        return Reading(
            positions=positions,
            covered=covered | reworded,
            reworded=reworded,
            own_coverage=own,
            coverage=both,
            closest_wording=closest if asked_as else None,
            code_name=code_name,
            has_other_number=asked.is_about_another(words),
            score=score,
            own_score=score - by_words + alone,
        )

    def _still_eligible(self) -> dict[int, float]:
        """The scores of the shortlisted capsules that nothing has excluded since."""
        return {n: score for n, score in self._scores.items() if n in self.matches.eligible}

    def _best_first(self, scores: dict[int, float]) -> Iterator[int]:
        ranked = sorted(scores.items(), key=lambda pair: -pair[1])
        return (number for number, _ in ties_settled(self._tx, ranked))
