"""Finds loops in a directed graph, without recursion, since a chain of edges can be any length."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeVar

# A capsule's number, or between stores its key.
Node = TypeVar("Node", int, str)
Link = tuple[Node, Node]


def successors(links: Iterable[Link[Node]]) -> defaultdict[Node, list[Node]]:
    """Return, for each node, the nodes that its links lead to."""
    following = defaultdict(list)
    for start, end in links:
        following[start].append(end)
    return following


def reachable(following: Mapping[Node, Sequence[Node]], starts: Iterable[Node]) -> set[Node]:
    """Return the starts and every node downstream of them."""
    return set(farthest_first(starts, lambda node: following.get(node, ())))


def in_loops(links: Sequence[Link[Node]]) -> list[Link[Node]]:
    """Return the links that lie on some loop, in the order given (Kosaraju's method)."""
    preceding = successors((end, start) for start, end in links)
    component: dict[Node, Node] = {}
    following = successors(links)
    for root in reversed(farthest_first(following, following.__getitem__)):
        waiting = [root]
        while waiting:
            node = waiting.pop()
            if node not in component:
                component[node] = root
                waiting += preceding[node]
    return [(start, end) for start, end in links if component[start] == component[end]]


def loop_closers(newest_first: Sequence[Link[Node]]) -> set[Link[Node]]:
    """Return the links to ignore so that no loop is left: the oldest of each loop."""
    kept: defaultdict[Node, list[Node]] = defaultdict(list)
    ignored = set()
    for start, end in newest_first:
        if start in reachable(kept, [end]):
            ignored.add((start, end))
        else:
            kept[start].append(end)
    return ignored


def one_loop(looping: Sequence[Link[Node]]) -> list[Node]:
    """Return the nodes of one loop, from its smallest. Every link given must lie on some loop."""
    following = successors(looping)
    place: dict[Node, int] = {}
    node = min(following)
    while node not in place:
        place[node] = len(place)
        node = min(following[node])
    loop = list(place)[place[node] :]
    first = loop.index(min(loop))
    return loop[first:] + loop[:first]


def farthest_first(starts: Iterable[Node], step: Callable[[Node], Iterable[Node]]) -> list[Node]:
    """Return the nodes reachable from `starts` by `step`, in depth-first postorder."""
    order: list[Node] = []
    seen: set[Node] = set()
    waiting = [(node, False) for node in starts]
    while waiting:
        node, finished = waiting.pop()
        if finished:
            order.append(node)
        elif node not in seen:
            seen.add(node)
            waiting.append((node, True))
            waiting += [(after, False) for after in step(node)]
    return order
