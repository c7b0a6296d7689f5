"""A turn of a session's transcript, and the ways in which turns are named."""

import re
from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

from nmemory.model.ids import parse_id, session_id

_FINGERPRINT = "turns:"


class Turn(NamedTuple):
    """Its rules are in store/sql/turns.sql. A forgotten one has no text and no hash."""

    uid: str
    stamp: str
    at: str
    by: str
    project: str
    forgotten_at: str | None
    forgotten_stamp: str | None
    reason: str | None
    hash: str | None
    role: str | None
    text: str | None


class Placed(NamedTuple):
    """A turn as readers see it: with its number in the session, and checked against its hash."""

    session: int
    number: int
    turn: Turn
    corrupt: bool


class Span(NamedTuple):
    """Turns of a session by number, from 1. With no `last`, all from `first` on."""

    session: int
    first: int = 1
    last: int | None = None


def parse_span(text: str) -> Span | None:
    """What `sess-3`, `sess-3:4` or `sess-3:4-6` names."""
    head, colon, rest = text.partition(":")
    session = parse_id("sess", head)
    if session is None or not colon:
        return Span(session) if session else None
    ends = re.fullmatch(r"([1-9][0-9]{0,8})(?:-([1-9][0-9]{0,8}))?", rest)
    span = ends and Span(session, int(ends[1]), int(ends[2] or ends[1]))
    return span if span and span.first <= (span.last or 0) else None


def turns_id(session: int, numbers: Iterable[int]) -> str:
    """`sess-3:4-6`; or `sess-3:4,7-8`, where a merge has put other turns between."""
    runs = groupby(enumerate(numbers), key=lambda pair: pair[1] - pair[0])
    spans = ([number for _, number in run] for _, run in runs)
    spelled = (f"{span[0]}-{span[-1]}" if span[1:] else f"{span[0]}" for span in spans)
    return f"{session_id(session)}:{','.join(spelled)}"


def fingerprint_of(uids: Iterable[str]) -> str:
    return _FINGERPRINT + ",".join(uids)


def cited_uids(fingerprint: str | None) -> list[str]:
    if fingerprint is None or not fingerprint.startswith(_FINGERPRINT):
        return []
    return fingerprint.removeprefix(_FINGERPRINT).split(",")


def joined_turn(held: Turn, offered: Turn) -> Turn:
    """The same whichever of the two came first."""
    first = min(held, offered, key=lambda turn: turn.stamp)
    if held.text is not None and offered.text is not None:
        return first
    stub = max(held, offered, key=lambda turn: turn.forgotten_stamp or "")
    role = held.role and offered.role and first.role
    return stub._replace(
        stamp=first.stamp, at=first.at, by=first.by, project=first.project, role=role
    )
