"""Records in the form in which they travel. Whatever is local-only is withheld here."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from nmemory.model.records import Frozen
from nmemory.model.shared import (
    TYPES,
    Identity,
    Record,
    SharedAlias,
    SharedAttestation,
    SharedCapsule,
    SharedEdge,
    SharedLabel,
    SharedOutcome,
    SharedPreference,
    SharedSession,
    SharedTombstone,
    SharedTurn,
)
from nmemory.store import index
from nmemory.store.transaction import IDS, Transaction, listed


class _Table(NamedTuple):
    columns: str
    source: str
    # Finds one record by its identity.
    identified: str
    # An order that every store with the same records agrees on.
    stable: str
    shared: str = "1"
    number: str = "r.id"
    # The order in which this store came by them.
    arrival: str = "r.id"


# Text with a hash is read as bytes, so that a damaged one fails its hash and not the query.
_TABLES = {
    "session": _Table("uid, started_at, finished_at, summary, stamp", "sessions r", "uid = ?", "1"),
    "turn": _Table(
        """s.uid, r.uid, r.stamp, at, by, project, forgotten_at, forgotten_stamp, reason, hash,
        role, CAST(text AS BLOB)""",
        "turns r JOIN sessions s ON s.id = r.session",
        "s.uid = ? AND r.uid = ?",
        "1, 3, 2",
    ),
    "capsule": _Table(
        """r.id, key, project, source_hash, confidence, authority, taint, created_at, s.uid,
        CAST(content AS BLOB)""",
        "capsules r LEFT JOIN sessions s ON s.id = r.session",
        "key = ?",
        "key",
        "NOT local_only",
    ),
    "outcome": _Table(
        "uid, description, actor, evidence_ref, c.key, at",
        "outcomes r LEFT JOIN capsules c ON c.id = r.capsule",
        "uid = ?",
        "1",
        "c.local_only IS NOT 1",
    ),
    "preference": _Table(
        "uid, a.key, b.key, context, actor, at",
        "preferences r JOIN capsules a ON a.id = preferred JOIN capsules b ON b.id = rejected",
        "uid = ?",
        "1",
        "NOT (a.local_only OR b.local_only)",
    ),
    "edge": _Table(
        """iif(from_id > 0, 'capsule', 'outcome'), ifnull(o.uid, a.key), kind, b.key, active,
        origin, by, r.at, stamp""",
        """edges r JOIN capsules b ON b.id = to_id LEFT JOIN outcomes o ON o.id = -from_id
        LEFT JOIN capsules a ON a.id = ifnull(o.capsule, from_id)""",
        """from_id = iif(?1 = 'outcome', -(SELECT id FROM outcomes WHERE uid = ?2),
        (SELECT id FROM capsules WHERE key = ?2)) AND kind = ?3 AND b.key = ?4""",
        "2, 3, 4, 1",
        "a.local_only IS NOT 1 AND NOT b.local_only",
        number="from_id",
        arrival="stamp",
    ),
    "alias": _Table(
        "term, alias, active, at, stamp", "aliases r", "term = ? AND alias = ?", "1, 2"
    ),
}
_HELD = {
    sort: f"SELECT {table.columns} FROM {table.source} WHERE {table.identified}"
    for sort, table in _TABLES.items()
}
_NUMBER = {
    "session": "SELECT id FROM sessions WHERE uid = ?",
    "capsule": "SELECT id FROM capsules WHERE key = ?",
    "outcome": "SELECT id FROM outcomes WHERE uid = ?",
}
_ATTESTATIONS = """SELECT source, anchor, s.uid, fingerprint, valid_from, valid_to, origin, by, at,
    a.stamp FROM attestations a LEFT JOIN sessions s ON s.id = anchor_session
    WHERE capsule = ? ORDER BY a.stamp"""
_LABELS = "SELECT name, value, at, stamp FROM labels WHERE capsule = ? ORDER BY name"
_TOMBSTONE = "SELECT mode, at, reason, source, anchor, stamp FROM tombstones WHERE capsule = ?"


def everything(tx: Transaction) -> Iterator[Record]:
    """Every shared record, in an order that depends on the records alone."""
    for sort in TYPES:
        table = _TABLES[sort]
        sql = f"SELECT {table.columns} FROM {table.source} WHERE {table.shared}"
        for row in tx.stream(f"{sql} ORDER BY {table.stable}"):
            yield _record(tx, sort, row)


def numbered(
    tx: Transaction, sort: str, numbers: Iterable[int] | None
) -> Iterator[tuple[int, Record]]:
    """The shared records of a type, or those with these numbers. An edge goes by its start."""
    table = _TABLES[sort]
    rows = tx.stream(
        f"""SELECT {table.number}, {table.columns} FROM {table.source} WHERE {table.shared}
        AND {"1" if numbers is None else f"{table.number} IN {IDS}"} ORDER BY {table.arrival}""",
        listed(numbers or ()),
    )
    return ((row[0], _record(tx, sort, row[1:])) for row in rows)


def held(tx: Transaction, identity: Identity) -> Record | None:
    """This store's own record of that identity, even if it is local-only."""
    row = tx.row(_HELD[identity[0]], identity[1:])
    return None if row is None else _record(tx, identity[0], row)


def number_of(tx: Transaction, identity: Identity) -> int:
    """The local number of a session, capsule or outcome; 0 if there is none."""
    return tx.value(_NUMBER[identity[0]], identity[1:]) or 0


def capsule_counts(tx: Transaction) -> tuple[int, int]:
    """How many live capsules are shared, and how many are local-only."""
    sql = "SELECT count(*), total(local_only) FROM capsules WHERE typeof(content) <> 'null'"
    live, withheld = tx.row(sql)
    return live - int(withheld), int(withheld)


def refreeze(tx: Transaction, number: int, frozen: Frozen) -> None:
    """Takes the frozen fields of an earlier capture elsewhere. `local_only` stays as it is."""
    tx.run(
        """UPDATE capsules SET confidence = ?, authority = ?, taint = ?, created_at = ?, session = ?
        WHERE id = ?""",
        (*frozen[3:8], number),
    )
    tx.stale.add(number)


def restore_text(tx: Transaction, number: int, content: str) -> None:
    """Puts the text that a capsule's hash names in place of a damaged one."""
    index.remove(tx, number)
    tx.run("UPDATE capsules SET content = ? WHERE id = ?", (content, number))
    index.add(tx, number, content)


def _record(tx: Transaction, sort: str, row: Any) -> Record:
    values: list[Any] = list(row)
    match sort:
        case "capsule":
            return _capsule(tx, row)
        case "turn":
            values[-1] = _text(row[-1])
            return SharedTurn(*values)
        case "edge":
            values[4] = bool(row[4])
            return SharedEdge(*values)
        case "alias":
            return SharedAlias(row[0], row[1], bool(row[2]), row[3], row[4])
        case "session":
            return SharedSession(*row)
    return SharedOutcome(*row) if sort == "outcome" else SharedPreference(*row)


def _capsule(tx: Transaction, row: Any) -> SharedCapsule:
    number, key, project, source_hash, confidence, authority, taint, created_at, session, raw = row
    tombstone = tx.row(_TOMBSTONE, (number,)) if raw is None else None
    return SharedCapsule(
        key,
        project,
        source_hash,
        confidence,
        authority,
        bool(taint),
        created_at,
        session,
        _text(raw),
        [SharedAttestation(*each) for each in tx.rows(_ATTESTATIONS, (number,))],
        [SharedLabel(*each) for each in tx.rows(_LABELS, (number,))],
        tombstone and SharedTombstone(*tombstone),
    )


def _text(raw: bytes | None) -> str | None:
    return None if raw is None else raw.decode(errors="replace")
