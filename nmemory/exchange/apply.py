"""Writes one change of a merge plan, with its stamps and its journal row."""

from nmemory.gate.forgetting import content_hmac
from nmemory.gate.writer import Writer
from nmemory.model.ids import alias_id, capsule_id, node_id, session_id
from nmemory.model.records import Alias, CapsuleRecord, Edge, Session, Turn
from nmemory.model.tables import (
    ATTESTATIONS,
    LABELS,
    SYNCED,
    TOMBSTONES,
    Record,
    identity,
    with_parts,
)
from nmemory.store import capsules, edges, labels, meta, rows, sessions, turns
from nmemory.store.sync_records import as_row, number_of


def apply(writer: Writer, before: Record | None, after: Record) -> None:
    """`before` is the record as this store has it, or None; `after` is what it must become."""
    tx, table = writer.tx, SYNCED[after["type"]]
    for part, record in with_parts(after):
        for field in part.with_role("stamp"):
            meta.saw_stamp(tx, record.get(field.name) or "0")
    match row := as_row(tx, table, after):
        case CapsuleRecord():
            _capsule(writer, row, before or {}, after)
        case Session():
            writer.journal(session_id(sessions.put(tx, row)))
        case Turn():
            turns.put(tx, row)
            writer.journal(session_id(row.session))
        case Edge():
            edges.put(tx, row)
            writer.journal(node_id(row.from_id))
        case Alias():
            rows.put(tx, row)
            writer.journal(alias_id(row.term))
        case _:
            writer.journal(f"{table.series}-{rows.insert(tx, row)}")


def _capsule(writer: Writer, row: CapsuleRecord, before: Record, after: Record) -> None:
    tx, held_text = writer.tx, before.get("content")
    number = (number_of(tx, identity(after)) or 0) if before else capsules.insert(tx, row)
    brings_text = row.content not in (None, held_text)
    if after["tombstone"] not in (None, before.get("tombstone")):
        tombstone = as_row(tx, TOMBSTONES, after["tombstone"])
        # A mirror has no key of its own, and vouches for nothing.
        if held_text is not None and not meta.is_mirror(tx):
            hmac = content_hmac(writer.context, number, held_text)
            tombstone = tombstone._replace(content_hmac=hmac)
        capsules.forget(tx, number, tombstone)
    if before:
        capsules.update(tx, number, row, reindex=brings_text)
    known = {each["stamp"] for each in before.get("attestations", ())}
    for attestation in after["attestations"]:
        if attestation["stamp"] not in known:
            capsules.attest(tx, number, as_row(tx, ATTESTATIONS, attestation))
    for label in after["labels"]:
        if label not in before.get("labels", ()):
            labels.put(tx, number, as_row(tx, LABELS, label))
    writer.journal(capsule_id(number), row.source_hash if brings_text else None)
