"""Derives each live capsule's row in `state`, and the counts over those rows."""

import math
from collections import Counter
from typing import Any

from nmemory.model.records import HALF_LIFE
from nmemory.model.times import DAY, instant
from nmemory.store import task_graph
from nmemory.store.capsules import IN_FORCE_FIRST
from nmemory.store.edges import IN_FORCE
from nmemory.store.transaction import IDS, Transaction, listed
from nmemory.text import taint

# A superseded capsule that nobody ever recalled is due for the archive after 180 whole days.
_UNUSED_FOR = 181 * DAY

_FACTS = f"""
    SELECT c.id, c.project, a.id, c.confidence, c.session, c.created_at,
        a.valid_from, a.valid_to, a.at,
        ifnull((SELECT value FROM labels WHERE capsule = c.id AND name = 'tier'), 'active'),
        (SELECT value FROM labels WHERE capsule = c.id AND name = 'kind'),
        (SELECT value FROM labels WHERE capsule = c.id AND name = 'scope'),
        EXISTS (SELECT 1 FROM edges e WHERE to_id = c.id AND kind = 'supersedes' AND {IN_FORCE}),
        EXISTS (SELECT 1 FROM edges WHERE to_id = c.id AND kind = 'falsifies' AND active),
        (SELECT at FROM attestations WHERE capsule = c.id AND origin = 'handoff'
            ORDER BY stamp DESC LIMIT 1)
    FROM capsules c JOIN attestations a ON a.id = (
        SELECT id FROM attestations a WHERE capsule = c.id ORDER BY {IN_FORCE_FIRST} LIMIT 1)
    WHERE c.id IN {IDS} AND typeof(c.content) <> 'null'
"""
_SORTS = f"""SELECT project, tier, kind, scope, standing, work, count(*) FROM state_sorts
    WHERE id IN {IDS} GROUP BY 1, 2, 3, 4, 5, 6"""


def refresh(tx: Transaction, numbers: list[int]) -> None:
    """Derives these capsules again, and the work status of those that depend on them."""
    changed = listed(numbers)
    affected = listed({*numbers, *task_graph.dependents(tx, numbers)})
    before = _sorts(tx, affected)
    tx.run(f"DELETE FROM state WHERE id IN {IDS}", changed)
    tx.run_many(f"INSERT INTO state VALUES ({'?, ' * 16}NULL)", derive(tx, numbers))
    task_graph.refresh(tx, affected)
    after = _sorts(tx, affected)
    after.subtract(before)
    changes: list[Any] = [(*sort, change) for sort, change in after.items() if change]
    tx.run_many(
        "INSERT INTO counts VALUES (?, ?, ?, ?, ?, ?, ?)"
        " ON CONFLICT DO UPDATE SET n = n + excluded.n",
        changes,
    )
    tx.run_many(
        "DELETE FROM counts WHERE (project, tier, kind, scope, standing, work)"
        " = (?, ?, ?, ?, ?, ?) AND n <= 0",
        [change[:-1] for change in changes if change[-1] < 0],
    )


def derive(tx: Transaction, numbers: list[int]) -> list[tuple[Any, ...]]:
    """The rows of `state`, all but `work`, as they follow from the canonical tables."""
    return [_derived(tx, facts) for facts in tx.rows(_FACTS, listed(numbers))]


def is_hostile_import(tx: Transaction, number: int) -> bool:
    """Whether a capsule is imported text that reads as instructions, and so due for quarantine."""
    raw = tx.value(
        "SELECT CAST(content AS BLOB) FROM capsules"
        " WHERE id = ? AND authority = 'externally-imported' AND taint",
        (number,),
    )
    return bool(raw and taint.scan(raw.decode(errors="replace")))


def _derived(tx: Transaction, facts: Any) -> tuple[Any, ...]:
    number, project, attestation, confidence, session, created_at, starts, ends, at = facts[:9]
    tier, kind, scope, superseded, falsified, handed_off = facts[9:]
    valid_from, valid_to = instant(starts), instant(ends) if ends else None
    due = superseded and tier == "active" and not is_hostile_import(tx, number)
    return (
        number,
        project,
        attestation,
        tier,
        kind,
        scope,
        _barred(tier, falsified, superseded),
        superseded,
        falsified,
        valid_from,
        valid_to,
        int(valid_to is not None or (starts != at and valid_from > instant(at))),
        math.log2(confidence or math.ulp(0)) + valid_from / HALF_LIFE,
        session,
        instant(handed_off) if handed_off else None,
        _archive_after(tx, number, created_at, valid_to) if due else None,
    )


def _barred(tier: str, falsified: bool, superseded: bool) -> str | None:
    if falsified and tier != "quarantined":
        return "falsified"
    if tier != "active":
        return tier
    return "superseded" if superseded else None


def _archive_after(
    tx: Transaction, number: int, created_at: str, valid_to: int | None
) -> int | None:
    moments = [] if valid_to is None else [valid_to + 1]
    if not tx.row("SELECT 1 FROM usage WHERE capsule = ?", (number,)):
        moments.append(instant(created_at) + _UNUSED_FOR)
    return min(moments, default=None)


def _sorts(tx: Transaction, numbers: dict[str, str]) -> Counter[tuple[str, ...]]:
    return Counter({row[:-1]: row[-1] for row in tx.rows(_SORTS, numbers)})
