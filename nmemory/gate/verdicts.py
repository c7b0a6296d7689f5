"""Records or undoes a user's approval or confirmation of a note, and rehashes its cited code."""

from nmemory.gate import corrections
from nmemory.gate.storing import new_attestation, renew_places
from nmemory.gate.writer import Writer
from nmemory.records.definitions import DECIDING, Attestation, Capsule, Edge, Origin
from nmemory.records.ids import capsule_id
from nmemory.records.replies import one_warning
from nmemory.store import capsules, edges, labels, proposals
from nmemory.store.review_candidates import GUESSED


def approve(writer: Writer, proposal: Capsule) -> list[int]:
    """Accept a note that awaited approval, apply its links, and return the notes it replaces."""
    writer.label(proposal.id, {"approved": "true"})
    return carry_out(writer, proposal, proposals.waiting_edges(writer.tx, proposal.id))


def carry_out(writer: Writer, start: Capsule, wanted: list[Edge]) -> list[int]:
    """Create a note's links that were held for approval, and return the notes that it replaces."""
    replaced = []
    for edge in wanted:
        if edge.to_id == start.id:
            continue
        if edge.kind == "supersedes":
            corrections.make_current_again(writer, start.id, edge.to_id)
            corrections.supersede(writer, start.id, edge.to_id)
            replaced.append(edge.to_id)
        else:
            writer.relate(edge.kind, start.id, edge.to_id)
    writer.journal(capsule_id(start.id))
    return replaced + corrections.lead_topic(writer, start.id, start.project)


def confirm(writer: Writer, number: int) -> None:
    """Record that the user vouches for a note. If it was marked a guess, mark it as observed."""
    changes = {"confirmed": "true"}
    evidence = labels.of_capsule(writer.tx, number).get("evidence_state")
    if evidence and evidence.value in GUESSED:
        changes |= {"evidence_state": "observed", "former_evidence": evidence.value}
    writer.label(number, changes)


def renew(writer: Writer, capsule: Capsule, source: str, anchor: str) -> str | None:
    """Record a new source and anchor for a note, hashing the cited lines. Return any warning."""
    old = capsule.attestation
    renewal, warning = new_attestation(writer, capsule.project, source, anchor, _origin_after(old))
    if old.valid_to or capsule.scheduled:
        renewal = renewal._replace(valid_from=old.valid_from, valid_to=old.valid_to)
    writer.attest(capsule.id, renewal)
    writer.journal(capsule_id(capsule.id))
    return one_warning(warning, renew_places(writer, capsule.id, capsule.project, old))


def take_back(writer: Writer, capsule: Capsule) -> list[str]:
    """Undo a note's last confirmation, or else its approval, and name what was undone."""
    # All that one confirmation wrote goes with it, and is known by its time.
    tx, number = writer.tx, capsule.id
    own_labels = labels.of_capsule(tx, number)
    confirmed_at = own_labels["confirmed"].at if capsule.confirmed else None
    undone = []
    if confirmed_at:
        changes = {"confirmed": "false"}
        if "former_evidence" in own_labels and own_labels["evidence_state"].at == confirmed_at:
            changes["evidence_state"] = own_labels["former_evidence"].value
        writer.label(number, changes)
        undone.append("unconfirmed")
        renewal, *earlier = capsules.attestations(tx, number, most=2)
        if earlier and (renewal.at, renewal.by) == (confirmed_at, writer.by):
            writer.attest(number, earlier[0]._replace(origin=_origin_after(earlier[0])))
            undone.append("anchor_restored")
    approval = own_labels.get("approved")
    if approval and approval.value == "true" and confirmed_at in (None, approval.at):
        writer.label(number, {"approved": "false"})
        for edge in edges.touching(tx, number):
            if edge.from_id == number and edge.kind in DECIDING:
                writer.put_edge(edge.kind, number, edge.to_id, False, "proposal")
        undone.append("proposed_again")
    return undone


def _origin_after(attestation: Attestation) -> Origin:
    """Return how a re-anchored note counts as stored: still "import" if imported, else "direct"."""
    return "import" if attestation.origin == "import" else "direct"
