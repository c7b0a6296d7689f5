"""Tasks that are not done, and the notes whose files a session may have changed."""

from nmemory.model.eligibility import ELIGIBLE
from nmemory.store import labels
from nmemory.store.task_graph import STATUS
from nmemory.store.transaction import Transaction

IN_PROGRESS = "in-progress"
# Notes on files are looked for among this many of a project's latest capsules.
_LATEST = 5_000
_OPEN = f"s.project = :project AND s.kind = 'task' AND {ELIGIBLE} AND {STATUS} <> 'done'"


def in_progress(tx: Transaction, project: str, now: int) -> list[int]:
    sql = f"SELECT id FROM state s WHERE {_OPEN} AND {labels.having_tags([IN_PROGRESS])}"
    return sorted(tx.column(sql, {"project": project, "now": now}))


def tasks_of(
    tx: Transaction, project: str, now: int, session: int | None, client: str, since: str
) -> list[int]:
    """The open tasks of a session, and those that this client stored in none since that time."""
    sql = f"""SELECT s.id FROM state s CROSS JOIN attestations a ON a.id = s.attestation
        WHERE {_OPEN} AND (s.session = :session
            OR s.session IS NULL AND a.by = :client AND julianday(a.at) >= julianday(:since))"""
    given = {"project": project, "now": now, "session": session, "client": client, "since": since}
    return tx.column(sql, given)


def cited_files(tx: Transaction, project: str, now: int) -> list[tuple[int, str, str]]:
    """Current capsules that have a fingerprint, each with its anchor and that fingerprint."""
    sql = f"""SELECT s.id, a.anchor, a.fingerprint FROM (
            SELECT * FROM state WHERE project = :project ORDER BY id DESC LIMIT {_LATEST}
        ) s CROSS JOIN attestations a ON a.id = s.attestation
        WHERE {ELIGIBLE} AND a.fingerprint IS NOT NULL AND a.anchor_session IS NULL"""
    return tx.rows(sql, {"project": project, "now": now})
