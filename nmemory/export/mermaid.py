"""memory_visual: the work graph, every edge, or the tiers, as Mermaid text or as data."""

from collections.abc import Iterator, Sequence
from hashlib import sha256
from itertools import groupby
from typing import Annotated, Literal, NamedTuple, get_args

from nmemory.context import Context
from nmemory.export.escapes import mermaid, visible
from nmemory.export.markdown_export import edges_of, node_order, summary_line
from nmemory.records.definitions import Capsule, Tier
from nmemory.records.errors import invalid
from nmemory.records.fences import Fence
from nmemory.records.ids import capsule_id, node_id
from nmemory.records.replies import FRAMED, Reply, headline, optional
from nmemory.records.requests import request
from nmemory.store import edges, fence_sql, full_scans, listing, task_graph
from nmemory.store.transaction import Transaction

_DIAGRAMS = {"dag": "graph TD", "relations": "graph LR", "tiers": "flowchart TB"}
_STYLES = {
    "ready": "fill:#dcfce7,stroke:#15803d,color:#14532d",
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
    # A key of _STYLES, if it is drawn in one.
    state: str = ""
    # The box that it is drawn in: its tier, in the tiers view.
    group: str = ""
    is_forgotten: bool = False


class Graph(NamedTuple):
    """What one view shows. Both the Mermaid text and the drawing in a host are made from it."""

    counters: dict[str, int]
    nodes: list[GraphNode]
    # Each edge's start, end and kind. The kind is empty in the work graph, where all block.
    edges: Sequence[tuple[str, str, str]]
    banner: str | None = None
    warning: str | None = None


def visual(context: Context, request: VisualRequest) -> Reply:
    """Return the graph as Mermaid text, with its counters and hash in a comment."""
    graph = _read_graph(context, request)
    statements = list(_statements(graph)) or ['empty["Nothing to show"]']
    body = "\n".join(f"  {line}" for line in statements)
    digest = sha256(body.encode()).hexdigest()
    comment = f"%% view={request.view} {summary_line(graph.counters, digest)}"
    text = f"{_DIAGRAMS[request.view]}\n{comment}\n{body}\n"
    return {**FRAMED, "mermaid": text, **optional(warning=graph.warning)}


def graph_for_view(context: Context, request: VisualRequest) -> Reply:
    """Return the graph as the nodes and edges that app/visual.js draws."""
    graph = _read_graph(context, request)
    nodes = (node._replace(label=visible(node.label)) for node in graph.nodes)
    return {
        **FRAMED,
        "view": request.view,
        "nodes": [optional(**node._asdict()) for node in nodes],
        "edges": list(map(list, graph.edges)),
        **optional(banner=graph.banner, warning=graph.warning),
    }


def _read_graph(context: Context, request: VisualRequest) -> Graph:
    fence = context.fence(None, request.project_prefix)
    read = {"dag": _work, "relations": _relations, "tiers": _tiers}[request.view]
    with context.store.read() as tx:
        graph = read(tx, fence, context.clock())
        return graph._replace(warning=fence_sql.unknown_project(tx, fence))


def _work(tx: Transaction, fence: Fence, now: int) -> Graph:
    states: dict[int, str] = {**full_scans.statuses(tx, fence, now)}
    pairs = sorted(
        (edge.from_id, edge.to_id)
        for edge in edges.standing(tx)
        if edge.kind == "blocks" and edge.from_id in states and edge.to_id in states
    )
    counters, banner = {"nodes": len(states), "edges": len(pairs)}, None
    if loop := task_graph.loop(tx, fence, now):
        states |= {number: "cycle" for number in loop.on_any if number in states}
        counters |= {"cycle": len(loop.on_any), "entangled": loop.entangled}
        banner = f"A loop holds up {loop.entangled} capsules. Retract one of its edges."
    nodes = [_node(task, now, state=states[task.id]) for task in listing.loaded(tx, states)]
    drawn = [(node_id(start), node_id(end), "") for start, end in pairs]
    return Graph(counters, nodes, drawn, banner)


def _relations(tx: Transaction, fence: Fence, now: int) -> Graph:
    live, forgotten = set(full_scans.live(tx, fence)), full_scans.tombstones(tx, fence)
    links = edges_of(tx, {*live, *forgotten})
    ends = {end for edge in links for end in (edge.from_id, edge.to_id)}
    nodes = {end: GraphNode(node_id(end)) for end in sorted(ends, key=node_order)}
    for end in ends & forgotten.keys():
        nodes[end] = GraphNode(node_id(end), "(forgotten)", "held", is_forgotten=True)
    for capsule in listing.loaded(tx, sorted(ends & live)):
        nodes[capsule.id] = _node(capsule, now, state="held" if capsule.exclusion(now) else "")
    drawn = [(node_id(edge.from_id), node_id(edge.to_id), edge.kind) for edge in links]
    return Graph({"nodes": len(nodes), "edges": len(links)}, list(nodes.values()), drawn)


def _tiers(tx: Transaction, fence: Fence, now: int) -> Graph:
    tiers: dict[str, list[GraphNode]] = {tier: [] for tier in get_args(Tier)}
    for capsule in listing.loaded(tx, full_scans.live(tx, fence)):
        tiers[capsule.tier].append(_node(capsule, now)._replace(group=capsule.tier))
    nodes = [node for members in tiers.values() for node in members]
    counters = {tier: len(members) for tier, members in tiers.items()}
    return Graph({"capsules": len(nodes), **counters}, nodes, [])


def _node(capsule: Capsule, now: int, state: str = "") -> GraphNode:
    """Return a note's node. Its label ends with the reason, if recall would exclude the note."""
    excluded = capsule.exclusion(now)
    label = headline(capsule.content) + (f" ({excluded})" if excluded else "")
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
        yield f"{_mermaid_name(start)} {arrow} {_mermaid_name(end)}"
    used = {node.state for node in graph.nodes}
    yield from (f"classDef {name} {style}" for name, style in _STYLES.items() if name in used)


def _node_statement(node: GraphNode) -> str:
    title = node.id
    if node.label:
        title += f"{'' if node.is_forgotten else ':'} {mermaid(node.label)}"
    return f'{_mermaid_name(node.id)}["{title}"]' + (node.state and f":::{node.state}")


def _mermaid_name(id_: str) -> str:
    return id_.replace("-", "_")
