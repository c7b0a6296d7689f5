"""Reads notes as the JSON that the HTML page shows: whole text, states, source and links.

The views in a host and the Markdown on one subject are made from the same values.
"""

import heapq
from collections.abc import Iterator, Sequence
from typing import Annotated, NamedTuple

from nmemory.context import Context
from nmemory.export.escapes import visible
from nmemory.records.definitions import EPISTEMICS, Capsule, CapsuleRecord, Edge, Tombstone
from nmemory.records.fences import Fence
from nmemory.records.ids import capsule_id, node_id, parse_id
from nmemory.records.limits import LISTED
from nmemory.records.paging import Cursor, fitting, parse_cursor
from nmemory.records.replies import FRAMED, Reply, oldest_first, optional
from nmemory.records.requests import ProjectId, ProjectPrefix, request
from nmemory.records.times import timestamp
from nmemory.review import review_queue
from nmemory.safety import taint
from nmemory.safety.secrets.masking import mask
from nmemory.store import capsules, conflicts, edges, full_scans, listing, references, rows, topics
from nmemory.store.transaction import Transaction
from nmemory.workspace.drift import AnchorCheck, Checkout
from nmemory.workspace.evidence import Evidence

# A view takes the notes in pages of this size, so that the server answers others in between.
_PAGE_BYTES = 1 << 18


class NoteLink(NamedTuple):
    """A link from a note, read as a sentence about it: `superseded by cap-7`."""

    label: str
    id: str
    # An outcome is no note, so its description comes with the link.
    outcome: str | None = None


# The label of an edge at its start, and at its end. A note shows its links in this order.
_LABELS = {
    "falsifies": ("falsifies", "falsified by"),
    "corrects": ("corrects", "corrected by"),
    "supersedes": ("supersedes", "superseded by"),
    "blocks": ("blocks", "blocked by"),
    "witnesses": ("witnesses", "witnessed by"),
    "derived_from": ("derived from", "basis of"),
    "related": ("related to", "related to"),
}
_NOT_IN_FORCE = ("would supersede", "would be superseded by")
_CONFLICT = "conflicts with"
_ORDER = [_CONFLICT, *_NOT_IN_FORCE, *(label for pair in _LABELS.values() for label in pair[::-1])]


class NoteReader:
    """Reads notes from one view of the store, as JSON values that are safe to show."""

    def __init__(self, context: Context, tx: Transaction) -> None:
        self._tx = tx
        self._now = context.clock()
        self._checkout = Checkout(context.roots, tx)

    def newest_first(
        self, fence: Fence, tags: Sequence[str] = (), before: int | None = None
    ) -> Iterator[tuple[int, Reply]]:
        """Yield the number and JSON of each note in the fence, forgotten ones too, newest first.

        A forgotten note has lost its tags, so it matches none.
        """
        numbers = listing.newest_first(self._tx, fence, now=self._now, before=before, tags=tags)
        markers = {} if tags else full_scans.tombstones(self._tx, fence)
        gone = sorted((number for number in markers if not before or number < before), reverse=True)
        return heapq.merge(
            ((capsule.id, self.live(capsule)) for capsule in listing.loaded(self._tx, numbers)),
            ((number, self._forgotten(number, markers[number])) for number in gone),
            key=lambda pair: -pair[0],
        )

    def by_id(self, name: str) -> Reply:
        """Return the JSON of the note, forgotten note or outcome with this id."""
        if (place := parse_id("out", name)) and (outcome := references.outcome(self._tx, place)):
            text, links = outcome.description, self._links(-place, [], with_outcomes=False)
            return _shown(
                id=name, text=text, at=outcome.at, kind="outcome", by=outcome.actor, links=links
            )
        number = references.any_capsule(self._tx, name)
        if capsule := capsules.get(self._tx, number):
            return self.live(capsule)
        return self._forgotten(number, references.marker(self._tx, number).tombstone)

    def live(self, capsule: Capsule) -> Reply:
        """Return the JSON of a note that is not forgotten, with its anchor checked again."""
        attestation, evidence = capsule.attestation, Evidence.of(capsule).labelled(self._tx)
        # Nothing relies on a retired note, so its drift and its conflicts are no news.
        is_in_use = capsule.exclusion(self._now) in (None, "proposed")
        check = self._checkout.check(capsule) if is_in_use else AnchorCheck()
        rivals = conflicts.newest_with(self._tx, capsule, self._now) if is_in_use else []
        implied = [NoteLink(_CONFLICT, capsule_id(other)) for other in rivals]
        if capsule.superseded and evidence.label("topic"):
            later = topics.successors(self._tx, capsule.id)
            implied += [NoteLink("superseded by", capsule_id(other)) for other in later]
        links = self._links(capsule.id, implied, with_outcomes=True)
        if capsule.proposed:
            links += [
                NoteLink(f"once approved, {_LABELS[kind][0]}", capsule_id(end.stored.id))
                for kind, end in review_queue.effects_of(self._tx, evidence)
            ]
        caution = evidence.caution()
        flags = optional(
            reads_like_an_order=caution == taint.READS_LIKE_AN_ORDER,
            drifted=check.warning and check.live,
            source_missing=check.live is False,
            conflicting=rivals,
            corrected=any(link.label == "corrected by" for link in links),
            done=capsule.is_done(self._now),
            pinned=capsule.pinned,
            confirmed=capsule.confirmed,
            handoff=attestation.origin == "handoff",
            local_only=capsule.local_only,
            imported=caution == taint.IMPORTED,
            tainted=caution not in (None, taint.READS_LIKE_AN_ORDER, taint.IMPORTED),
        )
        is_unchecked = is_in_use and attestation.fingerprint and not check.warning
        verdict = "cited lines unchanged" if check.drift == "unchanged" else None
        earlier = capsules.attestations(self._tx, capsule.id, LISTED)[1:]
        return _shown(
            id=capsule_id(capsule.id),
            text=capsule.content,
            project=capsule.project,
            at=capsule.created_at,
            kind=capsule.kind,
            scope=capsule.scope != "project" and capsule.scope,
            excluded=[state.reason for state in capsule.states(self._now)],
            flags=list(flags),
            source=attestation.source,
            anchor=attestation.shown_anchor,
            check=check.warning or verdict or (is_unchecked and "not checked here"),
            moved_to=check.now,
            by=attestation.by,
            authority=capsule.authority,
            confidence=f"{capsule.confidence:g}",
            valid_from=attestation.valid_from != capsule.created_at and attestation.valid_from,
            valid_to=attestation.valid_to,
            branch=attestation.branch,
            earlier=[(old.at, old.by, old.source, old.shown_anchor) for old in earlier],
            links=links,
            **evidence.label_values("tags", "applies_to", "asked_as", "when", "topic", *EPISTEMICS),
        )

    def _forgotten(self, number: int, marker: Tombstone) -> Reply:
        record = rows.one(self._tx, CapsuleRecord, "id = ?", (number,))
        return _shown(
            id=capsule_id(number),
            project=record and record.project,
            at=marker.at,
            excluded=["forgotten"],
            reason=marker.reason,
            mode=marker.mode,
            source=marker.source,
            anchor=marker.anchor,
            # An outcome may repeat what the note said.
            links=self._links(number, [], with_outcomes=False),
        )

    def _links(
        self, number: int, implied: list[NoteLink], *, with_outcomes: bool
    ) -> list[NoteLink]:
        """Return a note's links in order: those of its edges, and the `implied` ones."""
        links = list(implied)
        for edge in oldest_first(edges.touching(self._tx, number)):
            is_end = edge.to_id == number
            other = edge.from_id if is_end else edge.to_id
            outcome = references.outcome(self._tx, -other) if with_outcomes and other < 0 else None
            label = self._labels(edge)[is_end]
            links.append(NoteLink(label, node_id(other), outcome.description if outcome else None))
        return sorted(dict.fromkeys(links), key=lambda link: _ORDER.index(link.label))

    def _labels(self, edge: Edge) -> tuple[str, str]:
        """Return what an edge is called at its start and at its end.

        A `supersedes` edge has no effect if it closes a loop, or if its end is current again.
        """
        kind = edge.kind
        if kind == "supersedes" and edge.from_id not in edges.sources(self._tx, kind, edge.to_id):
            return _NOT_IN_FORCE
        return _LABELS[kind]


def _shown(**fields: object) -> Reply:
    """Return the fields that have a value, masked anew and with hidden characters spelled out."""
    return {name: _visible(value) for name, value in fields.items() if value}


def _visible(value: object) -> object:
    if isinstance(value, str):
        return visible(mask(value)[0])
    return list(map(_visible, value)) if isinstance(value, list | tuple) else value


@request
class NotesRequest:
    id: Annotated[str | None, "Only this note, and those that it links to"] = None
    project_id: ProjectId = None
    project_prefix: ProjectPrefix = None
    cursor: Cursor = None


def notes_for_view(context: Context, request: NotesRequest) -> Reply:
    """Return a page of whole notes, or one note and those it links to, for a view in a host."""
    fence = context.fence(request.project_id, request.project_prefix)
    with context.read(fence) as tx:
        reader = NoteReader(context, tx)
        if request.id:
            note = reader.by_id(request.id)
            ends = (parse_id("cap", name) for _, name, _ in note.get("links", ()))
            linked = [capsule_id(end) for end in ends if end and references.in_reach(tx, end)]
            others = map(reader.by_id, dict.fromkeys(linked[:LISTED]))
            return {**FRAMED, "notes": [note, *fitting(others, dict, size=_PAGE_BYTES)[1]]}
        newest = reader.newest_first(fence, before=parse_cursor(request.cursor))
        taken, notes, more = fitting(newest, lambda pair: pair[1], size=_PAGE_BYTES)
    rest = optional(next_cursor=more and str(taken[-1][0]))
    return {**FRAMED, "generated_at": timestamp(context.clock()), "notes": notes, **rest}
