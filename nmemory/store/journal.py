"""Keeps the journal: a hash chain with a row for every write."""

import json
from collections.abc import Iterable

from nmemory.store import meta
from nmemory.store.transaction import Transaction
from nmemory.system.hashes import sha256_hex

_CHAINED = "seq, at, actor, action, subject, digest"
# What a seal covers. A stamp's writer is left out, since it is random and the head must not be.
_SEALED = """SELECT c.id, authority, source, anchor, anchor_session, substr(stamp, 1, 17)
    FROM attestations a JOIN capsules c ON c.id = a.capsule"""
# A damaged row may hold bytes; it must then fail the comparison, not raise.
_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=repr)


def append(
    tx: Transaction, at: str, actor: str, action: str, subject: str, digest: str | None = None
) -> None:
    """Append a hash-chained row to the audit journal, with any provenance hashes queued for it."""
    seals = tx.seals.pop(subject, [])
    if not tx.journal_head and (from_upgrade := meta.get(tx, "seals")):
        seals.append(from_upgrade)
        meta.remove(tx, "seals")
    if seals:
        digest = " ".join([digest, *seals] if digest else seals)
    seq, previous = tx.journal_head or head(tx)
    fields = (seq + 1, at, actor, action, subject, digest)
    tx.journal_head = seq + 1, _chained(previous, fields)
    # OR FAIL opens no savepoint: see the triggers in sql/local.sql.
    sql = f"INSERT OR FAIL INTO journal ({_CHAINED}, hash) VALUES (?, ?, ?, ?, ?, ?, ?)"
    tx.run(sql, (*fields, tx.journal_head[1]))


def seal(tx: Transaction, capsule: int, attestation: int | None = None) -> None:
    """Queue hashes of a note's source, anchor and authority for its next row in the journal."""
    where, number = ("a.id", attestation) if attestation else ("c.id", capsule)
    sealed = tx.rows(f"{_SEALED} WHERE {where} = ?", (number,))
    tx.seals.setdefault(f"cap-{capsule}", []).extend(map(_seal, sealed))


def seal_all(tx: Transaction) -> None:
    """Queue hashes of all notes' provenance for the next journal row, after a format upgrade."""
    meta.put(tx, "seals", " ".join(map(_seal, tx.stream(_SEALED))))


def head(tx: Transaction) -> tuple[int, str]:
    """Return the number and hash of the journal's newest row, or (0, "") if it is empty."""
    return tx.row("SELECT seq, hash FROM journal ORDER BY seq DESC LIMIT 1") or (0, "")


def last_mutation(tx: Transaction, subject: str) -> dict[str, str] | None:
    """Return who last changed a record, when and how, or None if the journal lacks it."""
    sql = "SELECT actor, at, action FROM journal WHERE subject = ? ORDER BY seq DESC LIMIT 1"
    row = tx.row(sql, (subject,))
    return None if row is None else dict(zip(("actor", "at", "event"), row, strict=True))


def verify(tx: Transaction, after: int = 0) -> tuple[int, int | None]:
    """Check the journal's hash chain. Return the count of good rows, and the first bad or None."""
    previous = tx.value("SELECT hash FROM journal WHERE seq = ?", (after,)) or ""
    verified = 0
    sql = f"SELECT hash, {_CHAINED} FROM journal WHERE seq > ? ORDER BY seq"
    for recorded, seq, *fields in tx.stream(sql, (after,)):
        if seq != after + verified + 1 or recorded != _chained(previous, (seq, *fields)):
            return verified, seq
        previous = recorded
        verified += 1
    return verified, None


def out_of_band(tx: Transaction, after: int = 0) -> list[int]:
    """Return the notes after `after` that were written or erased with no audit journal entry."""
    sql = """SELECT id FROM capsules c WHERE id > ? AND NOT EXISTS (
            SELECT 1 FROM journal WHERE subject = 'cap-' || c.id AND iif(
                typeof(c.content) = 'null',
                action IN ('memory_forget', 'memory_merge', 'import_undo'),
                instr(digest, c.source_hash) = 1))"""
    return tx.column(sql, (after,))


def misattributed(tx: Transaction) -> list[int]:
    """Return the notes whose source, anchor or authority matches no hash in the journal."""
    digests = tx.column("SELECT CAST(digest AS TEXT) FROM journal WHERE digest IS NOT NULL")
    digests.append(str(meta.get(tx, "seals")))
    seals = {part for digest in digests for part in digest.split()}
    return sorted({row[0] for row in tx.stream(_SEALED) if _seal(row) not in seals})


def _seal(fields: Iterable[object]) -> str:
    return _chained("", fields)[:16]


def _chained(previous: str, fields: Iterable[object]) -> str:
    return sha256_hex(f"{previous}{_ENCODER.encode(fields)}".encode())
