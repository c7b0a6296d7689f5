"""No capsule may arrive as current because what outdates it was left behind."""

from collections.abc import Iterable
from typing import TypeGuard

from nmemory.model.cycles import in_loops, loop_closers, reachable, successors
from nmemory.model.shared import Record, SharedEdge, identity

REASON = "what supersedes or falsifies it is not carried, so it would arrive as current"
REASON_IF_HELD = "what supersedes or falsifies it is not carried, so its copy here stays as it was"


def outdates(record: Record) -> TypeGuard[SharedEdge]:
    kinds = ("supersedes", "falsifies")
    return isinstance(record, SharedEdge) and record.active and record.kind in kinds


def in_force(edges: list[SharedEdge]) -> list[SharedEdge]:
    """Without the oldest edge of each supersession loop, which outdates nothing."""
    numbers: dict[str, int] = {}
    links = {
        (numbers.setdefault(e.start, len(numbers)), numbers.setdefault(e.end, len(numbers))): e
        for e in sorted(edges, key=lambda edge: edge.stamp, reverse=True)
        if e.kind == "supersedes"
    }
    ignored = {identity(links[link]) for link in loop_closers(in_loops(list(links)))}
    return [edge for edge in edges if identity(edge) not in ignored]


def revived(arriving: set[str], carried: Iterable[SharedEdge], lost: list[SharedEdge]) -> set[str]:
    """The ends of the lost edges; and, since those must stay behind, all that they outdate."""
    if not lost:
        return set()
    keys = sorted(arriving)
    numbers = {key: number for number, key in enumerate(keys)}
    links = ((numbers[e.start], numbers[e.end]) for e in carried if {e.start, e.end} <= arriving)
    starts = (numbers[edge.end] for edge in lost if edge.end in arriving)
    return {keys[number] for number in reachable(successors(links), starts)}
