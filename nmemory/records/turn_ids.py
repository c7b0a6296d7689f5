"""Numbers the turns of a session, and spells and parses ids such as `sess-3:4-6`."""

import re
from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

from nmemory.records.definitions import Turn
from nmemory.records.ids import parse_id, session_id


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
