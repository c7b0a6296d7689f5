"""Parses a prompt for one store: its words, the forms that they have there, and their weights."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from itertools import chain, compress, pairwise, zip_longest
from typing import NamedTuple

from nmemory.recall.lanes.lane import MatchReason, ReasonKind
from nmemory.recall.question import prompt_parts, question_words, scoring
from nmemory.recall.question.question_words import subject_words
from nmemory.recall.question.scoring import Scorer, TermPositions, Weight, bits
from nmemory.store import aliases, index, labels, search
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
# A word is akin to a longer one that starts with it, if it has this many letters.
_ROOT = 5
# What may stand between a name and its version: "react to 19.0", "Node.js 20".
_BEFORE_A_VERSION = frozenset(("at", "from", "is", "js", "pinned", "to"))
_CONVERSATIONAL = frozenset(("i", "me", "my", "we", "us", "our", "you", "the", "please"))
_PAST = frozenset(("did", "was", "were", "had", "already", "earlier", "last", "ever", "happened"))


class WordIndex(NamedTuple):
    """Looks up indexed words by their stems or their start, with how many texts hold each."""

    by_stems: Callable[[Iterable[str]], dict[str, int]]
    starting_with: StartingWith = lambda start: {}


class Vocabulary(NamedTuple):
    """Word indexes of the notes' texts and of the questions they answer, and the note count."""

    texts: int
    of_texts: list[WordIndex]
    of_wordings: list[WordIndex]

    @classmethod
    def of_notes(cls, stores: Sequence[Transaction]) -> "Vocabulary":
        """Return the combined word indexes and note count of several stores."""
        of_texts, of_wordings = [], []
        for tx in stores:
            forms, starting_with = partial(index.forms, tx), partial(index.starting_with, tx)
            of_texts.append(WordIndex(forms, starting_with))
            if labels.any_wordings(tx):
                forms = partial(forms, table="wording_forms")
                of_wordings.append(WordIndex(forms, partial(starting_with, table="wording_search")))
        return cls(sum(map(search.live_count, stores)), of_texts, of_wordings)


class Word(NamedTuple):
    """One word of a prompt, with its forms in the store and its weight."""

    text: str
    # The indexed words that match it, and how many notes hold each.
    forms: dict[str, int]
    wording_forms: dict[str, int]
    aliases: list[Words]
    weight: Weight

    def choices(self) -> list[Words]:
        """List the ways to match this word: each of its forms, and each alias's words."""
        return [*zip(self.forms), *self.aliases]


class ParsedQuestion:
    """A prompt parsed for search: its intent, dates and weighted words. Word sets are bit masks.

    The words of `project` and of file names count as everyday ones, since any trace holds them.
    """

    def __init__(
        self, tx: Transaction, prompt: str, now: int, vocabulary: Vocabulary, project: str = ""
    ) -> None:
        request, prose, pasted, is_report = prompt_parts.split_prompt(prompt)
        whole = "\n".join(dict.fromkeys((request, prose, pasted)))
        self.vocabulary, self._request, self.is_report = vocabulary, request, is_report
        self._languages = spoken = languages.languages_of(request)
        self._forms = cache(partial(_forms, vocabulary.of_texts, spoken))
        self._wording_forms = cache(partial(_forms, vocabulary.of_wordings, spoken))
        self._identifiers = question_words.identifier_parts(whole, self._is_known)
        self.intent = prompt_parts.intent_of(request.partition("\n")[0] if is_report else request)
        self.is_question = self.intent in ("fact", "question") and not is_report
        self.time = question_words.named_time(request, now)
        date_words = self.time.words if self.time else []

        if is_report:
            clauses, ask = [subject_words(line, spoken) for line in request.splitlines()], False
        else:
            clauses, ask = prompt_parts.clauses(request, spoken)
        focus = set(chain(*clauses) if ask else subject_words(request, spoken))
        texts = _first(subject_words(whole, spoken), focus.union(*clauses[:_MOST_CLAUSES]))
        # Only as a month is "may" a word of the subject.
        texts += {"may"}.intersection(date_words)
        weak = {*query_words(project), *words_only_in_paths(prompt)}
        self._weigh_words(self._split(texts), set(self._split([*focus, *date_words])), weak)
        self._add_aliases(tx)
        self._date_words = self._mask(date_words)
        self._focus = self._mask(focus) | (0 if ask else self._date_words)
        self._prepare_reading()

        # A clause that lost words to the limit would be too easy to cover.
        complete = [clause for clause in clauses if set(clause) <= set(texts)]
        everything = self._mask_of(request) | self._date_words
        self._clauses = list(map(self._mask, complete[:_MOST_CLAUSES])) or [everything]
        sentences = prompt_parts.sentences(prose)[: 2 * _MOST_CLAUSES]
        self.scorer = Scorer(
            [word.weight for word in self.words],
            [everything, *self._clauses],
            list(map(self._mask_of, sentences)) if len(sentences) > 1 else [everything],
            self._mask_of(prose) | everything if pasted else -1,
        )
        self.numbers = question_words.numbers_asked_about(request, self.intent)
        questions = " ".join(filter(prompt_parts.asks, prompt_parts.sentences(request)))
        self.asks_about_the_past = bool(self.time or _PAST.intersection(query_words(questions)))
        # A title or a list of keywords leaves out "I", "we", "you" and "the".
        self.is_conversational = not _CONVERSATIONAL.isdisjoint(query_words(request))
        self.sentence_count, self.request_words = len(sentences), everything.bit_count()

    def _weigh_words(self, texts: list[str], focus: set[str], weak: set[str]) -> None:
        """List the prompt's words, one per stem, each with its inflections and rarity weight."""
        if self.intent not in ("fact", "question"):
            # The number of a ticket that no note knows says nothing about the work.
            texts = [text for text in texts if not text.isdigit() or self._is_known(text)]
        self.words: list[Word] = []
        self._places: dict[str, int] = {}
        # The words that are not everyday ones.
        self.telling = 0
        for text, share in question_words.word_shares(texts, self._is_known).items():
            place = len(self.words)
            if self._places.setdefault(english.stems_of(text)[0], place) != place:
                continue
            forms, wording_forms = self._forms(text), self._wording_forms(text)
            holders = sum(forms.values()) + sum(wording_forms.values())
            commonness = "everyday" if text in weak else self._commonness(text, holders)
            self.telling |= (commonness != "everyday") << place
            support, rank = scoring.weight(commonness, holders, self.vocabulary.texts)
            weight = Weight(support * share, rank * share * (1 if text in focus else _BACKGROUND))
            self.words.append(Word(text, dict(forms), dict(wording_forms), [], weight))
        # "web socket" also matches "websocket".
        for first, second in pairwise(self.words):
            if not is_unspaced(first.text) and focus >= {first.text, second.text}:
                for word in (first, second):
                    word.forms.update(self._forms(first.text + second.text))
                    word.wording_forms.update(self._wording_forms(first.text + second.text))

    def _commonness(self, text: str, holders: int) -> scoring.WordClass:
        if self._languages and not holders:
            # Words in lower case are no names, and no list says how common they are.
            in_lower_case = filter(str.islower, self._request.split())
            if text in query_words(" ".join(in_lower_case)):
                return "foreign"
        return english.commonness(text, in_a_task=self.intent == "order")

    def _add_aliases(self, tx: Transaction) -> None:
        """Attach the stored aliases of the prompt's terms to each word of those terms."""
        spellings = " ".join(word.text for word in self.words)
        for term, alias in aliases.in_text(tx, f"{fold(self._request)}\n{spellings}"):
            own, other = subject_words(term, ()), query_words(alias)
            # "db" is within "mongodb", but is no word of that question.
            if other and all(english.stems_of(word)[0] in self._places for word in own):
                for place in bits(self._mask(own)):
                    self.words[place].aliases.append(other)

    def _prepare_reading(self) -> None:
        # The places of the prompt's words that an indexed word is a form of, and is akin to.
        self.sought: dict[str, list[int]] = defaultdict(list)
        self._akin: dict[str, int] = defaultdict(int)
        self._roots: list[tuple[int, str]] = []
        for place, word in enumerate(self.words):
            for form in word.forms | word.wording_forms:
                self.sought[form].append(place)
            roots = [stem[:_ROOT] for stem in languages.stems(word.text, self._languages)]
            if self._focus >> place & 1:
                roots += filter(str.isalpha, english.stems_of(word.text)[:1])
                for relative in self._relatives(word.text):
                    self._akin[relative] |= 1 << place
            self._roots += [(1 << place, f" {root}") for root in roots if len(root) >= _ROOT]
        self._version = self._mask(["version"])
        # The weight of each name from code in the request, such as `PoolTimeout`.
        self.code_names: dict[str, float] = {}
        for name in question_words.code_names(self._request)[:_MOST_WORDS]:
            holders = self._forms(name).get(name, 0)
            self.code_names[name] = scoring.weight("rare", holders, self.vocabulary.texts).support

    def _relatives(self, word: str) -> list[str]:
        """Return a word's synonyms, its verb ("check" for "checker") and its abbreviations."""
        stems = english.synonym_stems(word)
        if len(word) >= _ROOT and word.endswith(("er", "ers")):
            stems += english.stems_of(word.removesuffix("s")[:-2] + "ing")
        synonyms = [form for known in self.vocabulary.of_texts for form in known.by_stems(stems)]
        ends = range(3, len(word) - 2) if word.isascii() and word.isalpha() else ()
        return synonyms + [word[:end] for end in ends if word[:end] not in english.FUNCTION_WORDS]

    def read(self, words: Sequence[str], length: int) -> TermPositions:
        """Return where a note has the prompt's words, and which of them it has a synonym of."""
        places: dict[int, list[int]] = {}
        exact = 0
        for place in compress(range(len(words)), map(self.sought.__contains__, words)):
            for asked in self.sought[words[place]]:
                places.setdefault(asked, []).append(place)
                exact |= (words[place] == self.words[asked].text) << asked
        joined = " " + " ".join(words)
        akin = sum({bit for bit, root in self._roots if root in joined})
        for relative in self._akin.keys() & words:
            akin |= self._akin[relative]
        if self._version and any(_is_versioned(words, at) for at in chain(*places.values())):
            akin |= self._version
        return TermPositions(length, places, sum(1 << word for word in places), exact, akin)

    def count_subject_words(self, words: Iterable[str]) -> int:
        """Return how many distinct words there are, not counting stop words."""
        return len(set(words) - languages.grammar_words(self._languages))

    def by_urgency(self) -> tuple[list[int], list[int]]:
        """Return the positions of the prompt's main words, then of its background words."""
        known = [n for n, word in enumerate(self.words) if word.choices() or word.wording_forms]
        known.sort(key=lambda place: -self.words[place].weight.support)
        by_clause = ([place for place in known if mask >> place & 1] for mask in self._clauses)
        turns = chain.from_iterable(zip_longest(*by_clause))
        urgent = dict.fromkeys(place for place in turns if place is not None)
        return list(urgent), [place for place in known if place not in urgent]

    def covered(self, in_text: int, nearness: float) -> int:
        """Return a bit mask of matched words, adding "in March" for a note from about then."""
        return in_text | self._date_words if in_text and nearness >= 0.5 else in_text

    def reasons(
        self, covered: int, positions: TermPositions, indexed: int, reworded: int = 0
    ) -> list[MatchReason]:
        """List the words that a note matched, each with how, such as exactly or by an alias."""
        ways: dict[ReasonKind, int] = {"exact": positions.exact, "form": positions.present}
        ways |= {"alias": indexed, "asked_as": reworded, "date": covered}
        reasons = []
        for place in bits(covered):
            closest = next(kind for kind, mask in ways.items() if mask >> place & 1)
            reasons.append(MatchReason(closest, self.words[place].text))
        return reasons

    def spellings(self, mask: int) -> set[str]:
        """Return the indexed forms and aliases of the prompt's words that are in a bit mask."""
        return set(chain(*(choice for n in bits(mask) for choice in self.words[n].choices())))

    def other_than(self, mask: int) -> tuple[str, ...]:
        """Return the main words of the question that are not in a bit mask of matched words."""
        return tuple(self.words[place].text for place in bits(self._focus & ~mask))

    def _is_known(self, text: str) -> bool:
        return bool(self._forms(text) or self._wording_forms(text))

    def _split(self, words: Iterable[str]) -> list[str]:
        """Replace each camelCase name that no note contains with its parts."""
        return list(dict.fromkeys(chain(*(self._identifiers.get(w) or [w] for w in words))))

    def _mask(self, words: Iterable[str]) -> int:
        places = {self._places.get(english.stems_of(word)[0]) for word in self._split(words)}
        return sum(1 << place for place in places if place is not None)

    def _mask_of(self, text: str) -> int:
        return self._mask(subject_words(text, self._languages))


def _first(words: list[str], focus: set[str]) -> list[str]:
    """Shorten a long prompt's word list, dropping the words outside its request first."""
    kept = set(sorted(words, key=lambda word: word not in focus)[:_MOST_WORDS])
    return [word for word in words if word in kept]


def _forms(indexes: list[WordIndex], spoken: Languages, word: str) -> dict[str, int]:
    forms: Counter[str] = Counter()
    for by_stems, starting_with in indexes:
        in_english = by_stems(english.stems_of(word))
        forms.update(in_english | languages.forms(word, spoken, starting_with))
    # "Used" must not be found in "us", nor "willing" in "will".
    return {f: n for f, n in forms.items() if f == word or f not in english.FUNCTION_WORDS}


def _is_versioned(words: Sequence[str], at: int) -> bool:
    """Return whether the word here is followed by its version, as in "Python 3.12" or "Node 20"."""
    after = next((word for word in words[at + 1 : at + 4] if word not in _BEFORE_A_VERSION), "")
    return after[:1].isdigit() and ("." in after or len(after) <= 2)
