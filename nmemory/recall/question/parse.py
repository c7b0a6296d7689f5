"""Parses a prompt for one store: its words, the forms that they have there, and their weights."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cache, partial
from itertools import chain, compress, pairwise, zip_longest
from typing import Any, NamedTuple

from nmemory.recall.lanes.lane import MatchReason
from nmemory.recall.question import date_phrases, intents, question_words, scoring
from nmemory.recall.question.judge import PromptFacts
from nmemory.recall.question.prompt_parts import split_prompt
from nmemory.recall.question.question_words import subject_words
from nmemory.recall.question.scoring import Scorer, TermPositions, Weight, bits
from nmemory.store import aliases, index, search, wordings
from nmemory.store.search import Words
from nmemory.store.transaction import Transaction
from nmemory.text import english, languages
from nmemory.text.languages import Languages, StartingWith
from nmemory.text.path_mentions import words_only_in_paths
from nmemory.text.words import fold, is_unspaced, query_words

# Of a longer prompt, only this many words are kept: those of its request, then the first.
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

# Returns the indexed words with some stems, and how many texts hold each.
Forms = Callable[[Iterable[str]], dict[str, int]]


class Vocabulary(NamedTuple):
    """Looks up the words of the texts that a question is put to, and of their `asked_as`."""

    forms: Forms
    texts: int
    # None if no text has `asked_as`.
    wording_forms: Forms | None = None
    # These find word forms in other languages.
    starting_with: StartingWith | None = None
    wordings_starting_with: StartingWith | None = None

    @classmethod
    def of_capsules(cls, tx: Transaction) -> "Vocabulary":
        """Return the vocabulary of a store's notes."""
        vocabulary = cls(
            partial(index.forms, tx),
            search.live_count(tx),
            starting_with=partial(index.starting_with, tx),
        )
        if not wordings.any_exist(tx):
            return vocabulary
        return vocabulary._replace(
            wording_forms=partial(wordings.forms, tx),
            wordings_starting_with=partial(wordings.starting_with, tx),
        )

    def joined(self, other: "Vocabulary") -> "Vocabulary":
        """Return the vocabulary that the texts of both would have in one store."""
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
    """Return a look-up that adds the word counts of two others."""
    counters = list(filter(None, (one, other)))
    if not counters:
        return None
    return lambda sought: dict(sum((Counter(count(sought)) for count in counters), Counter()))


class Word(NamedTuple):
    """One word of a prompt, with its forms in the store and its weight."""

    text: str
    # The indexed words that match it, and how many notes hold each.
    forms: dict[str, int]
    wording_forms: dict[str, int]
    aliases: list[Words]
    weight: Weight

    def is_known(self) -> bool:
        """Return whether the store has a form or an alias of this word."""
        return bool(self.forms or self.wording_forms or self.aliases)

    def choices(self) -> list[Words]:
        """Return the groups of indexed words of which a text must hold one to match this word."""
        return [*zip(self.forms), *self.aliases]


class ParsedQuestion:
    """A prompt's words as one store knows them. A set of those words is a bit mask.

    The words of `project` and of file names count as everyday ones, since any trace holds them.
    """

    def __init__(
        self, tx: Transaction, prompt: str, now: int, vocabulary: Vocabulary, project: str = ""
    ) -> None:
        self._vocabulary = vocabulary
        parts = split_prompt(prompt)
        request = parts.request
        self._languages = spoken = languages.languages_of(request)
        self._forms = cache(partial(_forms, vocabulary.forms, vocabulary.starting_with, spoken))
        self._wording_forms = cache(
            partial(_forms, vocabulary.wording_forms, vocabulary.wordings_starting_with, spoken)
        )
        # Words in lower case are no names, and no list says how common they are.
        in_lower_case = (word for word in request.split() if spoken and word == word.lower())
        self._foreign_words = query_words(" ".join(in_lower_case))
        self.has_wordings = vocabulary.wording_forms is not None
        self.time = date_phrases.named_in(request, now)
        self._intent = intents.intent_of(request.partition("\n")[0] if parts.is_report else request)
        whole = "\n".join(dict.fromkeys((request, parts.prose, parts.pasted)))
        self._identifiers = question_words.identifier_parts(whole, self._is_known)

        clauses, are_questions = question_words.clauses(request, spoken)
        if parts.is_report:
            # A question in its body is not the request, but a note may still cover one in full.
            in_body, are_questions = question_words.clauses(parts.prose, spoken)
            clauses = [subject_words(line, spoken) for line in request.splitlines()]
            clauses += [words for words in in_body if are_questions and len(words) > 2]
            are_questions = False
        focus = set(chain(*clauses) if are_questions else subject_words(request, spoken))
        # Only as a month is "may" a word of the subject.
        date_words = self.time.words if self.time else []
        texts = _first(subject_words(whole, spoken), focus.union(*clauses[:_MOST_CLAUSES]))
        texts += {"may"}.intersection(date_words)
        weak = {*query_words(project), *words_only_in_paths(whole)}
        self._weigh_words(self._split(texts), set(self._split([*focus, *date_words])), weak)
        self._add_aliases(tx, request)

        # A clause that lost words to the limit would be too easy to cover.
        complete = [clause for clause in clauses if set(clause) <= set(texts)]
        everything = self._mask_of(request) | self._date_words
        self._clauses = list(map(self._mask, complete[:_MOST_CLAUSES])) or [everything]
        self._focus = self._mask(focus) | (0 if are_questions else self._date_words)
        sentences = question_words.sentences(parts.prose)[: 2 * _MOST_CLAUSES]
        self.scorer = Scorer(
            [word.weight for word in self.words],
            [everything, *self._clauses],
            list(map(self._mask_of, sentences)) if len(sentences) > 1 else [everything],
            self._mask_of(parts.prose) | everything if parts.pasted else None,
        )
        code_names = question_words.code_names(request)
        self._prepare_reading(request, texts, code_names)
        self.facts = PromptFacts(
            self._intent,
            parts.is_report,
            intents.is_conversational(request),
            bool(code_names),
            bool(self.time) or intents.asks_about_the_past(request),
            len(sentences),
            vocabulary.texts,
            everything.bit_count(),
            self._telling,
        )

    def _weigh_words(self, texts: list[str], focus: set[str], weak: set[str]) -> None:
        """Set `words`, with one for all forms of a word, under the spelling that came first."""
        if self._intent not in ("fact", "question"):
            # The number of a ticket that no note knows says nothing about the work.
            texts = [text for text in texts if not text.isdigit() or self._is_known(text)]
        shares = question_words.word_shares(texts, self._is_known)
        by_stem = {english.stems_of(text)[0]: text for text in reversed(shares)}
        kept = [text for text in shares if by_stem[english.stems_of(text)[0]] == text]
        self._places = {english.stems_of(text)[0]: place for place, text in enumerate(kept)}
        self._date_words = self._mask(self.time.words) if self.time else 0
        self.words: list[Word] = []
        self._telling = 0
        for place, text in enumerate(kept):
            forms, wording_forms = self._forms(text), self._wording_forms(text)
            holders = sum(forms.values()) + sum(wording_forms.values())
            commonness = "everyday" if text in weak else self._commonness(text, holders)
            support, rank = scoring.weight(commonness, holders, self._vocabulary.texts)
            self._telling |= (commonness != "everyday") << place
            share = shares[text]
            if self._date_words >> place & 1:
                share *= min(1.0, _DATE_WEIGHT / self._date_words.bit_count())
            weight = Weight(support * share, rank * share * (1 if text in focus else _BACKGROUND))
            self.words.append(Word(text, dict(forms), dict(wording_forms), [], weight))
        # "web socket" also matches "websocket".
        for first, second in pairwise(self.words):
            if not is_unspaced(first.text) and focus >= {first.text, second.text}:
                for word in (first, second):
                    word.forms.update(self._forms(first.text + second.text))
                    word.wording_forms.update(self._wording_forms(first.text + second.text))

    def _commonness(self, text: str, holders: int) -> scoring.WordClass:
        if not holders and text in self._foreign_words:
            return "foreign"
        is_task = self._intent == "order"
        return english.commonness_in_a_task(text) if is_task else english.commonness(text)

    def _add_aliases(self, tx: Transaction, request: str) -> None:
        """Let each alias stand for every word of its term, which may be `ci/cd` or a phrase."""
        spellings = " ".join(word.text for word in self.words)
        for term, alias in aliases.in_text(tx, f"{fold(request)}\n{spellings}"):
            own, other = subject_words(term, ()), query_words(alias)
            # "db" is within "mongodb", but is no word of that question.
            if other and all(english.stems_of(word)[0] in self._places for word in own):
                for place in bits(self._mask(own)):
                    self.words[place].aliases.append(other)

    def _prepare_reading(self, request: str, texts: list[str], code_names: list[str]) -> None:
        """Work out, once, what `read` and its neighbours look for in each note."""
        self._meanings = _meanings(self._vocabulary, self.words, self._focus)
        self._code_names = {
            name: scoring.weight("rare", count, self._vocabulary.texts).support
            for name in code_names[:_MOST_WORDS]
            if (count := self._forms(name).get(name))
        }
        self._numbers = intents.numbers_asked_about(request, self._intent, texts)
        self._asks_when = request.lstrip().lower().startswith(("when ", "how long "))
        self._version = self._mask(["version"])
        self._stems = [
            (1 << place, f" {stem}")
            for stem, place in self._places.items()
            if _is_long(stem) and self._focus >> place & 1
        ]
        self._stems += [
            (1 << place, f" {root[:_ROOT]}")
            for place, word in enumerate(self.words)
            for root in languages.stems(word.text, self._languages)
            if len(root) >= _ROOT
        ]

    @property
    def sought(self) -> Collection[str]:
        """Every indexed word that `read` looks for."""
        return self._meanings

    def read(self, words: Sequence[str], asks: bool) -> TermPositions:
        """Find the prompt's words among those of a note, which `asks` if it ends in a question."""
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
        if self._version and any(_is_versioned(words, at) for at in chain(*places.values())):
            synonyms |= self._version
        answering = (
            -1 if asks else self._asks_when and not date_phrases.TIME_WORDS.isdisjoint(words)
        )
        return TermPositions(
            len(words), places, sum(1 << word for word in places), exact, synonyms, answering
        )

    def read_wording(self, words: Sequence[str]) -> tuple[int, float]:
        """Return the prompt's words in one wording of a note, and what share of it they are."""
        shared = self._meanings.keys() & words
        mask = sum({1 << place for word in shared for place in self._meanings[word][0]})
        return mask, min(1.0, mask.bit_count() / max(1, self.count_subject_words(words)))

    def count_subject_words(self, words: Iterable[str]) -> int:
        """Return how many distinct words of a note are not grammar."""
        subject = set(words) - english.FUNCTION_WORDS
        return len(subject - languages.stop_words(self._languages) if self._languages else subject)

    def code_name_in(self, words: Sequence[str]) -> float:
        """Return the weight of the rarest name from code that a note shares with the request."""
        names = self._code_names
        return max(map(names.__getitem__, names.keys() & words), default=0.0) if names else 0.0

    def is_about_another_number(self, words: Sequence[str]) -> bool:
        """Return whether a note's words name another ticket or version than the question does."""
        return bool(self._numbers) and intents.is_about_another(self._numbers, words)

    def by_urgency(self) -> tuple[list[int], list[int]]:
        """Return the places of the words to look up: each clause's weightiest in turn; the rest."""
        known = [place for place, word in enumerate(self.words) if word.is_known()]
        known.sort(key=lambda place: -self.words[place].weight.support)
        by_clause = ([place for place in known if mask >> place & 1] for mask in self._clauses)
        turns = chain.from_iterable(zip_longest(*by_clause))
        urgent = dict.fromkeys(place for place in turns if place is not None)
        return list(urgent), [place for place in known if place not in urgent]

    def covered(self, in_text: int, nearness: float) -> int:
        """Return the words that a text holds, and those of the date if it is of about that date."""
        return in_text | self._date_words if in_text and nearness >= 0.5 else in_text

    def reason(
        self, place: int, positions: TermPositions, indexed: int, reworded: int = 0
    ) -> MatchReason:
        """Return how a text matches the question's word at this place."""
        word = self.words[place].text
        if positions.exact >> place & 1:
            return MatchReason("exact", word)
        if positions.present >> place & 1:
            return MatchReason("form", word)
        if indexed >> place & 1:
            return MatchReason("alias", word)
        return MatchReason("asked_as" if reworded >> place & 1 else "date", word)

    def spellings(self, mask: int) -> set[str]:
        """Return the indexed words that stand for these words of the prompt."""
        return set(chain(*(choice for n in bits(mask) for choice in self.words[n].choices())))

    def other_than(self, mask: int) -> tuple[str, ...]:
        """Return the words that were asked about and are not in the mask, without background."""
        return tuple(self.words[place].text for place in bits(self._focus & ~mask))

    def _is_known(self, text: str) -> bool:
        return bool(self._forms(text) or self._wording_forms(text))

    def _split(self, words: Iterable[str]) -> list[str]:
        """Replace each identifier that the store does not know whole by its parts."""
        return list(dict.fromkeys(chain(*(self._identifiers.get(w) or [w] for w in words))))

    def _mask(self, words: Iterable[str]) -> int:
        places = {self._places.get(english.stems_of(word)[0]) for word in self._split(words)}
        return sum(1 << place for place in places if place is not None)

    def _mask_of(self, text: str) -> int:
        return self._mask(subject_words(text, self._languages))


def _first(words: list[str], focus: set[str]) -> list[str]:
    """Return as many of the words as are kept, in order, preferring those in focus."""
    kept = set(sorted(words, key=lambda word: word not in focus)[:_MOST_WORDS])
    return [word for word in words if word in kept]


def _forms(
    by_stem: Forms | None, starting_with: StartingWith | None, spoken: Languages, word: str
) -> dict[str, int]:
    """Return the indexed forms of a word, and how many texts hold each."""
    forms = by_stem(english.stems_of(word)) if by_stem else {}
    if starting_with:
        forms |= languages.forms(word, spoken, starting_with)
    # "Used" must not be found in "us", nor "willing" in "will".
    return {f: n for f, n in forms.items() if f == word or f not in english.FUNCTION_WORDS}


def _is_versioned(words: Sequence[str], at: int) -> bool:
    """Return whether the word here is followed by its version, as in "Python 3.12" or "Node 20"."""
    after = next((word for word in words[at + 1 : at + 4] if word not in _BEFORE_A_VERSION), "")
    return after[:1].isdigit() and ("." in after or len(after) <= 2)


def _meanings(
    vocabulary: Vocabulary, words: Sequence[Word], focus: int
) -> dict[str, tuple[list[int], int, int]]:
    """Map each indexed word to the prompt's words that it is a form of, equals, and is akin to."""
    meanings: dict[str, tuple[list[int], int, int]] = {}
    for place, word in enumerate(words):
        for form in word.forms | word.wording_forms:
            forms, exact, synonyms = meanings.get(form, ([], 0, 0))
            meanings[form] = ([*forms, place], exact | (form == word.text) << place, synonyms)
        for relative in _relatives(vocabulary, word.text) if focus >> place & 1 else ():
            forms, exact, synonyms = meanings.get(relative, ([], 0, 0))
            meanings[relative] = (forms, exact, synonyms | 1 << place)
    return meanings


def _relatives(vocabulary: Vocabulary, word: str) -> list[str]:
    """Return a word's synonyms, the verb behind "checker", and what it may be shortened to."""
    stems = english.synonym_stems(word)
    if _is_long(word) and word.endswith(("er", "ers")):
        stems += english.stems_of(word.removesuffix("s")[:-2] + "ing")
    synonyms = list(vocabulary.forms(stems))
    ends = range(_SHORTEST_ABBREVIATION, len(word) - 2) if _is_long(word) else ()
    return synonyms + [word[:end] for end in ends if word[:end] not in english.FUNCTION_WORDS]


def _is_long(word: str) -> bool:
    return len(word) > _SHORTEST_ABBREVIATION + 1 and word.isascii() and word.isalpha()
