"""Removes the text of a capsule, a turn or a session's summary from the records.

A capsule leaves a tombstone, which can vouch for the text without holding it.
"""

import hmac
import os

from nmemory.context import Context
from nmemory.gate.writer import Writer
from nmemory.records.definitions import Capsule, ForgetMode, Tombstone, Turn
from nmemory.records.errors import NMemoryError
from nmemory.records.ids import capsule_id
from nmemory.store import capsules, rows, sessions, turns
from nmemory.system import atomic_file


def forget_capsule(writer: Writer, capsule: Capsule, mode: ForgetMode, reason: str) -> None:
    """Replace a capsule by a tombstone. A `redacted` one keeps the source and the anchor."""
    kept = capsule.attestation if mode == "redacted" else None
    tombstone = Tombstone(
        mode=mode,
        at=writer.at,
        reason=reason,
        source=kept and kept.source,
        anchor=kept and kept.shown_anchor,
        stamp=writer.stamp(),
        content_hmac=content_hmac(writer.context, capsule.id, capsule.content),
    )
    capsules.forget(writer.tx, capsule.id, tombstone)
    writer.journal(capsule_id(capsule.id))


def forget_turn(writer: Writer, turn: Turn, mode: ForgetMode, reason: str) -> None:
    """Replace a turn by a stub with no text. A `redacted` stub keeps the speaker's role."""
    stub = rows.without_text(turn)._replace(
        forgotten_at=writer.at,
        forgotten_stamp=writer.stamp(),
        reason=reason,
        role=turn.role if mode == "redacted" else None,
    )
    turns.put(writer.tx, stub)


def forget_summary(writer: Writer, number: int, reason: str) -> bool:
    """Remove a finished session's summary, and return whether there was one."""
    session = sessions.get(writer.tx, number)
    if session is None or session.finished_at is None or session.forgotten_stamp:
        return False
    # Marked even with no summary here: another machine may have finished it with one.
    stub = rows.without_text(session)._replace(
        forgotten_at=writer.at, forgotten_stamp=writer.stamp(), reason=reason
    )
    sessions.put(writer.tx, stub)
    return session.summary is not None


def content_hmac(context: Context, number: int, content: str) -> str:
    """Return the keyed hash by which a tombstone can prove what text was forgotten.

    Call it inside a write: the lock is what keeps two processes from making two keys.
    """
    message = f"nmemory-tombstone-hmac-v1{capsule_id(number)}\0{content}".encode()
    return "hmac-sha256:" + hmac.new(_hmac_key(context), message, "sha256").hexdigest()


def _hmac_key(context: Context) -> bytes:
    """Return NMEMORY_HMAC_KEY, or else the key in a file beside the store, made on first use."""
    if given := context.variable("NMEMORY_HMAC_KEY"):
        return os.fsencode(given.strip())
    path = f"{context.store.path}.hmac-key"
    if not os.path.exists(path):
        atomic_file.write(path, [os.urandom(32).hex().encode()])
    with open(path, "rb") as key_file:
        if key := key_file.read().strip():
            return key
    hint = "Restore it, or delete it to have a new key made."
    raise NMemoryError("invalid_key", f"{path} is empty.", hint)
