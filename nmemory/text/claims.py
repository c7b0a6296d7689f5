"""Tells when two notes make the same claim but for one value or a negation.

The rule is narrow on purpose. Notes that differ in a name, such as staging and production, are
about different things; notes that differ in two values are rows of a table.
"""

import re
from collections.abc import Iterator, Sequence, Set
from typing import NamedTuple

from nmemory.text.english import FUNCTION_WORDS, commonness, stems_of
from nmemory.text.words import fold, is_unspaced, query_words

# Longer texts make many claims, and one changed value says little about the whole.
LONGEST = 1_000

_NEGATION = (
    r"\b(?:not|no|never|cannot|without|dont|doesnt)\b|\b\w+n['’]t\b"
    "|[不没未别勿]|禁止|ない|ません"
)
_NEGATING_CHARACTERS = "不没未别勿禁止ないません"
_NUMBER = r"(?<![a-z0-9_])v?([0-9]+(?:[.,:/-][0-9]+)*)"
# A number after one of these, or a date that opens a note, is a name and not a value.
_NUMBERED = (
    r"(?:#|\b(?:bug|case|chapter|day|entry|fact|issue|item|line|note|number|part|phase|pr|row|rule"
    r"|step|task|ticket)\W{1,2})[0-9]+|\A\W*[0-9]{4}-[0-9T:-]+"
)
_UNITS = """
    b byte bytes d day days gb gib h hour hours hr kb kib m mb mib millisecond milliseconds min mins
    minute minutes month months ms percent s sec second seconds secs tb week weeks year years
"""
_NAMED_VALUES = """
    true false enabled disabled allowed forbidden required optional hourly daily nightly weekly
    monthly monday tuesday wednesday thursday friday saturday sunday mondays tuesdays wednesdays
    thursdays fridays saturdays sundays two three four five six seven eight nine ten
"""
_VALUE_WORDS = frozenset(f"{_UNITS}{_NAMED_VALUES}".split())
# What ends "the default branch is main" or "migrations use alembic" is a value too.
_LAST_WORD = r"(?:\b(is|are|uses?|to|in|on|with)\s|[:=])\s*[`'\"]?([^\W\d][\w+#./-]*?)[`'\".!\s]*\Z"


class Claim(NamedTuple):
    # The words of the subject, by their stems.
    subject: dict[str, str]
    values: tuple[str, ...]
    # What the note ends in, where that may be a value in words.
    last: str | None
    negated: bool


def telling_words(words: Sequence[str]) -> Iterator[str]:
    """Indexed words of a note, longest first, of which any note in conflict with it has a form."""
    # The last word may be the value.
    longest_first = sorted(dict.fromkeys(words[:-1] or words), key=len, reverse=True)
    spare, any_telling = None, False
    for word in longest_first:
        # Unspaced script goes by character, since a pair may straddle a negation.
        is_pair = is_unspaced(word) and (len(word) > 1 or word in _NEGATING_CHARACTERS)
        if is_pair or not word.isalpha() or word in FUNCTION_WORDS or word in _VALUE_WORDS:
            continue
        if commonness(word) == "everyday":
            spare = spare or word
        else:
            any_telling = True
            yield word
    if spare and not any_telling:
        yield spare


def could_conflict(one: Set[str], other: Set[str]) -> bool:
    """A quick test on two notes' indexed words, which most pairs fail."""
    return len(one ^ other) <= 6 + len(one & other)


def claim(content: str) -> Claim | None:
    """What a note claims, or None if it is too long or too bare to conflict with another."""
    if len(content) > LONGEST:
        return None
    text = re.sub(_NUMBERED, lambda named: re.sub(r"\W", "", f"n{named[0]}"), fold(content))
    text, negations = re.subn(_NEGATION, lambda no: " " * no[0].isascii(), text)
    values = re.findall(_NUMBER, text)
    words = query_words(re.sub(_NUMBER, " ", text))
    values += [word for word in words if word in _VALUE_WORDS]
    values += re.findall(r"\b(on|off)\W*\Z", text[-20:])
    subject = {
        stems_of(word)[0]: word
        for word in words
        if word not in FUNCTION_WORDS and word not in _VALUE_WORDS
    }
    ending = re.search(_LAST_WORD, text[-80:])
    last = ending[2] if ending and ending[2] in subject.values() and len(subject) > 2 else None
    if last and ending and ending[1] and len(subject) == 3 and commonness(last) != "rare":
        last = last if ending[1] in ("is", "are") else None
    return Claim(subject, tuple(values), last, negations % 2 == 1) if subject else None


def topics(claimed: Claim) -> set[str]:
    """Claims in conflict share one of these: the names in the subject, with or without its last."""
    names = sorted(
        (stem, word)
        for stem, word in claimed.subject.items()
        if commonness(word) != "everyday" and not is_unspaced(word)
    )
    return {" ".join(stem for stem, word in names if word != but) for but in (None, claimed.last)}


def in_conflict(one: Claim, other: Claim) -> bool:
    differing = {**one.subject, **other.subject}
    for shared in one.subject.keys() & other.subject.keys():
        del differing[shared]
    same_values = set(one.values) == set(other.values)
    if one.last and other.last and set(differing.values()) == {one.last, other.last}:
        return same_values and not one.negated and not other.negated
    if not _only_wording(differing, min(len(one.subject), len(other.subject))):
        return False
    if one.negated != other.negated:
        return same_values
    return not one.negated and _one_value_differs(one.values, other.values)


def _only_wording(differing: dict[str, str], size: int) -> bool:
    """Whether the words that two subjects do not share are few, and none of them a name."""
    plain = all(commonness(word) == "everyday" or is_unspaced(word) for word in differing.values())
    return plain and len(differing) <= size // 2 - any(map(is_unspaced, differing.values()))


def _one_value_differs(one: tuple[str, ...], other: tuple[str, ...]) -> bool:
    """Units are compared only where the numbers agree, since `s` and `seconds` are the same."""
    units = _UNITS.split()
    mine, theirs = ([value for value in each if value not in units] for each in (one, other))
    if mine == theirs:
        spelled = [{_unit(value) for value in each if value in units} for each in (one, other)]
        return bool(mine) and all(spelled) and spelled[0] != spelled[1]
    return len(mine) == len(theirs) and sum(a != b for a, b in zip(mine, theirs, strict=True)) == 1


def _unit(word: str) -> str:
    """One spelling for each unit."""
    if word in ("ms", "millisecond", "milliseconds"):
        return "ms"
    return word[:2] if word.startswith(("mo", "mb")) else "mb" if word == "mib" else word[0]
