"""A question as this store can answer it: its words, their forms here, and what each weighs."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cache, partial
from itertools import chain, compress, pairwise, zip_longest
from typing import Any, NamedTuple

from nmemory.recall.lanes.lane import MatchReason
from nmemory.recall.question import date_phrases, question_words, scoring
from nmemory.recall.question.intents import TASKS, Intent, intent_of
from nmemory.recall.question.scoring import Scorer, TermPositions, Weight, bits
from nmemory.store import aliases, index, search, wordings
from nmemory.store.search import Words
from nmemory.store.transaction import Transaction
from nmemory.text import english, languages
from nmemory.text.languages import StartingWith
from nmemory.text.words import fold, is_unspaced, query_words

# Of a longer prompt, only this many words are kept: those of its questions, then the first.
_MOST_WORDS = 200
_MOST_CLAUSES = 24
# The part of its weight in the ranking that a word keeps when it is only background.
_BACKGROUND = 0.3
# A date is one thing asked, in however many words.
_DATE_WEIGHT = 2.0
_SHORTEST_ABBREVIATION = 3
# In another language, words whose stems share this many first letters are taken to be akin.
_ROOT = 5
# What may stand between a name and its version: "react to 19.0", "Node.js 20".
_BEFORE_A_VERSION = frozenset(("at", "from", "is", "js", "pinned", "to"))

# Gives the indexed words with some stems, and how many texts hold each.
Forms = Callable[[Iterable[str]], dict[str, int]]


class Vocabulary(NamedTuple):
    """The words of the texts that a question is put to."""

    forms: Forms
    texts: int
    # The words of their `asked_as`, if any text has that.
    wording_forms: Forms | None = None
    # For word forms in other languages: in the texts, and in their `asked_as`.
    starting_with: StartingWith | None = None
    wordings_starting_with: StartingWith | None = None

    @classmethod
    def of_capsules(cls, tx: Transaction) -> "Vocabulary":
        known = cls(
            partial(index.forms, tx),
            search.live_count(tx),
            starting_with=partial(index.starting_with, tx),
        )
        if not wordings.any_exist(tx):
            return known
        return known._replace(
            wording_forms=partial(wordings.forms, tx),
            wordings_starting_with=partial(wordings.starting_with, tx),
        )

    def joined(self, other: "Vocabulary") -> "Vocabulary":
        """As if the texts of both were in one store."""
        return Vocabulary(
            _summed(self.forms, other.forms) or self.forms,
            self.texts + other.texts,
            _summed(self.wording_forms, other.wording_forms),
            _summed(self.starting_with, other.starting_with),
            _summed(self.wordings_starting_with, other.wordings_starting_with),
        )


def _summed(
    one: Callable[[Any], Mapping[str, int]] | None, other: Callable[[Any], Mapping[str, int]] | None
) -> Callable[[Any], dict[str, int]] | None:
    counters = list(filter(None, (one, other)))
    if not counters:
        return None
    return lambda sought: dict(sum((Counter(count(sought)) for count in counters), Counter()))


class Word(NamedTuple):
    text: str
    # The indexed words that match it, and how many capsules hold each.
    forms: dict[str, int]
    wording_forms: dict[str, int]
    aliases: list[Words]
    weight: Weight

    def is_known(self) -> bool:
        return bool(self.forms or self.wording_forms or self.aliases)

    def choices(self) -> list[Words]:
        """A text has the word if it has all of any one of these."""
        return [*zip(self.forms), *self.aliases]


class ParsedQuestion:
    def __init__(
        self, tx: Transaction, question: str, now: int, known: Vocabulary | None = None
    ) -> None:
        """It is put to the capsules, unless the words of other texts are given as `known`."""
        known = known or Vocabulary.of_capsules(tx)
        latin = languages.in_latin_script(
            query_words(question), english.FUNCTION_WORDS.__contains__
        )
        forms_of = cache(partial(_forms, known.forms, known.starting_with, latin))
        wording_forms_of = cache(
            partial(_forms, known.wording_forms, known.wordings_starting_with, latin)
        )

        def is_known(text: str) -> bool:
            return bool(forms_of(text) or wording_forms_of(text))

        self.intent = intent_of(question)
        self.store_size = known.texts
        self.has_wordings = known.wording_forms is not None
        clauses, are_questions = question_words.clauses(question)
        focus = {word for clause in clauses for word in clause} if are_questions else set()
        parts = question_words.identifier_parts(question, is_known)
        self.time = date_phrases.named_in(question, now)
        texts = _first(question_words.subject_words(question), focus)
        # Only as a month is "may" a word of the subject.
        texts = _split([*texts, *{"may"}.intersection(self.time.words if self.time else ())], parts)
        shares = question_words.shares(texts, is_known)
        # Forms of one word are one word, under the spelling that came first.
        by_stem = {english.stems_of(text)[0]: text for text in reversed(shares)}
        kept = [text for text in shares if by_stem[english.stems_of(text)[0]] == text]
        self._places = {english.stems_of(text)[0]: place for place, text in enumerate(kept)}

        self._asks_when = question.lstrip().lower().startswith(("when ", "how long "))
        self._date_words = self._mask(self.time.words) if self.time else 0
        commonness = english.commonness_in_a_task if self.intent in TASKS else english.commonness
        self.words: list[Word] = []
        for place, text in enumerate(kept):
            forms, wording_forms = forms_of(text), wording_forms_of(text)
            holders = sum(forms.values()) + sum(wording_forms.values())
            support, rank = scoring.weight(commonness(text), holders, known.texts)
            share = shares[text]
            if self._date_words >> place & 1:
                share *= min(1.0, _DATE_WEIGHT / self._date_words.bit_count())
            rank *= _BACKGROUND if focus and text not in focus else 1.0
            weight = Weight(support * share, rank * share)
            self.words.append(Word(text, dict(forms), dict(wording_forms), [], weight))
        for first, second in pairwise(self.words):
            if not is_unspaced(first.text):
                for word in (first, second):
                    word.forms.update(forms_of(first.text + second.text))
                    word.wording_forms.update(wording_forms_of(first.text + second.text))
        self._add_aliases(tx, question, texts)

        # A clause that lost words to the limit would be too easy to cover.
        whole = [words for clause in clauses if set(words := _split(clause, parts)) <= set(texts)]
        everything = self._mask(kept)
        self._clauses = list(map(self._mask, whole[:_MOST_CLAUSES])) or [everything]
        self.scorer = Scorer([word.weight for word in self.words], [everything, *self._clauses])
        self._focus = self._mask(_split(focus, parts) if focus else kept)
        self._meanings = _meanings(known, self.words)
        self._code_names = {
            name: scoring.weight("rare", count, known.texts).support
            for name in question_words.code_names(question)[:_MOST_WORDS]
            if (count := forms_of(name).get(name))
        }
        self.is_about_another = _number_check(question, self.intent, texts)
        self._version = self._mask(["version"])
        self._stems = [
            (1 << place, f" {stem}") for stem, place in self._places.items() if _is_long(stem)
        ]
        self._stems += [
            (1 << place, f" {root[:_ROOT]}")
            for place, text in enumerate(kept)
            if len(root := languages.stem(text, latin) or "") >= _ROOT
        ]

    @property
    def sought(self) -> Collection[str]:
        """Every indexed word that `read` looks for."""
        return self._meanings

    def read(self, words: Sequence[str], asks: bool) -> TermPositions:
        """Finds the question's words among those of a capsule, which `asks` if it ends in one."""
        meanings = self._meanings
        places: dict[int, list[int]] = {}
        exact = synonyms = 0
        for place in compress(range(len(words)), map(meanings.__contains__, words)):
            forms, is_exact, related = meanings[words[place]]
            for asked in forms:
                places.setdefault(asked, []).append(place)
            exact |= is_exact
            synonyms |= related
        # A word that begins with the one asked for: "environment" for "environ".
        joined = " " + " ".join(words)
        synonyms |= sum({bit for bit, start in self._stems if start in joined})
        if self._version and any(
            _is_versioned(words, at) for each in places.values() for at in each
        ):
            synonyms |= self._version
        answering = (
            -1 if asks else self._asks_when and not date_phrases.TIME_WORDS.isdisjoint(words)
        )
        return TermPositions(
            len(words), places, sum(1 << word for word in places), exact, synonyms, answering
        )

    def read_wording(self, words: Sequence[str]) -> tuple[int, float]:
        """The question's words in one wording of a capsule, and what share of it they are."""
        subject = {word for word in words if word not in english.FUNCTION_WORDS}
        shared = self._meanings.keys() & words
        held = sum({1 << place for word in shared for place in self._meanings[word][0]})
        return held, min(1.0, held.bit_count() / max(1, len(subject)))

    def code_name_in(self, words: Sequence[str]) -> float:
        """The weight of the rarest name from code that a capsule shares with the question."""
        names = self._code_names
        return max(map(names.__getitem__, names.keys() & words), default=0.0) if names else 0.0

    def by_urgency(self) -> tuple[list[int], list[int]]:
        """The places of the words to look up: each clause's weightiest in turn, and the rest."""
        known = [place for place, word in enumerate(self.words) if word.is_known()]
        known.sort(key=lambda place: -self.words[place].weight.support)
        by_clause = ([place for place in known if mask >> place & 1] for mask in self._clauses)
        turns = chain.from_iterable(zip_longest(*by_clause))
        urgent = dict.fromkeys(place for place in turns if place is not None)
        return list(urgent), [place for place in known if place not in urgent]

    def covered(self, held: int, nearness: float) -> int:
        """The words that a text holds, and those of the date if it is of about that date."""
        return held | self._date_words if held and nearness >= 0.5 else held

    def reason(
        self, place: int, positions: TermPositions, held: int, reworded: int = 0
    ) -> MatchReason:
        """Return how a text matches the question's word at this place."""
        word = self.words[place].text
        if positions.exact >> place & 1:
            return MatchReason("exact", word)
        if positions.held >> place & 1:
            return MatchReason("form", word)
        if held >> place & 1:
            return MatchReason("alias", word)
        return MatchReason("asked_as" if reworded >> place & 1 else "date", word)

    def spellings(self, mask: int) -> set[str]:
        """The indexed words that stand for these of the question's."""
        return {
            each
            for place in bits(mask)
            for choice in self.words[place].choices()
            for each in choice
        }

    def other_than(self, mask: int) -> tuple[str, ...]:
        """The words that were asked about and are not in the mask. Background is left out."""
        return tuple(self.words[place].text for place in bits(self._focus & ~mask))

    def _add_aliases(self, tx: Transaction, question: str, texts: list[str]) -> None:
        """An alias stands for each word of its term, which may be `ci/cd` or a whole phrase."""
        stems = {english.stems_of(text)[0] for text in texts}
        for term, alias in aliases.in_text(tx, f"{fold(question)}\n{' '.join(texts)}"):
            own, other = question_words.subject_words(term), query_words(alias)
            # "db" is within "mongodb", but is no word of that question.
            if other and all(english.stems_of(word)[0] in stems for word in own):
                for place in bits(self._mask(own)):
                    self.words[place].aliases.append(other)

    def _mask(self, texts: Iterable[str]) -> int:
        places = {self._places.get(english.stems_of(text)[0]) for text in texts}
        return sum(1 << place for place in places if place is not None)


def _number_check(
    question: str, intent: Intent, texts: list[str]
) -> Callable[[Sequence[str]], bool]:
    """A test of whether a capsule's words are about another ticket or version than was asked."""
    if intent in ("fact", "question") and any(text[0].isdigit() for text in texts):
        from nmemory.recall.question import numbered

        is_open = intent == "fact" or question.lstrip().lower().startswith("why")
        if asked := numbered.named_in(question, with_versions=is_open):
            return partial(numbered.is_about_another, asked)
    return lambda _: False


def _first(words: list[str], focus: set[str]) -> list[str]:
    kept = set(sorted(words, key=lambda word: word not in focus)[:_MOST_WORDS])
    return [word for word in words if word in kept]


def _split(words: Iterable[str], parts: dict[str, list[str]]) -> list[str]:
    """An identifier that the store does not know whole is sought by its parts."""
    return list(dict.fromkeys(part for word in words for part in parts.get(word) or [word]))


def _forms(
    by_stem: Forms | None, starting_with: StartingWith | None, latin: str | None, word: str
) -> dict[str, int]:
    found = by_stem(english.stems_of(word)) if by_stem else {}
    if starting_with:
        found |= languages.forms(word, latin, starting_with)
    # "Used" must not be found in "us", nor "willing" in "will".
    return {f: n for f, n in found.items() if f == word or f not in english.FUNCTION_WORDS}


def _is_versioned(words: Sequence[str], at: int) -> bool:
    """Whether the word here is followed by its version, as in "Python 3.12" or "Node 20"."""
    after = next((word for word in words[at + 1 : at + 4] if word not in _BEFORE_A_VERSION), "")
    return after[:1].isdigit() and ("." in after or len(after) <= 2)


def _meanings(known: Vocabulary, words: Sequence[Word]) -> dict[str, tuple[list[int], int, int]]:
    """For an indexed word: the asked words it is a form of, is exactly, and is akin to."""
    meanings: dict[str, tuple[list[int], int, int]] = {}
    for place, word in enumerate(words):
        for form in word.forms | word.wording_forms:
            forms, exact, synonyms = meanings.get(form, ([], 0, 0))
            meanings[form] = ([*forms, place], exact | (form == word.text) << place, synonyms)
        for relative in _relatives(known, word.text):
            forms, exact, synonyms = meanings.get(relative, ([], 0, 0))
            meanings[relative] = (forms, exact, synonyms | 1 << place)
    return meanings


def _relatives(known: Vocabulary, word: str) -> list[str]:
    """A word's synonyms, the verb behind "checker", and what the word may be shortened to."""
    stems = english.synonym_stems(word)
    if _is_long(word) and word.endswith(("er", "ers")):
        stems += english.stems_of(word.removesuffix("s")[:-2] + "ing")
    synonyms = list(known.forms(stems))
    ends = range(_SHORTEST_ABBREVIATION, len(word) - 2) if _is_long(word) else ()
    return synonyms + [word[:end] for end in ends if word[:end] not in english.FUNCTION_WORDS]


def _is_long(word: str) -> bool:
    return len(word) > _SHORTEST_ABBREVIATION + 1 and word.isascii() and word.isalpha()
