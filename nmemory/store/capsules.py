"""Capsules, their attestations and their tombstones."""

from collections.abc import Iterable, Iterator
from hashlib import sha256
from typing import Any

from nmemory.records.definitions import Attestation, Capsule, CapsuleRecord, Tombstone
from nmemory.records.ids import KEY_PREFIX
from nmemory.records.tables import TABLES
from nmemory.store import (
    index,
    labels,
    last_import,
    model_vectors,
    moved_anchors,
    rows,
    task_graph,
    wordings,
)
from nmemory.store.sqlite_errors import fault
from nmemory.store.transaction import IDS, Transaction, listed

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
# What else this store keeps about a capsule, and must drop when that is forgotten.
_LOCAL_TABLES = (
    "tagged",
    "imported",
    "retired_by_import",
    "before_import",
    "usage",
    "vectors",
    "model_vectors",
    "moved_anchors",
    "worktree_handoffs",
)


def load(tx: Transaction, numbers: Iterable[int]) -> list[Capsule]:
    """The live capsules among these, in the order given, each checked against its hash."""
    wanted = list(numbers)
    found = {capsule.id: capsule for capsule in map(_capsule, tx.rows(_LOAD, listed(wanted)))}
    return [found[number] for number in wanted if number in found]


def get(tx: Transaction, number: int) -> Capsule | None:
    return next(iter(load(tx, [number])), None)


def by_key(tx: Transaction, key: str) -> int | None:
    return tx.value("SELECT id FROM capsules WHERE key = ?", (key,))  # type: ignore[no-any-return]


def key_of(tx: Transaction, number: int) -> str:
    return str(tx.value("SELECT key FROM capsules WHERE id = ?", (number,)))


def copies(tx: Transaction, key: str) -> list[int]:
    """The live capsules with this capsule's text, in any project."""
    return tx.column(
        "SELECT id FROM capsules WHERE key > :start AND key < :start || '~'"
        " AND content IS NOT NULL ORDER BY id",
        {"start": key[:KEY_PREFIX]},
    )


def contents(tx: Transaction) -> Iterator[tuple[int, str]]:
    """The number and text of every live capsule, oldest first."""
    sql = "SELECT id, CAST(content AS BLOB) FROM capsules WHERE content IS NOT NULL ORDER BY id"
    return ((number, raw.decode(errors="replace")) for number, raw in tx.stream(sql))


def insert(tx: Transaction, record: CapsuleRecord, number: int | None = None) -> int:
    """Adds and indexes a capsule. Unless it is a forgotten one, an attestation must follow."""
    number = rows.insert(tx, record, id=number)
    if record.content is not None:
        index.add(tx, number, record.content)
        tx.new_texts += 1
    return number


def update(tx: Transaction, number: int, record: CapsuleRecord, *, reindex: bool) -> None:
    """Takes what a merge has decided. The text is only ever a sound one for a damaged one."""
    rows.put(tx, record)
    tx.stale.add(number)
    if reindex and record.content:
        index.remove(tx, number)
        index.add(tx, number, record.content)
        model_vectors.outdate(tx, number)


def clear_undone(tx: Transaction, number: int) -> None:
    """Removes the stub that an undone import left. `insert` must follow, with the same number."""
    tx.run("DELETE FROM tombstones WHERE capsule = ?", (number,))
    tx.run("DELETE FROM capsules WHERE id = ?", (number,))


def attest(tx: Transaction, number: int, attestation: Attestation) -> None:
    rows.insert(tx, attestation, capsule=number)
    tx.stale.add(number)


def attestations(tx: Transaction, number: int, most: int = -1) -> list[Attestation]:
    """A capsule's attestations, the one in force first. By default, all of them."""
    where = f"capsule = ? ORDER BY {IN_FORCE_FIRST} LIMIT ?"
    return list(rows.select(tx, Attestation, where, (number, most)))


def attested_alike(
    tx: Transaction, number: int, like: Attestation, valid_from: str | None
) -> list[Attestation]:
    """Those with the same source, anchor and end, and with this start if one is given."""
    where = "capsule = ? AND anchor = ? AND source = ? AND valid_to IS ?"
    values = [number, like.anchor, like.source, like.valid_to]
    if valid_from:
        where, values = where + " AND valid_from = ?", [*values, valid_from]
    return list(rows.select(tx, Attestation, where, values))


def tombstone(tx: Transaction, number: int) -> Tombstone | None:
    return rows.one(tx, Tombstone, "capsule = ?", (number,))


def forget(tx: Transaction, number: int, marker: Tombstone) -> None:
    """Removes all that a capsule said and leaves the marker. The commit erases the bytes."""
    table, tx.forgot_capsules = TABLES[CapsuleRecord], True
    rows.note_forgotten(tx, CapsuleRecord, "id = ?", (number,))
    tx.forgotten += labels.texts(tx, number) + moved_anchors.paths(tx, number)
    tx.forgotten += last_import.saved_texts(tx, number)
    tx.forgotten_vectors += model_vectors.of(tx, number)
    # A label is JSON, in which a word after a line break reads otherwise than in the index.
    tx.forgotten += map(" ".join, wordings.of(tx, [number]).get(number, ()))
    index.remove(tx, number)
    wordings.remove(tx, number)
    erased = ", ".join(f'"{field.column}" = NULL' for field in table.erased)
    tx.run(f"UPDATE capsules SET {erased} WHERE id = ?", (number,))
    for part in table.parts.values():
        rows.note_forgotten(tx, part.row, "capsule = ?", (number,))
    for name in (*(part.name for part in table.parts.values() if part.identity), *_LOCAL_TABLES):
        tx.run(f"DELETE FROM {name} WHERE capsule = ?", (number,))
    rows.put(tx, marker, capsule=number)
    tx.stale.add(number)


def _capsule(row: Any) -> Capsule:
    values = dict(zip(_LOADED, row, strict=False))
    attestation, raw = Attestation._make(row[len(_LOADED) :]), values["content"]
    if not attestation.stamp:
        detail = f"cap-{values['id']} has no state or no attestation"
        raise fault("store_damaged", "The store", detail)
    for name in _FLAGS:
        values[name] = bool(values[name])
    values["content"] = raw.decode(errors="replace")
    corrupt = sha256(raw).hexdigest() != values["source_hash"]
    return Capsule._make((*values.values(), corrupt, attestation))
