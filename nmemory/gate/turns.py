"""The way in for turns: from a caller, from an imported transcript, or from another store."""

import os
from collections.abc import Iterable
from typing import NamedTuple

from nmemory.gate.fields import Fields
from nmemory.gate.writer import Writer
from nmemory.model import limits
from nmemory.model.ids import content_hash, session_id
from nmemory.model.records import ForgetMode, Session
from nmemory.model.times import checked_timestamp
from nmemory.model.turns import Turn, fingerprint_of, parse_span
from nmemory.store import meta, sessions, turns
from nmemory.store.transaction import Transaction

_UID_DIGITS = 16


class Spoken(NamedTuple):
    """A turn that `admit` has passed."""

    uid: str
    role: str
    text: str
    at: str | None


def admit(
    fields: Fields, role: str, text: str, *, uid: str | None = None, at: str | None = None
) -> Spoken:
    """Checks and masks a turn. `uid` is any name that its source will give it again."""
    return Spoken(
        (os.urandom(_UID_DIGITS).hex() if uid is None else content_hash(uid))[:_UID_DIGITS],
        fields.name("role", role),
        fields.required("text", text, "Leave out a turn in which nothing was said."),
        at and checked_timestamp("at", at),
    )


def append(writer: Writer, session: int, spoken: Iterable[Spoken]) -> int:
    """Adds, in order, those that the session has never had. Returns how many."""
    added, project = 0, Fields().name("project_id", writer.context.project)
    for uid, role, text, at in spoken:
        if not turns.has(writer.tx, session, uid):
            head = (uid, writer.stamp(), at or writer.at, writer.by, project)
            turn = Turn(*head, None, None, None, content_hash(text), role, text)
            added += turns.put(writer.tx, session, turn)
    if added:
        writer.journal(session_id(session))
    return added


def import_session(writer: Writer, uid: str, spoken: list[Spoken]) -> tuple[int, int]:
    """Appends to the finished session that `uid` names in every store, making it if need be.

    Returns its number and how many turns were new: none, for the same turns a second time.
    """
    uid = content_hash(uid)[:32]
    number = sessions.by_uid(writer.tx, uid)
    if number is None:
        times = [turn.at for turn in spoken if turn.at] or [writer.at]
        number = sessions.put(writer.tx, Session(uid, times[0], times[-1], None, writer.stamp()))
        writer.journal(session_id(number))
    return number, append(writer, number, spoken)


def receive(writer: Writer, fields: Fields, session: int, turn: Turn) -> bool:
    """Takes another store's turn or stub into a local session. False if it changed nothing.

    The caller leaves out a turn that fails its hash, and journals the session.
    """
    text = turn.text and fields.text("text", turn.text)
    for stamp in filter(None, (turn.stamp, turn.forgotten_stamp)):
        meta.saw_stamp(writer.tx, stamp)
    admitted = turn._replace(
        by=fields.text("by", turn.by),
        project=fields.name("project_id", turn.project),
        reason=turn.reason and fields.text("reason", turn.reason),
        hash=text and content_hash(text),
        role=turn.role and fields.name("role", turn.role),
        text=text,
    )
    return turns.put(writer.tx, session, admitted)


def forget(writer: Writer, session: int, turn: Turn, mode: ForgetMode, reason: str) -> None:
    stub = turn._replace(
        forgotten_at=writer.at,
        forgotten_stamp=writer.stamp(),
        reason=reason,
        hash=None,
        role=turn.role if mode == "redacted" else None,
        text=None,
    )
    turns.put(writer.tx, session, stub)


def fingerprint(tx: Transaction, anchor: str) -> str | None:
    """The uids of the turns that an anchor such as `sess-3:4-6` cites, if all of them exist."""
    span = parse_span(anchor)
    if span is None or span.last is None or span.last > turns.count(tx, span.session):
        return None
    limits.CITED.check("anchor", span.last - span.first + 1)
    return fingerprint_of(turns.uids(tx, span))
