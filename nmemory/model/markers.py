"""What a forgotten capsule shows in its place."""

from typing import NamedTuple

from nmemory.model.records import Edge, Tombstone
from nmemory.model.replies import FRAMED, Reply, optional, prefixed_anchor, relations


class Marker(NamedTuple):
    id: str
    tombstone: Tombstone
    edges: list[Edge]
    last_mutation: dict[str, str] | None

    def reply(self, prefix: str = "") -> Reply:
        it = self.tombstone
        kept = {"source": it.source, "anchor": it.anchor and prefixed_anchor(it.anchor, prefix)}
        return {
            **tombstoned(prefix + self.id, it.mode, it.at, it.reason),
            "content_hmac": it.content_hmac,
            **optional(provenance=it.source and kept),
            "relations": relations(self.edges, prefix),
            **optional(last_mutation=self.last_mutation),
        }


def tombstoned(name: str, mode: str, at: str, reason: str) -> Reply:
    return {**FRAMED, "outcome": "tombstoned", "id": name, "mode": mode, "at": at, "reason": reason}
