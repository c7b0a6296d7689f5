"""Reads and writes typed links between notes, such as `supersedes`, and tracks their cycles."""

from collections.abc import Iterator, Sequence
from itertools import permutations

from nmemory.records.cycles import Link, in_loops, loop_closers
from nmemory.records.definitions import Edge, EdgeKind
from nmemory.store import meta, rows
from nmemory.store.transaction import IDS, Transaction

_LOOPING_KINDS: tuple[EdgeKind, ...] = ("supersedes", "blocks")

# Holds where `edges e` counts: it stands, it is not the ignored edge of a supersession loop, and
# what it supersedes has not been stored under a topic since, which made that current again.
IN_FORCE = """e.active AND NOT EXISTS (SELECT 1 FROM loop_edges l
    WHERE (l.kind, l.from_id, l.to_id) = (e.kind, e.from_id, e.to_id) AND l.ignored)
    AND NOT (e.kind = 'supersedes' AND EXISTS (SELECT 1 FROM labels t
        WHERE t.capsule = e.to_id AND t.name = 'topic' AND t.stamp > e.stamp))"""


def get(tx: Transaction, kind: EdgeKind, from_id: int, to_id: int) -> Edge | None:
    """Return the link of a kind between two notes, even if retracted, or None if there is none."""
    return rows.one(tx, Edge, "from_id = ? AND kind = ? AND to_id = ?", (from_id, kind, to_id))


def touching(tx: Transaction, node: int) -> list[Edge]:
    """Return all links from and to a note or other record, except retracted ones."""
    ends = ("from_id = ? AND active", "to_id = ? AND active")
    return [edge for where in ends for edge in rows.select(tx, Edge, where, (node,))]


def neighbours(tx: Transaction, nodes: Sequence[int]) -> list[tuple[int, int, Edge]]:
    """Return (node, other end, link) for up to 20 outgoing and 20 incoming links of each node."""
    one_way = """SELECT j.value, r.{1}, {2} FROM json_each(:ids) j CROSS JOIN edges r
        ON r.{0} = j.value AND (r.kind, r.{1}) IN (
            SELECT kind, {1} FROM edges WHERE {0} = j.value AND active LIMIT 20)""".format
    ways = (one_way(*ends, rows.columns(Edge)) for ends in permutations(("from_id", "to_id")))
    found = tx.rows(" UNION ALL ".join(ways), ids=nodes) if nodes else []
    return [(node, end, Edge._make(edge)) for node, end, *edge in found]


def standing(tx: Transaction) -> Iterator[Edge]:
    return rows.select(tx, Edge, "active")


def sources(tx: Transaction, kind: EdgeKind, to_id: int) -> list[int]:
    """Return the ids of the records with an unretracted link of this kind to the note `to_id`."""
    sql = f"SELECT from_id FROM edges e WHERE to_id = ? AND kind = ? AND {IN_FORCE} ORDER BY 1"
    return tx.column(sql, (to_id, kind))


def sources_by_target(
    tx: Transaction, kind: EdgeKind, to_ids: Sequence[int]
) -> dict[int, list[int]]:
    """Map each note to the records whose link of this kind to it passes `IN_FORCE`."""
    sql = f"""SELECT to_id, from_id FROM edges e
        WHERE to_id IN {IDS} AND kind = :kind AND {IN_FORCE} ORDER BY 2"""
    by_target: dict[int, list[int]] = {to_id: [] for to_id in to_ids}
    for to_id, from_id in tx.rows(sql, ids=to_ids, kind=kind):
        by_target[to_id].append(from_id)
    return by_target


def targets(tx: Transaction, kind: EdgeKind, from_id: int) -> list[int]:
    """Return the notes to which `from_id` has an unretracted link of this kind, newest first."""
    sql = f"SELECT to_id FROM edges e WHERE from_id = ? AND kind = ? AND {IN_FORCE} ORDER BY 1 DESC"
    return tx.column(sql, (from_id, kind))


def on_loops(tx: Transaction, kind: EdgeKind) -> list[int]:
    """Return the notes that lie on a loop of edges of this kind."""
    return tx.column("SELECT DISTINCT from_id FROM loop_edges WHERE kind = ? ORDER BY 1", (kind,))


def count(tx: Transaction) -> int:
    return meta.get(tx, "edges") or 0


def put(tx: Transaction, edge: Edge) -> None:
    """Add or retract a link between two notes, and update the record of which links form cycles."""
    put_unmarked(tx, edge)
    mark_loops(tx, [edge])


def put_unmarked(tx: Transaction, edge: Edge) -> None:
    """Add or retract a link without checking for cycles. The caller must then call `mark_loops`."""
    before = get(tx, edge.kind, edge.from_id, edge.to_id)
    rows.put(tx, edge)
    meta.put(tx, "edges", count(tx) + edge.active - bool(before and before.active))
    tx.stale.update(node for node in (edge.from_id, edge.to_id) if node > 0)


def mark_loops(tx: Transaction, changed: Sequence[Edge]) -> None:
    """Update the table of links that form cycles, after these links were added or retracted."""
    for kind in _LOOPING_KINDS:
        of_kind = (edge for edge in changed if edge.kind == kind)
        if links := [(edge.from_id, edge.to_id) for edge in of_kind if _could_loop(tx, edge)]:
            _mark_among(tx, kind, _downstream(tx, kind, {end for _, end in links}), links)


def rebuild(tx: Transaction) -> None:
    """Recompute the saved count of links between notes, and the table of those that form cycles."""
    meta.put(tx, "edges", tx.value("SELECT count(*) FROM edges WHERE active"))
    for kind in _LOOPING_KINDS:
        sql = "SELECT from_id, to_id FROM edges WHERE kind = ? AND active ORDER BY stamp DESC"
        _mark_among(tx, kind, tx.rows(sql, (kind,)), [])


def _could_loop(tx: Transaction, edge: Edge) -> bool:
    """Return whether an edge could be on a cycle: others of its kind lead into it and out of it."""
    sql = """SELECT EXISTS (SELECT 1 FROM edges WHERE to_id = :start AND kind = :kind)
        AND EXISTS (SELECT 1 FROM edges WHERE from_id = :end AND kind = :kind)"""
    return bool(tx.value(sql, kind=edge.kind, start=edge.from_id, end=edge.to_id))


def _downstream(tx: Transaction, kind: EdgeKind, nodes: set[int]) -> list[Link[int]]:
    """Return the edges of a kind that can be reached from these nodes, the newest first."""
    sql = """WITH RECURSIVE reached (id) AS (
            SELECT value FROM json_each(:ids) UNION
            SELECT to_id FROM reached JOIN edges ON from_id = id AND kind = :kind AND active
        )
        SELECT from_id, to_id FROM reached JOIN edges ON from_id = id AND kind = :kind AND active
        ORDER BY stamp DESC"""
    return tx.rows(sql, kind=kind, ids=nodes)


def _mark_among(
    tx: Transaction, kind: EdgeKind, links: list[Link[int]], changed: list[Link[int]]
) -> None:
    """Find the cycles among these links, and replace their rows in the `loop_edges` table."""
    looping = in_loops(links)
    ignored = loop_closers(looping) if kind == "supersedes" else set()
    affected = {*links, *changed}
    for start, end in tx.rows("SELECT from_id, to_id FROM loop_edges WHERE kind = ?", (kind,)):
        if (start, end) in affected:
            sql = "DELETE FROM loop_edges WHERE kind = ? AND from_id = ? AND to_id = ?"
            tx.run(sql, (kind, start, end))
            tx.stale.add(end)
    for start, end in looping:
        tx.put("loop_edges", kind=kind, from_id=start, to_id=end, ignored=(start, end) in ignored)
        tx.stale.add(end)
