"""memory_digest: the state of the whole store at a glance, at a cost that does not grow with it."""

from itertools import islice
from typing import Annotated

from nmemory.context import Context
from nmemory.model.fences import EVERYTHING, Fence
from nmemory.model.ids import capsule_id, session_id
from nmemory.model.replies import FRAMED, Reply, optional, row
from nmemory.model.requests import ProjectPrefix, request
from nmemory.model.times import timestamp
from nmemory.store import (
    capsules,
    edges,
    fences,
    journal,
    listing,
    misses,
    sessions,
    task_graph,
    usage,
)
from nmemory.store.transaction import Transaction

# How many of the newest journal rows, and of the newest capsules, are verified.
_VERIFIED = 100


@request
class DigestRequest:
    headlines: Annotated[int, "Entries in each list"] = 10
    project_prefix: ProjectPrefix = None


def digest(context: Context, request: DigestRequest) -> Reply:
    fence, now = context.fence(None, request.project_prefix), context.clock()
    most = request.headlines
    with context.store.read() as tx:
        projects = fences.projects(tx, fence)
        handoffs = sessions.handoffs(tx, fence, now)[:most]
        newest = capsules.load(tx, islice(listing.newest_first(tx, fence, now=now), most))
        open_ids, open_count = sessions.still_open(tx, most)
        return {
            **FRAMED,
            "total": sum(projects.values()),
            "by_project": [{"project_id": name, "count": n} for name, n in projects.items()],
            **optional(handoff=[row(capsule, now) for capsule, _ in handoffs]),
            "newest": [row(capsule, now) for capsule in newest],
            "most_recalled": _most_recalled(tx, fence, now, most),
            "relations": edges.count(tx),
            "open_sessions": open_count,
            "open_session_ids": list(map(session_id, open_ids)),
            "audit_events": journal.head(tx)[0],
            "recall_misses": misses.count(tx),
            "dag": _dag(tx, now, most),
            "tiers": listing.tier_counts(tx),
            "journal": _journal(tx),
            "archive_candidates": listing.archivable_count(tx, now),
            **optional(warning=fences.unknown_project(tx, fence)),
        }


def _most_recalled(tx: Transaction, fence: Fence, now: int, most: int) -> list[Reply]:
    numbers = usage.most_recalled(tx, fence, most)
    used = usage.of(tx, numbers)
    return [
        {
            **row(capsule, now),
            "recall_count": used[capsule.id][0],
            "last_recalled_at": timestamp(used[capsule.id][1]),
        }
        for capsule in capsules.load(tx, numbers)
    ]


def _dag(tx: Transaction, now: int, most: int) -> Reply:
    dag: Reply = {"status": "ok"}
    if loop := task_graph.loop(tx, EVERYTHING, now):
        cycle = list(map(capsule_id, loop.nodes))
        dag = {"status": "cycle", "cycle": cycle, "entangled_total": loop.entangled}
    statuses: tuple[task_graph.Status, ...] = ("ready", "blocked", "done")
    for status in statuses:
        numbers, total = task_graph.nodes(tx, EVERYTHING, status, now, most)
        dag |= {status: list(map(capsule_id, numbers)), f"{status}_total": total}
    return dag


def _journal(tx: Transaction) -> Reply:
    verified, broken = journal.verify(tx, after=max(0, journal.head(tx)[0] - _VERIFIED))
    unrecorded = len(journal.out_of_band(tx, after=listing.highest_number(tx) - _VERIFIED))
    if broken is None:
        return {"chain": "ok", "verified": verified, "out_of_band": unrecorded}
    return {"chain": "broken", "broken_seq": broken, "out_of_band": unrecorded}
