"""The first few eligible capsules of a kind or of ready work, inside a fence of any width.

Filtering one index by the fence would read the whole store for a small project. So each project
inside, and global scope, gives its own first few from its own index, and those are merged.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

from nmemory.model.fences import EVERYTHING, Fence
from nmemory.model.records import Kind
from nmemory.store import index, task_graph
from nmemory.store.fences import eligible, inside
from nmemory.store.transaction import IDS, Transaction, listed

_CURRENT_OF_KIND = f"s.kind = :kind AND {eligible()}"


class Order(NamedTuple):
    by: str
    # The indexes that are in this order: over the store, by project, and for global scope.
    indexes: tuple[str, str, str]


_HEAVIEST = Order("weight DESC, id", ("state_by_kind", "state_project_kinds", "state_global_kinds"))
_OLDEST = Order("id", ("state_by_work", "state_project_work", "state_global_work"))


class Briefing:
    """What is current inside one fence, at one instant."""

    def __init__(self, tx: Transaction, fence: Fence, now: int, kinds: tuple[Kind, ...]) -> None:
        self._tx = tx
        self._fence = fence
        self._now = now
        self._kinds = kinds
        self._inside, params = inside(fence)
        self._params = {**params, "now": now}
        at_home = inside(fence._replace(with_global=False))[0]
        tests = [f"kind = '{kind}' AND standing = 'current'" for kind in kinds] + ["work = 'ready'"]
        sums = ", ".join(f"total(n) FILTER (WHERE {test})" for test in tests)
        rows = tx.rows(
            f"SELECT project, {at_home}, {sums} FROM counts s WHERE {self._inside} GROUP BY 1",
            params,
        )
        self._projects = listed(row[0] for row in rows if row[1])
        self._untimed = {
            name: int(sum(row[column] for row in rows))
            for column, name in enumerate((*kinds, "ready"), 2)
        }

    def total(self, kind: Kind) -> int:
        timed = self._tx.value(
            f"""SELECT count(*) FROM state s INDEXED BY state_timed
            WHERE timed AND {task_graph.UNEXPIRED} AND {_CURRENT_OF_KIND} AND {self._inside}""",
            {**self._params, "kind": kind},
        )
        return self._untimed[kind] + int(timed)

    def heaviest(self, kind: Kind, most: int | None) -> list[int]:
        """Capsules of a kind by decayed weight, then oldest first."""
        return self._first(_CURRENT_OF_KIND, _HEAVIEST, most, kind=kind)

    def holding(self, words: Iterable[str]) -> list[tuple[float, int, Kind]]:
        """The capsules of the kinds that have all these words: negated weight, number and kind."""
        return self._tx.rows(
            f"""SELECT -weight, id, kind FROM search CROSS JOIN state s ON id = search.rowid
            WHERE search MATCH :words AND kind IN {IDS} AND {eligible()} AND {self._inside}""",
            {**self._params, **listed(self._kinds), "words": index.all_of(words)},
        )

    def ready(self, most: int) -> tuple[list[int], int]:
        """The oldest work that nothing blocks, and how much there is in all."""
        clocked, count = task_graph.by_the_clock(self._tx, self._fence, "ready", self._now, most)
        fixed = self._first(f"work = 'ready' AND {eligible()}", _OLDEST, most)
        return sorted(fixed + clocked)[:most], self._untimed["ready"] + count

    def handoffs(self) -> list[tuple[int, int]]:
        """Each project's latest eligible handoff and the instant it was left, newest first."""
        return self._tx.rows(
            f"""SELECT latest.id, handoff FROM json_each(:ids) name CROSS JOIN state latest
            ON latest.id = (
                SELECT id FROM state s INDEXED BY state_handoffs
                WHERE project = name.value AND handoff IS NOT NULL AND {eligible()}
                ORDER BY handoff DESC, id DESC LIMIT 1
            ) ORDER BY handoff DESC, latest.id DESC""",
            {**self._params, **self._projects},
        )

    def _first(self, test: str, order: Order, most: int | None, **params: Any) -> list[int]:
        params |= {**self._params, **self._projects, "most": -1 if most is None else most}
        first = f"ORDER BY {order.by} LIMIT :most"
        whole, by_project, of_global = (
            f"SELECT id FROM state s INDEXED BY {name} WHERE {test}" for name in order.indexes
        )
        if self._fence._replace(with_global=False) == EVERYTHING:
            return self._tx.column(f"{whole} {first}", params)
        found = f"""SELECT own.id FROM json_each(:ids) name CROSS JOIN state own
            ON own.id IN ({by_project} AND project = name.value {first})"""
        if self._fence.with_global:
            found += f" UNION ALL SELECT id FROM ({of_global} AND scope = 'global' {first})"
        return self._tx.column(f"SELECT id FROM state WHERE id IN ({found}) {first}", params)
