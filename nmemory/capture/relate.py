"""memory_relate: records an edge between two notes, or retracts one."""

from typing import Annotated, NamedTuple

from nmemory.context import Context
from nmemory.gate import corrections
from nmemory.gate.writer import writing
from nmemory.records.definitions import DECIDING, EdgeKind
from nmemory.records.errors import invalid
from nmemory.records.ids import parse_id
from nmemory.records.replies import Reply, optional
from nmemory.records.requests import request
from nmemory.store import capsules, proposals, references
from nmemory.store.transaction import Transaction
from nmemory.team import stale_files


@request
class RelateRequest:
    kind: EdgeKind
    from_: Annotated[str, "A capsule id; for falsifies, also an outcome's"]
    to: str
    retract: Annotated[bool, "Take the edge back"] = False

    def __post_init__(self) -> None:
        if self.from_ == self.to:
            raise invalid("from and to are the same.", "An edge joins two different records.")


class RelateResult(NamedTuple):
    """memory_relate's result: the requested edge, and whether it existed before the call."""

    request: RelateRequest
    stood: bool
    warning: str | None = None

    def reply(self) -> Reply:
        asked = self.request
        edge = {"kind": asked.kind, "from": asked.from_, "to": asked.to}
        before = {"retracted" if asked.retract else "already_recorded": self.stood}
        return {**edge, "recorded": not asked.retract, **before, **optional(warning=self.warning)}


def relate(context: Context, request: RelateRequest) -> RelateResult:
    """Add or retract a typed link, such as `supersedes` or `blocks`, between two notes."""
    with writing(context, "memory_relate") as writer:
        start, end = _start_node(writer.tx, request), references.any_capsule(writer.tx, request.to)
        notes = capsules.load(writer.tx, (start, end)) if request.kind == "supersedes" else []
        if len(notes) == 2 and request.retract:
            corrections.take_back_labels(writer, *notes)
        stood = writer.relate(request.kind, start, end, active=not request.retract)
        if len(notes) == 2 and not request.retract:
            corrections.inherit_late(writer, *notes)
        if request.kind == "supersedes" and not (request.retract or stood):
            corrections.require_lasting_heir(writer, start, end)
        writer.journal(request.from_)
        if request.kind in DECIDING and not request.retract and proposals.waits(writer.tx, start):
            return RelateResult(request, stood, corrections.proposal_warning(start))
    return RelateResult(request, stood, stale_files.warning(context, [end]))


def _start_node(tx: Transaction, request: RelateRequest) -> int:
    """Return the id of a link's source: a note's, or negated, that of a report falsifying one."""
    outcome = parse_id("out", request.from_) if request.kind == "falsifies" else None
    if outcome and references.outcome(tx, outcome):
        return -outcome
    return references.any_capsule(tx, request.from_)
