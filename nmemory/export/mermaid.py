"""memory_visual: draws notes by task dependency, by link, or as active, archived or quarantined."""

from collections.abc import Iterator, Sequence
from hashlib import sha256
from itertools import groupby
from typing import Annotated, Literal, NamedTuple, get_args

from nmemory.context import Context
from nmemory.export.escapes import mermaid, shown
from nmemory.export.markdown_export import edges_of, summary_line
from nmemory.records.definitions import Capsule, Tier
from nmemory.records.errors import invalid
from nmemory.records.fences import Fence
from nmemory.records.ids import capsule_id, node_id
from nmemory.records.replies import FRAMED, Reply, headline, optional
from nmemory.records.requests import request
from nmemory.safety.secrets.masking import mask
from nmemory.store import edges, fence_sql, listing, task_graph
from nmemory.store.transaction import Transaction

_FORGOTTEN = "(forgotten)"
_DIAGRAMS = {"dag": "graph TD", "relations": "graph LR", "tiers": "flowchart TB"}
_STYLES = {
    "ready": "fill:#dcfce7,stroke:#15803d,color:#14532d",
    "unresolved": "fill:#ede9fe,stroke:#6d28d9,color:#4c1d95",
    "blocked": "fill:#fef3c7,stroke:#b45309,color:#78350f",
    "done": "fill:#dbeafe,stroke:#1d4ed8,color:#1e3a8a",
    "cycle": "fill:#fee2e2,stroke:#b91c1c,color:#7f1d1d",
    "held": "fill:#f4f4f5,stroke:#71717a,color:#52525b,stroke-dasharray:4 3",
}


@request
class VisualRequest:
    view: Literal["dag", "relations", "tiers"]
    project_prefix: Annotated[str | None, "For tiers: project P and those under P/"] = None

    def __post_init__(self) -> None:
        if self.project_prefix is not None and self.view != "tiers":
            raise invalid(
                f"The {self.view} view takes no project_prefix, since edges cross projects.",
                "Leave it out, or ask for the tiers view.",
            )


class GraphNode(NamedTuple):
    id: str
    # Empty for an outcome and for a note beyond the fence, which show only their ids.
    label: str = ""
    # A key of _STYLES, and in the tiers view its tier.
    state: str = ""
    group: str = ""


class Graph(NamedTuple):
    """The nodes, edges and counts of a diagram of notes, before it is rendered."""

    counters: dict[str, int]
    nodes: list[GraphNode]
    # Each edge's start, end and kind. The kind is empty in the work graph, where all block.
    edges: Sequence[tuple[str, str, str]]
    banner: str | None = None
    warning: str | None = None


def visual(context: Context, request: VisualRequest) -> Reply:
    """Return a Mermaid diagram of notes for memory_visual, with counts and a hash in a comment."""
    graph = _read_graph(context, request)
    statements = list(_statements(graph)) or ['empty["Nothing to show"]']
    body = "\n".join(f"  {line}" for line in statements)
    summary = summary_line(graph.counters, sha256(body.encode()).hexdigest())
    text = f"{_DIAGRAMS[request.view]}\n%% view={request.view} {summary}\n{body}\n"
    return {**FRAMED, "mermaid": text, **optional(warning=graph.warning)}


def graph_for_view(context: Context, request: VisualRequest) -> Reply:
    """Return the graph as the nodes and edges that app/visual.js draws."""
    graph = _read_graph(context, request)
    nodes = [shown(**node._asdict()) for node in graph.nodes]
    return {**FRAMED, **graph._asdict(), "view": request.view, "nodes": nodes}


def _read_graph(context: Context, request: VisualRequest) -> Graph:
    fence = context.fence(None, request.project_prefix)
    read = {"dag": _work, "relations": _relations, "tiers": _tiers}[request.view]
    with context.store.read() as tx:
        warning = fence_sql.unknown_project(tx, fence)
        return read(tx, fence, context.clock())._replace(warning=warning)


def work_states(tx: Transaction, fence: Fence, now: int) -> dict[int, str]:
    """Map notes to task states such as ready or blocked. A ready non-task becomes "unresolved"."""
    states: dict[int, str] = {**listing.statuses(tx, fence, now)}
    ready = listing.loaded(tx, [number for number, state in states.items() if state == "ready"])
    return states | {note.id: "unresolved" for note in ready if note.kind not in ("task", None)}


def _work(tx: Transaction, fence: Fence, now: int) -> Graph:
    states = work_states(tx, fence, now)
    blocks = ((edge.from_id, edge.to_id) for edge in edges.standing(tx) if edge.kind == "blocks")
    pairs = sorted((start, end) for start, end in blocks if start in states and end in states)
    counters, banner = {"nodes": len(states), "edges": len(pairs)}, None
    if loop := task_graph.loop(tx, fence, now):
        states |= {number: "cycle" for number in loop.on_any if number in states}
        counters |= {"cycle": len(loop.on_any), "entangled": loop.entangled}
        banner = f"Loops hold up {loop.entangled} notes. Retract one edge of each loop."
    nodes = [_node(task, now, state=states[task.id]) for task in listing.loaded(tx, states)]
    drawn = [(node_id(start), node_id(end), "") for start, end in pairs]
    return Graph(counters, nodes, drawn, banner)


def _relations(tx: Transaction, fence: Fence, now: int) -> Graph:
    live, forgotten = set(listing.live(tx, fence)), listing.tombstones(tx, fence)
    links = edges_of(tx, {*live, *forgotten})
    ends = {end for edge in links for end in (edge.from_id, edge.to_id)}
    nodes = {end: GraphNode(node_id(end)) for end in sorted(ends, key=lambda n: (n < 0, abs(n)))}
    for end in ends & forgotten.keys():
        nodes[end] = GraphNode(node_id(end), _FORGOTTEN, "held")
    for capsule in listing.loaded(tx, sorted(ends & live)):
        nodes[capsule.id] = _node(capsule, now, state="held" if capsule.exclusion(now) else "")
    drawn = [(node_id(edge.from_id), node_id(edge.to_id), edge.kind) for edge in links]
    return Graph({"nodes": len(nodes), "edges": len(links)}, list(nodes.values()), drawn)


def _tiers(tx: Transaction, fence: Fence, now: int) -> Graph:
    notes, tiers = listing.loaded(tx, listing.live(tx, fence)), get_args(Tier)
    nodes = [_node(note, now)._replace(group=note.tier) for note in notes]
    nodes.sort(key=lambda node: tiers.index(node.group))
    counters = {tier: sum(node.group == tier for node in nodes) for tier in tiers}
    return Graph({"capsules": len(nodes), **counters}, nodes, [])


def _node(capsule: Capsule, now: int, state: str = "") -> GraphNode:
    """Return a note's diagram node: its headline, plus why search hides it, such as "expired"."""
    excluded = capsule.exclusion(now)
    label = headline(mask(capsule.content)[0]) + (f" ({excluded})" if excluded else "")
    return GraphNode(capsule_id(capsule.id), label, state)


def _statements(graph: Graph) -> Iterator[str]:
    """Yield the graph's lines of Mermaid: nodes, banner, edges, and the styles that they use."""
    for tier, nodes in groupby(graph.nodes, key=lambda node: node.group):
        lines = map(_node_statement, nodes)
        if tier:
            yield from (f'subgraph tier_{tier}["{tier}"]', *(f"  {line}" for line in lines), "end")
        else:
            yield from lines
    if graph.banner:
        yield f'cycle_banner["{graph.banner}"]:::cycle'
    for start, end, kind in graph.edges:
        arrow = ("---" if kind == "related" else "-->") + (kind and f"|{kind}|")
        yield f"{start.replace('-', '_')} {arrow} {end.replace('-', '_')}"
    used = {node.state for node in graph.nodes}
    yield from (f"classDef {name} {style}" for name, style in _STYLES.items() if name in used)


def _node_statement(node: GraphNode) -> str:
    label = f"{'' if node.label == _FORGOTTEN else ':'} {mermaid(node.label)}" if node.label else ""
    return f'{node.id.replace("-", "_")}["{node.id}{label}"]' + (node.state and f":::{node.state}")
