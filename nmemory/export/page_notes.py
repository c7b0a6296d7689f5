"""Reads notes as JSON for the HTML viewer: whole text, states, source and links."""

import re
from collections.abc import Sequence

from nmemory.context import Context
from nmemory.export.escapes import shown
from nmemory.records.definitions import EPISTEMICS, Capsule, CapsuleRecord
from nmemory.records.ids import capsule_id, is_shared, node_id, parse_id
from nmemory.records.limits import LISTED
from nmemory.records.replies import Reply, oldest_first, optional
from nmemory.review import review_queue
from nmemory.safety import taint
from nmemory.store import capsules, edges, references, rows, topics
from nmemory.store.transaction import Transaction
from nmemory.team import serving
from nmemory.workspace.drift import AnchorCheck, Checkout

# A label, the id at the other end, and the description if that is an outcome, which is no note.
NoteLink = tuple[str, str, str | None]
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
    """Reads notes as JSON for an export, with secrets masked and hidden characters spelled out."""

    def __init__(self, context: Context, tx: Transaction, team: serving.Team | None = None) -> None:
        self.tx, self.team, self._now = tx, team or serving.Team(), context.clock()
        self._checkout = Checkout(context.roots, tx)

    def by_id(self, name: str) -> Reply:
        """Return the JSON of a note, or of an agent's report of how something went, by its id."""
        if (place := parse_id("out", name)) and (outcome := references.outcome(self.tx, place)):
            text, links = outcome.description, self._links(-place)
            return shown(id=name, text=text, at=outcome.at, by=outcome.actor, links=links)
        return self.read(references.any_capsule(self.tx, name))

    def read(self, number: int) -> Reply:
        """Return the JSON of an own, shared or forgotten note, with its anchor checked again."""
        side = self.team.notes.tx if self.team.notes and is_shared(number) else self.tx
        capsule = capsules.get(side, number)
        return self._live(capsule) if capsule else self._forgotten(number)

    def _live(self, capsule: Capsule) -> Reply:
        evidence = serving.evidence(capsule, self.tx, self._checkout, self.team.notes, self._now)
        # Nothing relies on a retired note, so its drift is no news.
        is_in_use = capsule.exclusion(self._now) in (None, "proposed")
        attestation, check = capsule.attestation, evidence.check if is_in_use else AnchorCheck()
        implied = [(_CONFLICT, other) for other in evidence.conflicts_with]
        if capsule.superseded and evidence.label("topic"):
            later = topics.successors(self.tx, capsule.id)
            implied += [("superseded by", capsule_id(other)) for other in later]
        links = self._links(capsule.id, implied, with_outcomes=True)
        for kind, end in review_queue.effects_of(self.tx, evidence) if capsule.proposed else ():
            links.append((f"once approved, {_LABELS[kind][0]}", end.id, None))
        caution = evidence.caution()
        flags = optional(
            reads_like_an_order=caution == taint.READS_LIKE_AN_ORDER,
            drifted=check.warning and check.live is not False,
            source_missing=check.live is False,
            conflicting=evidence.conflicts_with,
            corrected=evidence.corrected_by,
            done=evidence.is_done,
            shared=evidence.shared_in,
            pinned=capsule.pinned,
            confirmed=capsule.confirmed,
            handoff=attestation.origin == "handoff",
            local_only=capsule.local_only,
            imported=caution == taint.IMPORTED,
            tainted=caution not in (None, taint.READS_LIKE_AN_ORDER, taint.IMPORTED),
        )
        is_unchecked = is_in_use and attestation.fingerprint and not check.warning
        verdict = "cited lines unchanged" if check.drift == "unchanged" else None
        earlier = capsules.attestations(self.tx, capsule.id, LISTED)[1:]
        changed = {place.anchor for place in check.changed_ties}
        note = shown(
            id=evidence.id,
            text=capsule.content,
            project=capsule.project,
            at=capsule.created_at,
            kind=capsule.kind,
            scope=capsule.scope != "project" and capsule.scope,
            excluded=[state.reason for state in capsule.states(self._now)],
            flags=list(flags),
            source=attestation.source,
            anchor=attestation.shown_anchor,
            also_at=[(anchor, anchor in changed) for anchor in evidence.also_at],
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
            **evidence.shared_fields(),
        )
        if re.search("[`*\n]", note["text"]):
            # The library is slow to load, and most notes are one plain line.
            from nmemory.export.note_markdown import markdown_tree

            note["markdown"] = markdown_tree(note["text"])
        return note

    def _forgotten(self, number: int) -> Reply:
        marker = references.marker(self.tx, number).tombstone
        record = rows.one(self.tx, CapsuleRecord, "id = ?", (number,))
        return shown(
            id=capsule_id(number),
            project=record and record.project,
            at=marker.at,
            excluded=["forgotten"],
            reason=marker.reason,
            mode=marker.mode,
            source=marker.source,
            anchor=marker.anchor,
            # An outcome may repeat what the note said.
            links=self._links(number),
        )

    def _links(
        self, number: int, implied: Sequence[tuple[str, str]] = (), *, with_outcomes: bool = False
    ) -> list[NoteLink]:
        """Return a note's links as (relation, other id, text of any linked result report)."""
        tx = self.tx
        links: list[NoteLink] = [(label, other, None) for label, other in implied]
        for edge in oldest_first(edges.touching(tx, number)):
            kind, start, end = edge.kind, edge.from_id, edge.to_id
            other = start if end == number else end
            outcome = references.outcome(tx, -other) if with_outcomes and other < 0 else None
            # Such an edge has no effect if it closes a loop, or if its end is current again.
            is_idle = kind == "supersedes" and start not in edges.sources(tx, kind, end)
            label = (_NOT_IN_FORCE if is_idle else _LABELS[kind])[end == number]
            links.append((label, node_id(other), outcome.description if outcome else None))
        return sorted(dict.fromkeys(links), key=lambda link: _ORDER.index(link[0]))
