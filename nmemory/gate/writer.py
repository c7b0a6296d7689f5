"""Opens the transactions that change a store: a single one, a dry run, or a series of steps."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager

from nmemory.context import Context
from nmemory.records import definitions, limits
from nmemory.records.definitions import Edge, EdgeKind, EdgeOrigin, Label, LabelName
from nmemory.records.ids import capsule_id
from nmemory.records.times import timestamp
from nmemory.safety.secrets.masking import mask
from nmemory.store import capsules, edges, imports, journal, labels, meta, proposals, rows, turns
from nmemory.store.store import Store
from nmemory.store.transaction import Transaction
from nmemory.system import scratch
from nmemory.workspace.citing import CitedFiles

_LONGEST_CLIENT = 100


class Writer:
    """A write transaction, with the time and the caller that go into everything it stores."""

    def __init__(self, tx: Transaction, context: Context, action: str) -> None:
        self.tx = tx
        self.context = context
        self.action = action
        self.cited_files = CitedFiles(context.roots)
        self.now = context.clock()
        self.at = timestamp(self.now)
        self.by = mask(context.client)[0][:_LONGEST_CLIENT]

    def stamp(self) -> str:
        """Return a new logical timestamp, which sorts after every change this store has seen."""
        writer = self.context.import_id or self.context.store.writer
        return meta.next_stamp(self.tx, self.now, writer)

    def journal(self, subject: str, digest: str | None = None, action: str | None = None) -> None:
        """Log a change in the audit journal. `subject` is an id or a hash, never a user's text."""
        journal.append(self.tx, self.at, self.by, action or self.action, subject, digest)

    def attest(self, capsule: int, attestation: definitions.Attestation) -> None:
        """Add a record of its source and anchor to a note, under a new logical timestamp."""
        capsules.attest(self.tx, capsule, attestation._replace(stamp=self.stamp()))
        if attestation.anchor_session and self.is_local_only(capsule):
            turns.withhold_cited(self.tx)

    def is_local_only(self, capsule: int) -> bool:
        return bool(
            rows.count(self.tx, definitions.CapsuleRecord, "id = ? AND local_only", (capsule,))
        )

    def label(self, capsule: int, values: Mapping[LabelName, str]) -> None:
        """Set a note's labels, such as kind or tags. The values must be masked already."""
        for name, value in values.items():
            labels.put(self.tx, capsule, Label(name, value, self.at, self.stamp()))
        if values:
            action = "memory_classify" if self.action == "memory_ingest" else self.action
            self.journal(capsule_id(capsule), action=action)

    def relate(
        self, kind: EdgeKind, start: int, end: int, *, active: bool = True, imported: bool = False
    ) -> bool:
        """Record or retract a link between notes, and return whether it was active before."""
        # A repeat keeps its first time and origin but is stamped anew, so that it outranks an
        # earlier retraction elsewhere. An import never overrules what a caller declared. An edge by
        # which a proposal would change another capsule is kept inactive until approval.
        if kind == "related":
            # Undirected, so its ends go in an order that every store agrees on.
            start, end = sorted((start, end), key=lambda node: capsules.key_of(self.tx, node))
        before = edges.get(self.tx, kind, start, end)
        was_active = bool(before and before.active)
        if imported and before and (before.origin == "manual" or was_active == active):
            return was_active
        if active and kind in definitions.DECIDING and proposals.waits(self.tx, start):
            if not (before and before.origin == "proposal"):
                self.put_edge(kind, start, end, False, "proposal")
        elif before and was_active and active:
            edges.put(self.tx, before._replace(stamp=self.stamp()))
        elif before or active:
            self.put_edge(kind, start, end, active, "import" if imported else "manual")
        return was_active

    def put_edge(
        self, kind: EdgeKind, start: int, end: int, active: bool, origin: EdgeOrigin
    ) -> None:
        """Write the row of a link between two notes, active or retracted, with no checks."""
        edges.put(self.tx, Edge(start, kind, end, active, origin, self.by, self.at, self.stamp()))


@contextmanager
def writing(context: Context, action: str) -> Iterator[Writer]:
    """Open a write transaction and yield its `Writer`. The journal logs its changes as `action`."""
    with context.store.write() as tx:
        tx.reach = context.default_fence
        context.record_clone(tx)
        writer = Writer(tx, context, action)
        if context.import_id is None or context.import_id == meta.FOLLOWING:
            yield writer
            return
        with imports.recording(tx, context.import_id, writer.at, mask(context.project)[0]):
            yield writer


@contextmanager
def dry_run_if(wanted: bool, context: Context) -> Iterator[Context]:
    """Yield a context on a throwaway copy of the store if `wanted`, or else the given one."""
    # A dry run is thus the real work, so it is exact, and it makes no writer wait.
    if not wanted:
        yield context
        return
    with (
        scratch.folder(context.store.path) as folder,
        closing(Store(f"{folder}/copy", "scratch")) as copy,
    ):
        context.store.copy_to(copy.path)
        yield context.on(copy)


def write_in_steps(
    context: Context, action: str, write: Callable[[Writer, int], None], count: int
) -> None:
    """Call `write` for each of `count` parts, in short transactions that let other writers in."""
    left = range(count)
    while left:
        left = write_step(context, action, write, left)


def write_step(
    context: Context, action: str, write: Callable[[Writer, int], None], parts: range
) -> range:
    """Write a long job's parts in one transaction up to a time limit, and return those left."""
    left = parts
    with writing(context, action) as writer:
        began = time.monotonic()
        for part in parts:
            write(writer, part)
            left = left[1:]
            # A step that forgets must leave time for the erasure, which may rewrite the file.
            share = 0.5 if writer.tx.forgotten else 1
            if time.monotonic() - began >= share * limits.STEP_SECONDS:
                break
    if left:
        time.sleep(limits.PAUSE_SECONDS)
    return left
