"""Finds the capsules that would arrive as current because what outdates them is left behind."""

from collections.abc import Iterable

from nmemory.records.cycles import in_loops, loop_closers, reachable, successors
from nmemory.records.tables import Record

REASON = "what supersedes or falsifies it is not carried, so it would arrive as current"
REASON_IF_HELD = "what supersedes or falsifies it is not carried, so its copy here stays as it was"


def outdates(record: Record) -> bool:
    """Return whether a record is an active `supersedes` or `falsifies` edge."""
    return bool(record.get("active")) and record.get("kind") in ("supersedes", "falsifies")


def edges_in_force(edges: list[Record]) -> list[Record]:
    """Return the edges without the oldest of each supersession loop, which outdates nothing."""
    newest_first = sorted(edges, key=lambda edge: edge["stamp"], reverse=True)
    links = [_link(edge) for edge in newest_first if edge["kind"] == "supersedes"]
    ignored = loop_closers(in_loops(list(dict.fromkeys(links))))
    return [edge for edge in edges if edge["kind"] != "supersedes" or _link(edge) not in ignored]


def revived_keys(arriving: set[str], carried: Iterable[Record], lost: list[Record]) -> set[str]:
    """Return the arriving capsules that a lost edge outdates, and all that those outdate."""
    # They must stay behind, and then so do their own edges.
    if not lost:
        return set()
    links = (link for link in map(_link, carried) if arriving.issuperset(link))
    return reachable(successors(links), arriving & {edge["end"] for edge in lost})


def _link(edge: Record) -> tuple[str, str]:
    return edge["start"], edge["end"]
