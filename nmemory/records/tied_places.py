"""Parses and formats a note's `also_at` label: extra anchors whose code must change together.

Each item is a fingerprint, a tab and an anchor, so that no merge can part the two. An item that
has not been fingerprinted is only the anchor.
"""

import json
from collections.abc import Iterable

from nmemory.records.anchors import placed_fingerprint
from nmemory.records.definitions import Attestation
from nmemory.records.ids import content_hash
from nmemory.records.replies import to_text


def parse(label: str | None) -> list[tuple[str, str | None]]:
    """Parse a note's `also_at` label into pairs of an anchor and the hash of its lines, or None."""
    items = (item.rpartition("\t") for item in json.loads(label or "[]"))
    return [(anchor, fingerprint or None) for fingerprint, _, anchor in items]


def from_label(label: str | None, attestation: Attestation) -> list[Attestation]:
    """Return a source record, with anchor and hash, for each extra place in code a note cites."""
    # A move is on record by stamp, and must be void once the place is renewed.
    return [
        attestation._replace(
            anchor=anchor,
            anchor_session=None,
            fingerprint=fingerprint,
            stamp=content_hash(f"{anchor} {fingerprint}"),
        )
        for anchor, fingerprint in parse(label)
    ]


def to_label(places: Iterable[tuple[str, str | None]]) -> str:
    """Return the JSON value of a note's `also_at` label, from anchors and their lines' hashes."""
    items = (
        f"{placed_fingerprint(anchor, fingerprint).stored()}\t{anchor}" if fingerprint else anchor
        for anchor, fingerprint in places
    )
    return to_text(list(dict.fromkeys(items)))
