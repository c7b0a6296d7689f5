"""Erases the text of notes, turns and other records, leaving a tombstone or stub in its place."""

import hmac
import os

from nmemory.context import Context
from nmemory.gate.corrections import call_off
from nmemory.gate.writer import Writer
from nmemory.records.definitions import Alias, Capsule, ForgetMode, Tombstone, Turn
from nmemory.records.errors import NMemoryError
from nmemory.records.ids import capsule_id
from nmemory.records.tables import SYNCED
from nmemory.store import aliases, capsules, rows, sessions, turns
from nmemory.store.stored_texts import StoredText
from nmemory.system import scratch


def forget_capsules(writer: Writer, notes: list[Capsule], mode: ForgetMode, reason: str) -> None:
    """Erase notes, leaving a record of when and why. Mode `redacted` keeps source and anchor."""
    key, tombstones = hmac_key(writer.context), {}
    for note in notes:
        kept = note.attestation if mode == "redacted" else None
        tombstones[note.id] = Tombstone(
            mode=mode,
            at=writer.at,
            reason=reason,
            source=kept and kept.source,
            anchor=kept and kept.shown_anchor,
            stamp=writer.stamp(),
            content_hmac=content_hmac(key, note.id, note.content),
        )
        writer.journal(capsule_id(note.id))
        call_off(writer, note)
    capsules.forget(writer.tx, tombstones)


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


def forget_text(writer: Writer, record: StoredText, mode: ForgetMode, reason: str) -> None:
    """Erase a transcript message, session summary, search synonym, work report or preference."""
    if record.type == "summary":
        forget_summary(writer, record.number, reason)
    elif record.type == "alias":
        if alias := rows.one(writer.tx, Alias, "id = ?", (record.number,)):
            marker = aliases.marker_of(alias.term, alias.alias)
            aliases.put(writer.tx, Alias(*marker, False, writer.at, writer.stamp()))
    elif record.type != "turn":
        rows.forget(writer.tx, SYNCED[record.type].row, record.number)
    elif turn := rows.one(writer.tx, Turn, "id = ?", (record.number,)):
        forget_turn(writer, turn, mode, reason)
    writer.journal(record.id.partition(":")[0])


def content_hmac(key: bytes, number: int, content: str) -> str:
    """Return the keyed hash by which a tombstone can prove what text was forgotten."""
    message = f"nmemory-tombstone-hmac-v1{capsule_id(number)}\0{content}".encode()
    return "hmac-sha256:" + hmac.digest(key, message, "sha256").hex()


def hmac_key(context: Context) -> bytes:
    """Return the secret for hashing erased text: NMEMORY_HMAC_KEY, or a file made on first use.

    Call it inside a write: the lock is what keeps two processes from making two keys.
    """
    if given := context.variable("NMEMORY_HMAC_KEY"):
        return os.fsencode(given.strip())
    path = f"{context.store.path}.hmac-key"
    if not os.path.exists(path):
        scratch.write_atomically(path, [os.urandom(32).hex().encode()])
    with open(path, "rb") as key_file:
        if key := key_file.read().strip():
            return key
    hint = "Restore it, or delete it to have a new key made."
    raise NMemoryError("invalid_key", f"{path} is empty.", hint)
