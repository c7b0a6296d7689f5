"""Writes a merge at once, or in batches chosen so that the store is true after any of them.

What this store must forget comes first. A capsule arrives together with every edge that decides its
state, so it is never current or ready only because such an edge has not come yet. That can bring a
capsule in before older ones, so ids are set aside in the order of the source.
"""

import pickle
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from copy import deepcopy
from tempfile import SpooledTemporaryFile
from typing import IO

from nmemory.context import Context
from nmemory.exchange.apply import Tally, WouldRevive, apply
from nmemory.exchange.validate import MergeSource, Offer
from nmemory.gate.writer import Writer, write_step
from nmemory.records.cycles import farthest_first
from nmemory.records.definitions import DECIDING
from nmemory.records.tables import SYNCED, Identity, Record, identity, is_forgotten
from nmemory.store import old_copies, own_snapshots, rows, sync_records
from nmemory.store.connection import translated
from nmemory.store.transaction import Transaction

_BATCH_BYTES = 100_000
_IN_MEMORY_BYTES = 16 << 20
# The records that a deciding edge can join.
_NODES = ("capsule", "outcome")


class MergeBatches:
    """The records of a merge, put in a safe order and cut into batches.

    They wait in `spool`, a temporary file. Each is known by its place in the source.
    """

    def __init__(self, offers: Iterable[Offer], spool: IO[bytes], ours: Transaction) -> None:
        self._spool = spool
        self._offsets = array("q", [0])
        # A node is known by the place of the first offer that names it.
        self._nodes: dict[Identity, int] = {}
        # By that place: the other offers that go with the node, and the nodes that it waits for.
        self._companions: defaultdict[int, list[int]] = defaultdict(list)
        self._needs: defaultdict[int, list[Identity]] = defaultdict(list)
        # The nodes that this store lacks, each with its rank among those of its type.
        self._ranks: dict[str, dict[str, int]] = {record_type: {} for record_type in _NODES}
        self._first_numbers: dict[str, int] = {}
        groups: list[list[int]] = [[] for _ in range(5)]
        for place, offer in enumerate(offers):
            self._offsets.append(self._offsets[-1] + spool.write(pickle.dumps(offer)))
            if self._leads(place, offer.record):
                groups[self._urgency(offer.record, ours)].append(place)
        sessions, forgets, turns, handoffs, rest = groups
        # Once the highest of the ids that are set aside is in use, no other writer gets a lower.
        last = [self._nodes[kind, key] for kind in _NODES for key in list(self._ranks[kind])[-1:]]
        wanted = [*sessions, *forgets, *turns, *last, *handoffs[::-1], *rest]
        self.batches = list(self._cut(wanted))

    def offers(self, batch: int) -> Iterator[Offer]:
        """Yield a batch's records in the source's order, each after those that it refers to."""
        for place in sorted(self.batches[batch]):
            self._spool.seek(self._offsets[place])
            yield pickle.load(self._spool)

    def number_for(self, tx: Transaction, record: Record) -> int | None:
        """Return the id set aside for a new record, unless another writer has taken it."""
        record_type = record["type"]
        rank = self._ranks[record_type].get(identity(record)[1]) if record_type in _NODES else None
        if rank is None or len(self.batches) == 1:
            return None
        if record_type not in self._first_numbers:
            self._first_numbers[record_type] = rows.highest_number(tx, SYNCED[record_type].row) + 1
        number = self._first_numbers[record_type] + rank
        return None if rows.exists(tx, SYNCED[record_type].row, number) else number

    def _leads(self, place: int, record: Record) -> bool:
        """Note what a record depends on, and return False if it must go with an earlier one."""
        if record["type"] in _NODES:
            node = identity(record)
            needs = [("capsule", record["capsule"])] if record.get("capsule") else []
        elif record["type"] == "edge" and record["kind"] in DECIDING:
            node, needs = ("capsule", record["end"]), [(record["start_type"], record["start"])]
        else:
            return True
        leader = self._nodes.setdefault(node, place)
        if needs:
            self._needs[leader] += needs
        if leader != place:
            self._companions[leader].append(place)
        return leader == place

    def _urgency(self, record: Record, ours: Transaction) -> int:
        """Return a record's group, 0 to 4: sessions, forgets, turns, handoffs, or the rest.

        It also gives each node that is new to this store its rank.
        """
        record_type = record["type"]
        if record_type == "session":
            return 0
        if record_type in _NODES or is_forgotten(record):
            if sync_records.by_identity(ours, identity(record)) is None:
                if record_type in _NODES:
                    self._ranks[record_type][identity(record)[1]] = len(self._ranks[record_type])
            elif is_forgotten(record):
                return 1
        if record_type == "turn":
            return 2
        # The newest comes first, since an older one would pass for the latest until then.
        origins = {attestation["origin"] for attestation in record.get("attestations", ())}
        return 3 if "handoff" in origins else 4

    def _cut(self, wanted: list[int]) -> Iterator[list[int]]:
        """Yield the batches. One ends only where nothing in it waits for a later record."""
        order = farthest_first(reversed(wanted), self._awaited)
        positions = {place: position for position, place in enumerate(order)}
        batch: list[int] = []
        size = reach = 0
        for position, leader in enumerate(order):
            for place in (leader, *self._companions.get(leader, ())):
                batch.append(place)
                size += self._offsets[place + 1] - self._offsets[place]
            reach = max([reach, *(positions[other] for other in self._awaited(leader))])
            if size >= _BATCH_BYTES and reach <= position:
                yield batch
                batch, size = [], 0
        if batch or not order:
            yield batch

    def _awaited(self, leader: int) -> list[int]:
        return [self._nodes[node] for node in self._needs.get(leader, ()) if node in self._nodes]


def merge_source(context: Context, source: MergeSource, *, in_steps: bool = True) -> Tally:
    """Merge a source in short transactions, or else in one, and return the counts.

    For steps it is read whole first, so that damage to it changes nothing.
    """
    tally = Tally(source.live_capsules, source.local_only, source_format=source.format)
    left_behind: set[str] = set()
    plan = None

    def write_batch(writer: Writer, batch: int) -> None:
        if plan:
            apply(writer, plan.offers(batch), tally, left_behind, plan.number_for)
        else:
            apply(writer, source.offers(), tally, left_behind, lambda *_: None)

    with ExitStack() as stack:
        if in_steps:
            stack.enter_context(translated("The temporary folder"))
            spool = stack.enter_context(SpooledTemporaryFile(_IN_MEMORY_BYTES))
            with context.store.read() as tx:
                plan = MergeBatches(source.offers(), spool, tx)
        left = range(len(plan.batches) if plan else 1)
        while left:
            before = deepcopy(tally)
            try:
                left = write_step(context, "memory_merge", write_batch, left)
            except WouldRevive as revival:
                left_behind |= revival.keys
                tally = before
    # Whether erased text may remain on disk is known only after the commit.
    tally.erasure_pending = context.store.erasure_pending
    if tally.erased:
        tally.old_copies = old_copies.erase(context.store)
        own_snapshots.erase(context.store)
    return tally
