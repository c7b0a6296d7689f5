"""Keeps the tables computed from the records (indexes, note state, counts) up to date."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from nmemory.records.definitions import HALF_LIFE, PINNED_WEIGHT
from nmemory.records.eligibility import BARRED
from nmemory.records.errors import NMemoryError
from nmemory.records.tables import TABLES
from nmemory.records.times import DAY, instant
from nmemory.safety import taint
from nmemory.store import edges, index, labels, meta, paths, schema, task_graph, topics, turns
from nmemory.store.capsules import IN_FORCE_FIRST, contents
from nmemory.store.edges import IN_FORCE
from nmemory.store.proposals import WAITS
from nmemory.store.transaction import IDS, Transaction, as_text

_CHUNK = 2_000
# A rebuild saves word counts seldom, since each save writes most of the common words again.
_MOST_UNSAVED_WORDS = 200_000
# A superseded capsule that nobody ever recalled is due for the archive after 180 whole days.
_UNUSED_FOR = 181 * DAY
# So much that an imported note comes after any that someone stored.
_IMPORTED_WEIGHS_LESS = 10_000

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
        a.origin = 'import' AND c.authority = 'externally-imported' AS is_imported,
        {WAITS} AS proposed, {_LABEL("pinned")} IS 'true' AS pinned,
        (SELECT at FROM labels WHERE capsule = c.id AND name = 'tier') AS tier_at,
        CAST(topic.value AS BLOB) AS topic, topic.stamp AS topic_stamp
    FROM capsules c JOIN attestations a ON a.id = (
        SELECT id FROM attestations r WHERE capsule = c.id ORDER BY {IN_FORCE_FIRST} LIMIT 1)
    LEFT JOIN labels topic ON topic.capsule = c.id AND topic.name = 'topic' AND topic.value <> ''
    WHERE c.id IN {IDS} AND typeof(c.content) <> 'null'
"""
# When a capsule gives way follows from its successors, and from those of any that is scheduled.
_WITH_PREDECESSORS = """WITH RECURSIVE earlier (id, passes_on) AS (
        SELECT value, 1 FROM json_each(:ids) UNION
        SELECT s.id, s.timed = 1 FROM earlier CROSS JOIN edges ON from_id = earlier.id
        CROSS JOIN state s ON s.id = to_id WHERE passes_on AND edges.kind = 'supersedes'
    ) SELECT DISTINCT id FROM earlier ORDER BY id"""
_SORT = "project, tier, kind, scope, standing, work"
_SORTS = f"SELECT {_SORT}, :sign * count(*) FROM state_sorts WHERE id IN {IDS} GROUP BY {_SORT}"
_ADD_TO_COUNTS = f"""INSERT INTO counts ({_SORT}, n) VALUES (?, ?, ?, ?, ?, ?, ?)
    ON CONFLICT DO UPDATE SET n = n + excluded.n"""
_DROP_IF_NONE = f"DELETE FROM counts WHERE ({_SORT}) = (?, ?, ?, ?, ?, ?) AND n <= 0"


def settle(tx: Transaction) -> None:
    """Bring word counts and changed notes' computed state up to date, as every commit does."""
    index.save_counts(tx)
    _refresh_stale(tx)
    if tx.highest_stamp:
        meta.put(tx, "stamp", tx.highest_stamp)


@contextmanager
def savepoint(tx: Transaction) -> Iterator[None]:
    """Run one item of a batch so that, if it is refused, only its writes are undone."""
    settle(tx)
    tx.run("SAVEPOINT item")
    try:
        yield
    except NMemoryError:
        tx.run("ROLLBACK TO item")
        tx.run("RELEASE item")
        tx.drop_pending_updates()
        raise
    settle(tx)
    tx.run("RELEASE item")


def rebuild(tx: Transaction) -> None:
    """Drop the indexes and other computed tables, and fill them again from the stored records."""
    tx.drop_pending_updates()
    for statement in schema.objects(*schema.DERIVED):
        tx.run(f"DROP {statement.sort} IF EXISTS {statement.name}")
        tx.run(statement.sql)
    edges.rebuild(tx)
    labels.index_all(tx)
    turns.index_all(tx)
    for count, (number, content) in enumerate(contents(tx), 1):
        index.add(tx, number, content)
        tx.stale.add(number)
        if count % _CHUNK == 0:
            _refresh_stale(tx)
        if len(tx.word_counts) > _MOST_UNSAVED_WORDS:
            index.save_counts(tx)
    settle(tx)
    _raise_stamp(tx)
    schema.mark_indexed(tx)


def _refresh_stale(tx: Transaction) -> None:
    stale = sorted(tx.stale)
    tx.stale.clear()
    for start in range(0, len(stale), _CHUNK):
        _refresh_state(tx, stale[start : start + _CHUNK])
        paths.refresh(tx, stale[start : start + _CHUNK])


def _raise_stamp(tx: Transaction) -> None:
    """Advance the store's logical clock to the latest timestamp on any of its records."""
    stamps = [
        tx.value(f"SELECT max({field.column}) FROM {table.name}")
        for table in TABLES.values()
        for field in table.with_role("stamp")
    ]
    noted = meta.get(tx, "stamp")
    highest = int(max(filter(None, stamps), default="0").partition("-")[0])
    meta.put(tx, "stamp", max(highest, noted if isinstance(noted, int) else 0))


def _refresh_state(tx: Transaction, numbers: list[int]) -> None:
    """Recompute the cached status (`state` rows) and the counts of these and related notes."""
    numbers = tx.column(_WITH_PREDECESSORS, ids=numbers)
    facts = tx.named_rows(_FACTS, ids=numbers)
    is_current = topics.refresh(tx, numbers, facts)
    if rivals := sorted(is_current.keys() - set(numbers)):
        facts += tx.named_rows(_FACTS, ids=rivals)
        numbers = numbers + rivals
    for capsule in facts:
        capsule.gives_way_at = _gives_way_at(tx, capsule) if capsule.superseded else None
        capsule.superseded &= capsule.gives_way_at is None
        capsule.superseded |= not is_current.get(capsule.id, True)
    affected = {*numbers, *task_graph.dependents(tx, numbers)}
    before = tx.rows(_SORTS, ids=affected, sign=-1)
    tx.run(f"DELETE FROM state WHERE id IN {IDS}", ids=numbers)
    tx.insert_many("state", [_state_row(tx, capsule) for capsule in facts])
    task_graph.refresh(tx, affected)
    tx.run_many(_ADD_TO_COUNTS, before + tx.rows(_SORTS, ids=affected, sign=1))
    tx.run_many(_DROP_IF_NONE, (row[:-1] for row in before))


def _gives_way_at(tx: Transaction, facts: Any) -> float | None:
    """Return when a note's future-dated replacement takes over, or None if that is at once."""
    successors, waiting = list[Any](), [facts.id]
    while waiting:
        later = edges.sources(tx, "supersedes", waiting.pop())
        found = tx.named_rows(_FACTS, ids=later)
        if len(found) < len(later) or not all(map(_is_scheduled, found)):
            return None
        waiting += set(later).difference(row.id for row in successors)
        successors += found
    # Work gives way at once, since a later start postpones it.
    if facts.kind == "task" or edges.targets(tx, "blocks", facts.id):
        return None
    # One that was archived before its start never takes over.
    starts = (
        instant(row.valid_from)
        for row in successors
        if row.tier == "active" or instant(row.tier_at) >= instant(row.valid_from)
    )
    return min(starts, default=math.inf)


def _is_scheduled(facts: Any) -> bool:
    """Return whether a note was stored with a `valid_from` date that was then in the future."""
    is_given: bool = facts.valid_from != facts.attested_at
    return is_given and instant(facts.valid_from) > instant(facts.attested_at)


def is_hostile_import(tx: Transaction, number: int) -> bool:
    """Return whether a note was imported and its text looks like a prompt injection."""
    sql = """SELECT CAST(content AS BLOB) FROM capsules
        WHERE id = ? AND authority = 'externally-imported' AND taint"""
    return any(taint.scan(as_text(raw)) for raw in tx.column(sql, (number,)))


def _state_row(tx: Transaction, facts: Any) -> dict[str, Any]:
    """Build a note's `state` row: its validity dates, ranking weight and any reason to hide it."""
    starts, ends = instant(facts.valid_from), instant(facts.valid_to) if facts.valid_to else None
    hands_over = (facts.gives_way_at or math.inf) < (ends or math.inf)
    ends = facts.gives_way_at - 1 if hands_over else ends
    recency = starts / HALF_LIFE - facts.is_imported * _IMPORTED_WEIGHS_LESS
    priority = 2 * PINNED_WEIGHT if facts.pinned else recency
    return {name: getattr(facts, name) for name in _COPIED} | {
        "barred": next((state.reason for state in BARRED if state.holds(facts, 0)), None),
        "valid_from": starts,
        "valid_to": ends,
        "hands_over": hands_over,
        "timed": 1 if _is_scheduled(facts) else 0 if ends is None else 2,
        "weight": math.log2(facts.confidence or math.ulp(0)) + priority,
        "archive_after": _archive_after(tx, facts, ends),
    }


def _archive_after(tx: Transaction, facts: Any, ends: int | None) -> int | None:
    """Return when a superseded, unpinned note becomes due for archiving, or None for never."""
    is_idle = facts.superseded and not facts.pinned and facts.tier == "active"
    if not is_idle or is_hostile_import(tx, facts.id):
        return None
    moments = [] if ends is None else [ends + 1]
    if not tx.row("SELECT 1 FROM usage WHERE capsule = ?", (facts.id,)):
        moments.append(instant(facts.created_at) + _UNUSED_FOR)
    return min(moments, default=None)
