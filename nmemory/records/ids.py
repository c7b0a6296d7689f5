"""Spells and parses ids (`cap-7`, `sess-3:4-6`), numbers shared notes, and makes keys."""

import re
from collections.abc import Iterable
from itertools import groupby
from typing import Literal, NamedTuple

from nmemory.records.definitions import Turn
from nmemory.system.hashes import sha256_hex

Series = Literal["cap", "out", "pref", "sess"]

# A key opens with this much of the content hash, so copies in other projects sort beside it.
KEY_PREFIX = 32


def parse_id(series: Series, text: str) -> int | None:
    """Return the number in an id of this series, or None. Ids are exact: `cap-07` names nothing."""
    head, _, digits = text.partition("-")
    if head == series and digits.isascii() and digits.isdigit() and len(digits) < 19:
        return None if digits[0] == "0" else int(digits)
    return None


def capsule_id(number: int) -> str:
    return f"cap-{number}"


def session_id(number: int) -> str:
    return f"sess-{number}"


def alias_id(term: str) -> str:
    """Return an alias's name in the journal, which is a hash since the journal holds no text."""
    return f"alias-{content_hash(term)[:16]}"


def node_id(node: int) -> str:
    """Return the id at one end of an edge. An outcome stands there as its number negated."""
    return capsule_id(node) if node > 0 else f"out-{-node}"


def writer_of(stamp: str) -> str:
    """Return the id of the process, or of the import, that made the change with this stamp."""
    return stamp.partition("-")[2]


def content_hash(content: str) -> str:
    return sha256_hex(content.encode())


def capsule_key(project: str, source_hash: str) -> str:
    """Return the key that a text in a project has in every store."""
    return source_hash[:KEY_PREFIX] + content_hash(project)[:16]


# Labels that only the index of shared notes has: the author, and the file from the top.
SHARED_BY, SHARED_IN = "shared_by", "shared_in"
# Set if the text read like an order when it was indexed, so that no hook need scan it again.
READS_LIKE_AN_ORDER = "reads_like_an_order"
# A text is known by this many digits of its hash, with which a capsule's key opens too.
DIGEST = 12
# No store counts this far, so the numbers from here on are those of shared notes.
FIRST_SHARED = 10**11
_DIGITS_IN_NUMBER = 9


def is_shared(number: int) -> bool:
    """Return whether a number is that of a shared note, and not of one in the user's store."""
    return number >= FIRST_SHARED


def shared_number(given: str) -> int | None:
    """Return the number in an id such as `cap-7` if it is a shared note's, or else None."""
    number = parse_id("cap", given)
    return number if number and is_shared(number) else None


def number_for(source_hash: str) -> int:
    """Return a shared note's number, made from its text's hash so that all clones agree on it."""
    return FIRST_SHARED + int(source_hash[:_DIGITS_IN_NUMBER], 16)


def start_of_hash(number: int) -> str:
    """Return the first digits of the hash that a shared note's number was made from."""
    return f"{number - FIRST_SHARED:0{_DIGITS_IN_NUMBER}x}"


def digest(text: str) -> str:
    """Return the short hash by which shared notes refer to a text."""
    return content_hash(text)[:DIGEST]


def file_text(content: str) -> str:
    """Return a capsule's text as it would be read back from a shared file."""
    return content.replace("\r\n", "\n").replace("\r", "\n").strip()


def digests(content: str) -> set[str]:
    """Return the short hashes of a text as it is stored, and as it is read back from a file."""
    return {digest(content), digest(file_text(content))}


class NumberedTurn(NamedTuple):
    """A turn as readers see it: with its number in the session, and checked against its hash."""

    number: int
    turn: Turn
    corrupt: bool

    @property
    def session(self) -> int:
        return self.turn.session


class Span(NamedTuple):
    """A range of a session's turns by number, from 1. With no `last`, all from `first` on."""

    session: int
    first: int = 1
    last: int | None = None


def parse_span(text: str) -> Span | None:
    """Parse `sess-3`, `sess-3:4` or `sess-3:4-6` into a span of turns; None for any other text."""
    head, colon, rest = text.partition(":")
    session = parse_id("sess", head)
    if session is None or not colon:
        return Span(session) if session else None
    ends = re.fullmatch(r"([1-9][0-9]{0,8})(?:-([1-9][0-9]{0,8}))?", rest)
    span = ends and Span(session, int(ends[1]), int(ends[2] or ends[1]))
    return span if span and span.first <= (span.last or 0) else None


def turns_id(session: int, numbers: Iterable[int]) -> str:
    """Return the id of some turns: `sess-3:4-6`, or `sess-3:4,7-8` if others lie between."""
    runs = groupby(enumerate(numbers), key=lambda pair: pair[1] - pair[0])
    spans = ([number for _, number in run] for _, run in runs)
    spelled = (f"{span[0]}-{span[-1]}" if span[1:] else f"{span[0]}" for span in spans)
    return f"{session_id(session)}:{','.join(spelled)}"
