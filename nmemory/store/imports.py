"""Records which capsules each imported file held, so that a second import can tell what changed."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from nmemory.records.definitions import IMPORT_UNDONE, EdgeKind
from nmemory.store import edges
from nmemory.store.transaction import Transaction


class FileNote(NamedTuple):
    """One note of an imported file: its capsule, its name there, and the file's path."""

    capsule: int
    # The hash of the note's name in its file, if it has one.
    key: int | None
    path: str | None = None


def move(tx: Transaction, former: int, origin: int) -> None:
    """Give the notes of one imported file to another, as when the file was renamed."""
    tx.run("UPDATE OR REPLACE imported SET origin = ? WHERE origin = ?", (origin, former))


def notes_of_file(tx: Transaction, origin: int) -> list[FileNote]:
    """Return the notes that a file held when it was last imported, in order."""
    return tx.records(FileNote, "imported WHERE origin = ? ORDER BY position, capsule", (origin,))


def set_notes_of_file(tx: Transaction, origin: int, notes: Iterable[FileNote]) -> None:
    """Replace the record of which notes a file holds."""
    tx.run("DELETE FROM imported WHERE origin = ?", (origin,))
    for position, note in enumerate(notes):
        add_note_to_file(tx, origin, note, position)


def add_note_to_file(tx: Transaction, origin: int, note: FileNote, position: int = -1) -> None:
    """Add one note to a file's record, by default with no known position."""
    tx.put("imported", origin=origin, position=position, **note._asdict())


def files_holding(tx: Transaction, capsule: int) -> list[str | None]:
    """Return the path of each file that held a capsule when it was last imported."""
    return tx.column("SELECT path FROM imported WHERE capsule = ?", (capsule,))


def release(tx: Transaction, capsule: int) -> None:
    """Record that no file holds a capsule now, so that one which turns up with it restores it."""
    tx.run("DELETE FROM imported WHERE capsule = ?", (capsule,))


def is_decided(tx: Transaction, kind: EdgeKind, from_id: int, to_id: int) -> bool:
    """Return whether an edge stands or a caller retracted it, so that an import must not add it."""
    edge = edges.get(tx, kind, from_id, to_id)
    return edge is not None and (bool(edge.active) or edge.origin == "manual")


def retire(tx: Transaction, capsule: int, tier_stamp: str | None) -> None:
    """Record that an import superseded a capsule, or archived it with this stamp."""
    tx.put("retired_by_import", capsule=capsule, tier_stamp=tier_stamp)


def unretire(tx: Transaction, capsule: int) -> tuple[str | None] | None:
    """Drop the record of `retire` and return its row, or None if no import retired the capsule."""
    sql = "DELETE FROM retired_by_import WHERE capsule = ? RETURNING tier_stamp"
    return next(iter(tx.rows(sql, (capsule,))), None)


def capsules_by_key(tx: Transaction) -> dict[int, list[int]]:
    """Return the capsules that any imported file holds, by the hash of their names in that file."""
    capsules = defaultdict(list)
    for key, capsule in tx.stream("SELECT key, capsule FROM imported WHERE key IS NOT NULL"):
        capsules[key].append(capsule)
    return capsules


def sessions_by_turn(tx: Transaction) -> dict[str, int]:
    """Return the session of each turn, by its uid. Forgotten turns count, but not undone ones."""
    return dict(tx.stream("SELECT uid, session FROM turns WHERE reason IS NOT ?", (IMPORT_UNDONE,)))
