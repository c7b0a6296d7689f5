"""Tells a generated string, such as `Xk9fQ2mLp7Zr`, from one that a person would write.

Entropy cannot do this for short strings: `getUserById` repeats as few characters as a password
does. What differs is which characters stand next to each other.
"""

import re
from functools import lru_cache
from itertools import pairwise

from nmemory.text.patterns import compiled

# The 250 commonest letter pairs in the words of Python's standard library, as a letter and those
# that follow it. They make up 96% of the pairs there, and 37% of the pairs in random letters.
_FOLLOWERS = """
    a:bcdgiklmnprstuvy b:aeijlorsuy c:acehiklortu d:adeilosu e:acdefgilmnpqrstvwxy f:aefilortu
    g:aehilnrsu h:aeiort i:abcdefglmnoprstvxz j:e k:eis l:adeilostuy m:abeimopsu
    n:acdefgiklnostuvy o:bcdfgiklmnoprstuvw p:aeiloprstuy q:u r:acdegikmnorstuy s:acehilopstuy
    t:acdehiloprstuwy u:abcefgilmnprst v:aei w:aehinor x:ceipt y:pst z:e
"""
_COMMON_PAIRS = {entry[0] + second for entry in _FOLLOWERS.split() for second in entry[2:]}
# Names, paths and calls are full of these. Any other symbol inside a word is unusual.
_JOINERS = "_-./:()[],'\""
_JUDGED_CHARACTERS = 64
_SHORTEST = 8
# Twelve random letters and digits score about 20, and a name in code mostly below 0.
_RANDOM_FROM = 6

# Hexadecimal digits, perhaps grouped as in a UUID. As likely a hash or an id as a secret.
_HEXADECIMAL = (
    r"(?:0x)? (?=[^a-fA-F]*+[a-fA-F]) (?=\D*+\d) [0-9a-fA-F]{4,}+ (?>(?:-[0-9a-fA-F]{4,}+)*)"
)
# Words and numbers in a row, as in `AES-256-GCM`, `cfg.db.pwd` and `tls_v2`.
_PART = r"""
    (?: (?:[a-z]{1,12}+ | [A-Z]{1,12}+ | [A-Z][a-z]{1,12}+) (?>(?:\d{1,4}+[a-z]?+)?)
      | \d++[A-Za-z]?+ )
"""
_COMPOUND_NAME = rf"{_PART} (?>(?: [-_./:]{{1,2}}+ {_PART} )+)"

# A word in capitals among others, as in `self.MAX_SIZE`.
_CAPITALS = r"(?<![A-Za-z0-9]) [A-Z]{3,}+ (?![a-z])"
# For `bytes.translate`: each small letter becomes `a`, each capital `A`, and each digit `0`.
_SORTS = bytes.maketrans(
    b"bcdefghijklmnopqrstuvwxyz" + b"BCDEFGHIJKLMNOPQRSTUVWXYZ" + b"123456789",
    b"a" * 25 + b"A" * 25 + b"0" * 9,
)
# Each pattern starts with one plain character, since `re` skips to those quickly.
_IN_LONG_WORD = rb"(?: (?<=\S{7}) | (?=\S{6}) | (?<=\S{4})(?=\S{2}) )"
_DIGIT_BY_LETTER = re.compile(
    rb"""0 (?: (?=[aA])
             | (?<=[aA]0) (?!0*+[._/-][aA]{2})      # but not `module2.py`
             | (?<=[aA][!\#-&*;<>-@^|]0) )          # with a symbol between
    """
    + _IN_LONG_WORD,
    re.VERBOSE,
)
_STRAY_CAPITAL = re.compile(
    rb"A (?: (?<=aA)a?A | (?<=AA)a{1,3}A | (?<=[aA][!\#-&*+;>-@^{|~]A) )" + _IN_LONG_WORD,
    re.VERBOSE,
)


def may_hold_random(text: str) -> bool:
    """A quick test that spares most sentences a closer look.

    Nearly every generated string or chosen password is a long word with a digit beside a letter,
    or with capitals where camelCase would put none.
    """
    sorts = text.encode("ascii", "replace").translate(_SORTS)
    return (_DIGIT_BY_LETTER.search(sorts) or _STRAY_CAPITAL.search(sorts)) is not None


def is_word(letters: str) -> bool:
    """Whether it could be pronounced: at most one pair of letters in four is rare."""
    pairs = list(filter(str.isalpha, map("".join, pairwise(letters.lower()))))
    return 4 * sum(pair not in _COMMON_PAIRS for pair in pairs) <= len(pairs)


def is_hexadecimal(value: str) -> bool:
    return compiled(_HEXADECIMAL).fullmatch(value) is not None


def is_compound_name(value: str) -> bool:
    return compiled(_COMPOUND_NAME).fullmatch(value) is not None


def looks_random(value: str) -> bool:
    if len(value) < _SHORTEST or " " in value:
        return False
    if is_hexadecimal(value):
        return True
    # A long generated string may fall into parts by chance, but its parts are then no words.
    needed = 4 * _RANDOM_FROM if is_compound_name(value) else _RANDOM_FROM
    return _score(value[:_JUDGED_CHARACTERS]) >= needed


@lru_cache(maxsize=256)
def _score(value: str) -> int:
    """Each pair of neighbours adds to the score if it is rare in writing, and takes off if not."""
    value = value.lower() if value.isupper() else compiled(_CAPITALS).sub(_lower_if_word, value)
    return sum(_pair_score(first, second) for first, second in pairwise(value))


def _lower_if_word(capitals: re.Match[str]) -> str:
    return capitals[0].lower() if is_word(capitals[0]) else capitals[0]


def _pair_score(first: str, second: str) -> int:
    if not (first.isascii() and second.isascii()):
        return -1
    if not second.isalnum():
        return 0 if second in _JOINERS or first == second else 2
    if not first.isalnum():
        return 0 if first in _JOINERS else 1
    if first.isdigit() or second.isdigit():
        # A number mostly ends a word, so a letter after it says more than a letter before it.
        return 4 if second.isalpha() else 2 if first.isalpha() else 0
    is_common = (first + second).lower() in _COMMON_PAIRS
    if second.isupper():
        return 1 if is_common or first.islower() else 2
    if first.isupper():
        return -1 if is_common else 3
    return -2 if is_common else 2
