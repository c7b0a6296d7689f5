"""The tools that open a session, record its transcript, and close it with a handoff note."""

import os
import re
from functools import cache
from typing import Annotated

from nmemory.context import Context
from nmemory.gate import turn_intake
from nmemory.gate.fields import Fields
from nmemory.gate.items import IngestItem, admit
from nmemory.gate.storing import capture
from nmemory.gate.writer import Writer, writing
from nmemory.records import anchors, limits
from nmemory.records.definitions import Session
from nmemory.records.errors import NMemoryError, invalid
from nmemory.records.ids import Span, capsule_id, session_id, turns_id
from nmemory.records.replies import FRAMED, Cursor, Reply, optional, page, parse_cursor
from nmemory.records.requests import request
from nmemory.records.times import instant, timestamp
from nmemory.safety.private_blocks import refuse_lone_tag
from nmemory.store import capsules, listing, references, sessions, turns
from nmemory.store.transaction import Transaction
from nmemory.system import debug, os_calls
from nmemory.workspace.cited_turns import turn_row
from nmemory.workspace.drift import Checkout
from nmemory.workspace.repositories import linked_worktree

# The parts of a handoff, and the words that may label each.
_PARTS = {
    "goal": "goals?|objectives?|aims?",
    "done": "done|completed?|finished",
    "failed": "failed|failures?|did(?: not|n.t) work|dead ends?",
    "next": "next|to-?do|remaining",
}
# As in `Next steps:`, `**Goal** - ` or `"done":`, or as a heading or a line of its own.
_LABEL = r"""(?imx) \b(?:{0})\b [\w\ /]{{0,20}} [*_"']{{0,2}} (?: [:=] | \ [-–—]\  )
    | ^ [\ \#*_]{{0,9}} (?:what\ (?:was\ |is\ )?)? (?:{0}) (?:\ \w+)? [\ *_]{{0,9}} \r? $"""
_MOST_IDS = 20
# A file's time can lag the clock by this many microseconds.
_CLOCK_TICK = 20_000


@request
class StartRequest:
    pass


@request
class FinishRequest:
    session_id: Annotated[str | None, "Default: the one last started here, else a new one"] = None
    summary: Annotated[str | None, "Not searchable"] = None
    handoff: Annotated[str | None, "Goal, done, failed, next, refs"] = None


def start(context: Context, request: StartRequest) -> Reply:
    """Open a session, and make it the default for this connection's later writes."""
    uid = os.urandom(16).hex()
    with writing(context, "memory_session_start") as writer:
        number = _open_session(writer, uid)
    context.last_session.uid = uid
    return {"session_id": session_id(number), "started_at": writer.at}


def finish(context: Context, request: FinishRequest) -> Reply:
    """Close a session, store its summary and handoff, and report what it leaves unfinished."""
    fields = Fields()
    summary = fields.optional("summary", request.summary)
    refuse_lone_tag(request.summary or "")
    with writing(context, "memory_session_finish") as writer:
        current = references.open_session(writer.tx, request.session_id, context.last_session.uid)
        name = session_id(current or _open_session(writer, os.urandom(16).hex()))
        handoff = request.handoff
        handed_off = {} if handoff is None else _store_handoff(writer, name, handoff, fields)
        session = references.any_session(writer.tx, name)[1]
        closed = session._replace(finished_at=writer.at, summary=summary, stamp=writer.stamp())
        sessions.put(writer.tx, closed)
        writer.journal(name)
    since = instant(session.started_at) if current else context.last_session.since
    context.last_session.since = writer.now
    reply = {"session_id": name, "finished_at": writer.at}
    reply |= optional(summary=summary, **handed_off, masked=fields.masked)
    # The session is closed, and its caller must hear so whatever becomes of this.
    with debug.ignoring(NMemoryError), context.store.read() as tx:
        reply |= _loose_ends(context, tx, current, since)
    return reply


def _store_handoff(writer: Writer, session: str, handoff: str, fields: Fields) -> Reply:
    if not handoff.strip():
        raise invalid("handoff is blank.", "Say where the work stands, or leave it out.")
    item = IngestItem(content=handoff, source=writer.action, anchor=session, session_id=session)
    admitted = admit(item, writer.context.project)
    captured = capture(writer, admitted, "handoff")
    if worktree := linked_worktree(writer.context.roots):
        sessions.record_worktree_handoff(writer.tx, worktree, captured.number)
    fields.masked += admitted.masked
    return optional(
        handoff_capsule=capsule_id(captured.number),
        handoff_deduped=not captured.is_new,
        handoff_lacks=missing_parts(admitted.content),
        warning=writer.context.write_warning,
    )


def _open_session(writer: Writer, uid: str) -> int:
    number = sessions.put(writer.tx, Session(uid, writer.at, None, None, writer.stamp()))
    writer.journal(session_id(number), action="memory_session_start")
    return number


def missing_parts(handoff: str) -> list[str]:
    """Return which of the sections goal, done, failed and next are missing from a handoff note."""
    labels = {part: _LABEL.format(words.replace(" ", "[ ]")) for part, words in _PARTS.items()}
    return [part for part, label in labels.items() if not re.search(label, handoff)]


def _loose_ends(context: Context, tx: Transaction, session: int | None, since: int) -> Reply:
    """Return the ids of a session's open tasks, and of notes whose cited code changed during it."""
    project, now = context.project, context.clock()
    tasks = listing.tasks_of(tx, project, now, session, context.client, timestamp(since))
    tasks += listing.in_progress(tx, project, now)
    ends = {"open_tasks": set(tasks), "drifted": set(_drifted(context, tx, since, now))}
    reply: Reply = {}
    for name, numbers in ends.items():
        reply[name] = [capsule_id(number) for number in sorted(numbers)[:_MOST_IDS]]
        reply[f"{name}_total"] = len(numbers) > _MOST_IDS and len(numbers)
    return optional(**reply)


def _drifted(context: Context, tx: Transaction, since: int, now: int) -> list[int]:
    """Return the notes whose cited file changed after `since` and no longer has the cited text."""

    @cache
    def was_touched(path: str) -> bool:
        roots = context.roots.folders if path and anchors.is_inside(path) else ()
        return any(_changed_at(root, path) > since - _CLOCK_TICK for root in roots)

    touched = []
    for number, anchor, fingerprint in listing.cited_files(tx, context.project, now):
        if was_touched(anchors.placed_fingerprint(anchor, fingerprint).path):
            touched.append(number)
    checkout = Checkout(context.roots, tx)
    return [note.id for note in capsules.load(tx, touched) if checkout.check(note).warning]


def _changed_at(root: str, path: str) -> int:
    """Return a file's change time in microseconds, or its nearest folder's if it is gone."""
    while True:
        try:
            return os_calls.changed_ns(os.stat(os.path.join(root, path))) // 1000
        except (OSError, ValueError):
            if path == (path := os.path.dirname(path)):
                return 0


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
    fields, admitted = Fields(), []
    for place, turn in enumerate(offered):
        try:
            admitted.append(turn_intake.admit(fields, turn.role, turn.text))
        except NMemoryError as error:
            message = f"turns[{place}]: {error.message} No turn was saved."
            raise NMemoryError(error.code, message, error.hint) from None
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


def _named_or_own_session(tx: Transaction, given: str | None, context: Context) -> int:
    if given is not None:
        return references.any_session(tx, given)[0]
    if own := context.last_session.uid and sessions.by_uid(tx, context.last_session.uid):
        return own
    hint = "Give session_id, or call memory_session_start first."
    raise NMemoryError("unknown_session", "No session was named, and none was started here.", hint)
