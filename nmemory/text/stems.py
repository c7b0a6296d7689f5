"""Groups the inflected forms of a word. A change here changes the index, as in `words`."""

import Stemmer

_english = Stemmer.Stemmer("english", 0)


def stem(word: str) -> str:
    """What a folded word shares with its other forms. Only plain English words have any."""
    if word.isascii() and word.isalpha():
        return str(_english.stemWord(word))
    return word
