"""Splits text into words and gives their stems, for the index, queries and similarity alike.

A word is folded (NFKC, case, accents) and holds only letters, digits and `+#.`, so it can be quoted
into an FTS5 query as it is. A change to `index_words` or `stem` changes the index: raise
`store.schema.INDEX_VERSION` with it.
"""

import re
import unicodedata
from functools import cache, lru_cache
from itertools import chain, pairwise

import Stemmer

# Scripts written without spaces: Thai, Lao, Myanmar, Khmer, kana, Han and Hangul.
_UNSPACED = (
    "\u0e01-\u0e3a\u0e40-\u0e4e\u0e81-\u0ecd\u1000-\u103f\u1780-\u17d3\u3005\u3041-\u3096"
    "\u30a1-\u30fa\u30fc\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7a3\U00020000-\U000323af"
)
# Indic vowel signs belong to their word, though `\w` leaves them out.
_INDIC = "\u0900-\u0963\u0966-\u0dff"
# What stays on the end of an identifier: the dots of a version, or the sign of C++ and C#.
_TAIL = r"(?a:(?>(?:(?<=\d)\.\d+)+)|(?<=[A-Za-z])\+\+(?![A-Za-z+])|(?<=\b[A-Za-z])#(?![\w#]))?"
_ASCII_CHUNK = r"(?a)\w+" + _TAIL
_CAMEL_JOINT = r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z0-9])(?=[A-Z][a-z]{2})"
_VERSIONED = r"(.*[^0-9.])([0-9]+(?:\.[0-9]+)+)"
_PLAIN_LETTERS = str.maketrans("øłıđħ", "olidh")
# Arabic is often typed without the hamza, and may be stretched with a tatweel.
_WITHOUT_HAMZA = str.maketrans(
    "\u0622\u0623\u0625\u0671\u0624\u0626", "\u0627" * 4 + "\u0648\u064a", "\u0640"
)
# FTS5 cuts longer tokens, and nobody searches for more of a blob than its start.
_LONGEST_WORD = 128

# Each pattern is compiled on first use. Those over Unicode ranges take milliseconds.
_compiled = cache(re.compile)
_UNSPACED_RUN = f"[{_UNSPACED}]+"
_UNICODE_CHUNK = f"{_UNSPACED_RUN}|(?>(?:[^\\W{_UNSPACED}]|[{_INDIC}])+){_TAIL}"
# Accents, Hebrew and Arabic vowel points, and invisible joiners, but not the accent of й.
_ACCENTS = "(?!(?<=[иИ])\u0306)[\u0300-\u036f\u05b0-\u05bd\u064b-\u0652\u00ad\u200c\u200d\u2060]"

# Its versions give some words different stems, so an index records the one that built it.
STEMMER_VERSION = str(Stemmer.version())
_english = Stemmer.Stemmer("english", 0)
# Stems a list of plain words in one call, which is much faster than `stem` for each.
stem_all = _english.stemWords


def fold(text: str) -> str:
    """Return the text trimmed, in lower case, without accents and in Unicode's plain forms."""
    return _lower(_unaccented(text)).strip()


def index_words(text: str) -> list[str]:
    """List every word a text can be found by, in order: an identifier whole, then its parts."""
    return list(chain.from_iterable(map(_index_forms, _chunks(text))))


def query_words(text: str) -> list[str]:
    """Split a query into distinct normalized words, cutting at underscores but not camelCase."""
    return list(dict.fromkeys(chain.from_iterable(map(_query_forms, _chunks(text)))))


def plain_words(text: str) -> list[str]:
    """List a text's words in lower case, without accents, and with identifiers left whole."""
    if text.isascii():
        return _chunks(text.lower())
    parts = (chunk if is_unspaced(chunk) else [_lower(chunk)] for chunk in _chunks(text))
    return list(chain.from_iterable(parts))


def is_unspaced(word: str) -> bool:
    """Return whether a word is in a script written without spaces, such as Chinese or Thai."""
    return not word.isascii() and _compiled(_UNSPACED_RUN).match(word) is not None


def _chunks(text: str) -> list[str]:
    if text.isascii():
        return _compiled(_ASCII_CHUNK).findall(text)
    return _compiled(_UNICODE_CHUNK).findall(_unaccented(text))


@lru_cache(maxsize=1 << 16)
def _index_forms(chunk: str) -> tuple[str, ...]:
    if is_unspaced(chunk):
        return (*chunk, *_pairs(chunk))
    pieces = [piece for piece in chunk.split("_") if piece]
    words = [_word("".join(pieces))] if len(pieces) > 1 else []
    for piece in pieces:
        words.append(_word(piece))
        parts = _parts(piece)
        if len(parts) > 1:
            words += map(_word, parts)
    return tuple(words)


def _query_forms(chunk: str) -> list[str]:
    if is_unspaced(chunk):
        return _pairs(chunk) or [chunk]
    return [_word(piece) for piece in chunk.split("_") if piece]


def _parts(piece: str) -> list[str]:
    """Split `parseConfig` into parse and Config, and `python3.11` into python and 3.11."""
    versioned = "." in piece and _compiled(_VERSIONED).fullmatch(piece)
    if versioned and versioned[1] not in ("v", "V"):
        return [*_compiled(_CAMEL_JOINT).split(versioned[1]), versioned[2]]
    return [piece] if piece.islower() else _compiled(_CAMEL_JOINT).split(piece)


def _word(piece: str) -> str:
    word = _lower(piece)[:_LONGEST_WORD]
    if not word.isascii():
        word = word.translate(_WITHOUT_HAMZA) or word
    # v1.2.3 and 1.2.3 name the same version.
    if "." in word and word[0] == "v" and word[1].isdigit():
        return word[1:]
    return word


def _pairs(run: str) -> list[str]:
    return [first + second for first, second in pairwise(run)]


def _lower(text: str) -> str:
    return text.lower() if text.isascii() else text.casefold().translate(_PLAIN_LETTERS)


def _unaccented(text: str) -> str:
    if text.isascii():
        return text
    # NFKD would spell ™ as letters and glue them to the word before.
    decomposed = unicodedata.normalize("NFKD", text.replace("™", " "))
    return unicodedata.normalize("NFC", _compiled(_ACCENTS).sub("", decomposed))


def stem(word: str) -> str:
    """Return the English stem of a lower-case word, or the word if it is not all ASCII letters."""
    return str(_english.stemWord(word)) if word.isascii() and word.isalpha() else word
