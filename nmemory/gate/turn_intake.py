"""Validates the messages of a session's transcript, masks their secrets, and stores them."""

import os
from collections.abc import Iterable
from typing import NamedTuple

from nmemory.gate.fields import Fields
from nmemory.gate.writer import Writer
from nmemory.records import limits
from nmemory.records.anchors import for_turns
from nmemory.records.definitions import IMPORT_UNDONE, Session, Turn
from nmemory.records.ids import content_hash, parse_span, session_id
from nmemory.records.times import checked_timestamp
from nmemory.store import sessions, turns
from nmemory.store.transaction import Transaction

_UID_DIGITS = 16


class AdmittedTurn(NamedTuple):
    """A transcript's message, validated and with its secrets masked, ready to store."""

    uid: str
    role: str
    text: str
    at: str | None


def admit(
    fields: Fields, role: str, text: str, *, uid: str | None = None, at: str | None = None
) -> AdmittedTurn:
    """Validate a transcript's message and mask its secrets. Its id is `uid` hashed, or random."""
    return AdmittedTurn(
        (os.urandom(_UID_DIGITS).hex() if uid is None else content_hash(uid))[:_UID_DIGITS],
        fields.name("role", role),
        fields.required("text", text, "Leave out a turn in which nothing was said."),
        at and checked_timestamp("at", at),
    )


def append(
    writer: Writer, session: int, admitted: Iterable[AdmittedTurn], *, local_only: bool = False
) -> int:
    """Store a session's transcript messages, skipping known ones, and return how many were new."""
    added, project = 0, Fields().name("project_id", writer.context.project)
    for uid, role, text, at in admitted:
        # A stub wins every merge, so a turn whose import was undone returns under another uid.
        while (known := turns.get(writer.tx, session, uid)) and known.reason == IMPORT_UNDONE:
            uid = content_hash(uid)[:_UID_DIGITS]
        if not known:
            turn = Turn(
                session=session,
                uid=uid,
                stamp=writer.stamp(),
                at=at or writer.at,
                by=writer.by,
                project=project,
                forgotten_at=None,
                forgotten_stamp=None,
                reason=None,
                hash=content_hash(text),
                role=role,
                text=text,
                local_only=local_only,
            )
            turns.put(writer.tx, turn)
            added += 1
    if added:
        writer.journal(session_id(session))
    return added


def import_session(
    writer: Writer, uid: str, admitted: list[AdmittedTurn], *, local_only: bool = False
) -> tuple[int, int]:
    """Store a transcript as the finished session `uid`. Return its number and new turn count."""
    uid = content_hash(uid)[:32]
    # In place of a session that holds only the stubs of an undone import, a new one is begun.
    while (number := sessions.by_uid(writer.tx, uid)) and turns.are_all_undone(writer.tx, number):
        uid = content_hash(uid)[:32]
    if number is None:
        times = [turn.at for turn in admitted if turn.at] or [writer.at]
        number = sessions.put(writer.tx, Session(uid, times[0], times[-1], None, writer.stamp()))
        writer.journal(session_id(number))
    return number, append(writer, number, admitted, local_only=local_only)


def fingerprint(tx: Transaction, anchor: str) -> str | None:
    """Return the unique ids of the transcript messages that an anchor cites, as text, or None."""
    span = parse_span(anchor)
    if span is None or span.last is None or span.last > turns.count(tx, span.session):
        return None
    limits.CITED.check("anchor", span.last - span.first + 1)
    return for_turns(turns.uids(tx, span))
