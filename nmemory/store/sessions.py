"""Reads and writes sessions, and finds their handoffs: the notes left for the next session."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from nmemory.records.definitions import Capsule, Session
from nmemory.records.eligibility import ELIGIBLE
from nmemory.records.fences import Fence
from nmemory.records.times import instant
from nmemory.store import capsules, rows
from nmemory.store.fence_sql import own_projects
from nmemory.store.transaction import IDS, Transaction

# A session has no project of its own, but its turns have, and the capsules made in it or citing it.
_PROJECTS = """SELECT session, project FROM capsules WHERE session IS NOT NULL
    UNION SELECT session, project FROM turns
    UNION SELECT anchor_session, project FROM attestations a JOIN capsules c ON c.id = a.capsule
        WHERE anchor_session IS NOT NULL"""
_LATEST_HANDOFFS = f"""SELECT id FROM state s INDEXED BY state_handoffs
    WHERE project = {{}} AND handoff IS NOT NULL AND {ELIGIBLE} ORDER BY handoff DESC, id DESC"""
# A branch whose last handoff is older than this many others counts as having none.
_SEARCHED = 200


def get(tx: Transaction, number: int) -> Session | None:
    return rows.one(tx, Session, "id = ?", (number,))


def by_uid(tx: Transaction, uid: str) -> int | None:
    """Return the number of the session with this uid, or None."""
    return tx.value("SELECT id FROM sessions WHERE uid = ?", (uid,))  # type: ignore[no-any-return]


def put(tx: Transaction, session: Session, number: int | None = None) -> int:
    """Add or update a session, and return its number."""
    if session.forgotten_stamp:
        rows.note_forgotten(tx, Session, "uid = ?", (session.uid,))
    rows.put(tx, session, id=number)
    return by_uid(tx, session.uid) or 0


def still_open(tx: Transaction, most: int) -> tuple[list[int], int]:
    """Return the first `most` open sessions by start time, and how many are open in all."""
    source = "FROM sessions WHERE finished_at IS NULL"
    first = tx.column(f"SELECT id {source} ORDER BY julianday(started_at), id LIMIT ?", (most,))
    return first, tx.value(f"SELECT count(*) {source}")


def open_since(tx: Transaction, before: int) -> list[int]:
    """Return the open sessions that started before an instant."""
    started = tx.rows("SELECT id, started_at FROM sessions WHERE finished_at IS NULL ORDER BY id")
    return [number for number, started_at in started if instant(started_at) < before]


def projects(tx: Transaction, number: int) -> list[str]:
    """Return the projects in which a session has notes or turns, or notes that cite it."""
    return tx.column(f"SELECT project FROM ({_PROJECTS}) WHERE session = ?", (number,))


def of_project(tx: Transaction, project: str) -> list[tuple[int, Session]]:
    """Return the sessions that have notes or turns in this project and in no other."""
    alone = f"""id IN (SELECT session FROM ({_PROJECTS}) GROUP BY session
        HAVING min(project) = :project AND max(project) = :project) ORDER BY id"""
    return list(rows.numbered(tx, Session, alone, {"project": project}))


def projects_served(tx: Transaction) -> defaultdict[int, set[str]]:
    """Return, by session number, the projects in which each session has notes or turns."""
    served = defaultdict(set)
    for number, project in tx.stream(_PROJECTS):
        served[number].add(project)
    return served


def handoffs(tx: Transaction, fence: Fence, now: int) -> list[tuple[Capsule, int]]:
    """Return each project's latest current handoff note and when it was left, newest first."""
    # The stamp says which is the latest: a machine's clock may be wrong.
    sql = f"""SELECT latest.id, (
            SELECT at FROM attestations WHERE capsule = latest.id AND origin = 'handoff'
            ORDER BY stamp DESC LIMIT 1
        ) FROM ({own_projects(fence)}) own CROSS JOIN state latest ON latest.id = (
            {_LATEST_HANDOFFS.format("own.project")} LIMIT 1
        ) ORDER BY handoff DESC, latest.id DESC"""
    left = dict(tx.rows(sql, fence=fence, now=now))
    return [(note, instant(left[note.id])) for note in capsules.load(tx, left) if not note.corrupt]


def lacks_handoff(tx: Transaction, project: str, edited_at: int | None, now: int) -> bool:
    """Return whether a project's files were edited with no note left for next time since."""
    if edited_at is None:
        return False
    return all(at < edited_at for _, at in handoffs(tx, Fence(project), now))


class Handoff(NamedTuple):
    """One occasion on which a note was left as a handoff: when, and on which branch."""

    capsule: int
    at: str
    branch: str | None
    commit: str | None


def handoffs_of_branches(tx: Transaction, project: str, now: int) -> list[Handoff]:
    """Return the latest current handoff of each branch, newest first."""
    sql = f"""SELECT a.capsule, a.at, a.branch, a."commit", max(stamp)
        FROM ({_LATEST_HANDOFFS.format(":project")} LIMIT {_SEARCHED}) recent
        CROSS JOIN attestations a ON a.capsule = recent.id
        WHERE origin = 'handoff' AND branch IS NOT NULL GROUP BY branch ORDER BY 5 DESC"""
    return [Handoff._make(row[:-1]) for row in tx.rows(sql, project=project, now=now)]


def handoff_of_worktree(
    tx: Transaction, project: str, now: int, worktree: str | None
) -> Handoff | None:
    """Return the handoff that was last left in this git worktree, if it is still current."""
    sql = f"""SELECT s.id FROM worktree_handoffs w CROSS JOIN state s ON s.id = w.capsule
        WHERE worktree = :worktree AND project = :project AND {ELIGIBLE}"""
    number = tx.value(sql, project=project, now=now, worktree=worktree)
    return last_handoff_of(tx, number) if number else None


def record_worktree_handoff(tx: Transaction, worktree: str, capsule: int) -> None:
    """Record which handoff was last left in a git worktree."""
    tx.put("worktree_handoffs", worktree=worktree, capsule=capsule)


def last_handoff_of(tx: Transaction, capsule: int) -> Handoff:
    """Return the last occasion on which this note was left as a handoff."""
    sql = """SELECT capsule, at, branch, "commit" FROM attestations
        WHERE capsule = ? AND origin = 'handoff' ORDER BY stamp DESC LIMIT 1"""
    return Handoff._make(tx.row(sql, (capsule,)))


def replaced_handoffs(tx: Transaction, numbers: Iterable[int]) -> list[int]:
    """Return those of the given notes that are handoffs with a later one in their project."""
    sql = f"""SELECT id FROM state s WHERE id IN {IDS} AND +handoff < (
        SELECT max(handoff) FROM state INDEXED BY state_handoffs
        WHERE project = s.project AND handoff IS NOT NULL AND NOT superseded)"""
    return tx.column(sql, ids=numbers)


def turn_count(tx: Transaction) -> int:
    """Return how many conversation turns the store has, forgotten ones included."""
    return tx.value("SELECT max(id) FROM turns") or 0
