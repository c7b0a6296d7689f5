"""Capsules, their attestations and their tombstones."""

from collections.abc import Iterable, Iterator
from hashlib import sha256
from typing import Any

from nmemory.model.ids import KEY_PREFIX
from nmemory.model.records import Attestation, Capsule, Frozen, Tombstone
from nmemory.store import index
from nmemory.store.errors import fault
from nmemory.store.transaction import IDS, Transaction, listed

ATTESTATION_COLUMNS = ", ".join(f"a.{name}" for name in Attestation._fields)
# The first attestation in this order is in force: the newest, but any capture before an import.
IN_FORCE_FIRST = "a.origin = 'import', a.stamp DESC"

# Content is read as bytes, so that a damaged text fails its hash and not the whole query.
_LOAD = f"""
    SELECT c.id, c.key, c.project, c.source_hash, c.confidence, c.authority, c.taint,
        c.created_at, c.session, c.local_only, CAST(c.content AS BLOB),
        s.tier, s.kind, s.scope, s.barred, s.superseded, s.falsified, s.valid_from, s.valid_to,
        {ATTESTATION_COLUMNS}
    FROM capsules c
    LEFT JOIN state s ON s.id = c.id
    LEFT JOIN attestations a ON a.id = s.attestation
    WHERE c.id IN {IDS} AND c.content IS NOT NULL
"""


def load(tx: Transaction, numbers: Iterable[int]) -> list[Capsule]:
    """The live capsules among these, in the order given, each checked against its hash."""
    wanted = list(numbers)
    found = {row[0]: _capsule(row) for row in tx.rows(_LOAD, listed(wanted))}
    return [found[number] for number in wanted if number in found]


def get(tx: Transaction, number: int) -> Capsule | None:
    return next(iter(load(tx, [number])), None)


def exists(tx: Transaction, number: int) -> bool:
    """Whether the number was ever given out, to a capsule now live or forgotten."""
    return tx.row("SELECT 1 FROM capsules WHERE id = ?", (number,)) is not None


def by_key(tx: Transaction, key: str) -> int | None:
    return tx.value("SELECT id FROM capsules WHERE key = ?", (key,))  # type: ignore[no-any-return]


def key_of(tx: Transaction, number: int) -> str:
    return str(tx.value("SELECT key FROM capsules WHERE id = ?", (number,)))


def is_local_only(tx: Transaction, number: int) -> bool:
    return bool(tx.value("SELECT local_only FROM capsules WHERE id = ?", (number,)))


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


def insert(tx: Transaction, frozen: Frozen, number: int | None = None) -> int:
    """Adds and indexes a capsule. Unless it is a forgotten one, an attestation must follow."""
    number = tx.insert(
        "INSERT INTO capsules VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", (number, *frozen)
    )
    if frozen.content is not None:
        index.add(tx, number, frozen.content)
    return number


def attest(tx: Transaction, number: int, attestation: Attestation) -> None:
    tx.run(
        "INSERT INTO attestations VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (number, *attestation),
    )
    tx.stale.add(number)


def attestations(tx: Transaction, number: int, most: int = -1) -> list[Attestation]:
    """A capsule's attestations, the one in force first. By default, all of them."""
    sql = f"""SELECT {ATTESTATION_COLUMNS} FROM attestations a
        WHERE capsule = ? ORDER BY {IN_FORCE_FIRST} LIMIT ?"""
    return [Attestation(*row) for row in tx.rows(sql, (number, most))]


def attested_alike(
    tx: Transaction, number: int, like: Attestation, valid_from: str | None
) -> list[Attestation]:
    """Those with the same source, anchor and end, and with this start if one is given."""
    sql = f"""SELECT {ATTESTATION_COLUMNS} FROM attestations a
        WHERE capsule = ? AND anchor = ? AND source = ? AND valid_to IS ?"""
    values = [number, like.anchor, like.source, like.valid_to]
    if valid_from:
        sql, values = sql + " AND valid_from = ?", [*values, valid_from]
    return [Attestation(*row) for row in tx.rows(sql, values)]


def tombstone(tx: Transaction, number: int) -> Tombstone | None:
    row = tx.row("SELECT * FROM tombstones WHERE capsule = ?", (number,))
    return None if row is None else Tombstone(*row[1:])


def forget(tx: Transaction, number: int, marker: Tombstone) -> None:
    """Removes all that a capsule said and leaves the marker. The commit erases the bytes."""
    texts = tx.column(
        """SELECT CAST(text AS BLOB) FROM (
            SELECT content AS text FROM capsules WHERE id = :id
            UNION SELECT value FROM labels
                WHERE capsule = :id AND name IN ('tags', 'proof_hint', 'stale_if')
            UNION SELECT source || ' ' || anchor FROM attestations WHERE capsule = :id
            UNION SELECT source || ' ' || anchor FROM tombstones WHERE capsule = :id
        ) WHERE text IS NOT NULL""",
        {"id": number},
    )
    tx.forgotten += [raw.decode(errors="replace") for raw in texts]
    index.remove(tx, number)
    tx.run("UPDATE capsules SET content = NULL WHERE id = ?", (number,))
    for table in ("attestations", "labels", "tagged", "imported", "usage", "vectors"):
        tx.run(f"DELETE FROM {table} WHERE capsule = ?", (number,))
    tx.run("INSERT OR REPLACE INTO tombstones VALUES (?, ?, ?, ?, ?, ?, ?, ?)", (number, *marker))
    tx.stale.add(number)


def _capsule(row: Any) -> Capsule:
    number, key, project, source_hash, confidence, authority, taint, created_at = row[:8]
    session, local_only, raw, tier, kind, scope, barred, superseded, falsified = row[8:17]
    if row[19] is None:
        raise fault("store_damaged", "The store", f"cap-{number} has no state or no attestation")
    return Capsule(
        number,
        key,
        project,
        source_hash,
        confidence,
        authority,
        bool(taint),
        created_at,
        session,
        bool(local_only),
        content=raw.decode(errors="replace"),
        corrupt=sha256(raw).hexdigest() != source_hash,
        attestation=Attestation(*row[19:]),
        tier=tier,
        kind=kind,
        scope=scope,
        barred=barred,
        superseded=bool(superseded),
        falsified=bool(falsified),
        valid_from=row[17],
        valid_to=row[18],
    )
