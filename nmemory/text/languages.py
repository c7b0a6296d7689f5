"""Tells a text's language by its stop words, and finds word forms in languages other than English.

The index cannot tell what language a note is in, so it keeps only English stems. Forms in another
language are found when a question is asked in it, among the indexed words that start alike.
The stop words are those of Stopwords ISO, and the stemmers are Snowball's.
"""

import json
import os
import re
import unicodedata
from collections.abc import Callable
from functools import cache, lru_cache
from importlib.machinery import PathFinder

import Stemmer

from nmemory.text import english
from nmemory.text.words import is_unspaced, query_words

# Returns the indexed words that start with some letters, and how many texts hold each.
StartingWith = Callable[[str], dict[str, int]]
# The ISO 639-1 codes of the languages that a text may be in. It is empty for English.
Languages = tuple[str, ...]

# The languages with a stemmer and Latin letters. Serbian's stemmer also reads Croatian.
_IN_LATIN = "ca cs da de eo es et eu fi fr ga hr hu id it lt nl no pl pt ro st sv tr"
# The first and last letter of each other script, and its languages, the commonest first.
_OTHER_SCRIPTS = {
    ("\u0370", "\u03ff"): "el",
    ("\u0400", "\u04ff"): "ru sr uk bg",
    ("\u0530", "\u058f"): "hy",
    ("\u0590", "\u05ff"): "he yi",
    ("\u0600", "\u06ff"): "ar fa ur",
    ("\u0900", "\u097f"): "hi ne mr",
    ("\u0b80", "\u0bff"): "ta",
}
# Related languages share stop words, so a short text may fit several equally well.
_MOST_LANGUAGES = 3
# The article, "and", "with" and "for" are written as part of an Arabic word.
_ARABIC_PREFIXES = ("", "ال", "و", "وال", "ب", "بال", "ل", "لل")
_SHORTEST_START = 3


@lru_cache(maxsize=64)
def languages_of(text: str) -> Languages:
    """Return the languages whose stop words a text has most of, or none if it seems English."""
    words = [word for word in query_words(text) if word[0].isalpha() and not is_unspaced(word)]
    for (first, last), codes in _OTHER_SCRIPTS.items() if not text.isascii() else ():
        if any(first <= word[0] <= last for word in words):
            return _best_fitting(codes.split(), text, 0)[:1]
    telling = [word for word in words if word not in english.FUNCTION_WORDS]
    unknown = sum(english.commonness(word) == "rare" for word in telling)
    # Most English is told here, before any list is read.
    if 2 * unknown <= len(words) or len(words) < (3 if text.isascii() else 2):
        return ()
    english_hits = len(words) - len(telling)
    # One stop word may be an abbreviation, such as "os", unless accents show another language.
    least = max(english_hits + 1, 2 if text.isascii() else 1)
    return _best_fitting(_IN_LATIN.split(), text, least)[:_MOST_LANGUAGES]


@cache
def grammar_words(languages: Languages) -> frozenset[str]:
    """Return the stop words of English and these languages, in lower case without accents."""
    listed = (word for language in languages for word in _stop_words().get(language, ()))
    # Some lists hold digits and single Latin letters, which may be the subject of a question.
    folded = (word for word in query_words(" ".join(listed)) if len(word) > 1 or not word.isascii())
    return english.FUNCTION_WORDS.union(folded)


def stems(word: str, languages: Languages) -> list[str]:
    """Return a word's stem in each of these languages that has a stemmer."""
    if "ar" in languages and len(word) > 4:
        # The stemmer cuts a word otherwise once it has the article.
        word = word.removeprefix(_ARABIC_PREFIXES[1])
    return [stemmer.stemWord(word) for stemmer in map(_stemmer, languages) if stemmer]


def forms(word: str, languages: Languages, starting_with: StartingWith) -> dict[str, int]:
    """Return the indexed words that share a word's stem, and how many texts hold each."""
    found: dict[str, int] = {}
    for language in languages:
        for stem in stems(word, (language,)):
            if language == "ar":
                starts = [prefix + stem[:_SHORTEST_START] for prefix in _ARABIC_PREFIXES]
            else:
                starts = [os.path.commonprefix((word, stem))]  # noqa: RUF071
            for start in starts if len(starts[0]) >= _SHORTEST_START else ():
                alike = starting_with(start)
                found |= {form: alike[form] for form in alike if stem in stems(form, (language,))}
    return found


def _best_fitting(codes: list[str], text: str, least: int) -> Languages:
    """Return the languages with the most stop words in a text, if they have at least `least`."""
    # Words are compared as they are spelled, since folding every list would slow the hook.
    spelled = re.sub(r"[ -@[-`{-¿’]", " ", unicodedata.normalize("NFC", text.lower())).split()
    words = {word for word in spelled if len(word) > 1 or not word.isascii()}
    hits = {code: len(words.intersection(_stop_words().get(code, ()))) for code in codes}
    most = max(hits.values())
    return tuple(code for code in codes if hits[code] == most >= least)


@cache
def _stop_words() -> dict[str, list[str]]:
    """Return stop words by language from stopwordsiso's file, since importing it is slow."""
    spec = PathFinder.find_spec("stopwordsiso")
    assert spec and spec.origin
    with open(os.path.join(os.path.dirname(spec.origin), "stopwords-iso.json"), "rb") as file:
        return dict(json.load(file))


@cache
def _stemmer(language: str) -> Stemmer.Stemmer | None:
    try:
        return Stemmer.Stemmer({"hr": "sr", "uk": "ru", "bg": "ru"}.get(language, language), 0)
    except KeyError:
        # Snowball has none for it, or an older PyStemmer lacks it.
        return None
