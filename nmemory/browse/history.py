"""A capsule's history: the versions before and after it, and who vouched for each, and when."""

from collections.abc import Callable
from functools import partial

from nmemory.model.ids import capsule_id
from nmemory.model.records import Attestation
from nmemory.model.replies import Reply, optional, row
from nmemory.store import capsules, edges
from nmemory.store.transaction import Transaction


def history(tx: Transaction, number: int, now: int) -> list[Reply]:
    """Oldest first. Empty for one version attested once, which the capsule itself shows."""
    earlier = _farthest_first(number, partial(edges.targets, tx, "supersedes"))
    later = _farthest_first(number, partial(edges.sources, tx, "supersedes"))
    versions = [_version(tx, each, now) for each in dict.fromkeys([*earlier, *reversed(later)])]
    return versions if versions[1:] or versions[0]["attestations"][1:] else []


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


def _version(tx: Transaction, number: int, now: int) -> Reply:
    capsule = capsules.get(tx, number)
    if capsule is None:
        return {"id": capsule_id(number), "forgotten": True}
    attestations = sorted(capsules.attestations(tx, number), key=lambda each: each.stamp)
    return {
        **row(capsule, now),
        **optional(superseded_by=list(map(capsule_id, edges.sources(tx, "supersedes", number)))),
        "attestations": [_attested(each, each == capsule.attestation) for each in attestations],
    }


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
