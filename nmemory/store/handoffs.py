"""The handoffs of one project, each with the branch or worktree that it was left in."""

from typing import NamedTuple

from nmemory.model.eligibility import ELIGIBLE
from nmemory.store.transaction import Transaction

# A branch whose last handoff is older than this many others counts as having none.
_SEARCHED = 200


class Handoff(NamedTuple):
    capsule: int
    at: str
    branch: str | None


def of_branch(tx: Transaction, project: str, now: int, branch: str) -> Handoff | None:
    """The latest that is current and was left on this branch."""
    sql = f"""SELECT a.capsule, a.at, a.branch FROM (
            SELECT id FROM state s INDEXED BY state_handoffs
            WHERE project = :project AND handoff IS NOT NULL AND {ELIGIBLE}
            ORDER BY handoff DESC LIMIT {_SEARCHED}
        ) recent CROSS JOIN attestations a ON a.capsule = recent.id
        WHERE origin = 'handoff' AND branch = :branch ORDER BY stamp DESC LIMIT 1"""
    row = tx.row(sql, {"project": project, "now": now, "branch": branch})
    return Handoff._make(row) if row else None


def of_worktree(tx: Transaction, project: str, now: int, worktree: str | None) -> Handoff | None:
    sql = f"""SELECT s.id FROM worktree_handoffs w CROSS JOIN state s ON s.id = w.capsule
        WHERE worktree = :worktree AND project = :project AND {ELIGIBLE}"""
    number = tx.value(sql, {"project": project, "now": now, "worktree": worktree})
    return of(tx, number) if number else None


def record(tx: Transaction, worktree: str, capsule: int) -> None:
    sql = "INSERT OR REPLACE INTO worktree_handoffs (worktree, capsule) VALUES (?, ?)"
    tx.run(sql, (worktree, capsule))


def of(tx: Transaction, capsule: int) -> Handoff:
    """The last time that this capsule was left as a handoff."""
    sql = """SELECT capsule, at, branch FROM attestations WHERE capsule = ? AND origin = 'handoff'
        ORDER BY stamp DESC LIMIT 1"""
    return Handoff._make(tx.row(sql, (capsule,)))
