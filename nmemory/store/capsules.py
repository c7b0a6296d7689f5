"""Reads and writes notes, where each came from, and the tombstones of forgotten ones."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from nmemory.records.definitions import LABELS, Attestation, Capsule, CapsuleRecord, Tombstone
from nmemory.records.ids import KEY_PREFIX
from nmemory.records.tables import TABLES
from nmemory.store import imported_files, index, journal, labels, model_vectors, rows, task_graph
from nmemory.store.connection import store_error
from nmemory.store.transaction import IDS, Transaction, as_text
from nmemory.system.hashes import sha256_hex

# The first attestation in this order is in force: the newest, but any capture before an import.
IN_FORCE_FIRST = "r.origin = 'import', r.stamp DESC"

# The fields of `Capsule` that come from a column, and the SQL of those that are not in `capsules`.
_LOADED = Capsule._fields[: Capsule._fields.index("corrupt")]
_SQL = {name: f"s.{name}" for name in _LOADED if name not in ("id", *CapsuleRecord._fields)}
_SQL |= {"content": "CAST(c.content AS BLOB)", "scheduled": "s.timed = 1"}
_SQL["done_during"] = task_graph.DONE_DURING
_SQL |= {name: labels.is_set(name, "c.id") for name in ("pinned", "confirmed")}
_FLAGS = [name for name in _LOADED if Capsule.__annotations__[name] is bool]
_LOAD = f"""
    SELECT {", ".join(_SQL.get(name, f"c.{name}") for name in _LOADED)}, {rows.columns(Attestation)}
    FROM capsules c
    LEFT JOIN state s ON s.id = c.id
    LEFT JOIN attestations r ON r.id = s.attestation
    WHERE c.id IN {IDS} AND c.content IS NOT NULL
"""
# SQL that holds for a label whose value is free text.
IS_TEXT_LABEL = f"name IN {tuple(name for name, rule in LABELS.items() if not rule.choices)}"
# Further text of a capsule that a forget must erase, with the former labels that imports saved.
_OTHER_TEXTS = f"""
    SELECT CAST(value AS BLOB) FROM labels WHERE capsule IN {IDS} AND {IS_TEXT_LABEL}
    UNION ALL SELECT CAST(path AS BLOB) FROM moved_anchors WHERE capsule IN {IDS}
    UNION ALL SELECT CAST(rows AS BLOB) FROM before_import WHERE capsule IN {IDS}"""
# What else this store keeps about a capsule, and must drop when that is forgotten.
_IMPORT_TABLES = ("imported", "retired_by_import", "before_import")
_AIDS = ("tagged", "usage", "vectors", "model_vectors", "moved_anchors", "worktree_handoffs")


def load(tx: Transaction, numbers: Iterable[int]) -> list[Capsule]:
    """Load notes by number, in order, skipping forgotten ones and flagging any with a bad hash."""
    wanted = list(numbers)
    by_number = {capsule.id: capsule for capsule in map(_capsule, tx.rows(_LOAD, ids=wanted))}
    return [by_number[number] for number in wanted if number in by_number]


def get(tx: Transaction, number: int) -> Capsule | None:
    """Return a note, or None if it is forgotten or unknown."""
    return next(iter(load(tx, [number])), None)


def by_key(tx: Transaction, key: str) -> int | None:
    """Return the local number of the note with this cross-store key, even if forgotten, or None."""
    return tx.value("SELECT id FROM capsules WHERE key = ?", (key,))  # type: ignore[no-any-return]


def key_of(tx: Transaction, number: int) -> str:
    """Return a note's key, a hash of its text and project that is the same in every store."""
    return str(tx.value("SELECT key FROM capsules WHERE id = ?", (number,)))


def copies(tx: Transaction, key: str) -> list[int]:
    """Return the numbers of all notes, in any project, with the same text as this key's note."""
    sql = """SELECT id FROM capsules
        WHERE key > :start AND key < :start || '~' AND content IS NOT NULL ORDER BY id"""
    return tx.column(sql, start=key[:KEY_PREFIX])


def contents(tx: Transaction) -> Iterator[tuple[int, str]]:
    """Yield the number and text of every live note, the oldest first."""
    sql = "SELECT id, CAST(content AS BLOB) FROM capsules WHERE content IS NOT NULL ORDER BY id"
    return ((number, as_text(raw)) for number, raw in tx.stream(sql))


def insert(tx: Transaction, record: CapsuleRecord, number: int | None = None) -> int:
    """Add and index a note and return its number. The caller must then `attest` its source."""
    number = rows.insert(tx, record, id=number)
    if record.content is not None:
        index.add(tx, number, record.content)
        tx.new_texts += 1
    return number


def update(tx: Transaction, number: int, record: CapsuleRecord, *, reindex: bool) -> None:
    """Overwrite a note's row after a merge from another store, reindexing its text if asked."""
    authority = tx.value("SELECT authority FROM capsules WHERE id = ?", (number,))
    rows.put(tx, record)
    if record.authority != authority:
        journal.seal(tx, number)
    tx.stale.add(number)
    if reindex and record.content:
        index.remove(tx, number)
        index.add(tx, number, record.content)
        model_vectors.outdate(tx, number)


def clear_undone(tx: Transaction, number: int) -> None:
    """Delete the stub of a note whose import was undone, so that `insert` can reuse its number."""
    tx.run("DELETE FROM tombstones WHERE capsule = ?", (number,))
    tx.run("DELETE FROM capsules WHERE id = ?", (number,))


def attest(tx: Transaction, number: int, attestation: Attestation) -> None:
    journal.seal(tx, number, rows.insert(tx, attestation, capsule=number))
    tx.stale.add(number)


def attestations(tx: Transaction, number: int, most: int = -1) -> list[Attestation]:
    """Return the records of a note's source and anchor, the newest first but imports last."""
    where = f"capsule = ? ORDER BY {IN_FORCE_FIRST} LIMIT ?"
    return list(rows.select(tx, Attestation, where, (number, most)))


def attested_alike(
    tx: Transaction, number: int, like: Attestation, valid_from: str | None
) -> list[Attestation]:
    """Return a note's provenance records with the same source, anchor and validity dates."""
    where = "capsule = ? AND anchor = ? AND source = ? AND valid_to IS ?"
    values = [number, like.anchor, like.source, like.valid_to]
    if valid_from:
        where, values = where + " AND valid_from = ?", [*values, valid_from]
    return list(rows.select(tx, Attestation, f"{where} ORDER BY {IN_FORCE_FIRST}", values))


def tombstone(tx: Transaction, number: int) -> Tombstone | None:
    """Return a note's tombstone, or None if it was not forgotten."""
    return rows.one(tx, Tombstone, "capsule = ?", (number,))


def forgotten(tx: Transaction, numbers: Iterable[int]) -> set[int]:
    """Return which of these notes were forgotten, except those removed by undoing an import."""
    sql = f"SELECT capsule FROM tombstones WHERE capsule IN {IDS} AND undone IS NULL"
    return set(tx.column(sql, ids=numbers))


def forget(tx: Transaction, markers: Mapping[int, Tombstone]) -> None:
    """Erase these notes' text, labels, sources, vectors and index entries, leaving tombstones."""
    table, tx.forgot_capsules = TABLES[CapsuleRecord], True
    numbers, of_these = list(markers), f"capsule IN {IDS}"
    rows.note_forgotten(tx, CapsuleRecord, f"id IN {IDS}", ids=numbers)
    tx.forgotten += map(as_text, tx.column(_OTHER_TEXTS, ids=numbers))
    sql = f"SELECT CAST(vectors AS BLOB) FROM model_vectors WHERE {of_these}"
    tx.forgotten_vectors += tx.column(sql, ids=numbers)
    # A label is JSON, in which a word after a line break reads otherwise than in the index.
    for number, worded in labels.wordings_of(tx, numbers).items():
        tx.forgotten += map(" ".join, worded)
        labels.remove_wordings(tx, number)
    imported_files.bar_lines(tx, [number for number in numbers if not markers[number].undone])
    imported_files.drop_with_last_notes(tx, numbers)
    index.remove(tx, *numbers)
    erased = ", ".join(f'"{field.column}" = NULL' for field in table.erased)
    tx.run(f"UPDATE capsules SET {erased} WHERE id IN {IDS}", ids=numbers)
    for part in table.parts.values():
        rows.note_forgotten(tx, part.row, of_these, ids=numbers)
    parts = [part.name for part in table.parts.values() if part.identity]
    for name in (*parts, *_IMPORT_TABLES, *_AIDS):
        tx.run(f"DELETE FROM {name} WHERE {of_these}", ids=numbers)
    for number, marker in markers.items():
        rows.put(tx, marker, capsule=number)
    tx.stale.update(numbers)


def _capsule(row: Any) -> Capsule:
    values = dict(zip(_LOADED, row, strict=False))
    attestation, raw = Attestation._make(row[len(_LOADED) :]), values["content"]
    if not attestation.stamp:
        detail = f"cap-{values['id']} has no state or no attestation"
        raise store_error("store_damaged", "The store", detail)
    for name in _FLAGS:
        values[name] = bool(values[name])
    values["content"] = as_text(raw)
    corrupt = sha256_hex(raw) != values["source_hash"]
    return Capsule._make((*values.values(), corrupt, attestation))
