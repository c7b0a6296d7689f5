"""Finds the notes that share a word with a question, picks the most promising, and reads them."""

from collections import defaultdict
from collections.abc import Sequence, Set
from functools import cache, partial
from heapq import nlargest
from itertools import chain, islice

from nmemory.recall.lanes.lane import Term, united
from nmemory.recall.question.parse import ParsedQuestion
from nmemory.recall.question.question_words import is_about_another
from nmemory.recall.question.scoring import Neighbours
from nmemory.store import index, labels, search, sessions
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
# What a note's score gains from its date, a caller's term, a name from code and its `asked_as`.
_DATE = 1.6
_TERM = 0.5
_CODE_NAME = 1.0
_WORDING = 1.2

# The notes that match each word of a question, by the word's place in it.
ByPlace = dict[int, Matches]


class Reading:
    """How well one note matches a prompt: the words they share, their similarity and a score."""

    # Whether it is a handoff that later ones replaced.
    is_old_handoff = False
    # How near it is in meaning, on the scale of lanes/by_meaning.py. None if it has no vector.
    closeness: float | None = None
    # Its similarity, from 0 to 1, to the closest sentence of the prose, and to the whole prompt.
    # For a question, these two and `distinct_words` are not measured.
    sentence_similarity = prompt_similarity = 0.0
    distinct_words = 0

    def __init__(
        self,
        candidates: "Candidates",
        number: int,
        text: tuple[list[str], int],
        asked_as: list[list[str]],
        place: SessionPosition | None,
    ) -> None:
        question, scorer, (words, length) = candidates.question, candidates.question.scorer, text
        self.positions = positions = question.read(words, length)
        self.has_other_number = is_about_another(question.numbers, words)
        names = question.code_names
        self.code_name = max((names[name] for name in names if name in words), default=0.0)
        # The words in its `asked_as`, and the largest share of one wording that they are.
        self.reworded = 0
        self.wording_share: float | None = None
        for wording in asked_as:
            mask = sum({1 << n for word in wording for n in question.sought.get(word, ())})
            share = min(1.0, mask.bit_count() / max(1, question.count_subject_words(wording)))
            self.reworded |= mask
            self.wording_share = max(self.wording_share or 0.0, share)

        # How much of the request it covers by its text alone, and with its `asked_as`.
        neighbours = candidates.neighbours(place)
        in_text = positions.present | candidates.covered(number)
        self.covered = in_text | self.reworded
        self.own_coverage = self.coverage = scorer.coverage(in_text, positions, neighbours)
        if self.covered != in_text:
            self.coverage = scorer.coverage(self.covered, positions, neighbours)
        if not question.is_question:
            self.distinct_words = question.count_subject_words(chain(words, *asked_as))
            similarities = scorer.similarities(self.covered, self.distinct_words)
            self.sentence_similarity, self.prompt_similarity = similarities

        # Its score in the order, and that without the words that its session lends.
        matched = positions.present | candidates.in_text[number] | self.reworded
        bonus = _WORDING * scorer.rough_score(self.reworded) + _CODE_NAME * self.code_name
        bonus += candidates.bonus.get(number, 0)
        score = partial(scorer.score, matched, positions, candidates.usual_length)
        self.score = self.own_score = score(neighbours) + bonus
        if place and (asked_as or not question.is_question):
            self.own_score = score(Neighbours()) + bonus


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
        self._tx, self.question = tx, question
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
        self.bonus = {number: _DATE * nearness for number, nearness in self._timely.items()}
        for term in terms:
            self.bonus |= {n: self.bonus.get(n, 0) + _TERM for n in term.matches.eligible}
        self._weigh = cache(question.scorer.rough_score)
        self.score = dict(zip(self.in_text, map(self._weigh, self.matched.values()), strict=True))
        for number, bonus in self.bonus.items():
            self.score[number] += bonus
        # The question's words in each session.
        self._sessions: dict[int, int] = defaultdict(int)
        self.usual_length = 0.0

    def most_promising(self, count: int) -> list[int]:
        """Return the ids of the notes with most of the question's words in or next to them."""
        in_text, newest_first = self.in_text, sorted(self.current, reverse=True)
        pool = sorted(newest_first, key=self.score.__getitem__, reverse=True)
        if len(pool) > count:
            floor = self.score[pool[:_POOL][-1]]
            pool = self._by_bm25([number for number in pool if self.score[number] >= floor])
        session_of = search.sessions_of(self._tx, pool)
        for number, session in session_of.items():
            self._sessions[session] |= in_text[number]
        promise = {number: self.score[number] for number in pool}
        for number, session in session_of.items():
            # Adjacent numbers stand in for neighbours here; those that are read get the real ones.
            around = in_text.get(number - 2, 0) | in_text.get(number - 1, 0)
            around |= in_text.get(number + 1, 0)
            promise[number] += _NEXT_DOOR * self._weigh(around & ~in_text[number])
            promise[number] += _SAME_SESSION * self._weigh(self._sessions[session])
        return sorted(pool, key=promise.__getitem__, reverse=True)[:count]

    def read(self, numbers: Set[int]) -> dict[int, Reading]:
        """Load the given notes, and return by id how well each one's words match the prompt."""
        if not numbers:
            return {}
        tx, question = self._tx, self.question
        texts = index.words_near(tx, numbers, question.sought)
        places = search.session_positions(tx, numbers)
        asked_as = labels.wordings_of(tx, numbers) if question.vocabulary.of_wordings else {}
        if not self.usual_length:
            self.usual_length = max(1.0, sum(size for _, size in texts.values()) / len(numbers))
        readings = {
            n: Reading(self, n, texts.get(n, ([], 0)), asked_as.get(n, []), places.get(n))
            for n in numbers
        }
        for number in sessions.replaced_handoffs(tx, numbers):
            readings[number].is_old_handoff = True
        return readings

    def covered(self, number: int) -> int:
        """Return a bit mask of the question's words that a note matches by its text or date."""
        return self.question.covered(self.in_text[number], self._timely.get(number, 0))

    def supported(self, min_support: float) -> set[int]:
        """Return the ids of notes whose indexed words cover enough of the question."""
        support = cache(self.question.scorer.rough_support)
        enough = {mask for mask in set(self.matched.values()) if support(mask) >= min_support}
        strong = {number for number, mask in self.matched.items() if mask in enough}
        return strong.union(n for n in self._timely if support(self.covered(n)) >= min_support)

    def neighbours(self, place: SessionPosition | None) -> Neighbours:
        """Return which of the question's words occur in the notes around one in its session."""
        if place is None:
            return Neighbours()
        before, after = (
            [self.in_text[number] if number in self.current else 0 for number in side]
            for side in (place.before, place.after)
        )
        return Neighbours(before, after, self._sessions[place.session], place.asks, place.is_reply)

    def _by_bm25(self, pool: list[int]) -> list[int]:
        """Add a bm25 bonus to the given notes' scores, and return the best of them in order."""
        known = [word for word in self.question.words if word.forms]
        weightiest = nlargest(_BM25_WORDS, known, lambda word: word.weight.rank)
        words = [form for word in weightiest for form in word.forms]
        bm25 = list(islice(search.by_bm25(self._tx, words, set(pool)), _POOL)) if words else []
        for number, value in bm25:
            self.score[number] += _BM25 * value / bm25[0][1]
        return sorted(pool, key=self.score.__getitem__, reverse=True)[:_POOL]

    def _look_up(self, within: Filter, min_support: float) -> tuple[ByPlace, ByPlace]:
        """Find, for each question word, the notes with it in their text or sample questions."""
        words, scorer = self.question.words, self.question.scorer
        urgent, background = self.question.by_urgency()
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
