"""What two copies of one record come to. The order and the number of joins make no difference."""

from dataclasses import replace
from typing import Any

from nmemory.model.ids import content_hash
from nmemory.model.shared import (
    Record,
    SharedCapsule,
    SharedOutcome,
    SharedPreference,
    SharedSession,
    SharedTurn,
)
from nmemory.model.times import instant
from nmemory.model.turns import joined_turn


def joined(held: Any, offered: Record) -> Record:
    """`held` is this store's record with the identity of `offered`, or None."""
    if held is None:
        return offered
    kept: Record = held
    match offered:
        case SharedCapsule():
            return _capsule(held, offered)
        case SharedTurn():
            return SharedTurn(offered.session, *joined_turn(held.turn, offered.turn))
        case SharedSession() if (held.summary is None) != (offered.summary is None):
            # Two machines can each finish one session. Saying nothing does not erase a summary.
            return offered if held.summary is None else kept
        case SharedOutcome() | SharedPreference():
            return kept
    return offered if offered.stamp > held.stamp else kept


def _capsule(held: SharedCapsule, offered: SharedCapsule) -> SharedCapsule:
    first = replace(
        min(held, offered, key=_seniority),
        project=held.project,
        source_hash=held.source_hash,
        taint=held.taint or offered.taint,
    )
    if tombstones := [each for each in (held.tombstone, offered.tombstone) if each]:
        tombstone = min(tombstones, key=lambda each: (each.mode != "purged", each.stamp))
        return replace(first, content=None, attestations=[], labels=[], tombstone=tombstone)
    attestations = {each.stamp: each for each in offered.attestations + held.attestations}
    by_stamp = sorted(offered.labels + held.labels, key=lambda label: label.stamp)
    labels = {label.name: label for label in by_stamp}
    # Texts under one key differ only by masking or by damage, and only damage is made good.
    restores = content_hash(offered.content or "") == held.source_hash
    return replace(
        first,
        content=offered.content if restores else held.content,
        attestations=[attestations[stamp] for stamp in sorted(attestations)],
        labels=[labels[name] for name in sorted(labels)],
    )


def _seniority(capsule: SharedCapsule) -> tuple[object, ...]:
    """The first capture fixes a capsule's frozen fields, as it does within one store."""
    session = (capsule.session is None, capsule.session)
    created = (instant(capsule.created_at), capsule.created_at)
    return *created, *session, capsule.authority, capsule.confidence
