"""Finds the notes that their owner may want to review, such as guesses or recent changes."""

from nmemory.records.eligibility import ELIGIBLE
from nmemory.records.fences import Fence
from nmemory.store import labels
from nmemory.store.fence_sql import inside
from nmemory.store.transaction import Transaction

# A capsule is a guess if it has one of these as `evidence_state`, or less confidence than this.
GUESSED = ("inferred", "unverified")
SURE_FROM = 0.5

_UNCONFIRMED = f"NOT {labels.is_set('confirmed', 's.id')}"
_CONFIRMED_SINCE = """EXISTS (SELECT 1 FROM labels
    WHERE capsule = {} AND name = 'confirmed' AND value = 'true'
        AND stamp > (SELECT min(stamp) FROM attestations WHERE capsule = {}))""".format
_HAS_LABEL = "EXISTS (SELECT 1 FROM labels WHERE capsule = s.id AND name = '{}' {})".format
_TESTS = {
    # Its anchor, or a place that is tied to it, can be checked.
    "citing": f"a.fingerprint NOT NULL OR a.anchor GLOB '*[0-9]*' OR {_HAS_LABEL('also_at', '')}",
    "guess": f"""c.confidence < {SURE_FROM} AND {_UNCONFIRMED}
        OR {_HAS_LABEL("evidence_state", f"AND value IN {GUESSED}")}""",
    "topic": f"{_HAS_LABEL('topic', '')} AND {_UNCONFIRMED}",
    "tainted": f"c.taint AND {_UNCONFIRMED}",
    "recent": f"julianday(c.created_at) >= julianday(:since) AND {_UNCONFIRMED}",
}


def passing(test: str, tx: Transaction, fence: Fence, now: int, since: str = "") -> list[int]:
    """Return the current notes in a category to review, such as "guess" or "recent"."""
    order = "a.anchor" if test == "citing" else "s.id DESC"
    sql = f"""SELECT s.id FROM state s CROSS JOIN capsules c ON c.id = s.id
        CROSS JOIN attestations a ON a.id = s.attestation
        WHERE {inside(fence)} AND {ELIGIBLE} AND ({_TESTS[test]}) ORDER BY {order}"""
    return tx.column(sql, fence=fence, now=now, since=since)


def both_hold(tx: Transaction, one: int, other: int) -> bool:
    """Return whether the owner has confirmed each of two notes since the other was stored."""
    sql = f"SELECT {_CONFIRMED_SINCE('?1', '?2')} AND {_CONFIRMED_SINCE('?2', '?1')}"
    return bool(tx.value(sql, (one, other)))


def retired_by_agents(
    tx: Transaction, fence: Fence, since: str, shell: str
) -> list[tuple[int, str, int | None, str, str]]:
    """Return the notes that agents replaced, forgot, archived or quarantined since a time.

    Each row has the note, the change, its successor or else None, the client and the time.
    """
    sql = f"""SELECT r.capsule, change, successor, r.by, r.at FROM (
            SELECT to_id AS capsule, 'replaced' AS change, from_id AS successor, by, at FROM edges
            WHERE kind = 'supersedes' AND active AND origin = 'manual'
            UNION SELECT capsule, 'forgotten', NULL, actor, j.at FROM tombstones
            JOIN journal j ON subject = 'cap-' || capsule AND action = 'memory_forget'
            UNION SELECT capsule, value, NULL, actor, j.at FROM labels l
            JOIN journal j ON subject = 'cap-' || capsule AND j.at = l.at
                AND action IN ('memory_mark', 'memory_classify', 'memory_consolidate')
            WHERE name = 'tier' AND value IN ('archived', 'quarantined')
        ) r WHERE r.by <> :shell AND julianday(r.at) >= julianday(:since) AND EXISTS (
            SELECT 1 FROM (SELECT c.project, scope FROM capsules c LEFT JOIN state USING (id)
                WHERE id = r.capsule) s WHERE {inside(fence)})
        ORDER BY julianday(r.at) DESC, r.capsule DESC"""
    return tx.rows(sql, fence=fence, since=since, shell=shell)


def newest(tx: Transaction, fence: Fence, now: int, most: int) -> list[tuple[int, str]]:
    """Return the number and project of the newest current notes."""
    sql = f"""SELECT id, project FROM state s WHERE {inside(fence)} AND {ELIGIBLE}
        ORDER BY id DESC LIMIT :most"""
    return tx.rows(sql, fence=fence, now=now, most=most)
