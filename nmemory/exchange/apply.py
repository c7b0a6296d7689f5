"""Writes one change of a merge plan, with its stamps and its journal row."""

from dataclasses import astuple
from typing import Any

from nmemory.gate import turns
from nmemory.gate.fields import Fields
from nmemory.gate.forgetting import content_hmac
from nmemory.gate.writer import Writer
from nmemory.model.ids import capsule_id, content_hash, node_id, session_id
from nmemory.model.records import Alias, Attestation, Edge, Frozen, Label, Session, Tombstone
from nmemory.model.shared import (
    Record,
    SharedAlias,
    SharedCapsule,
    SharedEdge,
    SharedOutcome,
    SharedPreference,
    SharedSession,
    SharedTombstone,
    SharedTurn,
)
from nmemory.store import aliases, capsules, edges, labels, meta, outcomes, sessions, sync_records
from nmemory.store.transaction import Transaction


def apply(writer: Writer, before: Any, after: Record) -> None:
    """`before` is the record as this store has it, or None; `after` is what it must become."""
    tx = writer.tx
    if isinstance(after, SharedSession | SharedEdge | SharedAlias):
        meta.saw_stamp(tx, after.stamp)
    match after:
        case SharedCapsule():
            _capsule(writer, before, after)
        case SharedSession():
            writer.journal(session_id(sessions.put(tx, Session(*astuple(after)[1:]))))
        case SharedTurn():
            session = sync_records.number_of(tx, ("session", after.session))
            turns.receive(writer, Fields(), session, after.turn)
            writer.journal(session_id(session))
        case SharedOutcome():
            about = _number(tx, "capsule", after.capsule)
            outcome = outcomes.Outcome(*astuple(after)[1:])._replace(capsule=about)
            writer.journal(node_id(-outcomes.add_outcome(tx, outcome)))
        case SharedPreference():
            preference = outcomes.Preference(*astuple(after)[1:])._replace(
                preferred=sync_records.number_of(tx, ("capsule", after.preferred)),
                rejected=sync_records.number_of(tx, ("capsule", after.rejected)),
            )
            writer.journal(f"pref-{outcomes.add_preference(tx, preference)}")
        case SharedEdge():
            start = sync_records.number_of(tx, (after.start_type, after.start))
            start = -start if after.start_type == "outcome" else start
            end = sync_records.number_of(tx, ("capsule", after.end))
            edges.put(tx, Edge(after.kind, start, end, *astuple(after)[5:]))
            writer.journal(node_id(start))
        case SharedAlias():
            aliases.put(tx, Alias(*astuple(after)[1:]))
            writer.journal(f"alias-{content_hash(after.term)[:16]}")


def _capsule(writer: Writer, before: SharedCapsule | None, after: SharedCapsule) -> None:
    tx = writer.tx
    frozen = Frozen(
        after.key,
        after.project,
        after.source_hash,
        after.confidence,
        after.authority,
        after.taint,
        after.created_at,
        _number(tx, "session", after.session),
        False,
        after.content,
    )
    held_text = before.content if before else None
    if before is None:
        number = capsules.insert(tx, frozen)
    else:
        number = sync_records.number_of(tx, ("capsule", after.key))
        sync_records.refreeze(tx, number, frozen)
        if after.content not in (None, held_text):
            sync_records.restore_text(tx, number, after.content or "")
    if after.tombstone and not (before and before.tombstone == after.tombstone):
        _bury(writer, number, held_text, after.tombstone)
    known = {each.stamp for each in before.attestations} if before else set()
    for new in (each for each in after.attestations if each.stamp not in known):
        session = _number(tx, "session", new.anchor_session)
        given = Attestation._make(getattr(new, name) for name in Attestation._fields)
        capsules.attest(tx, number, given._replace(anchor_session=session))
        meta.saw_stamp(tx, new.stamp)
    for label in after.labels:
        labels.put(tx, number, Label(label.name, label.value, label.at, label.stamp))
        meta.saw_stamp(tx, label.stamp)
    brings_text = after.content not in (None, held_text)
    writer.journal(capsule_id(number), after.source_hash if brings_text else None)


def _bury(writer: Writer, number: int, text: str | None, given: SharedTombstone) -> None:
    earlier = capsules.tombstone(writer.tx, number)
    hmac = earlier.content_hmac if earlier else None
    # A mirror has no key of its own, and vouches for nothing.
    if text is not None and meta.get(writer.tx, "role") != "mirror":
        hmac = content_hmac(writer.context, number, text)
    kept = (given.source, given.anchor, given.stamp)
    capsules.forget(writer.tx, number, Tombstone(given.mode, given.at, given.reason, hmac, *kept))
    meta.saw_stamp(writer.tx, given.stamp)


def _number(tx: Transaction, sort: str, name: str | None) -> int | None:
    return None if name is None else sync_records.number_of(tx, (sort, name))
