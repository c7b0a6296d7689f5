"""Adds to each result the current notes that share an edge with it, as far as the budget allows."""

from nmemory.context import Context
from nmemory.recall.results import Result
from nmemory.records.definitions import Capsule, Edge
from nmemory.records.ids import capsule_id, is_shared
from nmemory.records.replies import Reply, estimate_tokens, first_words, optional, to_text
from nmemory.store import capsules, edges
from nmemory.store.transaction import Transaction

_MOST_LINKED = 3


def add_links(context: Context, tx: Transaction, results: list[Result], budget: int) -> None:
    """Set `linked` in the results' entries: neighbours of their own project, or global ones."""
    notes = (result.evidence.capsule for result in results if not result.evidence.prefix)
    own = {note.id: note for note in notes if note and not is_shared(note.id)}
    neighbours, now = edges.neighbours(tx, list(own)), context.clock()
    if not neighbours:
        return
    ends = capsules.load(tx, {end for _, end, _ in neighbours} - context.withheld)
    current = {note.id: note for note in ends if not (note.exclusion(now) or note.corrupt)}
    budget -= sum(result.tokens for result in results)
    links: dict[str, dict[int, Reply]] = {}
    for number, end, edge in neighbours:
        other, linked = current.get(end), links.setdefault(capsule_id(number), {})
        is_in_reach = other and (other.project == own[number].project or other.scope == "global")
        if other and is_in_reach and len(linked) < _MOST_LINKED:
            link = _link(edge, other)
            if (budget := budget - estimate_tokens(to_text({"linked": [link]}))) >= 0:
                linked[end] = link
    for result in results:
        if result.entry and links.get(result.evidence.id):
            result.entry["linked"] = list(links[result.evidence.id].values())


def _link(edge: Edge, other: Capsule) -> Reply:
    return {
        "id": capsule_id(other.id),
        "headline": first_words(other.content),
        "edge": f"{capsule_id(edge.from_id)} {edge.kind} {capsule_id(edge.to_id)}",
        "is_evidence": False,
        **optional(instruction_taint=other.taint),
    }
