"""Tells when two notes make the same claim but for one value or a negation.

The rule is narrow on purpose. Notes that differ in a name, such as staging and production, are
about different things; notes that differ in two values are rows of a table.
"""

import re
from collections.abc import Sequence, Set
from functools import lru_cache
from operator import itemgetter
from typing import NamedTuple

from nmemory.text.english import FUNCTION_WORDS, commonness, stems_of
from nmemory.text.words import fold, index_words, is_unspaced, query_words

# Longer texts make many claims, and one changed value says little about the whole.
LONGEST = 1_000

_NEGATION = (
    r"\b(?:not|no|never|cannot|without|dont|doesnt)\b|\b\w+n['’]t\b"
    "|[不没未别勿]|禁止|ない|ません"
)
_NEGATING_CHARACTERS = "不没未别勿禁止ないません"
_NUMBER = r"(?<![a-z0-9_])v?([0-9]+(?:[.,:/-][0-9]+)*)"
# A number after one of these, a line of a file, or what a note opens with, is a name and no value.
_NUMBERED = (
    r"(?:#|\b(?:bug|case|chapter|day|entry|fact|issue|item|line|note|number|part|phase|pr|row|rule"
    r"|step|task|ticket)\W{1,2})[0-9]+|\.(?:[ch]|cpp|cs|go|java|[jt]sx?|md|py|r[bs]):[0-9]+"
    r"|\A\W*(?:[0-9]{4}-[0-9T:-]+|(?:adr|error|http|migration|rfc|shard|sprint|worker)[ -][0-9]+)"
)
# A note that opens with one of these tells what happened, and another such does not contradict it.
_HAPPENED = "added closed deleted fixed merged released removed resolved reverted reviewed shipped"
_EVENTS = frozenset(_HAPPENED.split())
_UNITS = """
    b byte bytes d day days gb gib h hour hours hr kb kib m mb mib millisecond milliseconds min mins
    minute minutes month months ms percent s sec second seconds secs tb week weeks year years
"""
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3_600, "d": 86_400, "w": 604_800}
_COUNTS = ("two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_NAMED_VALUES = """
    true false enabled disabled allowed forbidden required optional hourly daily nightly weekly
    monthly monday tuesday wednesday thursday friday saturday sunday mondays tuesdays wednesdays
    thursdays fridays saturdays sundays
"""
_VALUE_WORDS = frozenset((*_UNITS.split(), *_NAMED_VALUES.split(), *_COUNTS))
_PREPOSITIONS = ("as", "by", "for", "in", "on", "to", "with")
# A value that is given in words follows one of these.
_LINKS = frozenset(("is", "are", ":", "=", "use", "uses", "in", "on", "to", "with"))
# What holds in one of these may well hold in another.
_SETTINGS = frozenset(
    ("ci", "dev", "development", "linux", "macos", "prod", "production", "staging", "windows")
)
_PREFERRING = ("prefer", "prefers", "likes", "wants")
# Between commas, choices that rule each other out. A slash joins two words for one choice.
_ALTERNATIVES = """
    dark light, tabs spaces, single double, absolute relative, formal informal/casual,
    short/brief/concise/terse long/detailed/verbose/thorough, small large/big, static dynamic,
    sync/synchronous async/asynchronous, uppercase lowercase, implicit explicit, metric imperial,
    rebase/rebasing merge/merging, british american, vim/neovim emacs, npm pnpm yarn, bash zsh fish
"""


class Claim(NamedTuple):
    """What a note asserts: a subject, its values, and whether it is negated."""

    # The words of the subject, by their stems.
    subject: dict[str, str]
    values: tuple[str, ...]
    negated: bool
    # The stems of a value that is given in words, and what is claimed without it.
    named: tuple[str, ...] = ()
    frame: "Claim | None" = None
    # For a preference, the stems of the only values that it rules out.
    rivals: frozenset[str] | None = None


class Subject(NamedTuple):
    """The word stems that say what a note is about, split into names and everyday words."""

    # Notes in conflict have the same names. Their everyday words may differ a little.
    names: set[str]
    wording: set[str]


def subjects(content: str, words: Sequence[str]) -> list[Subject]:
    """Return the word stems under which a note is indexed for finding notes that contradict it."""
    # A second subject leaves out a value given in words. Notes in conflict have the same names in
    # one of them. It runs at every write, so it is far cheaper than `claim`. It shapes the index:
    # a change must raise `store.schema.INDEX_VERSION`.
    if len(content) > LONGEST:
        return []
    value, rest, _ = _preference(content) or (*_named_value(content), None)
    both = [_subject(content, words), *([_subject(rest, index_words(rest))] if value else [])]
    return [subject for subject in both if subject.names or subject.wording]


def could_conflict(one: Set[str], other: Set[str]) -> bool:
    """Return whether two notes share enough indexed words to be worth testing for a conflict."""
    return len(one ^ other) <= 6 + len(one & other)


def claim(content: str) -> Claim | None:
    """Parse a note into subject, values and negation, or None if too long or without a subject."""
    whole = _parsed(content) if len(content) <= LONGEST else None
    if whole is None:
        return None
    value, rest, rivals = _preference(content) or (*_named_value(content), None)
    named = tuple(stems_of(word)[0] for word in query_words(value))
    return whole._replace(named=named, frame=_parsed(rest), rivals=rivals) if value else whole


def in_conflict(one: Claim, other: Claim) -> bool:
    """Return whether two claims have one subject and differ in one value or a negation."""
    if one.frame and other.frame and one.named != other.named:
        frames = [(frame.subject.keys(), set(frame.values)) for frame in (one.frame, other.frame)]
        if frames[0] == frames[1] and (_rules_out(one, other) or _rules_out(other, one)):
            return not one.negated and not other.negated
    unshared = one.subject.keys() ^ other.subject.keys()
    differing = [word for stem, word in (one.subject | other.subject).items() if stem in unshared]
    if not _only_wording(differing, min(len(one.subject), len(other.subject))):
        return False
    if one.negated != other.negated:
        return set(one.values) == set(other.values)
    return not one.negated and _one_value_differs(one.values, other.values)


def _subject(text: str, words: Sequence[str]) -> Subject:
    if "n't" in text or "n’t" in text:
        words = index_words(re.sub(_NEGATION, " ", text))
    sorted_out = list(map(_name_or_wording, words))
    names, wording = (set(map(itemgetter(side), sorted_out)) - {""} for side in (0, 1))
    if not "".join(words).isalpha():
        names.update(re.sub(r"\W", "", number) for number in re.findall(_NUMBERED, fold(text)))
    return Subject(names, wording)


@lru_cache(maxsize=1 << 16)
def _name_or_wording(word: str) -> tuple[str, str]:
    """Return (stem, "") for a distinctive word, ("", stem) for an everyday one, else blanks."""
    if is_unspaced(word):
        # It goes by character, since a pair may straddle a negation.
        return "", word if len(word) == 1 and word not in _NEGATING_CHARACTERS else ""
    is_number = not word.isalnum() or word.removeprefix("v")[:1].isdigit()
    if is_number or word in FUNCTION_WORDS or word in _VALUE_WORDS:
        return "", ""
    stem = stems_of(word)[0]
    return ("", stem) if commonness(word) == "everyday" else (stem, "")


def _rules_out(one: Claim, other: Claim) -> bool:
    return one.rivals is None or not one.rivals.isdisjoint(other.named)


def _preference(content: str) -> tuple[str, str, frozenset[str]] | None:
    """Split "prefers uv over pip" into "uv", the remaining text and the rival stems, or None."""
    if not any(verb in content.lower() for verb in _PREFERRING):
        return None
    tokens = content.split()
    words = [token.strip("`'\"().,;!").lower() for token in tokens]
    at = next((at for at, word in enumerate(words[:-1], 1) if word in _PREFERRING), None)
    if at is None or not words[at].isalpha() or words[at] in FUNCTION_WORDS:
        return None
    has_rival = words[at + 1 : at + 2] == ["over"] and words[at + 2 :]
    value, rivals = words[at], query_words(words[at + 2]) if has_rival else []
    rest = " ".join(tokens[:at] + tokens[at + (3 if rivals else 1) :])
    for group in _ALTERNATIVES.split(","):
        sides = [side.split("/") for side in group.split()]
        if any(value in side for side in sides):
            rivals += [word for side in sides if value not in side for word in side]
    return value, rest, frozenset(stems_of(word)[0] for word in rivals)


def _parsed(content: str) -> Claim | None:
    # The A of "service A" is no article, nor is its B a unit.
    text = fold(re.sub(r"(?<=[a-z] )[A-HJ-Z](?= )", r"name\g<0>", content))
    text = re.sub(_NUMBERED, lambda named: " n" + re.sub(r"\W", "", named[0]), text)
    text, negations = re.subn(_NEGATION, lambda no: " " * no[0].isascii(), text)
    values = [re.sub(r",(?=[0-9]{3}\b)", "", number) for number in re.findall(_NUMBER, text)]
    words = query_words(re.sub(_NUMBER, " ", text))
    values += [str(_COUNTS.index(w) + 2) if w in _COUNTS else w for w in words if w in _VALUE_WORDS]
    values += re.findall(r"\b(on|off)(?=\W*\Z| (?:by|for|in)\b)", text)
    telling = (word for word in words if word not in FUNCTION_WORDS and word not in _VALUE_WORDS)
    subject = {stems_of(word)[0]: word for word in telling}
    if words and words[0] in _EVENTS:
        subject, values = subject | {value: value for value in values}, []
    return Claim(subject, tuple(values), negations % 2 == 1) if subject else None


def _named_value(content: str) -> tuple[str, str]:
    """Return the value that a note states in words, as in "region is us-east-1", and the rest."""
    # Every write comes here, so it compiles no pattern.
    tokens = content.replace("=", " = ").replace(": ", " : ").split()
    bare = [token.strip("`'\"()").rstrip("`'\").,;!") for token in tokens]
    words = [token.lower() for token in bare]
    if not words or words[0] in _EVENTS:
        return "", content
    for at in [at for at, link in enumerate(words[:-1], 1) if link in _LINKS]:
        word = words[at]
        is_word = word.lstrip("./~@")[:1].isalpha() and not any(map(is_unspaced, word))
        if not is_word or word in FUNCTION_WORDS or word in _VALUE_WORDS:
            continue
        link, ends = words[at - 1], at == len(words) - 1 or tokens[at].endswith((".", ";"))
        if not (ends or words[at + 1] in _PREPOSITIONS):
            continue
        size = sum(other not in FUNCTION_WORDS and other not in ("=", ":") for other in words)
        is_rare = commonness(word) == "rare"
        if link in ("is", "are", ":", "="):
            # In "tests are slow in CI", a plain word only describes.
            is_value = ends or not (bare[at].islower() and word.isalpha())
        elif link in ("use", "uses"):
            is_value = is_rare or size > 3
        else:
            is_value = ends and (is_rare or size > 3) and _leads_to_a_value(words[:at], word)
        # "Redis is fast" and "Redis is cheap" have too little in common.
        if is_value and size > (1 if link == "=" else 2):
            return bare[at], " ".join(tokens[:at] + tokens[at + 1 :])
    return "", content


def _leads_to_a_value(before: list[str], last: str) -> bool:
    """Return whether a note ends in a value ("go to /var/log"), not a condition ("in staging")."""
    has_one = any(word[:1].isdigit() or word in _VALUE_WORDS for word in before)
    is_one_of_many = last in _SETTINGS or "depends" in before or "depend" in before
    return not has_one and not is_one_of_many


def _only_wording(differing: list[str], size: int) -> bool:
    """Return whether two notes' subjects differ only in a few everyday words."""
    plain = all(commonness(word) == "everyday" or is_unspaced(word) for word in differing)
    return plain and len(differing) <= size // 2 - any(map(is_unspaced, differing))


def _one_value_differs(one: tuple[str, ...], other: tuple[str, ...]) -> bool:
    """Return whether two lists of values differ in just one value or unit; 60 s equals 1 min."""
    units = _UNITS.split()
    mine, theirs = ([value for value in side if value not in units] for side in (one, other))
    spelled = [{_unit(value) for value in side if value in units} for side in (one, other)]
    if mine == theirs:
        return bool(mine) and all(spelled) and spelled[0] != spelled[1]
    if len(mine) != len(theirs):
        return False
    pairs = [pair for pair in zip(mine, theirs, strict=True) if pair[0] != pair[1]]
    return len(pairs) == 1 and len(set(map(_duration, pairs[0], spelled))) == 2


def _duration(value: str, units: set[str]) -> str | float:
    """Return the value in seconds if it is a length of time, or else as it is."""
    if len(units) == 1 and units <= _SECONDS.keys() and value.replace(".", "", 1).isdigit():
        return round(float(value) * _SECONDS[min(units)], 6)
    return value


def _unit(word: str) -> str:
    """Return one spelling for all the ways to write a unit."""
    if word in ("ms", "millisecond", "milliseconds"):
        return "ms"
    return word[:2] if word.startswith(("mo", "mb")) else "mb" if word == "mib" else word[0]
