"""Finds what a prompt is about: its subject, names from code, ticket numbers and dates."""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

from nmemory.records.times import CALENDAR, DAY, Period, day_or_month, local_time, midnight
from nmemory.text.english import FUNCTION_WORDS, commonness
from nmemory.text.languages import Languages, grammar_words, languages_of
from nmemory.text.words import index_words, is_unspaced, query_words

# Every note is about this project: "which database does the app use" asks only for a database.
_PROJECT = "(?:app|application|project|repo|repository|codebase)"
_THIS_PROJECT = (
    rf" (?:do|does|is|are) (?:we|(?:the|this|our) {_PROJECT}) us(?:e|ing)\b"
    rf"| (?:in|for) (?:this|our) {_PROJECT}\b"
)
# Spelled like names from code, but found in any project.
_WELL_KNOWN = """github gitlab javascript typescript youtube linkedin wordpress powershell iphone
    changelog typeerror valueerror keyerror attributeerror assertionerror runtimeerror"""
_TICKETS = ("adr", "bug", "issue", "mr", "pr", "request", "rfc", "ticket")
# Written like PAY-731, but SHA-512 does answer "do we use SHA-256?".
_STANDARDS = ("aes", "crc", "gpt", "http", "iso", "rsa", "sha", "tls", "utf")

# Chinese grammar and question words, longest first; then Korean question words, the endings of a
# question, and particles. A particle is also a common last syllable, so two must come before it.
_UNSPACED_GRAMMAR = (
    "什么时候|什麼時候|为什么|為什麼|怎么样|是不是|有没有|告诉我|什么|什麼|怎么|怎麼|怎样|如何|请问|請問"
    "|哪里|哪裡|哪儿|哪个|哪個|哪些|多少|多久|是否|我们|我們|你们|这个|那个|一下|可以|应该|需要|使用"
    "|能不能|要不要|之前|之后|之後|以前|以后|以後|时候|時候|要做"
    "|[的是吗嗎呢吧了在哪谁誰我你和与把被何]|무엇\\w*|어디\\w*|언제\\w*|어떻게|어떤"
    "|\\b(?:뭐\\w*|무슨|누[구가]\\w*|얼마\\w*|어느|왜|몇)\\b"
    "|(?:[하되있]?나요|[인한]가요|[할될]?까요|[합입됩습]니까|이?[에예]요)\\b"
    "|(?<=[가-힣]{2})(?:에서는?|으로|에는|[은는이가을를의에로도])\\b"
)
_HIRAGANA = "[\u3041-\u3096]+"

_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    spelling: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for spelling in (name, name[:3])
}
_DAYS_BACK = {
    "today": (0, 0),
    "yesterday": (1, 1),
    "this week": (6, 0),
    "last week": (13, 1),
    "this month": (30, 0),
    "last month": (61, 1),
}
_DAY = r"([0-9]{1,2})(?:st|nd|rd|th)?"
# A question without a year is taken to mean any of this many, up to the present.
_YEARS_BACK = 10
# What is noted in the days after a date may still be about it.
_HALF_AS_TIMELY = 5 * DAY
_AFTERMATH = 21 * DAY


def subject_words(text: str, languages: Languages | None = None) -> list[str]:
    """Return the distinct words that say what a text is about, leaving out grammar and manners.

    The text's `languages` are worked out unless given. Unspaced script comes as in the index.
    """
    grammar = grammar_words(languages_of(text) if languages is None else languages)
    if not text.isascii():
        # Beside kanji or katakana, hiragana spells particles and endings.
        bare = re.sub(_HIRAGANA, " ", text)
        if bare == text:
            text = re.sub(_UNSPACED_GRAMMAR, " ", text)
        elif query_words(bare):
            text = bare.replace("何", " ")
    # Capitals or backticks make a name of a function word: GROUP BY, `with`.
    marked = re.findall(r"`\w+`" if text.isupper() else r"`\w+`|\b[A-Z]{2,3}\b", text)
    names = set(query_words(" ".join(marked))) - {"ok", "or", "and", "not", "btw", "fyi"}
    # Most prompts are spared compiling these patterns.
    if any(hint in text for hint in ("'", "’", "e.g", "i.e")):
        text = re.sub(r"(?<=\w)['’](?:d|m)\b|\b(?:e\.g|i\.e|won['’]t)\b", " ", text)
    if any(hint in text for hint in ("we us", " app", " project", " repo", " codebase")):
        text = re.sub(_THIS_PROJECT, " ", text)
    return [word for word in query_words(text) if word in names or word not in grammar]


def identifier_parts(text: str, is_known: Callable[[str], bool]) -> dict[str, list[str]]:
    """Map each camelCase name in a text that no note contains to the words it is made of."""
    # A name like `GitLab` may be a brand, and is taken apart only if every part is known.
    found: dict[str, list[str]] = {}
    for name in re.findall(r"\b[A-Z]?[a-z]++[A-Z][A-Za-z]++", text) if _has_hump(text) else ():
        whole, *parts = index_words(name)
        parts = [part for part in parts if part not in FUNCTION_WORDS]
        if not is_known(whole) and (name[0].islower() or all(map(is_known, parts))):
            found[whole] = parts
    return found


def code_names(text: str) -> list[str]:
    """Return a text's names from code, such as `PoolTimeout` and `max_retries`, as indexed."""
    chunks = (chunk.strip("_") for chunk in re.findall(r"\w+", text) if chunk.isascii())
    names = (index_words(chunk)[0] for chunk in chunks if _is_code_name(chunk))
    return [name for name in dict.fromkeys(names) if name not in _WELL_KNOWN.split()]


def _is_code_name(chunk: str) -> bool:
    if chunk.isupper() and "_" not in chunk:
        is_code = chunk[0].isalpha() and chunk[-3:].isdigit()
        return is_code or (len(chunk) > 7 and commonness(chunk.lower()) == "rare")
    return "_" in chunk or (_has_hump(chunk) and not chunk[-2:].isupper())


def _has_hump(text: str) -> bool:
    return any(first.islower() and second.isupper() for first, second in pairwise(text))


def word_shares(words: list[str], is_known: Callable[[str], bool]) -> dict[str, float]:
    """Give each word a weight of 1, but less to the overlapping character pairs of Chinese."""
    # Such script comes as overlapping pairs, of which some straddle two words. Each character gives
    # its part to the pairs over it that the store knows, or to all if it knows none. A pair that is
    # given nothing is no word, and is left out.
    shares = {word: 0.0 if is_unspaced(word) else 1.0 for word in words}
    following = {
        left: right
        for left, right in pairwise(words)
        if is_unspaced(left) and len(left) == len(right) == 2 and left[1] == right[0]
    }
    for word in filter(is_unspaced, words):
        # One character is half a word in Han or Hangul, and otherwise a quarter.
        part = 0.5 if word[0] >= "\u3400" else 0.25
        over = [[word]] if len(word) == 2 and word not in following.values() else []
        over.append([word, following[word]] if word in following else [word])
        for pairs in over:
            takers = list(filter(is_known, pairs)) or pairs
            for taker in takers:
                shares[taker] += part / len(takers)
    return {word: share for word, share in shares.items() if share}


def numbers_asked_about(question: str, intent: str) -> list[tuple[str, str]]:
    """Return the ticket and version numbers in a question, as (preceding word, number) pairs."""
    # A note on another shares every other word: "PR #208 removed the retry wrapper" is no answer to
    # "what did PR #731 remove?".
    if intent not in ("fact", "question") or not any(map(str.isdigit, question)):
        return []
    # A version counts only where it is the subject: 3.11 does answer "do we support 3.8?".
    with_versions = intent == "fact" or question.lstrip().lower().startswith("why")
    hashed = re.findall(r"#([0-9]+)", question)
    keys = [key.lower() for key in re.findall(r"\b([A-Z]{2,10})-[0-9]+", question)]
    labels = {*_TICKETS, *keys}.difference(_STANDARDS)
    return [
        (label, word)
        for label, word in pairwise(["", *index_words(question)])
        if (word.isdigit() and (label in labels or word in hashed))
        or (with_versions and _is_version(word))
    ]


def is_about_another(asked: Sequence[tuple[str, str]], words: Sequence[str]) -> bool:
    """Return whether a note names another ticket or version number, and none that was asked."""
    has_another = False
    for asked_label, number in asked:
        for label, word in pairwise(["", *words]):
            # 3.11.4 is a release of 3.11.
            if f"{number}.".startswith(f"{word}.") or word.startswith(f"{number}."):
                return False
            has_label = label in (asked_label, "", "version", "release")
            if _is_version(number):
                has_another |= _is_version(word) and (has_label or word.count(".") == 2)
            elif word.isdigit():
                has_another |= has_label or label in _TICKETS or len(word) == len(number) > 2
    return has_another


def _is_version(word: str) -> bool:
    return word.count(".") in (1, 2) and word.replace(".", "").isdigit()


class NamedTime(NamedTuple):
    """The words of a date in a question, and the periods that it may mean."""

    words: list[str]
    periods: list[Period]

    def reach(self) -> Period:
        """Return the span from the first period's start to three weeks after the last's end."""
        return Period(self.periods[0].first, self.periods[-1].last + _AFTERMATH)

    def nearness(self, moment: int) -> float:
        """Score a timestamp: 1 on the date that a question names, fading to 0 weeks after."""
        begun = (moment - period.last for period in self.periods if period.first <= moment)
        late = max(0, min(begun, default=_AFTERMATH))
        return 0.5 ** (late / _HALF_AS_TIMELY) if late < _AFTERMATH else 0.0


def named_time(question: str, now: int) -> NamedTime | None:
    """Return the date that a question names, such as "in March" or "yesterday", or None."""
    text = question.lower()
    # Most questions have no digit, and are spared compiling the patterns that need one.
    has_digit = any(map(str.isdigit, text))
    found = re.search(r"\b" + CALENDAR, text) if has_digit else None
    if found and (period := day_or_month(*found.groups())):
        return NamedTime(query_words(found[0]), [period])
    words = query_words(text)
    for month in filter(_MONTHS.__contains__, words):
        if named := _around_month(text, month, now):
            return named
    if has_digit and (found := re.search(r"\b(?:in|during|of) ((?:19|20)[0-9]{2})\b", text)):
        first, last = day_or_month(found[1], 1), day_or_month(found[1], 12)
        return first and last and NamedTime([found[1]], [Period(first.first, last.last)])
    for phrase, (earliest, latest) in _DAYS_BACK.items():
        if phrase in text and set(phrase.split()) <= set(words):
            period = Period(midnight(now, earliest), midnight(now, latest - 1) - 1)
            return NamedTime(phrase.split(), [period])
    return None


def _around_month(text: str, month: str, now: int) -> NamedTime | None:
    pattern = (
        rf"\b(in |during |of )?(?:{_DAY} (?:of )?)?{month}\b(?: {_DAY}\b)?(?:,? ?([0-9]{{4}}))?"
    )
    for found in re.finditer(pattern, text):
        preposition, day_before, day_after, year = found.groups()
        # Alone, "may" and "march" are verbs.
        if (day := day_before or day_after) or preposition or year:
            this_year = int(local_time(now, "%Y"))
            years = [year] if year else range(this_year - _YEARS_BACK, this_year + 1)
            periods = (day_or_month(year, _MONTHS[month], day) for year in years)
            return NamedTime(query_words(found[0]), list(filter(None, periods)))
    return None
