"""memory_digest: summarizes the store with counts, recent notes, tasks and a journal check."""

from itertools import islice
from typing import Annotated

from nmemory.context import Context
from nmemory.records.definitions import Capsule, CapsuleRecord
from nmemory.records.ids import capsule_id, session_id
from nmemory.records.limits import LISTED
from nmemory.records.replies import FRAMED, Reply, listing_row, optional
from nmemory.records.requests import ProjectPrefix, request
from nmemory.records.times import timestamp
from nmemory.store import capsules, edges, fence_sql, journal, listing, proposals, task_graph, usage
from nmemory.store.rows import highest_number
from nmemory.store.sessions import handoffs, still_open
from nmemory.store.transaction import Transaction

# How many of the newest journal rows, and of the newest capsules, are verified.
_VERIFIED = 100
_STATUSES: tuple[task_graph.Status, ...] = ("ready", "blocked", "done")


@request
class DigestRequest:
    headlines: Annotated[int, "Entries in each list"] = 10
    project_prefix: ProjectPrefix = None


class Digest:
    """memory_digest's result: the newest and most recalled notes, and the store's totals.

    Notes and tasks are those of the requested projects. Other totals cover the whole store.
    """

    def __init__(self, context: Context, tx: Transaction, request: DigestRequest) -> None:
        fence, most = context.fence(None, request.project_prefix), request.headlines
        self.now = now = context.clock()
        self.projects = fence_sql.projects(tx, fence)
        # Of very many, the largest, still by name.
        largest = sorted(self.projects, key=lambda name: -self.projects[name])[: max(most, LISTED)]
        self.listed_projects = {name: self.projects[name] for name in sorted(largest)}
        self.tags = listing.tag_counts(tx, fence, now).most_common(most)
        self.handoffs = [capsule for capsule, _ in handoffs(tx, fence, now)[:most]]
        self.newest = capsules.load(tx, islice(listing.newest_first(tx, fence, now=now), most))
        self.most_recalled = capsules.load(tx, usage.most_recalled(tx, fence, most))
        # By capsule: how often it was recalled, and when last.
        self.usage = usage.recall_counts(tx, [capsule.id for capsule in self.most_recalled])
        self.edges, self.misses = edges.count(tx), usage.miss_count(tx)
        open_numbers, self.open_sessions = still_open(tx, most)
        self.open_session_ids = list(map(session_id, open_numbers))
        self.loop = task_graph.loop(tx, fence, now)
        self.work = {status: task_graph.nodes(tx, fence, status, now, most) for status in _STATUSES}
        self.tiers, self.archivable = listing.tier_counts(tx), listing.archivable_count(tx, now)
        self.journal_rows = journal.head(tx)[0]
        self.verified, self.broken = journal.verify(tx, max(0, self.journal_rows - _VERIFIED))
        last_unchecked = highest_number(tx, CapsuleRecord) - _VERIFIED
        self.unrecorded = len(journal.out_of_band(tx, last_unchecked))
        self.proposals = proposals.count(tx, fence)
        self.warning = context.read_warning(tx, fence)

    def reply(self) -> Reply:
        chain: Reply = {"chain": "ok", "verified": self.verified}
        if self.broken is not None:
            chain = {"chain": "broken", "broken_seq": self.broken}
        projects = [{"project_id": name, "count": n} for name, n in self.listed_projects.items()]
        return {
            **FRAMED,
            "total": sum(self.projects.values()),
            "by_project": projects,
            **optional(by_project_left_out=len(self.projects) - len(self.listed_projects)),
            **optional(by_tag=[{"tag": tag, "count": count} for tag, count in self.tags]),
            **optional(handoff=[listing_row(capsule, self.now) for capsule in self.handoffs]),
            "newest": [listing_row(capsule, self.now) for capsule in self.newest],
            "most_recalled": list(map(self._recalled, self.most_recalled)),
            "relations": self.edges,
            "open_sessions": self.open_sessions,
            "open_session_ids": self.open_session_ids,
            "audit_events": self.journal_rows,
            "recall_misses": self.misses,
            "dag": self._dag(),
            "tiers": self.tiers,
            "journal": {**chain, "out_of_band": self.unrecorded},
            "archive_candidates": self.archivable,
            **optional(proposals_waiting=self.proposals, warning=self.warning),
        }

    def _recalled(self, capsule: Capsule) -> Reply:
        count, at = self.usage[capsule.id]
        recalls = {"recall_count": count, "last_recalled_at": timestamp(at)}
        return listing_row(capsule, self.now) | recalls

    def _dag(self) -> Reply:
        """Return the ids and counts of ready, blocked and done tasks, and any dependency cycle."""
        dag: Reply = {"status": "ok"}
        if self.loop:
            cycle = list(map(capsule_id, self.loop.nodes))
            dag = {"status": "cycle", "cycle": cycle, "entangled_total": self.loop.entangled}
        for status, (numbers, total) in self.work.items():
            dag |= {status: list(map(capsule_id, numbers)), f"{status}_total": total}
        return dag


def digest(context: Context, request: DigestRequest) -> Digest:
    """Summarize the store: counts, the newest and most recalled notes, tasks and journal health."""
    with context.read() as tx:
        return Digest(context, tx, request)
