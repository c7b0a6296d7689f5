"""Builds SQL that limits a query to the projects that a call may read, and counts their notes."""

from typing import Any, NamedTuple

from nmemory.records.fences import Fence
from nmemory.store.transaction import Transaction


class IndexedOrder(NamedTuple):
    """An SQL ORDER BY clause for notes, and the names of three indexes that are sorted that way."""

    by: str
    # The indexes that are in this order: over the store, by project, and for global scope.
    indexes: tuple[str, str, str]


def inside(fence: Fence) -> str:
    """Return an SQL test that note `s` is in the projects a call may read, or global if allowed."""
    sql = in_project(fence)
    return f"({sql} OR s.scope = 'global')" if fence.with_global else sql


def in_project(fence: Fence) -> str:
    """Return an SQL test that note `s` is in a given project, or in one under a given prefix."""
    tests = []
    if fence.project is not None:
        tests.append("s.project = :project")
    if fence.prefix is not None:
        # '0' is the character after '/', so the range is exactly what starts with `P/`.
        under = "s.project >= :prefix || '/' AND s.project < :prefix || '0'"
        tests.append(f"(s.project = :prefix OR ({under}))")
    return " AND ".join(tests) or "1"


def reaches(capsule: str) -> str:
    """Return an SQL test that a note, even a forgotten one, is in the projects a call may read."""
    # Unlike the others here, it is the same for every fence, which comes as parameters.
    return f"""EXISTS (SELECT 1 FROM capsules c LEFT JOIN state s USING (id) WHERE c.id = {capsule}
        AND ({admits("c.project")} OR (:with_global AND s.scope = 'global')))"""


def admits(project: str) -> str:
    """Return an SQL test that a project column matches the `:project` and `:prefix` parameters."""
    is_under = f"(:prefix IS NULL OR instr({project} || '/', :prefix || '/') = 1)"
    return f"({project} = coalesce(:project, {project}) AND {is_under})"


def own_projects(fence: Fence) -> str:
    """Return an SQL query for the names of the projects that have notes and match the filter."""
    return f"SELECT DISTINCT project FROM counts s WHERE {in_project(fence)}"


def first(
    tx: Transaction, fence: Fence, test: str, order: IndexedOrder, most: int | None, **params: Any
) -> list[int]:
    """Return the first `most` notes, in `order`, that are in the given projects and pass `test`."""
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
    """Count the notes in the given projects that pass an SQL test on the `counts` table."""
    sql = f"SELECT sum(n) FROM counts s WHERE {inside(fence)} AND {test}"
    return tx.value(sql, fence=fence, **params) or 0


def projects(tx: Transaction, fence: Fence) -> dict[str, int]:
    """Return the number of notes in each project that the filter allows, by project name."""
    sql = f"SELECT project, sum(n) FROM counts s WHERE {inside(fence)} GROUP BY 1 ORDER BY 1"
    return dict(tx.rows(sql, fence=fence))


def unknown_project(tx: Transaction, fence: Fence) -> str | None:
    """Return a "No such project" warning if the project asked for has no notes, or else None."""
    name = fence.project or fence.prefix
    if name is None or fence.may_be_new or total(tx, fence._replace(with_global=False)):
        return None
    under = f" under {fence.prefix[:80]!r}" if fence.project and fence.prefix else ""
    return f"No such project exists{under}: {name[:80]!r}. memory_digest lists the projects."
