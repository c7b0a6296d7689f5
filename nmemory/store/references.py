"""Finds the record that a caller's id names, or raises if it is unknown or another project's."""

from collections.abc import Iterator

from nmemory.records.definitions import CapsuleRecord, Outcome, Session, Turn
from nmemory.records.errors import NMemoryError, quoted
from nmemory.records.fences import EVERYTHING
from nmemory.records.ids import Span, capsule_id, is_shared, parse_id
from nmemory.records.replies import ForgottenCapsule
from nmemory.store import capsules, edges, fence_sql, journal, rows, sessions, turns
from nmemory.store.connection import store_error
from nmemory.store.transaction import Row, Transaction


def any_capsule(tx: Transaction, given: str) -> int:
    """Return the number of the note that an id names, live or forgotten, or else raise."""
    number = parse_id("cap", given)
    if given.startswith("@"):
        message = f"{quoted(given)} belongs to another store, which is only read."
        hint = "memory_get shows it. To overrule it here, capture the same text and supersede that."
    elif number and is_shared(number):
        message = f"{given} is not in this store. Such an id belongs to a note in .nmemory/."
        hint = "memory_get names its file. To change the note, edit or delete that."
    elif number is None or not rows.exists(tx, CapsuleRecord, number):
        message = f"There is no note {quoted(given)}."
        hint = "Take ids such as cap-7 from memory_retrieve or memory_list."
    elif not in_reach(tx, number):
        raise _elsewhere("unknown_capsule", given)
    else:
        return number
    raise NMemoryError("unknown_capsule", message, hint)


def in_reach(tx: Transaction, capsule: int) -> bool:
    """Return whether a note, even a forgotten one, is visible from the caller's projects."""
    return bool(tx.value(f"SELECT {fence_sql.reaches(':id')}", fence=tx.reach, id=capsule))


def reports(
    tx: Transaction, kind: type[Row], first: int = 1, last: int = 1 << 62
) -> Iterator[tuple[int, Row]]:
    """Yield, by number, the caller's reports of how work went, or of choices between notes."""
    where = f"id BETWEEN :first AND :last AND {_is_in_reach(kind)} ORDER BY id"
    return rows.numbered(tx, kind, where, tx.reach._asdict() | {"first": first, "last": last})


def report_count(tx: Transaction, kind: type) -> int:
    """Count the caller's reports of how work went, or of choices between notes, by `kind`."""
    return rows.count(tx, kind, _is_in_reach(kind), tx.reach._asdict())


def outcome(tx: Transaction, number: int) -> Outcome | None:
    """Return an agent's report of how work went, or None if missing or another project's."""
    return dict(reports(tx, Outcome, number, number)).get(number)


def _is_in_reach(kind: type) -> str:
    """Return SQL that tests whether the agent's report in row `r` is in the caller's projects."""
    falsified = "(SELECT to_id FROM edges WHERE from_id = -r.id)"
    about = f"coalesce(r.capsule, {falsified})" if kind is Outcome else "r.preferred"
    project = f"coalesce(r.project, (SELECT project FROM capsules WHERE id = {about}), 'default')"
    return fence_sql.admits(project)


def _elsewhere(code: str, given: str) -> NMemoryError:
    hint = (
        "Check the id. A tool reads it if project_id names that project, and changes it only from "
        "there. In a shell, add --all."
    )
    return NMemoryError(code, f"{given} belongs to another project.", hint)


def live_capsule(tx: Transaction, given: str) -> int:
    """Return the number of the note that an id names. Raise if it is unknown or forgotten."""
    number = any_capsule(tx, given)
    if tombstone := capsules.tombstone(tx, number):
        fate = "went when its import was taken back" if tombstone.undone else "was forgotten"
        hint = "memory_get shows when and why."
        raise NMemoryError("tombstoned_capsule", f"{given} {fate}.", hint)
    return number


def marker(tx: Transaction, number: int) -> ForgottenCapsule:
    """Return what is left of a forgotten note: its deletion record, links and last change."""
    name, tombstone = capsule_id(number), capsules.tombstone(tx, number)
    if tombstone is None:
        raise store_error("store_damaged", "The store", f"{name} has neither text nor tombstone")
    last_change = journal.last_mutation(tx, name)
    return ForgottenCapsule(name, tombstone, edges.touching(tx, number), last_change)


def any_session(tx: Transaction, given: str) -> tuple[int, Session]:
    """Return the number and record of the session that an id names, or else raise."""
    number = parse_id("sess", given)
    session = sessions.get(tx, number) if number else None
    if number is None or session is None:
        hint = "Start one with memory_session_start, or leave session_id out."
        raise NMemoryError("unknown_session", f"There is no session {quoted(given)}.", hint)
    # Only a summary or turns make it worth a search of the store for the session's projects.
    if session.summary is not None or turns.count(tx, number):
        _refuse_session_elsewhere(tx, number, given)
    return number, session


def refuse_turns_elsewhere(tx: Transaction, span: Span, given: str) -> None:
    """Raise if a range of conversation turns has one from a project that the caller cannot read."""
    projects = (placed.turn.project for placed in turns.within(tx, span))
    if tx.reach != EVERYTHING and not all(map(tx.reach.admits, projects)):
        raise _elsewhere("unknown_turn", given)


def _refuse_session_elsewhere(tx: Transaction, number: int, given: str) -> None:
    """Raise if all of a session's notes and turns are in projects that the caller cannot read."""
    is_own = f"session = :id AND {fence_sql.admits('project')}"
    if tx.reach == EVERYTHING or rows.count(tx, Turn, is_own, tx.reach._asdict() | {"id": number}):
        return
    served = sessions.projects(tx, number)
    if served and not any(map(tx.reach.admits, served)):
        raise _elsewhere("unknown_session", given)


def open_session(tx: Transaction, given: str | None, last_started: str | None) -> int | None:
    """Return the named session, which must be open; or else the one last started, if still open."""
    if given is None:
        own = sessions.by_uid(tx, last_started) if last_started else None
        started = sessions.get(tx, own) if own else None
        return own if started and started.finished_at is None else None
    number, session = any_session(tx, given)
    if session.uid != last_started:
        _refuse_session_elsewhere(tx, number, given)
    if session.finished_at is not None:
        hint = "Start a new one with memory_session_start, or leave session_id out."
        raise NMemoryError("finished_session", f"{given} finished at {session.finished_at}.", hint)
    return number
