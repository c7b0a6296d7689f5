"""Finds the record that a caller's id names, or says why there is none."""

from nmemory.records.definitions import CapsuleRecord, Session
from nmemory.records.errors import NMemoryError, quoted
from nmemory.records.ids import capsule_id, is_shared, parse_id
from nmemory.records.replies import ForgottenCapsule
from nmemory.store import capsules, edges, journal, rows, sessions
from nmemory.store.connection import store_error
from nmemory.store.transaction import Transaction


def any_capsule(tx: Transaction, given: str) -> int:
    """Return the number of the capsule that an id names, live or forgotten, or else raise."""
    number = parse_id("cap", given)
    if given.startswith("@"):
        raise NMemoryError(
            "unknown_capsule",
            f"{quoted(given)} belongs to another store, which is only read.",
            "memory_get shows it. To overrule it here, capture the same text and supersede that.",
        )
    if number and is_shared(number):
        raise NMemoryError(
            "unknown_capsule",
            f"{given} is no capsule of this store. Such an id belongs to a note in .nmemory/.",
            "memory_get names its file. To change the note, edit or delete that.",
        )
    if number is None or not rows.exists(tx, CapsuleRecord, number):
        raise NMemoryError(
            "unknown_capsule",
            f"There is no capsule {quoted(given)}.",
            "Take ids such as cap-7 from memory_retrieve or memory_list.",
        )
    return number


def live_capsule(tx: Transaction, given: str) -> int:
    """Return the number of the capsule that an id names. Raise if it is unknown or forgotten."""
    number = any_capsule(tx, given)
    if tombstone := capsules.tombstone(tx, number):
        fate = "went when its import was taken back" if tombstone.undone else "was forgotten"
        raise NMemoryError(
            "tombstoned_capsule", f"{given} {fate}.", "memory_get shows when and why."
        )
    return number


def marker(tx: Transaction, number: int) -> ForgottenCapsule:
    """Return what a reply shows of a forgotten capsule: its tombstone, edges and last change."""
    name, tombstone = capsule_id(number), capsules.tombstone(tx, number)
    if tombstone is None:
        raise store_error("store_damaged", "The store", f"{name} has neither text nor tombstone")
    return ForgottenCapsule(
        name, tombstone, edges.touching(tx, number), journal.last_mutation(tx, name)
    )


def any_session(tx: Transaction, given: str) -> tuple[int, Session]:
    """Return the number and record of the session that an id names, or else raise."""
    number = parse_id("sess", given)
    session = sessions.get(tx, number) if number else None
    if number is None or session is None:
        raise NMemoryError(
            "unknown_session",
            f"There is no session {quoted(given)}.",
            "Start one with memory_session_start, or leave session_id out.",
        )
    return number, session


def open_session(tx: Transaction, given: str | None, last_started: str | None) -> int | None:
    """Return the named session, which must be open; or else the one last started, if still open."""
    if given is None:
        own = sessions.by_uid(tx, last_started) if last_started else None
        started = sessions.get(tx, own) if own else None
        return own if started and started.finished_at is None else None
    number, session = any_session(tx, given)
    if session.finished_at is not None:
        raise NMemoryError(
            "finished_session",
            f"{given} finished at {session.finished_at}.",
            "Start a new one with memory_session_start, or leave session_id out.",
        )
    return number
