"""Tracks the sessions that `hook --capture` follows: their transcripts, edits and handoffs.

No write here makes the host wait. One that fails is made up for at a later event.
"""

import os
from typing import Any

from nmemory.context import Context
from nmemory.hooks.adapters.base import Adapter, Event
from nmemory.records.fences import Fence
from nmemory.store import hook_history, sessions
from nmemory.store.hook_history import Followed
from nmemory.store.transaction import Transaction

# At a start, this many of the project's latest sessions are read to their end.
_MOST_CAUGHT_UP = 2


def update(context: Context, host: Adapter, event: Event, **times: Any) -> Followed | None:
    """Save that the event's session is active, and return its row; None if the store is busy."""
    saved = []

    def write(tx: Transaction) -> None:
        new = Followed("", host.name, event.session, 0)
        row = hook_history.followed_session(tx, host.name, event.session) or new
        changes = {"project": context.project, "at": context.clock(), **times}
        saved.append(row._replace(transcript=event.transcript or row.transcript, **changes))
        hook_history.put_followed(tx, saved[0])

    return saved[0] if context.store.note(write) else None


def record_edit(context: Context, host: Adapter, event: Event) -> None:
    if event.subagent:
        # A subagent's edits are its session's, but its transcript is not.
        event = event._replace(session=event.session.removesuffix(event.subagent), transcript="")
    update(context, host, event, edited_at=context.clock())


def with_unread_turns(context: Context) -> list[Followed]:
    """Return those of the project's latest sessions whose transcripts were not read to the end.

    A host may write its last lines after the stop, and a session that was killed had no stop.
    """
    with context.store.read() as tx:
        recent = hook_history.latest_followed(tx, context.project, _MOST_CAUGHT_UP)
    return [
        row
        for row in recent
        if os.path.isfile(row.transcript) and os.path.getsize(row.transcript) != row.position
    ]


def without_handoff(context: Context, host: Adapter, start: Event) -> Followed | None:
    """Return the earlier session that last changed files, if it left no handoff."""
    with context.store.read() as tx:
        last = hook_history.last_to_edit(tx, context.project)
        if not (last and lacks_handoff(context, tx, last)):
            return None
    # A session that goes on has its own turns already.
    goes_on = start.source == "fork" or (last.host, last.name) == (host.name, start.session)
    return None if goes_on else last


def lacks_handoff(context: Context, tx: Transaction, session: Followed) -> bool:
    """Return whether a session changed files, and its project has had no handoff since."""
    if session.edited_at is None:
        return False
    handoffs = sessions.handoffs(tx, Fence(session.project), context.clock())
    return all(at < session.edited_at for _, at in handoffs)
