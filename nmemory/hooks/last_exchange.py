"""Quotes the last request and answer of a captured session, in place of the handoff it lacks."""

from nmemory.context import Context
from nmemory.recall.lanes.by_turns import as_evidence
from nmemory.records.times import instant
from nmemory.records.turn_ids import Span
from nmemory.render import frame
from nmemory.store import turns
from nmemory.store.hook_history import Followed

_LONGEST_REQUEST = 800
_LONGEST_ANSWER = 1_200
_MOST_TURNS_BACK = 500


def quote(context: Context, session: Followed) -> str:
    """Return the session's last request and answer in a frame, or "" if it has none."""
    if session.session is None:
        return ""
    with context.store.read() as tx:
        first = max(1, turns.count(tx, session.session) - _MOST_TURNS_BACK)
        recent = list(turns.within(tx, Span(session.session, first)))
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
