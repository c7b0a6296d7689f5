"""Derives each live capsule's row in `state`, and the counts over those rows."""

import math
from typing import Any

from nmemory.records.definitions import HALF_LIFE, PINNED_WEIGHT
from nmemory.records.eligibility import BARRED
from nmemory.records.times import DAY, instant
from nmemory.safety import taint
from nmemory.store import proposals, task_graph, topics
from nmemory.store.capsules import IN_FORCE_FIRST
from nmemory.store.edges import IN_FORCE
from nmemory.store.transaction import IDS, Transaction, as_text

# A superseded capsule that nobody ever recalled is due for the archive after 180 whole days.
_UNUSED_FOR = 181 * DAY

_LABEL = "(SELECT nullif(value, '') FROM labels WHERE capsule = c.id AND name = '{}')".format
_HAS_EDGE = "EXISTS (SELECT 1 FROM edges e WHERE to_id = c.id AND kind = '{}' AND {})".format
# The columns of `state` that the records give as they are, and the SQL for each.
_COPIED = {
    "id": "c.id",
    "project": "c.project",
    "session": "c.session",
    "attestation": "a.id",
    "tier": f"ifnull({_LABEL('tier')}, 'active')",
    "kind": _LABEL("kind"),
    "scope": _LABEL("scope"),
    "superseded": _HAS_EDGE("supersedes", IN_FORCE),
    "falsified": _HAS_EDGE("falsifies", "active"),
    "handoff": "(SELECT max(stamp) FROM attestations WHERE capsule = c.id AND origin = 'handoff')",
}
_FACTS = f"""
    SELECT {", ".join(f"{sql} AS {name}" for name, sql in _COPIED.items())},
        c.confidence, c.created_at, a.valid_from, a.valid_to, a.at AS attested_at,
        {proposals.WAITS} AS proposed, {_LABEL("pinned")} IS 'true' AS pinned,
        CAST(topic.value AS BLOB) AS topic, topic.stamp AS topic_stamp
    FROM capsules c JOIN attestations a ON a.id = (
        SELECT id FROM attestations r WHERE capsule = c.id ORDER BY {IN_FORCE_FIRST} LIMIT 1)
    LEFT JOIN labels topic ON topic.capsule = c.id AND topic.name = 'topic' AND topic.value <> ''
    WHERE c.id IN {IDS} AND typeof(c.content) <> 'null'
"""
_SORT = "project, tier, kind, scope, standing, work"
_SORTS = f"SELECT {_SORT}, :sign * count(*) FROM state_sorts WHERE id IN {IDS} GROUP BY {_SORT}"
_ADD_TO_COUNTS = f"""INSERT INTO counts ({_SORT}, n) VALUES (?, ?, ?, ?, ?, ?, ?)
    ON CONFLICT DO UPDATE SET n = n + excluded.n"""
_DROP_IF_NONE = f"DELETE FROM counts WHERE ({_SORT}) = (?, ?, ?, ?, ?, ?) AND n <= 0"


def refresh(tx: Transaction, numbers: list[int]) -> None:
    """Derive these capsules' state again, with their topics' other versions and dependent work."""
    facts = tx.named_rows(_FACTS, ids=numbers)
    is_current = topics.refresh(tx, numbers, facts)
    if rivals := sorted(is_current.keys() - set(numbers)):
        facts += tx.named_rows(_FACTS, ids=rivals)
        numbers = numbers + rivals
    for capsule in facts:
        capsule.superseded |= not is_current.get(capsule.id, True)
    affected = {*numbers, *task_graph.dependents(tx, numbers)}
    before = tx.rows(_SORTS, ids=affected, sign=-1)
    tx.run(f"DELETE FROM state WHERE id IN {IDS}", ids=numbers)
    tx.insert_many("state", [_row(tx, capsule) for capsule in facts])
    task_graph.refresh(tx, affected)
    tx.run_many(_ADD_TO_COUNTS, before + tx.rows(_SORTS, ids=affected, sign=1))
    tx.run_many(_DROP_IF_NONE, (row[:-1] for row in before))


def is_hostile_import(tx: Transaction, number: int) -> bool:
    """Return whether a capsule is imported text that reads as orders, and so due for quarantine."""
    sql = """SELECT CAST(content AS BLOB) FROM capsules
        WHERE id = ? AND authority = 'externally-imported' AND taint"""
    return any(taint.scan(as_text(raw)) for raw in tx.column(sql, (number,)))


def _row(tx: Transaction, facts: Any) -> dict[str, Any]:
    """Return a capsule's row of `state`, without the column `work`."""
    starts, ends = instant(facts.valid_from), instant(facts.valid_to) if facts.valid_to else None
    is_scheduled = facts.valid_from != facts.attested_at and starts > instant(facts.attested_at)
    recency = 2 * PINNED_WEIGHT if facts.pinned else starts / HALF_LIFE
    return {name: getattr(facts, name) for name in _COPIED} | {
        "barred": next((state.reason for state in BARRED if state.holds(facts, 0)), None),
        "valid_from": starts,
        "valid_to": ends,
        "timed": 1 if is_scheduled else 0 if ends is None else 2,
        "weight": math.log2(facts.confidence or math.ulp(0)) + recency,
        "archive_after": _archive_after(tx, facts, ends),
    }


def _archive_after(tx: Transaction, facts: Any, ends: int | None) -> int | None:
    """Return the instant from which consolidation would archive a capsule, or None for never."""
    if not facts.superseded or facts.pinned or facts.tier != "active":
        return None
    if is_hostile_import(tx, facts.id):
        return None
    moments = [] if ends is None else [ends + 1]
    if not tx.row("SELECT 1 FROM usage WHERE capsule = ?", (facts.id,)):
        moments.append(instant(facts.created_at) + _UNUSED_FOR)
    return min(moments, default=None)
