"""Grammar words and word forms in languages other than English.

The index cannot tell what language a note is in, so it keeps only English stems. Forms in another
language are found when a question is asked in it, among the indexed words that start alike.
Words are folded, as `words` gives them.
"""

import os
from collections.abc import Callable, Iterable
from functools import cache

import Stemmer

# Gives the indexed words that start with some letters, and how many texts hold each.
StartingWith = Callable[[str], dict[str, int]]

# By the name of its Snowball stemmer. None of these is English, or a term of computing.
_LATIN_GRAMMAR = {
    "dutch": "de een het hoe onze waar waarom wanneer wat welk welke worden wordt zijn",
    "french": """aux avec dans de du elle en est la le les nos notre nous pourquoi quand que quel
        quelle quelles quels qui sont une""",
    "german": """aber bei das dem den der ein eine einen fur gibt ist nicht sind und unser unsere
        von wann warum welche welchen welcher welches wer werden wie wir wird wo zu""",
    "italian": "che cosa dei della dove gli il la le nel nella perche quale quali quando sono",
    "portuguese": """como da das de esta estao foi nos nossa nosso onde para por porque quais qual
        quando que quem sao um uma""",
    "spanish": """como cual cuales cuando de donde el en esta estan hay la las los nos nuestra
        nuestro para por porque que quien una""",
}
# Each with the first and last letter of its script.
_SCRIPTS = {
    "greek": ("\u0370", "\u03ff"),
    "russian": ("\u0400", "\u04ff"),
    "armenian": ("\u0530", "\u058f"),
    "arabic": ("\u0600", "\u06ff"),
    "hindi": ("\u0900", "\u097f"),
    "tamil": ("\u0b80", "\u0bff"),
}
_SCRIPT_GRAMMAR = """
    а без бы был была были было в во вы где да для до если есть же за зачем и из или их к как
    какая какие каким каких какое какой каком какую когда кто куда ли мне можно мы на надо нам
    нас наш наша наше наши не нет но нужно о об он она они оно от откуда по пожалуйста почему
    при про с сколько со у чем через что чтобы это этот я
    де коли чи чому що як яка який які
    απο γιατι για ειναι η και με να ο οι ποια ποιο ποιοσ ποτε που πωσ σε στη στην στο τα τη την τησ
    τι το τον του των
    الى التي الذي اين اي على عن في كم كيف لماذا ما ماذا متى من هذا هذه هل هو هي
    और कब कहाँ कहां का कितना कितने की के कैसे को कौन क्या क्यों पर में से हम है हैं
"""
GRAMMAR = " ".join((*_LATIN_GRAMMAR.values(), _SCRIPT_GRAMMAR))

# The article, "and", "with" and "for" are written as part of an Arabic word.
_ARABIC_PREFIXES = ("", "ال", "و", "وال", "ب", "بال", "ل", "لل")
_SHORTEST_START = 3


def in_latin_script(words: Iterable[str], is_grammar: Callable[[str], bool]) -> str | None:
    """The language of a text's grammar words, if most of them are in one that is not English."""
    grammar = set(filter(is_grammar, words))
    found = {name: len(grammar.intersection(own.split())) for name, own in _LATIN_GRAMMAR.items()}
    best = max(found, key=found.__getitem__)
    return best if 2 * found[best] > len(grammar) else None


def stem(word: str, latin: str | None) -> str | None:
    """Its stem by its script, or else in the language `latin`. None if it has no such language."""
    language = _language_of(word, latin)
    if language == "arabic" and len(word) > 4:
        # The stemmer cuts a word otherwise once it has the article.
        word = word.removeprefix(_ARABIC_PREFIXES[1])
    return str(_stemmer(language).stemWord(word)) if language else None


def forms(word: str, latin: str | None, starting_with: StartingWith) -> dict[str, int]:
    """The indexed words that share a word's stem."""
    own = stem(word, latin)
    if own is None:
        return {}
    if _language_of(word, latin) == "arabic":
        starts = [prefix + own[:_SHORTEST_START] for prefix in _ARABIC_PREFIXES]
    else:
        starts = [os.path.commonprefix((word, own))]  # noqa: RUF071
    if len(starts[0]) < _SHORTEST_START:
        return {}
    alike = (each for start in starts for each in starting_with(start).items())
    return {form: holders for form, holders in alike if stem(form, latin) == own}


def _language_of(word: str, latin: str | None) -> str | None:
    if word.isascii():
        return latin if word.isalpha() else None
    return next(
        (name for name, (first, last) in _SCRIPTS.items() if first <= word[0] <= last), None
    )


@cache
def _stemmer(language: str) -> Stemmer.Stemmer:
    return Stemmer.Stemmer(language, 0)
