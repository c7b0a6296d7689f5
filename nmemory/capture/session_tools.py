"""memory_session_start and memory_session_finish, which also stores the handoff."""

import os
from contextlib import suppress
from typing import Annotated

from nmemory.capture import loose_ends
from nmemory.context import Context
from nmemory.gate.fields import Fields
from nmemory.gate.items import IngestItem, admit
from nmemory.gate.storing import capture
from nmemory.gate.writer import Writer, writing
from nmemory.records.definitions import Session
from nmemory.records.errors import NMemoryError, invalid
from nmemory.records.ids import capsule_id, session_id
from nmemory.records.replies import Reply, optional
from nmemory.records.requests import request
from nmemory.records.times import instant
from nmemory.store import references, sessions
from nmemory.workspace.repositories import linked_worktree


@request
class StartRequest:
    pass


@request
class FinishRequest:
    session_id: Annotated[str | None, "Default: the one last started here, else a new one"] = None
    summary: Annotated[str | None, "Not searchable"] = None
    handoff: Annotated[str | None, "Goal, done, failed, next, refs"] = None


def start(context: Context, request: StartRequest) -> Reply:
    uid = os.urandom(16).hex()
    with writing(context, "memory_session_start") as writer:
        number = _open(writer, uid)
    context.last_session.uid = uid
    return {"session_id": session_id(number), "started_at": writer.at}


def finish(context: Context, request: FinishRequest) -> Reply:
    fields = Fields()
    summary = fields.optional("summary", request.summary)
    with writing(context, "memory_session_finish") as writer:
        found = references.open_session(writer.tx, request.session_id, context.last_session.uid)
        name = session_id(found or _open(writer, os.urandom(16).hex()))
        handed_off: Reply = {}
        if request.handoff is not None:
            if not request.handoff.strip():
                raise invalid("handoff is blank.", "Say where the work stands, or leave it out.")
            item = IngestItem(
                content=request.handoff, source=writer.action, anchor=name, session_id=name
            )
            admitted = admit(item, context.project)
            done = capture(writer, admitted, "handoff")
            if worktree := linked_worktree(context.roots):
                sessions.record(writer.tx, worktree, done.number)
            fields.masked += admitted.masked
            handed_off = optional(
                handoff_capsule=capsule_id(done.number),
                handoff_deduped=not done.is_new,
                handoff_lacks=loose_ends.missing_parts(admitted.content),
                warning=context.write_warning,
            )
        session = references.any_session(writer.tx, name)[1]
        closed = session._replace(finished_at=writer.at, summary=summary, stamp=writer.stamp())
        sessions.put(writer.tx, closed)
        writer.journal(name)
    since = instant(session.started_at) if found else context.last_session.since
    context.last_session.since = writer.now
    left: Reply = {}
    # The session is closed, and its caller must hear so whatever becomes of this.
    with suppress(NMemoryError), context.store.read() as tx:
        left = loose_ends.left(context, tx, found, since)
    return {
        "session_id": name,
        "finished_at": writer.at,
        **optional(summary=summary, **handed_off, masked=fields.masked),
        **left,
    }


def _open(writer: Writer, uid: str) -> int:
    number = sessions.put(writer.tx, Session(uid, writer.at, None, None, writer.stamp()))
    writer.journal(session_id(number), action="memory_session_start")
    return number
