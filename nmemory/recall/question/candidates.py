"""The capsules that share a word with a question, judged by the index alone."""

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

# How many capsules are weighed with their company, and how many of those are worth reading.
_POOL = 400
SHORTLIST = 80
_BM25_WORDS = 12
# Words are looked up weightiest first. Past this many index entries, only the first few still
# are, and only while they could ground a capsule. The others are seen when a capsule is read.
_ENTRIES = 10_000
_BACKGROUND_ENTRIES = 3_000
_ALWAYS = 4
# What a rough score gains from bm25, from words next door, and from words in the same session.
_BM25 = 0.5
_NEXT_DOOR = 0.6
_SAME_SESSION = 0.2

# The capsules that match each word of a question, by the word's place in it.
ByPlace = dict[int, Matches]


class Candidates:
    def __init__(
        self,
        tx: Transaction,
        within: Filter,
        asked: ParsedQuestion,
        terms: Sequence[Term],
        min_support: float,
        by_meaning: Matches | None = None,
        most_read: int = SHORTLIST,
    ) -> None:
        self._tx = tx
        self._asked = asked
        self._most_read = most_read
        in_text, in_wordings = self._look_up(within, min_support)
        near = by_meaning or Matches(set(), {})
        self.current, self.excluded = united(
            [*in_text.values(), *in_wordings.values(), *(term.matches for term in terms), near]
        )
        # The question's words that each capsule holds: in its text; and there or in `asked_as`.
        self.held = _with_words(dict.fromkeys((*self.current, *self.excluded), 0), in_text)
        self.matched = _with_words(dict(self.held), in_wordings) if in_wordings else self.held
        # How near each is to the date that was asked about: 1 if it is of that date.
        self.timely = self._timeliness()
        self._weigh = cache(asked.scorer.rough_score)
        self.score = self._scores(terms)
        self._sessions: dict[int, int] = {}
        self.shortlist = self._most_promising(self._pool(terms))
        self.shortlist += sorted(near.eligible.difference(self.shortlist))

    def covered(self, number: int) -> int:
        return self._asked.covered(self.held[number], self.timely.get(number, 0))

    def supported(self, min_support: float) -> set[int]:
        """Those that hold enough of the question to be evidence, unless reading shows otherwise."""
        support = cache(self._asked.scorer.rough_support)
        enough = {held for held in set(self.matched.values()) if support(held) >= min_support}
        strong = {number for number, held in self.matched.items() if held in enough}
        return strong.union(n for n in self.timely if support(self.covered(n)) >= min_support)

    def neighbours(self, place: SessionPosition | None) -> Neighbours:
        """Only a capsule that could itself be offered lends its words to another."""
        if place is None:
            return Neighbours()
        before, after = (
            [self.held[number] if number in self.current else 0 for number in side]
            for side in (place.before, place.after)
        )
        return Neighbours(before, after, self._sessions.get(place.session, 0), place.is_reply)

    def _look_up(self, within: Filter, min_support: float) -> tuple[ByPlace, ByPlace]:
        """The capsules that hold each word in their text, and those that hold it in `asked_as`."""
        words, scorer = self._asked.words, self._asked.scorer
        urgent, background = self._asked.by_urgency()
        budgets = dict.fromkeys(urgent, _ENTRIES) | dict.fromkeys(background, _BACKGROUND_ENTRIES)
        waiting = sum(1 << place for place in budgets)
        found: ByPlace = {}
        reworded: ByPlace = {}
        entries = 0
        for place, budget in budgets.items():
            word = words[place]
            size = sum(word.forms.values()) + sum(word.wording_forms.values())
            is_costly = entries + size > budget and any(
                each.eligible for each in (*found.values(), *reworded.values())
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

    def _timeliness(self) -> dict[int, float]:
        time = self._asked.time
        if not time or not time.periods:
            return {}
        starts = search.starting_within(self._tx, self.held, *time.reach())
        return {number: nearness for number, start in starts if (nearness := time.nearness(start))}

    def _scores(self, terms: Sequence[Term]) -> dict[int, float]:
        score = dict(zip(self.held, map(self._weigh, self.matched.values()), strict=True))
        for number, nearness in self.timely.items():
            score[number] += RANK_DATE * nearness
        for term in terms:
            for number in term.matches.eligible:
                score[number] += RANK_TERM
        return score

    def _pool(self, terms: Sequence[Term]) -> list[int]:
        """The best by their words. bm25 adds length, repeats and the words not looked up."""
        score = self.score
        ranked = sorted(sorted(self.current, reverse=True), key=score.__getitem__, reverse=True)
        if len(ranked) <= self._most_read:
            return ranked
        floor = score[ranked[:_POOL][-1]]
        pool = [number for number in ranked if score[number] >= floor]
        weightiest = nlargest(
            _BM25_WORDS, self._asked.words, lambda w: w.weight.rank * bool(w.forms)
        )
        words = [form for word in weightiest for form in word.forms]
        words += [word for term in terms for word in term.words]
        bm25 = list(islice(search.by_bm25(self._tx, words, set(pool)), _POOL)) if words else []
        for number, value in bm25:
            score[number] += _BM25 * value / bm25[0][1]
        return sorted(pool, key=score.__getitem__, reverse=True)[:_POOL]

    def _most_promising(self, pool: list[int]) -> list[int]:
        held = self.held
        sessions = search.sessions_of(self._tx, pool)
        for number, session in sessions.items():
            self._sessions[session] = self._sessions.get(session, 0) | held[number]
        promise = {number: self.score[number] for number in pool}
        for number, session in sessions.items():
            # Adjacent numbers stand in for neighbours here; those that are read get the real ones.
            around = held.get(number - 2, 0) | held.get(number - 1, 0) | held.get(number + 1, 0)
            promise[number] += _NEXT_DOOR * self._weigh(around & ~held[number])
            promise[number] += _SAME_SESSION * self._weigh(self._sessions[session])
        return sorted(pool, key=promise.__getitem__, reverse=True)[: self._most_read]


def _with_words(masks: dict[int, int], by_place: ByPlace) -> dict[int, int]:
    for place, matches in by_place.items():
        bit = 1 << place
        for number in (*matches.eligible, *matches.excluded):
            masks[number] |= bit
    return masks
