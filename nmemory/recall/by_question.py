"""Recall by `question`: any form of a word matches, and a match needs enough support.

The index says which of the question's words each capsule holds. That gives every match a rough
score and support; the most promising are then read, and judged in full.
"""

from collections.abc import Iterable, Iterator, Sequence, Set
from functools import cache

from nmemory.model.times import DAY
from nmemory.recall.asked import Asked, Word
from nmemory.recall.lanes import WEAK, Hit, Term, ties_settled, touches, united
from nmemory.recall.scoring import RANK_DATE, RANK_TERM, Company, bits
from nmemory.store import index, search
from nmemory.store.search import Matches, View
from nmemory.store.transaction import Transaction

# How many capsules are weighed with their company, and how many of those are read.
_POOL = 400
_READ = 64
_READ_EXCLUDED = 12
# Past this many index entries, words too common to ground a capsule are not looked up.
_ENTRIES = 20_000
# What is noted in the days after a date may still be about it.
_AFTERMATH = 21 * DAY
_FADE = 5 * DAY


class QuestionLane:
    def __init__(
        self, tx: Transaction, view: View, question: str, terms: Sequence[str], min_support: float
    ) -> None:
        self._tx = tx
        self._asked = Asked(tx, question, view.now)
        self._terms = [Term(tx, view, text) for text in terms]
        self._by_word = self._look_up(view, min_support)
        found = united([*self._by_word.values(), *(term.matches for term in self._terms)])
        self._current = found.eligible
        self._held = self._words_held(found)
        self._timely = self._timeliness()
        self._rough = self._rough_scores()
        self._hits: dict[int, Hit] = {}
        self._scores: dict[int, float] = {}
        self._found_words: dict[int, int] = {}

        self._shortlist = self._most_promising()
        barred = sorted(found.excluded, key=self._rough.__getitem__, reverse=True)
        self._judge([*self._shortlist, *barred[:_READ_EXCLUDED]])
        strong = self._supported(min_support)
        excluded = dict.fromkeys(self._held.keys() - strong, WEAK)
        excluded.update({number: found.excluded[number] for number in strong - found.eligible})
        self.matches = Matches(strong & found.eligible, excluded)

    def order(self) -> Iterator[int]:
        read = {number: self._scores[number] for number in self._shortlist}
        yield from self._best_first(read)
        unread = self.matches.eligible.difference(read)
        yield from self._best_first({number: self._rough[number] for number in unread})

    def hit(self, number: int) -> Hit:
        if number not in self._hits:
            self._judge([number])
        best = max(
            (self._scores[n] for n in self.matches.eligible & self._scores.keys()), default=0
        )
        relevance = min(1.0, self._scores[number] / best) if best else 1.0
        return self._hits[number]._replace(relevance=relevance)

    def unmatched(self, numbers: Set[int]) -> list[str]:
        held = 0
        for number in numbers:
            held |= self._found_words.get(number) or self._held.get(number, 0)
        words = [word.text for i, word in enumerate(self._asked.words) if not held >> i & 1]
        terms = [term.text for term in self._terms if not touches(term.matches, numbers)]
        return list(dict.fromkeys(words + terms))

    def closest(self) -> list[int]:
        weak = [number for number in self._shortlist if self.matches.excluded.get(number) == WEAK]
        return sorted(weak, key=lambda n: (self._hits[n].support, self._scores[n]), reverse=True)

    def _look_up(self, view: View, min_support: float) -> dict[int, Matches]:
        """The capsules that hold each word, by its place in the question."""
        words = self._asked.words
        waiting = sum(1 << place for place, word in enumerate(words) if word.forms or word.aliases)
        found: dict[int, Matches] = {}
        entries = 0
        for place in sorted(bits(waiting), key=lambda place: -words[place].weight.support):
            word = words[place]
            entries += sum(word.forms.values())
            too_many = entries > _ENTRIES and any(matches.eligible for matches in found.values())
            if (
                too_many
                and not word.aliases
                and self._asked.scale.rough_support(waiting) < min_support
            ):
                continue
            found[place] = search.matching(self._tx, view, [*zip(word.forms), *word.aliases])
            waiting ^= 1 << place
        return found

    def _words_held(self, found: Matches) -> dict[int, int]:
        held = dict.fromkeys((*found.eligible, *found.excluded), 0)
        for place, matches in self._by_word.items():
            bit = 1 << place
            for number in (*matches.eligible, *matches.excluded):
                held[number] |= bit
        return held

    def _timeliness(self) -> dict[int, float]:
        """How near each capsule is to the date that was asked about: 1 if it is of that date."""
        periods = self._asked.time.periods if self._asked.time else []
        if not periods:
            return {}
        timely = {}
        span = periods[0].first, periods[-1].last + _AFTERMATH
        for number, start in search.starting_within(self._tx, self._held, *span):
            late = start - max(period.last for period in periods if period.first <= start)
            if late < _AFTERMATH:
                timely[number] = 0.5 ** (max(0, late) / _FADE)
        return timely

    def _rough_scores(self) -> dict[int, float]:
        score = cache(self._asked.scale.rough_score)
        rough = dict(zip(self._held, map(score, self._held.values()), strict=True))
        for number, nearness in self._timely.items():
            rough[number] += RANK_DATE * nearness
        for term in self._terms:
            for number in term.matches.eligible:
                rough[number] += RANK_TERM
        return rough

    def _most_promising(self) -> list[int]:
        rough, held = self._rough, self._held
        ranked = sorted(sorted(self._current, reverse=True), key=rough.__getitem__, reverse=True)
        if len(ranked) > _READ:
            floor = rough[ranked[:_POOL][-1]]
            pool = [number for number in ranked if rough[number] >= floor]
            # bm25 brings in what the index knows besides: length, repeats, and words not looked up.
            words = [form for word in self._asked.words for form in word.forms]
            words += [word for term in self._terms for word in term.words]
            bm25 = list(search.by_bm25(self._tx, words, pool)) if words else []
            for number, value in bm25:
                rough[number] *= 1 + value / bm25[0][1]
            ranked = sorted(pool, key=rough.__getitem__, reverse=True)[:_POOL]
        self._sessions: dict[int, int] = {}
        score = cache(self._asked.scale.rough_score)
        lifted = {}
        for number, session in search.sessions_of(self._tx, ranked).items():
            self._sessions[session] = self._sessions.get(session, 0) | held[number]
            around = held.get(number - 2, 0) | held.get(number - 1, 0) | held.get(number + 1, 0)
            lifted[number] = score(around & ~held[number])
        return sorted(ranked, key=lambda number: -rough[number] - lifted.get(number, 0))[:_READ]

    def _supported(self, min_support: float) -> set[int]:
        support = cache(self._asked.scale.rough_support)
        enough = {held for held in set(self._held.values()) if support(held) >= min_support}
        strong = {number for number, held in self._held.items() if held in enough}
        strong.update(n for n in self._timely if support(self._with_date(n)) >= min_support)
        for number, hit in self._hits.items():
            (strong.add if (hit.support or 0) >= min_support else strong.discard)(number)
        return strong

    def _with_date(self, number: int) -> int:
        is_timely = self._timely.get(number, 0) >= 0.5 and self._held[number]
        return self._held[number] | (self._asked.date_words if is_timely else 0)

    def _judge(self, numbers: list[int]) -> None:
        texts = index.words_of(self._tx, numbers)
        places = search.places(self._tx, numbers)
        scale = self._asked.scale
        if not self._hits:
            self._usual_length = max(1.0, sum(map(len, texts.values())) / max(1, len(texts)))
        for number in numbers:
            text = texts.get(number, [])
            reading = self._asked.read(text)
            spelled = sum({1 << word for _, word in reading.occurrences})
            held = self._found_words[number] = spelled | self._with_date(number)
            company = Company()
            if place := places.get(number):
                session = self._sessions.get(place.session, 0)
                company = Company(self._lent(place.before), self._lent(place.after), session)
            terms = [(label, term) for term in self._terms if (label := term.label(number))]
            score = scale.score(spelled | self._held[number], reading, company, self._usual_length)
            score += RANK_DATE * self._timely.get(number, 0) + RANK_TERM * len(terms)
            self._scores[number] = score
            labels = [
                self._label(i, self._asked.words[i], reading.exact, spelled, number)
                for i in bits(held)
            ]
            self._hits[number] = Hit(
                list(dict.fromkeys(labels + [label for label, _ in terms])),
                {text[at] for at, _ in reading.occurrences}.union(*(t.words for _, t in terms)),
                tuple(word.text for i, word in enumerate(self._asked.words) if not held >> i & 1),
                support=scale.support(held, reading, company),
            )

    def _label(self, place: int, word: Word, exact: int, spelled: int, number: int) -> str:
        if exact >> place & 1:
            return word.text
        if spelled >> place & 1:
            return f"form:{word.text}"
        return f"{'alias' if self._held[number] >> place & 1 else 'date'}:{word.text}"

    def _lent(self, neighbours: Iterable[int]) -> list[int]:
        """Only a capsule that could itself be offered lends its words."""
        return [self._held[number] if number in self._current else 0 for number in neighbours]

    def _best_first(self, scores: dict[int, float]) -> Iterator[int]:
        eligible = [pair for pair in scores.items() if pair[0] in self.matches.eligible]
        eligible.sort(key=lambda pair: -pair[1])
        return (number for number, _ in ties_settled(self._tx, eligible))
