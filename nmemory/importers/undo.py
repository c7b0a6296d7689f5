"""Takes back the last import, for `nmemory import --undo`.

A note that it added is erased. Unlike a forget's, the tombstone names the import, and gives way
to any other capture of the text, here or in another store. What it changed in older notes is put
back by new changes, which reach other stores as any do.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

from nmemory.context import Context
from nmemory.gate import forgetting
from nmemory.gate.writer import Writer, write_in_steps, writing
from nmemory.records.anchors import cited_uids
from nmemory.records.cycles import farthest_first
from nmemory.records.definitions import IMPORT_UNDONE, NO_LABEL, Edge, Tombstone
from nmemory.records.errors import NMemoryError
from nmemory.records.ids import capsule_id, session_id, writer_of
from nmemory.records.replies import FRAMED, Reply, headline, optional
from nmemory.store import capsules, edges, imported_files, imports, labels, turns
from nmemory.store.meta import FOLLOWING
from nmemory.store.transaction import Transaction

_ACTION = "import_undo"
_CHUNK = 100


@dataclass
class Undone:
    """The steps that undo one import, and what they have removed, restored and kept."""

    run: imports.ImportRun
    removed: int = 0
    # Older capsules that are as they were again.
    restored: set[int] = field(default_factory=set)
    turns_removed: int = 0
    # What stays: an id, its headline, and why.
    kept: list[tuple[str, str, str]] = field(default_factory=list)
    erasure_pending: bool = False
    is_dry_run: bool = False
    # The added capsules that stay.
    _why_kept: dict[int, str] = field(default_factory=dict)

    def reply(self) -> Reply:
        kept = [dict(zip(("id", "headline", "reason"), row, strict=True)) for row in self.kept]
        return {
            **FRAMED,
            "outcome": "undone",
            "imported_at": self.run.at,
            "project": self.run.project,
            "removed": self.removed,
            "restored": len(self.restored),
            **optional(turns_removed=self.turns_removed, kept=kept),
            **optional(erasure=self.erasure_pending and "pending", dry_run=self.is_dry_run),
        }

    def keep_used(self, tx: Transaction, added: Sequence[int]) -> None:
        """Exempt from the undo the imported notes used since, and the notes that supersede them."""
        used: dict[int, str] = {}
        for number, use, writer in imports.uses(tx, added):
            is_ours = writer in (self.run.uid, FOLLOWING)
            if not (is_ours or writer in self._undone_before(tx, number)):
                used.setdefault(number, f"it has been {use} since")
        self._why_kept |= used
        later = farthest_first(used, lambda number: edges.sources(tx, "supersedes", number))
        for number in set(later).intersection(added):
            self._why_kept.setdefault(number, "it supersedes a note that is kept")

    def remove(self, added: Sequence[int], writer: Writer) -> None:
        """Erase notes that the import added, and retract their links, unless used since."""
        tx = writer.tx
        # Another writer may have used one since the last step.
        self.keep_used(tx, added)
        for number in added:
            if number in self._why_kept or capsules.tombstone(tx, number):
                continue
            for edge in edges.touching(tx, number):
                _put_edge(writer, edge._replace(active=False, origin="import"))
                if edge.kind == "supersedes" and edge.from_id == number:
                    self.restored.add(edge.to_id)
            imports = " ".join(sorted({self.run.uid, *self._undone_before(tx, number)}))
            marker = Tombstone("purged", writer.at, IMPORT_UNDONE, None, None, writer.stamp())
            capsules.forget(tx, {number: marker._replace(undone=imports)})
            writer.journal(capsule_id(number))
            self.removed += 1

    def restore(self, number: int, writer: Writer) -> None:
        """Undo the import's changes to an older note's labels and links, but not later changes."""
        tx = writer.tx
        if capsules.tombstone(tx, number):
            return
        if imports.drop_attestations(tx, self.run.uid, number):
            writer.journal(capsule_id(number))
        former = imports.before(tx, self.run.uid, number)
        if former is None:
            return
        values = {
            name: former.labels[name].value if name in former.labels else NO_LABEL
            for name, label in labels.with_removed(tx, number).items()
            if writer_of(label.stamp) == self.run.uid
        }
        writer.label(number, values)
        if values:
            self.restored.add(number)
        former_edges = {(edge.kind, edge.to_id): edge for edge in former.edges}
        for edge in imports.edges_from(tx, self.run.uid, number):
            if edge.to_id not in self._why_kept:
                retracted = edge._replace(active=False, origin="import")
                _put_edge(writer, former_edges.get((edge.kind, edge.to_id), retracted))
                self.restored.add(edge.to_id)
        # While its later version is kept, the next import must know that it gave way to that.
        if self._why_kept.keys().isdisjoint(edges.sources(tx, "supersedes", number)):
            imports.restore_files(tx, number, former)

    def remove_turns(self, session: int, writer: Writer) -> None:
        """Erase the turns that the import added to a session, unless a note cites them."""
        citing: defaultdict[str, set[int]] = defaultdict(set)
        for number, fingerprint in turns.citing(writer.tx, session):
            for uid in cited_uids(fingerprint):
                citing[uid].add(number)
        citers: set[int] = set()
        for turn in imports.turns_in(writer.tx, self.run.uid, session):
            citers |= citing[turn.uid]
            if not citing[turn.uid]:
                forgetting.forget_turn(writer, turn, "purged", IMPORT_UNDONE)
                self.turns_removed += 1
        writer.journal(session_id(session))
        if citers:
            why = f"they are cited by {', '.join(map(capsule_id, sorted(citers)))}"
            self.kept.append((session_id(session), "some of its turns", why))

    def finish(self, writer: Writer) -> None:
        imports.mark_undone(writer.tx, self.run.uid)
        imported_files.unfollow(writer.tx, [self.run.uid])
        self.restored = {n for n in self.restored if not capsules.tombstone(writer.tx, n)}
        self.kept[:0] = [
            (capsule_id(capsule.id), headline(capsule.content), self._why_kept[capsule.id])
            for capsule in capsules.load(writer.tx, sorted(self._why_kept))
        ]

    def _undone_before(self, tx: Transaction, number: int) -> list[str]:
        """List the ids of earlier imports that added the same note and were undone."""
        former = imports.before(tx, self.run.uid, number)
        return former.undone if former else []


def _put_edge(writer: Writer, edge: Edge) -> None:
    edges.put(writer.tx, edge._replace(stamp=writer.stamp()))
    writer.journal(capsule_id(edge.from_id))


def undo(context: Context) -> Undone:
    """Take back the last import. It commits in steps, and resumes after an interruption."""
    with context.store.read() as tx:
        run = imports.last_run(tx)
        if not run or run.undone:
            why = "The last import was taken back already." if run else "No import is on record."
            hint = "Only the last one can be undone. Erase older notes with `nmemory forget`."
            raise NMemoryError("nothing_to_undo", why, hint)
        if not context.default_fence.admits(run.project):
            hint = "Undo it from there, or add --all."
            raise NMemoryError("nothing_to_undo", "The last import was another project's.", hint)
        added, older = imports.touched(tx, run.uid)
        added += imported_files.cited_by_run(tx, run.uid, FOLLOWING)
        sessions = imports.sessions_with_turns(tx, run.uid)
        work = Undone(run)
        work.keep_used(tx, added)
    parts: list[Callable[[Writer], None]] = [
        *(partial(work.remove, added[n : n + _CHUNK]) for n in range(0, len(added), _CHUNK)),
        *(partial(work.restore, number) for number in older),
        *(partial(work.remove_turns, session) for session in sessions),
        work.finish,
    ]

    def write(writer: Writer, place: int) -> None:
        parts[place](writer)
        # An erasure costs as much as the store is large, so there is only one.
        writer.tx.erases_later = True
        # Unlike forgotten words, these may stay in the log of misses.
        writer.tx.forgotten.clear()

    write_in_steps(context, _ACTION, write, len(parts))
    with writing(context, _ACTION):
        # This write finishes the erasure.
        pass
    work.erasure_pending = context.store.erasure_pending
    return work
