"""Works out the dependency graph: which work is ready, blocked or done.

Its nodes are the tasks and the ends of `blocks` edges, unless superseded or forgotten. A node is
done once a current note proves it or the owner marks it so, blocked while a blocker is not
done, and otherwise ready; or held, if recall would exclude it. `state.work` stores that, unless
the answer depends on the clock and is worked out at reading: `dated` is ready while its own
validity lasts, and `timed` turns on the validity of the note that proves it.
"""

from typing import Literal, NamedTuple

from nmemory.records.cycles import in_loops, one_loop
from nmemory.records.definitions import PINNED_WEIGHT
from nmemory.records.eligibility import ELIGIBLE, IN_TIME
from nmemory.records.fences import Fence
from nmemory.store import fence_sql, labels
from nmemory.store.fence_sql import IndexedOrder, inside
from nmemory.store.transaction import IDS, Transaction

Status = Literal["ready", "blocked", "done", "held"]


class BlockingLoop(NamedTuple):
    """A cycle of unfinished tasks that block each other, and how many tasks cycles hold up."""

    nodes: list[int]
    # How many open nodes are on any loop or wait behind one.
    entangled: int
    # The nodes on any loop, not only on this one.
    on_any: set[int]


def _witnessed(node: str, test: str) -> str:
    return f"""EXISTS (SELECT 1 FROM edges we JOIN state w ON w.id = we.from_id
        WHERE we.to_id = {node}.id AND we.kind = 'witnesses' AND we.active AND {test})"""


def _is_done(node: str, witness_counts: str) -> str:
    return f"({_witnessed(node, witness_counts)} OR {labels.is_set('marked_done', f'{node}.id')})"


def _has_blocker(test: str) -> str:
    return f"""EXISTS (SELECT 1 FROM edges be JOIN state b ON b.id = be.from_id
        WHERE be.to_id = s.id AND be.kind = 'blocks' AND be.active
        AND NOT b.superseded AND {test})"""


def _status(witness_counts: str, if_open: str) -> str:
    return f"""CASE WHEN {_is_done("s", witness_counts)} THEN 'done'
        WHEN {_has_blocker("NOT " + _is_done("b", witness_counts))} THEN 'blocked'
        ELSE {if_open} END"""


_IS_NODE = """NOT s.superseded AND (s.kind IS 'task'
    OR EXISTS (SELECT 1 FROM edges WHERE from_id = s.id AND kind = 'blocks' AND active)
    OR EXISTS (SELECT 1 FROM edges WHERE to_id = s.id AND kind = 'blocks' AND active))"""
_IS_TIMED = f"{_witnessed('s', 'w.timed')} OR {_has_blocker(_witnessed('b', 'w.timed'))}"
_OPEN = "iif(s.barred IS NOT NULL, 'held', iif(s.timed, 'dated', 'ready'))"
_OPEN_NOW = f"iif({ELIGIBLE}, 'ready', 'held')"

# What `state.work` should hold for `state s`, and the status of that node at `:now`.
STORED = f"""CASE WHEN NOT ({_IS_NODE}) THEN NULL
    WHEN {labels.is_set("marked_done", "s.id")} THEN 'done' WHEN {_IS_TIMED} THEN 'timed'
    ELSE {_status("w.barred IS NULL", _OPEN)} END"""
STATUS = f"""CASE s.work WHEN 'timed' THEN {_status(ELIGIBLE.replace("s.", "w."), _OPEN_NOW)}
    WHEN 'dated' THEN {_OPEN_NOW} ELSE s.work END"""
# When `state s` is done, as JSON: the first and last instant of each witness. Null has no bound.
DONE_DURING = """CASE s.work WHEN 'done' THEN '[[null, null]]' WHEN 'timed' THEN (
    SELECT json_group_array(json_array(iif(w.timed = 1, w.valid_from, NULL), w.valid_to))
    FROM edges we JOIN state w ON w.id = we.from_id
    WHERE we.to_id = s.id AND we.kind = 'witnesses' AND we.active AND w.barred IS NULL) END"""
_IMPORTED = f"SELECT id FROM capsules WHERE id IN {IDS} AND authority = 'externally-imported'"
_IS_STORED = "(SELECT authority FROM capsules WHERE id = s.id) <> 'externally-imported'"
_OLDEST = IndexedOrder("id", ("state_by_work", "state_project_work", "state_global_work"))


def is_node(tx: Transaction, number: int) -> bool:
    return bool(tx.value("SELECT work FROM state WHERE id = ?", (number,)))


def dependents(tx: Transaction, numbers: list[int]) -> list[int]:
    """Return the tasks that the given notes prove done, and the tasks that either group blocks."""
    sql = f"SELECT to_id FROM edges WHERE from_id IN {IDS} AND kind = :kind AND active"
    witnessed = tx.column(sql, ids=numbers, kind="witnesses")
    return witnessed + tx.column(sql, ids=numbers + witnessed, kind="blocks")


def refresh(tx: Transaction, numbers: set[int]) -> None:
    """Recompute the stored task status, such as ready, blocked or done, of the given notes."""
    sql = f"UPDATE state AS s SET work = {STORED} WHERE id IN {IDS} AND work IS NOT {STORED}"
    tx.run(sql, ids=numbers)


def nodes(
    tx: Transaction, fence: Fence, status: Status, now: int, most: int
) -> tuple[list[int], int]:
    """Return the first `most` tasks with a status, such as ready, and how many have it in all.

    The pinned come first, then the oldest; but ready work that was imported comes last.
    """
    fixed = fence_sql.first(tx, fence, "work = :status", _OLDEST, most, status=status)
    sql = f"""SELECT id FROM state s INDEXED BY state_timed_work
        WHERE work = 'timed' AND {inside(fence)} AND {STATUS} = :status"""
    if status == "ready":
        sql += f""" UNION ALL SELECT id FROM state s INDEXED BY state_dated_work
            WHERE work = 'dated' AND {IN_TIME} AND {inside(fence)}"""
    by_the_clock = tx.column(sql, fence=fence, status=status, now=now)
    total = fence_sql.total(tx, fence, "work = :status", status=status)
    sql = f"""SELECT id FROM state s WHERE id IN (SELECT id FROM state
            WHERE work IN (:status, 'timed', 'dated') AND weight > {PINNED_WEIGHT})
        AND {inside(fence)} AND {STATUS} = :status ORDER BY id"""
    pinned = tx.column(sql, fence=fence, status=status, now=now)
    oldest = sorted(fixed + by_the_clock)
    if status == "ready" and (imported := set(tx.column(_IMPORTED, ids=oldest))):
        stored = fence_sql.first(tx, fence, f"work = 'ready' AND {_IS_STORED}", _OLDEST, most)
        oldest = sorted(oldest + stored, key=lambda node: (node in imported, node))
    first = dict.fromkeys(pinned + oldest)
    return list(first)[:most], total + len(by_the_clock)


def loop(tx: Transaction, fence: Fence, now: int) -> BlockingLoop | None:
    """Return one cycle of tasks that block each other and hold up the given projects, or None."""
    links = tx.rows("SELECT from_id, to_id FROM loop_edges WHERE kind = 'blocks'")
    if not links:
        return None
    blocked = f"SELECT id FROM state s WHERE id IN {IDS} AND {STATUS} = 'blocked'"
    stuck = set(tx.column(blocked, ids=(start for start, _ in links), now=now))
    looping = in_loops([link for link in links if stuck.issuperset(link)])
    sql = f"""WITH RECURSIVE behind (id) AS (
            SELECT value FROM json_each(:ids) UNION
            SELECT s.id FROM behind JOIN edges e ON from_id = behind.id AND e.kind = 'blocks'
            JOIN state s ON s.id = to_id WHERE e.active AND {STATUS} = 'blocked'
        ) SELECT count(*) FROM behind JOIN state s USING (id) WHERE {inside(fence)}"""
    on_any = {start for start, _ in looping}
    entangled = tx.value(sql, fence=fence, ids=on_any, now=now)
    return BlockingLoop(one_loop(looping), entangled, on_any) if entangled else None
