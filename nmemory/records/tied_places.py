"""Reads and spells the label `also_at`: the further places that must agree with a note's anchor.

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
    """Return the anchor and the stored fingerprint of each place in the label."""
    items = (item.rpartition("\t") for item in json.loads(label or "[]"))
    return [(anchor, fingerprint or None) for fingerprint, _, anchor in items]


def from_label(label: str | None, attestation: Attestation) -> list[Attestation]:
    """Return each tied place as a copy of the note's attestation, to be checked like any anchor."""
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
    """Return the label for these anchors, each given with its stored fingerprint or None."""
    items = (
        f"{placed_fingerprint(anchor, fingerprint).stored()}\t{anchor}" if fingerprint else anchor
        for anchor, fingerprint in places
    )
    return to_text(list(dict.fromkeys(items)))
