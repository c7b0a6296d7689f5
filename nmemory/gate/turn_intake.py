"""The way in for turns: from a caller, or from an imported transcript."""

import os
from collections.abc import Iterable
from typing import NamedTuple

from nmemory.gate.fields import Fields
from nmemory.gate.writer import Writer
from nmemory.records import limits
from nmemory.records.definitions import Session, Turn
from nmemory.records.fingerprints import of_turns
from nmemory.records.ids import content_hash, session_id
from nmemory.records.times import checked_timestamp
from nmemory.records.turn_ids import parse_span
from nmemory.store import sessions, turns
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


def append(
    writer: Writer, session: int, spoken: Iterable[Spoken], *, local_only: bool = False
) -> int:
    """Adds, in order, those that the session has never had. Returns how many."""
    added, project = 0, Fields().name("project_id", writer.context.project)
    for uid, role, text, at in spoken:
        # A stub wins every merge, so a turn whose import was undone returns under another uid.
        while turns.is_undone(writer.tx, session, uid):
            uid = content_hash(uid)[:_UID_DIGITS]
        if not turns.has(writer.tx, session, uid):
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
    writer: Writer, uid: str, spoken: list[Spoken], *, local_only: bool = False
) -> tuple[int, int]:
    """Appends to the finished session that `uid` names in every store, making it if need be.

    Returns its number and how many turns were new: none, for the same turns a second time.
    """
    uid = content_hash(uid)[:32]
    # In place of a session that holds only the stubs of an undone import, a new one is begun.
    while (number := sessions.by_uid(writer.tx, uid)) and turns.are_all_undone(writer.tx, number):
        uid = content_hash(uid)[:32]
    if number is None:
        times = [turn.at for turn in spoken if turn.at] or [writer.at]
        number = sessions.put(writer.tx, Session(uid, times[0], times[-1], None, writer.stamp()))
        writer.journal(session_id(number))
    return number, append(writer, number, spoken, local_only=local_only)


def fingerprint(tx: Transaction, anchor: str) -> str | None:
    """The uids of the turns that an anchor such as `sess-3:4-6` cites, if all of them exist."""
    span = parse_span(anchor)
    if span is None or span.last is None or span.last > turns.count(tx, span.session):
        return None
    limits.CITED.check("anchor", span.last - span.first + 1)
    return of_turns(turns.uids(tx, span))
