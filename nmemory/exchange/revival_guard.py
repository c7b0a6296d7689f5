"""No capsule may arrive as current because what outdates it was left behind."""

from collections.abc import Iterable

from nmemory.records.cycles import in_loops, loop_closers, reachable, successors
from nmemory.records.tables import Record

REASON = "what supersedes or falsifies it is not carried, so it would arrive as current"
REASON_IF_HELD = "what supersedes or falsifies it is not carried, so its copy here stays as it was"


def outdates(record: Record) -> bool:
    return bool(record.get("active")) and record.get("kind") in ("supersedes", "falsifies")


def in_force(edges: list[Record]) -> list[Record]:
    """Without the oldest edge of each supersession loop, which outdates nothing."""
    newest_first = sorted(edges, key=lambda edge: edge["stamp"], reverse=True)
    links = [_link(edge) for edge in newest_first if edge["kind"] == "supersedes"]
    ignored = loop_closers(in_loops(list(dict.fromkeys(links))))
    return [edge for edge in edges if edge["kind"] != "supersedes" or _link(edge) not in ignored]


def revived(arriving: set[str], carried: Iterable[Record], lost: list[Record]) -> set[str]:
    """The ends of the lost edges; and, since those must stay behind, all that they outdate."""
    links = (link for link in map(_link, carried) if arriving.issuperset(link))
    return (
        reachable(successors(links), arriving & {edge["end"] for edge in lost}) if lost else set()
    )


def _link(edge: Record) -> tuple[str, str]:
    return edge["start"], edge["end"]
