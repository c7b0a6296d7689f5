"""Project fences and the rule of eligibility, as SQL over `state s`."""

from typing import Any

from nmemory.model.fences import Fence
from nmemory.store.transaction import Transaction


def eligible(state: str = "s") -> str:
    """`Capsule.exclusion` as SQL that takes `:now`. Only reading the text shows corruption."""
    return f"""({state}.barred IS NULL AND {state}.valid_from <= :now
        AND ({state}.valid_to IS NULL OR {state}.valid_to >= :now))"""


def inside(fence: Fence) -> tuple[str, dict[str, Any]]:
    """SQL that holds where `s` (a row of `state` or `counts`) is inside, and its parameters."""
    tests = []
    if fence.project is not None:
        tests.append("s.project = :project")
    if fence.prefix is not None:
        # '0' is the character after '/', so the range is exactly what starts with `P/`.
        under = "s.project >= :prefix || '/' AND s.project < :prefix || '0'"
        tests.append(f"(s.project = :prefix OR ({under}))")
    sql = " AND ".join(tests) or "1"
    if fence.with_global:
        sql += " OR s.scope = 'global'"
    return f"({sql})", {"project": fence.project, "prefix": fence.prefix}


def projects(tx: Transaction, fence: Fence) -> dict[str, int]:
    """How many live capsules each project has inside the fence, by name."""
    where, params = inside(fence)
    sql = f"SELECT project, sum(n) FROM counts s WHERE {where} GROUP BY project ORDER BY project"
    return dict(tx.rows(sql, params))


def unknown_project(tx: Transaction, fence: Fence) -> str | None:
    """Says so if a fence names no project, so that a typo cannot pass for an empty memory."""
    name = fence.project or fence.prefix
    if name is None or fence.may_be_new:
        return None
    where, params = inside(fence._replace(with_global=False))
    if tx.row(f"SELECT 1 FROM counts s WHERE {where} LIMIT 1", params):
        return None
    under = f" under {fence.prefix[:80]!r}" if fence.project and fence.prefix else ""
    return f"No such project exists{under}: {name[:80]!r}. memory_digest lists the projects."
