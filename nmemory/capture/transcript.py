"""memory_transcript: appends a session's turns verbatim, or reads a range of them back."""

from typing import Annotated

from nmemory.context import Context
from nmemory.gate import turn_intake
from nmemory.gate.fields import Fields
from nmemory.gate.writer import writing
from nmemory.records import limits
from nmemory.records.errors import NMemoryError, invalid
from nmemory.records.ids import session_id
from nmemory.records.paging import Cursor, page, parse_cursor
from nmemory.records.replies import FRAMED, Reply, optional
from nmemory.records.requests import request
from nmemory.records.turn_ids import Span, turns_id
from nmemory.store import references, sessions, turns
from nmemory.store.transaction import Transaction
from nmemory.workspace.cited_turns import turn_row


@request
class TurnArgument:
    role: str
    text: str


@request
class TranscriptRequest:
    session_id: Annotated[str | None, "Default: the one last started here"] = None
    turns: Annotated[list[TurnArgument] | None, "Leave out to read"] = None
    from_: Annotated[int | None, "First turn to read, from 1"] = None
    to: int | None = None
    cursor: Cursor = None

    def __post_init__(self) -> None:
        if self.turns and (self.from_, self.to, self.cursor) != (None, None, None):
            raise invalid("turns cannot go with from, to or cursor.", "Append, then read.")
        if self.from_ == 0 or (self.to is not None and self.to < (self.from_ or 1)):
            raise invalid("from and to name no turn.", "Turns count from 1, and from <= to.")


def transcript(context: Context, request: TranscriptRequest) -> Reply:
    """Append the request's turns to a session, or with none, return a page of its turns."""
    if request.turns:
        return _append(context, request.session_id, request.turns)
    first = max(request.from_ or 1, (parse_cursor(request.cursor) or 0) + 1)
    with context.read() as tx:
        session = _named_or_own_session(tx, request.session_id, context)
        asked = turns.within(tx, Span(session, first, request.to))
        placed = (turn for turn in asked if tx.reach.admits(turn.turn.project))
        head = {**FRAMED, "session_id": session_id(session), "total": turns.count(tx, session)}
        return head | page("turns", ((turn.number, turn_row(turn)) for turn in placed))


def _append(context: Context, given: str | None, offered: list[TurnArgument]) -> Reply:
    limits.BATCH.check("turns", len(offered))
    fields = Fields()
    admitted = [_admit_turn(fields, place, turn) for place, turn in enumerate(offered)]
    with writing(context, "memory_transcript") as writer:
        session = _named_or_own_session(writer.tx, given, context)
        references.open_session(writer.tx, session_id(session), context.last_session.uid)
        added = turn_intake.append(writer, session, admitted)
        total = turns.count(writer.tx, session)
    return {
        "session_id": session_id(session),
        "appended": added,
        "anchor": turns_id(session, range(total - added + 1, total + 1)),
        "total": total,
        **optional(masked=fields.masked),
    }


def _admit_turn(fields: Fields, place: int, turn: TurnArgument) -> turn_intake.AdmittedTurn:
    try:
        return turn_intake.admit(fields, turn.role, turn.text)
    except NMemoryError as error:
        message = f"turns[{place}]: {error.message} No turn was saved."
        raise NMemoryError(error.code, message, error.hint) from None


def _named_or_own_session(tx: Transaction, given: str | None, context: Context) -> int:
    if given is not None:
        return references.any_session(tx, given)[0]
    if own := context.last_session.uid and sessions.by_uid(tx, context.last_session.uid):
        return own
    raise NMemoryError(
        "unknown_session",
        "No session was named, and this connection has started none.",
        "Give session_id, or call memory_session_start first.",
    )
