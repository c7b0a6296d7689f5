"""Recall by `question`: any form of a word matches, and a match needs enough support.

The index gives every match a rough score and support. The most promising are then read and
judged in full, and any other is read before it is returned.
"""

from collections.abc import Iterator, Sequence, Set
from heapq import nlargest
from typing import NamedTuple

from nmemory.recall.lanes import WEAK, Hit, Term, ties_settled, touches
from nmemory.recall.question.candidates import Candidates
from nmemory.recall.question.parse import ParsedQuestion
from nmemory.recall.question.scoring import RANK_DATE, RANK_SUPPORT, RANK_TERM, TermPositions, bits
from nmemory.store import index, search
from nmemory.store.search import Filter, Matches
from nmemory.store.transaction import Transaction

# So that what would have been evidence is counted under its own reason, and not as weak.
_EXCLUDED_READ = 12


class _Judged(NamedTuple):
    support: float
    score: float
    covered: int
    positions: TermPositions


class QuestionLane:
    def __init__(
        self,
        tx: Transaction,
        within: Filter,
        question: str,
        terms: Sequence[str],
        min_support: float,
    ) -> None:
        self._tx = tx
        self._asked = ParsedQuestion(tx, question, within.now)
        self._terms = [Term(tx, within, text) for text in terms]
        self._found = found = Candidates(tx, within, self._asked, self._terms, min_support)
        self._judged: dict[int, _Judged] = {}
        self._usual_length = 0.0
        barred = nlargest(_EXCLUDED_READ, found.excluded, found.score.__getitem__)
        self._judge([*found.shortlist, *barred])

        strong = found.supported(min_support).difference(self._judged)
        strong.update(n for n, judged in self._judged.items() if judged.support >= min_support)
        excluded = dict.fromkeys(found.held.keys() - strong, WEAK)
        excluded.update({number: found.excluded[number] for number in strong - found.current})
        self.matches = Matches(strong & found.current, excluded)
        self._read = {n: self._judged[n].score for n in found.shortlist if n in strong}

    def order(self) -> Iterator[int]:
        yield from self._best_first(self._still_eligible())
        unread = self.matches.eligible.difference(self._read)
        yield from self._best_first({number: self._found.score[number] for number in unread})

    def hit(self, number: int) -> Hit:
        if number not in self._judged:
            self._judge([number])
        judged = self._judged[number]
        terms = [(label, term) for term in self._terms if (label := term.label(number))]
        held = self._found.held[number]
        labels = [
            self._asked.label(place, judged.positions, held) for place in bits(judged.covered)
        ]
        sought = self._asked.spellings(judged.covered)
        best = max(self._still_eligible().values(), default=0.0)
        return Hit(
            list(dict.fromkeys(labels + [label for label, _ in terms])),
            sought.union(*(term.words for _, term in terms)),
            self._asked.other_than(judged.covered),
            relevance=min(1.0, judged.score / best) if best else 1.0,
            support=judged.support,
        )

    def unmatched(self, numbers: Set[int]) -> list[str]:
        covered = 0
        for number in self._judged.keys() & numbers:
            covered |= self._judged[number].covered
        for held in set(map(self._found.held.get, numbers)):
            covered |= held or 0
        terms = [term.text for term in self._terms if not touches(term.matches, numbers)]
        return list(dict.fromkeys([*self._asked.other_than(covered), *terms]))

    def closest(self) -> list[int]:
        weak = [n for n in self._found.shortlist if self.matches.excluded.get(n) == WEAK]
        return sorted(weak, key=lambda number: self._judged[number][:2], reverse=True)

    def _judge(self, numbers: list[int]) -> None:
        found, scorer = self._found, self._asked.scorer
        texts = index.words_of(self._tx, numbers)
        places = search.places(self._tx, numbers)
        if not self._usual_length:
            self._usual_length = max(1.0, sum(map(len, texts.values())) / max(1, len(texts)))
        for number in numbers:
            place = places.get(number)
            positions = self._asked.read(texts.get(number, []), bool(place and place.asks))
            neighbours = found.neighbours(place)
            covered = positions.held | found.covered(number)
            score = (
                scorer.score(
                    positions.held | found.held[number], positions, neighbours, self._usual_length
                )
                + RANK_DATE * found.timely.get(number, 0)
                + RANK_TERM * sum(number in term.matches.eligible for term in self._terms)
            )
            support = scorer.support(covered, positions, neighbours)
            score *= 1 + RANK_SUPPORT * support
            self._judged[number] = _Judged(support, score, covered, positions)

    def _still_eligible(self) -> dict[int, float]:
        """The scores of the shortlisted capsules that nothing has excluded since."""
        return {n: score for n, score in self._read.items() if n in self.matches.eligible}

    def _best_first(self, scores: dict[int, float]) -> Iterator[int]:
        ranked = sorted(scores.items(), key=lambda pair: -pair[1])
        return (number for number, _ in ties_settled(self._tx, ranked))
