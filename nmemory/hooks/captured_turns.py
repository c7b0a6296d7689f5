"""Stores the new turns in a host's transcript for `hook --capture`, and asks for a handoff."""

import os
import time
from collections.abc import Iterable, Iterator
from typing import BinaryIO

from nmemory.context import Context
from nmemory.gate import turn_intake
from nmemory.gate.fields import Fields
from nmemory.gate.writer import Writer
from nmemory.hooks.protocol import Adapter, Event, HookOutput
from nmemory.hooks.session_history import off_until, record_activity
from nmemory.importers.transcripts import transcript_lines
from nmemory.importers.transcripts.transcript_lines import Asked, TranscriptMessage
from nmemory.records import limits
from nmemory.records.errors import NMemoryError
from nmemory.records.times import instant
from nmemory.safety.private_blocks import is_all_private
from nmemory.store import hook_history, sessions, turns
from nmemory.store.hook_history import Followed
from nmemory.store.transaction import Transaction
from nmemory.system import debug

# A longer turn is left out, since masking and indexing it would outlast the hook's two seconds.
# The hook would then give up on the same line every time. A log full of ids is the slowest to mask.
_LONGEST_TURN = 25_000
# How long to read transcripts. Storing what was read takes about as long again.
_SECONDS_AT_A_STOP = 0.5
SECONDS_AT_A_START = 0.1
_HANDOFF_REQUEST = (
    f"{transcript_lines.OWN_MESSAGE} this session changed files and has left none. Call "
    "memory_session_finish with a `handoff` (goal, done, failed, next, refs), then stop. "
    "This is asked only once."
)


def at_stop(context: Context, host: Adapter, event: Event) -> HookOutput:
    """Store a stopping session's new turns, and ask once for a handoff note if it edited files."""
    session = record_activity(context, host, event)
    if session is None:
        return HookOutput()
    store_new_turns(context, session, _SECONDS_AT_A_STOP)
    if session.asked_at is not None:
        return HookOutput()
    with context.store.read() as tx:
        is_due = sessions.lacks_handoff(tx, session.project, session.edited_at, context.clock())
    # It asks only once that is on record, so it can never ask twice.
    if is_due and record_activity(context, host, event, asked_at=context.clock()):
        return HookOutput(_HANDOFF_REQUEST)
    return HookOutput()


def store_new_turns(context: Context, session: Followed, seconds: float) -> None:
    """Read a transcript on from its saved offset for about `seconds`, and store the new turns."""
    if not os.path.isfile(session.transcript):
        return
    deadline, by_name = time.monotonic() + seconds, {}
    asked: Asked = {}
    with open(session.transcript, "rb") as file:
        # A transcript that has shrunk was written anew.
        position = session.position if session.position <= os.fstat(file.fileno()).st_size else 0
        for line, end in _whole_lines(file, position):
            for message in _messages_in(session.host, line, asked):
                # Gemini CLI repeats a message as it grows.
                by_name[message.name or end] = _admitted(session, message, end)
            position = end
            if time.monotonic() > deadline and transcript_lines.UNSETTLED not in asked:
                break
    # What was said while the hooks were off is not made up for.
    since, admitted = off_until(context), filter(None, by_name.values())
    spoken = {turn.uid: turn for turn in admitted if not (turn.at and instant(turn.at) < since)}

    def write(tx: Transaction) -> None:
        row = hook_history.followed_session(tx, session.host, session.name) or session
        # A forked session begins with a copy of its parent's turns.
        known = turns.known(tx, spoken) if spoken else ()
        if new := [turn for uid, turn in spoken.items() if uid not in known]:
            context.record_clone(tx)
            writer = Writer(tx, context._replace(client=session.host), "memory_transcript")
            number, _ = turn_intake.import_session(
                writer, f"{session.host}:{session.name}", new, local_only=True
            )
            row = row._replace(session=number)
        hook_history.put_followed(tx, row._replace(position=position))

    if position != session.position:
        context.store.note(write)


def _whole_lines(file: BinaryIO, start: int) -> Iterator[tuple[bytes, int]]:
    """Yield each finished line from `start` on, with the offset of its end. A huge one is empty."""
    file.seek(start)
    is_whole = True
    while piece := file.readline(limits.MESSAGE.most):
        if piece.endswith(b"\n"):
            yield piece if is_whole else b"", file.tell()
        is_whole = piece.endswith(b"\n")


def _messages_in(host: str, line: bytes, asked: Asked) -> Iterable[TranscriptMessage]:
    try:
        value = transcript_lines.loads(line)
    except (ValueError, RecursionError):
        return ()
    return transcript_lines.READERS[host](value, asked) if isinstance(value, dict) else ()


def _admitted(
    session: Followed, message: TranscriptMessage, end: int
) -> turn_intake.AdmittedTurn | None:
    """Prepare a transcript's message for storage, secrets masked, or return None if it is unfit."""
    if not 0 < len(message.text) <= _LONGEST_TURN or is_all_private(message.text):
        return None
    name = message.name or ascii(f"{session.name} {end}")
    for at in (message.at or None, None):
        with debug.ignoring(NMemoryError):
            return turn_intake.admit(Fields(), message.role, message.text, uid=name, at=at)
    return None
