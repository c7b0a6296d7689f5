"""What only the owner can write, from the shell: approving, confirming, and taking those back.

No tool reaches this module.
"""

from nmemory.gate import corrections
from nmemory.gate.storing import attestation
from nmemory.gate.writer import Writer
from nmemory.records.definitions import DECIDING, Attestation, Capsule, Edge, Origin
from nmemory.records.ids import capsule_id
from nmemory.store import capsules, edges, labels, proposals
from nmemory.store.review_candidates import GUESSED


def approve(writer: Writer, proposal: Capsule) -> list[int]:
    """Makes a proposal a note, and records the edges that waited. Returns what it superseded."""
    writer.label(proposal.id, {"approved": "true"})
    return carry_out(writer, proposal, proposals.waiting_edges(writer.tx, proposal.id))


def carry_out(writer: Writer, start: Capsule, wanted: list[Edge]) -> list[int]:
    """Records these edges from another start, or again. Returns what that superseded."""
    replaced = []
    for edge in wanted:
        if edge.to_id == start.id:
            continue
        if edge.kind == "supersedes":
            corrections.restore(writer, start.id, edge.to_id)
            corrections.supersede(writer, start.id, edge.to_id)
            replaced.append(edge.to_id)
        else:
            writer.relate(edge.kind, start.id, edge.to_id)
    writer.journal(capsule_id(start.id))
    return replaced + corrections.lead_topic(writer, start.id, start.project)


def confirm(writer: Writer, number: int) -> None:
    """The owner vouches for it, so it is a guess no longer."""
    changes = {"confirmed": "true"}
    evidence = labels.of(writer.tx, number).get("evidence_state")
    if evidence and evidence.value in GUESSED:
        changes |= {"evidence_state": "observed", "former_evidence": evidence.value}
    writer.label(number, changes)


def renew(writer: Writer, capsule: Capsule, source: str, anchor: str) -> str | None:
    """Attests it again at an anchor, for as long as before. Returns any warning about that."""
    old = capsule.attestation
    said, warning = attestation(writer, capsule.project, source, anchor, _origin_after(old))
    if old.valid_to or capsule.scheduled:
        said = said._replace(valid_from=old.valid_from, valid_to=old.valid_to)
    capsules.attest(writer.tx, capsule.id, said._replace(stamp=writer.stamp()))
    writer.journal(capsule_id(capsule.id))
    return warning


def take_back(writer: Writer, capsule: Capsule) -> list[str]:
    """Undoes the last confirmation and all that was done with it, or else the approval.

    What one confirmation wrote is known by its time. Returns the names of what was undone.
    """
    tx, number = writer.tx, capsule.id
    own = labels.of(tx, number)
    last = own["confirmed"].at if capsule.confirmed else None
    undone = []
    if last:
        changes = {"confirmed": "false"}
        if "former_evidence" in own and own["evidence_state"].at == last:
            changes["evidence_state"] = own["former_evidence"].value
        writer.label(number, changes)
        undone.append("unconfirmed")
        renewal, *earlier = capsules.attestations(tx, number, most=2)
        if earlier and (renewal.at, renewal.by) == (last, writer.by):
            former = earlier[0]._replace(origin=_origin_after(earlier[0]), stamp=writer.stamp())
            capsules.attest(tx, number, former)
            undone.append("anchor_restored")
    approval = own.get("approved")
    if approval and approval.value == "true" and last in (None, approval.at):
        writer.label(number, {"approved": "false"})
        for edge in edges.touching(tx, number):
            if edge.from_id == number and edge.kind in DECIDING:
                writer.put_edge(edge.kind, number, edge.to_id, False, "proposal")
        undone.append("proposed_again")
    return undone


def _origin_after(said: Attestation) -> Origin:
    """An imported note stays its file's, so that the next import can still renew it."""
    return "import" if said.origin == "import" else "direct"
