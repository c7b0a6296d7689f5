"""Formats and parses ids such as `cap-7` (a note) and `sess-3:4-6` (messages), and hashes notes."""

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
    """Return the number in an id with the given prefix, such as 7 for `cap-7`, or else None."""
    head, _, digits = text.partition("-")
    if head == series and digits.isascii() and digits.isdigit() and len(digits) < 19:
        return None if digits[0] == "0" else int(digits)
    return None


def capsule_id(number: int) -> str:
    return f"cap-{number}"


def session_id(number: int) -> str:
    return f"sess-{number}"


def alias_id(term: str) -> str:
    """Return `alias-` plus a search term's hash, to log a synonym's change without its text."""
    return f"alias-{content_hash(term)[:16]}"


def node_id(node: int) -> str:
    """Format a link's end as an id: `cap-N` (a note) if positive, else `out-N` (a work report)."""
    return capsule_id(node) if node > 0 else f"out-{-node}"


def writer_of(stamp: str) -> str:
    """Return the id of the process or import that made a change, from its `TIME-ID` timestamp."""
    return stamp.partition("-")[2]


def content_hash(content: str) -> str:
    return sha256_hex(content.encode())


def capsule_key(project: str, source_hash: str) -> str:
    """Return a note's identity across stores, made of the hashes of its text and its project."""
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
    """Return whether a note's number is in the range kept for notes from a team's shared files."""
    return number >= FIRST_SHARED


def shared_number(given: str) -> int | None:
    """Return the number in a `cap-N` id if it names a note from a team's files, or else None."""
    number = parse_id("cap", given)
    return number if number and is_shared(number) else None


def number_for(source_hash: str) -> int:
    """Derive an id number from a note's text hash, for notes that a team shares as files in git."""
    return FIRST_SHARED + int(source_hash[:_DIGITS_IN_NUMBER], 16)


def start_of_hash(number: int) -> str:
    """Recover the leading hex digits of a team-shared note's text hash from its id number."""
    return f"{number - FIRST_SHARED:0{_DIGITS_IN_NUMBER}x}"


def digest(text: str) -> str:
    """Return the first 12 hex digits of a text's SHA-256, by which shared notes refer to it."""
    return content_hash(text)[:DIGEST]


def file_text(content: str) -> str:
    """Return a note's text stripped and with LF line ends, as a shared file would give it back."""
    return content.replace("\r\n", "\n").replace("\r", "\n").strip()


def digests(content: str) -> set[str]:
    """Return the short hashes of a note's text as it is, and stripped with LF line ends."""
    return {digest(content), digest(file_text(content))}


class NumberedTurn(NamedTuple):
    """A transcript's message with its position in the session, and whether its text is corrupt."""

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
