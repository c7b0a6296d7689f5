"""Stores what is new in a followed session's transcript: masked, local-only, and once."""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import BinaryIO

from nmemory.context import Context
from nmemory.gate import turn_intake
from nmemory.gate.fields import Fields
from nmemory.gate.writer import Writer
from nmemory.importers.transcripts.transcript_lines import READERS, Asked, TranscriptMessage, loads
from nmemory.records import limits
from nmemory.records.errors import NMemoryError
from nmemory.safety.private_blocks import is_all_private
from nmemory.store import followed, turns
from nmemory.store.followed import Followed
from nmemory.store.transaction import Transaction

# A longer turn is left out, since masking and indexing it would outlast the hook's two seconds.
# The hook would then give up on the same line every time. A log full of ids is the slowest to mask.
_LONGEST_TURN = 25_000


def store_new(context: Context, it: Followed, seconds: float) -> None:
    """Reads for about this long. What is left, or cannot be written at once, waits its turn."""
    if not os.path.isfile(it.transcript):
        return
    deadline, spoken = time.monotonic() + seconds, {}
    asked: Asked = {}
    with open(it.transcript, "rb") as file:
        # A transcript that has shrunk was written anew.
        position = it.position if it.position <= os.fstat(file.fileno()).st_size else 0
        for line, end in _whole_lines(file, position):
            for said in _said(it.host, line, asked):
                if turn := _admitted(it, said, end):
                    # Gemini CLI repeats a message as it grows.
                    spoken[turn.uid] = turn
            position = end
            if time.monotonic() > deadline:
                break

    def note(tx: Transaction) -> None:
        now = (followed.get(tx, it.host, it.name) or it)._replace(position=position)
        # A forked session begins with a copy of its parent's turns.
        known = turns.known(tx, spoken) if spoken else ()
        if new := [turn for uid, turn in spoken.items() if uid not in known]:
            context.record_clone(tx)
            writer = Writer(tx, context._replace(client=it.host), "memory_transcript")
            session, _ = turn_intake.import_session(
                writer, f"{it.host}:{it.name}", new, local_only=True
            )
            now = now._replace(session=session)
        followed.put(tx, now)

    if position != it.position:
        context.store.note(note)


def _whole_lines(file: BinaryIO, start: int) -> Iterator[tuple[bytes, int]]:
    """Each with where it ends. The last may still be being written, and a huge one comes empty."""
    file.seek(start)
    is_whole = True
    while piece := file.readline(limits.MESSAGE.most):
        if piece.endswith(b"\n"):
            yield piece if is_whole else b"", file.tell()
        is_whole = piece.endswith(b"\n")


def _said(host: str, line: bytes, asked: Asked) -> Iterable[TranscriptMessage]:
    try:
        value = loads(line)
    except (ValueError, RecursionError):
        return ()
    return READERS[host](value, asked) if isinstance(value, dict) else ()


def _admitted(it: Followed, said: TranscriptMessage, end: int) -> turn_intake.Spoken | None:
    if len(said.text) > _LONGEST_TURN or is_all_private(said.text):
        return None
    name = said.name or ascii(f"{it.name} {end}")
    for at in (said.at or None, None):
        with suppress(NMemoryError):
            return turn_intake.admit(Fields(), said.role, said.text, uid=name, at=at)
    return None
