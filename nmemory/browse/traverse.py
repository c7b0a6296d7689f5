"""memory_traverse: follows a note's edges, nearest first, and suggests notes to link it to."""

from collections.abc import Iterator
from itertools import islice
from typing import Annotated, Literal

from nmemory.context import Context
from nmemory.records import limits
from nmemory.records.definitions import Edge, EdgeKind
from nmemory.records.ids import node_id
from nmemory.records.replies import FRAMED, Cursor, Reply, listing_row, page, parse_cursor, rounded
from nmemory.records.requests import ProjectId, ProjectPrefix, request
from nmemory.store import capsules, edges, references
from nmemory.store.index import similar
from nmemory.store.transaction import Transaction
from nmemory.text.words import index_words

_MOST_SUGGESTIONS = 5
# Lower than for a duplicate: a suggestion need only be on the same subject.
_LEAST_SIMILARITY = 0.3

Path = tuple[Edge, ...]


@request
class TraverseRequest:
    id: str
    hops: int = 2
    kinds: Annotated[list[EdgeKind] | None, "Default: all"] = None
    direction: Literal["out", "in", "both"] = "both"
    suggest: Annotated[bool, "Add similar capsules that are not linked"] = False
    cursor: Cursor = None
    project_id: ProjectId = None
    project_prefix: ProjectPrefix = None

    def __post_init__(self) -> None:
        limits.HOPS.check("hops", self.hops)


def traverse(context: Context, request: TraverseRequest) -> Reply:
    """Return a page of the notes linked to a note within some hops, each with the path to it."""
    now, done = context.clock(), parse_cursor(request.cursor) or 0
    with context.read(context.fence(request.project_id, request.project_prefix)) as tx:
        start = references.any_capsule(tx, request.id)
        reached = islice(enumerate(_walk(tx, start, request), 1), done, None)
        rows = ((place, _row(tx, *step, now)) for place, step in reached)
        reply = {**FRAMED, "id": request.id, **page("reached", rows)}
        if request.suggest and not done:
            reply["suggestions"] = list(islice(_unlinked(tx, start, now), _MOST_SUGGESTIONS))
        return reply


def _walk(tx: Transaction, start: int, request: TraverseRequest) -> Iterator[tuple[int, Path]]:
    """Walk the links from a note breadth-first, and yield each node with a shortest path to it."""
    paths: dict[int, Path] = {start: ()}
    nearest_first = [start]
    for node in nearest_first:
        steps = _steps(tx, node, request) if len(paths[node]) < request.hops else ()
        for other, edge in sorted(steps, key=lambda step: (step[0], step[1].kind, step)):
            if other not in paths and (other < 0 or references.in_reach(tx, other)):
                paths[other] = (*paths[node], edge)
                nearest_first.append(other)
                yield other, paths[other]


def _steps(tx: Transaction, node: int, request: TraverseRequest) -> Iterator[tuple[int, Edge]]:
    """Yield a node's edges of the requested kinds and direction, each with its other end."""
    for edge in edges.touching(tx, node):
        other, way = (edge.to_id, "out") if edge.from_id == node else (edge.from_id, "in")
        is_open = request.direction in (way, "both") or edge.kind == "related"
        if is_open and (not request.kinds or edge.kind in request.kinds):
            yield other, edge


def _row(tx: Transaction, node: int, path: Path, now: int) -> Reply:
    capsule = capsules.get(tx, node)
    if capsule:
        shown = {**listing_row(capsule, now), "state": capsule.exclusion(now) or "current"}
    else:
        shown = {"id": node_id(node), "state": "tombstoned" if node > 0 else "outcome"}
    steps = [f"{node_id(edge.from_id)} {edge.kind} {node_id(edge.to_id)}" for edge in path]
    return {**shown, "hops": len(path), "path": steps}


def _unlinked(tx: Transaction, start: int, now: int) -> Iterator[Reply]:
    """Yield current notes that resemble the note `start` but are not linked to it, with scores."""
    capsule = capsules.get(tx, start)
    if capsule is None:
        return
    linked = {start, *(end for e in edges.touching(tx, start) for end in (e.from_id, e.to_id))}
    scores = dict(similar(tx, set(index_words(capsule.content)), _LEAST_SIMILARITY))
    for other in capsules.load(tx, (number for number in scores if number not in linked)):
        is_near = other.project == capsule.project or other.scope == "global"
        if is_near and not other.exclusion(now) and references.in_reach(tx, other.id):
            score = rounded(scores[other.id])
            yield {**listing_row(other, now), "suggestion": True, "score": score}
