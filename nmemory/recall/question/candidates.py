"""Finds the notes that share a word with a question, and picks those worth reading."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from heapq import nlargest
from itertools import islice

from nmemory.recall.lanes.lane import Term, united
from nmemory.recall.question.parse import ParsedQuestion
from nmemory.recall.question.scoring import RANK_DATE, RANK_TERM, Neighbours
from nmemory.store import search
from nmemory.store.search import Filter, Matches, SessionPosition
from nmemory.store.transaction import Transaction

# So many notes are weighed with their company.
_POOL = 400
_BM25_WORDS = 12
# Words are looked up weightiest first. Past this many index entries, only the first few still
# are, and only while they could ground a note. The others are seen when a note is read.
_ENTRIES = 10_000
_BACKGROUND_ENTRIES = 3_000
_ALWAYS = 4
# What a rough score gains from bm25, from words next door, and from words in the same session.
_BM25 = 0.5
_NEXT_DOOR = 0.6
_SAME_SESSION = 0.2

# The notes that match each word of a question, by the word's place in it.
ByPlace = dict[int, Matches]


class Candidates:
    """The notes that match any word of a question, with a rough score from the index alone."""

    def __init__(
        self,
        tx: Transaction,
        within: Filter,
        question: ParsedQuestion,
        terms: Sequence[Term],
        min_support: float,
        near: Matches,
    ) -> None:
        self._tx, self._question = tx, question
        in_text, in_wordings = self._look_up(within, min_support)
        self.current, self.excluded = united(
            [*in_text.values(), *in_wordings.values(), *(term.matches for term in terms), near]
        )
        # The question's words that each note holds: in its text; and there or in `asked_as`.
        self.in_text = _with_words(dict.fromkeys((*self.current, *self.excluded), 0), in_text)
        self.matched = _with_words(dict(self.in_text), in_wordings) if in_wordings else self.in_text
        # How near each is to the date that was asked about: 1 if it is of that date.
        self._timely: dict[int, float] = {}
        if (time := question.time) and time.periods:
            starts = search.starting_within(tx, self.in_text, *time.reach())
            self._timely = {number: time.nearness(start) for number, start in starts}
        # What its date and the caller's terms add to its score.
        self.bonus = {number: RANK_DATE * nearness for number, nearness in self._timely.items()}
        for term in terms:
            self.bonus |= {n: self.bonus.get(n, 0) + RANK_TERM for n in term.matches.eligible}
        self._weigh = cache(question.scorer.rough_score)
        self.score = dict(zip(self.in_text, map(self._weigh, self.matched.values()), strict=True))
        for number, bonus in self.bonus.items():
            self.score[number] += bonus
        # The question's words in each session.
        self._sessions: dict[int, int] = defaultdict(int)

    def most_promising(self, count: int) -> list[int]:
        """Return the current notes that are worth reading, by their words and their company."""
        in_text, newest_first = self.in_text, sorted(self.current, reverse=True)
        pool = sorted(newest_first, key=self.score.__getitem__, reverse=True)
        if len(pool) > count:
            floor = self.score[pool[:_POOL][-1]]
            pool = self._by_bm25([number for number in pool if self.score[number] >= floor])
        sessions = search.sessions_of(self._tx, pool)
        for number, session in sessions.items():
            self._sessions[session] |= in_text[number]
        promise = {number: self.score[number] for number in pool}
        for number, session in sessions.items():
            # Adjacent numbers stand in for neighbours here; those that are read get the real ones.
            around = in_text.get(number - 2, 0) | in_text.get(number - 1, 0)
            around |= in_text.get(number + 1, 0)
            promise[number] += _NEXT_DOOR * self._weigh(around & ~in_text[number])
            promise[number] += _SAME_SESSION * self._weigh(self._sessions[session])
        return sorted(pool, key=promise.__getitem__, reverse=True)[:count]

    def covered(self, number: int) -> int:
        """Return the question's words that a note holds, or that its date stands for."""
        return self._question.covered(self.in_text[number], self._timely.get(number, 0))

    def supported(self, min_support: float) -> set[int]:
        """Return the notes that hold enough words to be evidence, before they are read."""
        support = cache(self._question.scorer.rough_support)
        enough = {mask for mask in set(self.matched.values()) if support(mask) >= min_support}
        strong = {number for number, mask in self.matched.items() if mask in enough}
        return strong.union(n for n in self._timely if support(self.covered(n)) >= min_support)

    def neighbours(self, place: SessionPosition | None) -> Neighbours:
        """Return the question's words in the current notes around this place in a session."""
        if place is None:
            return Neighbours()
        before, after = (
            [self.in_text[number] if number in self.current else 0 for number in side]
            for side in (place.before, place.after)
        )
        return Neighbours(before, after, self._sessions[place.session], place.asks, place.is_reply)

    def _by_bm25(self, pool: list[int]) -> list[int]:
        """Return the best of these notes, once bm25 has seen their length and every word."""
        known = [word for word in self._question.words if word.forms]
        weightiest = nlargest(_BM25_WORDS, known, lambda word: word.weight.rank)
        words = [form for word in weightiest for form in word.forms]
        bm25 = list(islice(search.by_bm25(self._tx, words, set(pool)), _POOL)) if words else []
        for number, value in bm25:
            self.score[number] += _BM25 * value / bm25[0][1]
        return sorted(pool, key=self.score.__getitem__, reverse=True)[:_POOL]

    def _look_up(self, within: Filter, min_support: float) -> tuple[ByPlace, ByPlace]:
        """Return the notes that hold each word in their text, and those that do in `asked_as`."""
        words, scorer = self._question.words, self._question.scorer
        urgent, background = self._question.by_urgency()
        budgets = dict.fromkeys(urgent, _ENTRIES) | dict.fromkeys(background, _BACKGROUND_ENTRIES)
        waiting = sum(1 << place for place in budgets)
        found: ByPlace = {}
        reworded: ByPlace = {}
        entries = 0
        for place, budget in budgets.items():
            word = words[place]
            size = sum(word.forms.values()) + sum(word.wording_forms.values())
            is_costly = entries + size > budget and any(
                matches.eligible for matches in (*found.values(), *reworded.values())
            )
            is_needed = len(found) < _ALWAYS and scorer.rough_support(waiting) >= min_support
            if word.aliases or is_needed or not is_costly:
                found[place] = Matches(set(), {})
                if choices := word.choices():
                    found[place] = search.matching(self._tx, within, choices)
                if forms := word.wording_forms:
                    reworded[place] = search.matching_wordings(self._tx, within, zip(forms))
                waiting ^= 1 << place
                entries += size
        return found, reworded


def _with_words(masks: dict[int, int], by_place: ByPlace) -> dict[int, int]:
    for place, matches in by_place.items():
        bit = 1 << place
        for number in (*matches.eligible, *matches.excluded):
            masks[number] |= bit
    return masks
