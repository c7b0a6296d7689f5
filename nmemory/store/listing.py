"""Lists and counts notes by project, kind, tier and other state.

The functions from `live` on read all notes of their projects, and are for exports and upkeep alone.
"""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice

from nmemory.records.definitions import PINNED_WEIGHT, Capsule, Kind, Tier, Tombstone
from nmemory.records.eligibility import ELIGIBLE, EXPIRED
from nmemory.records.fences import Fence
from nmemory.store import capsules, fence_sql, index, labels, paths, rows, task_graph
from nmemory.store.fence_sql import IndexedOrder, in_project, inside, total
from nmemory.store.task_graph import STATUS
from nmemory.store.transaction import IDS, Transaction
from nmemory.text.words import fold

_CHUNK = 32


def newest_first(
    tx: Transaction,
    fence: Fence,
    *,
    now: int,
    before: int | None = None,
    kind: Kind | None = None,
    tier: Tier | None = None,
    expired: bool | None = None,
    tags: Iterable[str] = (),
    between: tuple[int | None, int | None] = (None, None),
    without_wordings: bool = False,
    only: Iterable[int] | None = None,
) -> Iterator[int]:
    """Yield the numbers of the notes in the given projects that pass every filter, newest first."""
    tests = [inside(fence), labels.having_tags(tags), "id < :before"]
    if without_wordings:
        tests.append(labels.NO_WORDINGS)
    if only is not None:
        tests.append(f"id IN {IDS}")
    if kind:
        tests.append("+kind = :kind")
    if tier:
        tests.append("tier = :tier" if tier == "active" else "tier = :tier AND tier <> 'active'")
    if expired is not None:
        tests.append(f"({EXPIRED.sql}) = :expired")
    if between != (None, None):
        tests.append("valid_from BETWEEN ifnull(:since, valid_from) AND ifnull(:until, valid_from)")
    params = {"before": before or 1 << 62, "kind": kind, "tier": tier, "expired": expired}
    params |= {"since": between[0], "until": between[1]}
    scan = _scan(tx, fence) if only is None else "NOT INDEXED"
    sql = f"SELECT id FROM state s {scan} WHERE {' AND '.join(tests)} ORDER BY id DESC"
    return (row[0] for row in tx.stream(sql, fence=fence, now=now, ids=only or (), **params))


def _scan(tx: Transaction, fence: Fence) -> str:
    """Return the SQL hint `NOT INDEXED` if a query spans projects with over 500 notes, or ""."""
    return "NOT INDEXED" if (fence.prefix or fence.with_global) and total(tx, fence) > 500 else ""


def loaded(tx: Transaction, numbers: Iterable[int]) -> Iterator[Capsule]:
    """Load and yield the notes with these numbers, 32 at a time, so a caller may stop early."""
    remaining = iter(numbers)
    while chunk := list(islice(remaining, _CHUNK)):
        yield from capsules.load(tx, chunk)


def tier_counts(tx: Transaction) -> dict[Tier, int]:
    counted = dict(tx.rows("SELECT tier, sum(n) FROM counts GROUP BY tier"))
    tiers: tuple[Tier, ...] = ("active", "archived", "quarantined")
    return {tier: counted.get(tier, 0) for tier in tiers}


def archivable_count(tx: Transaction, now: int) -> int:
    return int(tx.value("SELECT count(*) FROM state WHERE archive_after <= ?", (now,)))


_CURRENT_OF_KIND = f"s.kind = :kind AND {ELIGIBLE}"
_HEAVIEST = IndexedOrder(
    "weight DESC, id", ("state_by_kind", "state_project_kinds", "state_global_kinds")
)


class Briefing:
    """Counts and ranks the given projects' current notes by kind, for a session's start."""

    def __init__(self, tx: Transaction, fence: Fence, now: int, kinds: tuple[Kind, ...]) -> None:
        self._tx, self._fence, self._now, self._kinds = tx, fence, now, kinds

    def total(self, kind: Kind) -> int:
        """Return how many current notes of this kind there are."""
        sql = f"""SELECT count(*) FROM state s INDEXED BY state_timed
            WHERE timed AND {_CURRENT_OF_KIND} AND {inside(self._fence)}"""
        timed = int(self._tx.value(sql, fence=self._fence, now=self._now, kind=kind))
        untimed = "kind = :kind AND standing = 'current'"
        return timed + fence_sql.total(self._tx, self._fence, untimed, kind=kind)

    def heaviest(self, kind: Kind, most: int | None) -> list[int]:
        """Return a kind's top current notes: the pinned first, then by confidence and recency."""
        return fence_sql.first(
            self._tx, self._fence, _CURRENT_OF_KIND, _HEAVIEST, most, kind=kind, now=self._now
        )

    def pinned(self, kind: Kind) -> set[int]:
        """Return the pinned notes of a kind, in any project."""
        sql = f"SELECT id FROM state WHERE kind = ? AND barred IS NULL AND weight > {PINNED_WEIGHT}"
        return set(self._tx.column(sql, (kind,)))

    def holding(self, words: Iterable[str]) -> list[tuple[float, int, Kind]]:
        """Return (negated rank weight, number, kind) for current notes with all these words."""
        sql = f"""SELECT -weight, id, kind FROM search CROSS JOIN state s ON id = search.rowid
            WHERE search MATCH :words AND kind IN {IDS} AND {ELIGIBLE} AND {inside(self._fence)}"""
        query = index.all_of(words)
        return self._tx.rows(sql, fence=self._fence, now=self._now, ids=self._kinds, words=query)


IN_PROGRESS = "in-progress"
# Notes on files are looked for among this many of a project's latest capsules.
_LATEST = 5_000
_OPEN = f"s.project = :project AND s.kind = 'task' AND {ELIGIBLE} AND {STATUS} <> 'done'"


def in_progress(tx: Transaction, project: str, now: int) -> list[int]:
    """Return a project's open tasks that are tagged as in progress."""
    sql = f"SELECT id FROM state s WHERE {_OPEN} AND {labels.having_tags([IN_PROGRESS])}"
    return sorted(tx.column(sql, project=project, now=now))


def tasks_of(
    tx: Transaction, project: str, now: int, session: int | None, client: str, since: str
) -> list[int]:
    """Return a session's open tasks, and this client's sessionless ones stored since a time."""
    sql = f"""SELECT s.id FROM state s CROSS JOIN attestations a ON a.id = s.attestation
        WHERE {_OPEN} AND (s.session = :session
            OR s.session IS NULL AND a.by = :client AND julianday(a.at) >= julianday(:since))"""
    return tx.column(sql, project=project, now=now, session=session, client=client, since=since)


def tag_counts(tx: Transaction, fence: Fence, now: int) -> Counter[str]:
    """Count the uses of each tag, ignoring case, in the given projects' latest current notes."""
    sql = f"""SELECT l.value FROM labels l CROSS JOIN state s ON s.id = l.capsule
        WHERE l.capsule IN (
            SELECT id FROM state s {_scan(tx, fence)} WHERE {inside(fence)}
            ORDER BY id DESC LIMIT {_LATEST}
        ) AND l.name = 'tags' AND {ELIGIBLE} ORDER BY l.capsule DESC"""
    labelled = tx.column(sql, fence=fence, now=now)
    return Counter(fold(tag) for label in labelled for tag in json.loads(label or "[]"))


def cited_files(
    tx: Transaction, project: str, now: int, most: int = -1
) -> list[tuple[int, str, str | None]]:
    """Return the number, anchor and fingerprint of each place that the latest notes cite."""
    sql = f"""SELECT s.id, a.anchor, iif(a.anchor_session IS NULL, a.fingerprint, NULL) AS cited
        FROM (SELECT * FROM state WHERE project = :project ORDER BY id DESC LIMIT {_LATEST}) s
        CROSS JOIN attestations a ON a.id = s.attestation WHERE {ELIGIBLE} AND (cited IS NOT NULL
            OR EXISTS (SELECT 1 FROM labels WHERE capsule = s.id AND name = 'also_at'))
        ORDER BY s.id DESC LIMIT :most"""
    current = tx.rows(sql, project=project, now=now, most=most)
    return [row for row in current if row[2]] + paths.tied(tx, (row[0] for row in current))


def live(tx: Transaction, fence: Fence) -> list[int]:
    """Return the numbers of all unforgotten notes in the given projects, the oldest first."""
    return tx.column(f"SELECT id FROM state s WHERE {inside(fence)} ORDER BY id", fence=fence)


def projects_and_kinds(
    tx: Transaction, fence: Fence
) -> Iterator[tuple[int, str, Kind | None, bool]]:
    """Yield each live note's number, project, kind and if it is superseded, oldest first."""
    sql = f"SELECT id, project, kind, superseded FROM state s WHERE {inside(fence)} ORDER BY id"
    return tx.stream(sql, fence=fence)


def tombstones(tx: Transaction, fence: Fence) -> dict[int, Tombstone]:
    """Return the tombstones of the given projects' forgotten notes, by note number."""
    # Forgetting removes a capsule's scope, so only its project can place it.
    where = f"capsule IN (SELECT id FROM capsules s WHERE id = r.capsule AND {in_project(fence)})"
    # What an undone import added was never meant to be there, so no view shows it.
    return dict(rows.numbered(tx, Tombstone, f"undone IS NULL AND {where}", fence._asdict()))


def local_only(tx: Transaction) -> set[int]:
    """Return the numbers of the local-only notes, which never sync, including forgotten ones."""
    return set(tx.column("SELECT id FROM capsules WHERE local_only"))


def statuses(tx: Transaction, fence: Fence, now: int) -> dict[int, task_graph.Status]:
    """Return the status, such as blocked or done, of each task in the given projects, by number."""
    sql = f"SELECT id, {STATUS} FROM state s WHERE work NOTNULL AND {inside(fence)} ORDER BY id"
    return dict(tx.rows(sql, fence=fence, now=now))


def words(tx: Transaction, fence: Fence) -> Iterator[tuple[int, str, bool, bool]]:
    """Yield each note's number, indexed words, prompt-injection flag, and whether it is active."""
    sql = f"""SELECT id, c0, taint, tier = 'active' AND NOT superseded AND barred IS NOT 'proposed'
        FROM state s JOIN search_content USING (id) JOIN capsules USING (id)
        WHERE {inside(fence)} ORDER BY s.id"""
    return tx.stream(sql, fence=fence)


def duplicates(tx: Transaction, fence: Fence) -> list[tuple[int, int, str]]:
    """Return (first note, later note, text hash) for each exact duplicate within a project."""
    sql = f"""SELECT * FROM (
            SELECT min(id) OVER (PARTITION BY source_hash, project) AS first, id, source_hash
            FROM capsules s WHERE typeof(content) <> 'null' AND {in_project(fence)}
        ) WHERE id > first ORDER BY id"""
    return tx.rows(sql, fence=fence)


def tainted_imports(tx: Transaction) -> list[int]:
    """Return the imported notes flagged as possible prompt injection but not yet quarantined."""
    sql = """SELECT id FROM state JOIN capsules USING (id)
        WHERE authority = 'externally-imported' AND taint AND tier <> 'quarantined'"""
    return tx.column(sql)


def archivable(tx: Transaction, now: int) -> list[tuple[int, bool]]:
    """Return the notes that are due for the archive, and whether each has expired."""
    sql = f"SELECT id, {EXPIRED.sql} FROM state s WHERE archive_after <= :now"
    return tx.rows(sql, now=now)
