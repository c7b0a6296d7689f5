"""Tells when a question is about one ticket or version, and a note is about another.

Such a note shares every other word with the question: "PR #208 removed the retry wrapper" is no
answer to "what did PR #731 remove?".
"""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from nmemory.text.words import index_words

_TICKETS = ("adr", "bug", "issue", "mr", "pr", "request", "rfc", "ticket")
# Written like PAY-731, but SHA-512 does answer "do we use SHA-256?".
_STANDARDS = ("aes", "crc", "gpt", "http", "iso", "rsa", "sha", "tls", "utf")


class Numbered(NamedTuple):
    number: str
    # The word before it: "pr", "pay" or "python".
    label: str


def named_in(question: str, *, with_versions: bool) -> list[Numbered]:
    """A version counts only where it is the subject: 3.11 does answer "do we support 3.8?"."""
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
    """Whether a note's words have none of these numbers, and another in the place of one."""
    numbers = [Numbered(word, label) for label, word in pairwise(["", *words]) if word[0].isdigit()]
    pairs = [(mine, theirs) for mine in asked for theirs in numbers]
    if any(_is_same(mine.number, theirs.number) for mine, theirs in pairs):
        return False
    return any(_is_alike(mine, theirs) for mine, theirs in pairs)


def _is_version(word: str) -> bool:
    return "." in word and word.count(".") < 3 and word.replace(".", "").isdigit()


def _is_same(one: str, other: str) -> bool:
    """3.11.4 is a release of 3.11."""
    return f"{one}.".startswith(f"{other}.") or f"{other}.".startswith(f"{one}.")


def _is_alike(mine: Numbered, theirs: Numbered) -> bool:
    has_label = theirs.label in (mine.label, "", "version", "release")
    if _is_version(mine.number):
        return _is_version(theirs.number) and (has_label or theirs.number.count(".") == 2)
    is_as_long = len(mine.number) == len(theirs.number) > 2
    return theirs.number.isdigit() and (has_label or theirs.label in _TICKETS or is_as_long)
