"""Records which notes each imported file held, and what the last import changed.

The first lets a second import tell what is new, and the second lets one be undone. Each import has
an id, which stands in its stamps in place of the writer's. So the records themselves show what it
wrote, in every store that they reach. What it overwrote is saved here.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import product
from typing import Any, NamedTuple

from nmemory.records.definitions import IMPORT_UNDONE, Edge, EdgeKind, Label, Turn
from nmemory.store import edges, rows
from nmemory.store.transaction import IDS, Transaction


class FileNote(NamedTuple):
    """A note from an imported file: its number, the hash of its name there, and the file's path."""

    capsule: int
    # The hash of the note's name in its file, if it has one.
    key: int | None
    path: str | None = None


def move(tx: Transaction, former: int, origin: int) -> None:
    """Reassign the notes recorded for the imported file `former` to the imported file `origin`."""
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
    """Record that an imported file holds a note, by default at no known position."""
    tx.put("imported", origin=origin, position=position, **note._asdict())


def files_holding(tx: Transaction, capsule: int) -> list[str | None]:
    """Return the path of each file that held a note when it was last imported."""
    return tx.column("SELECT path FROM imported WHERE capsule = ?", (capsule,))


def release(tx: Transaction, capsule: int) -> None:
    """Delete the records of which imported files hold a note, so a later import may restore it."""
    tx.run("DELETE FROM imported WHERE capsule = ?", (capsule,))


def is_decided(tx: Transaction, kind: EdgeKind, from_id: int, to_id: int) -> bool:
    """Return whether a link between two notes exists, or was retracted by a user or an agent."""
    edge = edges.get(tx, kind, from_id, to_id)
    return edge is not None and (bool(edge.active) or edge.origin == "manual")


def retire(tx: Transaction, capsule: int, tier_stamp: str | None) -> None:
    """Record that it was an import that superseded a note, or archived it at `tier_stamp`."""
    tx.put("retired_by_import", capsule=capsule, tier_stamp=tier_stamp)


def unretire(tx: Transaction, capsule: int) -> tuple[str | None] | None:
    """Delete and return the record that an import superseded or archived a note, or return None."""
    sql = "DELETE FROM retired_by_import WHERE capsule = ? RETURNING tier_stamp"
    return next(iter(tx.rows(sql, (capsule,))), None)


def capsules_by_key(tx: Transaction) -> dict[int, list[int]]:
    """Map the hash of each name in an imported file, such as a heading, to the notes so named."""
    capsules = defaultdict(list)
    for key, capsule in tx.stream("SELECT key, capsule FROM imported WHERE key IS NOT NULL"):
        capsules[key].append(capsule)
    return capsules


def sessions_by_turn(tx: Transaction) -> dict[str, int]:
    """Map each transcript turn's uid to its session, except turns whose import was undone."""
    return dict(tx.stream("SELECT uid, session FROM turns WHERE reason IS NOT ?", (IMPORT_UNDONE,)))


# The tables whose rows an import may replace. The first column of each names the capsule.
_SAVED = {
    "labels": ("capsule", *Label._fields),
    "edges": Edge._fields,
    "tombstones": ("capsule", "undone"),
    "imported": ("capsule", "origin", "key", "path", "position"),
    "retired_by_import": ("capsule", "tier_stamp"),
}
_EVENTS = {"INSERT": "NEW", "UPDATE": "OLD", "DELETE": "OLD"}
_WRITER = "substr(stamp, 19)"
# SQL for the writer of a capsule's first attestation, which is who added the capsule.
_ADDED_BY = f"""(SELECT {_WRITER} FROM attestations
    WHERE id = (SELECT min(id) FROM attestations WHERE capsule = {{}}))""".format


class ImportRun(NamedTuple):
    """One import: its id, its time, its project, and whether it was undone."""

    uid: str
    at: str
    project: str
    undone: bool


class BeforeImport(NamedTuple):
    """A note's labels, edges and other rows from before the import first touched it."""

    labels: dict[str, Label]
    edges: list[Edge]
    # The ids of earlier imports that had added it, and were taken back.
    undone: list[str]
    # Its rows of each table in `_SAVED`.
    rows: dict[str, list[list[Any]]]


@contextmanager
def recording(tx: Transaction, uid: str, at: str, project: str) -> Iterator[None]:
    """Log an import, and save the rows that it overwrites in this block so it can be undone."""
    # An import that changes no record does not take the place of the one before it.
    triggers = _triggers(uid)
    for name, sql in triggers.items():
        tx.run(f"CREATE TEMP TRIGGER {name} {sql}")
    yield
    # After an error, the rollback drops them.
    for name in triggers:
        tx.run(f"DROP TRIGGER {name}")
    if tx.row("SELECT 1 FROM import_runs WHERE uid = ?", (uid,)):
        return
    if tx.highest_stamp is None:
        tx.run("DELETE FROM before_import WHERE run = ?", (uid,))
        return
    tx.run("INSERT INTO import_runs (uid, at, project) VALUES (?, ?, ?)", (uid, at, project))
    tx.run("DELETE FROM before_import WHERE run <> ?", (uid,))


def last_run(tx: Transaction) -> ImportRun | None:
    """Return the last import that changed a record, if any."""
    return tx.record(ImportRun, "import_runs ORDER BY id DESC LIMIT 1")


def mark_undone(tx: Transaction, uid: str) -> None:
    """Mark an import as undone, and delete the old rows that were saved for undoing it."""
    tx.run("UPDATE import_runs SET undone = 1 WHERE uid = ?", (uid,))
    tx.run("DELETE FROM before_import WHERE run = ?", (uid,))


def touched(tx: Transaction, uid: str) -> tuple[list[int], list[int]]:
    """Return the live notes that an import added, and the earlier ones that it changed."""
    sql = f"""SELECT t.capsule, {_ADDED_BY("t.capsule")} = :uid FROM (
            SELECT capsule FROM attestations WHERE {_WRITER} = :uid
            UNION SELECT capsule FROM before_import WHERE run = :uid
        ) t JOIN state s ON s.id = t.capsule ORDER BY 1"""
    capsules = tx.rows(sql, uid=uid)
    return [n for n, added in capsules if added], [n for n, added in capsules if not added]


def edges_from(tx: Transaction, uid: str, capsule: int) -> list[Edge]:
    """Return the links from a note that the import `uid` added or retracted."""
    return list(rows.select(tx, Edge, f"from_id = ? AND {_WRITER} = ?", (capsule, uid)))


def sessions_with_turns(tx: Transaction, uid: str) -> list[int]:
    """Return the sessions to which an import added turns that are not forgotten."""
    sql = f"SELECT DISTINCT session FROM turns WHERE {_WRITER} = ? AND forgotten_at IS NULL"
    return sorted(tx.column(sql, (uid,)))


def turns_in(tx: Transaction, uid: str, session: int) -> list[Turn]:
    """Return the turns that an import added to a session, but for forgotten ones."""
    where = f"session = ? AND {_WRITER} = ? AND forgotten_at IS NULL"
    return list(rows.select(tx, Turn, where, (session, uid)))


def before(tx: Transaction, uid: str, capsule: int) -> BeforeImport | None:
    """Return a note's labels and links as saved before an import changed them, or None."""
    sql = "SELECT rows FROM before_import WHERE capsule = ? AND run = ?"
    if not (text := tx.value(sql, (capsule, uid))):
        return None
    saved = json.loads(text)
    return BeforeImport(
        {row[1]: Label._make(row[1:]) for row in saved["labels"]},
        list(map(Edge._make, saved["edges"])),
        [run for _, undone in saved["tombstones"] for run in (undone or "").split()],
        saved,
    )


def uses(tx: Transaction, numbers: Iterable[int]) -> list[tuple[int, str, str]]:
    """Return (note, action, writer id) for each capture, label, link or rating of these notes."""
    sql = f"""SELECT capsule, 'captured', {_WRITER} FROM attestations WHERE capsule IN {IDS}
        UNION SELECT capsule, 'labelled', {_WRITER} FROM labels WHERE capsule IN {IDS}
        UNION SELECT from_id, 'linked', {_WRITER} FROM edges WHERE from_id IN {IDS} AND active
        UNION SELECT to_id, 'linked', {_WRITER} FROM edges WHERE to_id IN {IDS} AND active
        UNION SELECT capsule, 'judged', '' FROM outcomes WHERE capsule IN {IDS}
        UNION SELECT preferred, 'judged', '' FROM preferences WHERE preferred IN {IDS}
        UNION SELECT rejected, 'judged', '' FROM preferences WHERE rejected IN {IDS}"""
    return tx.rows(sql, ids=numbers)


def drop_attestations(tx: Transaction, uid: str, capsule: int) -> bool:
    """Delete the provenance records that an import added to a note, and return True if any."""
    # The capsule must have others. A merge may bring these back, harmlessly: the file did say so.
    tx.stale.add(capsule)
    sql = f"DELETE FROM attestations WHERE capsule = ? AND {_WRITER} = ?"
    return bool(tx.run(sql, (capsule, uid)))


def restore_files(tx: Transaction, capsule: int, former: BeforeImport) -> None:
    """Undo an import's changes to the records of a note's files and of its archiving by import."""
    for table in ("imported", "retired_by_import"):
        tx.run(f"DELETE FROM {table} WHERE capsule = ?", (capsule,))
        named = [dict(zip(_SAVED[table], row, strict=True)) for row in former.rows[table]]
        tx.insert_many(table, named)
    if tier := former.labels.get("tier"):
        # The tier may just have been put back too, with a new stamp.
        sql = """UPDATE retired_by_import SET tier_stamp = (
                SELECT stamp FROM labels WHERE capsule = ?1 AND name = 'tier' AND value = ?2)
            WHERE capsule = ?1 AND tier_stamp = ?3"""
        tx.run(sql, (capsule, tier.value, tier.stamp))


@cache
def _triggers(uid: str) -> dict[str, str]:
    """Return the triggers that save a note's rows before an import changes them, by name."""
    # A trigger takes no parameters, so the import's id is written into it.
    assert uid.isalnum()
    triggers = {}
    for table, (event, row) in product(_SAVED, _EVENTS.items()):
        capsule = f"{row}.{_SAVED[table][0]}"
        lists = ", ".join(
            f"""'{saved}', json((SELECT json_group_array(json_array({", ".join(columns)}))
                FROM {saved} WHERE {columns[0]} = {capsule}))"""
            for saved, columns in _SAVED.items()
        )
        triggers[f"save_{table}_{event}"] = f"""BEFORE {event} ON main.{table}
            WHEN {_ADDED_BY(capsule)} IS NOT '{uid}' AND NOT EXISTS (
                SELECT 1 FROM before_import WHERE capsule = {capsule} AND run = '{uid}')
            BEGIN INSERT INTO before_import (capsule, run, rows)
                VALUES ({capsule}, '{uid}', json_object({lists})); END"""
    return triggers
