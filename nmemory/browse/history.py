"""A capsule's history: the versions before and after it, each with its attestations."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from nmemory.model.ids import capsule_id
from nmemory.model.records import Attestation, Capsule
from nmemory.model.replies import Reply, optional, row
from nmemory.store import capsules, edges
from nmemory.store.transaction import Transaction


class Version(NamedTuple):
    id: str
    # None if it was forgotten.
    capsule: Capsule | None
    superseded_by: list[str]
    attestations: list[Attestation]

    def reply(self, now: int) -> Reply:
        if self.capsule is None:
            return {"id": self.id, "forgotten": True}
        attested = [_attested(it, it == self.capsule.attestation) for it in self.attestations]
        successors = optional(superseded_by=self.superseded_by)
        return {**row(self.capsule, now), **successors, "attestations": attested}


def history(tx: Transaction, number: int) -> list[Version]:
    """Oldest first. Empty for one version attested once, which the capsule itself shows."""
    earlier = _farthest_first(number, partial(edges.targets, tx, "supersedes"))
    later = _farthest_first(number, partial(edges.sources, tx, "supersedes"))
    versions = [_version(tx, each) for each in dict.fromkeys([*earlier, *reversed(later)])]
    return versions if versions[1:] or versions[0].attestations[1:] else []


def _farthest_first(start: int, step: Callable[[int], list[int]]) -> list[int]:
    """The start and all that steps lead to, each after everything that it leads to itself."""
    order, seen, path = [], {start}, [(start, step(start))]
    while path:
        waiting = path[-1][1]
        if not waiting:
            order.append(path.pop()[0])
        elif (other := waiting.pop()) not in seen:
            seen.add(other)
            path.append((other, step(other)))
    return order


def _version(tx: Transaction, number: int) -> Version:
    successors = list(map(capsule_id, edges.sources(tx, "supersedes", number)))
    attestations = sorted(capsules.attestations(tx, number), key=lambda each: each.stamp)
    return Version(capsule_id(number), capsules.get(tx, number), successors, attestations)


def _attested(attestation: Attestation, in_force: bool) -> Reply:
    return {
        "by": attestation.by,
        "at": attestation.at,
        "source": attestation.source,
        "anchor": attestation.shown_anchor,
        "valid_from": attestation.valid_from,
        **optional(
            valid_to=attestation.valid_to,
            origin=attestation.origin != "direct" and attestation.origin,
            in_force=in_force,
        ),
    }
