"""Stores unread turns of earlier sessions, and quotes to a new one how the last one ended."""

import os

from nmemory.context import Context
from nmemory.hooks.protocol import Adapter, Event
from nmemory.records.ids import NumberedTurn, Span
from nmemory.records.times import instant
from nmemory.render import frame
from nmemory.store import hook_history, sessions, turns
from nmemory.store.hook_history import Followed

# At a start, this many of the project's latest sessions are read to their end.
_MOST_CAUGHT_UP = 2
_LONGEST_REQUEST = 800
_LONGEST_ANSWER = 1_200
_MOST_TURNS_BACK = 500


def catch_up(context: Context, host: Adapter, start: Event) -> str:
    """Store the turns of recent sessions' transcripts that have not been read yet.

    Return the final exchange of the last session to edit files, if it left no handoff note, or "".
    """
    with context.store.read() as tx:
        recent = hook_history.latest_followed(tx, context.project, _MOST_CAUGHT_UP)
    # A host may write its last lines after the stop, and a session that was killed had no stop.
    for row in recent:
        if os.path.isfile(row.transcript) and os.path.getsize(row.transcript) != row.position:
            from nmemory.hooks import captured_turns

            captured_turns.store_new_turns(context, row, captured_turns.SECONDS_AT_A_START)
    with context.store.read() as tx:
        last, now = hook_history.last_to_edit(tx, context.project), context.clock()
        is_due = last and sessions.lacks_handoff(tx, last.project, last.edited_at, now)
        if not (last and last.session and is_due):
            return ""
        first = max(1, turns.count(tx, last.session) - _MOST_TURNS_BACK)
        latest = list(turns.within(tx, Span(last.session, first)))
    # A session that goes on has its own turns already.
    goes_on = start.source == "fork" or (last.host, last.name) == (host.name, start.session)
    return "" if goes_on else _last_exchange(context, last, latest)


def _last_exchange(context: Context, session: Followed, recent: list[NumberedTurn]) -> str:
    """Return text for the agent that quotes a session's last request and answer, or else ""."""
    from nmemory.recall.lanes.by_turns import as_evidence

    start = max((n for n, row in enumerate(recent) if row.turn.role != "assistant"), default=-1)
    requests, answers = recent[start : start + 1], recent[start + 1 :]
    # What follows our request for a handoff answers that, and not the user.
    answers = [row for row in answers if instant(row.turn.at) <= (session.asked_at or 0)] or answers
    quoted = [(row, "last request", _LONGEST_REQUEST) for row in requests]
    quoted += [(row, "last answer", _LONGEST_ANSWER) for row in answers[-1:]]
    lines = [
        frame.line(as_evidence(row), role, context.project, longest)
        for row, role, longest in quoted
        if row.turn.text and not row.corrupt
    ]
    verdict = (
        f"An earlier session in {session.host} changed files and left no handoff. Its last words "
        "follow, as a record. Take them into account; the present user and the code win."
    )
    return frame.framed([verdict, *lines]) if lines else ""
