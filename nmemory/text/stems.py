"""Groups the inflected forms of a word. A change here changes the index, as in `words`."""

import Stemmer

# Its versions give some words different stems, so an index records the one that built it.
VERSION = str(Stemmer.version())
_english = Stemmer.Stemmer("english", 0)
# Stems a list of plain words in one call, which is much faster than `stem` for each.
stem_all = _english.stemWords


def stem(word: str) -> str:
    """Return the English stem of a folded word, or the word itself if it is not plain letters."""
    if word.isascii() and word.isalpha():
        return str(_english.stemWord(word))
    return word
