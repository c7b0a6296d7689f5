"""Writes a merge at once, or in batches chosen so that the store is true after any of them.

What this store must forget comes first. A capsule arrives together with every edge that decides its
state, so it is never current or ready only because such an edge has not come yet. That can bring a
capsule in before older ones, so ids are set aside in the order of the source.
"""

import math
import pickle
from collections import defaultdict
from collections.abc import Iterable, Iterator
from copy import deepcopy
from itertools import count

from nmemory.context import Context
from nmemory.exchange.apply import Tally, WouldRevive, apply
from nmemory.exchange.validate import MergeSource, Offer
from nmemory.gate.writer import Writer, write_step
from nmemory.records.cycles import farthest_first
from nmemory.records.definitions import DECIDING
from nmemory.records.tables import SYNCED, Identity, Record, identity, is_forgotten
from nmemory.store import old_copies, own_snapshots, rows, sync_records
from nmemory.store.transaction import Transaction

_BATCH_BYTES = 100_000
# The records that a deciding edge can join.
_NODES = ("capsule", "outcome")


def merge_source(context: Context, source: MergeSource, *, in_steps: bool = True) -> Tally:
    """Merge a source in short transactions, or else in one, and return the counts.

    It is read whole first, so that damage to it changes nothing.
    """
    with context.store.read() as tx:
        batches = list(_batches(source.offers(), tx, _BATCH_BYTES if in_steps else math.inf))
    tally = Tally(source.live_capsules, source.local_only, source_format=source.format)
    left_behind: set[str] = set()

    def write_batch(writer: Writer, batch: int) -> None:
        apply(writer, map(pickle.loads, batches[batch]), tally, left_behind)

    left = range(len(batches))
    while left:
        before = deepcopy(tally)
        try:
            left = write_step(context, "memory_merge", write_batch, left)
        except WouldRevive as revival:
            left_behind.update(revival.args)
            tally = before
    # Whether erased text may remain on disk is known only after the commit.
    tally.erasure_pending = context.store.erasure_pending
    if tally.erased:
        tally.old_copies = old_copies.erase(context.store)
        own_snapshots.erase(context.store)
    return tally


def _batches(offers: Iterable[Offer], ours: Transaction, most: float) -> Iterator[list[bytes]]:
    """Yield the offers in batches of about `most` bytes, pickled so that they take little room."""
    free_numbers = {name: count(rows.highest_number(ours, SYNCED[name].row) + 1) for name in _NODES}
    pickled: list[bytes] = []
    urgencies: list[tuple[int, int]] = []
    # An offer is known by its place in the source, and a node by that of its first offer.
    nodes: dict[Identity, int] = {}
    needs: defaultdict[int, list[int]] = defaultdict(list)
    for place, offer in enumerate(offers):
        record = offer.record
        is_first = record["type"] in _NODES and nodes.setdefault(identity(record), place) == place
        if is_first and not sync_records.number_of(ours, identity(record)):
            offer = offer._replace(number=next(free_numbers[record["type"]]))
        for node, is_mutual in _ties(record):
            if node in nodes and nodes[node] != place:
                needs[place].append(nodes[node])
                needs[nodes[node]] += [place] if is_mutual else []
        pickled.append(pickle.dumps(offer))
        urgencies.append(_urgency(record, place, ours))
    last_first = sorted(range(len(pickled)), key=urgencies.__getitem__, reverse=True)
    order = farthest_first(last_first, lambda place: needs.get(place, ()))
    positions = {place: position for position, place in enumerate(order)}
    start = size = reach = 0
    for position, place in enumerate(order):
        size += len(pickled[place])
        reach = max([reach, *(positions[other] for other in needs.get(place, ()))])
        # A batch ends only where nothing in it waits for a later offer.
        if size >= most and reach <= position:
            yield [pickled[member] for member in sorted(order[start : position + 1])]
            start, size = position + 1, 0
    yield [pickled[member] for member in sorted(order[start:])]


def _ties(record: Record) -> Iterator[tuple[Identity, bool]]:
    """Yield each node that a record must not come before, and whether the reverse holds too."""
    if record["type"] in _NODES:
        yield identity(record), True
    if record["type"] == "outcome":
        yield ("capsule", record["capsule"]), False
    if record["type"] == "edge" and record["kind"] in DECIDING:
        yield (record["start_type"], record["start"]), False
        yield ("capsule", record["end"]), True


def _urgency(record: Record, place: int, ours: Transaction) -> tuple[int, int]:
    """Return a sort key: sessions, then forgets, turns, handoffs and the rest."""
    if record["type"] == "session":
        return 0, place
    if is_forgotten(record) and sync_records.by_identity(ours, identity(record)):
        return 1, place
    if record["type"] == "turn":
        return 2, place
    # The newest comes first, since an older one would pass for the latest until then.
    origins = {attestation["origin"] for attestation in record.get("attestations", ())}
    return (3, -place) if "handoff" in origins else (4, place)
