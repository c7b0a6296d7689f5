"""memory_visual: the work graph, every edge, or the tiers, as a Mermaid diagram."""

from collections.abc import Iterable
from typing import Annotated, Literal, get_args

from nmemory.context import Context
from nmemory.export.markdown_export import edges_of, summary_line
from nmemory.records.definitions import Capsule, Edge, Tier
from nmemory.records.errors import invalid
from nmemory.records.fences import EVERYTHING, Fence
from nmemory.records.ids import capsule_id, node_id
from nmemory.records.replies import FRAMED, Reply, headline, optional
from nmemory.records.requests import request
from nmemory.render.escapes import mermaid
from nmemory.store import edges, fence_sql, full_scans, listing, task_graph
from nmemory.store.task_graph import Status
from nmemory.store.transaction import Transaction

# The counters of a diagram, and its statements.
Drawing = tuple[dict[str, int], list[str]]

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


def visual(context: Context, request: VisualRequest) -> Reply:
    fence = context.fence(None, request.project_prefix)
    diagram, draw = {
        "dag": ("graph TD", _dag),
        "relations": ("graph LR", _relations),
        "tiers": ("flowchart TB", _tiers),
    }[request.view]
    with context.store.read() as tx:
        counters, statements = draw(tx, fence, context.clock())
        warning = fence_sql.unknown_project(tx, fence)
    body = "\n".join(f"  {line}" for line in statements or ['empty["Nothing to show"]'])
    comment = f"%% view={request.view} {summary_line(counters, body)}"
    return {**FRAMED, "mermaid": f"{diagram}\n{comment}\n{body}\n", **optional(warning=warning)}


def _dag(tx: Transaction, fence: Fence, now: int) -> Drawing:
    inside = full_scans.statuses(tx, fence, now)
    outside = _blockers_outside(tx, inside, now) if fence != EVERYTHING else {}
    classes: dict[int, str] = dict(sorted((inside | outside).items()))
    links = sorted(
        (edge.from_id, edge.to_id)
        for edge in edges.standing(tx)
        if edge.kind == "blocks" and edge.from_id in classes and edge.to_id in classes
    )
    counters, banner = {"nodes": len(classes), "edges": len(links)}, []
    if loop := task_graph.loop(tx, fence, now):
        classes |= {number: "cycle" for number in loop.nodes if number in classes}
        counters |= {"cycle": len(loop.nodes), "entangled": loop.entangled}
        advice = f"A loop holds up {loop.entangled} capsules. Retract one of its edges."
        banner = [f'cycle_banner["{advice}"]:::cycle']
    return counters, [
        *(
            f"{_node(it, now, with_project=it.id in outside)}:::{classes[it.id]}"
            for it in listing.loaded(tx, classes)
        ),
        *banner,
        *(f"{_name(start)} --> {_name(end)}" for start, end in links),
        *_styles(classes.values()),
    ]


def _blockers_outside(tx: Transaction, inside: dict[int, Status], now: int) -> dict[int, Status]:
    """The work in other projects that blocks this work, and whatever holds that up in turn."""
    everywhere = full_scans.statuses(tx, EVERYTHING, now)
    found: dict[int, Status] = {}
    waiting = [number for number, status in inside.items() if status != "done"]
    while waiting:
        for blocker in edges.sources(tx, "blocks", waiting.pop()):
            if blocker in everywhere and blocker not in inside and blocker not in found:
                found[blocker] = everywhere[blocker]
                waiting += [blocker] if found[blocker] == "blocked" else []
    return found


def _relations(tx: Transaction, fence: Fence, now: int) -> Drawing:
    live, forgotten = set(full_scans.live(tx, fence)), full_scans.tombstones(tx, fence)
    links = edges_of(tx, {*live, *forgotten})
    ends = {end for edge in links for end in (edge.from_id, edge.to_id)}
    # An outcome, or a capsule beyond the fence, shows only its id.
    nodes = {end: f'{_name(end)}["{node_id(end)}"]' for end in ends}
    held = ends & forgotten.keys()
    nodes |= {end: f'{_name(end)}["{node_id(end)} (forgotten)"]' for end in held}
    for capsule in listing.loaded(tx, sorted(ends & live)):
        nodes[capsule.id] = _node(capsule, now)
        if capsule.exclusion(now):
            held.add(capsule.id)
    return {"nodes": len(nodes), "edges": len(links)}, [
        *(
            nodes[end] + (":::held" if end in held else "")
            for end in sorted(ends, key=lambda end: (end < 0, abs(end)))
        ),
        *map(_edge, links),
        *_styles(["held"] if held else []),
    ]


def _tiers(tx: Transaction, fence: Fence, now: int) -> Drawing:
    tiers: dict[str, list[str]] = {tier: [] for tier in get_args(Tier)}
    for capsule in listing.loaded(tx, full_scans.live(tx, fence)):
        tiers[capsule.tier].append(f"  {_node(capsule, now)}")
    statements = []
    for tier, nodes in tiers.items():
        if nodes:
            statements += [f'subgraph tier_{tier}["{tier}"]', *nodes, "end"]
    counters = {tier: len(nodes) for tier, nodes in tiers.items()}
    return {"capsules": sum(counters.values()), **counters}, statements


def _node(capsule: Capsule, now: int, *, with_project: bool = False) -> str:
    """The label ends with the reason, if recall would exclude the capsule."""
    excluded = capsule.exclusion(now)
    text = headline(capsule.content) + (f" ({excluded})" if excluded else "")
    # A colon in the name of a project is escaped, so the first one still ends the id.
    place = f" in {mermaid(capsule.project).replace(': ', '#58; ')}" if with_project else ""
    return f'{_name(capsule.id)}["{capsule_id(capsule.id)}{place}: {mermaid(text)}"]'


def _edge(edge: Edge) -> str:
    line = "---" if edge.kind == "related" else "-->"
    return f"{_name(edge.from_id)} {line}|{edge.kind}| {_name(edge.to_id)}"


def _name(node: int) -> str:
    return node_id(node).replace("-", "_")


def _styles(classes: Iterable[str]) -> list[str]:
    used = set(classes)
    return [f"classDef {name} {style}" for name, style in _STYLES.items() if name in used]
