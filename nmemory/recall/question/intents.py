"""Tells what a request is for (to ask, order, state or steer) and which ticket it is about."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

from nmemory.recall.question.question_words import asks, sentences, subject_words
from nmemory.text.english import FUNCTION_WORDS, commonness
from nmemory.text.words import index_words, query_words

# A "fact" asks for one value, as in "which port"; a "question" asks anything else.
Intent = Literal["fact", "question", "order", "steering", "statement"]

_ASKING_A_FACT = ("what", "which", "where", "when", "who", "whose")
_AFTER_HOW = ("many", "much", "long", "often", "old", "big", "large")
_LEAD_INS = frozenset(
    ("and", "but", "so", "also", "now", "then", "just", "ok", "okay", "please", "pls")
)
_ORDERING = (
    *(f"{modal} you " for modal in ("can", "could", "would", "will")),
    *("let's ", "lets ", "we need ", "we should ", "we have to "),
)
_VERBS = """
    add adjust allow apply build bump change check clean clear commit configure convert copy create
    debug delete deploy disable document draft drop edit enable expose extend extract fix generate
    get give handle hook implement import improve increase insert install investigate let look
    lower make merge migrate move open optimise optimize parse patch pin publish pull push put raise
    rebase reduce refactor remove rename replace reset restart restore revert review rewrite roll
    run save schedule send set ship show simplify sort speed split start stop swap switch take tidy
    try turn update upgrade use wire wrap write
"""
# Before one of these, any bare word that opens a sentence is a verb: "mirror the bucket".
_OBJECTS = frozenset(("the", "a", "an", "it", "them", "all", "every", "this", "these", "our", "me"))
# With these, a few plain words point at the conversation: "do the next one", "still broken".
_POINTING = frozenset(
    ("it", "that", "this", "one", "again", "still", "please", "ok", "yes", "thanks")
)
_CONVERSATIONAL = frozenset(("i", "me", "my", "we", "us", "our", "you", "the", "please"))
_PAST = frozenset(("did", "was", "were", "had", "already", "earlier", "last", "ever", "happened"))
_TICKETS = ("adr", "bug", "issue", "mr", "pr", "request", "rfc", "ticket")
# Written like PAY-731, but SHA-512 does answer "do we use SHA-256?".
_STANDARDS = ("aes", "crc", "gpt", "http", "iso", "rsa", "sha", "tls", "utf")


def intent_of(prompt: str) -> Intent:
    """Return what a request is for, by how its sentences open."""
    parts = [(asks(sentence), _clauses(sentence)) for sentence in sentences(prompt)]
    asking = [words for is_asking, clauses in parts if is_asking for words in clauses]
    if asking:
        return "fact" if any(map(_asks_a_fact, asking)) else "question"
    told = [words for _, clauses in parts for words in clauses]
    words = [word for clause in told for word in clause]
    if words and (words[-1] == "on" or _POINTING.intersection(words)) and _is_plain(prompt):
        return "steering"
    return "order" if any(map(_orders, told)) else "statement"


def is_conversational(request: str) -> bool:
    """Return whether a request is written as people talk, and not as a title or as keywords."""
    return not _CONVERSATIONAL.isdisjoint(query_words(request))


def asks_about_the_past(request: str) -> bool:
    """Return whether a request has a question about what was done or said earlier."""
    questions = filter(asks, sentences(request))
    return any(not _PAST.isdisjoint(query_words(question)) for question in questions)


def _clauses(sentence: str) -> list[list[str]]:
    """Return the words between the commas of a sentence, in lower case."""
    text = sentence.lower().replace("’", "'").replace(": ", ", ").replace("; ", ", ")
    clauses = ([word.strip(".!?\"'()*-") for word in part.split()] for part in text.split(", "))
    return [[word for word in words if word] for words in clauses]


def _opening(words: list[str]) -> list[str]:
    """Return the first three words after any "so" or "please", padded with empty ones."""
    start = next((at for at, word in enumerate(words) if word not in _LEAD_INS), len(words))
    return [*words[start : start + 3], "", "", ""][:3]


def _asks_a_fact(words: list[str]) -> bool:
    first, second, _ = _opening(words)
    if first in ("at", "for", "in", "on", "to"):
        first = second
    return first.removesuffix("'s") in _ASKING_A_FACT or (first == "how" and second in _AFTER_HOW)


def _orders(words: list[str]) -> bool:
    first, second, _ = opening = _opening(words)
    if " ".join([*opening, ""]).startswith(_ORDERING) or (second and first in _VERBS.split()):
        return True
    is_inflected = first.endswith(("ing", "ed", "s")) and not first.endswith("ss")
    return second in _OBJECTS and first.isalpha() and not (is_inflected or first in FUNCTION_WORDS)


def _is_plain(prompt: str) -> bool:
    """Return whether a prompt has only everyday words, or else a single familiar one."""
    kinds = [commonness(word) for word in subject_words(prompt)]
    return kinds == ["familiar"] or set(kinds) <= {"everyday"}


class Numbered(NamedTuple):
    """The number of a ticket or a version, as a text names it."""

    number: str
    # The word before it: "pr", "pay" or "python".
    label: str


def numbers_asked_about(question: str, intent: Intent, words: list[str]) -> list[Numbered]:
    """Return the tickets and versions that a question with these words is about.

    A note on another shares every other word: "PR #208 removed the retry wrapper" is no answer to
    "what did PR #731 remove?".
    """
    if intent not in ("fact", "question") or not any(word[0].isdigit() for word in words):
        return []
    # A version counts only where it is the subject: 3.11 does answer "do we support 3.8?".
    with_versions = intent == "fact" or question.lstrip().lower().startswith("why")
    hashed = re.findall(r"#([0-9]+)", question)
    keys = [key.lower() for key in re.findall(r"\b([A-Z]{2,10})-[0-9]+", question)]
    labels = {*_TICKETS, *keys}.difference(_STANDARDS)
    return [
        Numbered(word, label)
        for label, word in pairwise(["", *index_words(question)])
        if (word.isdigit() and (label in labels or word in hashed))
        or (with_versions and _is_version(word))
    ]


def is_about_another(asked: Sequence[Numbered], words: Sequence[str]) -> bool:
    """Return whether a note's words have none of these numbers, and another in their place."""
    numbers = [Numbered(word, label) for label, word in pairwise(["", *words]) if word[0].isdigit()]
    pairs = [(mine, theirs) for mine in asked for theirs in numbers]
    if any(_is_same(mine.number, theirs.number) for mine, theirs in pairs):
        return False
    return any(_is_alike(mine, theirs) for mine, theirs in pairs)


def _is_version(word: str) -> bool:
    return "." in word and word.count(".") < 3 and word.replace(".", "").isdigit()


def _is_same(one: str, other: str) -> bool:
    """Return whether two numbers are equal, or one is a release of the other: 3.11.4 of 3.11."""
    return f"{one}.".startswith(f"{other}.") or f"{other}.".startswith(f"{one}.")


def _is_alike(mine: Numbered, theirs: Numbered) -> bool:
    has_label = theirs.label in (mine.label, "", "version", "release")
    if _is_version(mine.number):
        return _is_version(theirs.number) and (has_label or theirs.number.count(".") == 2)
    is_as_long = len(mine.number) == len(theirs.number) > 2
    return theirs.number.isdigit() and (has_label or theirs.label in _TICKETS or is_as_long)
