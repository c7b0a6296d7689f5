"""Builds the SQL that keeps a query over `state s` inside a fence, and counts what is inside."""

from typing import Any, NamedTuple

from nmemory.records.fences import Fence
from nmemory.store.transaction import Transaction


class IndexedOrder(NamedTuple):
    """A sort order over `state`, and the indexes that already have it."""

    by: str
    # The indexes that are in this order: over the store, by project, and for global scope.
    indexes: tuple[str, str, str]


def inside(fence: Fence) -> str:
    """Return SQL that holds where `s`, of `state` or `counts`, is in the fence."""
    sql = in_project(fence)
    return f"({sql} OR s.scope = 'global')" if fence.with_global else sql


def in_project(fence: Fence) -> str:
    """Return SQL that holds where `s` is in a project of the fence, leaving global scope aside."""
    tests = []
    if fence.project is not None:
        tests.append("s.project = :project")
    if fence.prefix is not None:
        # '0' is the character after '/', so the range is exactly what starts with `P/`.
        under = "s.project >= :prefix || '/' AND s.project < :prefix || '0'"
        tests.append(f"(s.project = :prefix OR ({under}))")
    return " AND ".join(tests) or "1"


def reaches(capsule: str) -> str:
    """Return SQL that holds if the capsule with this number, live or forgotten, is in the fence."""
    # Unlike the others here, it is the same for every fence, which comes as parameters.
    return f"""EXISTS (SELECT 1 FROM capsules c LEFT JOIN state s USING (id) WHERE c.id = {capsule}
        AND ({admits("c.project")} OR (:with_global AND s.scope = 'global')))"""


def admits(project: str) -> str:
    """Return SQL for `Fence.admits` of a column that names a project."""
    is_under = f"(:prefix IS NULL OR instr({project} || '/', :prefix || '/') = 1)"
    return f"({project} = coalesce(:project, {project}) AND {is_under})"


def own_projects(fence: Fence) -> str:
    """Return a query for the projects inside the fence."""
    return f"SELECT DISTINCT project FROM counts s WHERE {in_project(fence)}"


def first(
    tx: Transaction, fence: Fence, test: str, order: IndexedOrder, most: int | None, **params: Any
) -> list[int]:
    """Return the first `most` capsules inside the fence that pass a test."""
    # Filtering one index by the fence would read the whole store for a small project. So each
    # project, and global scope, gives its first few from an index of its own, and those are merged.
    params |= {"fence": fence, "most": -1 if most is None else most}
    limit = f"ORDER BY {order.by} LIMIT :most"
    whole, by_project, of_global = (
        f"SELECT id FROM state s INDEXED BY {name} WHERE {test}" for name in order.indexes
    )
    if fence.project is None and fence.prefix is None:
        return tx.column(f"{whole} {limit}", **params)
    candidates = f"""SELECT firsts.id FROM ({own_projects(fence)}) own
        CROSS JOIN state firsts ON firsts.id IN ({by_project} AND project = own.project {limit})"""
    if fence.with_global:
        candidates += f" UNION ALL SELECT id FROM ({of_global} AND scope = 'global' {limit})"
    return tx.column(f"SELECT id FROM state WHERE id IN ({candidates}) {limit}", **params)


def total(tx: Transaction, fence: Fence, test: str = "1", **params: Any) -> int:
    """Return how many live capsules inside the fence pass a test on the columns of `counts`."""
    sql = f"SELECT sum(n) FROM counts s WHERE {inside(fence)} AND {test}"
    return tx.value(sql, fence=fence, **params) or 0


def projects(tx: Transaction, fence: Fence) -> dict[str, int]:
    """Return how many live capsules each project has inside the fence, by name."""
    sql = f"SELECT project, sum(n) FROM counts s WHERE {inside(fence)} GROUP BY 1 ORDER BY 1"
    return dict(tx.rows(sql, fence=fence))


def unknown_project(tx: Transaction, fence: Fence) -> str | None:
    """Return a notice if the fence names no project, so that a typo is not an empty memory."""
    name = fence.project or fence.prefix
    if name is None or fence.may_be_new or total(tx, fence._replace(with_global=False)):
        return None
    under = f" under {fence.prefix[:80]!r}" if fence.project and fence.prefix else ""
    return f"No such project exists{under}: {name[:80]!r}. memory_digest lists the projects."
